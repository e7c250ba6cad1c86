//! One member's random draws.
//!
//! Service times have a stream of their own, and are drawn in blocks before they are needed. That is several
//! times quicker than single draws, and lets a shortcut look ahead without using up any times.

use rand::SeedableRng;

use crate::engine::random::{self, Stream};
use crate::scenario::values::Distribution;
use crate::units::Time;

const BLOCK: usize = 32;

#[derive(Clone)]
pub struct Draws {
    pub service: ServiceTimes,
    /// The stream for all other draws: polls, batches, bundles and errors.
    pub stream: Stream,
}

#[derive(Clone)]
pub struct ServiceTimes {
    seed: u64,
    stream: Stream,
    drawn: Vec<Time>,
    /// The index of the first unused time in `drawn`.
    next: usize,
    /// How many times were used before the first one in `drawn`.
    used_before: u64,
    speed: Speed,
}

/// How fast a member does its own work, relative to the rest of its group.
#[derive(Clone, Copy, PartialEq)]
pub struct Speed(f64);

impl Speed {
    const FULL: Speed = Speed(1.0);

    /// How long the member needs for work that takes `time` at full speed.
    #[inline(always)]
    pub fn takes(self, time: Time) -> Time {
        if self == Speed::FULL { time } else { time.times(1.0 / self.0) }
    }
}

impl Draws {
    pub fn new(seed: u64) -> Draws {
        Draws {
            service: ServiceTimes::after(0, seed, Speed::FULL),
            stream: Stream::seed_from_u64(random::scramble(seed)),
        }
    }
}

impl ServiceTimes {
    fn after(used_before: u64, seed: u64, speed: Speed) -> ServiceTimes {
        let stream = Stream::seed_from_u64(seed ^ used_before);
        ServiceTimes { seed, stream, drawn: Vec::new(), next: 0, used_before, speed }
    }

    /// Discards the times drawn ahead, after the distribution or the speed has changed. The next times do not
    /// depend on how many were drawn ahead.
    pub fn start_afresh(&mut self) {
        *self = ServiceTimes::after(self.used_before + self.next as u64, self.seed, self.speed);
    }

    #[inline(always)]
    pub fn speed(&self) -> Speed {
        self.speed
    }

    pub fn set_speed(&mut self, speed: f64) {
        if self.speed != Speed(speed) {
            self.speed = Speed(speed);
            self.start_afresh();
        }
    }

    #[inline(always)]
    pub fn take(&mut self, time: &Distribution) -> Time {
        let taken = self.peek(0, time);
        self.use_up(1);
        taken
    }

    /// The service time that follows the next `others` times. Uses up none of them.
    #[inline(always)]
    pub fn peek(&mut self, others: usize, time: &Distribution) -> Time {
        match self.drawn.get(self.next + others) {
            Some(&drawn) => drawn,
            None => self.ahead(others + 1, time)[others],
        }
    }

    /// The next `count` times.
    #[inline(never)]
    pub fn ahead(&mut self, count: usize, time: &Distribution) -> &[Time] {
        if self.next + count > self.drawn.len() {
            self.drawn.drain(..self.next);
            self.used_before += std::mem::take(&mut self.next) as u64;
            let known = self.drawn.len();
            self.drawn.resize(count.max(known + BLOCK), Time::ZERO);
            random::fill(&mut self.drawn[known..], time, &mut self.stream);
            if self.speed != Speed::FULL {
                self.drawn[known..].iter_mut().for_each(|time| *time = self.speed.takes(*time));
            }
        }
        &self.drawn[self.next..self.next + count]
    }

    /// Uses up the next `count` times, which `peek` or `ahead` must have drawn.
    #[inline(always)]
    pub fn use_up(&mut self, count: usize) {
        self.next += count;
    }
}
