//! Finding the least or the greatest value of a setting that passes the checks.
//!
//! More of a setting is not always better, so values are tried in order and nothing is bisected.

use rayon::prelude::*;

use super::record::Record;
use crate::error::Error;
use crate::scenario::describe::{range_at, takes_whole_numbers};
use crate::scenario::path::Path;
use crate::scenario::tree::{Node, Origin};
use crate::scenario::{Override, Scenario};
use crate::sweep::check_size;
use crate::trial::judge::Judge;
use crate::units::{Range, Unit, rounded};

/// A range of up to this many whole numbers is tried one by one.
const MOST_ONE_BY_ONE: f64 = 256.0;
/// A wider range is cut into this many parts. The part that holds the answer is then cut into ten,
/// repeatedly.
const FIRST_PARTS: usize = 50;
const FIGURES: usize = 3;

pub struct Search<'a> {
    scenario: &'a Scenario,
    pub path: Path,
    pub range: Range,
    origin: Origin,
    pub is_least: bool,
    judge: &'a Judge,
}

#[derive(Default)]
pub struct Bound {
    pub passing: Option<(f64, Record)>,
    /// The failing value next to the answer, or the last one tried if there is no answer.
    pub nearest: Option<(f64, Record)>,
    pub tried: usize,
    /// Whether every value on the way was tried, and not just a sample.
    pub is_exhaustive: bool,
}

impl<'a> Search<'a> {
    /// `text` is the `PATH=A..B` after `--least` or `--most`.
    pub fn new(
        scenario: &'a Scenario,
        is_least: bool,
        text: &str,
        judge: &'a Judge,
    ) -> Result<Search<'a>, Error> {
        let flag = if is_least { "--least" } else { "--most" };
        let Override { path, value } = Override::parse(flag, text)?;
        let range = range_at(&path, &value.plain())
            .map_err(|problem| problem.at(format!("{flag} {text}")))?;
        super::require_goals(scenario)?;
        Ok(Search { scenario, path, range, origin: value.origin, is_least, judge })
    }

    /// Runs the search. `progress` is called with the number of values tried so far.
    pub fn run(&self, progress: &dyn Fn(usize)) -> Result<Bound, Error> {
        let Range { low, high, step, .. } = self.range;
        let step = step.or((self.is_whole() && high - low <= MOST_ONE_BY_ONE).then_some(1.0));
        let mut values = match step {
            Some(step) => self.range.by(step).map_err(|problem| problem.at(&self.path))?,
            None => [vec![low], self.between(low, high, FIRST_PARTS), vec![high]].concat(),
        };
        if !self.is_least {
            values.reverse();
        }
        if let cases @ Some(_) = self.judge.draws.cases {
            let runs = values.len().saturating_mul(self.judge.draws.count());
            check_size("plan", runs, cases).map_err(|problem| problem.at(&self.path))?;
        }
        values
            .par_iter()
            .map(|&value| self.at(value).and_then(|scenario| scenario.check_ranges()).err())
            .find_map_first(|error| error)
            .map_or(Ok(()), Err)?;
        let mut answer = Bound { is_exhaustive: step.is_some(), ..Bound::default() };
        let mut nearest = None;
        while !values.is_empty() {
            nearest = self.scan(&values, &mut answer, progress)?.or(nearest);
            let gap = nearest.zip(answer.passing.as_ref().map(|passing| passing.0));
            let is_open = |&(from, to): &(f64, f64)| {
                step.is_none() && (self.is_whole() || (to - from).abs() > high * 1e-6)
            };
            values =
                gap.filter(is_open).map_or(Vec::new(), |(from, to)| self.between(from, to, 10));
        }
        if let Some(value) = nearest {
            answer.nearest = Some((value, Record::of(&self.at(value)?, self.judge)?));
        }
        Ok(answer)
    }

    fn is_whole(&self) -> bool {
        self.range.unit == Unit::Count && takes_whole_numbers(&self.path)
    }

    /// Returns round values strictly between `from` and `to`. They are spaced by ratio if `to` is over 20
    /// times `from`.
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

    /// Tries values in order up to the first that passes, a few at a time. Returns the last that fails.
    fn scan(
        &self,
        values: &[f64],
        answer: &mut Bound,
        progress: &dyn Fn(usize),
    ) -> Result<Option<f64>, Error> {
        let mut failing = None;
        for batch in values.chunks(rayon::current_num_threads().div_ceil(self.judge.draws.count()))
        {
            let records: Vec<_> = batch
                .par_iter()
                .map(|&value| Record::if_it_passes(&self.at(value)?, self.judge))
                .collect();
            for (&value, record) in batch.iter().zip(records) {
                answer.tried += 1;
                match record? {
                    Some(record) => {
                        answer.passing = Some((value, record));
                        return Ok(failing);
                    }
                    None => failing = Some(value),
                }
            }
            progress(answer.tried);
        }
        Ok(failing)
    }

    fn at(&self, value: f64) -> Result<Scenario, Error> {
        self.scenario.with([Override {
            path: self.path.clone(),
            value: Node::typed(&self.range.text(value), &self.origin),
        }])
    }
}
