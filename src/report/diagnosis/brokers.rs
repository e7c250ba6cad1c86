//! What goes wrong in the brokers: their memory, and the partitions that a failure makes unavailable.

use super::finding::{Finding, Kind};
use crate::engine::{EntryKind, Outage, Place, Trouble};
use crate::report::finished::FinishedRun;
use crate::scenario::measure::{Measure, Owner};
use crate::scenario::path::Path;
use crate::units::{Time, show};

pub fn memory(run: &FinishedRun) -> Option<Finding> {
    let limit = show::size(
        run.outcome.last_settings.broker.memory_limit.or(run.settings().broker.memory_limit)?,
    );
    let failed = run.total(Measure::Failed);
    let rejected = run.total(Measure::Rejected);
    if let Some(at) = run.moment(Measure::OomAt.of(Owner::Broker)) {
        let evidence = format!(
            "The broker's memory passes its limit of {limit} at {}, and {} then time out.",
            run.settings().moment(at),
            show::counted(failed, "send")
        );
        return Some(Finding::new(
            Kind::BrokerMemory,
            "The broker runs out of memory".to_owned(),
            evidence,
            &["broker", "shed_above"],
        ));
    }
    let shed = run.outcome.journal.iter().find(|entry| entry.kind == EntryKind::Shedding)?;
    let evidence = format!(
        "The broker's memory nears its limit of {limit} at {}, and {} are rejected.",
        run.settings().moment(shed.at.seconds()),
        show::counted(rejected, "send")
    );
    Some(Finding::new(
        Kind::BrokerMemory,
        "The broker sheds load to stay alive".to_owned(),
        evidence,
        &["broker", "memory_limit"],
    ))
}

/// A finding for the longest outage of any topic. A failover counts only if sends failed in the run.
pub fn unavailable(run: &FinishedRun) -> Option<Finding> {
    let failed = run.total(Measure::Failed);
    let of_topics = run.outcome.outages.iter().filter_map(|outage| match outage.place {
        Place::Topic(topic) if outage.trouble != Trouble::Failover || failed > 0.0 => {
            Some((outage, topic))
        }
        _ => None,
    });
    let (outage, topic) = of_topics
        .max_by_key(|(outage, _)| (outage.until - outage.from, outage.partitions.len()))?;
    let topic = &run.outcome.last_settings.topic[topic];
    let part = if outage.partitions.len() as u64 == topic.partitions { "" } else { "Part of " };
    let title = format!(
        "{part}{} is unavailable for {}",
        topic.name,
        show::time((outage.until - began_at(outage, run)).seconds())
    );
    let sends = match failed {
        0.0 => String::new(),
        _ => format!(" The producers give up on {}.", show::counted(failed, "send")),
    };
    let evidence = describe(outage, run) + &sends;
    Some(Finding::new(Kind::BrokerFailure, title, evidence, &setting(outage, run).parts()))
}

/// Says which brokers are down, what that stops, and for how long.
pub fn describe(outage: &Outage, run: &FinishedRun) -> String {
    let settings = &run.outcome.last_settings;
    let what = match outage.place {
        Place::Topic(topic) => {
            let topic = &settings.topic[topic];
            match outage.partitions.len() as u64 == topic.partitions {
                true => format!("every partition of {}", topic.name),
                false => {
                    format!("{} of {}", show::numbered("partition", &outage.partitions), topic.name)
                }
            }
        }
        Place::Coordinator(group) => format!("the commits of {}", settings.group[group].name),
    };
    let why = match outage.trouble {
        Trouble::Failover => {
            "Until the controller fences a failed broker, the high watermark waits for that broker, even as a follower. The partitions that the broker led also wait until clients find the new leaders."
        }
        Trouble::BelowMinimum => {
            "Fewer replicas than `min_insync_replicas` are left, so nothing new can be read until a broker is back."
        }
        Trouble::Offline => {
            "No in-sync replica is left, so nothing can be written or read until a broker is back."
        }
    };
    format!(
        "From {} to {}, the loss of {} stops {what}. {why}",
        settings.moment(began_at(outage, run).seconds()),
        settings.moment(outage.until.seconds()),
        show::numbered("broker", &outage.brokers)
    )
}

/// The setting to name for an outage: `replicas` if too few were left, and otherwise the event that failed
/// the broker.
pub fn setting(outage: &Outage, run: &FinishedRun) -> Path {
    match (outage.place, run.last_event(outage.from, |event| event.fail.is_some())) {
        (Place::Topic(topic), _) if outage.trouble != Trouble::Failover => {
            Path::of(&["topic", &run.settings().topic[topic].name, "replicas"])
        }
        (_, Some(event)) => Path::of(&["event", &event.subject, "fail"]),
        (_, None) => Path::of(&["broker", "count"]),
    }
}

/// The start of an outage, or of the earlier outages that run straight into it. For example, the wait for a
/// hung leader follows the wait for that leader to be fenced.
fn began_at(outage: &Outage, run: &FinishedRun) -> Time {
    let leads_to_it = |earlier: &&Outage| {
        (earlier.place, earlier.until) == (outage.place, outage.from)
            && earlier.from < outage.from
            && outage.partitions.iter().all(|partition| earlier.partitions.contains(partition))
    };
    run.outcome
        .outages
        .iter()
        .find(leads_to_it)
        .map_or(outage.from, |earlier| began_at(earlier, run))
}
