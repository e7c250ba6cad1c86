//! What goes wrong in a group: kills, evictions and failures.

use super::case::Case;
use super::finding::{Finding, Kind};
use crate::engine::EntryKind;
use crate::scenario::ids::DownstreamId;
use crate::scenario::measure::Measure;
use crate::scenario::settings::{Client, Retry};
use crate::units::show;

pub fn pod_memory(case: &Case<'_>) -> Option<Finding> {
    let kills =
        |kind: EntryKind| Some(case.entries(kind).count() as f64).filter(|&kills| kills > 0.0);
    let (what, limit, kills, key): (_, _, _, &[&str]) = match kills(EntryKind::FullPod) {
        Some(kills) => {
            let key: &[&str] = match (&case.rules.queue, case.rules.client) {
                (Some(queue), _) if queue.pause_above.is_none() => &["queue", "pause_above"],
                (_, Client::Librdkafka) => &["queued_max_messages_kbytes"],
                _ => &["fetch_max_bytes"],
            };
            ("The data that a pod has prefetched or queued", case.rules.memory_limit?, kills, key)
        }
        None => {
            let limit = case.rules.queue.as_ref()?.memory_limit?;
            ("A member's queue", limit, kills(EntryKind::FullQueue)?, &["queue", "pause_above"])
        }
    };
    let evidence = format!(
        "{what} outgrows the memory limit of {}, so a pod is killed {}.",
        show::size(limit),
        show::counted(kills, "time")
    );
    Some(case.finding(Kind::PodMemory, "runs out of memory", evidence, key))
}

/// A finding, if failures kill the group's pods under `errors.retry = "crash"`.
pub fn fatal(case: &Case<'_>) -> Option<Finding> {
    let first = case.entries(EntryKind::FatalFailure).next()?;
    let from = case.settings.moment(first.at.seconds());
    let record = case.run.outcome.groups[case.index].most_fatal_record;
    let (kind, title, evidence) = match record
        .filter(|&(_, kills)| kills > 1 && case.rules.errors.poison > 0.0)
    {
        Some((at, kills)) => {
            let evidence = format!(
                "Pods die from {from} on, and one record of partition {} kills {kills} of them. The record is never committed, so the partition's next owner reads it too.",
                case.settings.partition_name(at.topic, at.partition)
            );
            (Kind::PoisonMessage, "has a message that kills each pod that reads it", evidence)
        }
        None => {
            let kills = show::counted(case.entries(EntryKind::FatalFailure).count() as f64, "time");
            (
                Kind::Failing,
                "crashes when a message fails",
                format!(
                    "From {from} on, a failed attempt to process a message kills a pod {kills}."
                ),
            )
        }
    };
    Some(case.finding(kind, title, evidence, &["errors", "retry"]))
}

/// A finding, if a downstream that the group calls collapses under load.
pub fn collapse(case: &Case<'_>) -> Option<Finding> {
    let (call, index, at) = case.rules.calls().find_map(|call| {
        let index = case.settings.downstream_named(&call.name)?;
        Some((call, index, case.run.moment(Measure::CollapsedAt.of(index))?))
    })?;
    let evidence = format!(
        "The rate of calls reaches {}, and {} collapses at {}.",
        show::rate(case.run.peak(Measure::CallRate.of(index))),
        call.name,
        case.settings.moment(at)
    );
    Some(case.finding(Kind::Downstream, &format!("overloads {}", call.name), evidence, &["limit"]))
}

pub fn storm(case: &Case<'_>) -> Option<Finding> {
    let overrun = case.run.outcome.groups[case.index].first_overrun?;
    let evictions = case.count(Measure::Evictions);
    let deadline = case.rules.max_poll_interval;
    let polled = show::counted(overrun.polled as f64, "message");
    let is_one_message =
        overrun.polled == 1 || overrun.attempt_takes >= deadline && !case.rules.works_in_batches();
    let (why, key): (_, &[&str]) = if case.rules.queue.is_some() {
        ("the poll thread is blocked by a full queue".to_owned(), &["queue", "pause_above"])
    } else if is_one_message {
        ("one message takes longer than that deadline".to_owned(), &["max_poll_interval"])
    } else {
        let left = show::count(overrun.left as f64);
        (format!("a poll of {polled} still has {left} unfinished"), &["max_poll_records"])
    };
    let evidence = format!(
        "Members take longer between polls than the deadline of {} (`max_poll_interval`). The first \
         time, at {}, {why}. The run has {}, {}, and {} processed again. {}",
        show::time(deadline.seconds()),
        case.settings.moment(overrun.at.seconds()),
        show::counted(evictions, "eviction"),
        show::counted(case.count(Measure::Rebalances), "rebalance"),
        show::counted(case.count(Measure::Duplicates), "message"),
        case.time_spent(),
    );
    let (kind, title) = if evictions >= 3.0 {
        (Kind::RebalanceStorm, "is in a rebalance storm")
    } else {
        (Kind::Eviction, "misses its poll deadline")
    };
    Some(case.finding(kind, title, evidence, key))
}

/// A finding, if most attempts fail, whatever the message.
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
        "{} failed and were retried. The number of messages processed is {}.",
        show::counted(retries, "attempt"),
        show::count(processed)
    );
    let key = match call {
        _ if retries <= processed.max(10.0) => return None,
        Some(call) if call.timeout.is_some() => vec!["call", &call.name, "timeout"],
        Some(call) => vec!["call", &call.name, "breaker"],
        None if case.rules.errors.transient > 0.3 => vec!["errors", "retries"],
        None => return None,
    };
    Some(case.finding(Kind::Failing, "fails most of its attempts", evidence, &key))
}

/// A finding, if the group sends over a tenth of its messages to a dead-letter topic.
pub fn dead_letters(case: &Case<'_>) -> Option<Finding> {
    let (parked, given) = (case.count(Measure::DeadLettered), case.count(Measure::Given));
    let evidence = format!(
        "{} of the group's {} run out of retries, and go to the dead-letter topic.",
        show::count(parked),
        show::counted(given, "message")
    );
    (parked > given.max(10.0) / 10.0).then(|| {
        case.finding(
            Kind::Failing,
            "sends many messages to its dead-letter topic",
            evidence,
            &["errors", "retries"],
        )
    })
}

/// A finding, if most of the group's optional calls fail, so that messages are finished without them.
pub fn going_without(case: &Case<'_>) -> Option<Finding> {
    let settings = case.run.settings();
    let processed = case.count(Measure::Processed);
    let (call, failed) = case.rules.calls().filter(|call| call.optional).find_map(|call| {
        let index = settings.downstream_named(&call.name)?;
        let failed = case.run.count(Measure::FailedCalls.of(index));
        (failed > processed.max(10.0) / 2.0).then_some((call, failed))
    })?;
    let evidence = format!(
        "{} to {} failed, while the group processed {}.",
        show::counted(failed, "optional call"),
        call.name,
        show::counted(processed, "message")
    );
    let key = if call.timeout.is_some() { "timeout" } else { "defer_to" };
    Some(case.finding(
        Kind::Failing,
        "finishes most messages without their optional call",
        evidence,
        &["call", &call.name, key],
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
        "One message has failed {} {}. The oldest unfinished message has waited {}.",
        show::counted(failures as f64, "time"),
        if is_in_place { "and is retried in place" } else { "and is requeued without end" },
        show::time(age)
    );
    Some(case.finding(
        Kind::PoisonMessage,
        "is stuck on a poison message",
        evidence,
        &["errors", "retries"],
    ))
}
