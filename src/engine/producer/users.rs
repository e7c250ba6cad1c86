//! Closed-loop traffic: each user sends again only when its last request is done.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::engine::random::{self, Stream};
use crate::scenario::settings;
use crate::units::Time;

#[derive(Clone)]
pub struct Users {
    /// When each user that is not blocked sends next.
    sends: BinaryHeap<Reverse<Time>>,
    active: u64,
    wanted: u64,
    /// When the number of users may change.
    recount_at: Time,
    stream: Stream,
}

impl Users {
    pub fn new(now: Time, stream: Stream) -> Users {
        Users { sends: BinaryHeap::new(), active: 0, wanted: 0, recount_at: now, stream }
    }

    pub fn next(&self) -> Time {
        self.sends.peek().map_or(Time::NEVER, |send| send.0).min(self.recount_at)
    }

    pub fn recount(&mut self, now: Time) {
        self.recount_at = now;
    }

    /// Acts on what is due, and returns whether a user sent. That user waits for [`Users::resume`].
    pub fn pop(&mut self, rules: &settings::Producer, now: Time) -> bool {
        if now >= self.recount_at {
            let (until, level) =
                rules.users.as_ref().map_or((Time::NEVER, 0.0), |users| users.0.slice(now));
            self.recount_at = until;
            self.wanted = (level * rules.scale).round() as u64;
            // New users start spread over one request time. Otherwise constant times would keep them in step.
            let joining = self.wanted.saturating_sub(self.active);
            for user in 0..joining {
                let delay = self.request_time(rules).times((user as f64 + 0.5) / joining as f64);
                self.sends.push(Reverse(now + delay));
            }
            self.active += joining;
            return false;
        }
        self.sends.pop();
        let is_wanted = self.active <= self.wanted;
        self.active -= u64::from(!is_wanted);
        is_wanted
    }

    /// Starts the next request of every user that has sent, except the `blocked` users.
    pub fn resume(&mut self, blocked: u64, rules: &settings::Producer, now: Time) {
        for _ in self.sends.len() as u64 + blocked..self.active {
            let at = now + self.request_time(rules);
            self.sends.push(Reverse(at));
        }
    }

    fn request_time(&mut self, rules: &settings::Producer) -> Time {
        let drawn = rules.request_time.as_ref().map(|time| random::draw(time, &mut self.stream));
        drawn.unwrap_or_default().max(Time::TICK)
    }
}
