//! The total time that a group's threads or a downstream's connections have been available, for utilisation.

use crate::units::Time;

#[derive(Clone, Default)]
pub struct Capacity {
    /// The number of threads or connections. `u64::MAX` is unlimited.
    units: u64,
    since: Time,
    /// The available nanoseconds up to `since`, summed over all units.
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

    /// `busy` nanoseconds as a share of the available time. None if there were no units, or unlimited units.
    pub fn utilisation(&self, busy: i128, now: Time) -> Option<f64> {
        let all = self.until(now);
        // A unit that is taken away first finishes its work, so `busy` can exceed the available time.
        (all > 0.0 && all.is_finite()).then(|| (busy as f64 / all).min(1.0))
    }

    /// The available nanoseconds up to `now`, summed over all units.
    pub fn until(&self, now: Time) -> f64 {
        match (now - self.since).0 {
            0 => self.before,
            _ if self.units == u64::MAX => f64::INFINITY,
            nanos => self.before + self.units as f64 * nanos as f64,
        }
    }
}
