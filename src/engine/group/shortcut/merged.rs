//! A member's partitions, with their records in order of arrival.

use std::hint::select_unpredictable;

use crate::engine::ids::PartitionId;
use crate::units::Time;

/// Partitions are searched one by one, so with more than this the poll loop is quicker.
pub const MOST_PARTITIONS: usize = 64;

/// One partition's line of unfetched records.
pub struct Line<'a> {
    pub arrivals: &'a [Time],
    pub served: Served,
}

/// What a shortcut has done with a partition.
#[derive(Clone)]
pub struct Served {
    pub partition: PartitionId,
    /// The partition's place in the fetch order.
    pub fetch_turn: u64,
    /// The finish time of each record served, in offset order.
    pub finishes: Vec<Time>,
}

pub struct Merged {
    /// By partition: how many records have been taken, and when the next arrives.
    taken: [usize; MOST_PARTITIONS],
    next_at: [Time; MOST_PARTITIONS],
    /// The partition whose next record comes first, and when.
    first: usize,
    first_at: Time,
}

impl Merged {
    pub fn of(lines: &[Line<'_>]) -> Merged {
        let mut next_at = [Time::NEVER; MOST_PARTITIONS];
        for (at, line) in next_at.iter_mut().zip(lines) {
            *at = line.arrivals.first().copied().unwrap_or(Time::NEVER);
        }
        let mut merged =
            Merged { taken: [0; MOST_PARTITIONS], next_at, first: 0, first_at: Time::NEVER };
        merged.find_first(lines.len());
        merged
    }

    #[inline(always)]
    pub fn first_at(&self) -> Time {
        self.first_at
    }

    /// Takes the record that arrives first. Returns the index of its line, and its index in that line.
    #[inline(always)]
    pub fn take(&mut self, lines: &[Line<'_>]) -> (usize, usize) {
        let line = self.first;
        let index = self.taken[line];
        self.taken[line] += 1;
        self.next_at[line] = lines[line].arrivals.get(index + 1).copied().unwrap_or(Time::NEVER);
        self.find_first(lines.len());
        (line, index)
    }

    /// Takes up to `most` records that have arrived by `time`, and returns their number.
    #[inline(always)]
    pub fn take_by(&mut self, time: Time, most: usize, lines: &[Line<'_>]) -> usize {
        let mut count = 0;
        while self.first_at <= time && count < most {
            self.take(lines);
            count += 1;
        }
        count
    }

    #[inline(always)]
    pub fn taken(&self, line: usize) -> usize {
        self.taken[line]
    }

    #[inline(always)]
    fn find_first(&mut self, lines: usize) {
        let mut first = 0;
        let mut first_at = Time::NEVER;
        for (line, &at) in self.next_at[..lines].iter().enumerate() {
            first = select_unpredictable(at.0 < first_at.0, line, first);
            first_at = select_unpredictable(at.0 < first_at.0, at, first_at);
        }
        self.first = first;
        self.first_at = first_at;
    }
}
