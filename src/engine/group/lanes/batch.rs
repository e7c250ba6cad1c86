//! The poll thread serves each record, and then does the batch's own work once. All the records finish
//! together.

use super::inline::Inline;
use super::seam::{Lanes, Lookup};
use crate::engine::group::pod_spec::PodSpec;
use crate::engine::group::records::{OffsetRange, RecordQueue};
use crate::engine::group::tally::Tally;
use crate::engine::group::work::task::Task;
use crate::scenario::settings::Retry;

#[derive(Clone, Default)]
pub struct Batch {
    thread: Inline,
    served: RecordQueue,
}

impl Batch {
    /// Goes on with the records that `thread` has yet to start.
    pub fn after(thread: Inline) -> Batch {
        Batch { thread, served: RecordQueue::default() }
    }

    /// Takes out the poll thread's waiting records, unless a batch is under way.
    pub fn take_thread(&mut self) -> Option<Inline> {
        self.served.is_empty().then(|| std::mem::take(&mut self.thread))
    }

    /// The task that ends the batch, if any record is served. A batch that is retried in place counts its own
    /// attempts. Under `retry = "requeue"`, the count starts from the fewest attempts among the batch's
    /// records.
    fn end(&self, spec: &PodSpec) -> Option<Task> {
        let fewest = self.served.iter().map(|range| range.attempt).min()?;
        let attempt = if spec.errors.retry == Retry::Requeue { fewest } else { 0 };
        Some(Task::BatchEnd { attempt })
    }
}

impl Lanes for Batch {
    #[inline(always)]
    fn room(&self, spec: &PodSpec) -> u64 {
        self.thread.room(spec)
    }

    #[inline(always)]
    fn accept(&mut self, polled: &mut RecordQueue) {
        self.thread.accept(polled);
    }

    #[inline]
    fn next_task(&mut self, busy: usize, spec: &PodSpec, lookup: &impl Lookup) -> Option<Task> {
        if busy > 0 {
            return None;
        }
        self.thread.next_task(busy, spec, lookup).or_else(|| self.end(spec))
    }

    #[inline(always)]
    fn in_line(&mut self) -> Option<&mut RecordQueue> {
        self.thread.in_line()
    }

    #[inline(always)]
    fn settle(&mut self, busy: usize, spec: &PodSpec, tally: &mut Tally) -> bool {
        self.thread.settle(busy, spec, tally)
    }

    #[inline(always)]
    fn batch(&mut self) -> Option<&mut RecordQueue> {
        Some(&mut self.served)
    }

    fn discard(&mut self, goes: &dyn Fn(&OffsetRange) -> bool) -> Vec<OffsetRange> {
        self.thread.discard(goes)
    }

    fn records(&self) -> Vec<OffsetRange> {
        self.thread.records().into_iter().chain(self.served.iter().copied()).collect()
    }
}
