//! How long a group's messages may wait before the group is behind.
//!
//! If the group is stopped, or has been offered more than it can do, a message may wait for the time of two
//! readings. Otherwise a message may wait for as long as chance explains.

use super::load::{Load, Overload, Spending};
use super::message_time::{
    MANY_RETRIES, MessageTime, TURNS_BY_CHANCE, load_tells_all, waits_in_hand,
};
use super::traffic::Traffic;
use crate::engine::group::Group;
use crate::engine::ids::GroupId;
use crate::engine::pipeline::Pipeline;
use crate::scenario::settings::{Downstream, Group as GroupSettings, Settings};
use crate::units::Time;

/// At this load a member has no time to spare, so a queue that chance has built never goes away.
const FULL: f64 = 0.999;

/// The waits that a group is allowed at one reading. All times are in seconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tolerance {
    /// A group that keeps up falls behind once a message has waited longer than this for a thread.
    pub wait: f64,
    /// A group that is behind has not drained while a message has waited longer than this.
    pub calm_wait: f64,
    /// The time that a message which a thread has begun on is allowed on top of those waits. A message that
    /// takes longer is stuck in its retries, or is waiting for its key, a permit or a connection.
    pub retrying: f64,
    /// How long one attempt at a message can take.
    pub longest_attempt: f64,
    /// If waits grow all through the second half of a run and pass this length, the group is behind. None if
    /// the load alone tells whether the group keeps up.
    pub growing_wait: Option<f64>,
    pub overload: Option<Overload>,
    pub is_stopped: bool,
}

/// What is remembered of a group from one reading to the next.
#[derive(Clone, Default)]
pub struct Strain {
    time: MessageTime,
    load_tells_all: bool,
    /// The value for [`Tolerance::retrying`].
    retrying: f64,
    /// The group's spending when the time of a message began to be measured.
    spent_before: Spending,
    /// The seconds of work that would be waiting for the busiest member if nothing were random.
    excess: f64,
    /// For how long the oldest waiting message has had nobody to read it.
    stopped_for: f64,
    /// The number of duplicates that the group had processed by the last reading.
    repeats: u64,
    read_at: Time,
}

impl Tolerance {
    /// Adds the time of one attempt to the allowed waits. This is for a work with helpers, whose backlog does
    /// not tell the messages that wait from the messages that threads are working on.
    pub fn with_messages_in_hand(self) -> Tolerance {
        Tolerance {
            wait: self.wait + self.longest_attempt,
            calm_wait: self.calm_wait + self.longest_attempt,
            ..self
        }
    }

    /// Combines the tolerances of two groups of one work, either of which may do a message. A stopped group
    /// does no messages, so only the other group's tolerance counts.
    pub fn beside(self, other: Tolerance) -> Tolerance {
        if self.is_stopped || other.is_stopped {
            return if self.is_stopped { other } else { self };
        }
        Tolerance {
            wait: self.wait.max(other.wait),
            calm_wait: self.calm_wait.max(other.calm_wait),
            retrying: self.retrying.max(other.retrying),
            longest_attempt: self.longest_attempt.max(other.longest_attempt),
            growing_wait: Some(self.calm_wait.max(other.calm_wait)),
            overload: other.overload.and(self.overload),
            is_stopped: false,
        }
    }
}

impl Strain {
    /// Takes up the settings in force. `before` has the settings that they replace.
    pub fn apply(&mut self, index: GroupId, before: Option<&Settings>, pipeline: &Pipeline) {
        let settings = &*pipeline.settings;
        let rules = &settings.group[index];
        // The group's `spec` leaves out a limit that is too high ever to be reached.
        let group = &pipeline.groups[index];
        self.time = MessageTime::of(group.spec(), settings);
        self.retrying = time_for_retries(group.spec(), settings, &self.time);
        self.load_tells_all =
            load_tells_all(rules, settings) && pipeline.wiring.group_depth[index] == 0;
        let called = |all: &Settings| -> Vec<Downstream> {
            group.spec().calls.iter().map(|call| all.downstream[call.0].value.clone()).collect()
        };
        if before.is_some_and(|before| {
            before.group[index] != *rules || called(before) != called(settings)
        }) {
            self.measure_anew(group);
        }
    }

