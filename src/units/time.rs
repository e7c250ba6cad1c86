use std::ops::{Add, AddAssign, Sub};

/// Nanoseconds: a length of time, or a moment counted from the start of the run.
///
/// The count is an integer, so equal instants compare equal. It is signed, because a backlog predates the
/// run. Sums saturate, so anything added to [`Time::NEVER`] is still never.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub i64);

impl Time {
    pub const ZERO: Time = Time(0);
    pub const TICK: Time = Time(1);
    pub const NEVER: Time = Time(i64::MAX);

    pub const fn millis(millis: i64) -> Time {
        Time(millis * 1_000_000)
    }

    pub const fn secs(seconds: i64) -> Time {
        Time(seconds * 1_000_000_000)
    }

    pub fn from_seconds(seconds: f64) -> Time {
        Time((seconds * 1e9).round() as i64)
    }

    pub fn seconds(self) -> f64 {
        self.0 as f64 / 1e9
    }

    pub fn times(self, factor: f64) -> Time {
        Time((self.0 as f64 * factor) as i64)
    }

    /// The first of `origin`, `origin + period`, ... that is not before this moment.
    pub fn next_beat(self, origin: Time, period: Time) -> Time {
        let beats = ((self - origin).0.max(0) as u64).div_ceil(period.0 as u64);
        origin + Time(period.0.saturating_mul(beats as i64))
    }
}

impl Add for Time {
    type Output = Time;

    #[inline]
    fn add(self, other: Time) -> Time {
        Time(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Time {
    #[inline]
    fn add_assign(&mut self, other: Time) {
        *self = *self + other;
    }
}

impl Sub for Time {
    type Output = Time;

    #[inline]
    fn sub(self, other: Time) -> Time {
        Time(self.0.saturating_sub(other.0))
    }
}
