//! Cheaper changes of membership: another assignor, static members, a shorter session.

use super::Remedy;
use crate::advise::commands::{self, Line};
use crate::advise::proposal::Effort;
use crate::advise::situation::Situation;
use crate::engine::Hold;
use crate::scenario::measure::Measure;
use crate::scenario::settings::{Assignor, Client};
use crate::units::write;

/// Kafka's default for `group.min.session.timeout.ms`, in seconds, and the steps down to it.
const SESSIONS: [f64; 4] = [30.0, 20.0, 10.0, 6.0];

pub fn assignor(group: &Situation<'_>) -> Option<Remedy> {
    // `range` deals each topic out on its own, so with several it can leave members idle.
    let is_uneven = group.rules.assignor == Assignor::Range && group.rules.topic.len() > 1;
    if !group.is_consumer_group() || !(is_uneven || group.count(Measure::Rebalances) > 0.0) {
        return None;
    }
    let cooperative = match group.rules.client {
        Client::Kafka => "org.apache.kafka.clients.consumer.CooperativeStickyAssignor",
        _ => "cooperative-sticky",
    };
    let options = [
        (
            Assignor::CooperativeSticky,
            "cooperative-sticky",
            "the cooperative sticky assignor",
            Line::property("partition.assignment.strategy", cooperative),
        ),
        (
            Assignor::Uniform,
            "uniform",
            "the consumer protocol of Kafka 4",
            Line::property("group.protocol", "consumer"),
        ),
    ];
    let switch = |(_, word, name, step)| {
        let proposal = group.deploy(Effort::Deploy, format!("switch {} to {name}", group.name));
        proposal.set(group.key(&["assignor"]), word).line(step)
    };
    let others = options.into_iter().filter(|option| option.0 != group.rules.assignor);
    Remedy::alternatives("assignor", group, others.map(switch))
}

pub fn static_members(group: &Situation<'_>) -> Option<Remedy> {
    let has_restarts = group.count(Measure::Rebalances) > 0.0 && group.rules.autoscale.is_none();
    if !group.is_consumer_group() || group.rules.static_membership || !has_restarts {
        return None;
    }
    let proposal = group
        .deploy(Effort::Deploy, format!("make the members of {} static", group.name))
        .set(group.key(&["static_membership"]), true)
        .note("Give each member a name that outlasts a restart, as a StatefulSet's pods have:")
        .line(Line::property("group.instance.id", "${HOSTNAME}"));
    Remedy::alternatives("static-members", group, [proposal])
}

pub fn shorter_session(group: &Situation<'_>) -> Option<Remedy> {
    if !group.is_consumer_group() || !group.measured.shows(Hold::DeadMember) {
        return None;
    }
    let shorter = |seconds: f64| {
        let millis = seconds * 1e3;
        let step = match group.rules.assignor {
            Assignor::Uniform => commands::alter_config(
                "groups",
                group.name,
                &format!("consumer.session.timeout.ms={millis}"),
            ),
            _ => Line::millis("session.timeout.ms", seconds),
        };
        let title = format!("shorten the sessions of {} to {seconds} s", group.name);
        let mut proposal = group
            .deploy(Effort::Deploy, title)
            .set(group.key(&["session_timeout"]), write::time(seconds));
        if group.rules.assignor == Assignor::Uniform {
            proposal = proposal.note("The brokers' group.consumer.min.session.timeout.ms must allow it, and is 45000 by default.");
        }
        proposal.line(step)
    };
    let sizes =
        SESSIONS.into_iter().filter(|&seconds| seconds < group.rules.session_timeout.seconds());
    Remedy::growing("shorter-session", group, sizes.map(shorter))
}
