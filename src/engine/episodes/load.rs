//! A group's load: the work that its busiest member is offered, over the time that the member has.

use super::ceiling;
use super::message_time::MessageTime;
use super::traffic::Traffic;
use crate::engine::group::Group;
use crate::engine::group::tally::{Count, Use};
use crate::engine::ids::MemberId;
use crate::engine::pipeline::Pipeline;
use crate::scenario::settings::Per;

/// The measured time of a message is averaged with this many messages at the time that the settings state, so
/// that a few slow draws do not pass for an overload.
const STATED_MESSAGES: f64 = 200.0;
/// A load that exceeds 1 by less than this is a rounding error, and no overload.
const ROUNDING: f64 = 1e-6;

#[derive(Clone, Copy, Debug, Default)]
pub struct Load {
    /// The load by the measured time of a message, or by the stated time if that is longer.
    pub measured: f64,
    /// The `measured` load without the cost of polls. A poll returns more records when more are waiting, so
    /// its cost for each message shrinks by itself.
    pub of_messages: f64,
    /// The overload by the stated times and the group's ceiling, which do not depend on luck. None unless
    /// that load is above 1.
    pub overload: Option<Overload>,
    /// The most seconds of unfinished work that any member has.
    pub work: f64,
    /// What one more message a second would add to the load.
    pub of_one_more: f64,
}

/// A rate of traffic that is more than a group or a member can do, in messages a second.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Overload {
    pub offered: f64,
    pub can_do: f64,
    /// Whether the rates are the busiest member's. They are if the group as a whole could do enough.
    pub is_of_one_member: bool,
}

/// What a group's threads have spent on single messages, from the start of the run.
#[derive(Clone, Copy, Default)]
pub struct Spending {
    finished: u64,
    retries: u64,
    /// The time spent in calls, back-offs, commits and waits at a limit.
    seconds: f64,
}

/// The messages a second and the backlog that one member or the whole group must handle, with its threads and
/// their speed.
#[derive(Clone, Copy, Default)]
struct Duty {
    offered: f64,
    backlog: f64,
    threads: f64,
    speed: f64,
}

impl Spending {
    pub fn of(group: &Group) -> Spending {
        let (rules, tally) = (group.spec(), group.tally());
        let is_for_each =
            |index| rules.calls.iter().any(|(own, call)| *own == index && call.per == Per::Message);
        let calls: i128 =
            tally.call_times().filter(|call| is_for_each(call.0)).map(|call| call.1).sum();
        let commits = if rules.blocks_after_each() { tally.time_for(Use::Commits) } else { 0 };
        let waits = group.time_at_limits();
        let nanos =
            calls + commits + tally.time_for(Use::Backoff) + waits.group + waits.pods + waits.cpu;
        Spending {
            finished: group.ledger().finishes().distinct(),
            retries: tally.of(Count::Retries),
            seconds: nanos as f64 / 1e9,
        }
    }

    /// The mean seconds that a message has cost since `before`, not counting its first `service`.
    pub fn for_each_since(self, before: Spending, stated: &MessageTime) -> f64 {
        let retried = (self.retries - before.retries) as f64 * stated.service;
        let spent = self.seconds - before.seconds + retried + STATED_MESSAGES * stated.calls;
        let messages = (self.finished - before.finished) as f64 + STATED_MESSAGES;
        (spent / messages).max(stated.calls)
    }
}

