//! Measured lag beside simulated lag.

use serde_json::{Value as Json, json};

use super::finished::FinishedRun;
use crate::error::Problem;
use crate::scenario::ids::GroupId;
use crate::scenario::measure::Measure;
use crate::scenario::settings::Settings;
use crate::series::{Hints, Sheet, Start};
use crate::units::{json_number, show};

/// Lag counts as drained once it is back under this share of its peak.
const DRAINED: f64 = 0.05;

/// One group's measured lag, in seconds from the start of the run.
pub struct ObservedLag {
    pub group: GroupId,
    pub points: Vec<(f64, f64)>,
    /// How many of the file's rows lie outside the run.
    unused: usize,
    /// Whether the rows name their time zone, and `starts_at` does not.
    assumes_the_zone: bool,
}

/// How closely simulated lag follows measured lag. Each pair holds the measured value and then the simulated
/// one, read at the same moments.
pub struct Fit {
    /// The mean absolute error, as a share of the measured peak.
    pub error: f64,
    /// The same error, over only the moments at which either lag is at least `DRAINED` of the measured peak.
    pub error_while_behind: f64,
    pub peak: (f64, f64),
    pub drained_at: (Option<f64>, Option<f64>),
}

impl ObservedLag {
    /// Reads lag from a CSV file: the column that `hints` names, or else `group.G.lag`, or else the only
    /// column.
    pub fn read(text: &str, settings: &Settings, hints: &Hints) -> Result<ObservedLag, Problem> {
        let sheet = Sheet::timed(text)?;
        let groups = settings.group.keys();
        let by_path = groups
            .clone()
            .find_map(|group| sheet.column(&settings.path_of(Measure::Lag.of(group)).to_string()));
        let column = if hints.column.is_none() { by_path } else { None };
        let series = sheet.series(column.map_or_else(|| sheet.chosen_column(hints), Ok)?, hints)?;
        let is_named = |&group: &GroupId| {
            settings.path_of(Measure::Lag.of(group)).to_string() == series.name
                || settings.group[group].name == series.name
        };
        let is_only_one = settings.group.len() == 1;
        let group =
            groups.clone().find(|group| is_only_one || is_named(group)).ok_or_else(|| {
                Problem::new(
                    format!("the column `{}` matches no group of the scenario", series.name),
                    "give the column the heading group.NAME.lag",
                )
            })?;
        let duration = settings.duration.seconds();
        let start = Start::in_series(&sheet, &series, settings.starts_at.as_ref(), duration);
        ObservedLag::placed(group, &series.points, &start, settings)
    }

    /// Places `measured` in the run. Its times are on the source's clock, on which the run begins at `start`.
    pub fn placed(
        group: GroupId,
        measured: &[(f64, f64)],
        start: &Start,
        settings: &Settings,
    ) -> Result<ObservedLag, Problem> {
        let duration = settings.duration.seconds();
        let in_the_run = measured.iter().map(|&(time, lag)| (time - start.at, lag));
        let points: Vec<_> =
            in_the_run.clone().filter(|point| (0.0..=duration).contains(&point.0)).collect();
        if let (Some(_), [] | [_], [_, _, ..]) = (&settings.starts_at, &points[..], measured) {
            return Err(outside_the_run(in_the_run.map(|point| point.0).collect(), settings));
        }
        if let Some((_, lag)) = points.iter().find(|point| point.1.abs() > 1e15) {
            return Err(Problem::new(
                format!("a lag of {lag:e} is out of range"),
                "check that this is the column of lag",
            ));
        }
        if points.len() < 2 || points.iter().all(|point| point.1 <= 0.0) {
            return Err(Problem::new(
                "the file shows no lag within the run's `duration`",
                "give two rows or more, with some lag",
            ));
        }
        let unused = measured.len() - points.len();
        Ok(ObservedLag { group, points, unused, assumes_the_zone: start.assumes_the_zone })
    }

