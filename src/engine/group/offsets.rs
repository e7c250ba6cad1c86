//! Where a group starts, stops and is moved to, and what retention takes from under it.

use super::cursor::{Cursor, OffsetRange};
use super::{Group, Slot};
use crate::engine::Shared;
use crate::engine::journal::Happening;
use crate::scenario::settings::{OffsetReset, StopAt};
use crate::scenario::values::Position;
use crate::units::Time;

/// An offset for each partition of each of the group's topics. `None` where there is no such place.
pub type Offsets = Vec<Vec<Option<u64>>>;

impl Group {
    /// Where `position` is now, for the group at `index`.
    pub fn locate(
        groups: &[Group],
        index: usize,
        position: Position,
        now: Time,
        shared: &Shared,
    ) -> Offsets {
        let locate = |topic: usize, partition: usize| {
            let log = &shared.topics[topic].logs[partition];
            match position {
                Position::Earliest => Some(log.start),
                Position::Latest => Some(log.end()),
                Position::Ago(time) => Some(log.end_at(now - time - Time::TICK, log.start)),
                Position::Committed(other) => {
                    groups[other].cursor(topic, partition).map(|cursor| cursor.committed)
                }
                Position::StopOf(other) => groups[other]
                    .cursor(topic, partition)
                    .map(|cursor| cursor.stop)
                    .filter(|&stop| stop < u64::MAX),
            }
        };
        let of_topic = |&topic: &usize| {
            (0..shared.topics[topic].logs.len()).map(|partition| locate(topic, partition)).collect()
        };
        groups[index].core.rules.topic.iter().map(of_topic).collect()
    }

    /// Where the group starts when it has no `start_from`, or that names no offset.
    pub fn default_start(&self) -> Position {
        let is_earliest =
            self.runs_from_the_start() || self.core.rules.auto_offset_reset != OffsetReset::Latest;
        if is_earliest { Position::Earliest } else { Position::Latest }
    }

    pub fn runs_from_the_start(&self) -> bool {
        self.core.rules.start == Default::default()
    }

    pub fn start(&mut self, offsets: &Offsets, fallback: &Offsets, now: Time, shared: &mut Shared) {
        self.has_started = true;
        for (nth, topic) in self.core.rules.topic.clone().into_iter().enumerate() {
            for (partition, log) in shared.topics[topic].logs.iter().enumerate() {
                let first = offsets[nth][partition]
                    .or(fallback[nth][partition])
                    .unwrap_or(log.start)
                    .max(log.start);
                let stop =
                    if self.core.rules.stop_at == StopAt::Snapshot { log.end() } else { u64::MAX };
                self.add_cursor(Cursor::new(topic, partition, first, stop));
            }
        }
        self.core.coordinator.set_topics(self.known_slots(), now);
        self.known_cursors = self.core.cursors.len();
        if self.runs_from_the_start() {
            self.reconcile(Time::ZERO, now);
            self.core.coordinator.settle();
        } else {
            shared.journal.note(now, Happening::Start, &self.core.name, "");
            self.reconcile(self.core.rules.startup, now);
        }
        self.act_on_news(now, shared);
    }

    fn add_cursor(&mut self, cursor: Cursor) {
        self.slots[cursor.topic].push(self.core.cursors.len());
        self.core.cursors.push(cursor);
        self.mark_behind(self.core.cursors.len() - 1);
    }

    /// Each topic's partitions, with topics in the order of their names as Kafka's assignors take them.
    fn known_slots(&self) -> Vec<Vec<Slot>> {
        self.topics_by_name.iter().map(|&topic| self.slots[topic].clone()).collect()
    }

    /// Counts added partitions as the group's job. Returns whether there are any that it cannot read yet.
    pub fn count_new_partitions(&mut self, shared: &Shared) -> bool {
        for topic in self
            .core
            .rules
            .topic
            .clone()
            .into_iter()
            .filter(|_| self.has_started)
            .collect::<Vec<_>>()
        {
            let stop = if self.has_fixed_stop() { 0 } else { u64::MAX };
            for partition in self.slots[topic].len()..shared.topics[topic].logs.len() {
                let mut cursor = Cursor::new(topic, partition, 0, stop);
                cursor.is_new = true;
                self.add_cursor(cursor);
            }
        }
        self.known_cursors < self.core.cursors.len()
    }

