//! What the cases of one design show: how far its backlog can vary, and which uncertain setting matters most.

use crate::render::chart::{Axis, Chart, Series, Stroke};
use crate::report::figures::{ByMeasure, Part};
use crate::report::record::Run;
use crate::report::setting_words;
use crate::scenario::measure::Measure;
use crate::scenario::path::Path;
use crate::sweep::Spread;
use crate::units::{Unit, show};

const FIFTHS: [&str; 5] = ["lowest fifth", "2nd", "middle", "4th", "highest fifth"];
/// The fewest cases that each fifth of a range needs. With fewer, chance decides which setting stands out.
const LEAST_IN_A_FIFTH: usize = 3;
/// An uncertain setting matters if it moves the longest wait by more than this share of the mean.
const NOTICEABLE: f64 = 0.2;
/// A setting with over this share of the greatest strength is reported as mattering about as much.
const AS_STRONG: f64 = 0.75;
const MOST_LINES: usize = 6;

/// The longest wait of any message, as a geometric mean over the cases in each fifth of one uncertain
/// setting's range.
pub struct Influence {
    pub path: String,
    pub waits: [f64; 5],
    /// The absolute covariance, over all cases, of the setting's quantile and the logarithm of the longest
    /// wait.
    strength: f64,
}

impl Influence {
    /// The influence of each uncertain setting, the strongest first. Empty if there are too few cases to
    /// tell.
    pub fn of_each(runs: &[&Run]) -> Vec<Influence> {
        let of_one = |nth: usize| {
            let mut waits = [const { Vec::new() }; 5];
            for run in runs {
                let fifth = (run.case.get(nth)?.place * 5.0) as usize;
                waits[fifth.min(4)].push(longest_wait(run));
            }
            let has_enough = waits.iter().all(|waits| waits.len() >= LEAST_IN_A_FIFTH);
            let waits = waits.map(|waits| geometric_mean(&waits));
            let products =
                runs.iter().map(|run| (run.case[nth].place - 0.5) * longest_wait(run).ln());
            let strength = (products.sum::<f64>() / runs.len() as f64).abs();
            has_enough.then(|| Influence { path: runs[0].case[nth].path.clone(), waits, strength })
        };
        let mut all: Vec<_> = (0..runs[0].case.len()).filter_map(of_one).collect();
        all.sort_by(|a, b| b.strength.total_cmp(&a.strength));
        all
    }

    fn in_words(&self) -> String {
        Path::parse(&self.path).map_or(self.path.clone(), |path| setting_words::in_words(&path))
    }

    fn is_noticeable(&self) -> bool {
        (self.waits[4] - self.waits[0]).abs() > NOTICEABLE * self.waits.iter().sum::<f64>() / 5.0
    }
}

/// Says which uncertain setting to measure first. `all` has the strongest influence first.
pub fn advice(all: &[Influence]) -> Option<String> {
    let (first, others) = all.split_first()?;
    if !first.is_noticeable() {
        return Some("No single uncertain setting changes the longest wait by much".to_owned());
    }
    let [low, .., high] = first.waits.map(show::time);
    let second = others.first().filter(|second| second.strength > AS_STRONG * first.strength);
    let close = second
        .map_or(String::new(), |second| format!("; {} matters about as much", second.in_words()));
    Some(format!(
        "Measure {} first: across its range, the longest wait typically goes from {low} to {high}{close}",
        first.in_words()
    ))
}

/// An arithmetic mean would be dominated by one case that is slow for another reason.
fn geometric_mean(seconds: &[f64]) -> f64 {
    let logs = seconds.iter().map(|wait| wait.ln());
    (logs.sum::<f64>() / seconds.len() as f64).exp()
}

/// The age of the run's oldest message. It is at least a millisecond, so that it has a logarithm.
fn longest_wait(run: &Run) -> f64 {
    run.highest(Measure::WorkAge, Part::Peak).max(1e-3)
}

/// The chart of each uncertain setting's influence. `design` names the design, for the subtitle.
pub fn chart(runs: &[&Run], design: &str) -> Option<Chart> {
    let all = Influence::of_each(runs);
    let line = |influence: &Influence| {
        let points = (0..).map(|fifth| f64::from(fifth) + 0.5).zip(influence.waits);
        Series::line(&influence.path, points.collect()).drawn_as(Stroke::LineAndDots)
    };
    Some(Chart {
        name: "doubt".to_owned(),
        title: advice(&all)?,
        subtitle: format!(
            "The age of the oldest message, as a geometric mean over the cases of {design}. The steeper a line, the more its setting matters."
        ),
        x: Axis::named(FIFTHS.map(str::to_owned).to_vec())
            .titled("where the setting lies in its range"),
        y: Axis::of(Unit::Time),
        series: all.iter().take(MOST_LINES).map(line).collect(),
        ..Chart::default()
    })
}

/// The backlog over time. Over cases, the line is the median and the band holds nine cases in ten. Over
/// seeds, the line is the mean and the band holds every seed.
pub fn backlog(label: String, runs: &[&Run]) -> Series {
    let first = runs[0];
    let at_row = |index: usize| {
        let values =
            || runs.iter().filter_map(|run| run.backlog.get(index)).map(|&value| value as f64);
        let at = (index as f64 * first.row_seconds).min(first.duration);
        let over_cases = if first.case.is_empty() { None } else { Spread::of(values()) };
        match over_cases {
            Some(Spread { low, median, high }) => ((at, median), (at, low, high)),
            None => {
                let mean = values().sum::<f64>() / runs.len() as f64;
                (
                    (at, mean),
                    (at, values().fold(f64::INFINITY, f64::min), values().fold(0.0, f64::max)),
                )
            }
        }
    };
    let (points, band) = (0..first.backlog.len()).map(at_row).unzip();
    Series { band, ..Series::line(label, points) }
}
