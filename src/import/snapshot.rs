//! A group's offsets and members at one moment.

use std::collections::BTreeSet;

/// One group at one moment.
#[derive(Clone, Default)]
pub struct Snapshot {
    pub group: Option<String>,
    /// The time in seconds, if the file gives one.
    pub time: Option<f64>,
    pub rows: Vec<Row>,
    pub members: Option<u64>,
    pub is_rebalancing: bool,
    /// The messages consumed a second, if the tool prints that.
    pub rate_out: Option<f64>,
}

#[derive(Clone, Default)]
pub struct Row {
    pub topic: String,
    /// RocketMQ's broker name (empty for Kafka), and the partition's number. `None` for a whole topic.
    pub partition: Option<(String, u64)>,
    pub committed: Option<f64>,
    pub start: Option<f64>,
    pub end: Option<f64>,
    pub printed_lag: Option<f64>,
    pub owner: Option<Member>,
    /// The measured seconds for which the oldest unread message has waited.
    pub age: Option<f64>,
    /// The offset at which a transaction that has long been open holds the group.
    pub open_transaction: Option<f64>,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Member {
    pub id: String,
    pub host: Option<String>,
    pub client: Option<String>,
}

impl Snapshot {
    pub fn owners(&self) -> BTreeSet<&Member> {
        self.rows.iter().filter_map(|row| row.owner.as_ref()).collect()
    }

    /// How many members the group has, unless it is rebalancing or empty.
    pub fn settled_members(&self) -> Option<u64> {
        self.members.filter(|&count| count > 0 && !self.is_rebalancing)
    }
}

impl Row {
    /// How far the committed offset lies past the log's end. Kafka's tool reads the two offsets a moment
    /// apart, so a small excess is ignored.
    pub fn overshoot(&self) -> Option<f64> {
        const BY_TIMING: f64 = 1_000.0;
        let (committed, end) = self.committed.zip(self.end)?;
        (committed - end > BY_TIMING.min(0.01 * end + 10.0)).then_some(committed - end)
    }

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
