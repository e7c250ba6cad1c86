//! What a group's members have done, beside the finishes that its ledger records.

use typed_index_collections::TiVec;

use crate::engine::ids::DownstreamId;
use crate::units::Time;

#[derive(Clone, Default)]
pub struct Tally {
    pub retries: u64,
    pub deferred: u64,
    pub rebalances: u64,
    pub evictions: u64,
    pub crashes: u64,
    pub pauses: u64,
    /// Nanoseconds for which threads were in use, and the part of that in calls, by downstream.
    pub busy_time: i128,
    pub call_time: TiVec<DownstreamId, i128>,
    /// The most attempts that have failed on one message.
    pub most_failures: u64,
}

impl Tally {
    /// A thread is in use for this long.
    #[inline(always)]
    pub fn spend(&mut self, time: Time) {
        self.busy_time += i128::from(time.0);
    }
}
