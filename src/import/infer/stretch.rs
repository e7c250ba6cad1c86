//! A count of messages over some seconds,
//! and the pooling of the latest stretches that have about the same rate.

/// The bounds, in seconds, on the period over which a current rate is measured,
/// if the files go back that far.
const SHORTEST_PRESENT: f64 = 45.0;
pub const LONGEST_PRESENT: f64 = 900.0;
/// Rates that differ by less than this share count as the same.
const ALIKE: f64 = 0.2;
/// The error in a snapshot's time, in seconds. Kafka's tool reads the offsets a few seconds after `date` has
/// printed the time, and that delay varies.
pub const JITTER: f64 = 1.5;

#[derive(Clone, Copy, Debug)]
pub struct Stretch {
    /// The index of the snapshot at which the stretch begins.
    pub from: usize,
    pub seconds: f64,
    pub count: f64,
}

impl Stretch {
    pub fn rate(&self) -> f64 {
        self.count / self.seconds
    }

    pub fn plus(self, other: Stretch) -> Stretch {
        Stretch {
            from: self.from.min(other.from),
            seconds: self.seconds + other.seconds,
            count: self.count + other.count,
        }
    }
}

/// Pools the last stretch with the stretches before it that have about the same rate. Counts move by `step`
/// messages at a time, which widens the tolerance.
pub fn present(stretches: &[Stretch], step: f64) -> Stretch {
    let mut earlier = stretches.iter().rev();
    let mut recent = *earlier.next().expect("there is a stretch");
    for &before in earlier {
        let expected = (recent.rate() * before.seconds).max(0.0);
        let timing = JITTER / before.seconds + JITTER / recent.seconds;
        let steps = step * (1.0 + before.seconds / recent.seconds);
        let is_alike = (before.count - expected).abs()
            <= expected * (ALIKE + timing) + steps + 3.0 * expected.sqrt();
        if recent.seconds >= LONGEST_PRESENT || !is_alike && recent.seconds >= SHORTEST_PRESENT {
            break;
        }
        recent = recent.plus(before);
    }
    recent
}

/// Whether a consumer with this lag must have a backlog.
/// Lag that one poll or the auto-commit interval explains proves nothing.
pub fn is_behind(lag: f64, rate: f64) -> bool {
    lag > (30.0 * rate).clamp(10.0, 500.0).max(6.0 * rate)
}

/// Of an even number of values, the median is the higher of the middle two.
pub fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}
