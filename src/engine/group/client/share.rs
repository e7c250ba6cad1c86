//! `KafkaShareConsumer`, 4.2. A poll acknowledges the last poll's records, and then asks for more.

use std::collections::BTreeMap;
use std::ops::Range;

use super::committer::Committer;
use super::link::Link;
use super::round_trip::{self, left_in_segment, message_size};
use super::seam::Client;
use crate::engine::group::ledger::PassCause;
use crate::engine::group::notice::Notice;
use crate::engine::group::pod_spec::PodSpec;
use crate::engine::group::records::{OffsetRange, RecordQueue};
use crate::engine::group::shares::SharePartition;
use crate::engine::ids::{MemberId, PartitionId};
use crate::engine::ranges::Ranges;
use crate::units::Time;

#[derive(Clone)]
pub struct Share {
    member: MemberId,
    /// When one of the member's partitions may next have a record for it.
    due: Time,
    /// The records that the last fetch acquired, and when they reach the member.
    answer: RecordQueue,
    arrives_at: Time,
    /// The partitions of the last poll, each with the records that the application has released.
    unacknowledged: BTreeMap<PartitionId, Ranges>,
    /// How many fetches have brought records. The count rotates the order of the partitions.
    fetches: usize,
}

impl Share {
    pub fn new(member: MemberId) -> Share {
        Share {
            member,
            due: Time::NEVER,
            answer: RecordQueue::default(),
            arrives_at: Time::ZERO,
            unacknowledged: BTreeMap::new(),
            fetches: 0,
        }
    }

    /// Acquires up to `most` records. The partitions share one budget of records and bytes, and their order
    /// rotates.
    fn fetch(&mut self, most: u64, now: Time, link: &mut Link<'_>) {
        let mut partitions = link.shares.assigned(self.member).to_vec();
        let first = self.fetches % partitions.len().max(1);
        partitions.rotate_left(first);
        // This member is not told of locks that others take later, so it looks again when the first could
        // expire.
        self.due = now + link.spec.record_lock_duration.unwrap_or(Time::NEVER);
        let mut records = most;
        let mut bytes = link.spec.fetch_max_bytes;
        for partition in partitions {
            bring_up_to_date(partition, now, link);
            let size = message_size(partition, link);
            let first_new = records_of(partition, link).end();
            let segment_end = first_new.saturating_add(left_in_segment(partition, first_new, link));
            // The first record of an answer is sent however large it is.
            while let most @ 1.. =
                records.min((bytes / size) as u64).max(u64::from(self.answer.is_empty()))
                && let Some((range, is_last)) =
                    self.acquire(partition, most, segment_end, now, link)
            {
                records = if is_last { 0 } else { records - range.len() };
                bytes -= range.len() as f64 * size;
                self.answer.push(range);
            }
            publish(partition, link);
            self.offer(partition, link);
        }
        // Empty fetches do not count, because their number depends on where windows end.
        self.fetches += usize::from(!self.answer.is_empty());
        self.arrives_at = now + round_trip::transfer_time(&self.answer, now, link);
    }

    fn acquire(
        &self,
        partition: PartitionId,
        most: u64,
        segment_end: u64,
        now: Time,
        link: &mut Link<'_>,
    ) -> Option<(OffsetRange, bool)> {
        let window = window(link.spec);
        let until = now + link.spec.record_lock_duration.unwrap_or(Time::NEVER);
        let cursor = link.ledger.cursor(partition);
        let records = link.shares.partition(partition, &link.positions[partition], link.spec);
        let written =
            cursor.no_further_than(link.cluster.log(cursor.at()).end_at(now, records.end()));
        let written = link.positions[partition].readable_until(written).max(records.end());
        let new_until =
            written.min(segment_end).min(records.end().saturating_add(records.room(window)));
        let (offsets, is_last) = records.acquire(self.member, most, new_until, until)?;
        Some((range_of(partition, offsets, link), is_last))
    }

    /// Accepts the records of the last poll that are not released. Returns those that are archived.
    fn acknowledge_poll(&mut self, now: Time, link: &mut Link<'_>) -> Vec<OffsetRange> {
        let mut archived = Vec::new();
        for (partition, released) in std::mem::take(&mut self.unacknowledged) {
            let window = window(link.spec);
            let was_full = records_of(partition, link).room(window) == 0;
            // An acknowledgement is refused once its lock has expired.
            bring_up_to_date(partition, now, link);
            let given_up = records_of(partition, link).acknowledge(self.member, &released);
            archived.extend(given_up.into_iter().map(|offsets| range_of(partition, offsets, link)));
            publish(partition, link);
            if was_full || released.first().is_some() {
                link.notices.push(Notice::Freed(partition, now));
            }
        }
        archived
    }
}

