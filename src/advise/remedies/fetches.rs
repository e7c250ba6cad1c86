//! Getting more from the broker: larger fetches, sooner, under a higher quota or with more locks.

use super::Remedy;
use crate::advise::commands::{Line, kafka, millis};
use crate::advise::proposal::{Effort, Proposal};
use crate::advise::situation::Situation;
use crate::engine::Hold;
use crate::units::{Time, show, write};

/// The most that Kafka 4.3 allows for `group.share.partition.max.record.locks`, unless a second limit is raised.
const MOST_LOCKS: u64 = 4_000;
/// The most bytes that a broker returns for one fetch, by default.
const LARGEST_FETCH: f64 = 55.0 * 1_024.0 * 1_024.0;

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
            .line(group.property("max.partition.fetch.bytes", bytes.round()));
        if bytes <= rules.fetch_max_bytes {
            return proposal;
        }
        proposal
            .set(group.key(&["fetch_max_bytes"]), write::size(bytes))
            .line(group.property("fetch.max.bytes", bytes.round()))
    };
    Remedy::growing(
        "larger-fetches",
        group,
        [2.0, 4.0, 8.0, 16.0, 32.0]
            .into_iter()
            .filter(|factor| factor * rules.max_partition_fetch_bytes <= LARGEST_FETCH)
            .map(larger),
    )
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
        .line(group.property("fetch.min.bytes", 1));
    Remedy::alternatives("sooner-fetches", group, [proposal])
}

/// librdkafka waits out a back-off whenever its queue is full, even if the queue is empty a moment later.
pub fn shorter_queue_backoff(group: &Situation<'_>) -> Option<Remedy> {
    let now =
        group.rules.fetch_queue_backoff.filter(|_| group.measured.shows(Hold::Fetch))?.seconds();
    let shorter = |seconds: f64| {
        group
            .deploy(
                Effort::Deploy,
                format!(
                    "shorten the fetch queue back-off of {} to {}",
                    group.name,
                    show::time(seconds)
                ),
            )
            .set(group.key(&["fetch_queue_backoff"]), write::time(seconds))
            .line(group.property("fetch.queue.backoff.ms", millis(seconds)))
            .note("This property needs librdkafka 2.2 or later.")
    };
    Remedy::growing(
        "shorter-queue-backoff",
        group,
        [0.1, 0.01].into_iter().filter(|&seconds| seconds < now).map(shorter),
    )
}

/// Offered only up to librdkafka's defaults, since a larger queue takes memory.
pub fn larger_queue(group: &Situation<'_>) -> Option<Remedy> {
    const USUAL: [u64; 2] = [65_536, 100_000];
    let now = group.rules.queued_max_messages_kbytes.zip(group.rules.queued_min_messages);
    let (kbytes, messages) = now.filter(|_| group.measured.shows(Hold::Fetch))?;
    let larger = |factor: u64| {
        let mut proposal = group.deploy(
            Effort::Deploy,
            format!("make the prefetch queue of {} up to {factor} times as large", group.name),
        );
        let keys = [("queued_max_messages_kbytes", kbytes), ("queued_min_messages", messages)];
        for ((key, now), usual) in
            keys.into_iter().zip(USUAL).filter(|((_, now), usual)| now < usual)
        {
            let amount = (factor * now).min(usual);
            proposal = proposal
                .set(group.key(&[key]), amount)
                .line(group.property(&key.replace('_', "."), amount));
        }
        (!proposal.lines.is_empty()).then_some(proposal)
    };
    Remedy::growing("larger-queue", group, [4, 16, 64, 256].into_iter().filter_map(larger))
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
            .lines(kafka::find_quota())
            .line(kafka::set_quota(bytes))
            .undone_by([kafka::set_quota(quota)])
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
        .note("Write this in each broker's configuration, and restart the brokers one by one:")
        .line(Line::plain_property("group.share.partition.max.record.locks", locks))
    };
    let sizes = [200, 500, 1_000, 2_000, MOST_LOCKS].into_iter().filter(|&size| size > locks);
    Remedy::growing("more-locks", group, sizes.map(more))
}
