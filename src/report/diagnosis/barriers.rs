//! Partitions that a group cannot read for a time: behind a record, a stalled pod, a restore or a failed broker.

use super::brokers;
use super::case::Case;
use super::finding::{Finding, Kind};
use super::stalls::{self, Stall, own, peak_at, set_by};
use crate::engine::{Barred, Obstacle, Place};
use crate::units::show;

pub fn explain(case: &Case<'_>, obstacle: Obstacle) -> Stall {
    match obstacle {
        Obstacle::NoOffset => Stall {
            kind: Some(Kind::Stopped),
            title: "is not reading",
            why:
                "The group has no valid offset, and its `auto_offset_reset` does not allow a reset."
                    .to_owned(),
            setting: own(case, &["auto_offset_reset"]),
        },
        Obstacle::StuckRecord => stuck_record(case),
        Obstacle::StalledPod => stalled_pod(case),
        Obstacle::Restore => restore(case),
        Obstacle::Broker => failed_broker(case).unwrap_or_else(|| stalls::broker_down(case)),
    }
}

/// Findings for the partitions that are still stuck when the run ends. A larger backlog elsewhere must not
/// hide them.
pub fn lasting(case: &Case<'_>) -> Vec<Finding> {
    let finding = |obstacle: Obstacle| {
        let stall = barred(case, obstacle)
            .iter()
            .any(|one| one.is_lasting)
            .then(|| explain(case, obstacle))?;
        Some(case.finding_on(stall.kind?, stall.title, stall.why, &stall.setting.parts()))
    };
    [Obstacle::StuckRecord, Obstacle::StalledPod].into_iter().filter_map(finding).collect()
}

/// The longest outage of the group's partitions or its coordinator that began before the backlog's peak.
pub fn failed_broker(case: &Case<'_>) -> Option<Stall> {
    let began_at = case.story.map(|story| story.episode.began_at).unwrap_or_default();
    let outages = case.run.outcome.outages.iter().filter(|outage| {
        let is_own = match outage.place {
            Place::Topic(topic) => case.rules.topic.contains(&topic),
            Place::Coordinator(group) => group == case.index,
        };
        is_own && outage.from <= peak_at(case) && outage.until >= began_at
    });
    let outage =
        outages.max_by_key(|outage| (outage.until - outage.from, outage.partitions.len()))?;
    Some(Stall {
        kind: Some(Kind::BrokerFailure),
        title: "waits for a broker that has failed",
        why: brokers::describe(outage, case.run),
        setting: brokers::setting(outage, case.run),
    })
}

fn barred(case: &Case<'_>, obstacle: Obstacle) -> Vec<Barred> {
    case.run.outcome.groups[case.index].profile.barred_by(obstacle)
}

/// The partitions' names for a sentence, such as "partitions orders/3 and orders/7".
fn partitions(case: &Case<'_>, barred: &[Barred]) -> String {
    let name = |one: &Barred| case.settings.partition_name(one.at.topic, one.at.partition);
    show::numbered("partition", &barred.iter().map(name).collect::<Vec<_>>())
}

fn longest_wait(barred: &[Barred]) -> String {
    show::time(barred.iter().map(|one| one.seconds).fold(0.0, f64::max))
}

fn stuck_record(case: &Case<'_>) -> Stall {
    let barred = barred(case, Obstacle::StuckRecord);
    let setting = own(case, &["stuck_on"]);
    let record = |one: &Barred| {
        let name = case.settings.partition_name(one.at.topic, one.at.partition);
        let offset = case.rules.stuck_offset(one.at.topic, one.at.partition);
        offset.map_or(name.clone(), |offset| format!("{name} (offset {offset})"))
    };
    let why = format!(
        "No pod gets past the next record of {}{}. The messages behind that record wait for {}, and any pod that takes the partition over gets stuck on the same record.",
        show::numbered("partition", &barred.iter().map(record).collect::<Vec<_>>()),
        set_by(case, &setting),
        longest_wait(&barred)
    );
    Stall { kind: Some(Kind::PoisonMessage), title: "is stuck on a record", why, setting }
}

fn stalled_pod(case: &Case<'_>) -> Stall {
    let mut barred = barred(case, Obstacle::StalledPod);
    let worst =
        barred.iter().max_by(|a, b| a.seconds.total_cmp(&b.seconds)).and_then(|one| one.pod);
    barred.retain(|one| one.pod == worst);
    let name = case.rules.pod_name(worst.unwrap_or(0));
    let setting = own(case, &["pod", &name, "stalled"]);
    let why = format!(
        "For {}, pod {name} holds {} but reads nothing there{}. The pod goes on polling, so Kafka does not move its partitions.",
        longest_wait(&barred),
        partitions(case, &barred),
        set_by(case, &setting)
    );
    Stall {
        kind: Some(Kind::SlowPod),
        title: "has a pod that has stalled on a partition",
        why,
        setting,
    }
}

fn restore(case: &Case<'_>) -> Stall {
    let barred = barred(case, Obstacle::Restore);
    let why = format!(
        "A partition that moves is not read until its new pod has restored its state. Restores stop {} for up to {} in all.",
        partitions(case, &barred),
        longest_wait(&barred)
    );
    Stall {
        kind: Some(Kind::Restore),
        title: "waits for state to be restored",
        why,
        setting: own(case, &["restore_time"]),
    }
}
