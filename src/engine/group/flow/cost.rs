//! What a message costs a member on average, with its calls, its failures and its share of a poll.

use std::collections::BTreeMap;

use typed_index_collections::{TiSlice, TiVec};

use crate::engine::downstream::Downstream;
use crate::engine::group::member::Member;
use crate::engine::group::pod_spec::PodSpec;
use crate::engine::group::roster::Roster;
use crate::engine::ids::{DownstreamId, Rank, RevisionId};
use crate::scenario::settings::{Errors, Per};
use crate::scenario::values::Distribution;
use crate::units::Time;

/// The number that stands for `retries = "forever"` in arithmetic.
const ENDLESS: f64 = 1e15;

/// What a message costs each member of a group.
pub struct Costs {
    by_revision: TiVec<RevisionId, MessageCost>,
    /// The costs of the members whose pod has a `service` of its own.
    own: BTreeMap<Rank, MessageCost>,
}

impl Costs {
    pub fn of(
        roster: &Roster,
        downstreams: &TiSlice<DownstreamId, Downstream>,
        now: Time,
    ) -> Costs {
        let cost = |spec: &PodSpec| MessageCost::of(spec, downstreams, now);
        let revisions = roster.revisions();
        let members = roster
            .ids()
            .map(|id| roster.member(id))
            .filter(|member| member.has_own_service() && !member.is_gone());
        Costs {
            by_revision: revisions.ids().map(|revision| cost(revisions.spec(revision))).collect(),
            own: members.map(|member| (member.rank(), cost(member.spec()))).collect(),
        }
    }

    pub fn for_member(&self, member: &Member) -> &MessageCost {
        self.own.get(&member.rank()).unwrap_or(&self.by_revision[member.revision()])
    }
}

/// The mean cost of one message. Times are in seconds of one thread, at full speed.
#[derive(Clone, Default)]
pub struct MessageCost {
    pub attempts: f64,
    /// The share of the messages that run out of retries.
    pub given_up: f64,
    pub service: f64,
    pub backoff: f64,
    /// The time of the blocking commit after each record, or 0 if there is none.
    pub commit: f64,
    pub calls: Vec<CallCost>,
    pub poll: PollCost,
}

/// The seconds that each poll costs, however many records it returns. A batch's calls are in
/// [`MessageCost::calls`].
#[derive(Clone, Copy, Default)]
pub struct PollCost {
    pub poll: f64,
    pub commit: f64,
    pub batch: f64,
}

#[derive(Clone, Copy)]
pub struct CallCost {
    pub downstream: DownstreamId,
    pub per: Per,
    /// How many calls are made for each message or batch, and the share of them that fail.
    pub count: f64,
    pub failing: f64,
    /// The seconds of one call, and the seconds that each message adds to a batch's call.
    pub seconds: f64,
    pub for_a_row: f64,
}

impl MessageCost {
    pub fn of(
        spec: &PodSpec,
        downstreams: &TiSlice<DownstreamId, Downstream>,
        now: Time,
    ) -> MessageCost {
        let errors = &spec.errors;
        let mut calls = Vec::new();
        // The share of attempts that reach the next call, for a message that is not poison.
        let mut passing = 1.0 - errors.transient;
        for (index, call) in &spec.calls {
            let (rules, is_down) = (downstreams[*index].rules(), downstreams[*index].is_down(now));
            let failing = if is_down { 1.0 } else { rules.failures };
            let seconds = call
                .timeout
                .filter(|_| is_down)
                .map_or(rules.service.mean_seconds(), Time::seconds);
            let for_a_row =
                if call.per == Per::Batch { rules.service_per_row.mean_seconds() } else { 0.0 };
            calls.push(CallCost {
                downstream: *index,
                per: call.per,
                count: passing,
                failing,
                seconds,
                for_a_row,
            });
            passing *= 1.0 - failing;
        }
        let (sound, poisoned) =
            (Retries::of(errors, 1.0 - passing), Retries::of(errors, errors.poison.ceil()));
        let mean = |part: fn(&Retries) -> f64| {
            (1.0 - errors.poison) * part(&sound) + errors.poison * part(&poisoned)
        };
        calls.iter_mut().for_each(|call| call.count *= (1.0 - errors.poison) * sound.attempts);
        let slow = errors.slow_service.as_ref().unwrap_or(&spec.service).mean_seconds();
        let attempts = mean(|retries| retries.attempts);
        let commit = spec.blocking_commit().seconds();
        MessageCost {
            attempts,
            given_up: mean(|retries| retries.given_up),
            service: attempts
                * ((1.0 - errors.slow) * spec.service.mean_seconds() + errors.slow * slow),
            backoff: mean(|retries| retries.backoff),
            commit: if spec.blocks_after_each() { commit } else { 0.0 },
            calls,
            poll: PollCost {
                poll: spec.poll_time.mean_seconds(),
                commit: if spec.blocks_after_each() { 0.0 } else { commit },
                batch: spec.batch_service.as_ref().map_or(0.0, Distribution::mean_seconds),
            },
        }
    }

    /// The seconds that one message takes on a pod of this `speed`, without its share of a poll.
    pub fn for_a_message(&self, speed: f64) -> f64 {
        let calls: f64 = self.calls.iter().map(|call| call.seconds_for(1.0, 0.0)).sum();
        self.service / speed + self.backoff + self.commit + calls
    }

    pub fn for_a_poll(&self, speed: f64) -> f64 {
        let calls: f64 = self.calls.iter().map(|call| call.seconds_for(0.0, 1.0)).sum();
        self.poll.poll + self.poll.commit + self.poll.batch / speed + calls
    }
}

impl CallCost {
    /// How many calls are made for `messages` messages that come in `polls` polls.
    pub fn made_for(&self, messages: f64, polls: f64) -> f64 {
        self.count * if self.per == Per::Batch { polls } else { messages }
    }

    pub fn seconds_for(&self, messages: f64, polls: f64) -> f64 {
        self.made_for(messages, polls) * self.seconds + messages * self.for_a_row
    }
}

/// The mean attempts, back-off seconds and share given up, for messages whose attempts all have the same
/// probability of failing.
struct Retries {
    attempts: f64,
    backoff: f64,
    given_up: f64,
}

impl Retries {
    fn of(errors: &Errors, failing: f64) -> Retries {
        if failing == 0.0 {
            return Retries { attempts: 1.0, backoff: 0.0, given_up: 0.0 };
        }
        let retries = (errors.retries as f64).min(ENDLESS);
        // The mean number of attempts if `nth` retries are allowed: a geometric series.
        let up_to = |nth: f64| {
            if failing < 1.0 {
                (1.0 - libm::pow(failing, nth + 1.0)) / (1.0 - failing)
            } else {
                nth + 1.0
            }
        };
        let last = errors.backoff.len().saturating_sub(1);
        let backoff = errors.backoff.iter().enumerate().map(|(index, backoff)| {
            let until = if index == last { retries } else { retries.min(index as f64 + 1.0) };
            backoff.seconds() * (up_to(until) - up_to(retries.min(index as f64)))
        });
        Retries {
            attempts: up_to(retries),
            backoff: backoff.sum(),
            given_up: libm::pow(failing, retries + 1.0),
        }
    }
}
