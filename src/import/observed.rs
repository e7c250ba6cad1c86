//! What the user's files show, in one form for all readers. `None` is unknown, and never 0.

use crate::series::Series;

#[derive(Default)]
pub struct Observed {
    pub snapshots: Vec<Snapshot>,
    /// Rates a second, and total lag.
    pub rate_in: Option<Series>,
    pub rate_out: Option<Series>,
    pub lag: Option<Series>,
    pub settings: Vec<Setting>,
    /// The group and the topic that a settings file names.
    pub group: Option<String>,
    pub topic: Option<String>,
    pub notes: Vec<String>,
}

/// A key of `group.NAME`, its value as TOML, and the name that the file gave it.
pub struct Setting {
    pub key: String,
    pub value: String,
    pub source: String,
}

/// One group at one moment.
#[derive(Clone, Default)]
pub struct Snapshot {
    pub group: Option<String>,
    /// Seconds.
    pub time: Option<f64>,
    pub rows: Vec<Row>,
    pub members: Option<u64>,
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
    pub owner: Option<String>,
}

impl Observed {
    /// A later value takes the place of an earlier one.
    pub fn set(&mut self, key: &str, value: impl ToString, source: &str) {
        self.settings.retain(|setting| setting.key != key);
        self.settings.push(Setting {
            key: key.to_owned(),
            value: value.to_string(),
            source: source.to_owned(),
        });
    }
}

impl Row {
    /// The messages that are still there to be read.
    pub fn backlog(&self) -> Option<f64> {
        let from = self.committed.into_iter().chain(self.start).reduce(f64::max);
        self.end
            .zip(from)
            .map(|(end, from)| end - from)
            .or(self.printed_lag)
            .map(|lag| lag.max(0.0))
    }

    /// The unread messages that retention has already deleted.
    pub fn expired(&self) -> f64 {
        self.start
            .zip(self.committed)
            .map_or(0.0, |(start, committed)| (start - committed).max(0.0))
    }

    pub fn key(&self) -> (&str, &Option<(String, u64)>) {
        (&self.topic, &self.partition)
    }
}
