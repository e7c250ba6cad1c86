//! Means over seeds with their 95% intervals, and spreads over cases.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// Infinite if any value is, and NaN if any is absent.
    pub mean: f64,
    /// Half the width of the interval; 0 for a single value.
    pub margin: f64,
}

impl Estimate {
    pub fn of(values: impl Iterator<Item = f64>) -> Estimate {
        let values: Vec<_> = values.collect();
        let count = values.len() as f64;
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        if !mean.is_finite() || values.iter().all(|&value| value == values[0]) {
            return Estimate { mean: if mean.is_finite() { values[0] } else { mean }, margin: 0.0 };
        }
        let variance =
            values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0);
        Estimate { mean, margin: student(values.len() - 1) * (variance / count).sqrt() }
    }

    pub fn may_be_zero(&self) -> bool {
        self.mean.abs() <= self.margin
    }
}

/// The median of some values, and the range from `low` to `high` that holds nine in ten of them.
#[derive(Clone, Copy)]
pub struct Spread {
    pub low: f64,
    pub median: f64,
    pub high: f64,
}

impl Spread {
    /// NaN values are left out. None if no value remains.
    pub fn of(values: impl Iterator<Item = f64>) -> Option<Spread> {
        let mut values: Vec<_> = values.filter(|value| !value.is_nan()).collect();
        values.sort_by(f64::total_cmp);
        let last = values.len().checked_sub(1)?;
        let tail = values.len() / 20;
        Some(Spread { low: values[tail], median: values[last / 2], high: values[last - tail] })
    }
}

/// The 97.5th percentile of Student's t. Past the table, two terms of its Cornish-Fisher expansion.
fn student(freedom: usize) -> f64 {
    const TABLE: [f64; 9] = [12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262];
    let n = freedom as f64;
    TABLE.get(freedom - 1).copied().unwrap_or(1.96 + 2.372 / n + 2.823 / (n * n))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_follow_students_t() {
        let estimate = Estimate::of([9.0, 10.0, 11.0].into_iter());
        assert!(estimate.mean == 10.0 && (estimate.margin - 4.303 / 3f64.sqrt()).abs() < 1e-9);
        assert!((student(20) - 2.086).abs() < 0.001);
    }
}
