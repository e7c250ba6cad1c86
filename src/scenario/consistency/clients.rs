//! Settings that a group's client does not have.

use super::table_check::TableCheck;
use crate::scenario::settings::{Client, Group};

pub fn check(group: &Group, rules: &mut TableCheck<'_, '_>) {
    if group.client == Client::RocketMq {
        for key in ["assignor", "static_membership", "max_poll_interval", "metadata_max_age"] {
            rules.excludes(key, "client", "RocketMQ has no such setting");
        }
        rules.refuse(
            group.queue.is_none(),
            &["queue"],
            "`client = \"rocketmq\"` always has a thread pool",
            "set `queue.workers = 1`",
        );
    } else {
        let what = "`linger` is not shorter than `max_poll_interval`";
        rules.refuse(
            group.linger >= group.max_poll_interval,
            &["linger", "max_poll_interval"],
            what,
            "shorten `linger`",
        );
    }
}
