//! What goes wrong in a group: kills, evictions, failures and loss.

use super::case::Case;
use super::finding::{Finding, Kind};
use crate::engine::{Entry, Happening};
use crate::scenario::ids::DownstreamId;
use crate::scenario::measure::Measure;
use crate::scenario::settings::{CommitOn, Retry};
use crate::units::show;

pub fn pod_memory(case: &Case<'_>) -> Option<Finding> {
    let limit = case.rules.queue.as_ref()?.memory_limit?;
    let is_kill = |entry: &&Entry| entry.subject == case.name && entry.kind == Happening::PodKill;
    let kills =
        Some(case.run.outcome.journal.iter().filter(is_kill).count()).filter(|&kills| kills > 0)?;
    let evidence = format!(
        "Its queue outgrows {} and the pod is killed, {}.",
        show::size(limit),
        show::counted(kills as f64, "time")
    );
    Some(case.finding(
        Kind::PodMemory,
        "runs out of memory",
        evidence,
        &["queue", "pause_above"],
        "set it, so that fetching waits for the workers",
    ))
}

pub fn storm(case: &Case<'_>) -> Option<Finding> {
    let evictions = Some(case.count(Measure::Evictions)).filter(|&evictions| evictions > 0.0)?;
    let deadline = case.rules.max_poll_interval.seconds();
    let evidence = format!(
        "Polls outlast the deadline of {}: {}, {}, and {} done again.",
        show::time(deadline),
        show::counted(evictions, "eviction"),
        show::counted(case.count(Measure::Rebalances), "rebalance"),
        show::counted(case.count(Measure::Duplicates), "message"),
    );
    let fitting = (deadline / 2.0 / case.rules.service.mean_seconds())
        .min(case.rules.max_poll_records as f64 / 2.0)
        .max(1.0);
    let (key, advice): (&[&str], _) = match case.rules.queue {
        Some(_) => {
            (&["queue", "pause_above"], "set it, so that the poll thread never blocks".to_owned())
        }
        None => (&["max_poll_records"], format!("lower it to about {}", fitting.floor())),
    };
    let (kind, title) = if evictions >= 3.0 {
        (Kind::RebalanceStorm, "is in a rebalance storm")
    } else {
        (Kind::Eviction, "misses its poll deadline")
    };
    Some(case.finding(kind, title, evidence, key, advice))
}

/// Most attempts fail, whatever the message.
pub fn failing(case: &Case<'_>) -> Option<Finding> {
    let retries = case.count(Measure::Retries);
    let processed = case.count(Measure::Processed);
    let failed = |index: DownstreamId| case.run.count(Measure::FailedCalls.of(index));
    let is_down = |index: DownstreamId| case.run.moment(Measure::CollapsedAt.of(index)).is_some();
    let settings = case.run.settings();
    let call = case.rules.calls().find(|call| {
        settings
            .downstream_named(&call.name)
            .is_some_and(|index| failed(index) > retries / 2.0 && !is_down(index))
    });
    let evidence = format!(
        "{} failed and were made again, against {} processed.",
        show::counted(retries, "attempt"),
        show::count(processed)
    );
    let (key, advice) = match call {
        _ if retries <= processed.max(10.0) => return None,
        Some(call) if call.timeout.is_some() => {
            (vec!["call", &call.name, "timeout"], "raise it above what the call takes")
        }
        Some(call) => (vec!["call", &call.name, "breaker"], "set it, with `defer_to`"),
        None if case.rules.errors.transient > 0.3 => {
            (vec!["errors", "retries"], "make it a few, with a `dead_letter` topic")
        }
        None => return None,
    };
    Some(case.finding(Kind::Failing, "fails most of its attempts", evidence, &key, advice))
}

/// It keeps up only because most of its optional calls fail.
pub fn going_without(case: &Case<'_>) -> Option<Finding> {
    let settings = case.run.settings();
    let processed = case.count(Measure::Processed);
    let (call, failed) = case.rules.calls().filter(|call| call.optional).find_map(|call| {
        let index = settings.downstream_named(&call.name)?;
        let failed = case.run.count(Measure::FailedCalls.of(index));
        (failed > processed.max(10.0) / 2.0).then_some((call, failed))
    })?;
    let evidence = format!(
        "{} to {} failed, for {} processed.",
        show::counted(failed, "optional call"),
        call.name,
        show::counted(processed, "message")
    );
    let (key, advice) = match call.timeout {
        Some(_) => ("timeout", "raise it above what the call takes"),
        None => ("defer_to", "name a topic, to make up for them later"),
    };
    Some(case.finding(
        Kind::Failing,
        "goes without most of its calls",
        evidence,
        &["call", &call.name, key],
        advice,
    ))
}

pub fn poison(case: &Case<'_>) -> Option<Finding> {
    let errors = &case.rules.errors;
    let failures = case.run.outcome.groups[case.index].most_failures;
    let is_in_place = errors.retry == Retry::InPlace;
    let is_endless =
        if is_in_place { case.is_behind_at_the_end() } else { errors.retries == u64::MAX };
    let is_stuck = errors.poison > 0.0 && is_endless && failures > 10 && failures <= errors.retries;
    if !is_stuck {
        return None;
    }
    let age = case.run.gauge(Measure::Age.of(case.index)).end?;
    let evidence = format!(
        "One message has failed {} {}; the oldest has waited {}.",
        show::counted(failures as f64, "time"),
        if is_in_place { "in place" } else { "and is requeued without end" },
        show::time(age)
    );
    Some(case.finding(
        Kind::PoisonMessage,
        "is stuck on a poison message",
        evidence,
        &["errors", "retries"],
        "make it a few, with a `dead_letter` topic",
    ))
}

pub fn loss(case: &Case<'_>) -> Option<Finding> {
    let lost = case.count(Measure::WorkLost);
    let skipped = case.count(Measure::WorkSkipped);
    if skipped > lost {
        let evidence = format!(
            "{} ran out of retries, with no dead-letter topic to go to.",
            show::counted(skipped, "message")
        );
        return Some(case.finding(
            Kind::Loss,
            "skips messages",
            evidence,
            &["errors", "dead_letter"],
            "name a topic",
        ));
    }
    let is_loss = |entry: &&Entry| {
        entry.subject == case.name && matches!(entry.kind, Happening::Loss | Happening::Pass)
    };
    if lost == 0.0 {
        return None;
    }
    let first = case.run.outcome.journal.iter().find(is_loss)?;
    let evidence = format!(
        "{} never finished. First, at {}, {}.",
        show::counted(lost, "message"),
        show::time(first.at.seconds()),
        first.detail
    );
    let (key, advice): (&[&str], _) = match &case.rules.queue {
        Some(queue) if queue.commit_on == CommitOn::Poll => {
            (&["queue", "commit_on"], "make it `finish`")
        }
        _ => (
            &["auto_offset_reset"],
            "make it `earliest`, and before any reset start a group that `helps`",
        ),
    };
    Some(case.finding(Kind::Loss, "loses messages", evidence, key, advice))
}
