//! Remedies for a scenario that misses its goals. Each is simulated before it is recommended.
//!
//! The catalogue in [`remedies`] offers what fits a group's measured [`situation`]. [`sizing`] finds the
//! least of one remedy that is enough, [`search`] combines remedies, and [`confirm`] runs the best at the
//! scenario's own grain on several seeds.

mod change;
mod confirm;
mod goals;
mod harm;
mod patch;
mod plan;
mod remedies;
pub mod render;
mod search;
mod situation;
mod sizing;
mod steps;
mod testbed;
mod trial;
mod variants;

use rayon::prelude::*;

pub use self::confirm::Advised;
use self::search::Rejected;
pub use self::testbed::Progress;
use self::testbed::Testbed;
use self::trial::Trial;
use crate::engine::Detail;
use crate::error::Error;
use crate::report::FinishedRun;
use crate::scenario::Scenario;
use crate::scenario::load::Headroom;
use crate::units::Time;

/// How long it takes someone to act, unless the user says when.
const REACTION: Time = Time::secs(60);
/// A run of more moves than this is long, and its seeds differ little.
const LARGE: f64 = 5e6;

pub struct Advice {
    /// Doing nothing, on the first seed that misses a goal, or else on the scenario's own.
    pub baseline: FinishedRun,
    pub nothing: Trial,
    /// When the remedies act. None if they hold from the start.
    pub at: Option<Time>,
    pub seeds: usize,
    pub answer: Answer,
    pub rejected: Vec<Rejected>,
}

pub enum Answer {
    NothingToDo(Headroom),
    /// The best first.
    Remedies(Vec<Advised>),
    NothingIsEnough {
        nearest: Option<Box<Advised>>,
    },
}

impl Advice {
    pub fn on(
        scenario: &Scenario,
        at: Option<Time>,
        seeds: Option<usize>,
        progress: &Progress<'_>,
    ) -> Result<Advice, Error> {
        let at = at.or_else(|| usual_time(scenario));
        let seeds = seeds.unwrap_or_else(|| usual_seeds(scenario));
        progress.expect(seeds);
        let on_seed =
            |nth| progress.during(|| Testbed::new(scenario.with_nth_seed(nth), at, Detail::Full));
        let beds: Vec<_> = (0..seeds).into_par_iter().map(on_seed).collect();
        let beds = beds.into_iter().collect::<Result<Vec<_>, _>>()?;
        let failing = beds.iter().find(|bed| !bed.nothing().passes());
        let bed = failing.unwrap_or(&beds[0]);
        let (answer, rejected) = match failing {
            None => (headroom(bed), Vec::new()),
            Some(bed) => {
                let quick = bed.for_search()?;
                confirm::best(search::run(&quick, progress), &beds, &quick, progress)
            }
        };
        let baseline = bed.baseline().clone();
        Ok(Advice { baseline, nothing: bed.nothing(), at, seeds, answer, rejected })
    }

    pub fn meets_the_goals(&self) -> bool {
        !matches!(self.answer, Answer::NothingIsEnough { .. })
    }

    /// The remedies to show: those that pass, or else the nearest.
    pub fn remedies(&self) -> &[Advised] {
        match &self.answer {
            Answer::Remedies(remedies) => remedies,
            Answer::NothingIsEnough { nearest: Some(nearest) } => std::slice::from_ref(nearest),
            Answer::NothingIsEnough { nearest: None } | Answer::NothingToDo { .. } => &[],
        }
    }
}

/// A scenario that starts with a backlog is an incident under way, so a remedy takes time to act.
fn usual_time(scenario: &Scenario) -> Option<Time> {
    let settings = &scenario.settings;
    let is_under_way = settings.topic.iter().any(|topic| topic.total_backlog() > 0);
    is_under_way.then_some(if settings.duration > REACTION { REACTION } else { Time::ZERO })
}

fn usual_seeds(scenario: &Scenario) -> usize {
    if scenario.effort_at_grain(scenario.settings.grain).moves > LARGE { 2 } else { 3 }
}

fn headroom(bed: &Testbed) -> Answer {
    Answer::NothingToDo(Headroom::of(bed.scenario(), |heavier| {
        let bed = testbed::at_search_grain(&heavier)
            .and_then(|heavier| Testbed::new(heavier, None, Detail::Outline));
        bed.is_ok_and(|bed| bed.nothing().passes())
    }))
}
