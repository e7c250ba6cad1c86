//! Settings that a group's client does not have.

use super::table_check::TableCheck;
use crate::scenario::settings::{Assignor, Client, Group, OffsetReset, Retry};

/// Each client that has settings of its own, with its name and those settings.
const OWN_KEYS: [(Client, &str, &[&str]); 2] = [
    (
        Client::Share,
        "share",
        &["record_lock_duration", "delivery_count_limit", "partition_max_record_locks"],
    ),
    (
        Client::Librdkafka,
        "librdkafka",
        &[
            "queued_min_messages",
            "queued_max_messages_kbytes",
            "fetch_queue_backoff",
            "enable_auto_offset_store",
        ],
    ),
];

/// The highest `group.share.max.size` that Kafka accepts. The default is 200.
const MOST_SHARE_MEMBERS: u64 = 1_000;

pub fn check(group: &Group, rules: &mut TableCheck<'_, '_>) {
    for (client, name, keys) in OWN_KEYS {
        for key in keys {
            let what = format!("`{key}` belongs to `client = \"{name}\"`");
            let is_foreign = group.client != client && rules.has(key);
            rules.refuse(is_foreign, &[key, "client"], &what, "remove it, or change `client`");
        }
    }
    rules.refuse(
        group.linger >= group.max_poll_interval && group.client != Client::RocketMq,
        &["linger", "max_poll_interval"],
        "`linger` is not shorter than `max_poll_interval`",
        "shorten `linger`",
    );
    for (key, why) in group.client.lacks() {
        rules.excludes(key, "client", why);
    }
    match group.client {
        Client::Kafka => {}
        Client::RocketMq => check_rocketmq(group, rules),
        Client::Librdkafka => check_librdkafka(group, rules),
        Client::Share => check_share(group, rules),
    }
}

fn check_rocketmq(group: &Group, rules: &mut TableCheck<'_, '_>) {
    rules.refuse(
        group.queue.is_none(),
        &["queue"],
        "`client = \"rocketmq\"` always has a thread pool",
        "set `queue.workers = 1`",
    );
}

fn check_librdkafka(group: &Group, rules: &mut TableCheck<'_, '_>) {
    rules.refuse(
        group.assignor == Assignor::Sticky,
        &["assignor", "client"],
        "librdkafka has no eager `sticky` assignor",
        "write \"cooperative-sticky\"",
    );
    rules.excludes(
        "enable_auto_offset_store",
        "queue",
        "with workers, `queue.commit_on` decides which offsets are stored",
    );
}

fn check_share(group: &Group, rules: &mut TableCheck<'_, '_>) {
    if group.errors.retry == Retry::Requeue {
        for key in ["errors.retries", "errors.backoff", "errors.dead_letter"] {
            let why = "a share group delivers a released record again at once, up to `delivery_count_limit`";
            rules.excludes(key, "errors.retry", why);
        }
    }
    rules.refuse(
        group.auto_offset_reset == OffsetReset::Stop,
        &["auto_offset_reset", "client"],
        "a share group has no reset to `none` in `auto_offset_reset`",
        "write \"earliest\" or \"latest\"",
    );
    rules.refuse(
        group.pod.iter().any(|pod| !pod.partitions.is_empty() || !pod.stalled.is_empty()),
        &["pod", "client"],
        "a share group's pods own no partitions",
        "remove `partitions` and `stalled`",
    );
    rules.refuse(
        group.most_members() > MOST_SHARE_MEMBERS,
        &["consumers", "client"],
        "a share group can have no more than 1,000 members",
        "lower `consumers`, `concurrency` or `autoscale.max`",
    );
}