impl Client for Share {
    fn due(&self) -> Time {
        if self.answer.is_empty() { self.due } else { self.arrives_at }
    }

    fn offer(&mut self, partition: PartitionId, link: &mut Link<'_>) {
        let cursor = link.ledger.cursor(partition);
        let log = link.cluster.log(cursor.at());
        let records = link.shares.partition(partition, &link.positions[partition], link.spec);
        self.due = self.due.min(records.redelivery_due());
        let end = link.positions[partition].readable_until(cursor.end(log));
        if records.end() < end && records.room(window(link.spec)) > 0 {
            self.due = self.due.min(log.time_of(records.end()));
        }
    }

    fn begin_poll(
        &mut self,
        _: &mut Committer,
        now: Time,
        link: &mut Link<'_>,
    ) -> Vec<OffsetRange> {
        if link.cluster.is_up() { self.acknowledge_poll(now, link) } else { Vec::new() }
    }

    fn poll(
        &mut self,
        room: u64,
        records: &mut RecordQueue,
        _: &mut Committer,
        now: Time,
        link: &mut Link<'_>,
    ) {
        if self.answer.is_empty() && link.cluster.is_up() {
            self.fetch(room, now, link);
        }
        while now >= self.arrives_at
            && let Some(range) = self.answer.pop()
        {
            self.unacknowledged.entry(range.partition).or_default();
            records.push(range);
        }
    }

    fn acknowledge(&mut self, _: &OffsetRange, _: &mut Committer, _: Time, _: &mut Link<'_>) {}

    fn release(&mut self, range: &OffsetRange) -> bool {
        self.unacknowledged.entry(range.partition).or_default().insert(range.offsets());
        true
    }

    /// The broker releases a member's records when its connection closes.
    fn disconnect(&mut self, now: Time, link: &mut Link<'_>) {
        let on_the_way = std::mem::take(&mut self.answer);
        let partitions = self
            .unacknowledged
            .keys()
            .copied()
            .chain(on_the_way.iter().map(|range| range.partition));
        self.unacknowledged =
            partitions.map(|partition| (partition, Ranges::of(0..u64::MAX))).collect();
        for range in self.acknowledge_poll(now, link) {
            give_up(range.partition, range.offsets(), PassCause::OutOfDeliveries, now, link);
        }
    }

    fn bytes_ahead(&self, link: &Link<'_>) -> f64 {
        round_trip::bytes_of(&self.answer, link)
    }

    fn forget_stale(&mut self, link: &Link<'_>) {
        self.answer.extract(&|range| !link.positions[range.partition].is_source_of(range));
    }

    fn poll_deadline(&self, spec: &PodSpec) -> Time {
        spec.max_poll_interval
    }

    fn revokes_between_polls(&self) -> bool {
        false
    }
}

fn window(spec: &PodSpec) -> u64 {
    spec.partition_max_record_locks.unwrap_or(u64::MAX)
}

fn records_of<'a>(partition: PartitionId, link: &'a mut Link<'_>) -> &'a mut SharePartition {
    link.shares.partition(partition, &link.positions[partition], link.spec)
}

fn range_of(partition: PartitionId, offsets: Range<u64>, link: &Link<'_>) -> OffsetRange {
    let epoch = Some(link.positions[partition].epoch());
    OffsetRange { partition, from: offsets.start, to: offsets.end, epoch, attempt: 0 }
}

/// Expires the partition's overdue locks, and drops the records that retention has deleted.
fn bring_up_to_date(partition: PartitionId, now: Time, link: &mut Link<'_>) {
    for offsets in records_of(partition, link).lapse(now) {
        give_up(partition, offsets, PassCause::OutOfDeliveries, now, link);
    }
    let cursor = link.ledger.cursor(partition);
    let log_start = cursor.no_further_than(link.cluster.log(cursor.at()).start);
    for offsets in records_of(partition, link).drop_deleted(log_start) {
        give_up(partition, offsets, PassCause::DeletedInHand, now, link);
    }
}

fn give_up(
    partition: PartitionId,
    offsets: Range<u64>,
    cause: PassCause,
    now: Time,
    link: &mut Link<'_>,
) {
    let count = link.ledger.pass_over(partition, offsets);
    link.ledger.note_passed(count, cause, now, link.journal);
}

/// Copies the share partition's state into the group's ledger and position.
fn publish(partition: PartitionId, link: &mut Link<'_>) {
    let records = link.shares.partition(partition, &link.positions[partition], link.spec);
    link.ledger.commit(partition, records.start());
    link.ledger.acknowledge_ahead(partition, records.done_ahead());
    link.positions[partition].skip_to(records.end());
}
