//! Recorded traffic, as consecutive steps that each have a constant rate.

use super::caveats::Caveats;
use super::thinning;
use crate::series::Series;
use crate::units::show;

/// The most steps over all of a scenario's topics.
/// They fill about a quarter of the largest scenario file allowed.
const MOST_STEPS: usize = 5_000;

#[derive(Clone)]
pub struct Traffic {
    /// The column or the offsets that the traffic was read from.
    pub name: String,
    /// The time at which the first step begins, on the same clock as the files' rows.
    pub start: f64,
    /// Each step's end in seconds from the start, and its messages a second.
    pub steps: Vec<(f64, f64)>,
}

impl Traffic {
    /// Each row's rate holds until the next row. Nothing is sent in a gap between rows.
    pub fn of(series: &Series) -> Traffic {
        let usual = series.usual_step().unwrap_or(1.0);
        let start = series.points.first().map_or(0.0, |point| point.0);
        let mut steps = Vec::new();
        for (index, &(time, rate)) in series.points.iter().enumerate() {
            let end = series.next_time(index, usual).unwrap_or(time + usual);
            steps.push((end - start, rate.max(0.0)));
            let after_a_gap = series.points.get(index + 1).filter(|next| next.0 > end);
            steps.extend(after_a_gap.map(|next| (next.0 - start, 0.0)));
        }
        Traffic { name: series.name.clone(), start, steps }
    }

    pub fn seconds(&self) -> f64 {
        self.steps.last().map_or(0.0, |step| step.0)
    }

    pub fn messages(&self) -> f64 {
        self.sent().last().map_or(0.0, |point| point.1)
    }

    /// Merges steps of similar rate until a scenario with this number of `topics` can hold them.
    /// Spikes are kept.
    pub fn shorten(&mut self, topics: usize, caveats: &mut Caveats) {
        let sent = self.sent();
        let corners = thinning::corners(&sent, (MOST_STEPS / topics).max(2));
        if corners.kept.len() == sent.len() {
            return;
        }
        let step = |&[from, to]: &[usize; 2]| {
            (sent[to].0, (sent[to].1 - sent[from].1) / (sent[to].0 - sent[from].0))
        };
        self.steps = corners.kept.array_windows().map(step).collect();
        if corners.error >= 1.0 {
            caveats.add(format!(
                "The traffic's {} rows are joined into {} steps. That changes simulated lag by {} at most.",
                show::count(sent.len() as f64 - 1.0),
                show::count(self.steps.len() as f64),
                show::counted((2.0 * corners.error).ceil(), "message")
            ));
        }
    }

    /// How many messages have been sent by the start, and by each step's end.
    fn sent(&self) -> Vec<(f64, f64)> {
        let add = |last: &mut (f64, f64), &(end, rate): &(f64, f64)| {
            *last = (end, last.1 + rate * (end - last.0));
            Some(*last)
        };
        [(0.0, 0.0)].into_iter().chain(self.steps.iter().scan((0.0, 0.0), add)).collect()
    }
}
