//! What lagsim read from a live cluster, as it is saved. docs/live.md describes the format.

mod reader;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub(super) use self::reader::{read, recognises};

const FORMAT: u64 = 1;
/// A recording keeps about this many committed offsets over all its samples, and from 4 to 120 samples.
const MOST_POSITIONS: usize = 160_000;

/// By topic, and then by the partition's number.
pub type ByPartition<T> = BTreeMap<String, BTreeMap<i32, T>>;

#[derive(Deserialize, Serialize)]
pub struct Recording {
    /// The format's version. This key comes first, since it distinguishes a recording from other JSON.
    lagsim_recording: u64,
    pub brokers: usize,
    /// Sentences about what the cluster would not give, as when an ACL is missing.
    pub notes: BTreeSet<String>,
    pub topics: BTreeMap<String, Topic>,
    /// By group: the seconds for which each partition's oldest unread message had waited,
    /// near the last sample.
    pub ages: BTreeMap<String, ByPartition<f64>>,
    pub samples: Vec<Sample>,
}

#[derive(Default, Deserialize, Serialize)]
pub struct Topic {
    pub partitions: usize,
    pub replicas: Option<usize>,
    /// The topic's configuration, by Kafka's names.
    pub settings: BTreeMap<String, String>,
    pub message_size: Option<f64>,
    /// The messages of each of the last 24 hours, the earliest first. Empty if they were not read.
    pub written_each_hour: Vec<f64>,
}

#[derive(Deserialize, Serialize)]
pub struct Sample {
    /// Seconds since 1970.
    pub time: f64,
    /// A sentence for each part of the cluster that this sample lacks.
    pub gaps: Vec<String>,
    pub groups: BTreeMap<String, Group>,
    pub logs: ByPartition<Log>,
}

#[derive(Deserialize, Serialize)]
pub struct Group {
    pub kind: Kind,
    pub state: String,
    pub assignor: String,
    /// None if the cluster did not describe the group.
    pub members: Option<Vec<Member>>,
    pub topics: ByPartition<Position>,
}

/// Kafka's types of group. `Consumer` is that of KIP-848.
#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Classic,
    Consumer,
    Share,
    Streams,
}

#[derive(Deserialize, Serialize)]
pub struct Member {
    id: String,
    host: String,
    client: String,
}

#[derive(Default, Deserialize, Serialize)]
pub struct Position {
    /// For a share group, the start offset.
    pub committed: Option<i64>,
    /// The broker's own count of a share group's unfinished records.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lag: Option<i64>,
    /// The owner's index in the group's `members`.
    pub owner: Option<usize>,
}

#[derive(Deserialize, Serialize)]
pub struct Log {
    pub start: Option<i64>,
    pub end: i64,
    /// The first offset of a transaction that is still open.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stable: Option<i64>,
}

impl Default for Recording {
    fn default() -> Recording {
        Recording {
            lagsim_recording: FORMAT,
            brokers: 0,
            notes: BTreeSet::new(),
            topics: BTreeMap::new(),
            ages: BTreeMap::new(),
            samples: Vec::new(),
        }
    }
}

impl Recording {
    /// Adds a sample. If the recording is then too long,
    /// drops the sample whose two neighbours are closest in time.
    pub fn add(&mut self, sample: Sample) {
        let most = (MOST_POSITIONS / sample.positions().max(1)).clamp(4, 120);
        self.samples.push(sample);
        if self.samples.len() > most {
            let gap = |&nth: &usize| {
                ((self.samples[nth + 1].time - self.samples[nth - 1].time) * 1e3) as i64
            };
            let nth = (1..self.samples.len() - 1).min_by_key(gap).unwrap_or(0);
            self.samples.remove(nth);
        }
    }

    pub fn text(&self) -> String {
        serde_json::to_string(self).expect("a recording is JSON") + "\n"
    }
}

impl Sample {
    pub fn log(&self, topic: &str, partition: i32) -> Option<&Log> {
        self.logs.get(topic)?.get(&partition)
    }

    /// How many partitions the groups read, counted once for each group.
    pub fn positions(&self) -> usize {
        self.groups.values().map(|group| group.positions().count()).sum()
    }
}

impl Group {
    pub fn new(kind: Kind, state: &str) -> Group {
        Group {
            kind,
            state: state.to_owned(),
            assignor: String::new(),
            members: None,
            topics: BTreeMap::new(),
        }
    }

    /// Records the group's state and assignor, and starts an empty list of members.
    pub fn describe(&mut self, state: &str, assignor: &str) {
        (self.state, self.assignor, self.members) =
            (state.to_owned(), assignor.to_owned(), Some(Vec::new()));
    }

    /// `assigned` has the member's partitions of each topic. A share group's members own none.
    pub fn add_member<'a>(
        &mut self,
        member: Member,
        assigned: impl Iterator<Item = (&'a str, &'a [i32])>,
    ) {
        let members = self.members.get_or_insert_default();
        let owner = (self.kind != Kind::Share).then_some(members.len());
        members.push(member);
        for (topic, partitions) in assigned {
            partitions.iter().for_each(|&partition| self.position(topic, partition).owner = owner);
        }
    }

    pub fn position(&mut self, topic: &str, partition: i32) -> &mut Position {
        self.topics.entry(topic.to_owned()).or_default().entry(partition).or_default()
    }

    pub fn positions(&self) -> impl Iterator<Item = (&str, i32, &Position)> {
        self.topics.iter().flat_map(|(topic, positions)| {
            positions.iter().map(|(&number, position)| (topic.as_str(), number, position))
        })
    }
}

impl Member {
    pub fn new(id: &str, host: &str, client: &str) -> Member {
        Member { id: id.to_owned(), host: host.to_owned(), client: client.to_owned() }
    }
}