impl Load {
    /// `beside_service` is the measured time of a message, without its `service`.
    pub fn of(
        group: &Group,
        time: &MessageTime,
        beside_service: f64,
        traffic: &Traffic,
        pipeline: &Pipeline,
    ) -> Load {
        let rules = group.spec();
        let members = duties(group, traffic, pipeline);
        let whole = whole_duty(&members, group, traffic);
        let in_a_full_poll = time.poll / rules.max_poll_records as f64;
        let seconds_each =
            |duty: &Duty, more: f64| (time.service / duty.speed + more) / duty.threads;
        let all = || members.iter().chain([&whole]).filter(|duty| duty.threads > 0.0);
        let highest = |amount: fn(&Duty) -> f64, more: f64| {
            all().map(|duty| amount(duty) * seconds_each(duty, more)).fold(0.0, f64::max)
        };
        let overload = |duty: &Duty, limit: Option<f64>, is_of_one_member: bool| {
            let can_do = 1.0 / seconds_each(duty, time.calls + in_a_full_poll);
            let can_do = can_do.min(limit.unwrap_or(f64::MAX));
            let is_past_it = duty.threads > 0.0 && duty.offered > can_do * (1.0 + ROUNDING);
            is_past_it.then_some(Overload { offered: duty.offered, can_do, is_of_one_member })
        };
        let limit = ceiling::of(group, traffic, pipeline);
        let of_members =
            members.iter().filter_map(|duty| overload(duty, rules.limit_per_consumer, true));
        let overload = overload(&whole, limit, false)
            .or_else(|| of_members.max_by(|a, b| a.load().total_cmp(&b.load())));
        let at_the_limit = limit.map_or(0.0, |limit| whole.offered / limit);
        let at_least = overload.map_or(at_the_limit, |overload| overload.load());
        Load {
            measured: highest(|duty| duty.offered, beside_service + in_a_full_poll).max(at_least),
            of_messages: highest(|duty| duty.offered, beside_service).max(at_the_limit),
            overload,
            of_one_more: (if whole.threads > 0.0 {
                seconds_each(&whole, beside_service)
            } else {
                0.0
            })
            .max(limit.map_or(0.0, f64::recip)),
            work: highest(|duty| duty.backlog, beside_service + in_a_full_poll)
                .max(limit.map_or(0.0, |limit| whole.backlog / limit)),
        }
    }
}

impl Overload {
    pub fn load(&self) -> f64 {
        self.offered / self.can_do
    }
}

/// Each member's duty. A partition with several readers counts for none of them, and a member with no
/// partitions or no speed has no threads.
fn duties(group: &Group, traffic: &Traffic, pipeline: &Pipeline) -> Vec<Duty> {
    let (rules, ledger) = (group.spec(), group.ledger());
    let stated = rules.service.mean_seconds();
    let duty = |id: MemberId| {
        let member = group.roster().member(id);
        let is_at_work = member.has_partitions() && member.speed() > 0.0;
        let threads = if is_at_work { member.spec().threads() as f64 } else { 0.0 };
        // A canary, or a pod that a rolling update has yet to replace, runs other code than the template's.
        let own = member.spec().service.mean_seconds();
        let by_code = if own > 0.0 && stated > 0.0 { stated / own } else { 1.0 };
        Duty { threads, speed: member.speed() * by_code, ..Duty::default() }
    };
    let mut duties: Vec<_> = group.roster().ids().map(duty).collect();
    for &(partition, _) in &ledger.gauges().lags {
        let cursor = ledger.cursor(partition);
        if let Some(member) = group.sole_reader_of(partition) {
            let backlog = cursor.backlog(pipeline.shared.cluster.log(cursor.at()));
            duties[usize::from(member)].backlog += backlog as f64;
        }
    }
    let topics = rules.topic.iter().filter(|_| is_offered_all(group));
    for (at, rate) in topics.flat_map(|&topic| traffic.by_partition(topic, pipeline)) {
        let partition = ledger.partitions_of(at.topic).get(at.partition);
        if let Some(member) = partition.and_then(|&partition| group.sole_reader_of(partition)) {
            duties[usize::from(member)].offered += rate;
        }
    }
    duties
}

/// The whole group's duty, as if its members could share the messages evenly. During a rebalance some members
/// may have no partitions, so the duty then has no threads and is not judged.
fn whole_duty(members: &[Duty], group: &Group, traffic: &Traffic) -> Duty {
    let at_work = || members.iter().filter(|duty| duty.threads > 0.0 && group.is_settled());
    let topics = group.spec().topic.iter().filter(|_| is_offered_all(group));
    Duty {
        offered: topics.map(|&topic| traffic.of_topic(topic)).sum(),
        backlog: group.ledger().gauges().backlog.unfinished.count as f64,
        threads: at_work().map(|duty| duty.threads).sum(),
        speed: at_work().map(|duty| duty.speed).sum::<f64>() / at_work().count() as f64,
    }
}

/// Whether the group must do all of its topics' traffic. An idempotent group that shares a work passes over
/// what the other groups have done, so its part is not known.
fn is_offered_all(group: &Group) -> bool {
    let rules = group.spec();
    group.reads_new_messages() && !(rules.idempotent && rules.shared_work.is_some())
}
