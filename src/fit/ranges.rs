//! How far each unknown can move before the fit is clearly worse, while the others make up for it.

use rayon::prelude::*;

use super::misfit::Misfit;

/// The first and the smallest step along a valley, as shares of the range that is searched.
const FIRST_STEP: f64 = 1.0 / 32.0;
const LEAST_STEP: f64 = 1.0 / 512.0;
/// The most Gauss-Newton corrections of the other unknowns after a step. Each one measures the slopes again.
const CORRECTIONS: usize = 3;
const SWEEPS: usize = 200;

/// The range of places over which one unknown fits about as well as in the best fit.
pub struct Span {
    pub low: f64,
    pub high: f64,
    /// Whether another unknown makes up for this unknown, so that the span ends only because the other
    /// unknown has reached the end of its own range.
    pub is_confounded: bool,
}

/// The fits whose error is at most `allowed`. Where two unknowns make up for each other, as more pods do for
/// a longer service time, those fits lie along a valley, which may bend.
struct Valley<'a> {
    misfit: &'a Misfit<'a>,
    allowed: f64,
}

/// Where a valley ends in one direction.
struct Edge {
    last_fit: Vec<f64>,
    /// The moved unknown's place just past `last_fit`, since a range had better be too wide than too narrow.
    beyond: f64,
}

/// For each unknown, the derivative of each gap with respect to that unknown's place.
struct Slopes(Vec<Vec<f64>>);

pub fn around(best: &[f64], allowed: f64, misfit: &Misfit<'_>) -> Vec<Span> {
    let axes = 0..best.len();
    let valley = Valley { misfit, allowed };
    let ways: Vec<_> = axes.clone().flat_map(|axis| [(axis, 0.0), (axis, 1.0)]).collect();
    let edges: Vec<_> = ways.par_iter().map(|&(axis, end)| valley.edge(best, axis, end)).collect();
    let span = |axis: usize| {
        let own = &edges[2 * axis..2 * axis + 2];
        let fits = edges.iter().map(|edge| edge.last_fit[axis]);
        let places = fits.chain(own.iter().map(|edge| edge.beyond));
        Span {
            low: places.clone().fold(best[axis], f64::min),
            high: places.fold(best[axis], f64::max),
            is_confounded: own.iter().any(|edge| valley.is_cut_short(best, axis, &edge.last_fit)),
        }
    };
    axes.map(span).collect()
}

impl Valley<'_> {
    /// Walks from the `best` fit towards the `end` of one unknown's range.
    fn edge(&self, best: &[f64], axis: usize, end: f64) -> Edge {
        let mut last_fit = best.to_vec();
        let mut reached = best[axis];
        let mut step = FIRST_STEP;
        let mut growth = 2.0;
        while reached != end {
            let next = end.clamp(reached - step, reached + step);
            if let Some(fit) = self.fit_near(&last_fit, axis, next) {
                (last_fit, reached) = (fit, next);
                step *= growth;
            } else if step > LEAST_STEP {
                step /= 2.0;
                growth = 1.0;
            } else {
                let is_whole = self.misfit.unknowns[axis].is_whole();
                return Edge { beyond: if is_whole { last_fit[axis] } else { next }, last_fit };
            }
        }
        Edge { beyond: last_fit[axis], last_fit }
    }

    /// Whether the valley ends only because another unknown ran out of range. That is so if another unknown
    /// is at an end of its range in `last_fit`, and the unknown `axis` could not have moved half as far
    /// alone.
    fn is_cut_short(&self, best: &[f64], axis: usize, last_fit: &[f64]) -> bool {
        let is_at_an_end = |other: usize| {
            let place = last_fit[other];
            other != axis && self.misfit.unknowns[other].is_open(place, place) != (false, false)
        };
        let mut alone = best.to_vec();
        alone[axis] = f64::midpoint(best[axis], last_fit[axis]);
        (0..best.len()).any(is_at_an_end) && self.misfit.error(&alone) > self.allowed
    }

    /// Finds a good fit with the unknown `axis` held at `place`,
    /// by the Gauss-Newton method from the fit `near`.
    fn fit_near(&self, near: &[f64], axis: usize, place: f64) -> Option<Vec<f64>> {
        let misfit = self.misfit;
        let mut places = near.to_vec();
        places[axis] = misfit.unknowns[axis].snapped(place);
        for round in 0..CORRECTIONS {
            if misfit.error(&places) <= self.allowed {
                break;
            }
            // An unknown that takes whole numbers moves only once,
            // and the others then make up for its rounding.
            let is_free =
                |other: usize| other != axis && (round == 0 || !misfit.unknowns[other].is_whole());
            // Far from the valley, lag may be zero throughout, and then it has no slope.
            let slopes = Slopes::at(if round == 0 { near } else { &places }, is_free, misfit);
            places = misfit.snapped(&slopes.corrected(&places, &misfit.gaps(&places)?));
        }
        (misfit.error(&places) <= self.allowed).then_some(places)
    }
}

fn dot(one: &[f64], other: &[f64]) -> f64 {
    one.iter().zip(other).map(|(one, other)| one * other).sum()
}

impl Slopes {
    /// An unknown that is not free has no slopes.
    fn at(places: &[f64], is_free: impl Fn(usize) -> bool, misfit: &Misfit<'_>) -> Slopes {
        let of_unknown = |axis: usize| {
            let mut moved = places.to_vec();
            moved[axis] += misfit.unknowns[axis].nudge(places[axis]);
            let distance = misfit.snapped(&moved)[axis] - places[axis];
            let (before, after) = (misfit.gaps(places)?, misfit.gaps(&moved)?);
            let pairs = before.iter().zip(after.iter());
            (distance != 0.0)
                .then(|| pairs.map(|(before, after)| (after - before) / distance).collect())
        };
        let if_free = |axis: usize| is_free(axis).then(|| of_unknown(axis)).flatten();
        Slopes((0..places.len()).map(|axis| if_free(axis).unwrap_or_default()).collect())
    }

    /// Moves the unknowns so as to close the `gaps`.
    /// The least-squares problem is solved by Gauss-Seidel sweeps.
    fn corrected(&self, places: &[f64], gaps: &[f64]) -> Vec<f64> {
        let with_each =
            |one: &[f64]| self.0.iter().map(|slope| dot(slope, one)).collect::<Vec<_>>();
        let products: Vec<_> = self.0.iter().map(|slope| with_each(slope)).collect();
        let pulls = with_each(gaps);
        let mut moves = vec![0.0; places.len()];
        for _ in 0..SWEEPS {
            for axis in (0..places.len()).filter(|&axis| products[axis][axis] > 0.0) {
                moves[axis] -= (pulls[axis] + dot(&products[axis], &moves)) / products[axis][axis];
            }
        }
        places.iter().zip(moves).map(|(place, moved)| place + moved).collect()
    }
}
