//! Settings that a group's client does not have.

use super::table_check::TableCheck;
use crate::scenario::settings::{Assignor, Client, Group};

/// Each client that has settings of its own, with its name and those settings.
const OWN_KEYS: [(Client, &str, &[&str]); 1] = [(
    Client::Librdkafka,
    "librdkafka",
    &[
        "queued_min_messages",
        "queued_max_messages_kbytes",
        "fetch_queue_backoff",
        "enable_auto_offset_store",
    ],
)];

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
    match group.client {
        Client::Kafka => {}
        Client::RocketMq => check_rocketmq(group, rules),
        Client::Librdkafka => check_librdkafka(group, rules),
    }
}

fn check_rocketmq(group: &Group, rules: &mut TableCheck<'_, '_>) {
    let keys = [
        "assignor",
        "static_membership",
        "max_poll_interval",
        "metadata_max_age",
        "fetch_min_bytes",
        "fetch_max_wait",
        "quota",
    ];
    for key in keys {
        rules.excludes(key, "client", "RocketMQ has no such setting");
    }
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
        "for workers, `queue.commit_on` says what is stored",
    );
}
