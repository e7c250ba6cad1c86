//! From a scenario to the advice on it.

use super::assessment::Assessment;
use super::baseline::Baseline;
use super::baselines::Baselines;
use super::confirm::{self, Advised, Conclusion};
use super::progress::{Listener, Progress};
use super::search::{self, Rejected};
use super::situation::REACTION;
use crate::engine::Detail;
use crate::error::{Error, Problem};
use crate::report::FinishedRun;
use crate::scenario::draws::Replications;
use crate::scenario::load::Headroom;
use crate::scenario::values::Grain;
use crate::scenario::{Scenario, parts};
use crate::trial::grain::{self, Purpose};
use crate::units::{Time, show};

/// A run of more moves than this is long, and its seeds differ little.
const LARGE: f64 = 5e6;

pub struct Advice {
    /// Doing nothing, on the first seed that misses a goal, or else on the scenario's own.
    pub baseline: FinishedRun,
    pub nothing: Assessment,
    /// When the remedies act. None if they hold from the start.
    pub at: Option<Time>,
    pub draws: Replications,
    pub answer: Conclusion,
    pub rejected: Vec<Rejected>,
}

type Found = (Conclusion, Vec<Rejected>);

impl Advice {
    pub fn on(
        scenario: &Scenario,
        at: Option<Time>,
        draws: Replications,
        listener: &dyn Listener,
    ) -> Result<Advice, Error> {
        let at = at.or_else(|| usual_time(scenario));
        let progress = &Progress::new(listener);
        if scenario.open_question().is_some() {
            let scenario = grain::suited_to(Purpose::Figures, scenario)?;
            let baseline = Baseline::new(scenario, None, at, Detail::Full, progress)?;
            let (baseline, nothing) = (baseline.run().clone(), baseline.nothing);
            let answer = Conclusion::Undecided;
            return Ok(Advice { baseline, nothing, at, draws, answer, rejected: Vec::new() });
        }
        let is_slow =
            !grain::is_affordable(Purpose::Figures, &grain::suited_to(Purpose::Figures, scenario)?);
        if is_slow {
            listener.on_forecast(&progress.run(&grain::at(Grain::Flow, scenario)?, Detail::Full)?);
        }
        let baselines = Baselines::new(scenario, at, &draws, progress)?;
        let baseline = baselines.as_written();
        if !is_slow {
            listener.on_forecast(baseline.run());
        }
        let (answer, rejected) = match baselines.for_search()? {
            None => (
                Conclusion::NothingToDo(Headroom::of(scenario, |heavier| {
                    baselines.can_take(&heavier)
                })),
                Vec::new(),
            ),
            Some(quick) => match part_by_part(scenario, at, &draws, &baselines, progress)? {
                Some(found) => found,
                None => remedies_on(&quick, &baselines, progress)?,
            },
        };
        // Runs that were stopped look like playbooks that fail.
        listener.go_on()?;
        let mut nothing = baseline.nothing.clone();
        nothing.cases = baselines.cases_passed()?;
        let baseline = baseline.run().clone();
        Ok(Advice { baseline, nothing, at, draws, answer, rejected })
    }

    pub fn meets_the_goals(&self) -> bool {
        matches!(self.answer, Conclusion::NothingToDo(_) | Conclusion::Remedies(_))
    }

    pub fn remedies(&self) -> &[Advised] {
        self.answer.remedies()
    }
}

/// Searches for groups that share nothing one at a time, with the others left out of each run. None if the
/// scenario is all one part, or if no part misses a goal by itself.
fn part_by_part(
    scenario: &Scenario,
    at: Option<Time>,
    draws: &Replications,
    whole: &Baselines<'_>,
    progress: &Progress<'_>,
) -> Result<Option<Found>, Error> {
    let parts = parts::independent(&scenario.settings, &scenario.phases);
    if parts.len() < 2 {
        return Ok(None);
    }
    let (mut conclusions, mut rejected) = (Vec::new(), Vec::new());
    for part in parts {
        // A part is small, but needs no finer grain than the whole scenario will be confirmed at.
        let Ok(alone) = parts::alone(&part, &grain::suited_to(Purpose::Figures, scenario)?) else {
            return Ok(None);
        };
        // With checks, the goals are the checks alone, so a part that has none has no goal to miss.
        if alone.settings.checks.is_empty() && !scenario.settings.checks.is_empty() {
            continue;
        }
        let baselines = Baselines::new(&alone, at, draws, progress)?;
        if let Some(quick) = baselines.for_search()? {
            let found = remedies_on(&quick, &baselines, progress)?;
            conclusions.push(found.0);
            rejected.extend(found.1);
        }
    }
    Ok((!conclusions.is_empty()).then(|| (confirm::combined(&conclusions, whole), rejected)))
}

/// If all that passes in the search fails in too many other cases, it searches once more, in one of those.
fn remedies_on(
    baseline: &Baseline<'_>,
    baselines: &Baselines<'_>,
    progress: &Progress<'_>,
) -> Result<Found, Error> {
    let found = search::run(baseline, progress);
    let first = found.passing.first().map(|tried| tried.playbook.clone());
    let confirmed = confirm::best(found, baselines, baseline);
    let (Conclusion::NothingIsEnough { .. }, Some(first)) = (&confirmed.0, first) else {
        return Ok(confirmed);
    };
    let Some(worse) = baselines.defeating(&first)? else { return Ok(confirmed) };
    Ok(confirm::best(search::run(&worse, progress), baselines, &worse))
}

/// Refuses a time, in seconds, at which no remedy could act.
pub fn check_time(scenario: &Scenario, at: Option<f64>) -> Result<(), Error> {
    let duration = scenario.settings.duration.seconds();
    if at.is_some_and(|at| at < 0.0) {
        return Err(Problem::new("it is before the run starts", "make it 0s or later").at("--at"));
    }
    if at.is_some_and(|at| at >= duration) {
        let what = format!("the run ends at {}, so no remedy would act", show::time(duration));
        return Err(Problem::new(what, "choose an earlier time, or raise `duration`").at("--at"));
    }
    Ok(())
}

/// A scenario that starts with a backlog is an incident under way, so a remedy takes time to act.
fn usual_time(scenario: &Scenario) -> Option<Time> {
    let settings = &scenario.settings;
    let is_under_way = settings.topic.iter().any(|topic| topic.total_backlog() > 0);
    is_under_way.then_some(if settings.duration > REACTION { REACTION } else { Time::ZERO })
}

/// Each case has a seed of its own, so cases need no more.
pub fn usual_seeds(scenario: &Scenario) -> u64 {
    match scenario.size_at_grain(scenario.settings.grain).moves {
        _ if !scenario.uncertain.is_empty() => 1,
        LARGE.. => 2,
        _ => 3,
    }
}
