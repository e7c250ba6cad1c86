//! Fetching as the 4.x Java client does it from one broker: a chunk from each partition that has
//! data, and no new request until all chunks have been handed out.

use std::ops::Range;

use super::Slot;
use super::cursor::{Cursor, OffsetRange};
use super::member::Turn;
use super::record_queue::RecordQueue;
use super::rules::Rules;
use crate::engine::log::Log;
use crate::engine::min_heap::MinHeap;
use crate::scenario::settings::OffsetReset;
use crate::units::Time;

/// `fetch.max.wait.ms`: after this long the broker answers a fetch with nothing.
const MAX_WAIT: Time = Time::millis(500);
/// RocketMQ stops pulling from a queue with more messages cached, or a wider span of offsets.
const ROCKETMQ_CACHED: u64 = 1_000;
const ROCKETMQ_SPAN: u64 = 2_000;

#[derive(Default)]
pub struct Fetcher {
    /// The partitions with unfetched messages, by the time of the first. Idle ones cost nothing.
    ready: MinHeap<(Time, Slot)>,
    pub buffer: RecordQueue,
    /// When the outstanding fetch was sent. Its answer is worked out when it is needed.
    pub sent_at: Option<Time>,
    turns: u64,
    answered: Vec<Slot>,
}

/// What a fetch asks of one partition.
pub struct Request {
    pub offsets: Range<u64>,
    /// When the broker answers.
    pub at: Time,
    /// The bytes that the whole answer has room for, and whether it is still empty.
    pub budget: f64,
    pub is_first: bool,
}

impl Request {
    /// The broker holds a fetch until the `first` message comes. If it gives up, one is sent `now`.
    #[inline(always)]
    pub fn answered_at(sent_at: Option<Time>, first: Time, now: Time) -> Time {
        sent_at.filter(|&sent| first <= sent + MAX_WAIT).map_or(now, |sent| sent.max(first))
    }

    /// Where the answer ends.
    #[inline(always)]
    pub fn answer(&self, log: &Log, message_size: f64, rules: &Rules) -> u64 {
        let Range { start: from, end: last } = self.offsets;
        // A bundle is seen whole as soon as its first message is.
        let whole = if rules.grain > 1 { from + rules.grain } else { from };
        let end = if whole >= last { last } else { log.end_at(self.at, whole).min(last) };
        // The first message of an answer is sent however large it is.
        let (room, waiting) =
            (rules.max_partition_fetch_bytes.min(self.budget), end.saturating_sub(from));
        let fitting = if waiting as i64 as f64 * message_size <= room {
            waiting
        } else {
            ((room / message_size) as u64).max(u64::from(self.is_first))
        };
        end.min(
            from + if rules.is_rocketmq { fitting.min(rules.max_poll_records) } else { fitting },
        )
    }
}

impl Fetcher {
    #[inline]
    pub fn next_arrival(&self) -> Time {
        if self.buffer.is_empty() {
            self.first_ready().map_or(Time::NEVER, |ready| ready.0)
        } else {
            Time::ZERO
        }
    }

    #[inline]
    pub fn first_ready(&self) -> Option<(Time, Slot)> {
        self.ready.first().copied()
    }

    #[inline]
    pub fn send_if_drained(&mut self, now: Time) {
        self.sent_at = self.buffer.is_empty().then_some(now);
    }

    /// Puts a partition in line for fetching, if it has unfetched messages.
    #[inline(always)]
    pub fn list(&mut self, slot: Slot, cursor: &mut Cursor, log: &Log, is_rocketmq: bool) {
        if cursor.is_listed || cursor.is_stalled || cursor.fetched >= cursor.end(log) {
            return;
        }
        if is_rocketmq {
            let span = cursor.fetched - cursor.in_hand.first().unwrap_or(cursor.delivered);
            let cached = cursor.in_hand.count() + cursor.fetched - cursor.delivered;
            if cached > ROCKETMQ_CACHED || span > ROCKETMQ_SPAN {
                return;
            }
        }
        cursor.is_listed = true;
        self.ready.push((log.time_of(cursor.fetched), slot));
    }

