//! How long messages wait in a group that keeps up, given its way of working.

use super::backlog::Backlog;
use crate::scenario::settings::{Errors, Group, Order, Per, Settings};
use crate::scenario::values::Distribution;
use crate::units::Time;

/// Chance alone seldom puts more than this many messages in front of a thread that keeps up.
const QUEUED_BY_CHANCE: f64 = 20.0;
/// A message waits out the poll in which it was written and the one in which it was fetched, and
/// is finished by the third.
const POLLS: f64 = 3.0;
/// Polls that have a fixed cost grow until they carry the traffic: to ten times that cost, in a
/// group that is 90% busy.
const POLL_GROWTH: f64 = 10.0;
/// Of a longer list of retries, only this many are a usual part of a message's life.
const USUAL_RETRIES: u64 = 20;

/// In seconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Allowance {
    /// Any number of messages may wait this long.
    grace: f64,
    /// Up to `room` messages may wait this long.
    wait: f64,
    room: f64,
    /// A message may be unfinished for this long, its own work and retries included.
    life: f64,
}

impl Allowance {
    /// For one member of the group, whose backlog is read every `period`.
    pub fn of(group: &Group, settings: &Settings, period: Time) -> Allowance {
        let costs = Costs::of(group, settings);
        let workers = group.queue.as_ref().map_or(1, |queue| queue.workers);
        let gap = group.lowest_limit().map_or(0.0, |rate| 1.0 / rate);
        // A message waits for those of its own key, however many workers there are.
        let at_once = if group.order() == Order::Unordered { workers } else { 1 };
        let turn = costs.message.in_the_way() / at_once.min(costs.fewest_connections) as f64;
        // However slow each message is, a tenth of the whole run is a long wait.
        let queueing = (QUEUED_BY_CHANCE * turn.max(gap)).min(settings.duration.seconds() / 10.0);

        let fixed = costs.poll.in_the_way();
        let full_poll = fixed + group.max_poll_records as f64 * (costs.message.mean + costs.row);
        let polling = 1.5 * group.linger.seconds() + POLLS * full_poll.min(POLL_GROWTH * fixed);
        let polled =
            if polling > 0.0 { (POLLS + 1.0) * group.max_poll_records as f64 } else { 0.0 };

        let slow = if group.errors.slow > 0.0 { group.errors.slow_service.as_ref() } else { None };
        let attempt = costs.message.longest() + slow.map_or(0.0, |time| Cost::of(time).longest());
        let (retries, backoff) = usual_retries(&group.errors, group.calls().next().is_some());

        // The broker holds a fetch only while little waits, so that does not make polls grow.
        let held = if group.fetch_min_bytes > 1.0 { group.fetch_max_wait.seconds() } else { 0.0 };
        let grace = 2.0 * period.seconds() + POLLS * held;
        let wait = grace + queueing + polling;
        Allowance {
            grace,
            wait,
            room: if group.paused { 0.0 } else { QUEUED_BY_CHANCE * workers as f64 + polled },
            life: wait + (1.0 + retries) * (queueing + polling + attempt) + backoff,
        }
    }

    pub fn for_members(self, members: u64) -> Allowance {
        Allowance { room: self.room * members as f64, ..self }
    }

    /// For two groups that share a work.
    pub fn beside(self, other: Allowance) -> Allowance {
        Allowance {
            grace: self.grace.max(other.grace),
            wait: self.wait.max(other.wait),
            room: self.room + other.room,
            life: self.life.max(other.life),
        }
    }

    pub fn wait(&self) -> Time {
        Time::from_seconds(self.wait)
    }

    pub fn is_exceeded_by(&self, backlog: &Backlog, now: Time) -> bool {
        let waited = backlog.waiting.age(now).seconds();
        let is_crowded = backlog.waiting.count as f64 > self.room;
        waited > self.wait
            || is_crowded && waited > self.grace
            || backlog.unfinished.age(now).seconds() > self.life
    }
}

/// How many retries a message may well need, and the seconds between them in all.
fn usual_retries(errors: &Errors, makes_calls: bool) -> (f64, f64) {
    let may_fail = errors.poison > 0.0 || errors.transient > 0.0 || makes_calls;
    let never_ends = errors.retries == u64::MAX && (errors.poison > 0.0 || errors.transient >= 1.0);
    let retries = if may_fail && !never_ends { errors.retries.min(USUAL_RETRIES) } else { 0 };
    let backoff = (0..retries).map(|attempt| errors.backoff_after(attempt).seconds());
    (retries as f64, backoff.sum())
}

/// What a group's thread spends, its calls included.
struct Costs {
    message: Cost,
    poll: Cost,
    /// The mean that a batch call adds for each message.
    row: f64,
    fewest_connections: u64,
}

impl Costs {
    fn of(group: &Group, settings: &Settings) -> Costs {
        let batch = group.batch_service.as_ref().map_or(Cost::default(), Cost::of);
        let mut costs = Costs {
            message: Cost::of(&group.service),
            poll: Cost::of(&group.poll_time).plus(batch),
            row: 0.0,
            fewest_connections: u64::MAX,
        };
        costs.poll = costs.poll.plus(Cost::constant(group.fetch_time));
        let commit = Cost::constant(group.blocking_commit());
        if group.blocks_after_each() {
            costs.message = costs.message.plus(commit);
        } else {
            costs.poll = costs.poll.plus(commit);
        }
        for downstream in &settings.downstream {
            let Some(call) = group.calls().find(|call| call.name == downstream.name) else {
                continue;
            };
            let cost = Cost::of(&downstream.service);
            if call.per == Per::Message {
                costs.message = costs.message.plus(cost);
                costs.fewest_connections = costs.fewest_connections.min(downstream.connections);
            } else {
                costs.poll = costs.poll.plus(cost);
                costs.row += downstream.service_per_row.mean_seconds();
            }
        }
        costs
    }
}

/// A length of time, in seconds.
#[derive(Clone, Copy, Default)]
struct Cost {
    mean: f64,
    /// The variance over the mean: 0 for a constant, and the mean itself for an exponential.
    spread: f64,
}

impl Cost {
    fn of(time: &Distribution) -> Cost {
        let (mean, variance) = time.moments();
        let spread = if variance.is_finite() { variance / mean.max(1.0) } else { 100.0 * mean };
        Cost { mean: mean / 1e9, spread: spread / 1e9 }
    }

    fn constant(time: Time) -> Cost {
        Cost { mean: time.seconds(), spread: 0.0 }
    }

    fn plus(self, other: Cost) -> Cost {
        Cost { mean: self.mean + other.mean, spread: self.spread + other.spread }
    }

    /// The mean length of the one that a newcomer finds under way, which is likelier to be long.
    fn in_the_way(self) -> f64 {
        self.mean + self.spread
    }

    /// Longer than all but about one in millions.
    fn longest(self) -> f64 {
        self.mean + 50.0 * self.spread
    }
}
