//! Client libraries, and the defaults that each lays under a group's own settings.

use crate::scenario::form::choice;

choice! {
    pub enum Client {
        Kafka = "kafka",
        RocketMq = "rocketmq",
        Librdkafka = "librdkafka",
        Share = "share",
    }
}

pub const CLIENT_DEFAULTS: [(&str, &str); 3] =
    [("rocketmq", ROCKETMQ), ("librdkafka", LIBRDKAFKA), ("share", SHARE)];

/// The 5.3 push consumer's.
const ROCKETMQ: &str = r#"{
    max_poll_records = 32, commit = "5s", auto_offset_reset = "earliest", session_timeout = "120s",
    queue = { workers = 20 },
    errors = { retries = 16, retry = "requeue", backoff = [
        "10s", "30s", "1m", "2m", "3m", "4m", "5m", "6m", "7m", "8m", "9m", "10m", "20m", "30m", "1h", "2h",
    ] },
}"#;

/// Version 2.15's.
const LIBRDKAFKA: &str = r#"{
    max_poll_records = 1, commit = "5s", enable_auto_offset_store = true,
    queued_min_messages = 100000, queued_max_messages_kbytes = 65536, fetch_queue_backoff = "1s",
}"#;

/// Those of a Kafka 4.2 broker for a share group.
const SHARE: &str = r#"{ record_lock_duration = "30s", delivery_count_limit = 5, partition_max_record_locks = 2000 }"#;
