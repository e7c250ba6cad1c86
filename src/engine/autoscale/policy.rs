//! What an autoscaling policy is told, and what it answers.

use enum_dispatch::enum_dispatch;

use crate::scenario::settings::Autoscale;
use crate::units::Time;

pub struct Observation<'a> {
    pub now: Time,
    /// The number of pods that have been ordered, whether or not they have started.
    pub pods: u64,
    pub concurrency: u64,
    /// Each partition's committed offset and log end.
    pub offsets: &'a [(u64, u64)],
}

#[enum_dispatch]
pub trait Policy {
    /// The next moment at which the policy wants to look at the lag.
    fn due(&self) -> Time;

    fn decide(&mut self, rules: &Autoscale, seen: &Observation<'_>) -> u64;
}

impl Observation<'_> {
    pub fn lag(&self) -> u64 {
        self.offsets.iter().map(|(committed, end)| end - committed).sum()
    }
}

/// The fewest pods, from `pods` up, that divide `partitions` evenly.
pub fn next_divisor(pods: u64, partitions: u64) -> u64 {
    (pods.max(1)..partitions)
        .find(|&count| partitions.is_multiple_of(count))
        .unwrap_or(partitions.max(pods))
}
