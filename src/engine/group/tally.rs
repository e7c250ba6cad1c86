//! A group's counts and busy times. Finished messages are counted in the ledger instead.

use std::collections::BTreeMap;

use typed_index_collections::{TiVec, ti_vec};

use crate::engine::ids::{DownstreamId, TopicPartition};
use crate::units::Time;

#[derive(Clone)]
pub struct Tally {
    counts: [u64; Count::Pauses as usize + 1],
    /// Nanoseconds for which threads were in use, and the part of that in calls.
    busy_time: i128,
    call_time: TiVec<DownstreamId, i128>,
    /// Other parts of the busy time, by [`Use`]. The rest is service.
    use_time: [i128; Use::Backoff as usize + 1],
    /// The most attempts that have failed on one message.
    most_failures: u64,
    first_overrun: Option<Overrun>,
    longest_rebalance: Option<Rebalance>,
    /// How many processes each record has killed, by its partition and offset.
    fatal_records: BTreeMap<(TopicPartition, u64), u64>,
}

#[derive(Clone, Copy)]
pub enum Use {
    Batches,
    Polls,
    Commits,
    Backoff,
}

/// A poll whose records were not finished within `max_poll_interval`.
#[derive(Clone, Copy, Debug)]
pub struct Overrun {
    pub at: Time,
    pub polled: u64,
    /// How many of the member's records were unfinished.
    pub left: u64,
    /// How long the attempt in hand takes, as far as that is known.
    pub attempt_takes: Time,
}

#[derive(Clone, Copy, Debug)]
pub struct Rebalance {
    pub began_at: Time,
    pub length: Time,
    /// The ordinal of the pod whose member was the last to rejoin.
    pub slowest: Option<usize>,
}

#[derive(Clone, Copy)]
pub enum Count {
    Retries,
    Deferred,
    Rebalances,
    Evictions,
    Crashes,
    Pauses,
}

impl Tally {
    pub fn new(downstreams: usize) -> Tally {
        Tally {
            counts: Default::default(),
            busy_time: 0,
            call_time: ti_vec![0; downstreams],
            use_time: Default::default(),
            most_failures: 0,
            first_overrun: None,
            longest_rebalance: None,
            fatal_records: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, count: Count, more: u64) {
        self.counts[count as usize] += more;
    }

    pub fn of(&self, count: Count) -> u64 {
        self.counts[count as usize]
    }

    /// Adds to the time for which threads were in use.
    #[inline(always)]
    pub fn spend(&mut self, time: Time) {
        self.busy_time += i128::from(time.0);
    }

    #[inline(always)]
    pub fn spend_in_calls(&mut self, downstream: DownstreamId, time: Time) {
        self.call_time[downstream] += i128::from(time.0);
        self.spend(time);
    }

    #[inline(always)]
    pub fn spend_on(&mut self, what: Use, time: Time) {
        self.use_time[what as usize] += i128::from(time.0);
        self.spend(time);
    }

    /// Adds `nanos`, which may be negative, to the busy time after work has been cut short.
    pub fn correct_busy_time(&mut self, nanos: i128) {
        self.busy_time += nanos;
    }

    pub fn busy_time(&self) -> i128 {
        self.busy_time
    }

    pub fn time_for(&self, what: Use) -> i128 {
        self.use_time[what as usize]
    }

    /// The nanoseconds in calls to each downstream that has had any.
    pub fn call_times(&self) -> impl Iterator<Item = (DownstreamId, i128)> {
        let all = self.call_time.iter_enumerated().map(|(downstream, &nanos)| (downstream, nanos));
        all.filter(|call| call.1 > 0)
    }

    pub fn note_eviction(&mut self, overrun: Overrun) {
        self.add(Count::Evictions, 1);
        self.first_overrun.get_or_insert(overrun);
    }

    pub fn first_overrun(&self) -> Option<Overrun> {
        self.first_overrun
    }

    pub fn note_rebalance(&mut self, rebalance: Rebalance) {
        self.add(Count::Rebalances, 1);
        if self.longest_rebalance.is_none_or(|longest| rebalance.length > longest.length) {
            self.longest_rebalance = Some(rebalance);
        }
    }

    pub fn longest_rebalance(&self) -> Option<Rebalance> {
        self.longest_rebalance
    }

    pub fn note_fatal_record(&mut self, at: TopicPartition, offset: u64) {
        *self.fatal_records.entry((at, offset)).or_default() += 1;
    }

    /// The partition of the record that has killed the most processes, and the number of its kills.
    pub fn most_fatal_record(&self) -> Option<(TopicPartition, u64)> {
        self.fatal_records
            .iter()
            .map(|(&(at, _), &kills)| (at, kills))
            .max_by_key(|record| record.1)
    }

    /// Notes that one message has failed `failures` times.
    pub fn note_failures(&mut self, failures: u64) {
        self.most_failures = self.most_failures.max(failures);
    }

    pub fn most_failures(&self) -> u64 {
        self.most_failures
    }
}
