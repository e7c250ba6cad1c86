//! Why a group that works as it should is too slow.

use super::case::Case;
use super::finding::{Finding, Kind};
use super::held_back;
use crate::engine::{Entry, Happening, PartitionOutcome};
use crate::report::course::Course;
use crate::report::story::Story;
use crate::scenario::measure::Measure;
use crate::scenario::settings::{Client, Event, Named, Order};
use crate::units::{Time, show};

pub fn why_behind(case: &Case<'_>) -> Option<Finding> {
    let story = case.story?;
    if let Some(cause) = held_back::cause(case) {
        return Some(cause);
    }
    let is_overtaken =
        case.count(Measure::WorkLost) > 0.0 && case.course.is_growing() && stall(case).is_none();
    if story.drained_at.is_some() && !is_overtaken {
        return Some(burst(case, &story));
    }
    let cause = stopped(case)
        .or_else(|| downstream(case))
        .or_else(|| hot_partition(case))
        .or_else(|| capped(case));
    Some(cause.unwrap_or_else(|| {
        if case.course.is_growing() { imbalance(case) } else { burst(case, &story) }
    }))
}

/// Whether all its threads were at work nearly all the time.
fn is_saturated(case: &Case<'_>) -> bool {
    case.count(Measure::Utilisation) > 0.95
}

/// If the backlog peaks while partitions wait for a timer: why, and that timer's key.
fn stall(case: &Case<'_>) -> Option<(String, &'static str)> {
    // For a rebalance to end, and a step to see it.
    const SLACK: Time = Time::secs(15);
    let settings = case.run.settings();
    let rules = case.rules;
    let peak_at = case.story?.episode.peak_at;
    let grows = |event: &Named<Event>| {
        let topics = event.set.as_ref().and_then(|patch| patch.0.get("topic"));
        rules.topic.iter().any(|&topic| {
            topics
                .and_then(|topics| topics.get(&settings.topic[topic].name)?.get("partitions"))
                .is_some()
        })
    };
    let is_crash = |entry: &&Entry| {
        let since = peak_at - entry.at;
        let timeout = rules.session_timeout;
        entry.kind == Happening::Crash
            && entry.subject == case.name
            && rules.client != Client::RocketMq
            && rules.startup <= timeout
            && (timeout.times(0.5)..timeout + SLACK).contains(&since)
    };
    let longest = rules.metadata_max_age + SLACK;
    let has_idled =
        !is_saturated(case) && case.run.peak(Measure::WorkAge.of(case.index)) <= longest.seconds();
    let is_growth = |entry: &&Entry| {
        entry.kind == Happening::Event
            && (Time::ZERO..longest).contains(&(peak_at - entry.at))
            && settings.event.iter().any(|event| event.name == entry.subject && grows(event))
    };
    let journal = &case.run.outcome.journal;
    let at = |entry: &Entry| show::time(entry.at.seconds());
    if let Some(at) = journal.iter().find(is_crash).map(at) {
        let why = format!("After the crash at {at}, partitions wait for a session to end.");
        return Some((why, "session_timeout"));
    }
    if !has_idled || case.count(Measure::WorkLost) == 0.0 {
        return None;
    }
    let at = journal.iter().find(is_growth).map(at)?;
    Some((format!("The partitions added at {at} wait to be noticed."), "metadata_max_age"))
}

fn stopped(case: &Case<'_>) -> Option<Finding> {
    let (key, evidence, advice) = match case.members() {
        _ if case.run.is_helped(case.index) => return None,
        _ if case.rules.paused => ("paused", "It is paused when the run ends.", "make it false"),
        0.0 if case.count(Measure::Crashes) == 0.0 => {
            ("consumers", "It has no consumers when the run ends.", "raise it")
        }
        _ => return None,
    };
    Some(case.finding(Kind::Stopped, "is not reading", evidence.to_owned(), &[key], advice))
}

