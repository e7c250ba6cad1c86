//! Getting more from the broker: larger fetches, sooner, under a higher quota or with more locks.

use super::Remedy;
use crate::advise::commands::{self, Line};
use crate::advise::proposal::{Effort, Proposal};
use crate::advise::situation::Situation;
use crate::engine::Hold;
use crate::units::{Time, show, write};

/// The most that a broker allows for `group.share.partition.max.record.locks`.
const MOST_LOCKS: u64 = 10_000;

pub fn larger(group: &Situation<'_>) -> Option<Remedy> {
    let rules = group.rules;
    if !group.measured.shows(Hold::Fetch)
        || rules.fetch_time == Time::ZERO
        || !group.is_consumer_group()
    {
        return None;
    }
    let larger = |factor: f64| {
        let bytes = factor * rules.max_partition_fetch_bytes;
        let title =
            format!("have {} fetch up to {} from each partition", group.name, show::size(bytes));
        let proposal = group
            .deploy(Effort::Deploy, title)
            .set(group.key(&["max_partition_fetch_bytes"]), write::size(bytes))
            .line(Line::property("max.partition.fetch.bytes", bytes.round()));
        if bytes <= rules.fetch_max_bytes {
            return proposal;
        }
        proposal
            .set(group.key(&["fetch_max_bytes"]), write::size(bytes))
            .line(Line::property("fetch.max.bytes", bytes.round()))
    };
    Remedy::growing("larger-fetches", group, [2.0, 4.0, 8.0, 16.0, 32.0].map(larger))
}

pub fn sooner(group: &Situation<'_>) -> Option<Remedy> {
    if !group.measured.shows(Hold::Fetch) || group.rules.fetch_min_bytes <= 1.0 {
        return None;
    }
    let proposal = group
        .deploy(
            Effort::Deploy,
            format!("have the broker answer the fetches of {} at once", group.name),
        )
        .set(group.key(&["fetch_min_bytes"]), "1B")
        .line(Line::property("fetch.min.bytes", 1));
    Remedy::alternatives("sooner-fetches", group, [proposal])
}

pub fn higher_quota(group: &Situation<'_>) -> Option<Remedy> {
    if group.measured.throttled() == 0 {
        return None;
    }
    let quota = group.rules.quota?;
    let higher = |factor: f64| {
        let bytes = (factor * quota).round();
        let title = format!("raise the quota of {} to {}/s", group.name, show::size(bytes));
        Proposal::new(Effort::Command, title)
            .set(group.key(&["quota"]), format!("{}/s", write::size(bytes)))
            .line(commands::alter_config(
                "clients",
                group.name,
                &format!("consumer_byte_rate={bytes}"),
            ))
    };
    Remedy::growing("higher-quota", group, [1.5, 2.0, 3.0, 5.0, 10.0, 30.0].map(higher))
}

pub fn more_locks(group: &Situation<'_>) -> Option<Remedy> {
    if !group.measured.shows(Hold::Locks) {
        return None;
    }
    let locks = group.rules.partition_max_record_locks?;
    let more = |locks: u64| {
        Proposal::new(
            Effort::Deploy,
            format!("let {} lock {locks} records of each partition", group.name),
        )
        .set(group.key(&["partition_max_record_locks"]), locks)
        .note("In the brokers' configuration:")
        .line(Line::property("group.share.partition.max.record.locks", locks))
    };
    let sizes =
        [200, 500, 1_000, 2_000, 4_000, MOST_LOCKS].into_iter().filter(|&size| size > locks);
    Remedy::growing("more-locks", group, sizes.map(more))
}
