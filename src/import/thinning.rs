//! The few points of a long curve that keep its shape, by Douglas and Peucker's method.

use std::collections::BinaryHeap;

pub struct Corners {
    /// The places of the points to keep, in order. The first and the last are among them.
    pub kept: Vec<usize>,
    /// How far the curve strays at most from straight lines between those points.
    pub error: f64,
}

/// Takes `most` points at most, each time the one that lies furthest from the lines so far.
pub fn corners(curve: &[(f64, f64)], most: usize) -> Corners {
    if curve.len() <= most {
        return Corners { kept: (0..curve.len()).collect(), error: 0.0 };
    }
    // The bits of distances, which are never negative, sort as the distances do.
    let furthest = |from: usize, to: usize| {
        let ((x0, y0), (x1, y1)) = (curve[from], curve[to]);
        let distance =
            |nth: usize| (curve[nth].1 - y0 - (y1 - y0) * (curve[nth].0 - x0) / (x1 - x0)).abs();
        (from + 1..to).map(|nth| (distance(nth).to_bits(), nth, from, to)).max()
    };
    let mut kept = vec![0, curve.len() - 1];
    let mut lines = BinaryHeap::from_iter(furthest(0, curve.len() - 1));
    while kept.len() < most
        && let Some((distance, corner, from, to)) = lines.pop()
        && f64::from_bits(distance) > 1e-6
    {
        kept.push(corner);
        lines.extend([furthest(from, corner), furthest(corner, to)].into_iter().flatten());
    }
    kept.sort_unstable();
    Corners { kept, error: lines.peek().map_or(0.0, |line| f64::from_bits(line.0)) }
}