fn downstream(case: &Case<'_>) -> Option<Finding> {
    let outcome = &case.run.outcome.groups[case.index];
    let (index, &seconds) =
        outcome.call_seconds.iter_enumerated().max_by(|a, b| a.1.total_cmp(b.1))?;
    let share = seconds / outcome.busy_seconds;
    let downstream = &case.run.outcome.last_settings.downstream[index];
    let title = format!("is bound by {}", downstream.name);
    if let (Some(at), Some(collapse), true) =
        (case.run.moment(Measure::CollapsedAt.of(index)), &downstream.collapse, seconds > 0.0)
    {
        let peak = show::rate(case.run.peak(Measure::CallRate.of(index)));
        let evidence =
            format!("Calls reach {peak}, and {} collapses at {}.", downstream.name, show::time(at));
        return Some(case.finding(
            Kind::Downstream,
            &title,
            evidence,
            &["limit"],
            format!("set it to about {}", show::rate(collapse.above * 0.8)),
        ));
    }
    let evidence =
        format!("{:.0}% of its working time goes to calls; {}", share * 100.0, rates(case));
    let finding = case.finding(
        Kind::Downstream,
        &title,
        evidence,
        &["call", &downstream.name, "timeout"],
        "set it, with a `breaker`, or call once for each batch",
    );
    let is_queueing = case.members()
        * case.rules.queue.as_ref().map_or(1, |queue| queue.workers) as f64
        > downstream.connections as f64;
    let pool = Finding::new(
        Kind::Downstream,
        finding.title.clone(),
        finding.evidence.clone(),
        &["downstream", &downstream.name, "connections"],
        "raise it; more consumers would only wait longer",
    );
    (share > 0.6).then_some(if is_queueing { pool } else { finding })
}

fn hot_partition(case: &Case<'_>) -> Option<Finding> {
    let partitions = case.partitions();
    if case.rules.client == Client::Share {
        return None;
    }
    let hot = partitions.iter().max_by_key(|one| one.backlog)?;
    let share = |of: fn(&PartitionOutcome) -> u64| {
        of(hot) as f64 / partitions.iter().map(of).sum::<u64>() as f64
    };
    let traffic = share(|one| one.given);
    let backlog = share(|one| one.backlog);
    let fair = 1.0 / partitions.len() as f64;
    // If every thread is busy, an even spread would be no faster.
    if is_saturated(case) || !(traffic > 1.2 * fair && backlog > (1.15 * traffic).clamp(0.3, 0.95))
    {
        return None;
    }
    let settings = case.run.settings();
    let evidence = format!(
        "Partition {} of {} gets {:.0}% of the messages and holds {:.0}% of the backlog. Only one consumer can read it.",
        hot.partition,
        settings.topic[hot.topic].name,
        traffic * 100.0,
        backlog * 100.0,
    );
    let writers = settings.producer.iter().filter(|producer| producer.topic == hot.topic);
    let Some(producer) = writers.max_by(|a, b| a.peak_rate().total_cmp(&b.peak_rate())) else {
        return Some(case.finding(
            Kind::HotPartition,
            "has a hot partition",
            evidence,
            &["queue", "workers"],
            "add workers, if order does not matter",
        ));
    };
    let (key, advice) = if producer.keys.named().is_some() {
        ("salt", "raise it, to split the hot key")
    } else {
        ("keys", "spread them evenly")
    };
    Some(Finding::new(
        Kind::HotPartition,
        format!("{} has a hot partition", case.name),
        evidence,
        &["producer", &producer.name, key],
        advice,
    ))
}

fn capped(case: &Case<'_>) -> Option<Finding> {
    let members = case.members();
    let partitions = case.partitions().len() as f64;
    let idle = case
        .run
        .gauge(Measure::Idle.of(case.index))
        .end
        .filter(|&idle| idle > 0.0 && members > partitions && case.rules.limit.is_none())?;
    let topic = &case.run.settings().topic[case.rules.topic[0]].name;
    let evidence =
        format!("{idle} of its {members} members have no partition to read; {}", rates(case));
    let advice =
        "raise it for new traffic; the backlog stays where it is, so add `queue.workers` for that";
    Some(Finding::new(
        Kind::PartitionCap,
        format!("{} is capped by its partitions", case.name),
        evidence,
        &["topic", topic, "partitions"],
        advice,
    ))
}

fn rates(case: &Case<'_>) -> String {
    format!(
        "{} come in and {} go out.",
        show::rate(case.course.rate_in),
        show::rate(case.course.rate_out)
    )
}

fn imbalance(case: &Case<'_>) -> Finding {
    let Course { rate_in, rate_out } = case.course;
    let settings = &case.run.outcome.last_settings;
    let age = case.run.gauge(Measure::WorkAge.of(case.index)).end.unwrap_or(0.0);
    let retention = case
        .rules
        .topic
        .iter()
        .map(|&topic| settings.topic[topic].retention)
        .min()
        .unwrap_or(Time::NEVER);
    let outlook = match case.run.moment(Measure::FirstLossAt.of(case.index)) {
        Some(at) => format!(" Messages are lost from {} on.", show::time(at)),
        None if retention == Time::NEVER => String::new(),
        // The oldest message ages by the share of each second that the group fails to work off.
        None => {
            let at = settings.duration.seconds()
                + (retention.seconds() - age).max(0.0) / (1.0 - rate_out / rate_in);
            format!(
                " At this rate, retention starts to delete unread messages at {} at the earliest.",
                show::time(at)
            )
        }
    };
    let evidence = format!(
        "{} The backlog grows by {}.{outlook}",
        rates(case),
        show::rate(rate_in - rate_out)
    );
    let (key, advice) = more_capacity(case, rate_in / rate_out);
    case.finding(
        Kind::StructuralImbalance,
        "cannot keep up with its traffic",
        evidence,
        key,
        advice,
    )
}

