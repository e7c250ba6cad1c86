//! Fetching from one broker: a range from each partition that has data, and no new request until
//! all of them have been handed out.

use std::marker::PhantomData;

use super::barrier::Obstacle;
use super::committer::Committer;
use super::link::Link;
use super::position::Position;
use super::quota::Quota;
use super::round_trip::{self, bytes_of, left_in_segment, message_size, written_by};
use crate::engine::group::ledger::PassCause;
use crate::engine::group::pod_spec::PodSpec;
use crate::engine::group::records::{OffsetRange, RecordQueue};
use crate::engine::ids::PartitionId;
use crate::engine::min_heap::MinHeap;
use crate::scenario::settings::OffsetReset;
use crate::units::Time;

/// The broker answers a fetch with nothing after this long (`fetch.max.wait.ms`). A constant is enough where
/// fetches take no time, because the value then hardly affects results.
const MAX_WAIT: Time = Time::millis(500);

/// A client's limits on its fetches, other than their size in bytes.
pub trait FlowControl {
    /// The most records that one fetch takes from a partition.
    fn most_records(spec: &PodSpec) -> u64;

    fn may_fetch(position: &Position) -> bool;
}

/// Limits a fetch only by its bytes. `max.poll.records` has no effect on a fetch.
#[derive(Clone, Default)]
pub struct BytesOnly;

impl FlowControl for BytesOnly {
    #[inline(always)]
    fn most_records(_: &PodSpec) -> u64 {
        u64::MAX
    }

    #[inline(always)]
    fn may_fetch(_: &Position) -> bool {
        true
    }
}

#[derive(Clone, Default)]
pub struct Fetcher<F> {
    /// The partitions with unfetched records, ordered by when the first such record was written. A partition
    /// in this heap is called *listed*. Idle partitions are not listed, and cost nothing.
    ready: MinHeap<(Time, PartitionId)>,
    buffer: RecordQueue,
    /// When the outstanding fetch was sent. Its answer is worked out when it is needed.
    sent_at: Option<Time>,
    /// Until this time the broker holds or throttles the fetch, or the answer is on its way.
    busy_until: Time,
    /// Whether the broker holds the fetch for `fetch_min_bytes`. A new record may then end the wait sooner.
    is_held: bool,
    /// How many ranges the fetcher has fetched. The count gives each partition its place in the fetch order.
    turns: u64,
    /// The partitions of one answer. Kept to save allocations.
    answered: Vec<PartitionId>,
    flow_control: PhantomData<F>,
}

impl<F: FlowControl> Fetcher<F> {
    /// The earliest moment at which a poll may return a record.
    #[inline(always)]
    pub fn due(&self) -> Time {
        if self.buffer.is_empty() {
            self.ready.first().map_or(Time::NEVER, |ready| ready.0.max(self.busy_until))
        } else {
            self.busy_until
        }
    }

    /// The partitions that have unfetched records.
    pub fn listed(&self) -> impl Iterator<Item = PartitionId> {
        self.ready.iter().map(|ready| ready.1)
    }

    /// The partition of the first buffered record, or else the listed partition with the oldest record.
    #[inline(always)]
    pub fn next_partition(&self) -> Option<PartitionId> {
        let buffered = self.buffer.front().map(|range| range.partition);
        buffered.or(self.ready.first().map(|ready| ready.1))
    }

    pub fn has_buffered(&self) -> bool {
        !self.buffer.is_empty()
    }

    pub fn buffered_bytes(&self, link: &Link<'_>) -> f64 {
        bytes_of(&self.buffer, link)
    }

    pub fn sent_at(&self) -> Option<Time> {
        self.sent_at
    }

    pub fn turns(&self) -> u64 {
        self.turns
    }

    /// Lists a partition for fetching, if it has unfetched records.
    #[inline(always)]
    pub fn offer(&mut self, partition: PartitionId, link: &mut Link<'_>) {
        if self.is_held {
            self.busy_until = Time::ZERO;
        }
        let position = &mut link.positions[partition];
        let cursor = link.ledger.cursor(partition);
        let log = link.cluster.log(cursor.at());
        let has_more = position.fetched() < position.readable_until(cursor.end(log));
        if has_more && !position.is_listed() && F::may_fetch(position) {
            position.set_listed(true);
            self.ready.push((log.time_of(position.fetched()), partition));
        }
    }

    /// Moves up to `room` records from the buffer, fetching first if it is empty.
    #[inline(always)]
    pub fn poll(
        &mut self,
        room: u64,
        records: &mut RecordQueue,
        committer: &mut Committer,
        now: Time,
        link: &mut Link<'_>,
    ) {
        if link.spec.fetches_take_time {
            if !self.await_answer(committer, now, link) {
                return;
            }
        } else if self.buffer.is_empty() && link.cluster.is_up() {
            self.fetch_at_once(committer, now, link);
        }
        self.hand_out(room, records, committer, now, link);
    }

