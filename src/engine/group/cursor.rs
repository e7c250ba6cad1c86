//! A group's place in one partition, and the ledger that accounts for each of its messages.

use std::ops::Range;

use super::{MemberId, Slot};
use crate::engine::log::Log;
use crate::engine::ranges::Ranges;
use crate::units::Time;

/// Every offset from `first` to `stop` is open, passed over or finished, and only one of these.
pub struct Cursor {
    pub topic: usize,
    pub partition: usize,
    pub owner: Option<MemberId>,
    /// Changes with the owner and at a seek. Work from an earlier epoch commits nothing.
    pub epoch: u32,
    pub committed: u64,
    /// The next offset that a poll returns, and the next that a fetch asks for.
    pub delivered: u64,
    pub fetched: u64,
    /// The next offset whose service has yet to begin.
    pub begun: u64,
    pub first: u64,
    pub stop: u64,
    pub open: Ranges,
    pub passed: Ranges,
    /// How many offsets are passed over or finished.
    closed: u64,
    /// Offsets that a worker pool holds unfinished.
    pub in_hand: Ranges,
    /// Its place in the owner's fetch order.
    pub fetch_turn: u64,
    /// Whether it is in the owner's list of partitions to fetch, and of those to commit.
    pub is_listed: bool,
    pub is_uncommitted: bool,
    /// Its position is deleted, and `auto_offset_reset` is `none`.
    pub is_stalled: bool,
    /// It was added during the run, and the group has no position in it yet.
    pub is_new: bool,
    /// Whether it is in the group's list of partitions with lag or backlog.
    pub is_behind: bool,
}

/// Consecutive messages of one partition.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct OffsetRange {
    pub slot: Slot,
    pub from: u64,
    pub to: u64,
    pub epoch: u32,
    /// How many attempts on it have failed.
    pub attempt: u64,
}

impl OffsetRange {
    /// The epoch of a message that is back from the retry queue, and has no bearing on offsets.
    pub const REQUEUED: u32 = u32::MAX;

    pub fn len(&self) -> u64 {
        self.to - self.from
    }

    pub fn offsets(&self) -> Range<u64> {
        self.from..self.to
    }

    /// The message whose latency stands for a bundle's.
    #[inline(always)]
    pub fn middle(&self) -> u64 {
        self.from + (self.len() - 1) / 2
    }

    /// When a bundle's service ends. It is seen whole, but its last message must still arrive first.
    #[inline(always)]
    pub fn served_at(&self, now: Time, length: Time, last_arrival: Time) -> Time {
        (now + length).max(last_arrival + length.times(1.0 / self.len() as i64 as f64))
    }

    /// Splits up to `most` messages off the front.
    #[inline]
    pub fn split(&mut self, most: u64) -> OffsetRange {
        let to = self.from + most.min(self.len());
        let front = OffsetRange { to, ..*self };
        self.from = to;
        front
    }
}

impl Cursor {
    pub fn new(topic: usize, partition: usize, first: u64, stop: u64) -> Cursor {
        Cursor {
            topic,
            partition,
            owner: None,
            epoch: 0,
            committed: first,
            delivered: first,
            fetched: first,
            begun: first,
            first,
            stop,
            open: Ranges::of(first..stop),
            passed: Ranges::default(),
            closed: 0,
            in_hand: Ranges::default(),
            fetch_turn: 0,
            is_listed: false,
            is_uncommitted: false,
            is_stalled: false,
            is_new: false,
            is_behind: false,
        }
    }

    /// The end of the log as far as this group cares.
    #[inline]
    pub fn end(&self, log: &Log) -> u64 {
        log.end().min(self.stop)
    }

    pub fn lag(&self, log: &Log) -> u64 {
        self.end(log).saturating_sub(self.committed)
    }

    pub fn given(&self, log: &Log) -> u64 {
        self.end(log) - self.first
    }

    pub fn backlog(&self, log: &Log) -> u64 {
        self.given(log) - self.closed
    }

    /// The lowest offset that the group may still read or finish, short of a reset.
    pub fn oldest_needed(&self, log: &Log) -> u64 {
        let again =
            if self.committed < self.stop { self.committed.max(log.start) } else { u64::MAX };
        again.min(self.open.first().unwrap_or(u64::MAX))
    }

    pub fn is_finished(&self, offset: u64) -> bool {
        !self.open.contains(offset) && !self.passed.contains(offset)
    }

    /// Returns how many of the messages had not been finished before.
    #[inline]
    pub fn finish(&mut self, offsets: Range<u64>) -> u64 {
        let were_open = self.open.remove(offsets.clone());
        self.closed += were_open;
        were_open + self.passed.remove(offsets)
    }

    /// Gives up on whichever of these messages are open, and returns how many that is.
    pub fn pass_over(&mut self, offsets: Range<u64>) -> u64 {
        let count = self.open.move_to(&mut self.passed, offsets);
        self.closed += count;
        count
    }

    /// Makes whatever is unfinished from `offset` on the group's job again.
    pub fn reopen_from(&mut self, offset: u64) {
        self.closed -= self.passed.move_to(&mut self.open, offset..u64::MAX);
        self.open.insert(offset..self.first);
        self.first = self.first.min(offset);
        self.begun = self.begun.min(offset);
    }

    /// Forgets all that was fetched, and goes on from the committed offset.
    pub fn restart(&mut self) {
        self.epoch += 1;
        (self.delivered, self.fetched) = (self.committed, self.committed);
        (self.is_listed, self.is_stalled) = (false, false);
        self.in_hand = Ranges::default();
    }

    /// Notes that service has begun on all before `next`.
    #[inline(always)]
    pub fn note_begun(&mut self, next: u64) {
        self.begun = self.begun.max(next);
    }
}
