//! The broker's byte quota for a group, as `ClientQuotaManager` measures and enforces it.

use std::collections::VecDeque;

use crate::units::Time;

/// The length of one sample (`quota.window.size.seconds`), and of all kept samples (`quota.window.num` of
/// them).
const SAMPLE: Time = Time::secs(1);
const MEMORY: Time = Time::secs(11);
/// A rate is measured over at least this long, which lets a fresh client burst.
const SHORTEST_WINDOW: Time = Time::secs(10);

#[derive(Clone, Default)]
pub struct Quota {
    samples: VecDeque<Sample>,
    /// How many fetches the quota has refused.
    pub throttled: u64,
}

#[derive(Clone, Copy)]
struct Sample {
    began_at: Time,
    last_at: Time,
    bytes: f64,
}

impl Quota {
    /// The most bytes that one fetch is given.
    pub fn largest_fetch(rate: f64) -> f64 {
        rate * SHORTEST_WINDOW.seconds()
    }

    /// Charges a fetch to the quota. A fetch that would exceed `rate` gets nothing, and the result is then
    /// how long the client must wait.
    pub fn charge(&mut self, bytes: f64, rate: f64, now: Time) -> Option<Time> {
        // A client that fetches in the background reports its fetches late, so `now` may be before the last
        // charge.
        let now = self.samples.back().map_or(now, |last| last.last_at.max(now));
        if self.samples.back().is_none_or(|last| now - last.began_at >= SAMPLE) {
            self.samples.push_back(Sample { began_at: now, last_at: now, bytes: 0.0 });
        }
        self.samples.back_mut()?.last_at = now;
        self.samples.retain(|sample| now - sample.last_at < MEMORY);
        // A short window is padded with whole samples, so 2.6 s count as 10.6 s (`Rate.windowSize`).
        let elapsed = now - self.samples.front()?.began_at;
        let window = elapsed.max(SHORTEST_WINDOW + Time(elapsed.0 % SAMPLE.0)).seconds();
        let before: f64 = self.samples.iter().map(|sample| sample.bytes).sum();
        let excess = before + bytes - rate * window;
        // A record that is larger than a whole window's quota gets through, if it is alone.
        if excess > 0.0 && before > 0.0 {
            self.throttled += 1;
            return Some(Time::from_seconds(excess / rate).max(Time::millis(1)));
        }
        self.samples.back_mut()?.bytes += bytes;
        None
    }
}
