//! The sends that a producer holds while all brokers are down.

use std::collections::VecDeque;

use super::line::Sends;
use crate::scenario::settings::{OnOutage, Producer};
use crate::units::Time;

#[derive(Clone, Default)]
pub struct Outage {
    /// Sends that have returned to their callers, and sit in the client's buffer.
    buffered: ExpiringSends,
    /// Sends whose callers are blocked.
    blocked: ExpiringSends,
}

/// Sends with their deadlines, oldest first.
#[derive(Clone, Default)]
pub struct ExpiringSends {
    queue: VecDeque<(Time, Sends)>,
    count: u64,
}

impl ExpiringSends {
    #[inline(always)]
    pub fn len(&self) -> u64 {
        self.count
    }

    pub fn next_deadline(&self) -> Time {
        self.queue.front().map_or(Time::NEVER, |entry| entry.0)
    }

    pub fn sends(&self) -> impl Iterator<Item = Sends> {
        self.queue.iter().map(|entry| entry.1)
    }

    pub fn into_entries(self) -> impl Iterator<Item = (Time, Sends)> {
        self.queue.into_iter()
    }

    /// Moves the sends whose deadline has come to `failed`.
    pub fn expire(&mut self, now: Time, failed: &mut Vec<Sends>) {
        failed.extend(std::iter::from_fn(|| self.take(u64::MAX, now)));
    }

    pub fn push(&mut self, deadline: Time, sends: Sends) {
        self.count += sends.count;
        // Sends within a millisecond share an entry, which bounds memory at any rate.
        let is_near = |later: Time, earlier: Time| later - earlier < Time::millis(1);
        match self.queue.back_mut() {
            _ if sends.count == 0 => {}
            Some((due, last))
                if is_near(deadline, *due) && is_near(sends.offered_at, last.offered_at) =>
            {
                last.count += sends.count
            }
            _ => self.queue.push_back((deadline, sends)),
        }
    }

    /// Takes up to `most` sends from the oldest entry, if its deadline is `by` or earlier.
    pub fn take(&mut self, most: u64, by: Time) -> Option<Sends> {
        let (_, first) = self.queue.front_mut().filter(|entry| entry.0 <= by && most > 0)?;
        let taken = Sends { count: first.count.min(most), ..*first };
        first.count -= taken.count;
        self.count -= taken.count;
        self.queue.pop_front_if(|entry| entry.1.count == 0);
        Some(taken)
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
        self.buffered.next_deadline().min(self.blocked.next_deadline())
    }

    /// All the held sends, oldest first.
    pub fn sends(&self) -> impl Iterator<Item = Sends> {
        self.buffered.sends().chain(self.blocked.sends())
    }

    /// The buffered sends and the blocked sends, with their deadlines.
    pub fn into_parts(self) -> (ExpiringSends, ExpiringSends) {
        (self.buffered, self.blocked)
    }

    pub fn hold(&mut self, count: u64, rules: &Producer, now: Time) {
        self.blocked.push(now + rules.max_block, Sends { offered_at: now, count });
    }

    /// Moves overdue sends to `failed`, and moves blocked sends into the buffer as far as it has room.
    pub fn advance(
        &mut self,
        rules: &Producer,
        message_size: f64,
        now: Time,
        failed: &mut Vec<Sends>,
    ) {
        self.buffered.expire(now, failed);
        let capacity = if rules.on_outage == OnOutage::Buffer {
            (rules.buffer_memory / message_size) as u64
        } else {
            0
        };
        while let Some(sends) =
            self.blocked.take(capacity.saturating_sub(self.buffered.count), Time::NEVER)
        {
            self.buffered.push(now + rules.delivery_timeout, sends);
        }
        self.blocked.expire(now, failed);
    }
}
