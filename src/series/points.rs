//! A column of values over time.

use crate::units::Unit;

/// One column over time.
#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    pub name: String,
    /// Pairs of a time in seconds and a value, in order of time. Gaps are left out.
    pub points: Vec<(f64, f64)>,
    /// `Count` when the values carry no unit.
    pub unit: Unit,
}

impl Series {
    /// The value of the last row at or before `time`. A negative value counts as 0.
    pub fn value_at(&self, time: f64) -> Option<f64> {
        Some(self.points[..self.points.partition_point(|point| point.0 <= time)].last()?.1.max(0.0))
    }

    /// The time of the point after `index`, unless that point is at least 1.5 usual steps away, which is a
    /// gap.
    pub fn next_time(&self, index: usize, step: f64) -> Option<f64> {
        self.points
            .get(index + 1)
            .map(|next| next.0)
            .filter(|next| next - self.points[index].0 < 1.5 * step)
    }

    /// The median time between points.
    pub fn usual_step(&self) -> Option<f64> {
        let mut steps: Vec<_> = self.points.windows(2).map(|pair| pair[1].0 - pair[0].0).collect();
        steps.sort_by(f64::total_cmp);
        steps.get(steps.len().saturating_sub(1) / 2).copied()
    }
}
