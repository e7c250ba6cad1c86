//! Records as a consumer holds them: in ranges of offsets.

use std::collections::VecDeque;
use std::num::NonZeroU32;
use std::ops::Range;

use crate::engine::ids::PartitionId;

/// Consecutive records of one partition.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct OffsetRange {
    pub partition: PartitionId,
    pub from: u64,
    pub to: u64,
    /// The partition's epoch when these records were fetched. `None` for records from the retry queue, which
    /// do not affect commits.
    pub epoch: Option<Epoch>,
    /// How many attempts on these records have failed.
    pub attempt: u64,
}

/// A counter that changes when a partition loses its owner, and at a seek. Records that were fetched in an
/// earlier epoch commit nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Epoch(NonZeroU32);

impl Epoch {
    pub const FIRST: Epoch = Epoch(NonZeroU32::MIN);

    pub fn next(self) -> Epoch {
        self.0.checked_add(1).map_or(Epoch::FIRST, Epoch)
    }
}

impl OffsetRange {
    #[inline(always)]
    pub fn len(&self) -> u64 {
        self.to - self.from
    }

    #[inline(always)]
    pub fn offsets(&self) -> Range<u64> {
        self.from..self.to
    }

    #[inline(always)]
    pub fn is_requeued(&self) -> bool {
        self.epoch.is_none()
    }

    /// The record whose latency stands for a bundle's.
    #[inline(always)]
    pub fn middle(&self) -> u64 {
        self.from + (self.len() - 1) / 2
    }

    /// Splits up to `most` records off the front. Returns `None` in place of an empty range.
    #[inline(always)]
    pub fn take(&mut self, most: u64) -> Option<OffsetRange> {
        let front = OffsetRange { to: self.from + most.min(self.len()), ..*self };
        self.from = front.to;
        (front.len() > 0).then_some(front)
    }

    #[inline(always)]
    fn is_followed_by(&self, next: &OffsetRange) -> bool {
        self.partition == next.partition
            && self.to == next.from
            && self.epoch == next.epoch
            && self.attempt == next.attempt
    }
}

/// A first-in, first-out queue of records, which merges consecutive ranges.
#[derive(Clone, Default)]
pub struct RecordQueue {
    records: u64,
    /// The first range, kept off the heap because most queues have only one. An empty queue has an empty
    /// range.
    first: OffsetRange,
    rest: VecDeque<OffsetRange>,
}

impl RecordQueue {
    /// The number of records, not of ranges.
    #[inline(always)]
    pub fn len(&self) -> u64 {
        self.records
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.records == 0
    }

    pub fn iter(&self) -> impl Iterator<Item = &OffsetRange> {
        self.front().into_iter().chain(&self.rest)
    }

    #[inline(always)]
    pub fn front(&self) -> Option<&OffsetRange> {
        (!self.is_empty()).then_some(&self.first)
    }

    #[inline(always)]
    pub fn push(&mut self, range: OffsetRange) {
        if self.is_empty() {
            self.first = range;
        } else {
            let last = self.rest.back_mut().unwrap_or(&mut self.first);
            if last.is_followed_by(&range) {
                last.to = range.to;
            } else {
                self.rest.push_back(range);
            }
        }
        self.records += range.len();
    }

    /// Takes up to `most` records of the first range.
    #[inline(always)]
    pub fn take(&mut self, most: u64) -> Option<OffsetRange> {
        let taken = self.first.take(most)?;
        self.records -= taken.len();
        if self.first.len() == 0
            && let Some(next) = self.rest.pop_front()
        {
            self.first = next;
        }
        Some(taken)
    }

    /// Takes the first range whole.
    #[inline(always)]
    pub fn pop(&mut self) -> Option<OffsetRange> {
        self.take(u64::MAX)
    }

    pub fn extract(&mut self, goes: &dyn Fn(&OffsetRange) -> bool) -> Vec<OffsetRange> {
        let (gone, kept): (Vec<_>, Vec<_>) = self.iter().copied().partition(goes);
        *self = RecordQueue::default();
        kept.into_iter().for_each(|range| self.push(range));
        gone
    }
}
