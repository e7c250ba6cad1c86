//! The run in which nothing is done, for one seed or case, one grain and one load. Playbooks are compared
//! with it.

use super::assessment::Assessment;
use super::playbook::Playbook;
use super::progress::Progress;
use super::proposal::Proposal;
use super::terms::{Terms, Timing};
use crate::engine::Detail;
use crate::error::Error;
use crate::report::FinishedRun;
use crate::scenario::draws::Replications;
use crate::scenario::load::with_load;
use crate::scenario::measure::{Measure, Probe};
use crate::scenario::path::Path;
use crate::scenario::{Override, Scenario};
use crate::trial::Memory;
use crate::trial::grain::{self, Purpose};
use crate::trial::runner::Stop;
use crate::units::write;

/// A remedy has headroom if it still meets the goals when the load is multiplied by this factor.
pub const HEADROOM: f64 = 1.1;
/// A playbook's run may always cost this many times the baseline's run.
const MOST_OF_THE_BASELINE: u64 = 20;

/// One case: a set of replications, and an index into it.
pub type Case<'a> = (&'a Replications, usize);

pub struct Baseline<'a> {
    /// The scenario with its values as written. A playbook's changes are applied first, and then the case's
    /// values.
    scenario: Scenario,
    case: Option<Case<'a>>,
    terms: Terms,
    run: FinishedRun,
    pub nothing: Assessment,
    /// The assessments made so far, keyed by the playbook's overrides.
    tried: Memory<String, Result<Assessment, Untried>>,
    progress: &'a Progress<'a>,
}

/// Why a playbook has no assessment.
#[derive(Clone)]
pub enum Untried {
    /// The playbook does not fit this scenario's other settings, for this reason.
    Invalid(String),
    TooLarge,
    /// The playbook would act only after the run has ended.
    TooLate,
}

