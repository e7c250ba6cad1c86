//! Reads a recording into snapshots, and facts about its groups and topics.

use super::{FORMAT, Group, Kind, Position, Recording, Sample, Topic};
use crate::error::Problem;
use crate::import::observed::Observed;
use crate::import::settings::assignor;
use crate::import::snapshot::{Member, Row, Snapshot};
use crate::import::tables::topics::configure;
use crate::series;
use crate::units::write;

const FROM: &str = "the cluster";
/// A transaction that stays open for this many seconds is unusual. Kafka Streams commits one every 100 ms.
const LONG_OPEN: f64 = 15.0;

pub fn recognises(head: &str) -> bool {
    head.contains("\"lagsim_recording\"")
}

pub fn read(text: &str, observed: &mut Observed) -> Result<(), Problem> {
    let broken = |error| {
        Problem::new(
            format!("the recording is broken: {error}"),
            "copy the whole file again; if a later lagsim wrote it, upgrade",
        )
    };
    let recording: Recording = serde_json::from_str(text).map_err(broken)?;
    if recording.lagsim_recording > FORMAT {
        return Err(Problem::new(
            format!(
                "the recording has format {}, and this lagsim reads format {FORMAT}",
                recording.lagsim_recording
            ),
            "upgrade lagsim",
        ));
    }
    let last = recording
        .samples
        .last()
        .ok_or_else(|| Problem::new("the recording has no sample", "read the cluster again"))?;
    let time = jiff::Timestamp::from_second(last.time as i64).ok();
    observed.stamp = time.and_then(|time| series::stamp(&time.to_string())).or(observed.stamp);
    observed.brokers = Some(recording.brokers as u64);
    observed.is_partial |= !last.gaps.is_empty();
    last.gaps.iter().for_each(|gap| observed.caveats.add(gap));
    observed.notes.extend(recording.notes.iter().cloned());
    recording
        .topics
        .iter()
        .for_each(|(name, topic)| add_topic(name, topic, recording.brokers, observed));
    for sample in &recording.samples {
        for (name, group) in &sample.groups {
            add_settings(name, group, observed);
            let mut snapshot = snapshot(name, group, sample);
            if std::ptr::eq(sample, last) {
                for (row, (topic, number, position)) in
                    snapshot.rows.iter_mut().zip(group.positions())
                {
                    row.age = recording
                        .ages
                        .get(name)
                        .and_then(|ages| ages.get(topic)?.get(&number))
                        .copied();
                    row.open_transaction = held_at(topic, number, position, &recording.samples);
                }
            }
            // A row with no log end would count as one with no lag.
            snapshot.rows.retain(|row| row.end.is_some());
            observed.snapshots.extend((!snapshot.rows.is_empty()).then_some(snapshot));
        }
    }
    if observed.snapshots.is_empty() {
        return Err(Problem::new(
            "the cluster gave no offsets of the groups' topics",
            "check that the topics exist, and that the login has the ACL Describe on them",
        ));
    }
    Ok(())
}

fn add_topic(name: &str, topic: &Topic, brokers: usize, observed: &mut Observed) {
    topic.settings.iter().for_each(|(key, value)| configure(name, key, value, observed));
    let facts = observed.topics.entry(name.to_owned()).or_default();
    facts.partitions = Some(topic.partitions as u64);
    facts.highest_hourly_rate =
        topic.written_each_hour.iter().map(|count| count / 3_600.0).reduce(f64::max);
    if let Some(bytes) = topic.message_size.filter(|bytes| (1.0..1e9).contains(bytes)) {
        facts.settings.set_text(
            "message_size",
            &write::size(bytes),
            "the logs' size divided by their number of messages",
        );
    }
    if let Some(replicas) = topic.replicas.filter(|replicas| (2..=brokers).contains(replicas)) {
        facts.settings.set("replicas", replicas, FROM);
        let least =
            topic.settings.get("min.insync.replicas").and_then(|count| count.parse::<usize>().ok());
        facts.settings.set("min_insync_replicas", least.unwrap_or(1).clamp(1, replicas), FROM);
    }
}

fn add_settings(name: &str, group: &Group, observed: &mut Observed) {
    let setting = match group.kind {
        Kind::Share => Some(("client", "share")),
        Kind::Consumer | Kind::Streams => Some(("assignor", "uniform")),
        Kind::Classic => assignor::named(&group.assignor).map(|assignor| ("assignor", assignor)),
    };
    let settings = &mut observed.groups.entry(Some(name.to_owned())).or_default().settings;
    setting.into_iter().for_each(|(key, value)| settings.set_text(key, value, FROM));
}

fn snapshot(name: &str, group: &Group, sample: &Sample) -> Snapshot {
    let is_rebalancing = group.state.ends_with("Rebalance")
        || ["Assigning", "Reconciling"].contains(&group.state.as_str());
    let row = |(topic, number, position): (&str, i32, &Position)| {
        let log = sample.log(topic, number);
        let by_lag = log.zip(position.lag).map(|(log, lag)| log.end.saturating_sub(lag));
        let owner = position.owner.and_then(|nth| group.members.as_ref()?.get(nth));
        Row {
            topic: topic.to_owned(),
            partition: Some((String::new(), number.unsigned_abs().into())),
            committed: by_lag.or(position.committed).map(|offset| offset as f64),
            // With no commit, lag is unknown, and is not the whole log.
            start: position
                .committed
                .and(log)
                .and_then(|log| log.start)
                .map(|offset| offset as f64),
            end: log.map(|log| log.end as f64),
            owner: owner
                .map(|owner| Member::new(&owner.id, Some(&owner.host), Some(&owner.client))),
            ..Row::default()
        }
    };
    Snapshot {
        group: Some(name.to_owned()),
        time: Some(sample.time),
        rows: group.positions().map(row).collect(),
        members: group
            .members
            .as_ref()
            .filter(|_| !is_rebalancing)
            .map(|members| members.len() as u64),
        is_rebalancing,
        rate_out: None,
    }
}

/// The first offset of a transaction that has long been open,
/// if the group has read up to there and no further.
fn held_at(topic: &str, number: i32, position: &Position, samples: &[Sample]) -> Option<f64> {
    let stable = |sample: &Sample| sample.log(topic, number)?.stable;
    let last = samples.last()?;
    let offset = stable(last)?;
    let first_seen =
        samples.iter().rev().take_while(|sample| stable(sample) == Some(offset)).last()?;
    // A commit can be one offset short, because the previous transaction's marker lies in between.
    let has_reached_it = (offset.saturating_sub(1)..=offset).contains(&position.committed?);
    (has_reached_it && last.time - first_seen.time >= LONG_OPEN).then_some(offset as f64)
}
