//! A durable retry queue. Failed records wait in it, so that later records can go ahead.

use crate::engine::excess;
use crate::engine::group::records::{OffsetRange, RecordQueue};
use crate::engine::min_heap::MinHeap;
use crate::units::Time;

type Retry = (Time, OffsetRange);

/// The records that one member has requeued, by when they are due.
#[derive(Clone, Default)]
pub struct RetryQueue(MinHeap<Retry>);

/// What a group has requeued.
#[derive(Clone, Default)]
pub struct Requeued {
    /// How many ranges wait for a retry, in all the members' queues and in `orphans`.
    count: usize,
    /// The requeued records whose member has gone. The next member to poll adopts them.
    orphans: Vec<Retry>,
}

impl Requeued {
    #[inline(always)]
    pub fn has_orphans(&self) -> bool {
        !self.orphans.is_empty()
    }

    pub fn is_full(&self) -> bool {
        excess::is_full::<Retry>(self.count)
    }

    /// Takes back requeued records that a member had polled, and has dropped unfinished.
    pub fn put_back(&mut self, range: OffsetRange, now: Time) {
        self.orphans.push((now, range));
        self.count += 1;
    }
}

impl RetryQueue {
    #[inline(always)]
    pub fn due(&self) -> Time {
        self.0.first().map_or(Time::NEVER, |retry| retry.0)
    }

    pub fn iter(&self) -> impl Iterator<Item = &OffsetRange> {
        self.0.iter().map(|retry| &retry.1)
    }

    pub fn push(&mut self, range: OffsetRange, attempt: u64, due: Time, all: &mut Requeued) {
        self.0.push((due, OffsetRange { epoch: None, attempt, ..range }));
        all.count += 1;
    }

    /// Adds the records that are due to a poll's `records`, and returns the `room` that is left.
    #[inline(always)]
    pub fn poll(
        &mut self,
        mut room: u64,
        records: &mut RecordQueue,
        now: Time,
        all: &mut Requeued,
    ) -> u64 {
        while room > 0
            && let Some((_, range)) = self.0.pop_if(|retry| retry.0 <= now)
        {
            room = room.saturating_sub(range.len());
            all.count -= 1;
            records.push(range);
        }
        room
    }

    pub fn adopt_orphans(&mut self, all: &mut Requeued) {
        all.orphans.drain(..).for_each(|orphan| self.0.push(orphan));
    }

    pub fn abandon(&mut self, all: &mut Requeued) {
        all.orphans.extend(self.0.drain());
    }
}
