//! A group and its helpers taken together: a message is done when the first of them finishes it.

use std::collections::BTreeMap;
use std::ops::Range;

use super::episodes::Backlog;
use super::group::{Cursor, End, Finishes, Group};
use super::histogram::Histogram;
use super::ranges::Ranges;
use super::topic::Topic;
use crate::units::Time;

const ALL: Range<u64> = 0..u64::MAX;

/// Unused, and all but free, for a group that nobody helps.
#[derive(Default)]
pub struct Work {
    /// The main group and its helpers; empty if the work is not shared.
    pub groups: Vec<usize>,
    /// What any of them has finished, by topic and partition.
    finished: BTreeMap<(usize, usize), Ranges>,
    pub finishes: Finishes,
    pub latency: Option<Histogram>,
    pub backlog: Backlog,
    pub lost: u64,
}

impl Work {
    pub fn of(groups: Vec<usize>) -> Work {
        Work { groups, ..Work::default() }
    }

    pub fn is_finished(&self, cursor: &Cursor, offset: u64) -> bool {
        self.finished
            .get(&(cursor.topic, cursor.partition))
            .is_some_and(|finished| finished.contains(offset))
    }

    /// Returns how many of the messages no group had finished before.
    pub fn finish(&mut self, cursor: &Cursor, offsets: Range<u64>, end: End, latency: Time) -> u64 {
        let count = offsets.end - offsets.start;
        let fresh =
            self.finished.entry((cursor.topic, cursor.partition)).or_default().insert(offsets);
        self.finishes.add(end, fresh, count);
        if fresh > 0 && end == End::Processed {
            self.latency.get_or_insert_default().record(latency, fresh);
        }
        fresh
    }

    /// Reads the work's gauges, and tells each group which of the messages that it passed over are lost.
    pub fn read_gauges(&mut self, groups: &mut [Group], topics: &[Topic]) {
        self.backlog = Backlog::default();
        self.lost = 0;
        let mut losses = vec![(0, 0); self.groups.len()];
        for &topic in &groups[self.groups[0]].core.rules.topic {
            for (partition, log) in topics[topic].logs.iter().enumerate() {
                let finished = self.finished.entry((topic, partition)).or_default();
                let cursors =
                    || self.groups.iter().map(|&group| groups[group].cursor(topic, partition));
                let (mut open, mut lost) = (Ranges::default(), Ranges::default());
                for cursor in cursors().flatten() {
                    open.add(&cursor.open, 0..log.end());
                    lost.add(&cursor.passed, ALL);
                }
                lost.subtract(&open, ALL);
                lost.subtract(finished, ALL);
                open.subtract(finished, ALL);
                self.backlog.unfinished.add_from(&open, 0, (topic, partition), log);
                self.lost += lost.count();
                for (loss, cursor) in losses
                    .iter_mut()
                    .zip(cursors())
                    .filter_map(|(loss, cursor)| Some((loss, cursor?)))
                {
                    let own: u64 = lost.within(ALL).map(|run| cursor.passed.count_in(run)).sum();
                    *loss = (loss.0 + own, loss.1 + cursor.passed.count() - own);
                }
                // A message waits until any of the groups begins on it.
                for group in self.groups.iter().map(|&group| &groups[group]) {
                    if let Some(cursor) = group.cursor(topic, partition) {
                        open.subtract(&cursor.open, 0..group.waiting_from(cursor));
                    }
                }
                self.backlog.waiting.add_from(&open, 0, (topic, partition), log);
            }
        }
        for (&group, (lost, handed_over)) in self.groups.iter().zip(losses) {
            (groups[group].gauges.lost, groups[group].gauges.handed_over) = (lost, handed_over);
        }
    }
}
