//! Topics, and the brokers that hold them.

use super::group::FOR_COMMANDS;
use super::kubernetes::Strimzi;
use crate::scenario::form::{Form, List, Setting, of, table};
use crate::scenario::reader::Reader;
use crate::scenario::tree::Node;
use crate::scenario::values::{
    Amount, BYTE_RATE, LIMIT, MESSAGES, OrWord, PERIOD, POSITIVE_SIZE, Price, SHARE, SIZE, TIME,
    Whole,
};
use crate::units::{Time, Unit};

const AT_START: &str = "it describes the log at the start of the run";
pub const MOST_BROKERS: u64 = 500;

table! {
    pub struct Topic {
        /// How many partitions. An event may add some, but not remove any.
        partitions: u64 = Whole(1, 100_000).or("1"),
        /// How many brokers hold each partition.
        replicas: u64 = Whole(1, MOST_BROKERS).or("1").fixed("lagsim does not model the reassignment of replicas"),
        /// With fewer replicas in sync than this, nothing new can be read, and `acks = "all"` is refused.
        min_insync_replicas: u64 = Whole(1, MOST_BROKERS).or("1"),
        /// What each partition costs: `"0.0015/h"`.
        price: Option<Price> = of::<Price>().optional().fixed(Price::FIXED),
        /// The stored size of one message.
        message_size: f64 = Amount(Unit::Size, 1.0, 1e9).or("1kB")
            .fixed("messages already written keep their size; use a second topic"),
        /// Messages waiting at the start: a total, or a list by partition.
        backlog: Backlog = of::<Backlog>().or("0").fixed(AT_START),
        /// The age of the backlog's oldest message. The rest are spread evenly up to the start.
        backlog_age: Time = TIME.or("0s").fixed(AT_START),
        /// A segment is deleted once its newest message is older than this, or `forever`.
        retention: Time = OrWord(TIME, "forever", Time::NEVER).or("7d"),
        /// For each partition: old segments are deleted as long as this much remains.
        retention_bytes: Option<f64> = SIZE.optional(),
        /// The size at which a partition starts a new segment.
        segment_bytes: f64 = POSITIVE_SIZE.or("1GiB"),
        /// The age at which a partition starts a new segment.
        segment_time: Time = PERIOD.or("7d"),
        /// The time between deletion passes. The first is 30 s into the run.
        retention_check: Time = PERIOD.or("5m"),
        /// Messages older than this are cold: no longer in the page cache, or in remote storage.
        cold_after: Option<Time> = TIME.optional(),
        /// The bytes a second at which a member gets cold messages.
        cold_read_rate: Option<f64> = BYTE_RATE.optional(),
        /// Given if Strimzi manages the topic, even as `{}`. Advice then changes the KafkaTopic, since the operator undoes any other change.
        strimzi: Option<Strimzi> = of::<Strimzi>().optional().fixed(FOR_COMMANDS),
        /// A rate that the topic's producers share, by their `priority`.
        limit: Option<f64> = LIMIT.optional(),
    }
}

table! {
    pub struct Broker {
        /// How many brokers there are. They are numbered from 0, and an event can `fail` them.
        count: u64 = Whole(1, MOST_BROKERS).or("1").fixed("lagsim does not model new brokers; an event can `fail` some"),
        /// False takes all the brokers down. Coming back counts as a restart.
        up: bool = of::<bool>().or("true"),
        /// An empty classic group waits this long for more members before its first rebalance.
        initial_rebalance_delay: Time = TIME.or("3s").fixed("the broker reads it once, as it starts"),
        /// The broker is killed when its memory passes this.
        memory_limit: Option<f64> = POSITIVE_SIZE.optional(),
        /// Memory when idle.
        memory_base: f64 = SIZE.or("0B"),
        /// Memory for each message written since the broker started.
        memory_per_write: f64 = SIZE.or("0B"),
        /// The rate at which `memory_per_write` is given back.
        memory_release: f64 = Amount(Unit::SizeRate, 0.0, 1e18).or("0B/s"),
        /// Memory for each message written since it started that some group has yet to process.
        memory_per_unread: f64 = SIZE.or("0B"),
        /// Memory for each group member, sending producer and closed-loop user.
        memory_per_client: f64 = SIZE.or("0B"),
        /// Writes are rejected while memory is above this share of `memory_limit`.
        shed_above: Option<f64> = SHARE.optional(),
        /// The time from being killed to serving again.
        restart_after: Time = OrWord(TIME, "never", Time::NEVER).or("never"),
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Backlog {
    Total(u64),
    ByPartition(Vec<u64>),
}

impl Default for Backlog {
    fn default() -> Backlog {
        Backlog::Total(0)
    }
}

impl Topic {
    pub fn backlog_of(&self, partition: u64) -> u64 {
        match &self.backlog {
            Backlog::Total(total) => {
                total / self.partitions + u64::from(partition < total % self.partitions)
            }
            Backlog::ByPartition(counts) => counts.get(partition as usize).copied().unwrap_or(0),
        }
    }

    pub fn total_backlog(&self) -> u64 {
        match &self.backlog {
            Backlog::Total(total) => *total,
            Backlog::ByPartition(counts) => counts.iter().sum(),
        }
    }
}

impl Setting for Backlog {
    fn read(node: &Node, reader: &mut Reader<'_>) -> Option<Backlog> {
        if node.is_list() {
            List(MESSAGES).read(node, reader).map(Backlog::ByPartition)
        } else {
            MESSAGES.read(node, reader).map(Backlog::Total)
        }
    }
}