    pub fn whole(group: GroupId, points: Vec<(f64, f64)>) -> ObservedLag {
        ObservedLag { group, points, unused: 0, assumes_the_zone: false }
    }

    pub fn caveats(&self) -> Vec<String> {
        let all = show::count((self.points.len() + self.unused) as f64);
        let used = show::count(self.points.len() as f64);
        let unused = (self.unused > 0).then(|| {
            format!("Only {used} of the {all} rows of measured lag are used. The other rows lie before or after the run.")
        });
        let zone = self.assumes_the_zone.then(|| Start::ASSUMED_ZONE.to_owned());
        unused.into_iter().chain(zone).collect()
    }

    /// The run's lag at each of the moments that were measured.
    pub fn simulated(&self, run: &FinishedRun) -> Vec<(f64, f64)> {
        self.points
            .iter()
            .map(|point| (point.0, run.reading_at(Measure::Lag.of(self.group), point.0)))
            .collect()
    }

    pub fn fit(&self, run: &FinishedRun) -> Fit {
        let simulated = self.simulated(run);
        let [(peak, drained_at), (own_peak, own_drained_at)] =
            [&self.points, &simulated].map(|points| {
                let peak = points.iter().map(|point| point.1).fold(0.0, f64::max);
                // Counting from near the peak keeps two almost equal peaks from changing the answer.
                let drained = points
                    .iter()
                    .skip_while(|point| point.1 < 0.9 * peak)
                    .find(|point| point.1 < peak * DRAINED);
                (peak, drained.map(|point| point.0))
            });
        let mean_error = |least: f64| {
            let pairs =
                self.points.iter().zip(&simulated).map(|(measured, own)| (measured.1, own.1));
            let gaps: Vec<_> = pairs
                .filter(|pair| pair.0.max(pair.1) >= least)
                .map(|pair| (pair.0 - pair.1).abs())
                .collect();
            gaps.iter().sum::<f64>() / gaps.len() as f64 / peak
        };
        Fit {
            error: mean_error(f64::NEG_INFINITY),
            error_while_behind: mean_error(DRAINED * peak),
            peak: (peak, own_peak),
            drained_at: (drained_at, own_drained_at),
        }
    }
}

/// `times` are those of the file's rows, in seconds from the start of the run.
fn outside_the_run(times: Vec<f64>, settings: &Settings) -> Problem {
    let [first, last] = [times[0], times[times.len() - 1]].map(|time| settings.moment(time));
    let [start, end] = [0.0, settings.duration.seconds()].map(|time| settings.moment(time));
    Problem::new(
        format!(
            "the rows go from {first} to {last}, and fewer than two lie in the run, which goes from {start} to {end}"
        ),
        "check the date and the time zone of `starts_at`, or add --set starts_at=none to put the first row at the start",
    )
}

impl Fit {
    pub fn title(&self) -> String {
        format!(
            "Simulated lag is off by {:.1}% of the measured peak while the group is behind, and {:.1}% overall",
            self.error_while_behind * 100.0,
            self.error * 100.0
        )
    }

    pub fn details(&self) -> String {
        let [measured, own] = [self.drained_at.0, self.drained_at.1]
            .map(|at| at.map_or("no time up to the last row".to_owned(), show::time));
        let peak = show::count(self.peak.0);
        let own_peak = show::count(self.peak.1);
        format!(
            "Peak lag at the measured times: {peak} (simulated: {own_peak}). Lag is back under 5% of its peak at: {measured} (simulated: {own})."
        )
    }

    pub fn to_json(&self) -> Json {
        json!({
            "error": self.error,
            "error_while_behind": self.error_while_behind,
            "peak": { "measured": json_number(self.peak.0), "simulated": json_number(self.peak.1) },
            "drained_at": { "measured": self.drained_at.0.map(json_number), "simulated": self.drained_at.1.map(json_number) },
        })
    }
}