    /// For a member with one partition, which has gone past all that was fetched.
    pub fn forget_sole_partition(&mut self) {
        self.ready.pop();
        while self.buffer.take(u64::MAX).is_some() {}
        self.sent_at = None;
    }

    /// Drops what it holds of the partitions that have restarted.
    pub fn purge(&mut self, cursors: &[Cursor]) {
        self.ready.retain(|ready| cursors[ready.1].is_listed);
        self.buffer.extract(|piece| piece.epoch != cursors[piece.slot].epoch);
        self.sent_at = None;
    }
}

impl Turn<'_> {
    #[inline(always)]
    pub fn list(&mut self, slot: Slot) {
        let cursor = &mut self.core.cursors[slot];
        self.member.fetcher.list(
            slot,
            cursor,
            self.shared.log_of(cursor),
            self.core.rules.is_rocketmq,
        );
    }

    /// Fills the buffer with the answer to the outstanding fetch, or to one sent now.
    #[inline]
    pub fn fetch(&mut self, now: Time) {
        let fetcher = &mut self.member.fetcher;
        let Some((first, slot)) = fetcher.first_ready().filter(|ready| ready.0 <= now) else {
            return;
        };
        let at = Request::answered_at(fetcher.sent_at, first, now);
        let mut budget = self.core.rules.fetch_max_bytes;
        fetcher.ready.pop();
        if fetcher.first_ready().is_none_or(|second| second.0 > at) {
            return self.fetch_partition(slot, at, &mut budget);
        }
        let mut answered = std::mem::take(&mut fetcher.answered);
        answered.push(slot);
        while let Some((_, slot)) = fetcher.first_ready().filter(|ready| ready.0 <= at) {
            fetcher.ready.pop();
            answered.push(slot);
        }
        answered.sort_unstable_by_key(|&slot| (self.core.cursors[slot].fetch_turn, slot));
        answered.drain(..).for_each(|slot| self.fetch_partition(slot, at, &mut budget));
        self.member.fetcher.answered = answered;
    }

    /// Adds a partition's part to the answer, and puts the partition back in line.
    #[inline(always)]
    fn fetch_partition(&mut self, slot: Slot, at: Time, budget: &mut f64) {
        let cursor = &self.core.cursors[slot];
        if cursor.fetched < self.shared.log_of(cursor).start {
            self.reset_out_of_range(slot);
        }
        let (cursor, rules, fetcher) =
            (&mut self.core.cursors[slot], &self.core.rules, &mut self.member.fetcher);
        let (log, size) =
            (self.shared.log_of(cursor), self.shared.topics[cursor.topic].rules.message_size);
        let from = cursor.fetched;
        let is_first = fetcher.buffer.is_empty();
        let request = Request { offsets: from..cursor.end(log), at, budget: *budget, is_first };
        let to = request.answer(log, size, rules);
        if to > from && !cursor.is_stalled {
            *budget -= (to - from) as f64 * size;
            fetcher.turns += 1;
            (cursor.fetched, cursor.fetch_turn) = (to, fetcher.turns);
            fetcher.buffer.push(OffsetRange { slot, from, to, epoch: cursor.epoch, attempt: 0 });
        }
        cursor.is_listed = false;
        fetcher.list(slot, cursor, log, rules.is_rocketmq);
    }

    #[cold]
    fn reset_out_of_range(&mut self, slot: Slot) {
        let (cursor, now) = (&mut self.core.cursors[slot], self.member.clock);
        let (log, from) = (self.shared.log_of(cursor), cursor.fetched);
        let (to, why) = match self.core.rules.auto_offset_reset {
            OffsetReset::Earliest => (log.start, "deleted before they were read"),
            OffsetReset::Latest => (log.end_at(now, log.start), "skipped by the reset to `latest`"),
            OffsetReset::Stop => return cursor.is_stalled = true,
        };
        let to = to.min(cursor.stop);
        (cursor.fetched, cursor.delivered) = (to, to);
        cursor.note_begun(to);
        let count = cursor.pass_over(from..to);
        self.core.note_passed(count, why, now, &mut self.shared.journal);
        self.mark_uncommitted(slot);
    }
}
