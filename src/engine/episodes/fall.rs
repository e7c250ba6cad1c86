//! A backlog on its way down from a peak, and the moment at which it stops falling.
//!
//! The level at which it stops is not known beforehand: lingering, batches and bundles all raise it,
//! and so does traffic. So each reading is judged by those that follow it.

use std::collections::VecDeque;

use crate::units::Time;

/// A backlog has levelled off if it stays above this share of its size for as long as it would have
/// taken to empty.
const LEVEL: f64 = 0.85;
/// A reading is judged by no more later ones than this.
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
    /// The last two readings at which it was known not to have drained.
    earlier: [Reading; 2],
    /// The readings since, at which the group was not behind, and which have yet to be judged.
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

    /// Takes in a reading at which it may have drained, and returns when it did, once that is
    /// known. However slowly it fell, a reading is judged within the time that the fall took up to
    /// it, or within `patience` if that is longer.
    pub fn may_end(&mut self, reading: Reading, patience: Time) -> Option<Time> {
        self.calm.push_back(reading);
        while let Some(&first) = self.calm.front() {
            let empty_at = first.at + time_to_empty(self.twice_as_high_as(first), first);
            // The end lies between two readings, where the line through the earlier ones meets zero.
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

    /// Where the last stretch of the fall began. Its pace may differ from that of the whole.
    fn twice_as_high_as(&self, reading: Reading) -> Reading {
        let higher = self.halvings.iter().rev().find(|higher| higher.count >= 2 * reading.count);
        *higher.unwrap_or(&self.halvings[0])
    }
}

/// From the `later` reading, at the pace between the two.
fn time_to_empty(earlier: Reading, later: Reading) -> Time {
    match earlier.count.saturating_sub(later.count) {
        _ if later.count == 0 => Time::ZERO,
        0 => Time::NEVER,
        fallen => (later.at - earlier.at).times(later.count as f64 / fallen as f64),
    }
}
