//! What is read of a topic only once: its settings, the size of its messages,
//! and its traffic over the last day.

use std::collections::BTreeMap;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::describe_log_dirs_request::DescribableLogDirTopic;
use kafka_protocol::messages::{DescribeConfigsRequest, DescribeLogDirsRequest};

use super::cluster::Cluster;
use super::logs::Logs;
use super::omissions::Omissions;
use super::requests::name;
use crate::error::Problem;
use crate::import::recording::{Sample, Topic};

/// Only these topic settings are asked for and kept, so no secret of the broker's can reach a recording.
const SETTINGS: [&str; 7] = [
    "retention.ms",
    "retention.bytes",
    "segment.ms",
    "segment.bytes",
    "cleanup.policy",
    "min.insync.replicas",
    "remote.storage.enable",
];
/// Kafka's codes for a resource that is a topic, and for a value that nobody has set.
const TOPIC: i8 = 2;
const DEFAULT: i8 = 5;
const HOURS: usize = 24;

pub type Topics = BTreeMap<String, Topic>;

/// Adds each topic in `logs` that is not yet in `topics`, with its settings.
pub fn add_new(
    topics: &mut Topics,
    logs: &Logs,
    cluster: &mut Cluster,
    omissions: &mut Omissions,
) -> Result<(), Problem> {
    const WHAT: &str = "the retention, which needs the ACL DescribeConfigs, of";
    let new: Vec<_> = logs.leaders.keys().filter(|topic| !topics.contains_key(*topic)).collect();
    let resource = |topic: &&String| {
        DescribeConfigsResource::default()
            .with_resource_type(TOPIC)
            .with_resource_name(name(topic))
            .with_configuration_keys(Some(SETTINGS.map(name).into()))
    };
    let request =
        DescribeConfigsRequest::default().with_resources(new.iter().map(resource).collect());
    let answer = cluster.ask_any(|connection| {
        let can_ask = !new.is_empty() && connection.version::<DescribeConfigsRequest>().is_some();
        can_ask.then(|| connection.ask(&request)).transpose()
    })?;
    for (name, leaders) in &logs.leaders {
        let topic = topics.entry(name.clone()).or_default();
        (topic.partitions, topic.replicas) = (leaders.len(), logs.replicas.get(name).copied());
    }
    let Some(answer) = answer else {
        omissions.add_all(ResponseError::UnsupportedVersion.code(), WHAT, new);
        return Ok(());
    };
    for found in answer
        .results
        .iter()
        .filter(|found| omissions.is_fine(found.error_code, WHAT, &found.resource_name))
    {
        let Some(topic) = topics.get_mut(found.resource_name.as_str()) else { continue };
        // A default `segment.` value is dropped, so that `import` forecasts the earliest loss, as it does for
        // the output of `kafka-topics --describe`.
        let settings = found.configs.iter().filter(|one| {
            SETTINGS.contains(&one.name.as_str())
                && !(one.name.starts_with("segment.") && one.config_source == DEFAULT)
        });
        topic.settings = settings
            .filter_map(|one| Some((one.name.to_string(), one.value.as_ref()?.to_string())))
            .collect();
    }
    Ok(())
}

/// Sets each topic's message size: the bytes on its leaders, divided by its number of offsets. That would be
/// wrong for a compacted or a tiered topic, so those get no size.
pub fn add_message_sizes(
    topics: &mut Topics,
    sample: &Sample,
    logs: &Logs,
    cluster: &mut Cluster,
    omissions: &mut Omissions,
) {
    let all = logs.leaders.iter().map(|(topic, leaders)| {
        DescribableLogDirTopic::default()
            .with_topic(name(topic))
            .with_partitions(leaders.keys().copied().collect())
    });
    let request = DescribeLogDirsRequest::default().with_topics(Some(all.collect()));
    let answers = cluster.ask_each(|id, connection| {
        Ok((
            id,
            connection
                .version::<DescribeLogDirsRequest>()
                .map(|_| connection.ask(&request))
                .transpose()?,
        ))
    });
    let mut totals: BTreeMap<&str, (f64, f64)> = BTreeMap::new();
    for (id, answer) in &answers {
        let code = answer
            .as_ref()
            .map_or(ResponseError::UnsupportedVersion.code(), |answer| answer.error_code);
        omissions.add_all(
            code,
            "the message size, which needs Describe on the cluster, of",
            logs.leaders.keys(),
        );
        for topic in
            answer.iter().flat_map(|answer| &answer.results).flat_map(|folder| &folder.topics)
        {
            let leaders = logs.leaders.get(topic.name.as_str());
            for one in topic.partitions.iter().filter(|one| {
                !one.is_future_key
                    && leaders.and_then(|leaders| leaders.get(&one.partition_index)) == Some(id)
            }) {
                let Some(messages) = sample
                    .log(&topic.name, one.partition_index)
                    .and_then(|log| Some(log.end as f64 - log.start? as f64))
                else {
                    continue;
                };
                let total = totals.entry(&topic.name).or_default();
                *total = (total.0 + one.partition_size as f64, total.1 + messages);
            }
        }
    }
    for (name, topic) in topics {
        let has = |key: &str, word: &str| {
            topic.settings.get(key).is_some_and(|value| value.contains(word))
        };
        let is_whole = !has("cleanup.policy", "compact") && !has("remote.storage.enable", "true");
        topic.message_size = totals
            .get(name.as_str())
            .filter(|total| is_whole && total.1 > 0.0)
            .map(|(bytes, messages)| (bytes / messages).round());
    }
}

/// Sets each topic's traffic in each of the last 24 hours, from the offsets at those hours.
pub fn add_last_day(topics: &mut Topics, sample: &Sample, logs: &Logs, cluster: &mut Cluster) {
    let mut totals: BTreeMap<&str, [f64; HOURS + 1]> = BTreeMap::new();
    for hour in 0..=HOURS {
        let time = ((sample.time - 3_600.0 * (HOURS - hour) as f64) * 1e3) as i64;
        let found = logs.at_times(
            &logs.partitions().map(|partition| (partition, time)).collect(),
            cluster,
            &mut Omissions::default(),
        );
        for (topic, number) in logs.partitions() {
            let Some((found, log)) = found.get(&(topic, number)).zip(sample.log(topic, number))
            else {
                return;
            };
            totals.entry(topic).or_insert([0.0; HOURS + 1])[hour] +=
                if found.offset < 0 { log.end } else { found.offset.min(log.end) } as f64;
        }
    }
    for (name, topic) in topics {
        let hours = totals.get(name.as_str()).into_iter().flat_map(|totals| totals.array_windows());
        topic.written_each_hour = hours.map(|[before, after]| after - before).collect();
    }
}
