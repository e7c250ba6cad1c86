//! The size of a poll, its deadline, and how long it waits to fill.

use super::Remedy;
use crate::advise::commands::{Line, millis};
use crate::advise::proposal::{Effort, Proposal};
use crate::advise::situation::Situation;
use crate::engine::{Hold, Spent};
use crate::scenario::measure::Measure;
use crate::scenario::settings::Client;
use crate::units::{show, write};

pub fn smaller(group: &Situation<'_>) -> Option<Remedy> {
    let waits_for_polls =
        group.measured.shows(Hold::Rebalance) || group.measured.shows(Hold::Locks);
    let lets_locks_lapse =
        group.rules.client == Client::Share && group.count(Measure::Duplicates) > 0.0;
    if group.count(Measure::Evictions) == 0.0 && !waits_for_polls && !lets_locks_lapse {
        return None;
    }
    let records = group.rules.max_poll_records;
    let mut sizes = [records / 2, records / 5, records / 10, records / 50, 1].to_vec();
    sizes.retain(|size| (1..records).contains(size));
    sizes.dedup();
    Remedy::alternatives("smaller-polls", group, sizes.into_iter().map(|size| resized(group, size)))
}

pub fn larger(group: &Situation<'_>) -> Option<Remedy> {
    let overheads = [Spent::Polls, Spent::Commits, Spent::Batches];
    let overhead: f64 = overheads.map(|what| group.measured.share_of_work(what)).iter().sum();
    let is_a_fetch = !group.is_consumer_group() && group.measured.shows(Hold::Fetch);
    let pays_by_the_poll = overhead > 0.1
        || group.rules.works_in_batches()
        || group.measured.shows(Hold::PollThread)
        || is_a_fetch;
    if !pays_by_the_poll {
        return None;
    }
    // RocketMQ's client refuses a larger pull.
    let most = if group.rules.client == Client::RocketMq { 1_024 } else { u64::MAX };
    let sizes = [2, 5, 10, 100].map(|factor| factor * group.rules.max_poll_records);
    let sizes =
        sizes.into_iter().filter(|&records| records <= most).map(|records| resized(group, records));
    Remedy::growing("larger-polls", group, sizes)
}

pub fn longer_deadline(group: &Situation<'_>) -> Option<Remedy> {
    if group.count(Measure::Evictions) == 0.0 {
        return None;
    }
    let longer = |factor: f64| {
        let seconds = factor * group.rules.max_poll_interval.seconds();
        let title =
            format!("raise the max poll interval of {} to {}", group.name, show::time(seconds));
        group
            .deploy(Effort::Deploy, title)
            .set(group.key(&["max_poll_interval"]), write::time(seconds))
            .line(group.property("max.poll.interval.ms", millis(seconds)))
            .caution("The max poll interval is also how long a hung pod keeps its partitions, and how long a rebalance can wait.")
    };
    Remedy::growing("longer-deadline", group, [2.0, 3.0, 4.0, 6.0, 12.0, 30.0, 100.0].map(longer))
}

pub fn shorter_linger(group: &Situation<'_>) -> Option<Remedy> {
    if !group.measured.shows(Hold::Linger) {
        return None;
    }
    let shorter = |factor: f64| {
        let seconds = factor * group.rules.linger.seconds();
        let time = show::time(seconds);
        group
            .deploy(
                Effort::Deploy,
                format!("have {} wait at most {time} to fill a batch", group.name),
            )
            .set(group.key(&["linger"]), write::time(seconds))
            .note(format!("Process a batch after {time}, even if it is not full."))
    };
    Remedy::alternatives("shorter-linger", group, [0.5, 0.2, 0.05, 0.0].map(shorter))
}

fn resized(group: &Situation<'_>, records: u64) -> Proposal {
    let title =
        format!("have {} poll {} at a time", group.name, show::counted(records as f64, "message"));
    match group.rules.client {
        // librdkafka has no property for the size of a poll.
        Client::Librdkafka => of_size(
            super::commits::stored_after_the_work(group.deploy(Effort::Code, title), group),
            group,
            records,
        ),
        _ => of_size(group.deploy(Effort::Deploy, title), group, records),
    }
}

pub fn of_size(proposal: Proposal, group: &Situation<'_>, records: u64) -> Proposal {
    let proposal = proposal.set(group.key(&["max_poll_records"]), records);
    let property = group.property("max.poll.records", records);
    match group.rules.client {
        Client::Kafka => proposal.line(property),
        Client::Share => proposal.line(property).line(group.property("share.acquire.mode", "record_limit")),
        Client::RocketMq if records > 32 => proposal
            .line(Line::plain_property("pullBatchSize", records))
            .note(format!("A broker returns at most 32 messages for each pull, unless its maxTransferCountOnMessageInMemory and maxTransferCountOnMessageInDisk are {records} too.")),
        Client::RocketMq => proposal.line(Line::plain_property("pullBatchSize", records)),
        Client::Librdkafka => proposal.note(format!("Take up to {records} messages at a time, as with Python's consume(num_messages={records}).")),
    }
}
