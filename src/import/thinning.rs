//! Thins a long curve to the few points that keep its shape, by the Douglas-Peucker method.

use std::collections::BinaryHeap;

pub struct Corners {
    /// The indices of the points to keep, in order. The first and the last point are always kept.
    pub kept: Vec<usize>,
    /// How far the curve strays at most from straight lines between those points.
    pub error: f64,
}

/// Keeps at most `most` points, each time adding the point that lies furthest from the lines so far.
pub fn corners(curve: &[(f64, f64)], most: usize) -> Corners {
    if curve.len() <= most {
        return Corners { kept: (0..curve.len()).collect(), error: 0.0 };
    }
    // Distances are never negative, so their bits sort in the same order as their values.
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
