//! A group and its helpers taken together: a message is done when the first of them finishes it.

use std::collections::BTreeMap;
use std::ops::Range;

use super::cluster::Cluster;
use super::episodes::Backlog;
use super::group::ledger::{End, Finishes, Ledger, Losses};
use super::histogram::Histogram;
use super::ids::{GroupId, TopicId, TopicPartition};
use super::ranges::Ranges;
use crate::units::Time;

const ALL: Range<u64> = 0..u64::MAX;

#[derive(Clone, Default)]
pub struct Work {
    /// The main group and its helpers.
    groups: Vec<GroupId>,
    topics: Vec<TopicId>,
    /// The offsets that any of the groups has finished, by partition.
    finished: BTreeMap<TopicPartition, Ranges>,
    finishes: Finishes,
    latency: Histogram,
    /// The work's backlog at the last reading.
    backlog: Backlog,
    lost: u64,
}

impl Work {
    pub fn new(groups: Vec<GroupId>, topics: Vec<TopicId>) -> Work {
        Work { groups, topics, ..Work::default() }
    }

    pub fn groups(&self) -> &[GroupId] {
        &self.groups
    }

    pub fn finishes(&self) -> &Finishes {
        &self.finishes
    }

    pub fn latency(&self) -> &Histogram {
        &self.latency
    }

    pub fn backlog(&self) -> &Backlog {
        &self.backlog
    }

    pub fn lost(&self) -> u64 {
        self.lost
    }

    /// What any of the groups has finished in a partition.
    pub fn finished_in(&self, at: TopicPartition) -> Option<&Ranges> {
        self.finished.get(&at)
    }

    /// The first of these messages that any of the groups has finished.
    pub fn first_finished(&self, at: TopicPartition, offsets: Range<u64>) -> Option<u64> {
        Some(self.finished.get(&at)?.within(offsets).next()?.start)
    }

    /// Records that a group has finished these messages, and returns how many no group had finished before.
    pub fn finish(
        &mut self,
        at: TopicPartition,
        offsets: Range<u64>,
        end: End,
        latency: Time,
    ) -> u64 {
        let count = offsets.end - offsets.start;
        let fresh = self.finished.entry(at).or_default().insert(offsets);
        self.finishes.add(end, fresh, count);
        if fresh > 0 && end == End::Processed {
            self.latency.record(latency, fresh);
        }
        fresh
    }

    /// Records messages as processed, each at its own time in `times`. None of them may be finished already.
    pub fn finish_each(
        &mut self,
        at: TopicPartition,
        offsets: Range<u64>,
        times: &[Time],
        cluster: &Cluster,
    ) {
        cluster.log(at).record_latencies(offsets.start, times, &mut self.latency);
        let fresh = self.finished.entry(at).or_default().insert(offsets);
        self.finishes.add(End::Processed, fresh, fresh);
    }

    pub fn count_double_effects(&mut self, count: u64) {
        self.finishes.add_double_effects(count);
    }

    /// Reads the work's gauges from the ledger of each of its groups. Returns, for each group, what
    /// has become of the messages that it passed over.
    pub fn read_gauges(&mut self, ledgers: &[&Ledger], cluster: &Cluster) -> Vec<Losses> {
        self.backlog = Backlog::default();
        self.lost = 0;
        let mut losses = vec![Losses::default(); ledgers.len()];
        for topic in self.topics.clone() {
            for partition in 0..cluster.topics[topic].logs.len() {
                self.read_partition(
                    TopicPartition { topic, partition },
                    ledgers,
                    cluster,
                    &mut losses,
                );
            }
        }
        losses
    }

    fn read_partition(
        &mut self,
        at: TopicPartition,
        ledgers: &[&Ledger],
        cluster: &Cluster,
        losses: &mut [Losses],
    ) {
        let log = cluster.log(at);
        let finished = self.finished.entry(at).or_default();
        let cursors = || ledgers.iter().map(|ledger| ledger.cursor_at(at));
        let mut open = Ranges::default();
        let mut lost = Ranges::default();
        for cursor in cursors().flatten() {
            open.add(cursor.open(), 0..log.end());
            lost.add(cursor.passed(), ALL);
        }
        lost.subtract(&open, ALL);
        lost.subtract(finished, ALL);
        open.subtract(finished, ALL);
        self.lost += lost.count();
        self.backlog.unfinished.add_from(&open, 0, at, log);
        for (losses, cursor) in losses.iter_mut().zip(cursors()) {
            let Some(cursor) = cursor else { continue };
            let own: u64 = lost.within(ALL).map(|run| cursor.passed().count_in(run)).sum();
            losses.lost += own;
            losses.handed_over += cursor.passed().count() - own;
            // A message waits until any of the groups begins on it.
            open.subtract(cursor.open(), 0..cursor.begun());
        }
        self.backlog.waiting.add_from(&open, 0, at, log);
    }
}
