//! What the user's files show, in one form for all readers. `None` is unknown, and never 0.

use super::caveats::Caveats;
use super::snapshot::Snapshot;
use std::collections::BTreeMap;

use super::known::Known;
use super::metrics::Metrics;
use super::settings::Properties;
use crate::series::{Series, Stamp};

#[derive(Default)]
pub struct Observed {
    pub snapshots: Vec<Snapshot>,
    /// One of the files' timestamps as it was written, which shows what clock the files use.
    pub stamp: Option<Stamp>,
    pub metrics: Metrics,
    /// Facts by the group's name. Facts of a group that no file names are under `None`.
    pub groups: BTreeMap<Option<String>, GroupFacts>,
    pub topics: BTreeMap<String, TopicFacts>,
    /// CSV columns: the messages a second in and out, and total lag.
    pub rate_in: Option<Series>,
    pub rate_out: Option<Series>,
    pub lag: Option<Series>,
    /// The keys of all configuration files. They become `settings` once all files are read.
    pub properties: Properties,
    pub settings: Settings,
    /// The group and the topic that a configuration file names.
    pub group: Option<String>,
    pub topic: Option<String>,
    /// The group whose lag a ScaledObject scales by.
    pub scaled_group: Option<String>,
    /// How many pods a manifest asks for.
    pub pods: Option<Known<u64>>,
    /// Each pod's CPU limit, in cores.
    pub cpu_limit: Option<f64>,
    pub brokers: Option<u64>,
    /// Whether part of a live cluster did not answer, so that a group in trouble may be missing.
    pub is_partial: bool,
    pub caveats: Caveats,
    /// Notes on what was left out but cannot affect the answer.
    pub notes: Vec<String>,
}

#[derive(Default)]
pub struct GroupFacts {
    /// The number of members, including those with no partition.
    pub members: Option<u64>,
    pub settings: Settings,
}

#[derive(Default)]
pub struct TopicFacts {
    pub partitions: Option<u64>,
    /// Messages a second, in the busiest hour of the last day.
    pub highest_hourly_rate: Option<f64>,
    pub settings: Settings,
}

/// Keys of a scenario's table, each with its value as TOML.
#[derive(Clone, Default)]
pub struct Settings(pub Vec<(String, Known<String>)>);

impl Observed {
    /// The topic of a group for which the files have no offsets: the first topic that its settings name, or
    /// else the first described topic by name.
    pub fn main_topic(&self) -> &str {
        let names = self.topic.as_ref().or(self.topics.keys().next());
        names.and_then(|names| names.split(',').next()).map_or("topic", str::trim)
    }
}

impl Settings {
    /// Sets `key`, replacing any earlier value.
    /// `source` is the setting's name in the file that it was read from.
    pub fn set(&mut self, key: &str, value: impl ToString, source: &str) {
        self.put(key, Known::read(value.to_string(), source));
    }

    /// As [`Settings::set`], but quotes the text as a TOML string.
    pub fn set_text(&mut self, key: &str, text: &str, source: &str) {
        self.set(key, serde_json::Value::from(text), source);
    }

    pub fn put(&mut self, key: &str, value: Known<String>) {
        self.remove(key);
        self.0.push((key.to_owned(), value));
    }

    /// Returns whether the key was there.
    pub fn remove(&mut self, key: &str) -> bool {
        self.0.extract_if(.., |setting| setting.0 == key).count() > 0
    }

    /// The value without its quotes.
    pub fn get(&self, key: &str) -> Option<&str> {
        let (_, known) = self.0.iter().find(|setting| setting.0 == key)?;
        Some(known.value.trim_matches('"'))
    }

    /// The value in seconds, bytes or messages.
    pub fn amount(&self, key: &str) -> Option<f64> {
        crate::units::parse_any(self.get(key)?).map(|(amount, _)| amount)
    }

    pub fn extend(&mut self, later: Settings) {
        later.0.into_iter().for_each(|(key, value)| self.put(&key, value));
    }
}
