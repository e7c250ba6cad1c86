//! The offsets of partitions, from their leaders.

use std::collections::{BTreeMap, BTreeSet};

use kafka_protocol::ResponseError;
use kafka_protocol::messages::ListOffsetsRequest;
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};

use super::cluster::Cluster;
use super::omissions::Omissions;
use super::requests::{self, name};
use crate::error::Problem;
use crate::import::recording::{ByPartition, Log};

const LATEST: i64 = -1;
const EARLIEST: i64 = -2;
const OFFSETS: &str = "the offsets of";

/// A topic and a partition's number.
pub type Partition<'a> = (&'a str, i32);

#[derive(Default)]
pub struct Logs {
    /// Each partition's leader.
    pub leaders: ByPartition<i32>,
    pub replicas: BTreeMap<String, usize>,
}

/// The first record whose timestamp is at or after a given time.
/// Both fields are -1 if there is no such record.
#[derive(Clone, Copy)]
pub struct Found {
    pub offset: i64,
    pub millis: i64,
}

#[derive(Clone, Copy)]
enum Isolation {
    ReadUncommitted,
    ReadCommitted,
}

impl Logs {
    pub fn find(
        topics: BTreeSet<&String>,
        cluster: &mut Cluster,
        omissions: &mut Omissions,
    ) -> Result<Logs, Problem> {
        let mut logs = Logs::default();
        let request = requests::metadata(topics);
        for topic in cluster.ask_any(|connection| connection.ask(&request))?.topics {
            let name = topic.name.unwrap_or_default().to_string();
            if omissions.is_fine(topic.error_code, OFFSETS, &name) {
                if topic.partitions.iter().any(|partition| partition.leader_id.0 < 0) {
                    omissions.is_fine(ResponseError::LeaderNotAvailable.code(), OFFSETS, &name);
                }
                logs.replicas.extend(
                    topic
                        .partitions
                        .iter()
                        .map(|partition| partition.replica_nodes.len())
                        .min()
                        .map(|count| (name.clone(), count)),
                );
                logs.leaders.insert(
                    name,
                    topic
                        .partitions
                        .iter()
                        .map(|partition| (partition.partition_index, partition.leader_id.0))
                        .collect(),
                );
            }
        }
        Ok(logs)
    }

    pub fn partitions(&self) -> impl Iterator<Item = Partition<'_>> {
        self.leaders
            .iter()
            .flat_map(|(topic, leaders)| leaders.keys().map(|&number| (topic.as_str(), number)))
    }

    pub fn bounds(&self, cluster: &mut Cluster, omissions: &mut Omissions) -> ByPartition<Log> {
        let mut all_at = |time, isolation| {
            self.ask(
                &self.partitions().map(|partition| (partition, time)).collect(),
                isolation,
                cluster,
                omissions,
            )
        };
        let ends = all_at(LATEST, Isolation::ReadUncommitted);
        let stable = all_at(LATEST, Isolation::ReadCommitted);
        let starts = all_at(EARLIEST, Isolation::ReadUncommitted);
        let mut logs = ByPartition::new();
        for (partition, Found { offset: end, .. }) in ends {
            let [start, stable] =
                [&starts, &stable].map(|found| found.get(&partition).map(|found| found.offset));
            let log = Log { start, end, stable: stable.filter(|&stable| stable < end) };
            logs.entry(partition.0.to_owned())
                .or_insert_with(BTreeMap::new)
                .insert(partition.1, log);
        }
        logs
    }

    /// The first record of each partition at or after that partition's time in `times`,
    /// in milliseconds since 1970.
    pub fn at_times<'a>(
        &self,
        times: &BTreeMap<Partition<'a>, i64>,
        cluster: &mut Cluster,
        omissions: &mut Omissions,
    ) -> BTreeMap<Partition<'a>, Found> {
        self.ask(times, Isolation::ReadUncommitted, cluster, omissions)
    }

    /// Sends one `ListOffsets` request to each leader.
    fn ask<'a>(
        &self,
        times: &BTreeMap<Partition<'a>, i64>,
        isolation: Isolation,
        cluster: &mut Cluster,
        omissions: &mut Omissions,
    ) -> BTreeMap<Partition<'a>, Found> {
        let mut by_leader: BTreeMap<i32, BTreeMap<&str, Vec<ListOffsetsPartition>>> =
            BTreeMap::new();
        for (&(topic, number), &time) in times {
            if let Some(&leader) = self.leaders.get(topic).and_then(|leaders| leaders.get(&number))
            {
                by_leader.entry(leader).or_default().entry(topic).or_default().push(
                    ListOffsetsPartition::default()
                        .with_partition_index(number)
                        .with_timestamp(time),
                );
            }
        }
        let answers = cluster.ask_each(|id, connection| {
            let Some(topics) = by_leader.get(&id) else { return Ok(Vec::new()) };
            let topics = topics.iter().map(|(topic, partitions)| {
                ListOffsetsTopic::default()
                    .with_name(name(topic))
                    .with_partitions(partitions.clone())
            });
            // Replica id -1 means a consumer.
            // A follower's id would get offsets that no consumer can read yet.
            let request = ListOffsetsRequest::default()
                .with_replica_id((-1).into())
                .with_isolation_level(isolation as i8)
                .with_topics(topics.collect());
            Ok(connection.ask(&request)?.topics)
        });
        let names: BTreeSet<&'a str> = times.keys().map(|partition| partition.0).collect();
        let mut found = BTreeMap::new();
        for topic in answers.iter().flatten() {
            for one in topic
                .partitions
                .iter()
                .filter(|one| omissions.is_fine(one.error_code, OFFSETS, &topic.name))
            {
                let asked =
                    names.get(topic.name.as_str()).map(|&topic| (topic, one.partition_index));
                found.extend(
                    asked
                        .filter(|asked| times.contains_key(asked))
                        .map(|asked| (asked, Found { offset: one.offset, millis: one.timestamp })),
                );
            }
        }
        found
    }
}
