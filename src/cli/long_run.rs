//! The note that a command will take long, estimated from its progress so far.

use std::sync::Once;
use std::time::Instant;

use super::terminal::tell;
use crate::scenario::values::Grain;
use crate::scenario::{Scenario, effort};
use crate::units::show;

/// The estimate is made after `WATCHED_FOR` seconds. A command that needs `LONG` seconds or more gets the
/// note.
const WATCHED_FOR: f64 = 1.0;
const LONG: f64 = 10.0;

pub struct LongRun {
    began: Instant,
    way_out: &'static str,
    note: Once,
}

impl LongRun {
    pub fn watch(scenario: &Scenario) -> LongRun {
        LongRun { began: Instant::now(), way_out: way_out(scenario), note: Once::new() }
    }

    /// Takes the `share` of the work that is done, and prints the note once if the work proves long.
    pub fn hear(&self, share: f64) {
        if let Some(seconds) = length_if_long(self.began.elapsed().as_secs_f64(), share) {
            let length = show::time(seconds);
            let way_out = self.way_out;
            self.note.call_once(|| {
                tell(&format!(
                    "note: at its pace so far, this command will take about {length}; {way_out}"
                ));
            });
        }
    }
}

fn length_if_long(elapsed: f64, share: f64) -> Option<f64> {
    let length = elapsed / share;
    (elapsed >= WATCHED_FOR && share > 0.0 && length >= LONG).then_some(length)
}

fn way_out(scenario: &Scenario) -> &'static str {
    let settings = &scenario.settings;
    let moves = scenario.size_at_grain(settings.grain).moves;
    let steps = settings.duration.seconds() / settings.step.seconds();
    let bundles_help = scenario.size_at_grain(Grain::Bundles(1_000)).moves < moves / 2.0;
    match settings.grain {
        _ if steps * effort::step_cost(settings) > moves => "a longer `step` is quicker",
        Grain::One if bundles_help => {
            "--set grain=auto is quicker deep in a backlog, and --set grain=1000 is quicker \
             throughout but only approximates short latencies"
        }
        _ if bundles_help => "--set grain=1000 is quicker, but only approximates short latencies",
        _ if settings.group.iter().any(|group| group.takes_one_by_one()) => {
            "messages with `errors` or a call of their own move one by one at any `grain`"
        }
        _ => "a larger `grain` with a longer `step` is quicker",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_work_that_has_proved_long_gets_a_length() {
        assert_eq!(length_if_long(2.0, 0.05), Some(40.0));
        for (elapsed, share) in [(0.5, 0.001), (2.0, 0.5), (2.0, 0.0)] {
            assert_eq!(length_if_long(elapsed, share), None);
        }
    }
}
