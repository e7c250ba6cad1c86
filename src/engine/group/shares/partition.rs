//! One partition of a share group, as the broker keeps it (`SharePartition`).
//!
//! Each record from `start` to `end` is locked by a member, available again, or done.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use crate::engine::ids::MemberId;
use crate::engine::ranges::Ranges;
use crate::units::Time;

#[derive(Clone)]
pub struct SharePartition {
    /// The first record that is not done, and the first that has never been delivered.
    start: u64,
    end: u64,
    /// The locks, in the order in which they expire.
    locks: VecDeque<Lock>,
    /// The batches that are available for redelivery, by first offset.
    available: BTreeMap<u64, Batch>,
    done: Ranges,
    delivery_limit: u64,
}

#[derive(Clone)]
struct Batch {
    offsets: Range<u64>,
    deliveries: u64,
}

#[derive(Clone)]
struct Lock {
    batch: Batch,
    member: MemberId,
    until: Time,
}

/// Records that have been given up at the delivery limit.
pub type Archived = Vec<Range<u64>>;

impl SharePartition {
    pub fn at(offset: u64, delivery_limit: u64) -> SharePartition {
        SharePartition {
            start: offset,
            end: offset,
            locks: VecDeque::new(),
            available: BTreeMap::new(),
            done: Ranges::default(),
            delivery_limit,
        }
    }

    pub fn start(&self) -> u64 {
        self.start
    }

    pub fn end(&self) -> u64 {
        self.end
    }

    /// How many records past the start are done.
    pub fn done_ahead(&self) -> u64 {
        self.done.count()
    }

    /// How many more records may be delivered for the first time.
    pub fn room(&self, window: u64) -> u64 {
        window.saturating_sub(self.end - self.start)
    }

    /// When a record that has been delivered before is next available, if it is not acknowledged.
    pub fn redelivery_due(&self) -> Time {
        if self.available.is_empty() {
            self.locks.front().map_or(Time::NEVER, |lock| lock.until)
        } else {
            Time::ZERO
        }
    }

    pub fn lapse(&mut self, now: Time) -> Archived {
        let mut archived = Vec::new();
        while let Some(lock) = self.locks.pop_front_if(|lock| lock.until <= now) {
            archived.extend(self.release(lock.batch));
        }
        archived
    }

    /// Accepts all records that the member still has locks on, except the `released` ones. Returns the
    /// released records that have reached the delivery limit.
    pub fn acknowledge(&mut self, member: MemberId, released: &Ranges) -> Archived {
        let mut archived = Vec::new();
        while let Some(index) = self.locks.iter().position(|lock| lock.member == member) {
            let Some(Lock { batch, .. }) = self.locks.remove(index) else { break };
            let mut accepted = Ranges::of(batch.offsets.clone());
            for offsets in released.within(batch.offsets.clone()) {
                accepted.remove(offsets.clone());
                archived.extend(self.release(Batch { offsets, ..batch }));
            }
            accepted.within(batch.offsets).for_each(|offsets| self.close(offsets));
        }
        archived
    }

    /// Drops the unlocked records before `log_start`, which retention has deleted, and returns their offsets.
    pub fn drop_deleted(&mut self, log_start: u64) -> Vec<Range<u64>> {
        let mut deleted = Vec::new();
        while let Some(first) =
            self.available.first_entry().filter(|first| *first.key() < log_start)
        {
            let batch = first.remove();
            deleted.push(self.split(batch, log_start).offsets);
        }
        if self.end < log_start {
            deleted.push(self.end..log_start);
            self.end = log_start;
        }
        deleted.iter().for_each(|offsets| self.close(offsets.clone()));
        deleted
    }

    /// Locks up to `most` records for the member: the next batch that is available for redelivery, or else
    /// new records before `new_until`. Also returns whether the fetch must end with these records.
    pub fn acquire(
        &mut self,
        member: MemberId,
        most: u64,
        new_until: u64,
        until: Time,
    ) -> Option<(Range<u64>, bool)> {
        let (mut batch, is_last) = match self.available.pop_first() {
            Some((from, batch)) => {
                let fewer = self.throttled(&batch);
                (self.split(batch, from + most.min(fewer.unwrap_or(most))), fewer.is_some())
            }
            None if self.end < new_until => {
                let from = self.end;
                self.end = new_until.min(from + most);
                (Batch { offsets: from..self.end, deliveries: 0 }, false)
            }
            None => return None,
        };
        batch.deliveries += 1;
        let offsets = batch.offsets.clone();
        self.locks.push_back(Lock { batch, member, until });
        Some((offsets, is_last))
    }

    /// The most records of this batch that the next delivery may hold, if there is a limit. Records that keep
    /// coming back are delivered in ever smaller parts, and at last alone.
    fn throttled(&self, batch: &Batch) -> Option<u64> {
        let from = self.delivery_limit.div_ceil(2).max(2);
        let halvings = (batch.deliveries + 1).checked_sub(from).filter(|&halvings| halvings > 0)?;
        let is_last = batch.deliveries + 1 == self.delivery_limit;
        Some(if is_last {
            1
        } else {
            ((batch.offsets.end - batch.offsets.start) >> halvings).max(1)
        })
    }

    /// Returns the part of the batch before `offset`. The rest is available.
    fn split(&mut self, mut batch: Batch, offset: u64) -> Batch {
        if offset < batch.offsets.end {
            self.available.insert(offset, Batch { offsets: offset..batch.offsets.end, ..batch });
            batch.offsets.end = offset;
        }
        batch
    }

    /// Makes the batch available again. Returns its offsets if it is archived instead.
    fn release(&mut self, batch: Batch) -> Option<Range<u64>> {
        if batch.deliveries < self.delivery_limit {
            self.available.insert(batch.offsets.start, batch);
            return None;
        }
        self.close(batch.offsets.clone());
        Some(batch.offsets)
    }

    fn close(&mut self, offsets: Range<u64>) {
        self.done.insert(offsets);
        let first = self.done.within(self.start..self.end).next();
        if let Some(run) = first.filter(|run| run.start == self.start) {
            self.start = run.end;
            self.done.remove(run);
        }
    }
}
