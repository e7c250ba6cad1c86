//! Whether a scenario passes in enough of its seeds and cases, found out with as few runs as will do.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::memory::Memory;
use super::runner::{self, Stop, unwatched};
use crate::engine::Detail;
use crate::error::Error;
use crate::report::FinishedRun;
use crate::report::record::{DrawnValue, Run};
use crate::scenario::Scenario;
use crate::scenario::draws::Replications;

/// The smallest sample. With `at_agreement`, judging stops if this many runs, which include the ends of every
/// uncertain range, all pass or all fail.
const SAMPLE: usize = 10;

pub struct Judge {
    pub draws: Replications,
    /// For each run: how many scenarios have failed in it, and how many have passed. The hardest runs are
    /// made first, which changes no verdict.
    failures: Vec<AtomicUsize>,
    passes: Vec<AtomicUsize>,
    verdicts: Memory<(String, u64), Result<bool, Error>>,
}

/// When a judge has seen enough runs.
#[derive(Clone, Copy)]
pub struct Enough {
    /// Stop once more runs have failed than are allowed to.
    pub at_failure: bool,
    /// Stop if the runs of a sample that includes both ends of every uncertain range all pass or all fail.
    pub at_agreement: bool,
}

/// The runs that are made of `scenario`, in their order, each with its number. Which runs those are does not
/// depend on the number of threads.
pub fn runs_of<T: Send>(
    scenario: &Scenario,
    draws: &Replications,
    enough: Enough,
    run: impl Fn(usize) -> T + Sync,
    passes: impl Fn(&T) -> bool,
) -> Vec<(usize, T)> {
    let ends: Vec<_> =
        scenario.uncertain.iter().flat_map(|setting| draws.ends_of(setting)).collect();
    let mut order: Vec<_> = (0..draws.count()).collect();
    order.sort_by_key(|nth| !ends.contains(nth));
    let sample = enough.at_agreement.then_some(SAMPLE.max(ends.len()));
    in_order(&order, enough.at_failure.then(|| draws.failures_allowed()), sample, run, passes)
}

fn in_order<T: Send>(
    order: &[usize],
    failures_allowed: Option<usize>,
    sample: Option<usize>,
    run: impl Fn(usize) -> T + Sync,
    passes: impl Fn(&T) -> bool,
) -> Vec<(usize, T)> {
    let (mut made, mut failed) = (Vec::new(), 0);
    let batches = order.chunks(rayon::current_num_threads());
    for (nth, result) in
        batches.flat_map(|batch| batch.par_iter().map(|&nth| (nth, run(nth))).collect::<Vec<_>>())
    {
        failed += usize::from(!passes(&result));
        made.push((nth, result));
        let agree = sample == Some(made.len()) && (failed == 0 || failed == made.len());
        if agree || failures_allowed.is_some_and(|allowed| failed > allowed) {
            break;
        }
    }
    made.sort_by_key(|run| run.0);
    made
}

impl Judge {
    pub fn new(draws: Replications) -> Judge {
        let counters = || (0..draws.count()).map(|_| AtomicUsize::new(0)).collect();
        Judge { failures: counters(), passes: counters(), draws, verdicts: Memory::default() }
    }

    pub fn passes(&self, scenario: &Scenario) -> Result<bool, Error> {
        let key = (scenario.tree.to_string(), scenario.settings.seed);
        self.verdicts.recall(key, || Ok(self.until_it_fails(scenario)?.is_some()))
    }

    /// Every run of the scenario. None if it does not pass.
    pub fn runs_if_it_passes(&self, scenario: &Scenario) -> Result<Option<Vec<Run>>, Error> {
        self.until_it_fails(scenario)?.map(|done| self.completed(scenario, done)).transpose()
    }

    pub fn all_runs(&self, scenario: &Scenario) -> Result<Vec<Run>, Error> {
        self.completed(scenario, vec![None; self.draws.count()])
    }

    /// The runs that reached their end, unless too many fail.
    fn until_it_fails(&self, scenario: &Scenario) -> Result<Option<Vec<Option<Run>>>, Error> {
        let mut order: Vec<_> = (0..self.draws.count()).collect();
        order.sort_by_cached_key(|&nth| {
            (self.passes[nth].load(Relaxed), usize::MAX - self.failures[nth].load(Relaxed))
        });
        let passes =
            |run: &Result<Option<Run>, Error>| matches!(run, Ok(Some(run)) if run.passes());
        let run = |nth: usize| {
            let finished = runner::run_unless(
                Stop::AT_FAILURE,
                &self.draws.nth(scenario, nth)?,
                Detail::Outline,
                &mut unwatched,
            )?;
            Ok(finished.map(|finished| self.keep(scenario, nth, &finished)))
        };
        let made = in_order(&order, Some(self.draws.failures_allowed()), None, run, passes);
        for (nth, run) in &made {
            let counts = if passes(run) { &self.passes } else { &self.failures };
            counts[*nth].fetch_add(1, Relaxed);
        }
        let failed = made.iter().filter(|run| !passes(&run.1)).count();
        let runs = made.into_iter().map(|run| run.1).collect::<Result<_, Error>>()?;
        Ok((failed <= self.draws.failures_allowed()).then_some(runs))
    }

    fn completed(&self, scenario: &Scenario, done: Vec<Option<Run>>) -> Result<Vec<Run>, Error> {
        let complete = |(nth, done): (usize, Option<Run>)| match done {
            Some(complete) => Ok(complete),
            None => {
                let finished =
                    runner::run(&self.draws.nth(scenario, nth)?, Detail::Outline, &mut unwatched)?;
                Ok(self.keep(scenario, nth, &finished))
            }
        };
        done.into_par_iter().enumerate().map(complete).collect()
    }

    fn keep(&self, scenario: &Scenario, nth: usize, finished: &FinishedRun) -> Run {
        Run { case: DrawnValue::of(scenario, &self.draws, nth), ..Run::of(nth, finished) }
    }
}
