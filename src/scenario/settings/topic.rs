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

const AT_START: &str =
    "set it outside the event: this setting describes the log at the start of the run";
pub const MOST_BROKERS: u64 = 500;

table! {
    pub struct Topic {
        /// How many partitions the topic has. An event may add partitions, but not remove any.
        partitions: u64 = Whole(1, 100_000).or("1"),
        /// The replication factor: how many brokers hold each partition.
        replicas: u64 = Whole(1, MOST_BROKERS).or("1").fixed("lagsim does not model the reassignment of replicas"),
        /// When a partition has fewer in-sync replicas than this, consumers can read nothing new from it, and
        /// writes with `acks = "all"` are refused.
        min_insync_replicas: u64 = Whole(1, MOST_BROKERS).or("1"),
        /// What each partition costs, such as `"0.0015/h"`.
        price: Option<Price> = of::<Price>().optional().fixed(Price::FIXED),
        /// The stored size of one message.
        message_size: f64 = Amount(Unit::Size, 1.0, 1e9).or("1kB")
            .fixed("messages already written keep their size; use a second topic"),
        /// The messages that are waiting when the run starts: a total, or a list with a number for each
        /// partition.
        backlog: Backlog = of::<Backlog>().or("0").fixed(AT_START),
        /// The age of the backlog's oldest message when the run starts. The other messages are spread evenly
        /// from then to the start.
        backlog_age: Time = TIME.or("0s").fixed(AT_START),
        /// A segment is deleted once its newest message is older than this. `forever` deletes no segment by
        /// age.
        retention: Time = OrWord(TIME, "forever", Time::NEVER).or("7d"),
        /// A size limit for each partition. The oldest segment is deleted if at least this many bytes remain
        /// without it.
        retention_bytes: Option<f64> = SIZE.optional(),
        /// The size at which a partition starts a new segment.
        segment_bytes: f64 = POSITIVE_SIZE.or("1GiB"),
        /// The age at which a partition starts a new segment.
        segment_time: Time = PERIOD.or("7d"),
        /// How often the broker checks for segments to delete. The first check is 30 s into the run.
        retention_check: Time = PERIOD.or("5m"),
        /// Messages older than this are cold, and are fetched at `cold_read_rate`. Cold messages have left
        /// the page cache, or are in remote storage.
        cold_after: Option<Time> = TIME.optional(),
        /// The bytes a second at which each member can fetch messages that are older than `cold_after`.
        cold_read_rate: Option<f64> = BYTE_RATE.optional(),
        /// Set this, even to `{}`, if Strimzi manages the topic. The commands of `lagsim advise` then change
        /// the KafkaTopic, because the operator undoes any other change.
        strimzi: Option<Strimzi> = of::<Strimzi>().optional().fixed(FOR_COMMANDS),
        /// A rate limit on all writes to the topic. The topic's producers share the limit by their
        /// `priority`.
        limit: Option<f64> = LIMIT.optional(),
    }
}

table! {
    pub struct Broker {
        /// How many brokers there are. Brokers are numbered from 0, and an event's `fail` takes some of them
        /// down.
        count: u64 = Whole(1, MOST_BROKERS).or("1").fixed("lagsim does not model new brokers; to take brokers down, use an event's `fail`"),
        /// If false, all the brokers are down. Setting this to true again counts as a restart.
        up: bool = of::<bool>().or("true"),
        /// An empty group on the classic protocol waits this long for more members before its first
        /// rebalance.
        initial_rebalance_delay: Time = TIME.or("3s").fixed("set it outside the event: the broker reads this setting once, as it starts"),
        /// The broker is killed when its memory exceeds this. Its memory is the sum of `memory_base` and the
        /// `memory_per_*` terms.
        memory_limit: Option<f64> = POSITIVE_SIZE.optional(),
        /// The memory that an idle broker uses.
        memory_base: f64 = SIZE.or("0B"),
        /// The memory that the broker uses for each message written since the broker started.
        memory_per_write: f64 = SIZE.or("0B"),
        /// The bytes a second at which the broker frees the memory of `memory_per_write`.
        memory_release: f64 = Amount(Unit::SizeRate, 0.0, 1e18).or("0B/s"),
        /// The memory that the broker uses for each message that some group has yet to process. Only messages
        /// written since the broker started count.
        memory_per_unread: f64 = SIZE.or("0B"),
        /// The memory that the broker uses for each group member, sending producer and closed-loop user.
        memory_per_client: f64 = SIZE.or("0B"),
        /// The broker rejects writes while its memory is above this percentage of `memory_limit`.
        shed_above: Option<f64> = SHARE.optional(),
        /// How long a broker that `memory_limit` has killed stays down, or `never` for no restart.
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
