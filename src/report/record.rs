//! The record of one run among many. A sweep stores each record as a line of `runs.jsonl`.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::figures::{ByMeasure, Figures, Part};
use super::{FinishedRun, Judgement};
use crate::scenario::Scenario;
use crate::scenario::draws::Replications;
use crate::scenario::expr::{Condition, Values};
use crate::scenario::measure::{Measure, Reading};
use crate::scenario::uncertain::UncertainSetting;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub run: usize,
    pub seed: u64,
    pub duration: f64,
    /// The path of each value. Runs of one variant share this list, in memory and in the file.
    #[serde(skip)]
    pub paths: Arc<[String]>,
    pub values: Vec<Option<f64>>,
    /// Whether each check passed.
    pub checks: Vec<bool>,
    /// The messages that no group of their topic was given.
    pub unread: f64,
    /// The largest backlog of any work, every `row_seconds`. The last value is at `duration`.
    pub backlog: Vec<u64>,
    pub row_seconds: f64,
    /// Whether a work that had drained is behind again at the end.
    #[serde(default)]
    pub has_relapsed: bool,
    /// The checks that fail only because of messages that `values` leave out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<LeftOut>,
    /// The value that each uncertain setting had in this run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub case: Vec<DrawnValue>,
}

/// A check's value once unfinished and dropped messages are counted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LeftOut {
    /// The check's index in the scenario's `checks`.
    pub check: usize,
    /// None for a drain that does not count, because messages were dropped or never read.
    pub value: Option<f64>,
    pub why: String,
}

/// One uncertain setting in one run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DrawnValue {
    pub path: String,
    /// The value's quantile in the setting's range, from 0 to 1.
    pub place: f64,
    pub size: f64,
}

impl DrawnValue {
    /// The values that the uncertain settings have in the `nth` run of a scenario.
    pub fn of(scenario: &Scenario, draws: &Replications, nth: usize) -> Vec<DrawnValue> {
        let one = |doubt: &UncertainSetting| {
            let place = draws.quantile(doubt, nth);
            DrawnValue { path: doubt.path.to_string(), place, size: doubt.size_at(place) }
        };
        scenario.uncertain.iter().map(one).collect()
    }
}

impl Run {
    pub fn of(run: usize, finished: &FinishedRun) -> Run {
        let times = &finished.outcome.times;
        let mains = finished.main_groups();
        let largest = |row: usize| {
            mains
                .iter()
                .map(|&group| finished.gauge(Measure::WorkBacklog.of(group)).rows[row])
                .fold(0.0, f64::max)
        };
        let left_out = |(check, judgement): (usize, &Judgement)| {
            let value = Some(judgement.value).filter(|value| value.is_finite());
            Some(LeftOut { check, value, why: judgement.left_out.clone()? })
        };
        Run {
            run,
            seed: finished.settings().seed,
            duration: finished.settings().duration.seconds(),
            paths: finished.results.paths.iter().map(ToString::to_string).collect(),
            values: finished.results.paths.iter().map(|path| finished.results.get(path)).collect(),
            checks: finished.checks.iter().map(|check| check.has_passed).collect(),
            unread: finished.unread(),
            backlog: (0..times.len()).map(|row| largest(row) as u64).collect(),
            row_seconds: times[1],
            has_relapsed: mains.iter().any(|&group| finished.has_relapsed(group)),
            left_out: finished.checks.iter().enumerate().filter_map(left_out).collect(),
            case: Vec::new(),
        }
    }

    pub fn passes(&self) -> bool {
        self.checks.iter().all(|&has_passed| has_passed)
    }

    /// The judgement of `check`, whose index in the scenario's checks is `place`.
    pub fn judgement(&self, place: usize, check: &Condition) -> Judgement {
        let plain = Judgement::of(check, self);
        match self.left_out.iter().find(|left_out| left_out.check == place) {
            Some(LeftOut { value, why, .. }) => Judgement {
                has_passed: false,
                value: value.unwrap_or(f64::INFINITY),
                left_out: Some(why.clone()),
                ..plain
            },
            None => plain,
        }
    }

    pub fn figures(&self) -> Figures {
        let figures = Figures::of(self);
        // Files from releases up to 0.2.0 give a run that fell behind again the drain time of its earlier
        // episode.
        Figures { drained_at: figures.drained_at.filter(|_| !self.has_relapsed), ..figures }
    }

    pub fn get(&self, path: &str) -> Option<f64> {
        self.values[self.paths.iter().position(|known| known == path)?]
    }
}

impl ByMeasure for Run {
    fn unread(&self) -> f64 {
        self.unread
    }

    /// The run's results at `SCOPE.NAME.RESULT`, for each name in turn.
    fn all(&self, measure: Measure, part: Part) -> Vec<Option<f64>> {
        let scope = measure.scope().name();
        let result = &Vec::from_iter([measure.name()].into_iter().chain(part.key())).join(".");
        let is_named = |path: &str| {
            let name = path
                .strip_prefix(scope)?
                .strip_suffix(result)?
                .strip_prefix('.')?
                .strip_suffix('.')?;
            (name.starts_with('"') || !name.contains('.')).then_some(())
        };
        self.paths
            .iter()
            .zip(&self.values)
            .filter_map(|(path, value)| is_named(path).map(|()| *value))
            .collect()
    }
}

impl Values for Run {
    fn value(&self, reading: &Reading) -> Option<f64> {
        self.get(&reading.path.to_string())
    }
}
