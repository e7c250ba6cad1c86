//! Members that have nothing to do while their group is behind.

use super::case::Case;
use super::finding::{Finding, Kind};
use super::outlook::Outlook;
use crate::engine::Hold;
use crate::scenario::measure::Measure;
use crate::scenario::settings::Assignor;
use crate::units::show;

/// A rebalance is a cause if it takes over `LONG_SHARE` of the episode, and over `LONG_SECONDS`, which is a
/// few heartbeats.
const LONG_SHARE: f64 = 0.1;
const LONG_SECONDS: f64 = 15.0;

/// A finding, if the `range` assignor leaves members idle. It assigns each topic separately, so the first
/// members get a partition of every topic.
pub fn by_the_assignor(case: &Case<'_>, outlook: &Outlook) -> Option<Finding> {
    let rules = case.rules;
    let (members, partitions) = (case.members(), case.partitions().len() as f64);
    let idle = case.run.gauge(Measure::Idle.of(case.index)).end?;
    let widest =
        rules.topic.iter().map(|&topic| case.settings.topic[topic].partitions).max()? as f64;
    let deals_by_topic = rules.client.is_consumer_group() && rules.assignor == Assignor::Range;
    if !deals_by_topic || idle == 0.0 || widest >= members.min(partitions) {
        return None;
    }
    let evidence = format!(
        "{} {idle} of the group's {members} members have no partition, though its topics have {partitions} in all. The `range` assignor assigns each topic separately, and begins with the same member each time.",
        outlook.evidence
    );
    Some(case.finding(
        Kind::Assignor,
        "has members that its assignor leaves idle",
        evidence,
        &["assignor"],
    ))
}

/// A finding, if the group has more members than partitions.
pub fn past_the_partitions(case: &Case<'_>, outlook: &Outlook) -> Option<Finding> {
    let members = case.members();
    let idle = case.run.gauge(Measure::Idle.of(case.index)).end?;
    if outlook.kind == Kind::Burst || idle == 0.0 || members <= case.partitions().len() as f64 {
        return None;
    }
    let topic = &case.settings.topic[case.rules.topic[0]].name;
    let evidence = format!(
        "{} {idle} of the group's {members} members have no partition to read.",
        outlook.evidence
    );
    let path = ["topic", topic, "partitions"];
    Some(case.finding_on(
        Kind::PartitionCap,
        "is limited by its number of partitions",
        evidence,
        &path,
    ))
}

/// A finding, if new members wait long for the old ones to finish their polls and rejoin. The old members are
/// busy meanwhile, so the profile does not show the backlog as waiting for a rebalance.
pub fn in_a_rebalance(case: &Case<'_>) -> Option<Finding> {
    let episode = case.story?.episode;
    if case.measured.main_hold() == Hold::Rebalance {
        return None;
    }
    let end = episode.drained_at.unwrap_or(case.settings.duration).seconds();
    let members = case.run.gauge(Measure::Consumers.of(case.index)).rows.iter();
    // A row of a long run can hold several short rebalances, so only a wait through the whole row counts.
    let idle = case.run.gauge(Measure::Idle.of(case.index)).lows.iter();
    // Members past the number of partitions would be idle in any case.
    let waiting = members.zip(idle).map(|(pods, idle)| {
        idle - (pods * case.rules.concurrency as f64 - case.partitions().len() as f64).max(0.0)
    });
    let rows: Vec<_> = case.run.outcome.times.iter().copied().zip(waiting).collect();
    let is_settled = |row: &(f64, f64)| row.1 <= 0.0 || row.1.is_nan() || row.0 > end;
    let waits = rows.split(is_settled).filter_map(|rows| Some((rows.first()?, rows.last()?)));
    let follows_a_scaling =
        |(first, _): &(&(f64, f64), &(f64, f64))| case.has_grown_just_before(first.0);
    let length = |(first, last): &(&(f64, f64), &(f64, f64))| last.0 - first.0;
    let longest = waits.filter(follows_a_scaling).max_by(|a, b| length(a).total_cmp(&length(b)))?;
    let is_long =
        length(&longest) > LONG_SECONDS.max(LONG_SHARE * (end - episode.began_at.seconds()));
    let (&(from, count), &(until, _)) = longest;
    let is_in_the_episode = until > episode.began_at.seconds();
    let is_the_assignors_doing =
        until == case.settings.duration.seconds() && case.rules.topic.len() > 1;
    if !is_long || !is_in_the_episode || is_the_assignors_doing {
        return None;
    }
    let evidence = format!(
        "From {} to {}, {} no partition. A rebalance cannot end until each old member has finished the messages of its last poll.",
        case.settings.moment(from),
        case.settings.moment(until),
        if count == 1.0 {
            "1 new member has".to_owned()
        } else {
            format!("{} new members have", show::count(count))
        },
    );
    let key = if case.rules.max_poll_records > 1 { "max_poll_records" } else { "service" };
    Some(case.finding(
        Kind::SlowRebalance,
        "has new members that wait for a rebalance",
        evidence,
        &[key],
    ))
}
