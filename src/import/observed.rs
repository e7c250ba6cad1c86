//! What the user's files show, in one form for all readers. `None` is unknown, and never 0.

use std::collections::BTreeMap;

use super::known::Known;
use super::metrics::Metrics;
use super::settings::Properties;
use crate::series::{Series, Stamp};

#[derive(Default)]
pub struct Observed {
    pub snapshots: Vec<Snapshot>,
    /// One of the files' times, as it was written.
    pub stamp: Option<Stamp>,
    pub metrics: Metrics,
    /// By name, where a file gives one.
    pub groups: BTreeMap<Option<String>, GroupFacts>,
    pub topics: BTreeMap<String, TopicFacts>,
    /// Rates a second, and total lag.
    pub rate_in: Option<Series>,
    pub rate_out: Option<Series>,
    pub lag: Option<Series>,
    /// The keys of all configuration files. They are made into `settings` once all are read.
    pub properties: Properties,
    pub settings: Settings,
    /// The group and the topic that a configuration file names.
    pub group: Option<String>,
    pub topic: Option<String>,
    pub caveats: Caveats,
}

#[derive(Default)]
pub struct GroupFacts {
    /// Those with no partition too.
    pub members: Option<u64>,
    pub settings: Settings,
}

#[derive(Default)]
pub struct TopicFacts {
    pub partitions: Option<u64>,
    pub settings: Settings,
}

/// Keys of a scenario's table, each with its value as TOML.
#[derive(Clone, Default)]
pub struct Settings(pub Vec<(String, Known<String>)>);

/// What bears on the answer, and is not in the scenario. Every later verdict repeats these.
#[derive(Clone, Default)]
pub struct Caveats(pub Vec<String>);

/// One group at one moment.
#[derive(Clone, Default)]
pub struct Snapshot {
    pub group: Option<String>,
    /// Seconds.
    pub time: Option<f64>,
    pub rows: Vec<Row>,
    pub members: Option<u64>,
    pub is_rebalancing: bool,
    /// Messages a second, where the tool prints it.
    pub rate_out: Option<f64>,
}

#[derive(Clone, Default)]
pub struct Row {
    pub topic: String,
    /// RocketMQ's broker, and the partition's number. `None` for a whole topic.
    pub partition: Option<(String, u64)>,
    pub committed: Option<f64>,
    pub start: Option<f64>,
    pub end: Option<f64>,
    pub printed_lag: Option<f64>,
    pub owner: Option<Member>,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Member {
    pub id: String,
    pub host: Option<String>,
    pub client: Option<String>,
}

impl Settings {
    /// A later value takes the place of an earlier one. `source` is the name that the file gave it.
    pub fn set(&mut self, key: &str, value: impl ToString, source: &str) {
        self.put(key, Known::read(value.to_string(), source));
    }

    pub fn put(&mut self, key: &str, value: Known<String>) {
        self.remove(key);
        self.0.push((key.to_owned(), value));
    }

    /// Returns whether it was there.
    pub fn remove(&mut self, key: &str) -> bool {
        self.0.extract_if(.., |setting| setting.0 == key).count() > 0
    }

    /// Without its quotes.
    pub fn get(&self, key: &str) -> Option<&str> {
        let (_, known) = self.0.iter().find(|setting| setting.0 == key)?;
        Some(known.value.trim_matches('"'))
    }

    /// In seconds, bytes or messages.
    pub fn amount(&self, key: &str) -> Option<f64> {
        crate::units::parse_any(self.get(key)?).map(|(amount, _)| amount)
    }

    pub fn extend(&mut self, later: Settings) {
        later.0.into_iter().for_each(|(key, value)| self.put(&key, value));
    }
}

impl Caveats {
    pub fn add(&mut self, caveat: impl Into<String>) {
        let caveat = crate::secrets::hidden(&caveat.into());
        if !self.0.contains(&caveat) {
            self.0.push(caveat);
        }
    }
}

impl Row {
    /// The messages that are still there to be read.
    pub fn backlog(&self) -> Option<f64> {
        let from = self.committed.into_iter().chain(self.start).reduce(f64::max);
        let by_offsets = self.end.zip(from).map(|(end, from)| end - from);
        by_offsets.or(self.printed_lag).map(|lag| lag.max(0.0))
    }

    /// The unread messages that retention has already deleted.
    pub fn expired(&self) -> f64 {
        let both = self.start.zip(self.committed);
        both.map_or(0.0, |(start, committed)| (start - committed).max(0.0))
    }

    pub fn key(&self) -> (&str, &Option<(String, u64)>) {
        (&self.topic, &self.partition)
    }

    pub fn name(&self) -> String {
        match &self.partition {
            Some((_, number)) => format!("{}/{number}", self.topic),
            None => self.topic.clone(),
        }
    }
}

impl Member {
    pub fn new(id: &str, host: Option<&str>, client: Option<&str>) -> Member {
        let host = host.map(|host| host.trim_start_matches('/').to_owned());
        Member { id: id.to_owned(), host, client: client.map(str::to_owned) }
    }
}
