//! A group and its helpers taken together: a message is done when the first of them finishes it.

use std::collections::BTreeMap;
use std::ops::Range;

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
    /// By topic and partition.
    lanes: BTreeMap<(usize, usize), Lane>,
    pub finishes: Finishes,
    pub latency: Option<Histogram>,
    pub backlog: u64,
    pub age: Time,
    pub lost: u64,
    peak: (u64, Time),
    has_waited_long: bool,
}

#[derive(Default)]
struct Lane {
    finished: Ranges,
    cleared_at: Option<Time>,
    is_waiting: bool,
}

impl Work {
    pub fn of(groups: Vec<usize>) -> Work {
        Work { groups, ..Work::default() }
    }

    pub fn is_finished(&self, cursor: &Cursor, offset: u64) -> bool {
        self.lanes
            .get(&(cursor.topic, cursor.partition))
            .is_some_and(|lane| lane.finished.contains(offset))
    }

    /// Returns how many of the messages no group had finished before.
    pub fn finish(&mut self, cursor: &Cursor, offsets: Range<u64>, end: End, latency: Time) -> u64 {
        let count = offsets.end - offsets.start;
        let fresh = self
            .lanes
            .entry((cursor.topic, cursor.partition))
            .or_default()
            .finished
            .insert(offsets);
        self.finishes.add(end, fresh, count);
        if fresh > 0 && end == End::Processed {
            self.latency.get_or_insert_default().record(latency, fresh);
        }
        fresh
    }

    /// Reads the work's gauges, and tells each group which of the messages that it passed over are lost.
    pub fn read_gauges(&mut self, groups: &mut [Group], topics: &[Topic], since: Time, now: Time) {
        (self.backlog, self.age, self.lost) = (0, Time::ZERO, 0);
        let mut losses = vec![(0, 0); self.groups.len()];
        for &topic in &groups[self.groups[0]].core.rules.topic {
            for (partition, log) in topics[topic].logs.iter().enumerate() {
                let lane = self.lanes.entry((topic, partition)).or_default();
                let cursors =
                    || self.groups.iter().map(|&group| groups[group].cursor(topic, partition));
                let (mut open, mut lost) = (Ranges::default(), Ranges::default());
                for cursor in cursors().flatten() {
                    open.add(&cursor.open, 0..log.end());
                    lost.add(&cursor.passed, ALL);
                }
                lost.subtract(&open, ALL);
                lost.subtract(&lane.finished, ALL);
                open.subtract(&lane.finished, ALL);
                self.backlog += open.count();
                self.lost += lost.count();
                self.age =
                    self.age.max(open.first().map_or(Time::ZERO, |first| now - log.time_of(first)));
                for (loss, cursor) in losses
                    .iter_mut()
                    .zip(cursors())
                    .filter_map(|(loss, cursor)| Some((loss, cursor?)))
                {
                    let own: u64 = lost.within(ALL).map(|run| cursor.passed.count_in(run)).sum();
                    *loss = (loss.0 + own, loss.1 + cursor.passed.count() - own);
                }
                // A group that reached the log's end within this step has none of its share waiting.
                for cursor in cursors().flatten() {
                    let has_cleared = cursor.last_clear.is_some_and(|at| at > since);
                    open.subtract(
                        &cursor.open,
                        0..if has_cleared { u64::MAX } else { cursor.begun },
                    );
                }
                lane.is_waiting = !open.is_empty();
                self.has_waited_long |=
                    open.first().is_some_and(|first| log.time_of(first) < since);
            }
        }
        let is_peak = self.backlog > self.peak.0;
        if is_peak {
            self.peak = (self.backlog, now);
        }
        for lane in self.lanes.values_mut() {
            lane.cleared_at =
                lane.cleared_at.filter(|_| !is_peak).or((!lane.is_waiting).then_some(now));
        }
        for (&group, (lost, handed_over)) in self.groups.iter().zip(losses) {
            (groups[group].gauges.lost, groups[group].gauges.handed_over) = (lost, handed_over);
        }
    }

    pub fn drained_at(&self) -> Option<Time> {
        if !self.has_waited_long {
            return Some(Time::ZERO);
        }
        self.lanes.values().try_fold(self.peak.1, |latest, lane| Some(latest.max(lane.cleared_at?)))
    }
}
