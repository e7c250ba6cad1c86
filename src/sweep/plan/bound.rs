//! Finding the least or the greatest value of a setting that passes the checks.
//!
//! More of a setting is not always better, so values are tried in order and nothing is bisected.

use rayon::prelude::*;

use crate::engine::Detail;
use crate::error::{Error, Problem};
use crate::report::unfinished::{self, Unfinished};
use crate::report::{FinishedRun, Judgement};
use crate::scenario::describe::takes_whole_numbers;
use crate::scenario::path::Path;
use crate::scenario::tree::{Node, Origin};
use crate::scenario::{Override, Scenario};
use crate::units::{Range, Unit, rounded};

/// A range of up to this many whole numbers is tried one by one.
const MOST_ONE_BY_ONE: f64 = 256.0;
/// A wider one is cut into this many parts, and the part with the answer into ten, again and again.
const FIRST_PARTS: usize = 50;
const FIGURES: usize = 3;

pub struct Search<'a> {
    scenario: &'a Scenario,
    pub path: Path,
    pub range: Range,
    origin: Origin,
    pub is_least: bool,
    seeds: usize,
}

#[derive(Default)]
pub struct Answer {
    pub value: Option<f64>,
    /// The failing value next to the answer, or the last one tried if there is no answer.
    pub nearest: Option<Failure>,
    /// What the checks that pass at `value` leave out.
    pub caveats: Vec<String>,
    pub tried: usize,
    /// Whether every value on the way was tried, and not just a sample.
    pub is_exhaustive: bool,
}

enum Trial {
    Passes { caveats: Vec<String> },
    Fails(Failure),
}

pub struct Failure {
    pub value: f64,
    pub seed: u64,
    pub check: Judgement,
}

impl<'a> Search<'a> {
    /// `text` is the `PATH=A..B` after `--least` or `--most`.
    pub fn new(
        scenario: &'a Scenario,
        is_least: bool,
        text: &str,
        seeds: usize,
    ) -> Result<Search<'a>, Error> {
        let flag = if is_least { "--least" } else { "--most" };
        let Override { path, value } = Override::parse(flag, text)?;
        let range =
            Range::parse(&value.plain()).map_err(|problem| problem.at(format!("{flag} {text}")))?;
        if scenario.settings.checks.is_empty() {
            let fix = r#"add a line such as checks = ["group.G.drained_at < 30m"], or --set 'checks=...'"#;
            return Err(
                Problem::new("there are no `checks` to pass", fix).at(&scenario.document.file)
            );
        }
        Ok(Search { scenario, path, range, origin: value.origin, is_least, seeds })
    }

    /// `progress` hears how many values have been tried.
    pub fn run(&self, progress: &dyn Fn(usize)) -> Result<Answer, Error> {
        let Range { low, high, step, .. } = self.range;
        let step = step.or((self.is_whole() && high - low <= MOST_ONE_BY_ONE).then_some(1.0));
        let mut values = match step {
            Some(step) => self.range.by(step).map_err(|problem| problem.at(&self.path))?,
            None => [vec![low], self.between(low, high, FIRST_PARTS), vec![high]].concat(),
        };
        if !self.is_least {
            values.reverse();
        }
        values
            .par_iter()
            .map(|&value| self.at(value).err())
            .find_map_first(|error| error)
            .map_or(Ok(()), Err)?;
        let mut answer = Answer { is_exhaustive: step.is_some(), ..Answer::default() };
        while !values.is_empty() {
            self.scan(&values, &mut answer, progress)?;
            let gap = answer.nearest.as_ref().map(|failure| failure.value).zip(answer.value);
            let is_open = |&(from, to): &(f64, f64)| {
                step.is_none() && (self.is_whole() || (to - from).abs() > high * 1e-6)
            };
            values =
                gap.filter(is_open).map_or(Vec::new(), |(from, to)| self.between(from, to, 10));
        }
        Ok(answer)
    }

    fn is_whole(&self) -> bool {
        self.range.unit == Unit::Count && takes_whole_numbers(&self.path)
    }

    /// Round values strictly between two others, spaced by ratio if those are far apart.
    fn between(&self, from: f64, to: f64, parts: usize) -> Vec<f64> {
        let at = |share: f64| {
            if from > 0.0 && to / from > 20.0 {
                from * (to / from).powf(share)
            } else {
                from + (to - from) * share
            }
        };
        let round =
            |value: f64| if self.is_whole() { value.round() } else { rounded(value, FIGURES) };
        let mut values: Vec<_> = (1..parts)
            .map(|part| round(at(part as f64 / parts as f64)))
            .filter(|value| (value - from) * (to - value) > 0.0)
            .collect();
        values.dedup();
        values
    }

    /// Tries values in order up to the first that passes, a few at a time.
    fn scan(
        &self,
        values: &[f64],
        answer: &mut Answer,
        progress: &dyn Fn(usize),
    ) -> Result<(), Error> {
        for batch in values.chunks(rayon::current_num_threads()) {
            let trials: Vec<_> = batch.par_iter().map(|&value| self.try_seeds(value)).collect();
            for (&value, trial) in batch.iter().zip(trials) {
                answer.tried += 1;
                match trial? {
                    Trial::Passes { caveats } => {
                        answer.caveats = caveats;
                        answer.value = Some(value);
                        return Ok(());
                    }
                    Trial::Fails(failure) => answer.nearest = Some(failure),
                }
            }
            progress(answer.tried);
        }
        Ok(())
    }

    fn at(&self, value: f64) -> Result<Scenario, Error> {
        self.scenario.with([Override {
            path: self.path.clone(),
            value: Node::typed(&self.range.text(value), &self.origin),
        }])
    }

    fn try_seeds(&self, value: f64) -> Result<Trial, Error> {
        let mut caveats = Vec::new();
        let scenario = self.at(value)?;
        for nth in 0..self.seeds {
            let finished =
                FinishedRun::of(&scenario.with_nth_seed(nth), Detail::Outline, &mut |_| {})?;
            if let Some(check) = finished.checks.iter().find(|check| !check.has_passed) {
                return Ok(Trial::Fails(Failure {
                    value,
                    seed: finished.settings().seed,
                    check: check.clone(),
                }));
            }
            if caveats.is_empty() {
                caveats.extend(unfinished::find(&finished).iter().map(Unfinished::caveat));
            }
        }
        Ok(Trial::Passes { caveats })
    }
}
