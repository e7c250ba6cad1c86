//! Client libraries, and each library's defaults for a group's settings.

use crate::scenario::assignor::Assignor;
use crate::scenario::form::choice;

choice! {
    pub enum Client {
        Kafka = "kafka",
        RocketMq = "rocketmq",
        Librdkafka = "librdkafka",
        Share = "share",
    }
}

/// The settings that a share group cannot have, each with the reason.
const NOT_IN_A_SHARE_GROUP: [(&[&str], &str); 8] = [
    (
        &["stuck_on", "restore_time"],
        "a share group's members own no partitions, and the broker archives a record at `delivery_count_limit`",
    ),
    (
        &["commit", "commit_time"],
        "a share consumer acknowledges records with its next poll, and commits nothing",
    ),
    (&["assignor", "metadata_max_age"], "the broker assigns a share group's partitions"),
    (&["static_membership"], "a share group has no static members"),
    (&["session_timeout"], "the broker sets a share consumer's session timeout, which is 45 s"),
    (&["queue", "linger"], "a share consumer must finish a poll's records before it polls again"),
    (&["max_partition_fetch_bytes"], "a share fetch has one size limit for all its partitions"),
    (
        &["fetch_min_bytes", "fetch_max_wait", "quota"],
        "lagsim does not model this setting for share groups",
    ),
];
const NOT_IN_ROCKETMQ: [(&[&str], &str); 1] = [(
    &[
        "assignor",
        "static_membership",
        "max_poll_interval",
        "metadata_max_age",
        "fetch_min_bytes",
        "fetch_max_wait",
        "quota",
    ],
    "RocketMQ has no such setting",
)];

choice! { pub enum Framework { Spring = "spring", CloudStream = "cloud-stream", Quarkus = "quarkus", Streams = "streams", Connect = "connect", } }

impl Client {
    /// The group settings that this client does not have, each with the reason.
    pub fn lacks(self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let table: &[(&[&str], &str)] = match self {
            Client::Share => &NOT_IN_A_SHARE_GROUP,
            Client::RocketMq => &NOT_IN_ROCKETMQ,
            Client::Kafka | Client::Librdkafka => &[],
        };
        table.iter().flat_map(|&(keys, why)| keys.iter().map(move |&key| (key, why)))
    }

    /// Whether this client's members own partitions, and have an assignor, a session and a poll deadline.
    pub fn is_consumer_group(self) -> bool {
        matches!(self, Client::Kafka | Client::Librdkafka)
    }
}

impl Assignor {
    /// Whether a member with this assignor can be in one group with a new member that names only the `other`.
    ///
    /// `range` stands for the client's default list, which has a second assignor in it. A broker lets classic
    /// members and KIP-848 members into one group. Any other pair gets `INCONSISTENT_GROUP_PROTOCOL`.
    pub fn admits(self, other: Assignor, client: Client) -> bool {
        let second = if client == Client::Librdkafka {
            Assignor::RoundRobin
        } else {
            Assignor::CooperativeSticky
        };
        self == other
            || [self, other].contains(&Assignor::Uniform)
            || (self, other) == (Assignor::Range, second)
    }
}

pub const CLIENT_DEFAULTS: [(&str, &str); 3] =
    [("rocketmq", ROCKETMQ), ("librdkafka", LIBRDKAFKA), ("share", SHARE)];

/// The defaults of RocketMQ 5.3's push consumer.
const ROCKETMQ: &str = r#"{
    max_poll_records = 32, commit = "5s", auto_offset_reset = "earliest", session_timeout = "120s",
    queue = { workers = 20 },
    errors = { retries = 16, retry = "requeue", backoff = [
        "10s", "30s", "1m", "2m", "3m", "4m", "5m", "6m", "7m", "8m", "9m", "10m", "20m", "30m", "1h", "2h",
    ] },
}"#;

/// The defaults of librdkafka 2.15.
const LIBRDKAFKA: &str = r#"{
    max_poll_records = 1, commit = "5s", enable_auto_offset_store = true,
    queued_min_messages = 100000, queued_max_messages_kbytes = 65536, fetch_queue_backoff = "1s",
}"#;

/// A Kafka 4.2 broker's defaults for a share group.
const SHARE: &str = r#"{ record_lock_duration = "30s", delivery_count_limit = 5, partition_max_record_locks = 2000 }"#;
