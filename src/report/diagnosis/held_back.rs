//! What can hold a group back that more consumers do not cure: one pod, a quota, fetches, order or locks.

use super::case::Case;
use super::finding::{Finding, Kind};
use crate::engine::PartitionOutcome;
use crate::scenario::measure::Measure;
use crate::scenario::settings::{Client, Order};
use crate::units::{Time, show};

pub fn cause(case: &Case<'_>) -> Option<Finding> {
    slow_pod(case).or_else(|| quota(case)).or_else(|| waits(case))
}

/// A slow pod that has most of the backlog at the end, or had the highest lag.
fn slow_pod(case: &Case<'_>) -> Option<Finding> {
    let is_behind = case.is_behind_at_the_end();
    let owner = |one: &PartitionOutcome| if is_behind { one.last_owner } else { one.owner };
    let weight = |one: &PartitionOutcome| {
        if is_behind { one.backlog as f64 } else { one.lag.iter().copied().fold(0.0, f64::max) }
    };
    let partitions = case.partitions();
    let worst = partitions.iter().max_by(|a, b| weight(a).total_cmp(&weight(b)))?;
    let pod = owner(worst).filter(|pod| pod.speed < 1.0)?;
    let own: Vec<_> = partitions.iter().filter(|one| owner(one) == Some(pod)).collect();
    let share =
        own.iter().map(|one| weight(one)).sum::<f64>() / partitions.iter().map(weight).sum::<f64>();
    let name = case.rules.pod_name(pod.ordinal);
    let (title, pace) = match pod.speed {
        0.0 => ("has a stuck pod", "polls, but finishes nothing".to_owned()),
        speed => ("has a slow pod", format!("works at {:.0}% of full speed", speed * 100.0)),
    };
    let evidence = format!(
        "Pod {name} {pace}. It has {}, with {:.0}% of the {}.",
        show::counted(own.len() as f64, "partition"),
        share * 100.0,
        if is_behind { "backlog at the end" } else { "peak lag" },
    );
    let advice = "replace the pod, with a `deploy` event that names it";
    (share > 0.5)
        .then(|| case.finding(Kind::SlowPod, title, evidence, &["pod", &name, "speed"], advice))
}

fn quota(case: &Case<'_>) -> Option<Finding> {
    let throttled = case.run.outcome.groups[case.index].throttled;
    if throttled == 0 || is_busy(case) {
        return None;
    }
    let evidence = format!(
        "The broker refused {} of its fetches. {}",
        show::count(throttled as f64),
        idleness(case)
    );
    Some(case.finding(Kind::Quota, "is held back by its quota", evidence, &["quota"], "raise it"))
}

/// Threads that have partitions and a backlog, and yet are idle for much of the time.
fn waits(case: &Case<'_>) -> Option<Finding> {
    let rules = case.rules;
    let settings = &case.run.outcome.last_settings;
    let has_idle_members = case.run.gauge(Measure::Idle.of(case.index)).end > Some(0.0);
    let is_held_otherwise = rules.paused || rules.lowest_limit().is_some() || case.members() == 0.0;
    if !case.is_behind_at_the_end() || is_busy(case) || has_idle_members || is_held_otherwise {
        return None;
    }
    let oldest = Time::from_seconds(case.run.gauge(Measure::Age.of(case.index)).end?);
    let is_cold = rules
        .topic
        .iter()
        .any(|&topic| settings.topic[topic].cold_after.is_some_and(|age| oldest > age));
    let (kind, why, key, advice): (_, _, &[&str], _) = match rules.order() {
        Order::Key => (
            Kind::Order,
            "A key has one message at work at a time.",
            &["queue", "order"],
            "give it up, or split the busiest keys",
        ),
        Order::Partition => (
            Kind::Order,
            "A partition has one message at work at a time.",
            &["queue", "order"],
            "make it `key`, if that order is enough",
        ),
        _ if is_cold => (
            Kind::Fetch,
            "Its oldest messages are cold, and come at `cold_read_rate` to each member.",
            &["consumers"],
            "raise it, up to the number of partitions",
        ),
        _ if rules.client == Client::Share && case.fills_its_locks() => (
            Kind::RecordLocks,
            "Its members' polls would take more than a partition's locks.",
            &["max_poll_records"],
            "lower it, or raise `partition_max_record_locks`",
        ),
        _ if rules.fetch_time > Time::ZERO && rules.client != Client::Share => (
            Kind::Fetch,
            "Each member has one fetch under way at a time.",
            &["max_partition_fetch_bytes"],
            "raise it",
        ),
        _ => return None,
    };
    let evidence = format!("{} {why}", idleness(case));
    Some(case.finding(kind, "waits while it is behind", evidence, key, advice))
}

fn is_busy(case: &Case<'_>) -> bool {
    case.count(Measure::Utilisation) > 0.8
}

fn idleness(case: &Case<'_>) -> String {
    format!(
        "Its threads were at work for {:.0}% of the run.",
        case.count(Measure::Utilisation) * 100.0
    )
}