impl<'a> Baseline<'a> {
    pub fn new(
        scenario: Scenario,
        case: Option<Case<'a>>,
        terms: &Terms,
        detail: Detail,
        progress: &'a Progress<'a>,
    ) -> Result<Baseline<'a>, Error> {
        let run = progress.run(&in_case(&scenario, case)?, detail)?;
        let nothing = Assessment::of(&Playbook::default(), &run, &run, terms);
        Ok(Baseline {
            scenario,
            case,
            terms: terms.clone(),
            run,
            nothing,
            tried: Memory::default(),
            progress,
        })
    }

    /// This baseline, run again with the detail that a diagnosis needs.
    pub fn in_full(&self) -> Result<Baseline<'a>, Error> {
        Baseline::new(self.scenario.clone(), self.case, &self.terms, Detail::Full, self.progress)
    }

    /// This baseline at the grain of a search, unless that grain hides a missed goal.
    pub fn for_search(&self) -> Result<Baseline<'a>, Error> {
        let quick = grain::suited_to(Purpose::Search, &self.scenario)?;
        if quick.settings.grain != self.scenario.settings.grain {
            let quick = Baseline::new(quick, self.case, &self.terms, Detail::Full, self.progress)?;
            if quick.nothing.unmet.len() == self.nothing.unmet.len() {
                return Ok(quick);
            }
        }
        Ok(Baseline {
            scenario: self.scenario.clone(),
            run: self.run.clone(),
            nothing: self.nothing.clone(),
            terms: self.terms.clone(),
            tried: Memory::default(),
            ..*self
        })
    }

    pub fn under_more_load(&self) -> Option<Baseline<'a>> {
        Baseline::new(
            with_load(&self.scenario, HEADROOM).ok()?,
            self.case,
            &self.terms,
            Detail::Outline,
            self.progress,
        )
        .ok()
    }

    pub fn scenario(&self) -> &Scenario {
        &self.scenario
    }

    /// The same case under more load, with no backlog, and with playbooks that hold from the start.
    pub fn after_the_incident(&self) -> Option<Baseline<'a>> {
        let topics = self.scenario.settings.topic.iter().filter(|topic| topic.total_backlog() > 0);
        let emptied = topics.map(|topic| Override {
            path: Path::of(&["topic", &topic.name, "backlog"]),
            value: 0.into(),
        });
        let scenario = with_load(&self.scenario.on_the_same_seed(emptied).ok()?, HEADROOM).ok()?;
        let terms = Terms { timing: Timing::FromTheStart, max_load: None, ..self.terms.clone() };
        Baseline::new(scenario, self.case, &terms, Detail::Outline, self.progress).ok()
    }

    pub fn timing(&self) -> Timing {
        self.terms.timing
    }

    /// The run in which nothing is done.
    pub fn run(&self) -> &FinishedRun {
        &self.run
    }

    pub fn try_out(&self, playbook: &Playbook) -> Result<Assessment, Untried> {
        self.try_at(playbook, self.timing())
    }

    /// Whether a playbook that passes does so only because its restart happens to dodge the fault: a control
    /// run with the restart alone passes too, and the playbook does not if it holds from the start.
    pub fn is_luck(&self, playbook: &Playbook) -> bool {
        let passes = |playbook: &Playbook, timing| {
            self.try_at(playbook, timing).is_ok_and(|tried| tried.passes())
        };
        self.timing() != Timing::FromTheStart
            && playbook.proposals().any(Proposal::restarts)
            && passes(&playbook.control(), self.timing())
            && !passes(playbook, Timing::FromTheStart)
    }

    /// A group's lag at `seconds` into a run of the playbook.
    pub fn lag_at(&self, playbook: &Playbook, group: &str, seconds: f64) -> Option<f64> {
        let until = Override { path: Path::of(&["duration"]), value: write::time(seconds).into() };
        let scenario = self.under(playbook, self.timing()).ok()?.on_the_same_seed([until]).ok()?;
        let probe: Probe =
            Measure::Lag.of(scenario.settings.group.position(|own| own.name == group)?);
        self.progress
            .run(&in_case(&scenario, self.case).ok()?, Detail::Outline)
            .ok()?
            .gauge(probe)
            .end
    }

    /// The playbook's run, with all that a diagnosis needs.
    pub fn run_in_full(&self, playbook: &Playbook) -> Result<FinishedRun, Untried> {
        self.run_at(playbook, self.timing(), Detail::Full)
    }

    fn try_at(&self, playbook: &Playbook, timing: Timing) -> Result<Assessment, Untried> {
        let run = || {
            let terms = Terms { timing, ..self.terms.clone() };
            Ok(Assessment::of(
                playbook,
                &self.run_at(playbook, timing, Detail::Outline)?,
                &self.run,
                &terms,
            ))
        };
        self.tried.recall(playbook.overrides(&self.scenario, timing).to_string(), run)
    }

    fn run_at(
        &self,
        playbook: &Playbook,
        timing: Timing,
        detail: Detail,
    ) -> Result<FinishedRun, Untried> {
        if playbook.last_moment(timing) >= self.scenario.settings.duration.seconds() {
            return Err(Untried::TooLate);
        }
        let scenario = self.under(playbook, timing).map_err(invalid)?;
        let most =
            grain::most_effort(&self.scenario).max(MOST_OF_THE_BASELINE * self.run.outcome.effort);
        let stop = Stop { past_effort: Some(most), ..Stop::default() };
        let run = in_case(&scenario, self.case)
            .and_then(|case| self.progress.run_unless(stop, &case, detail));
        run.map_err(invalid)?.ok_or(Untried::TooLarge)
    }

    fn under(&self, playbook: &Playbook, timing: Timing) -> Result<Scenario, Error> {
        let variant = playbook.overrides(&self.scenario, timing);
        let overrides = variant
            .entries()
            .iter()
            .map(|(key, value)| Override { path: Path::of(&[key]), value: value.clone() });
        self.scenario.on_the_same_seed(overrides)
    }
}

fn invalid(error: Error) -> Untried {
    Untried::Invalid(
        error.mistakes.first().map(|mistake| mistake.problem.what.clone()).unwrap_or_default(),
    )
}

pub fn in_case(scenario: &Scenario, case: Option<Case<'_>>) -> Result<Scenario, Error> {
    case.map_or_else(|| Ok(scenario.clone()), |(draws, nth)| draws.nth(scenario, nth))
}
