//! Where a group's timers are in their cycles as the run begins.

use super::random;
use crate::scenario::settings::{Phases, Settings};
use crate::units::Time;

#[derive(Clone, Copy)]
pub struct TimerPhases {
    /// The seed of the random phases. None if the timers are aligned.
    seed: Option<u64>,
}

impl TimerPhases {
    pub fn new(group: &str, settings: &Settings) -> TimerPhases {
        let seed = random::label(settings.seed, &["phases", group]);
        TimerPhases { seed: (settings.phases == Phases::Random).then_some(seed) }
    }

    /// How far the `nth` timer of this kind is into its `period`. None unless `phases = "random"`.
    pub fn of(&self, timer: &str, nth: usize, period: Time) -> Option<Time> {
        let draw = random::label(self.seed?, &[timer, &nth.to_string()]);
        Some(period.times(random::share(draw)))
    }
}
