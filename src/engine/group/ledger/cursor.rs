//! The ledger's account of one partition.

use std::ops::Range;

use crate::engine::episodes::{Backlog, Oldest};
use crate::engine::ids::TopicPartition;
use crate::engine::log::Log;
use crate::engine::ranges::Ranges;

/// Every offset from `first` to `stop` is open, passed over or finished, and only one of these.
#[derive(Clone)]
pub struct Cursor {
    at: TopicPartition,
    committed: u64,
    /// In a share group: how many records past `committed` are acknowledged.
    acknowledged_ahead: u64,
    /// The next offset whose service has yet to begin.
    begun: u64,
    first: u64,
    /// `u64::MAX` in a group that reads on for ever.
    stop: u64,
    open: Ranges,
    passed: Ranges,
    /// How many offsets are passed over or finished.
    closed: u64,
}

impl Cursor {
    pub(super) fn new(at: TopicPartition, first: u64, stop: Option<u64>) -> Cursor {
        let stop = stop.unwrap_or(u64::MAX);
        Cursor {
            at,
            committed: first,
            acknowledged_ahead: 0,
            begun: first,
            first,
            stop,
            open: Ranges::of(first..stop),
            passed: Ranges::default(),
            closed: 0,
        }
    }

    #[inline(always)]
    pub fn at(&self) -> TopicPartition {
        self.at
    }

    #[inline(always)]
    pub fn committed(&self) -> u64 {
        self.committed
    }

    /// The offset at which the group began to read.
    pub fn first(&self) -> u64 {
        self.first
    }

    pub fn begun(&self) -> u64 {
        self.begun
    }

    /// The offset at which the group stops reading, if it does.
    pub fn stop(&self) -> Option<u64> {
        (self.stop < u64::MAX).then_some(self.stop)
    }

    #[inline(always)]
    pub fn open(&self) -> &Ranges {
        &self.open
    }

    pub fn passed(&self) -> &Ranges {
        &self.passed
    }

    /// `offset`, or where the group stops if that comes first.
    #[inline(always)]
    pub fn no_further_than(&self, offset: u64) -> u64 {
        offset.min(self.stop)
    }

    /// The end of the log as far as this group cares.
    #[inline(always)]
    pub fn end(&self, log: &Log) -> u64 {
        self.no_further_than(log.end())
    }

    /// Kafka measures lag from the high watermark.
    pub fn lag(&self, log: &Log) -> u64 {
        self.no_further_than(log.high_watermark())
            .saturating_sub(self.committed + self.acknowledged_ahead)
    }

    pub fn given(&self, log: &Log) -> u64 {
        self.end(log) - self.first
    }

    pub fn backlog(&self, log: &Log) -> u64 {
        self.given(log) - self.closed
    }

    /// Adds the partition's unfinished messages to the group's `backlog`.
    #[inline]
    pub fn add_to(&self, backlog: &mut Backlog, log: &Log) {
        let count = self.backlog(log);
        if count > 0
            && let Some(first) = self.open.first()
        {
            let oldest = Oldest { written_at: log.time_of(first), place: (self.at, first) };
            backlog.unfinished.add(count, oldest);
            if self.begun <= first {
                backlog.waiting.add(count, oldest);
            } else {
                backlog.waiting.add_from(&self.open, self.begun, self.at, log);
            }
        }
    }

    /// The lowest offset that the group may still read or finish, short of a reset.
    pub fn oldest_needed(&self, log: &Log) -> u64 {
        let again =
            if self.committed < self.stop { self.committed.max(log.start) } else { u64::MAX };
        again.min(self.open.first().unwrap_or(u64::MAX))
    }

    /// How many consecutive messages at the start of `offsets` the group has not finished.
    #[inline]
    pub fn unfinished_at_start_of(&self, offsets: Range<u64>) -> u64 {
        if self.open.holds(&offsets) {
            return offsets.end - offsets.start;
        }
        let run = |set: &Ranges| set.within(offsets.clone()).next();
        let mut runs = [run(&self.open), run(&self.passed)].into_iter().flatten();
        runs.find(|run| run.start == offsets.start).map_or(0, |run| run.end - run.start)
    }

    #[inline(always)]
    pub(super) fn commit(&mut self, offset: u64) {
        assert!(offset >= self.committed, "only a seek moves a commit back");
        self.committed = offset;
    }

    pub(super) fn acknowledge_ahead(&mut self, count: u64) {
        self.acknowledged_ahead = count;
    }

    #[inline(always)]
    pub(super) fn begin(&mut self, up_to: u64) {
        self.begun = self.begun.max(up_to);
    }

    /// Returns how many of the messages had not been finished before.
    #[inline(always)]
    pub(super) fn finish(&mut self, offsets: Range<u64>) -> u64 {
        let were_open = self.open.remove(offsets.clone());
        self.closed += were_open;
        were_open + self.passed.remove(offsets)
    }

    /// Gives up on whichever of these messages are open, and returns how many that is.
    pub(super) fn pass_over(&mut self, offsets: Range<u64>) -> u64 {
        let count = self.open.move_to(&mut self.passed, offsets);
        self.closed += count;
        count
    }

    /// Moves the commit to `offset`, reopens every unfinished message from there on, and passes over the open
    /// messages before it. Returns how many messages are passed over.
    pub(super) fn seek(&mut self, offset: u64) -> u64 {
        self.committed = offset;
        self.acknowledged_ahead = 0;
        self.begun = offset;
        self.closed -= self.passed.move_to(&mut self.open, offset..u64::MAX);
        self.open.insert(offset..self.first);
        self.first = self.first.min(offset);
        self.pass_over(0..offset)
    }

    pub(super) fn stop_at(&mut self, offset: u64) {
        self.stop = offset;
        self.open.remove(offset..u64::MAX);
    }
}
