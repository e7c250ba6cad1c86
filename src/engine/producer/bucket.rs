//! A token bucket that holds one second's worth of tokens, and at least one token.

use crate::units::Time;

#[derive(Clone, Debug)]
pub struct Bucket {
    rate: f64,
    tokens: f64,
    filled_at: Time,
}

impl Bucket {
    /// The bucket for a limit that may have changed. A changed limit keeps the old tokens, and a new limit
    /// starts full.
    pub fn for_limit(old: Option<Bucket>, limit: Option<f64>, now: Time) -> Option<Bucket> {
        if old.as_ref().map(|old| old.rate) == limit {
            return old;
        }
        let tokens = old.map_or(f64::INFINITY, |old| old.level(now));
        limit.map(|rate| Bucket { rate, tokens, filled_at: now })
    }

    fn depth(&self) -> f64 {
        self.rate.max(1.0)
    }

    fn level(&self, now: Time) -> f64 {
        (self.tokens + self.rate * (now - self.filled_at).seconds()).min(self.depth())
    }

    /// The tokens that a producer must leave in the bucket, if it leaves the share `reserve` to higher
    /// priorities.
    fn floor(&self, reserve: f64) -> f64 {
        reserve * (self.depth() - 1.0)
    }

    pub fn available(&self, reserve: f64, now: Time) -> u64 {
        // The margin keeps rounding from refusing a token at the moment that `ready_at` named.
        (self.level(now) - self.floor(reserve) + 1e-6) as u64
    }

    pub fn take(&mut self, count: u64, now: Time) {
        self.tokens = self.level(now) - count as f64;
        self.filled_at = now;
    }

    pub fn ready_at(&self, reserve: f64, now: Time) -> Time {
        let missing = (self.floor(reserve) + 1.0 - self.tokens).max(0.0);
        let filled = self.filled_at + Time((missing / self.rate * 1e9).ceil() as i64);
        // `filled` does not depend on `now`, so asking earlier or later gives the same moment until it is
        // past.
        let soonest = if self.available(reserve, now) > 0 { now } else { now + Time::TICK };
        filled.max(soonest)
    }
}