    /// Sends a fetch if none is under way. Returns whether the buffer holds an answer that has come by `now`.
    pub fn await_answer(
        &mut self,
        committer: &mut Committer,
        now: Time,
        link: &mut Link<'_>,
    ) -> bool {
        let may_be_answered = self.is_held || now >= self.busy_until;
        if self.buffer.is_empty() && may_be_answered && link.cluster.is_up() {
            self.fetch_in_time(committer, now, link);
        }
        !self.buffer.is_empty() && now >= self.busy_until
    }

    /// Empties the buffer. The next fetch is sent at `next_at`.
    pub fn take_answer(&mut self, next_at: Time) -> RecordQueue {
        self.sent_at = Some(next_at);
        std::mem::take(&mut self.buffer)
    }

    /// Drops the buffered records and the `earlier` ones, so that all of them are fetched again.
    pub fn give_back(&mut self, earlier: &RecordQueue, link: &mut Link<'_>) {
        let buffer = std::mem::take(&mut self.buffer);
        let mut partitions: Vec<_> = self.ready.drain().map(|ready| ready.1).collect();
        for range in earlier.iter().chain(buffer.iter()) {
            link.positions[range.partition].unfetch(range);
            partitions.push(range.partition);
        }
        partitions.iter().for_each(|&partition| link.positions[partition].set_listed(false));
        partitions.iter().for_each(|&partition| self.offer(partition, link));
        self.sent_at = None;
    }

    /// Moves up to `room` records from the buffer.
    #[inline(always)]
    pub fn hand_out(
        &mut self,
        mut room: u64,
        records: &mut RecordQueue,
        committer: &mut Committer,
        now: Time,
        link: &mut Link<'_>,
    ) {
        while let Some(range) = self.buffer.take(room) {
            room -= range.len();
            deliver(&range, committer, link);
            records.push(range);
        }
        self.sent_at = self.buffer.is_empty().then_some(now);
    }

    /// Empties the fetcher after a shortcut has polled in its place. The caller must then give each partition
    /// that was listed to [`Fetcher::pass`].
    pub fn restart(&mut self, sent_at: Option<Time>, turns: u64) {
        self.ready.clear();
        while self.buffer.pop().is_some() {}
        self.sent_at = sent_at;
        self.turns = turns;
    }

    /// Marks the partition's next `count` records as fetched and polled, and returns them.
    pub fn pass(
        &mut self,
        partition: PartitionId,
        count: u64,
        turn: u64,
        link: &mut Link<'_>,
    ) -> OffsetRange {
        let position = &mut link.positions[partition];
        position.skip_to(position.delivered());
        let range = position.fetch(partition, position.delivered() + count, turn);
        position.deliver(range.to);
        position.set_listed(false);
        self.offer(partition, link);
        range
    }

    /// Drops what the fetcher holds of the partitions that have moved, been reset or got a barrier.
    pub fn forget_stale(&mut self, link: &Link<'_>) {
        self.ready.retain(|ready| link.positions[ready.1].is_listed());
        self.buffer.extract(&|range| !link.positions[range.partition].awaits(range));
        self.sent_at = None;
    }

    /// Fills the buffer with the answer to the outstanding fetch, or to one sent now.
    #[inline(always)]
    fn fetch_at_once(&mut self, committer: &mut Committer, now: Time, link: &mut Link<'_>) {
        let Some(&(first_at, _)) = self.ready.first().filter(|ready| ready.0 <= now) else {
            return;
        };
        let at = answered_at(self.sent_at, first_at, now);
        self.fill(at, link.spec.fetch_max_bytes, committer, now, link);
    }

    /// Fills the buffer if the broker has answered by `now`. The answer may then still be on its way.
    fn fetch_in_time(&mut self, committer: &mut Committer, now: Time, link: &mut Link<'_>) {
        let sent_at = *self.sent_at.get_or_insert(now);
        let Some(&(first_at, _)) = self.ready.first().filter(|ready| ready.0 <= now) else {
            return;
        };
        let spec = link.spec;
        let sent_at = round_trip::last_sent(sent_at, first_at, now, spec);
        self.sent_at = Some(sent_at);
        let at = round_trip::answered_at(sent_at, first_at, self.listed(), link);
        self.is_held = at > now;
        if self.is_held {
            self.busy_until = at;
            return;
        }
        let quota = spec.quota;
        let room = spec.fetch_max_bytes.min(quota.map_or(f64::MAX, Quota::largest_fetch));
        self.fill(at, room, committer, now, link);
        let bytes = self.buffered_bytes(link);
        match quota.and_then(|rate| link.quota.charge(bytes, rate, now)) {
            Some(throttle) => {
                self.give_back(&RecordQueue::default(), link);
                self.busy_until = now + throttle;
            }
            None => self.busy_until = at + round_trip::transfer_time(&self.buffer, at, link),
        }
    }

