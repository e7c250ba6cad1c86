//! How far each unknown can move before the fit is clearly worse, while the others make up for it.

use rayon::prelude::*;

use super::misfit::Misfit;

/// How often the distance to the end of the range is halved.
const HALVINGS: usize = 9;
const SWEEPS: usize = 200;

/// The surroundings of the best fit.
struct Valley<'a> {
    misfit: &'a Misfit<'a>,
    best: &'a [f64],
    allowed: f64,
    /// By unknown: how each gap changes with it.
    slopes: Vec<Vec<f64>>,
}

/// The lowest and the highest place of each unknown, among the fits whose error is no more than `allowed`.
pub fn around(best: &[f64], allowed: f64, misfit: &Misfit<'_>) -> Vec<(f64, f64)> {
    let axes = 0..best.len();
    let slopes = axes.clone().into_par_iter().map(|axis| slope(best, axis, misfit)).collect();
    let valley = Valley { misfit, best, allowed, slopes };
    let ways: Vec<_> = axes.clone().flat_map(|axis| [(axis, 0.0), (axis, 1.0)]).collect();
    let fits: Vec<_> = ways.into_par_iter().map(|(axis, end)| valley.furthest(axis, end)).collect();
    let range = |axis: usize| {
        let places = || fits.iter().map(|fit| fit[axis]);
        (places().fold(best[axis], f64::min), places().fold(best[axis], f64::max))
    };
    axes.map(range).collect()
}

fn slope(best: &[f64], axis: usize, misfit: &Misfit<'_>) -> Vec<f64> {
    let mut moved = best.to_vec();
    moved[axis] += misfit.unknowns[axis].nudge(best[axis]);
    let distance = misfit.snapped(&moved)[axis] - best[axis];
    match (misfit.gaps(best), misfit.gaps(&moved)) {
        (Some(before), Some(after)) if distance != 0.0 => before
            .iter()
            .zip(after.iter())
            .map(|(before, after)| (after - before) / distance)
            .collect(),
        _ => Vec::new(),
    }
}

impl Valley<'_> {
    /// The fit in which this unknown is nearest to the `end` of its range.
    fn furthest(&self, axis: usize, end: f64) -> Vec<f64> {
        if let Some(fit) = self.fit_with(axis, end) {
            return fit;
        }
        let mut found = self.best.to_vec();
        let (mut inside, mut outside) = (self.best[axis], end);
        for _ in 0..HALVINGS {
            let middle = f64::midpoint(inside, outside);
            match self.fit_with(axis, middle) {
                Some(fit) => (inside, found) = (middle, fit),
                None => outside = middle,
            }
        }
        // The edge lies between the two, and a range had better be too wide than too narrow.
        if !self.misfit.unknowns[axis].is_whole() {
            found[axis] = outside;
        }
        found
    }

    /// A good fit with this unknown at this place: where the slopes lead, or else one correction from there.
    fn fit_with(&self, axis: usize, place: f64) -> Option<Vec<f64>> {
        let mut places = self.best.to_vec();
        places[axis] = self.misfit.unknowns[axis].snapped(place);
        let foreseen: Vec<_> = self.slopes[axis]
            .iter()
            .map(|slope| slope * (places[axis] - self.best[axis]))
            .collect();
        let places = self.corrected(&places, &foreseen, |other| other != axis);
        if self.misfit.error(&places) <= self.allowed {
            return Some(places);
        }
        let is_free = |other: usize| other != axis && !self.misfit.unknowns[other].is_whole();
        let places = self.corrected(&places, &self.misfit.gaps(&places)?, is_free);
        (self.misfit.error(&places) <= self.allowed).then_some(places)
    }

    /// Moves the free unknowns so as to close these gaps, by least squares in Gauss and Seidel's way.
    fn corrected(&self, places: &[f64], gaps: &[f64], is_free: impl Fn(usize) -> bool) -> Vec<f64> {
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let with_each =
            |one: &[f64]| self.slopes.iter().map(|slope| dot(slope, one)).collect::<Vec<_>>();
        let products: Vec<_> = self.slopes.iter().map(|slope| with_each(slope)).collect();
        let pulls = with_each(gaps);
        let mut moves = vec![0.0; places.len()];
        for _ in 0..SWEEPS {
            for axis in
                (0..places.len()).filter(|&axis| is_free(axis) && products[axis][axis] > 0.0)
            {
                moves[axis] -= (pulls[axis] + dot(&products[axis], &moves)) / products[axis][axis];
            }
        }
        self.misfit.snapped(
            &places.iter().zip(moves).map(|(place, moved)| place + moved).collect::<Vec<_>>(),
        )
    }
}
