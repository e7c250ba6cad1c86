//! What a group has done so far.

use crate::engine::histogram::Histogram;
use crate::engine::log::Tag;
use crate::units::Time;

/// How a message's processing ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    Processed,
    DeadLettered,
    Skipped,
}

/// The counts that a group and a shared work both keep.
#[derive(Clone, Default)]
pub struct Finishes {
    /// Distinct messages, by [`End`].
    by_end: [u64; 3],
    pub duplicates: u64,
    pub double_effects: u64,
}

#[derive(Default)]
pub struct Tally {
    pub finishes: Finishes,
    /// By [`Tag::source`].
    pub latency: Vec<Option<Histogram>>,
    /// Kept only in a group that reads what other groups write.
    pub end_to_end: Option<Histogram>,
    pub retries: u64,
    pub deferred: u64,
    pub rebalances: u64,
    pub evictions: u64,
    pub crashes: u64,
    pub pauses: u64,
    /// When a message was first passed over, since the group last had no loss.
    pub first_pass_at: Option<Time>,
    /// Nanoseconds for which threads were in use, and the part of that in calls, by downstream.
    pub busy_time: i128,
    pub call_time: Vec<i128>,
    /// The most attempts that have failed on one message.
    pub most_failures: u64,
}

impl Finishes {
    #[inline]
    pub fn add(&mut self, end: End, fresh: u64, count: u64) {
        self.by_end[end as usize] += fresh;
        self.duplicates += count - fresh;
    }

    pub fn of(&self, end: End) -> u64 {
        self.by_end[end as usize]
    }

    pub fn distinct(&self) -> u64 {
        self.by_end.iter().sum()
    }
}

impl Tally {
    /// A thread is in use for this long.
    #[inline(always)]
    pub fn spend(&mut self, time: Time) {
        self.busy_time += i128::from(time.0);
    }

    #[inline]
    pub fn latency_of(&mut self, source: u16) -> &mut Histogram {
        self.latency[usize::from(source)].get_or_insert_with(Histogram::default)
    }

    #[inline(always)]
    pub fn record(&mut self, tag: Tag, latency: Time, count: u64) {
        self.latency_of(tag.source).record(latency, count);
        if let Some(histogram) = &mut self.end_to_end {
            histogram.record(latency + tag.transit, count);
        }
    }

    pub fn all_latency(&self) -> Histogram {
        let mut all = Histogram::default();
        self.latency.iter().flatten().for_each(|histogram| all.add(histogram));
        all
    }
}