    /// Adds the answer that the broker gives at time `at` to the buffer, up to `room` bytes.
    #[inline(always)]
    fn fill(
        &mut self,
        at: Time,
        mut room: f64,
        committer: &mut Committer,
        now: Time,
        link: &mut Link<'_>,
    ) {
        self.answer_those_ready_by(at, committer, now, link);
        for index in 0..self.answered.len() {
            let partition = self.answered[index];
            let spec = link.spec;
            let mut count = written_by(at, partition, link);
            if link.is_blurred(partition) {
                // A bundle takes records before they are written, because waiting for its last record would
                // show as lag. It takes none that are written after the window's end or the next timed
                // commit.
                let share = spec.most_unwritten / self.answered.len() as u64;
                let until = committer.no_later_than_timer(link.window.end, now);
                count =
                    written_by(until, partition, link).min(count + share.min(spec.grain.bundle()));
            }
            count = count.min(F::most_records(spec));
            let size = message_size(partition, link);
            let bytes = spec.max_partition_fetch_bytes.min(room);
            if count as i64 as f64 * size > bytes {
                // The first record of an answer is sent however large it is.
                let fitting = ((bytes / size) as u64).max(u64::from(self.buffer.is_empty()));
                count = count.min(fitting);
            }
            count =
                count.min(left_in_segment(partition, link.positions[partition].fetched(), link));
            room -= count as i64 as f64 * size;
            self.take(partition, count, link);
        }
    }

    /// Fills an empty buffer as many fetches would: with about `records` records that are written by `until`,
    /// in equal shares from the partitions.
    #[inline(always)]
    pub fn fetch_evenly(
        &mut self,
        records: u64,
        until: Time,
        committer: &mut Committer,
        now: Time,
        link: &mut Link<'_>,
    ) {
        if !self.buffer.is_empty() {
            return;
        }
        self.answer_those_ready_by(until, committer, now, link);
        for index in 0..self.answered.len() {
            let partition = self.answered[index];
            let share = records.div_ceil(self.answered.len() as u64);
            self.take(partition, written_by(until, partition, link).min(share), link);
        }
    }

    /// Puts the partitions that have a record by `time` into `answered`, in fetch order. Applies
    /// `auto_offset_reset` to those whose position retention has deleted.
    #[inline(always)]
    fn answer_those_ready_by(
        &mut self,
        time: Time,
        committer: &mut Committer,
        now: Time,
        link: &mut Link<'_>,
    ) {
        self.answered.clear();
        while let Some((_, partition)) = self.ready.pop_if(|ready| ready.0 <= time) {
            self.answered.push(partition);
        }
        if self.answered.len() > 1 {
            self.answered.sort_unstable_by_key(|&partition| {
                (link.positions[partition].fetch_turn(), partition)
            });
        }
        for &partition in &self.answered {
            let log = link.cluster.log(link.ledger.cursor(partition).at());
            if link.positions[partition].fetched() < log.start {
                reset_out_of_range(partition, now, link);
                if link.positions[partition].barrier(Obstacle::NoOffset).is_none() {
                    committer.mark(partition, link);
                }
            }
        }
    }

    /// Adds a partition's next `count` records to the buffer, and lists the partition again if it has more.
    #[inline(always)]
    fn take(&mut self, partition: PartitionId, count: u64, link: &mut Link<'_>) {
        let position = &mut link.positions[partition];
        if count > 0 {
            self.turns += 1;
            self.buffer.push(position.fetch(partition, position.fetched() + count, self.turns));
        }
        position.set_listed(false);
        self.offer(partition, link);
    }
}

/// Marks these records as returned by a poll.
#[inline(always)]
pub fn deliver(range: &OffsetRange, committer: &mut Committer, link: &mut Link<'_>) {
    let position = &mut link.positions[range.partition];
    position.deliver(range.to);
    if link.spec.queue.is_some() {
        position.hold(range);
    }
    committer.mark(range.partition, link);
}

/// When the broker answers a fetch, if the first record is written at `first_at`. The broker holds the fetch
/// until then. If no fetch is outstanding, or its wait ran out first, a fetch is sent and answered `now`.
#[inline(always)]
pub fn answered_at(sent_at: Option<Time>, first_at: Time, now: Time) -> Time {
    match sent_at {
        Some(sent_at) if first_at <= sent_at + MAX_WAIT => sent_at.max(first_at),
        _ => now,
    }
}

/// Retention has deleted the offset that a fetch asks for, so `auto_offset_reset` applies.
#[cold]
pub fn reset_out_of_range(partition: PartitionId, now: Time, link: &mut Link<'_>) {
    let position = &mut link.positions[partition];
    let cursor = link.ledger.cursor(partition);
    let log = link.cluster.log(cursor.at());
    let (to, cause) = match link.spec.auto_offset_reset {
        OffsetReset::Earliest => (log.start, PassCause::Deleted),
        OffsetReset::Latest => (log.end_at(now, log.start), PassCause::ResetToLatest),
        OffsetReset::Stop => {
            position.set_barrier(Obstacle::NoOffset, Some(0));
            return;
        }
    };
    let skipped = position.fetched()..cursor.no_further_than(to);
    if position.delivered() < position.fetched() {
        // Records that the client has fetched ahead are still delivered.
        position.fetch(partition, skipped.end, position.fetch_turn());
    } else {
        position.skip_to(skipped.end);
        link.ledger.begin(partition, skipped.end);
    }
    let count = link.ledger.pass_over(partition, skipped);
    link.ledger.note_passed(count, cause, now, link.journal);
}
