//! Consecutive messages that are taken to be evenly spaced in time.

use crate::units::Time;

#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    pub base: u64,
    pub count: u64,
    pub first: Time,
    pub last: Time,
    /// Nanoseconds between messages.
    pub gap: f64,
}

impl Span {
    #[inline(always)]
    pub fn new(base: u64, count: u64, first: Time, last: Time) -> Span {
        let gap = (last - first).0 as f64 / (count.max(2) - 1) as i64 as f64;
        Span { base, count, first, last, gap }
    }

    #[inline(always)]
    pub fn end(&self) -> u64 {
        self.base + self.count
    }

    #[inline(always)]
    pub fn holds(&self, offset: u64) -> bool {
        offset.wrapping_sub(self.base) < self.count
    }

    #[inline(always)]
    pub fn time_of(&self, offset: u64) -> Time {
        let since_first = offset.saturating_sub(self.base) as i64 as f64 * self.gap;
        Time(self.first.0.wrapping_add(since_first as i64)).min(self.last)
    }

    /// The offset after the last message that had arrived by `time`.
    pub fn end_at(&self, time: Time) -> u64 {
        if time >= self.last || time < self.first {
            return if time < self.first { self.base } else { self.end() };
        }
        let mut end =
            self.base + (((time - self.first).0 as f64 / self.gap) as u64).min(self.count);
        while end > self.base && self.time_of(end - 1) > time {
            end -= 1;
        }
        while end < self.end() && self.time_of(end) <= time {
            end += 1;
        }
        end
    }
}
