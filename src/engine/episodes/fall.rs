//! Follows a backlog down from its peak, to find the moment at which it stops falling.
//!
//! A drained backlog is seldom zero, and its level is not known beforehand: `linger`, batches, bundles and
//! traffic all raise it. So each reading is judged by the readings that follow it.

use std::collections::VecDeque;

use crate::units::Time;

/// A backlog has levelled off if it stays above this share of its size for as long as it would have
/// taken to empty.
const LEVEL: f64 = 0.85;
/// A reading is judged by at most this many later readings.
const MOST_READINGS: usize = 1_000;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Reading {
    pub at: Time,
    pub count: u64,
}

#[derive(Clone)]
pub struct Fall {
    /// The peak, and then each reading at which the backlog had halved again.
    halvings: Vec<Reading>,
    /// The last two readings at which the backlog was known not to have drained.
    earlier: [Reading; 2],
    /// The readings after `earlier`, at which the group was not behind, and which have yet to be judged.
    calm: VecDeque<Reading>,
}

impl Fall {
    pub fn from(peak: Reading) -> Fall {
        Fall { halvings: vec![peak], earlier: [peak; 2], calm: VecDeque::new() }
    }

    /// Takes in a reading at which the backlog has not drained.
    pub fn goes_on(&mut self, reading: Reading) {
        self.calm.clear();
        self.pass(reading);
    }

    /// Takes in a reading at which the backlog may have drained. Returns the moment at which it drained, once
    /// that is known. However slow the fall, the wait to judge a reading is no longer than the time from the
    /// peak to that reading, or `patience` if that is longer.
    pub fn may_end(&mut self, reading: Reading, patience: Time) -> Option<Time> {
        self.calm.push_back(reading);
        while let Some(&first) = self.calm.front() {
            let empty_at = first.at + time_to_empty(self.twice_as_high_as(first), first);
            // The drain ends between two readings, where the line through the `earlier` two reaches zero.
            let between = self.earlier[1].at + time_to_empty(self.earlier[0], self.earlier[1]);
            if first.count == 0 || empty_at <= self.calm.get(1)?.at {
                return Some(empty_at.min(between));
            }
            let longest = (first.at - self.halvings[0].at).max(patience);
            let judged_at = empty_at.min(first.at + longest);
            let floor = LEVEL * first.count as f64;
            let falls_on = |later: &Reading| later.at <= judged_at && (later.count as f64) < floor;
            if !self.calm.iter().any(falls_on) {
                let is_judged = reading.at >= judged_at || self.calm.len() >= MOST_READINGS;
                return is_judged.then_some(first.at.min(between));
            }
            self.calm.pop_front();
            self.pass(first);
        }
        None
    }

    fn pass(&mut self, reading: Reading) {
        self.earlier = [self.earlier[1], reading];
        if self.halvings.last().is_some_and(|last| reading.count < last.count.div_ceil(2)) {
            self.halvings.push(reading);
        }
    }

    /// The latest halving at which the backlog was at least twice that of `reading`, or else the peak. The
    /// pace is measured from there, since the end of a fall can be faster or slower than the whole.
    fn twice_as_high_as(&self, reading: Reading) -> Reading {
        let higher = self.halvings.iter().rev().find(|higher| higher.count >= 2 * reading.count);
        *higher.unwrap_or(&self.halvings[0])
    }
}

/// The time from the `later` reading until the backlog is empty, at the pace between the two readings.
fn time_to_empty(earlier: Reading, later: Reading) -> Time {
    match earlier.count.saturating_sub(later.count) {
        _ if later.count == 0 => Time::ZERO,
        0 => Time::NEVER,
        fallen => (later.at - earlier.at).times(later.count as f64 / fallen as f64),
    }
}
