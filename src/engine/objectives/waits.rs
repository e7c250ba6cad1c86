//! End-to-end latency by the time of sending, for the chart of an objective. Latencies are accurate to 2%.

use crate::scenario::settings::Settings;
use crate::units::Time;

const MOST_STRETCHES: f64 = 1_200.0;
const BUCKETS_IN_AN_OCTAVE: f64 = 16.0;
/// In seconds. Anything quicker counts as this.
const SHORTEST: f64 = 1e-4;

#[derive(Clone)]
pub struct Waits {
    duration: Time,
    stretch: Time,
    /// The count of messages, by stretch of the run and then by bucket of latency.
    counts: Vec<Vec<f64>>,
}

impl Waits {
    pub fn new(settings: &Settings) -> Waits {
        let stretch = Waits::stretch(settings);
        let stretches = (settings.duration.0 / stretch.0) as usize + 1;
        Waits { duration: settings.duration, stretch, counts: vec![Vec::new(); stretches] }
    }

    pub fn stretch(settings: &Settings) -> Time {
        settings.step.max(settings.duration.times(1.0 / MOST_STRETCHES))
    }

    pub fn add(&mut self, sent_at: Time, took: Time, count: f64) {
        let stretch = (sent_at.min(self.duration).0.max(0) / self.stretch.0) as usize;
        let bucket =
            (libm::log2((took.seconds() / SHORTEST).max(1.0)) * BUCKETS_IN_AN_OCTAVE) as usize;
        let counts = &mut self.counts[stretch];
        if counts.len() <= bucket {
            counts.resize(bucket + 1, 0.0);
        }
        counts[bucket] += count;
    }

    /// Adds unfinished messages, with their age at the end of the run as their latency.
    pub fn add_unfinished(&mut self, sent_at: Time, count: f64) {
        self.add(sent_at, self.duration - sent_at, count);
    }

    /// The start of each stretch, and the latency within which this `share` of the stretch's messages
    /// finished.
    pub fn quantiles(&self, share: f64) -> Vec<(f64, f64)> {
        let starts = (0..).map(|index| Time(index * self.stretch.0).seconds());
        starts.zip(self.counts.iter().map(|counts| quantile(counts, share))).collect()
    }
}

fn quantile(counts: &[f64], share: f64) -> f64 {
    let wanted = share * counts.iter().sum::<f64>();
    let mut seen = 0.0;
    for (bucket, count) in counts.iter().enumerate() {
        seen += count;
        if seen >= wanted {
            return SHORTEST * libm::exp2((bucket as f64 + 0.5) / BUCKETS_IN_AN_OCTAVE);
        }
    }
    f64::NAN
}