    /// Restarts the measurement of a message's time, when earlier costs say little about the costs to come.
    pub fn measure_anew(&mut self, group: &Group) {
        self.spent_before = Spending::of(group);
    }

    /// The group's tolerance at this reading. `grace` is the time of two readings, in seconds. The load is
    /// worked out only if `is_in_doubt`, or if any message has a long wait.
    pub fn read(
        &mut self,
        group: &Group,
        (traffic, pipeline): (&Traffic, &Pipeline),
        is_in_doubt: bool,
        grace: f64,
        now: Time,
    ) -> Tolerance {
        let seconds = (now - std::mem::replace(&mut self.read_at, now)).seconds();
        let backlog = &group.ledger().gauges().backlog;
        let oldest = backlog.waiting.oldest.map(|oldest| oldest.place.0);
        let is_stopped = oldest.is_some_and(|at| group.is_stopped_on(at, &pipeline.shared.cluster));
        self.stopped_for = if is_stopped { self.stopped_for + seconds } else { 0.0 };
        let has_stalled = self.stopped_for >= grace;

        let longest_wait = backlog.longest_wait(self.retrying, now);
        let is_calm = longest_wait.max(backlog.waiting.count as f64 * self.time.turn) < grace / 2.0;
        let load = if is_calm && !is_in_doubt {
            Load::default()
        } else {
            let beside_service = Spending::of(group).for_each_since(self.spent_before, &self.time);
            Load::of(group, &self.time, beside_service, traffic, pipeline)
        };
        // A replay takes the threads' time too.
        let repeats = group.ledger().finishes().duplicates();
        let repeated =
            (repeats - std::mem::replace(&mut self.repeats, repeats)) as f64 * load.of_one_more;
        self.excess = if has_stalled || backlog.unfinished.date_from(Time::ZERO) {
            load.work
        } else {
            (self.excess + (load.measured - 1.0) * seconds + repeated).clamp(0.0, load.work)
        };

        let has_cause = has_stalled || self.excess > grace / 2.0;
        let by_chance = if has_cause { 0.0 } else { TURNS_BY_CHANCE * self.time.turn };
        let idle_share = if load.of_messages < FULL { 1.0 - load.of_messages } else { 1.0 };
        Tolerance {
            wait: grace + by_chance / idle_share,
            calm_wait: grace + by_chance,
            retrying: self.retrying,
            longest_attempt: self.time.longest_attempt,
            growing_wait: (!self.load_tells_all).then_some(grace + 2.0 * self.time.turn),
            overload: load.overload,
            is_stopped,
        }
    }
}

/// The value for [`Tolerance::retrying`]. It is infinite if retries come to an end and no message can wait
/// after a thread has begun on it. Otherwise it is the time of one attempt and its retries, since only this
/// bound shows such a wait. A message that fails for ever gets no time for its retries.
fn time_for_retries(group: &GroupSettings, settings: &Settings, time: &MessageTime) -> f64 {
    let errors = &group.errors;
    let is_endless = errors.retries > MANY_RETRIES;
    if !is_endless && !waits_in_hand(group, settings) {
        return f64::INFINITY;
    }
    let always_fails = errors.poison > 0.0 || errors.transient >= 1.0;
    let can_fail = always_fails || errors.transient > 0.0 || group.calls().next().is_some();
    let retries = if can_fail && !(is_endless && always_fails) { errors.retries } else { 0 };
    let retry =
        |attempt| errors.backoff_after(attempt).seconds() + time.longest_attempt / TURNS_BY_CHANCE;
    time.longest_attempt + (0..retries.min(MANY_RETRIES)).map(retry).sum::<f64>()
}