    /// The group's metadata now shows the added partitions, so it rebalances.
    pub fn learn_partitions(&mut self, now: Time) {
        self.known_cursors = self.core.cursors.len();
        self.core.coordinator.set_topics(self.known_slots(), now);
    }

    /// An added partition has no commit, so `auto_offset_reset` applies.
    pub(super) fn open_if_new(&mut self, slot: Slot, now: Time, shared: &mut Shared) {
        let cursor = &mut self.core.cursors[slot];
        if cursor.is_new {
            cursor.is_stalled = self.core.rules.auto_offset_reset == OffsetReset::Stop;
            cursor.is_new = cursor.is_stalled;
            if self.core.rules.auto_offset_reset == OffsetReset::Latest {
                cursor.committed = shared.log_of(cursor).end_at(now, 0).min(cursor.stop);
                cursor.restart();
                let count = cursor.pass_over(0..cursor.committed);
                self.core.note_passed(
                    count,
                    "written to a new partition before the group read it",
                    now,
                    &mut shared.journal,
                );
            }
        }
    }

    pub fn reset(&mut self, offsets: &Offsets, now: Time, shared: &mut Shared) {
        let (mut moved, mut passed) = (0, 0);
        for (&topic, offsets) in self.core.rules.topic.clone().iter().zip(offsets) {
            for (slot, offset) in self.slots[topic].clone().into_iter().zip(offsets) {
                let cursor = &mut self.core.cursors[slot];
                let log = shared.log_of(cursor);
                let Some(offset) = offset.map(|offset| offset.max(log.start).min(cursor.stop))
                else {
                    continue;
                };
                (cursor.committed, cursor.is_new) = (offset, false);
                cursor.restart();
                cursor.reopen_from(offset);
                cursor.note_begun(offset);
                (moved, passed) = (moved + 1, passed + cursor.pass_over(0..offset));
                self.mark_behind(slot);
            }
        }
        for member in &mut self.members {
            let is_stale = |piece: &OffsetRange| {
                piece.epoch != OffsetRange::REQUEUED
                    && piece.epoch != self.core.cursors[piece.slot].epoch
            };
            member.fetcher.purge(&self.core.cursors);
            let dropped = [member.batch.extract(is_stale), member.queue.extract(is_stale)].concat();
            self.core.drop_pieces(dropped, now, shared);
            member.is_paused &= !member.queue.is_empty();
        }
        (0..self.core.cursors.len()).for_each(|slot| self.offer(slot, shared));
        self.prod_all(now);
        let detail = if moved > 0 {
            "offsets are moved"
        } else {
            "nothing is moved: the position does not exist yet"
        };
        shared.journal.note(now, Happening::Reset, &self.core.name, detail);
        self.core.note_passed(passed, "passed over by the reset", now, &mut shared.journal);
    }

    /// Retention has shortened these partitions. What is already fetched is still delivered.
    pub fn lose_deleted(
        &mut self,
        topic: usize,
        partitions: &[usize],
        now: Time,
        shared: &mut Shared,
    ) {
        let mut count = 0;
        for &slot in partitions.iter().filter_map(|&partition| self.slots[topic].get(partition)) {
            let cursor = &mut self.core.cursors[slot];
            count += cursor.pass_over(cursor.fetched..shared.log_of(cursor).start);
        }
        self.core.note_passed(count, "deleted before they were read", now, &mut shared.journal);
    }

    fn has_fixed_stop(&self) -> bool {
        self.core.cursors.first().is_some_and(|cursor| cursor.stop < u64::MAX)
    }

    /// Fixes a `caught-up` group's end once it is there, and shuts down a group that is done.
    pub fn stop_if_done(&mut self, is_caught_up: bool, now: Time, shared: &mut Shared) {
        if self.core.rules.stop_at == StopAt::Never || !self.has_started || self.has_stopped {
            return;
        }
        if !self.has_fixed_stop() && self.core.pods.running > 0 && is_caught_up {
            for cursor in &mut self.core.cursors {
                cursor.stop = shared.log_of(cursor).end();
                cursor.open.remove(cursor.stop..u64::MAX);
            }
        }
        if self.has_fixed_stop() && self.gauges.backlog.unfinished.count == 0 {
            self.has_stopped = true;
            self.core.pods.due = Some(now);
            shared.journal.note(now, Happening::Stop, &self.core.name, "its work is done");
        }
    }
}
