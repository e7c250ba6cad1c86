//! A run's results by path, and what they say.

pub mod bottleneck;
mod by_measure;
mod course;
mod diagnosis;
pub mod figures;
mod finished;
pub mod goals;
mod headline;
mod hot_key;
mod judge;
mod measured;
pub mod metric;
mod observed;
pub mod record;
mod results;
pub mod setting_words;
mod story;
mod summary;
mod unread;

pub use course::Course;
pub use diagnosis::{Finding, Kind, findings};
pub use finished::FinishedRun;
pub use headline::headline;
pub use measured::Measured;
pub use observed::{Fit, ObservedLag};
pub use results::Judgement;
pub use story::Story;
pub use summary::grain_json;
pub use summary::{VERSION, caveats, summary};

use crate::engine::Detail;
use crate::error::{Error, Problem};
use crate::scenario::Scenario;
use crate::scenario::path::Path;

/// What happened in one run. Times are in seconds and sizes in bytes.
#[derive(Clone, Debug)]
pub struct Report(FinishedRun);

impl Scenario {
    /// Runs the scenario. The same scenario and seed always give the same report.
    ///
    /// Returns an error only if events contradict one another once both have fired, or if the run would fill
    /// memory.
    pub fn simulate(&self) -> Result<Report, Error> {
        FinishedRun::of(self, Detail::Full).map(Report)
    }
}

impl Report {
    /// The result at a path such as `group.billing.lag.peak`, or `None` for what never happened.
    pub fn value(&self, path: &str) -> Result<Option<f64>, Error> {
        let parsed = Path::parse(path).map_err(|problem| problem.at(path))?;
        let results = &self.0.results;
        if !results.has(&parsed) {
            let known: Vec<_> = results.paths.iter().map(Path::to_string).collect();
            return Err(Problem::unknown("result", path, &known).at(&self
                .0
                .scenario
                .document
                .file));
        }
        Ok(results.get(&parsed))
    }

    /// A gauge such as `group.billing.lag` as pairs of time and value, as in `timeseries.csv`.
    pub fn series(&self, path: &str) -> Result<Vec<(f64, f64)>, Error> {
        let wanted = Path::parse(path).map_err(|problem| problem.at(path))?;
        let columns = self.0.columns();
        let Some((_, rows)) = columns.iter().find(|(path, _)| *path == wanted) else {
            let known: Vec<_> = columns.iter().map(|(path, _)| path.to_string()).collect();
            return Err(Problem::unknown("gauge", path, &known).at(&self.0.scenario.document.file));
        };
        Ok(self.0.over_time(rows).into_iter().filter(|(_, value)| !value.is_nan()).collect())
    }

    /// Whether every line of `checks` and `expect` holds.
    pub fn passed(&self) -> bool {
        self.0.passed()
    }

    /// The text of `summary.json`.
    pub fn to_json(&self) -> String {
        format!("{:#}\n", summary(&self.0))
    }
}
