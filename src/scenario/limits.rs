//! Limits on the size of a run, so that a mistyped unit is refused at once.

use super::effort::{self, RunSize};
use super::path::Path;
use super::reader::Reader;
use super::settings::Settings;
use super::values::Curve;
use crate::units::{Time, show};

const MOST_STEPS: f64 = 1e8;
/// Partitions, counted once for the topic and once for each group that reads it.
const MOST_PARTITIONS: f64 = 2e6;
const MOST_MEMBERS: f64 = 2e5;
const MOST_THREADS: f64 = 5e6;
const MOST_USERS: f64 = 1e6;
const MOST_USERS_IN_ALL: f64 = 1e7;
const MOST_KEYS: f64 = 2e7;
/// A group keeps a histogram for each producer whose messages it reads.
const MOST_HISTOGRAMS: f64 = 2e4;
const MOST_SEGMENTS: f64 = 1e7;
const MOST_WORK: f64 = 1e11;
const MOST_MESSAGES: f64 = 1e15;
/// The most tables × events × variants, since every table is checked under each event of each variant.
const MOST_CHECKED: usize = 200_000;

/// Whether the events are few enough to be checked quickly in all the `variants`. If not, reports a mistake.
pub fn check_events(settings: &Settings, variants: usize, reader: &mut Reader<'_>) -> bool {
    let events = settings.event.iter().filter(|event| event.changes_settings()).count();
    let tables = settings.tables();
    let fits = events * tables * variants <= MOST_CHECKED;
    if !fits {
        let counts = [(events, "event"), (tables, "table"), (variants, "variant")];
        let [events, tables, variants] =
            counts.map(|(count, noun)| show::counted(count as f64, noun));
        let what = format!("{events} with a `set` are too many for {tables} and {variants}");
        reader.conflict(
            &Path::of(&["event"]),
            &[],
            what,
            "give traffic as points over time, or split the file",
        );
    }
    fits
}

pub fn check(settings: &Settings, phases: &[Settings], reader: &mut Reader<'_>) {
    if !reader.faults.is_empty() {
        return;
    }
    let RunSize { messages, moves } = RunSize::of(settings, phases);
    let beyond = [
        (moves, MOST_WORK, "shorten `duration`, lower the `rate`, or raise `grain`"),
        (messages, MOST_MESSAGES, "shorten `duration`, or lower the `rate`"),
    ];
    if let Some((count, most, fix)) = beyond.into_iter().find(|(count, most, _)| count > most) {
        let what = format!(
            "the run would move about {} messages, and the limit is {}",
            show::short(count),
            show::short(most)
        );
        reader.conflict(&Path::of(&["duration"]), &[], what, fix);
    }
    check_sizes_and_periods(settings, reader);
}

pub fn check_sizes_and_periods(settings: &Settings, reader: &mut Reader<'_>) {
    if !reader.faults.is_empty() {
        return;
    }
    if let Err((path, most, noun)) = check_sizes(settings) {
        let what = format!("there would be more than {} {noun}", show::count(most));
        reader.conflict(
            &path,
            &[],
            what,
            "change this setting, or model a part of the system with its share of the traffic",
        );
    }
    check_periods(settings, reader);
}

/// The error holds the first setting that exceeds a limit, that limit, and the name of what the limit counts.
fn check_sizes(settings: &Settings) -> Result<(), (Path, f64, &'static str)> {
    let within = |count: f64, most: f64, noun, path: [&str; 3]| {
        if count > most { Err((Path::of(&path), most, noun)) } else { Ok(()) }
    };
    let mut partitions = 0.0;
    let mut members = 0.0;
    let mut threads = 0.0;
    let mut histograms = 0.0;
    let mut users = 0.0;
    let mut keys = 0.0;
    for ((index, topic), written) in settings.topic.iter_enumerated().zip(effort::written(settings))
    {
        let key = |key| ["topic", &topic.name, key];
        let readers = settings.group.iter().filter(|group| group.topic.contains(&index)).count();
        partitions += topic.partitions as f64 * (1 + readers) as f64;
        let messages = written + topic.total_backlog() as f64;
        let kept =
            (settings.duration + topic.backlog_age).min(topic.retention + topic.retention_check);
        let by_time = topic.partitions as f64 * kept.seconds() / topic.segment_time.seconds();
        within(
            messages * topic.message_size / topic.segment_bytes,
            MOST_SEGMENTS,
            "segments",
            key("segment_bytes"),
        )?;
        within(by_time.min(messages), MOST_SEGMENTS, "segments", key("segment_time"))?;
        within(
            partitions,
            MOST_PARTITIONS,
            "partitions over all topics and groups",
            key("partitions"),
        )?;
    }
    let sources = effort::sources(settings);
    for group in &settings.group {
        let key = |key| ["group", &group.name, key];
        members += group.most_members() as f64;
        threads += group.most_threads() as f64;
        histograms += group
            .topic
            .iter()
            .map(|&topic| sources[topic])
            .sum::<f64>()
            .min(settings.producer.len() as f64);
        within(members, MOST_MEMBERS, "members over all groups", key("consumers"))?;
        within(threads, MOST_THREADS, "workers over all groups", key("queue"))?;
        within(
            histograms,
            MOST_HISTOGRAMS,
            "pairs of a group and a producer that it reads",
            key("topic"),
        )?;
    }
    for producer in &settings.producer {
        let key = |key| ["producer", &producer.name, key];
        let own = producer.users.as_ref().map_or(0.0, |users| users.0.peak() * producer.scale);
        users += own;
        keys += (producer.keys.named().unwrap_or(0) * producer.salt) as f64;
        within(own, MOST_USERS, "users", key("users"))?;
        within(users, MOST_USERS_IN_ALL, "users over all producers", key("users"))?;
        within(keys, MOST_KEYS, "keys over all producers", key("keys"))?;
        within(producer.peak_rate(), 1e9, "messages a second", key("scale"))?;
    }
    Ok(())
}

/// Refuses a period, such as `step` or `retention_check`, that repeats too often in the run. Each repeat
/// costs the engine work.
fn check_periods(settings: &Settings, reader: &mut Reader<'_>) {
    let within_work = |cost: f64| MOST_STEPS.min(MOST_WORK / cost);
    let steps = within_work(effort::step_cost(settings));
    let mut periods: Vec<(Path, Time, f64)> = vec![(Path::of(&["step"]), settings.step, steps)];
    for topic in &settings.topic {
        let path = Path::of(&["topic", &topic.name, "retention_check"]);
        periods.push((path, topic.retention_check, within_work(topic.partitions as f64)));
    }
    for group in &settings.group {
        periods.push((
            Path::of(&["group", &group.name, "max_poll_interval"]),
            group.max_poll_interval,
            steps,
        ));
        if let Some(grace) = group.termination_grace {
            periods.push((Path::of(&["group", &group.name, "termination_grace"]), grace, steps));
        }
    }
    for producer in &settings.producer {
        if let Some(Curve::Wave { period, .. }) = producer.rate.as_ref().map(|rate| &rate.0) {
            periods.push((
                Path::of(&["producer", &producer.name, "rate"]),
                *period,
                MOST_STEPS / 10.0,
            ));
        }
    }
    for (path, period, most) in periods {
        let count = settings.duration.seconds() / period.seconds();
        if count > most {
            let what = format!(
                "this period repeats more than {} times in a `duration` of {}",
                show::short(most),
                show::time(settings.duration.seconds())
            );
            return reader.conflict(&path, &[], what, "lengthen the period, or shorten `duration`");
        }
    }
}
