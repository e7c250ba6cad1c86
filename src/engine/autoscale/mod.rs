//! Autoscaling. A policy is told what it sees and returns how many pods it wants.

mod hpa;
mod keda;
mod trend;

use crate::scenario::settings::{Autoscale, Policy as Choice};
use crate::units::Time;

pub struct Observation<'a> {
    pub now: Time,
    /// How many are ordered, started or not.
    pub pods: u64,
    pub concurrency: u64,
    /// Each partition's committed offset and log end.
    pub offsets: &'a [(u64, u64)],
}

pub trait Policy {
    /// The next moment at which it wants to look.
    fn due(&self) -> Time;

    fn decide(&mut self, rules: &Autoscale, seen: &Observation<'_>) -> u64;
}

pub fn policy(choice: Choice) -> Box<dyn Policy> {
    match choice {
        Choice::Keda => Box::<keda::Keda>::default(),
        Choice::Trend => Box::<trend::Trend>::default(),
    }
}

impl Observation<'_> {
    fn lag(&self) -> u64 {
        self.offsets.iter().map(|(committed, end)| end - committed).sum()
    }
}

/// The fewest pods, from `pods` up, that divide `partitions` evenly.
fn next_divisor(pods: u64, partitions: u64) -> u64 {
    (pods.max(1)..partitions)
        .find(|&count| partitions.is_multiple_of(count))
        .unwrap_or(partitions.max(pods))
}
