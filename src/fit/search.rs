//! Finds the places with the least error: trials spread over the ranges, and then the Nelder-Mead method from
//! the best trials. A descent can end in a local minimum, so each whole range is then scanned for a better
//! start.

use argmin::core::{CostFunction, Executor, State};
use argmin::solver::neldermead::NelderMead;
use rayon::prelude::*;

use super::misfit::Misfit;

/// The number of first trials, and the most Nelder-Mead steps, for each unknown.
const TRIALS: usize = 16;
const STEPS: u64 = 18;
const STARTS: usize = 2;
/// Nelder-Mead stops once the errors at its simplex's corners are within about this share of each other.
const ALIKE: f64 = 0.005;
/// A scan divides each range into this many steps.
const SCANNED: u32 = 12;
/// The bases of Halton's sequence, which spreads any number of points evenly.
const BASES: [usize; 4] = [2, 3, 5, 7];

impl CostFunction for &Misfit<'_> {
    type Param = Vec<f64>;
    type Output = f64;

    /// The cost is the error's logarithm, since errors span many orders of magnitude. A place past the end of
    /// a range costs more than the end does.
    fn cost(&self, places: &Vec<f64>) -> Result<f64, argmin::core::Error> {
        let outside: f64 = places.iter().map(|place| (place - place.clamp(0.0, 1.0)).abs()).sum();
        Ok(self.error(places).ln_1p() + outside)
    }
}

pub fn best(misfit: &Misfit<'_>) -> Vec<f64> {
    let count = misfit.unknowns.len();
    let spread =
        |nth: usize| BASES[..count].iter().map(|&base| halton(nth, base)).collect::<Vec<_>>();
    let first = descend_from_the_best((1..=TRIALS * count).map(spread).collect(), misfit);
    let scanned = scans_through(&first);
    let is_better = |places: &Vec<f64>| misfit.error(places) < misfit.error(&first);
    let better: Vec<_> = scanned.into_par_iter().filter(is_better).collect();
    if better.is_empty() { first } else { descend_from_the_best(better, misfit) }
}

/// The points that differ from `places` in a single unknown, along each unknown's whole range.
fn scans_through(places: &[f64]) -> Vec<Vec<f64>> {
    let mut scanned = Vec::new();
    for axis in 0..places.len() {
        for step in 0..=SCANNED {
            let mut moved = places.to_vec();
            moved[axis] = f64::from(step) / f64::from(SCANNED);
            scanned.push(moved);
        }
    }
    scanned
}

fn descend_from_the_best(starts: Vec<Vec<f64>>, misfit: &Misfit<'_>) -> Vec<f64> {
    let mut trials: Vec<_> =
        starts.into_par_iter().map(|places| (misfit.error(&places), places)).collect();
    trials.sort_by(|a, b| a.0.total_cmp(&b.0));
    trials.truncate(STARTS);
    let descents: Vec<_> = trials.par_iter().map(|trial| descend(&trial.1, misfit)).collect();
    let best = descents.into_iter().min_by(|a, b| misfit.error(a).total_cmp(&misfit.error(b)));
    misfit.snapped(&best.unwrap_or_default())
}

fn descend(start: &[f64], misfit: &Misfit<'_>) -> Vec<f64> {
    let corner = |axis: usize| {
        let mut corner = start.to_vec();
        let nudge = misfit.unknowns[axis].nudge(start[axis]);
        corner[axis] += nudge.signum() * nudge.abs().max(0.1);
        corner
    };
    let corners = (0..start.len()).map(corner).chain([start.to_vec()]).collect();
    let steps = STEPS * start.len() as u64;
    let descent = NelderMead::new(corners).with_sd_tolerance(ALIKE).and_then(|method| {
        Executor::new(misfit, method).configure(|state| state.max_iters(steps)).run()
    });
    descent.ok().and_then(|done| done.state().get_best_param().cloned()).unwrap_or(start.to_vec())
}

/// The nth number of Halton's sequence: the digits of `nth` in `base`, mirrored about the radix point.
fn halton(mut nth: usize, base: usize) -> f64 {
    let mut place = 0.0;
    let mut weight = 1.0;
    while nth > 0 {
        weight /= base as f64;
        place += weight * (nth % base) as f64;
        nth /= base;
    }
    place
}
