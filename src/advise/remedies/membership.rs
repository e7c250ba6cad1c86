//! Cheaper changes of membership: another assignor, static members, a shorter session.

use super::Remedy;
use crate::advise::commands::millis;
use crate::advise::proposal::Effort;
use crate::advise::situation::Situation;
use crate::engine::Hold;
use crate::scenario::measure::Measure;
use crate::scenario::settings::{Assignor, Client, Framework};
use crate::units::{Time, write};

/// Kafka's default for `group.min.session.timeout.ms`, in seconds, and the steps down to it.
const SESSIONS: [f64; 4] = [30.0, 20.0, 10.0, 6.0];

/// Under `group.protocol=consumer` the broker sets the session timeout, and by default allows none shorter.
const BROKERS_SESSION: Time = Time::secs(45);

pub fn assignor(group: &Situation<'_>) -> Option<Remedy> {
    // `range` deals each topic out on its own, so with several it can leave members idle.
    let is_uneven = group.rules.assignor == Assignor::Range && group.rules.topic.len() > 1;
    // Kafka Streams has an assignor of its own.
    let may_switch = group.is_consumer_group() && group.rules.framework != Some(Framework::Streams);
    if !may_switch || !(is_uneven || group.count(Measure::Rebalances) > 0.0) {
        return None;
    }
    // A broker refuses a member whose assignor the others lack, so no old pod may be left when a new one starts.
    let switch = |word: &str, name: &str| {
        let proposal = group.deploy(Effort::Deploy, format!("switch {} to {name}", group.name));
        proposal.stopping_all_pods().set(group.key(&["assignor"]), word)
    };
    let class = match group.rules.client {
        Client::Kafka => "org.apache.kafka.clients.consumer.CooperativeStickyAssignor",
        _ => "cooperative-sticky",
    };
    let cooperative = switch("cooperative-sticky", "the cooperative sticky assignor")
        .line(group.property("partition.assignment.strategy", class));
    let mut uniform = switch("uniform", "the consumer protocol of Kafka 4")
        .line(group.property("group.protocol", "consumer"))
        .note("Remove session.timeout.ms, heartbeat.interval.ms and partition.assignment.strategy, or the client will not start.");
    if group.rules.session_timeout != BROKERS_SESSION {
        uniform = uniform.set(group.key(&["session_timeout"]), BROKERS_SESSION);
    }
    let options = [(Assignor::CooperativeSticky, cooperative), (Assignor::Uniform, uniform)];
    Remedy::alternatives(
        "assignor",
        group,
        options
            .into_iter()
            .filter(|option| option.0 != group.rules.assignor)
            .map(|option| option.1),
    )
}

pub fn static_members(group: &Situation<'_>) -> Option<Remedy> {
    let has_restarts = group.count(Measure::Rebalances) > 0.0 && group.rules.autoscale.is_none();
    if !group.is_consumer_group() || group.rules.static_membership || !has_restarts {
        return None;
    }
    let proposal = group
        .deploy(Effort::Deploy, format!("make the members of {} static", group.name))
        .set(group.key(&["static_membership"]), true)
        .note("Run the pods as a StatefulSet, so that each keeps its name across a restart.");
    // Spring fills in the variable, and adds a suffix for each thread. Two members with one id would fence each other.
    let proposal = match group.rules.framework {
        Some(Framework::Spring | Framework::CloudStream) => proposal.line(group.property("group.instance.id", "${HOSTNAME}")),
        _ => proposal.note("Give each consumer a group.instance.id of its own: its pod's name, and its thread's number."),
    };
    Remedy::alternatives("static-members", group, [proposal])
}

pub fn shorter_session(group: &Situation<'_>) -> Option<Remedy> {
    if !group.is_consumer_group()
        || group.rules.assignor == Assignor::Uniform
        || !group.measured.shows(Hold::DeadMember)
    {
        return None;
    }
    let shorter = |seconds: f64| {
        group
            .deploy(
                Effort::Deploy,
                format!("shorten the session timeout of {} to {seconds} s", group.name),
            )
            .set(group.key(&["session_timeout"]), write::time(seconds))
            .line(group.property("session.timeout.ms", millis(seconds)))
    };
    let sizes =
        SESSIONS.into_iter().filter(|&seconds| seconds < group.rules.session_timeout.seconds());
    Remedy::growing("shorter-session", group, sizes.map(shorter))
}
