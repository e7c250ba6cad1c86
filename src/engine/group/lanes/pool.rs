//! The poll thread hands records to workers through a queue, which pushes back when it is full.

use super::seam::{Lanes, Lookup};
use crate::engine::group::pod_spec::PodSpec;
use crate::engine::group::records::{OffsetRange, RecordQueue};
use crate::engine::group::tally::{Count, Tally};
use crate::engine::group::work::task::Task;
use crate::scenario::settings::Queue;

#[derive(Clone, Default)]
pub struct Pool {
    /// The polled records that the poll thread holds until the queue has room for them.
    blocked: RecordQueue,
    queue: RecordQueue,
    /// How many records have been taken from the queue, and still wait for a worker.
    aside: u64,
    is_paused: bool,
}

impl Pool {
    /// Moves what the poll thread holds to the queue, as far as there is room.
    #[inline(always)]
    pub fn unblock(&mut self, pool: &Queue) {
        while let Some(range) = self.blocked.take(pool.capacity.saturating_sub(self.waiting())) {
            self.queue.push(range);
        }
    }

    pub fn front(&self) -> Option<&OffsetRange> {
        self.queue.front()
    }

    /// Takes up to `most` records from the queue. Those records still count towards the queue's length.
    pub fn set_aside(&mut self, most: u64) -> Option<OffsetRange> {
        let range = self.queue.take(most)?;
        self.aside += range.len();
        Some(range)
    }

    pub fn aside(&self) -> u64 {
        self.aside
    }

    pub fn forget_aside(&mut self, count: u64) {
        self.aside -= count;
    }

    #[inline(always)]
    fn waiting(&self) -> u64 {
        self.queue.len() + self.aside
    }
}

impl Lanes for Pool {
    #[inline(always)]
    fn room(&self, spec: &PodSpec) -> u64 {
        match &spec.queue {
            _ if self.is_paused => 0,
            Some(pool) if pool.demand => {
                spec.max_poll_records.min(pool.capacity.saturating_sub(self.waiting()))
            }
            _ => spec.max_poll_records,
        }
    }

    #[inline(always)]
    fn accept(&mut self, polled: &mut RecordQueue) {
        // The thread polls only once it is no longer blocked.
        std::mem::swap(&mut self.blocked, polled);
    }

    #[inline(always)]
    fn next_task(&mut self, busy: usize, spec: &PodSpec, lookup: &impl Lookup) -> Option<Task> {
        let pool = spec.queue.as_ref()?;
        self.unblock(pool);
        if busy as u64 >= pool.workers {
            return None;
        }
        // A bundle takes at most one worker's share of the queue, or the other workers would starve.
        let most = match lookup.bundle(self.queue.front()?) {
            1 => 1,
            size => size.min(self.queue.len().div_ceil(pool.workers)),
        };
        self.queue.take(most).map(Task::Records)
    }

    #[inline(always)]
    fn in_line(&mut self) -> Option<&mut RecordQueue> {
        None
    }

    #[inline(always)]
    fn settle(&mut self, _: usize, spec: &PodSpec, tally: &mut Tally) -> bool {
        if let Some(pool) = &spec.queue {
            if self.is_paused {
                let half = pool.pause_above.map(|mark| mark / 2 + 1);
                let resume_below = pool.resume_below.or(half).unwrap_or(u64::MAX);
                self.is_paused = self.waiting() >= resume_below;
            } else if pool.pause_above.is_some_and(|mark| self.waiting() > mark) {
                self.is_paused = true;
                tally.add(Count::Pauses, 1);
            }
        }
        self.blocked.is_empty()
    }

    #[inline(always)]
    fn queued(&self) -> Option<u64> {
        Some(self.waiting())
    }

    fn queued_records(&self) -> Vec<OffsetRange> {
        self.queue.iter().copied().collect()
    }

    fn discard(&mut self, goes: &dyn Fn(&OffsetRange) -> bool) -> Vec<OffsetRange> {
        let gone = [self.blocked.extract(goes), self.queue.extract(goes)].concat();
        self.is_paused &= self.waiting() > 0;
        gone
    }

    fn records(&self) -> Vec<OffsetRange> {
        self.blocked.iter().chain(self.queue.iter()).copied().collect()
    }
}
