//! What the partitions and the connections have cost. Each group's fleet counts its own pods' time.

use crate::scenario::settings::Settings;
use crate::units::Time;

#[derive(Clone)]
pub struct Bill {
    /// The cost per second that has been in force from `since`. `before` is the total cost up to `since`.
    charge: f64,
    since: Time,
    before: f64,
}

impl Bill {
    pub fn new(settings: &Settings) -> Bill {
        Bill { charge: settings.standing_charge(), since: Time::ZERO, before: 0.0 }
    }

    pub fn apply(&mut self, settings: &Settings, now: Time) {
        *self = Bill { charge: settings.standing_charge(), since: now, before: self.until(now) };
    }

    pub fn until(&self, now: Time) -> f64 {
        self.before + self.charge * (now - self.since).seconds()
    }
}