fn burst(case: &Case<'_>, story: &Story) -> Finding {
    let spare = case.course.rate_out - case.course.rate_in;
    let subject = story.subject();
    let peak = show::count(story.peak);
    let start = match story.peak_at {
        0.0 => format!("{subject} starts at {peak}"),
        at => format!("{subject} peaks at {peak} at {}", show::time(at)),
    };
    let (key, advice) = more_capacity(case, 2.0);
    let Some(at) = story.drained_at else {
        // The headline has told of the worst episode, and this may be another.
        let start = match Story::worst(case.run, case.index) {
            Some(worst) if worst.episode != story.episode => {
                format!("It falls behind again at {}", show::time(story.episode.began_at.seconds()))
            }
            _ => start,
        };
        let left = story.end;
        let more = if spare > 0.0 {
            format!(", about {} more at this rate", show::time(left / spare))
        } else {
            String::new()
        };
        let evidence = format!("{start}; {} {} is left{more}.", rates(case), show::count(left));
        return case.finding(
            Kind::StillDraining,
            "has not caught up when the run ends",
            evidence,
            key,
            advice,
        );
    };
    let oldest = show::time(story.episode.oldest.seconds());
    let pace = if at > story.peak_at + 1.0 {
        format!(", falling by {} on average", show::rate(story.peak / (at - story.peak_at)))
    } else {
        String::new()
    };
    let evidence = format!(
        "{start} and is worked off by {}{pace}. The oldest message waits {oldest}.",
        show::time(at)
    );
    let is_resize = |entry: &&Entry| entry.subject == case.name && entry.kind == Happening::Scale;
    let resizes = case.run.outcome.journal.iter().filter(is_resize).count();
    let evidence = if resizes > 2 {
        format!("{evidence} The group changes size {resizes} times.")
    } else {
        evidence
    };
    let title = "falls behind, then catches up";
    match stall(case) {
        Some((why, key)) => {
            case.finding(Kind::Burst, title, format!("{evidence} {why}"), &[key], "lower it")
        }
        None => case.finding(Kind::Burst, title, evidence, key, advice),
    }
}

/// The setting that would make the group `factor` times as fast.
fn more_capacity(case: &Case<'_>, factor: f64) -> (&'static [&'static str], String) {
    let members = case.members();
    let partitions = case.partitions().len() as f64;
    let is_limited = case.rules.limit.is_some_and(|limit| case.course.rate_out > limit * 0.9);
    let pods = members / case.rules.concurrency as f64;
    // The busiest member sets the pace, so only a count that gives it fewer partitions helps.
    let each = ((partitions / members.max(1.0)).ceil() / factor).floor();
    let is_paced = |limit| case.course.rate_out > 0.9 * limit * pods.min(partitions);
    let (key, advice): (&[&str], _) = match (&case.rules.autoscale, &case.rules.queue) {
        _ if is_limited => (&["limit"], "raise it, as far as the downstream allows"),
        _ if case.rules.limit_per_consumer.is_some_and(is_paced) => {
            (&["limit_per_consumer"], "raise it")
        }
        _ if case.rules.client == Client::Share && case.fills_its_locks() => {
            (&["max_poll_records"], "lower it, so that all members can have records locked at once")
        }
        (None, _) if case.rules.client == Client::Share => {
            (&["consumers"], "raise it; they share the partitions")
        }
        (_, Some(queue)) if queue.order != Order::Unordered => {
            (&["queue", "order"], "loosen it, since one message of each is worked on at a time")
        }
        (Some(rules), _) if each >= 1.0 && pods >= rules.max as f64 => {
            (&["autoscale", "max"], "raise it")
        }
        (Some(_), _) if each >= 1.0 => {
            (&["autoscale", "min"], "raise it, so that the pods are there in time")
        }
        _ if each >= 1.0 => {
            let wanted = ((partitions / each).ceil() / case.rules.concurrency as f64).ceil();
            return (&["consumers"], format!("raise it to {wanted}"));
        }
        (_, Some(queue)) if factor.is_finite() => {
            let wanted = (queue.workers as f64 * factor).ceil();
            return (&["queue", "workers"], format!("raise it to {wanted}"));
        }
        _ if case.rules.works_in_batches() => {
            (&["max_poll_records"], "raise it, for larger batches")
        }
        _ => (
            &["service"],
            "cut it by batching, or add `queue.workers`: \
             there are no partitions for enough consumers",
        ),
    };
    (key, advice.to_owned())
}
