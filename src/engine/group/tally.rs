//! What a group's members have done, beside the finishes that its ledger records.

use typed_index_collections::{TiVec, ti_vec};

use crate::engine::ids::DownstreamId;
use crate::units::Time;

#[derive(Clone)]
pub struct Tally {
    counts: [u64; Count::Pauses as usize + 1],
    /// Nanoseconds for which threads were in use, and the part of that in calls.
    busy_time: i128,
    call_time: TiVec<DownstreamId, i128>,
    /// The most attempts that have failed on one message.
    most_failures: u64,
}

#[derive(Clone, Copy)]
pub enum Count {
    Retries,
    Deferred,
    Rebalances,
    Evictions,
    Crashes,
    Throttled,
    Pauses,
}

impl Tally {
    pub fn new(downstreams: usize) -> Tally {
        Tally {
            counts: Default::default(),
            busy_time: 0,
            call_time: ti_vec![0; downstreams],
            most_failures: 0,
        }
    }

    pub fn add(&mut self, count: Count, more: u64) {
        self.counts[count as usize] += more;
    }

    pub fn of(&self, count: Count) -> u64 {
        self.counts[count as usize]
    }

    /// A thread is in use for this long.
    #[inline(always)]
    pub fn spend(&mut self, time: Time) {
        self.busy_time += i128::from(time.0);
    }

    #[inline(always)]
    pub fn spend_in_calls(&mut self, downstream: DownstreamId, time: Time) {
        self.call_time[downstream] += i128::from(time.0);
        self.spend(time);
    }

    /// Work has been cut short, so the busy time is off by so many nanoseconds.
    pub fn correct_busy_time(&mut self, nanos: i128) {
        self.busy_time += nanos;
    }

    pub fn busy_time(&self) -> i128 {
        self.busy_time
    }

    pub fn call_seconds(&self) -> TiVec<DownstreamId, f64> {
        self.call_time.iter().map(|&nanos| nanos as f64 / 1e9).collect()
    }

    /// So many attempts on one message have failed.
    pub fn note_failures(&mut self, failures: u64) {
        self.most_failures = self.most_failures.max(failures);
    }

    pub fn most_failures(&self) -> u64 {
        self.most_failures
    }
}
