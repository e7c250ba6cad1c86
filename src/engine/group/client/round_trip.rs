//! What a fetch waits for: data at the broker, the network, and reads of cold messages.

use super::link::Link;
use crate::engine::group::pod_spec::PodSpec;
use crate::engine::group::records::{OffsetRange, RecordQueue};
use crate::engine::ids::PartitionId;
use crate::units::Time;

/// When the client sent the fetch that finds the record written at `first_at`. Any earlier fetches since
/// `sent_at` came back empty.
pub fn last_sent(sent_at: Time, first_at: Time, now: Time, spec: &PodSpec) -> Time {
    if first_at <= sent_at + spec.fetch_max_wait {
        return sent_at;
    }
    if now > first_at {
        // The poll thread has been busy, and sends its next fetch only now.
        return now;
    }
    let cycle = (spec.fetch_max_wait + spec.fetch_time).max(Time::TICK);
    (first_at - spec.fetch_max_wait).next_beat(sent_at, cycle)
}

/// When the broker answers: once these partitions hold `fetch_min_bytes`, or the fetch's wait is over.
pub fn answered_at(
    sent_at: Time,
    first_at: Time,
    partitions: impl Iterator<Item = PartitionId>,
    link: &Link<'_>,
) -> Time {
    let spec = link.spec;
    let mut early = sent_at.max(first_at);
    if spec.fetch_min_bytes <= 1.0 {
        return early;
    }
    let partitions: Vec<_> = partitions.collect();
    let is_enough = |time: Time| {
        let bytes = |&partition: &PartitionId| {
            written_by(time, partition, link) as f64 * message_size(partition, link)
        };
        let counted =
            partitions.iter().map(|partition| bytes(partition).min(spec.max_partition_fetch_bytes));
        counted.sum::<f64>() >= spec.fetch_min_bytes
    };
    let mut late = sent_at + spec.fetch_max_wait;
    if !is_enough(late) {
        return late.max(early);
    }
    while early < late {
        let middle = Time(early.0.midpoint(late.0));
        if is_enough(middle) {
            late = middle;
        } else {
            early = middle + Time::TICK;
        }
    }
    early
}

/// How long an answer takes to reach the member, if the broker begins to send it at time `at`.
pub fn transfer_time(answer: &RecordQueue, at: Time, link: &Link<'_>) -> Time {
    let cold_seconds = |range: &OffsetRange| {
        let place = link.ledger.cursor(range.partition).at();
        let topic = &link.cluster.topics[place.topic].rules;
        let warm_from = link.cluster.log(place).end_at(at - topic.cold_after?, range.from);
        let cold = warm_from.min(range.to) - range.from;
        Some(cold as f64 * topic.message_size / topic.cold_read_rate?)
    };
    link.spec.fetch_time + Time::from_seconds(answer.iter().filter_map(cold_seconds).sum())
}

pub fn bytes_of(records: &RecordQueue, link: &Link<'_>) -> f64 {
    records.iter().map(|range| range.len() as f64 * message_size(range.partition, link)).sum()
}

#[inline(always)]
pub fn message_size(partition: PartitionId, link: &Link<'_>) -> f64 {
    link.cluster.topics[link.ledger.cursor(partition).at().topic].rules.message_size
}

/// How many records that may be fetched from the partition are written by `time`.
#[inline(always)]
pub fn written_by(time: Time, partition: PartitionId, link: &Link<'_>) -> u64 {
    let position = &link.positions[partition];
    let cursor = link.ledger.cursor(partition);
    let end = link.cluster.log(cursor.at()).end_at(time, position.fetched());
    position.readable_until(cursor.no_further_than(end)).saturating_sub(position.fetched())
}

/// The most records that a fetch from `offset` can get, since the broker reads from one segment at a
/// time (`LocalLog.read`).
#[inline(always)]
pub fn left_in_segment(partition: PartitionId, offset: u64, link: &mut Link<'_>) -> u64 {
    let at = link.ledger.cursor(partition).at();
    let topic = &mut link.cluster.topics[at.topic];
    topic.logs[at.partition].left_in_segment(offset, &topic.rules).unwrap_or(u64::MAX)
}
