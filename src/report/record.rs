//! What is kept of a run that is one of many. It is a line of a sweep's `runs.jsonl`.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{FinishedRun, most_unread, unfinished};
use crate::scenario::Scenario;
use crate::scenario::doubt::Doubt;
use crate::scenario::draws::Replications;
use crate::scenario::expr::Values;
use crate::scenario::measure::{Measure, Reading};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub run: usize,
    pub seed: u64,
    pub duration: f64,
    /// The path of each value. Runs of one variant share it, in memory and in the file.
    #[serde(skip)]
    pub paths: Arc<[String]>,
    pub values: Vec<Option<f64>>,
    /// Whether each check passed.
    pub checks: Vec<bool>,
    /// The most messages of a topic that none of its groups was given.
    pub unread: f64,
    /// The largest backlog of any work, at a few hundred times. The last is at `duration`.
    pub backlog: Vec<u64>,
    pub row_seconds: f64,
    /// Whether a work that had drained is behind again at the end.
    #[serde(default)]
    pub has_relapsed: bool,
    /// Whether a check on a latency passes only because unfinished messages are left out.
    #[serde(default)]
    pub hides_unfinished: bool,
    /// Where each uncertain setting lay.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub case: Vec<DrawnValue>,
}

/// One uncertain setting in one run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DrawnValue {
    pub path: String,
    /// In its range, from 0 to 1.
    pub place: f64,
    pub size: f64,
}

impl DrawnValue {
    /// Those of the nth run of a scenario.
    pub fn of(scenario: &Scenario, draws: &Replications, nth: usize) -> Vec<DrawnValue> {
        let one = |doubt: &Doubt| {
            let place = draws.place(doubt, nth);
            DrawnValue { path: doubt.path.to_string(), place, size: doubt.size_at(place) }
        };
        scenario.doubts.iter().map(one).collect()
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
        Run {
            run,
            seed: finished.settings().seed,
            duration: finished.settings().duration.seconds(),
            paths: finished.results.paths.iter().map(ToString::to_string).collect(),
            values: finished.results.paths.iter().map(|path| finished.results.get(path)).collect(),
            checks: finished.checks.iter().map(|check| check.has_passed).collect(),
            unread: most_unread(finished).map_or(0.0, |unread| unread.1),
            backlog: (0..times.len()).map(|row| largest(row) as u64).collect(),
            row_seconds: times[1],
            has_relapsed: mains.iter().any(|&group| finished.has_relapsed(group)),
            hides_unfinished: !unfinished::find(finished).is_empty(),
            case: Vec::new(),
        }
    }

    pub fn passes(&self) -> bool {
        self.checks.iter().all(|&has_passed| has_passed)
    }

    pub fn get(&self, path: &str) -> Option<f64> {
        self.values[self.paths.iter().position(|known| known == path)?]
    }

    /// The values at `SCOPE.NAME.RESULT`, for each name in turn.
    pub fn all(&self, scope: &str, result: &str) -> Vec<Option<f64>> {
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
