//! Every run of one design.

use crate::error::Error;
use crate::report::Judgement;
use crate::report::metric::Metric;
use crate::report::record::Run;
use crate::scenario::Scenario;
use crate::scenario::expr::Condition;
use crate::sweep::stats::Estimate;
use crate::trial::judge::Judge;

pub struct Record {
    pub scenario: Scenario,
    pub runs: Vec<Run>,
}

/// The check that a design fails most often, in the first run that fails it.
pub struct Failure<'a> {
    pub check: &'a Condition,
    pub judgement: Judgement,
    pub seed: u64,
}

impl Record {
    /// Runs the design, and returns None if it does not pass.
    pub fn if_it_passes(scenario: &Scenario, judge: &Judge) -> Result<Option<Record>, Error> {
        Ok(judge
            .runs_if_it_passes(scenario)?
            .map(|runs| Record { scenario: scenario.clone(), runs }))
    }

    pub fn of(scenario: &Scenario, judge: &Judge) -> Result<Record, Error> {
        Ok(Record { scenario: scenario.clone(), runs: judge.all_runs(scenario)? })
    }

    pub fn runs_passed(&self) -> usize {
        self.runs.iter().filter(|run| run.passes()).count()
    }

    pub fn pass_share(&self) -> f64 {
        self.runs_passed() as f64 / self.runs.len() as f64
    }

    pub fn failures_of(&self, check: usize) -> impl Iterator<Item = &Run> {
        self.runs.iter().filter(move |run| !run.checks[check])
    }

    /// The mean over the runs of the result at `path`. NaN if a run has no such result.
    pub fn mean(&self, path: &str) -> f64 {
        Estimate::of(self.runs.iter().map(|run| run.get(path).unwrap_or(f64::NAN))).mean
    }

    pub fn hourly_cost(&self) -> f64 {
        Estimate::of(self.runs.iter().map(|run| Metric::Cost.of(run))).mean
    }

    pub fn failure(&self) -> Option<Failure<'_>> {
        let checks = &self.scenario.settings.checks;
        let worst = (0..checks.len()).rev().max_by_key(|&check| self.failures_of(check).count())?;
        let run = self.failures_of(worst).next()?;
        Some(Failure {
            check: &checks[worst],
            judgement: run.judgement(worst, &checks[worst]),
            seed: run.seed,
        })
    }
}
