//! Latencies in buckets of a 64th of an octave, so that any percentile is good to 0.8%.

use crate::units::Time;

const MANTISSA_BITS: u32 = 6;
const BUCKETS: usize = 64 << MANTISSA_BITS;

#[derive(Clone, Debug)]
pub struct Histogram {
    counts: Box<[u64; BUCKETS]>,
    /// The sum of the latencies, in nanoseconds. An integer, so that the order of recording cannot change it.
    sum: u128,
    max: Time,
}

impl Default for Histogram {
    fn default() -> Histogram {
        Histogram { counts: Box::new([0; BUCKETS]), sum: 0, max: Time::ZERO }
    }
}

/// A float's exponent and leading mantissa bits are a ready-made logarithmic bucket.
#[inline(always)]
fn bucket(nanos: f64) -> usize {
    (((nanos + 1.0).to_bits() - 1f64.to_bits()) >> (52 - MANTISSA_BITS)) as usize & (BUCKETS - 1)
}

/// The middle of a bucket, in seconds.
fn middle(bucket: usize) -> f64 {
    let bits = ((2 * bucket as u64 + 1) << (51 - MANTISSA_BITS)) + 1f64.to_bits();
    (f64::from_bits(bits) - 1.0).floor() / 1e9
}

impl Histogram {
    #[inline(always)]
    pub fn record(&mut self, latency: Time, count: u64) {
        let latency = latency.max(Time::ZERO);
        self.counts[bucket(latency.0 as f64)] += count;
        self.sum += u128::from(latency.0 as u64) * u128::from(count);
        self.max = self.max.max(latency);
    }

    /// Records latencies that are known not to be negative.
    #[inline(always)]
    pub fn record_all(&mut self, latencies: impl Iterator<Item = Time>) {
        let mut sum = self.sum;
        let mut max = self.max;
        let counts = &mut *self.counts;
        for latency in latencies {
            counts[bucket(latency.0 as f64)] += 1;
            sum += u128::from(latency.0 as u64);
            max = max.max(latency);
        }
        self.sum = sum;
        self.max = max;
    }

    pub fn add(&mut self, other: &Histogram) {
        self.counts.iter_mut().zip(other.counts.iter()).for_each(|(count, more)| *count += more);
        self.sum += other.sum;
        self.max = self.max.max(other.max);
    }

    /// What was recorded after the copy `earlier` was made.
    pub fn since(&self, earlier: &Histogram) -> Histogram {
        let mut recent = self.clone();
        recent.counts.iter_mut().zip(earlier.counts.iter()).for_each(|(count, old)| *count -= old);
        recent.sum -= earlier.sum;
        recent
    }

    pub fn count(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// The mean in seconds. The maximum, the quantiles and the buckets are in seconds too.
    pub fn mean(&self) -> Option<f64> {
        Some(self.count())
            .filter(|&count| count > 0)
            .map(|count| self.sum as f64 / count as f64 / 1e9)
    }

    pub fn max(&self) -> Option<f64> {
        (self.count() > 0).then(|| self.max.seconds())
    }

    pub fn quantile(&self, share: f64) -> Option<f64> {
        let rank = (share * self.count() as f64).ceil() as u64;
        let mut seen = 0;
        let reached = self.buckets().find(|(_, count)| {
            seen += count;
            seen >= rank
        });
        reached.map(|(latency, _)| latency)
    }

    /// The latency and the count of each bucket that is not empty.
    pub fn buckets(&self) -> impl Iterator<Item = (f64, u64)> {
        let filled = self.counts.iter().enumerate().filter(|(_, count)| **count > 0);
        filled.map(|(bucket, &count)| (middle(bucket).min(self.max.seconds()), count))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_good_to_one_percent_at_every_scale() {
        for unit in [1_000, 1_000_000, 1_000_000_000_000] {
            let mut histogram = Histogram::default();
            histogram.record_all((1..=10_000).map(|n| Time(n * unit)));
            for share in [0.01, 0.5, 0.95, 0.999] {
                let exact = share * 10_000.0 * unit as f64 / 1e9;
                assert!((histogram.quantile(share).unwrap() / exact - 1.0).abs() < 0.01);
            }
        }
    }
}
