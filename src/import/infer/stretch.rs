//! So many messages in so many seconds, and the latest such stretches that are alike.

/// The present is at least and at most so many seconds long, as far as the files go back.
const SHORTEST_PRESENT: f64 = 45.0;
pub const LONGEST_PRESENT: f64 = 900.0;
/// A rate that differs by less than this share is the same rate.
const ALIKE: f64 = 0.2;
/// Kafka's tool reads the offsets a few seconds after `date` has printed the time, give or take so many.
pub const JITTER: f64 = 1.5;

#[derive(Clone, Copy, Debug)]
pub struct Stretch {
    /// The snapshot at which it begins.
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

/// The last of the stretches, with those before it that are like it. Their counts move by `step` at a time.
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

/// Whether a consumer with this lag must have work in hand. Less than a poll, or than the auto-commit
/// interval explains, proves nothing.
pub fn is_behind(lag: f64, rate: f64) -> bool {
    lag > (30.0 * rate).clamp(10.0, 500.0).max(6.0 * rate)
}

/// The upper of the two, where there are two.
pub fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}
