//! The baselines that a playbook must pass on: one for each seed, or the scenario as written and its cases.

use std::sync::OnceLock;

use rayon::prelude::*;

use super::assessment::{Assessment, Cases};
use super::baseline::{Baseline, in_case};
use super::playbook::Playbook;
use super::progress::Progress;
use super::terms::Terms;
use crate::engine::Detail;
use crate::error::Error;
use crate::report::metric::Metric;
use crate::scenario::Scenario;
use crate::scenario::draws::Replications;
use crate::scenario::values::Grain;
use crate::trial::grain::{self, Purpose};
use crate::trial::judge::{self, Enough};
use crate::trial::runner::Stop;

pub struct Baselines<'a> {
    draws: &'a Replications,
    terms: &'a Terms,
    progress: &'a Progress<'a>,
    /// One baseline for each seed, with the values as written. A playbook must pass on all of them.
    written: Vec<Baseline<'a>>,
    /// The scenario at the grain of a search, and its cases, each run when it is first needed. A playbook must
    /// pass in enough of these.
    quick: Scenario,
    cases: Vec<OnceLock<Result<Baseline<'a>, Error>>>,
    /// Whether runs are so large that a sample of the cases will do, provided that they all pass or all fail.
    takes_samples: bool,
}

impl<'a> Baselines<'a> {
    pub fn new(
        scenario: &Scenario,
        terms: &'a Terms,
        draws: &'a Replications,
        progress: &'a Progress<'a>,
    ) -> Result<Baselines<'a>, Error> {
        let (seeds, cases) =
            if draws.cases.is_some() { (1, draws.count()) } else { (draws.count(), 0) };
        let for_figures = grain::suited_to(Purpose::Figures, scenario)?;
        progress.expect(seeds);
        let on_seed = |nth| {
            progress.during(|| {
                Baseline::new(for_figures.with_nth_seed(nth), None, terms, Detail::Full, progress)
            })
        };
        let written: Vec<_> = (0..seeds).into_par_iter().map(on_seed).collect();
        Ok(Baselines {
            draws,
            terms,
            progress,
            written: written.into_iter().collect::<Result<_, _>>()?,
            quick: grain::suited_to(Purpose::Search, scenario)?,
            cases: (0..cases).map(|_| OnceLock::new()).collect(),
            takes_samples: for_figures.settings.grain == Grain::Flow
                || !grain::is_affordable(Purpose::Figures, scenario),
        })
    }

    /// Doing nothing with the values as written: on the first seed that misses a goal, or else on the first.
    pub fn as_written(&self) -> &Baseline<'a> {
        self.written.iter().find(|baseline| !baseline.nothing.passes()).unwrap_or(&self.written[0])
    }

    /// Doing nothing with the values as written, on the scenario's own seed.
    pub fn on_its_own_seed(&self) -> &Baseline<'a> {
        &self.written[0]
    }

    /// In how many cases doing nothing passes. None if nothing is uncertain.
    pub fn cases_passed(&self) -> Result<Option<Cases>, Error> {
        let cases = self.doing_nothing()?;
        let passed = cases.iter().filter(|case| case.nothing.passes()).count();
        Ok(self.draws.cases.map(|_| Cases { passed, run: cases.len(), drains: None }))
    }

    /// Where to size remedies: in the worst case that must pass, or else as written. None if doing nothing is enough.
    pub fn for_search(&self) -> Result<Option<Baseline<'a>>, Error> {
        let mut failing = self.doing_nothing()?;
        let may_fail = self.failures_allowed_in(failing.len());
        failing.retain(|case| !case.nothing.passes());
        failing.sort_by(|a, b| b.nothing.mean_backlog.total_cmp(&a.nothing.mean_backlog));
        match failing.get(may_fail) {
            Some(worst) => worst.in_full().map(Some),
            None if self.as_written().nothing.passes() => Ok(None),
            None => self.as_written().for_search().map(Some),
        }
    }

    /// The worst case that this playbook must pass and does not. A case that is bad for doing nothing may be
    /// easy for a remedy: a stuck pod is as stuck at any service time.
    pub fn defeating(&self, playbook: &Playbook) -> Result<Option<Baseline<'a>>, Error> {
        let mut failing = self.in_cases(playbook, false);
        let may_fail = self.failures_allowed_in(failing.len());
        failing.retain(|(_, tried)| tried.as_ref().is_some_and(|tried| !tried.passes()));
        let distance =
            |tried: &Option<Assessment>| tried.as_ref().map_or(0.0, |tried| tried.distance);
        failing.sort_by(|a, b| distance(&b.1).total_cmp(&distance(&a.1)));
        failing.get(may_fail).map(|&(nth, _)| self.case(nth)?.in_full()).transpose()
    }

    /// Whether doing nothing is enough for the same scenario under another load.
    pub fn can_take(&self, heavier: &Scenario) -> bool {
        let Ok(quick) = grain::suited_to(Purpose::Search, heavier) else { return false };
        let passes = |case| {
            let run = in_case(&quick, case).and_then(|case| {
                self.progress.run_unless(Stop::AT_FAILURE, &case, Detail::Outline)
            });
            run.is_ok_and(|run| {
                run.is_some_and(|run| {
                    Assessment::of(&Playbook::default(), &run, &run, self.terms).passes()
                })
            })
        };
        let failed = || {
            self.each_case(true, |nth| passes(Some((self.draws, nth))), |&passes| passes)
                .iter()
                .filter(|case| !case.1)
                .count()
        };
        passes(None) && failed() <= self.draws.failures_allowed()
    }

    /// The assessment with the values as written, with the risks and the misses of the other seeds and cases.
    pub fn try_out(&self, playbook: &Playbook) -> Option<Assessment> {
        self.progress.expect(1);
        self.progress.during(|| {
            let on_seeds: Vec<_> =
                self.written.par_iter().map(|baseline| baseline.try_out(playbook).ok()).collect();
            let mut on_seeds = on_seeds.into_iter();
            let mut whole = on_seeds.next()??;
            for other in on_seeds {
                let other = other?;
                let place = format!("on seed {}", other.record.seed);
                whole.add_risks_of(&other, &place);
                whole.add_faults_of(other, &place);
            }
            if self.cases.is_empty() || whole.harm.is_some() {
                Some(whole)
            } else {
                self.with_cases(whole, playbook)
            }
        })
    }

    fn with_cases(&self, mut whole: Assessment, playbook: &Playbook) -> Option<Assessment> {
        let cases = self.in_cases(playbook, true);
        let run = cases.len();
        let (passing, failing): (Vec<_>, Vec<_>) =
            cases.into_iter().filter_map(|case| case.1).partition(Assessment::passes);
        let drains = || {
            passing
                .iter()
                .chain([&whole])
                .map(|case| case.figure(Metric::Drain))
                .filter(|at| at.is_finite())
        };
        whole.cases = Some(Cases {
            passed: passing.len(),
            run,
            drains: drains().reduce(f64::min).zip(drains().reduce(f64::max)),
        });
        passing.iter().for_each(|case| whole.add_risks_of(case, "in one case"));
        if run - passing.len() > self.draws.failures_allowed() {
            let place = format!(
                "in one case, and the remedy meets the goals in only {}",
                self.draws.out_of(passing.len(), run)
            );
            // Harm in one case alone does not rule out a stronger size.
            whole
                .add_faults_of(failing.into_iter().min_by_key(|case| case.harm.is_some())?, &place);
        }
        Some(whole)
    }

    fn doing_nothing(&self) -> Result<Vec<&Baseline<'a>>, Error> {
        let passes = |case: &Result<&Baseline<'a>, Error>| {
            case.as_ref().is_ok_and(|case| case.nothing.passes())
        };
        self.each_case(false, |nth| self.case(nth), passes).into_iter().map(|case| case.1).collect()
    }

    fn in_cases(
        &self,
        playbook: &Playbook,
        stops_at_failure: bool,
    ) -> Vec<(usize, Option<Assessment>)> {
        let try_out = |nth| self.case(nth).ok()?.try_out(playbook).ok();
        self.each_case(stops_at_failure, try_out, |tried| {
            tried.as_ref().is_some_and(Assessment::passes)
        })
    }

    fn each_case<T: Send>(
        &self,
        at_failure: bool,
        run: impl Fn(usize) -> T + Sync,
        passes: impl Fn(&T) -> bool,
    ) -> Vec<(usize, T)> {
        if self.cases.is_empty() {
            return Vec::new();
        }
        judge::runs_of(
            &self.quick,
            self.draws,
            Enough { at_failure, at_agreement: self.takes_samples },
            run,
            passes,
        )
    }

    fn case(&self, nth: usize) -> Result<&Baseline<'a>, Error> {
        let run = || {
            Baseline::new(
                self.quick.clone(),
                Some((self.draws, nth)),
                self.terms,
                Detail::Outline,
                self.progress,
            )
        };
        self.cases[nth].get_or_init(run).as_ref().map_err(Error::clone)
    }

    /// How many cases may fail in a sample of `sample` cases.
    fn failures_allowed_in(&self, sample: usize) -> usize {
        self.draws.failures_allowed() * sample / self.draws.count()
    }
}
