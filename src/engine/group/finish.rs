//! The end of a message's processing: the ledger, its latency, its commit, and the next stage.

use std::cmp::Reverse;

use super::cursor::OffsetRange;
use super::member::Turn;
use super::tally::End;
use crate::engine::excess::{self, Excess};
use crate::engine::log::Tag;
use crate::engine::random;
use crate::engine::topic::Record;
use crate::scenario::settings::Commit;

impl Turn<'_> {
    #[inline(always)]
    pub fn finish(&mut self, piece: OffsetRange, end: End) {
        if piece.len() <= self.core.rules.grain {
            self.finish_bundle(&piece, end);
        } else {
            self.finish_many(piece, end);
        }
        self.let_go(&piece);
    }

    fn finish_many(&mut self, mut piece: OffsetRange, end: End) {
        if end == End::Processed {
            self.finish_together(&mut piece);
        }
        while piece.len() > 0 {
            self.finish_bundle(&piece.split(self.core.rules.grain), end);
        }
    }

    /// One message, or under `grain` several that share a latency.
    #[inline(always)]
    fn finish_bundle(&mut self, piece: &OffsetRange, end: End) {
        let (cursor, rules, tally) =
            (&mut self.core.cursors[piece.slot], &self.core.rules, &mut self.core.tally);
        let (count, middle) = (piece.len(), piece.middle());
        let fresh = cursor.finish(piece.offsets());
        tally.finishes.add(end, fresh, count);
        let topic = &self.shared.topics[cursor.topic];
        let latency = self.member.clock - topic.logs[cursor.partition].time_of(middle);
        if fresh > 0 && end == End::Processed {
            tally.record(topic.tag_of(cursor.partition, middle), latency, fresh);
        }
        let mut work = rules.shared_work.map(|work| &mut self.shared.works[work]);
        let first_time =
            work.as_mut().map_or(fresh, |work| work.finish(cursor, piece.offsets(), end, latency));
        if end != End::Processed {
            return;
        }
        if first_time < count && !rules.idempotent {
            tally.finishes.double_effects += count - first_time;
            work.into_iter().for_each(|work| work.finishes.double_effects += count - first_time);
        }
        if let Some(output) = rules.output.filter(|_| first_time > 0 || !rules.idempotent) {
            self.forward(*piece, output);
        }
    }

    /// The thread is done with these messages, so their offsets may be committed.
    #[inline(always)]
    pub fn let_go(&mut self, piece: &OffsetRange) {
        let rules = &self.core.rules;
        let commits_now =
            rules.commit == Commit::Record && !rules.in_batches && self.member.held.is_empty();
        if rules.queue.is_some() {
            self.release(piece);
            if commits_now {
                self.commit();
            }
        } else if commits_now
            && self.shared.is_broker_up
            && self.core.coordinator.may_commit(self.id)
        {
            let cursor = &mut self.core.cursors[piece.slot];
            if cursor.epoch == piece.epoch {
                (cursor.committed, self.member.last_commit) =
                    (cursor.committed.max(piece.to), self.member.clock);
            }
        }
    }

    /// Sends these messages on to another topic, with their keys and producers.
    pub fn forward(&mut self, piece: OffsetRange, to: usize) {
        let (cursor, at, mut rest) = (&self.core.cursors[piece.slot], self.member.clock, piece);
        while rest.len() > 0 {
            let bundle = rest.split(self.core.rules.grain);
            let (from, partitions) =
                (&self.shared.topics[cursor.topic], self.shared.topics[to].logs.len());
            let tag = from.tag_of(cursor.partition, bundle.from);
            let transit = tag.transit + (at - from.logs[cursor.partition].time_of(bundle.middle()));
            // Without a named key, equal partition counts keep the spread as equal hashes would.
            let partition = match tag.key {
                Tag::NO_KEY if partitions == from.logs.len() => cursor.partition,
                Tag::NO_KEY => random::below(
                    random::scramble(bundle.from ^ (cursor.partition as u64) << 44),
                    partitions,
                ),
                hash => hash as usize % partitions,
            };
            let record = Record { at, partition, tag: Tag { transit, ..tag }, count: bundle.len() };
            if excess::is_full::<Record>(self.shared.topics[to].inbox.len()) {
                return self.shared.excess = Some(Excess::Forwarded(to));
            }
            self.shared.topics[to].inbox.push(Reverse(record));
        }
    }
}
