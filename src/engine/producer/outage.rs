//! The sends that a producer holds while the broker is down.

use std::collections::VecDeque;

use crate::scenario::settings::{OnOutage, Producer};
use crate::units::Time;

#[derive(Clone, Default)]
pub struct Outage {
    /// Sends that have returned to their callers, and sit in the client's buffer.
    buffered: Held,
    /// Sends whose callers are blocked.
    blocked: Held,
}

/// Counts by deadline, oldest first.
#[derive(Clone, Default)]
struct Held {
    queue: VecDeque<(Time, u64)>,
    count: u64,
}

impl Held {
    fn push(&mut self, deadline: Time, count: u64) {
        self.count += count;
        match self.queue.back_mut() {
            _ if count == 0 => {}
            // Deadlines within a millisecond share an entry, which bounds memory at any rate.
            Some((last, held)) if deadline - *last < Time::millis(1) => *held += count,
            _ => self.queue.push_back((deadline, count)),
        }
    }

    /// Takes up to `most` of the sends whose deadline is `by` or earlier.
    fn take(&mut self, most: u64, by: Time) -> u64 {
        let mut taken = 0;
        while let Some((_, count)) =
            self.queue.front_mut().filter(|entry| entry.0 <= by && taken < most)
        {
            let part = (*count).min(most - taken);
            taken += part;
            *count -= part;
            self.queue.pop_front_if(|entry| entry.1 == 0);
        }
        self.count -= taken;
        taken
    }
}

impl Outage {
    pub fn held(&self) -> u64 {
        self.buffered.count + self.blocked.count
    }

    pub fn blocked(&self) -> u64 {
        self.blocked.count
    }

    pub fn next_deadline(&self) -> Time {
        let first = |held: &Held| held.queue.front().map_or(Time::NEVER, |entry| entry.0);
        first(&self.buffered).min(first(&self.blocked))
    }

    pub fn hold(&mut self, count: u64, rules: &Producer, now: Time) {
        self.blocked.push(now + rules.max_block, count);
    }

    /// Fails what is overdue, and moves blocked sends into the buffer as far as it has room.
    /// Returns how many failed.
    pub fn advance(&mut self, rules: &Producer, message_size: f64, now: Time) -> u64 {
        let expired = self.buffered.take(u64::MAX, now);
        let capacity = if rules.on_outage == OnOutage::Buffer {
            (rules.buffer_memory / message_size) as u64
        } else {
            0
        };
        let moved = self.blocked.take(capacity.saturating_sub(self.buffered.count), Time::NEVER);
        self.buffered.push(now + rules.delivery_timeout, moved);
        expired + self.blocked.take(u64::MAX, now)
    }
}
