//! How much time a group's threads or a downstream's connections have had to give.

use crate::units::Time;

#[derive(Clone, Default)]
pub struct Capacity {
    /// `u64::MAX` is unlimited.
    units: u64,
    since: Time,
    /// Nanoseconds, over all units, up to `since`.
    before: f64,
}

impl Capacity {
    pub fn of(units: u64) -> Capacity {
        Capacity { units, ..Capacity::default() }
    }

    pub fn set(&mut self, units: u64, now: Time) {
        if units != self.units {
            *self = Capacity { units, since: now, before: self.until(now) };
        }
    }

    /// The share of it that so many `busy` nanoseconds are. None if there were no units, or no limit.
    pub fn utilisation(&self, busy: i128, now: Time) -> Option<f64> {
        let all = self.until(now);
        // Units that are taken away first finish what they have.
        (all > 0.0 && all.is_finite()).then(|| (busy as f64 / all).min(1.0))
    }

    /// Nanoseconds, over all units.
    pub fn until(&self, now: Time) -> f64 {
        match (now - self.since).0 {
            0 => self.before,
            _ if self.units == u64::MAX => f64::INFINITY,
            nanos => self.before + self.units as f64 * nanos as f64,
        }
    }
}
