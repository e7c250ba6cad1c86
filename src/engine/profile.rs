//! Where a group's time goes: what its backlog waits for, and what its threads do meanwhile.

use std::collections::BTreeMap;

use super::group::tally::Use;
use super::group::{Group, Hold, Obstacle};
use super::ids::{DownstreamId, TopicPartition};
use super::shared::Shared;
use crate::units::Time;

/// A group's run, in stretches of one step or more.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    stretches: Vec<Stretch>,
    /// The holds of the current stretch.
    held: Vec<Held>,
    /// Each partition's backlog, and the number of the step at which it was read.
    backlogs: Vec<(u64, u64)>,
    steps: u64,
    barred: BTreeMap<(Obstacle, TopicPartition), Barred>,
}

/// One partition that has waited at one kind of barrier, over the whole run.
#[derive(Clone, Copy, Debug)]
pub struct Barred {
    pub at: TopicPartition,
    pub seconds: f64,
    /// The ordinal of the last pod to own the partition while it waited.
    pub pod: Option<usize>,
    /// Whether the partition was still waiting at the barrier at the last reading.
    pub is_lasting: bool,
}

#[derive(Clone, Debug)]
struct Stretch {
    ends_at: f64,
    held: Vec<Held>,
    /// The threads' time from the start of the run to the end of this stretch.
    threads: ThreadTime,
}

/// The cost of one hold, which is a thing that a backlog waits for, summed over the steps.
#[derive(Clone, Copy, Debug)]
pub struct Held {
    pub hold: Hold,
    /// The backlog times the seconds that it waited, in message-seconds.
    pub waited: f64,
    /// The number of messages by which the backlog grew. Negative if it fell.
    pub gained: f64,
}

/// What a thread can be doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spent {
    Service,
    Batches,
    Polls,
    Commits,
    Backoff,
    Call(DownstreamId),
    /// The thread waits for one of the downstream's connections.
    Connection(DownstreamId),
    GroupLimit,
    PodLimit,
    /// The thread waits for its pod's CPU.
    Cpu,
}

/// How a group's threads spent a stretch of time, in seconds summed over all the threads.
#[derive(Clone, Debug, Default)]
pub struct ThreadTime {
    /// The length of the stretch on the clock, not summed over threads.
    pub seconds: f64,
    pub available: f64,
    pub spent: Vec<(Spent, f64)>,
    /// How many fetches the quota refused.
    pub throttled: u64,
}

impl Profile {
    /// Reads what each partition's backlog is waiting for, and charges the last `elapsed` to that hold.
    pub fn sample(&mut self, group: &Group, shared: &Shared, elapsed: Time) {
        let ledger = group.ledger();
        let holds = group.holds(&shared.cluster);
        self.steps += 1;
        if elapsed > Time::ZERO {
            self.barred.values_mut().for_each(|barred| barred.is_lasting = false);
        }
        self.backlogs.resize(ledger.cursors().len(), (0, 0));
        for &(partition, _) in &ledger.gauges().lags {
            let cursor = ledger.cursor(partition);
            let log = shared.cluster.log(cursor.at());
            let backlog = cursor.backlog(log);
            let last = &mut self.backlogs[usize::from(partition)];
            let before = if last.1 + 1 == self.steps { last.0 } else { 0 };
            *last = (backlog, self.steps);
            if elapsed > Time::ZERO && backlog + before > 0 {
                let waited = backlog as f64 * elapsed.seconds();
                let gained = backlog as f64 - before as f64;
                // Idle workers make the hold look like a fetch. But if busy workers already hold most of the
                // backlog, the backlog is waiting for those threads.
                let not_begun = || cursor.open().count_in(cursor.begun()..log.end());
                let hold = match holds.of(partition) {
                    Hold::Fetch if 2 * not_begun() < backlog => Hold::Threads,
                    hold => hold,
                };
                add(&mut self.held, Held { hold, waited, gained });
                if let Hold::Barrier(obstacle) = hold {
                    let unseen =
                        Barred { at: cursor.at(), seconds: 0.0, pod: None, is_lasting: true };
                    let barred = self.barred.entry((obstacle, cursor.at())).or_insert(unseen);
                    barred.seconds += elapsed.seconds();
                    barred.is_lasting = true;
                    barred.pod =
                        group.owner_of(partition).map(|owner| owner.ordinal).or(barred.pod);
                }
            }
        }
    }

