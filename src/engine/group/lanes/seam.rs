//! What a member asks of its way of working.

use enum_dispatch::enum_dispatch;

use crate::engine::group::pod_spec::PodSpec;
use crate::engine::group::records::{OffsetRange, RecordQueue};
use crate::engine::group::tally::Tally;
use crate::engine::group::work::task::Task;
use crate::engine::keys::Key;

/// What a way of working may ask about the records that it holds.
pub trait Lookup {
    /// How many records from the front of this range a thread takes as one job, if it begins now.
    fn bundle(&self, records: &OffsetRange) -> u64;

    /// The key of the first of these records.
    fn key(&self, records: &OffsetRange) -> Key;
}

#[enum_dispatch]
pub trait Lanes {
    /// The most records that a poll may return now.
    fn room(&self, spec: &PodSpec) -> u64;

    /// Takes all the records of a poll.
    fn accept(&mut self, polled: &mut RecordQueue);

    /// The next task that may start while `busy` threads have a job.
    fn next_task(&mut self, busy: usize, spec: &PodSpec, lookup: &impl Lookup) -> Option<Task>;

    /// The records that one thread works through in order, if that is the way of working.
    fn in_line(&mut self) -> Option<&mut RecordQueue>;

    /// Pauses or resumes fetching, once every task that can start has started. Returns whether the poll
    /// thread is free to poll.
    fn settle(&mut self, busy: usize, spec: &PodSpec, tally: &mut Tally) -> bool;

    /// A thread is done with these records, one way or another.
    fn finish(&mut self, _records: &OffsetRange) {}

    /// How many records wait for a worker. `None` if the member has no workers.
    fn queued(&self) -> Option<u64> {
        None
    }

    fn queued_records(&self) -> Vec<OffsetRange> {
        Vec::new()
    }

    /// The records that are served, and finish together at the end of their batch.
    fn batch(&mut self) -> Option<&mut RecordQueue> {
        None
    }

    /// Removes and returns the records for which `goes` is true, among those that no thread has started on.
    fn discard(&mut self, goes: &dyn Fn(&OffsetRange) -> bool) -> Vec<OffsetRange>;

    /// Whether more records wait for their keys than the simulation has memory for.
    fn is_overfull(&self) -> bool {
        false
    }

    /// Every record that waits in the lanes. Records that a thread is working on are not included.
    fn records(&self) -> Vec<OffsetRange>;
}
