//! Runs a scenario, reports how far it has come, and stops it once the rest cannot matter.

use crate::engine::{Detail, Simulation};
use crate::error::Error;
use crate::report::FinishedRun;
use crate::scenario::Scenario;

/// A run reports its progress as each of this many parts ends.
pub const PROGRESS_PARTS: u32 = 1_000;
/// The number of parts between two looks for a failed check. Judging the objectives is too slow to do after
/// each.
const PARTS_TO_A_LOOK: u32 = 33;

/// A callback that gets the share of the run that is done. An error from the callback ends the run.
pub type Watcher<'a> = &'a mut dyn FnMut(f64) -> Result<(), Error>;

/// When a run is given up.
#[derive(Clone, Copy, Default)]
pub struct Stop {
    /// Once a check is sure to fail.
    pub at_failure: bool,
    /// Once the run has cost more than this. See [`Simulation::effort`].
    pub past_effort: Option<u64>,
}

impl Stop {
    pub const AT_FAILURE: Stop = Stop { at_failure: true, past_effort: None };
}

pub fn run(
    scenario: &Scenario,
    detail: Detail,
    watcher: Watcher<'_>,
) -> Result<FinishedRun, Error> {
    let finished = run_unless(Stop::default(), scenario, detail, watcher)?;
    Ok(finished.expect("only a `Stop` gives a run up"))
}

/// Returns none if the run is given up.
pub fn run_unless(
    stop: Stop,
    scenario: &Scenario,
    detail: Detail,
    watcher: Watcher<'_>,
) -> Result<Option<FinishedRun>, Error> {
    let mut simulation = Simulation::new(scenario, detail);
    for part in 1..PROGRESS_PARTS {
        let share = f64::from(part) / f64::from(PROGRESS_PARTS);
        simulation.run_until(scenario.settings.duration.times(share))?;
        watcher(share)?;
        let has_failed =
            stop.at_failure && part.is_multiple_of(PARTS_TO_A_LOOK) && simulation.has_failed();
        if has_failed || stop.past_effort.is_some_and(|most| simulation.effort() > most) {
            return Ok(None);
        }
    }
    FinishedRun::ending(simulation, scenario).map(Some)
}

/// The watcher of a run that nobody follows.
pub fn unwatched(_: f64) -> Result<(), Error> {
    Ok(())
}
