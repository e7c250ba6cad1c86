//! Sends that wait at a limit, oldest first, with the times at which they were offered.

use std::collections::VecDeque;

use crate::units::Time;

/// Sends share an entry if their times differ by less than a millisecond, or by less than this share of the
/// longest wait. So memory is bounded at any rate and for any length of time.
const PRECISION: f64 = 0.001;

/// A count of sends that wait together, and the time at which the first of them was offered.
#[derive(Clone, Copy)]
pub struct Sends {
    pub offered_at: Time,
    pub count: u64,
}

#[derive(Clone, Default)]
pub struct Line {
    entries: VecDeque<Sends>,
    count: u64,
}

impl Line {
    pub fn len(&self) -> u64 {
        self.count
    }

    pub fn iter(&self) -> impl Iterator<Item = Sends> {
        self.entries.iter().copied()
    }

    pub fn push(&mut self, sends: Sends) {
        self.count += sends.count;
        let oldest = self.entries.front().map_or(sends.offered_at, |first| first.offered_at);
        let together = (sends.offered_at - oldest).times(PRECISION).max(Time::millis(1));
        match self.entries.back_mut() {
            _ if sends.count == 0 => {}
            Some(last) if sends.offered_at - last.offered_at < together => {
                last.count += sends.count
            }
            _ => self.entries.push_back(sends),
        }
    }

    /// Moves up to `most` of the oldest sends to `taken`.
    pub fn take(&mut self, mut most: u64, taken: &mut Vec<Sends>) {
        while let Some(first) = self.entries.front_mut().filter(|_| most > 0) {
            let count = first.count.min(most);
            taken.push(Sends { count, ..*first });
            first.count -= count;
            self.count -= count;
            most -= count;
            self.entries.pop_front_if(|first| first.count == 0);
        }
    }
}
