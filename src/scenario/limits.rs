//! Limits on the size of a run, so that a slip of a unit is refused at once and does not hang.

use std::sync::Arc;

use super::path::Path;
use super::reader::Reader;
use super::settings::{Client, Settings};
use crate::units::{Time, show};

const MOST_STEPS: f64 = 1e8;
/// Partitions, counted once for the topic and once for each group that reads it.
const MOST_PARTITIONS: u64 = 2_000_000;
const MOST_MEMBERS: u64 = 200_000;
const MOST_USERS: f64 = 1e6;
const MOST_SEGMENTS: u64 = 10_000_000;
const MOST_WORK: f64 = 1e11;

/// Roughly how many messages or bundles the run writes and reads.
pub fn expected_work(settings: &Settings) -> f64 {
    let readers =
        |topic: usize| settings.group.iter().filter(|group| group.topic.contains(&topic)).count();
    let written = settings.producer.iter().map(|producer| {
        producer.expected_messages(settings.duration) * readers(producer.topic).max(1) as f64
    });
    // Of a backlog, only as much counts as a group has the time to read.
    let read = settings.group.iter().map(|group| {
        let backlog: u64 = group
            .topic
            .iter()
            .filter_map(|&topic| settings.topic.get(topic))
            .map(|t| t.total_backlog())
            .sum();
        let pods = group
            .autoscale
            .as_ref()
            .map_or(0, |autoscale| autoscale.max)
            .max(group.consumers)
            .max(1);
        let threads = (pods * group.concurrency) as f64
            * group.queue.as_ref().map_or(1, |queue| queue.workers) as f64;
        let (seconds, errors) = (threads * settings.duration.seconds(), &group.errors);
        let fetches_all = group
            .queue
            .as_ref()
            .is_some_and(|queue| queue.capacity == u64::MAX && queue.pause_above.is_none())
            && group.client == Client::Kafka;
        let attempts = if fetches_all {
            backlog as f64
        } else {
            (backlog as f64).min(seconds / group.service.mean_seconds())
        };
        let may_spin = errors.retries > 1_000 && (errors.poison > 0.0 || errors.transient > 0.99);
        let pause = errors.backoff.last().map_or(0.0, |backoff| backoff.seconds());
        attempts
            + if may_spin {
                seconds / (group.service.mean_seconds().max(1e-3) + pause)
            } else {
                0.0
            }
    });
    written.chain(read).sum::<f64>() / settings.grain.max(1) as f64
}

pub fn check(settings: &Settings, phases: &[Arc<Settings>], reader: &mut Reader<'_>) {
    let work = expected_work(settings);
    // An event may raise the traffic for any part of the run, so it is held to a looser limit.
    let work = phases.iter().map(|phase| expected_work(phase) / 100.0).fold(work, f64::max);
    if work > MOST_WORK && reader.faults.is_empty() {
        let what = format!(
            "the run would move about {} messages, and the limit is {}",
            show::short(work),
            show::short(MOST_WORK)
        );
        reader.conflict(
            &Path::of(&["duration"]),
            &[],
            what,
            "shorten it, lower the `rate`, or raise `grain`",
        );
    }
    let messages = expected_work(settings) * settings.grain as f64;
    if messages > 1e15 && reader.faults.is_empty() {
        reader.conflict(
            &Path::of(&["duration"]),
            &[],
            "the run would write more than 1,000T messages",
            "shorten it",
        );
    }
    check_sizes_and_periods(settings, reader);
}

pub fn check_sizes_and_periods(settings: &Settings, reader: &mut Reader<'_>) {
    if reader.faults.is_empty() {
        check_sizes(settings, reader);
        check_periods(settings, reader);
    }
}

fn check_sizes(settings: &Settings, reader: &mut Reader<'_>) {
    let mut refuse = |path: &[&str], what: &str, most: u64| {
        let what = format!("there would be more than {} {what}", show::count(most as f64));
        reader.conflict(
            &Path::of(path),
            &[],
            what,
            "change it, or model a part of the system with its share of the traffic",
        );
    };
    let (mut partitions, mut members) = (0, 0);
    for (index, topic) in settings.topic.iter().enumerate() {
        partitions += topic.partitions
            * (1 + settings.group.iter().filter(|g| g.topic.contains(&index)).count() as u64);
        let writers = settings.producer.iter().filter(|producer| producer.topic == index);
        let written: f64 =
            writers.map(|producer| producer.expected_messages(settings.duration)).sum();
        if (written + topic.total_backlog() as f64) * topic.message_size / topic.segment_bytes
            > MOST_SEGMENTS as f64
        {
            return refuse(&["topic", &topic.name, "segment_bytes"], "segments", MOST_SEGMENTS);
        }
        if partitions > MOST_PARTITIONS {
            return refuse(
                &["topic", &topic.name, "partitions"],
                "partitions over all topics and groups",
                MOST_PARTITIONS,
            );
        }
    }
    for group in &settings.group {
        members +=
            group.consumers.max(group.autoscale.as_ref().map_or(0, |autoscale| autoscale.max))
                * group.concurrency;
        if members > MOST_MEMBERS {
            return refuse(
                &["group", &group.name, "consumers"],
                "members over all groups",
                MOST_MEMBERS,
            );
        }
    }
    for producer in &settings.producer {
        if producer.users.as_ref().is_some_and(|users| users.0.peak() * producer.scale > MOST_USERS)
        {
            return refuse(&["producer", &producer.name, "users"], "users", MOST_USERS as u64);
        }
        if producer.peak_rate() > 1e9 {
            return refuse(
                &["producer", &producer.name, "scale"],
                "messages a second",
                1_000_000_000,
            );
        }
    }
}

/// Each of these periods cuts the run into windows.
fn check_periods(settings: &Settings, reader: &mut Reader<'_>) {
    let mut periods: Vec<(Path, Time)> = vec![(Path::of(&["step"]), settings.step)];
    for topic in &settings.topic {
        periods.push((Path::of(&["topic", &topic.name, "retention_check"]), topic.retention_check));
    }
    for group in &settings.group {
        periods.push((
            Path::of(&["group", &group.name, "max_poll_interval"]),
            group.max_poll_interval,
        ));
    }
    for (path, period) in periods {
        let count = settings.duration.seconds() / period.seconds();
        if count > MOST_STEPS {
            let what = format!(
                "it comes round {} times in `duration`, and the limit is {}",
                show::short(count),
                show::short(MOST_STEPS)
            );
            reader.conflict(&path, &[], what, "lengthen it, or shorten `duration`");
        }
    }
}