    pub fn end_stretch(&mut self, group: &Group, shared: &Shared, now: Time) {
        self.stretches.push(Stretch {
            ends_at: now.seconds(),
            held: std::mem::take(&mut self.held),
            threads: ThreadTime::so_far(group, shared, now),
        });
    }

    /// The partitions whose messages have waited at this obstacle, in order.
    pub fn barred_by(&self, obstacle: Obstacle) -> Vec<Barred> {
        self.barred.iter().filter(|(key, _)| key.0 == obstacle).map(|(_, &barred)| barred).collect()
    }

    /// The holds and the threads' time, in the stretches that overlap the seconds `from` to `to`.
    pub fn between(&self, from: f64, to: f64) -> (Vec<Held>, ThreadTime) {
        let Some(final_one) = self.stretches.len().checked_sub(1) else {
            return Default::default();
        };
        let last = self.stretches.partition_point(|stretch| stretch.ends_at < to).min(final_one);
        let first = self.stretches.partition_point(|stretch| stretch.ends_at <= from).min(last);
        let mut held = Vec::new();
        for stretch in &self.stretches[first..=last] {
            stretch.held.iter().for_each(|&one| add(&mut held, one));
        }
        let before = &self.stretches[first.saturating_sub(1)].threads;
        (held, self.stretches[last].threads.since(before))
    }
}

fn add(all: &mut Vec<Held>, more: Held) {
    match all.iter_mut().find(|held| held.hold == more.hold) {
        Some(held) => {
            held.waited += more.waited;
            held.gained += more.gained;
        }
        None => all.push(more),
    }
}

impl ThreadTime {
    fn so_far(group: &Group, shared: &Shared, now: Time) -> ThreadTime {
        let tally = group.tally();
        let mut nanos = vec![
            (Spent::Batches, tally.time_for(Use::Batches)),
            (Spent::Polls, tally.time_for(Use::Polls)),
            (Spent::Commits, tally.time_for(Use::Commits)),
            (Spent::Backoff, tally.time_for(Use::Backoff)),
        ];
        for (downstream, in_calls) in tally.call_times() {
            let waiting = shared.downstreams[downstream].waited(group.rules().index);
            nanos.push((Spent::Connection(downstream), waiting));
            nanos.push((Spent::Call(downstream), in_calls - waiting));
        }
        let beside_service: i128 = nanos.iter().map(|part| part.1).sum();
        nanos.push((Spent::Service, group.busy_time(now) - beside_service));
        // A thread that waits for a permit does not count as busy.
        let waits = group.time_at_limits();
        nanos.extend([
            (Spent::GroupLimit, waits.group),
            (Spent::PodLimit, waits.pods),
            (Spent::Cpu, waits.cpu),
        ]);
        let used = nanos.into_iter().filter(|part| part.1 != 0);
        ThreadTime {
            seconds: now.seconds(),
            available: group.roster().threads().until(now) / 1e9,
            spent: used.map(|(what, nanos)| (what, nanos as f64 / 1e9)).collect(),
            throttled: group.throttled_fetches(),
        }
    }

    pub fn on(&self, what: Spent) -> f64 {
        self.spent.iter().find(|part| part.0 == what).map_or(0.0, |part| part.1)
    }

    fn since(&self, before: &ThreadTime) -> ThreadTime {
        // Some time is counted as it begins and some as it ends, so a difference can be negative.
        let difference = |&(what, seconds): &(Spent, f64)| (what, seconds - before.on(what));
        ThreadTime {
            seconds: self.seconds - before.seconds,
            available: self.available - before.available,
            spent: self.spent.iter().map(difference).filter(|part| part.1 > 0.0).collect(),
            throttled: self.throttled - before.throttled,
        }
    }
}
