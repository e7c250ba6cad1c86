//! Random streams, and draws from the scenario's distributions.

use rand::{RngExt, SeedableRng};
use rand_distr::{Binomial, Distribution as _, Exp1, Gamma, Poisson, StandardNormal};

use super::exp::exp;
use crate::scenario::values::Distribution;
use crate::units::Time;

pub type Stream = rand_xoshiro::Xoshiro256PlusPlus;

/// Above this variance a count is drawn from a normal distribution, which is far quicker.
const NORMAL_FROM: f64 = 50.0;
/// Below this mean, in nanoseconds, no exponential draw is too large for [`whole`].
const SHORT_MEAN: f64 = 1e12;

/// The stream of one named source. No other source's draws depend on it.
pub fn stream(seed: u64, name: &[&str]) -> Stream {
    Stream::seed_from_u64(label(seed, name))
}

pub fn label(seed: u64, name: &[&str]) -> u64 {
    let bytes = name.iter().flat_map(|part| part.bytes().chain([0xff]));
    bytes.fold(scramble(seed), |hash, byte| scramble(hash ^ u64::from(byte)))
}

/// A number from 0 up to 1, from 64 random bits.
#[inline(always)]
pub fn share(bits: u64) -> f64 {
    (bits >> 11) as f64 / (1u64 << 53) as f64
}

/// SplitMix64's step (Steele, Lea and Flood, 2014).
pub fn scramble(value: u64) -> u64 {
    let value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

/// A number below `count` from 64 random bits.
#[inline]
pub fn below(bits: u64, count: usize) -> usize {
    ((u128::from(bits) * count as u128) >> 64) as usize
}

#[inline(always)]
pub fn exponential(stream: &mut Stream) -> f64 {
    Exp1.sample(stream)
}

#[inline(always)]
fn normal(stream: &mut Stream) -> f64 {
    StandardNormal.sample(stream)
}

/// Rounds a value from 0 to 2^52 to the nearest whole number. Adding 2^52 leaves that number in the float's
/// low bits, which is quicker than a checked cast.
#[inline(always)]
pub fn whole(value: f64) -> i64 {
    const SHIFT: f64 = (1u64 << 52) as f64;
    (value + SHIFT).to_bits().wrapping_sub(SHIFT.to_bits()) as i64
}

#[inline(always)]
pub fn draw(time: &Distribution, stream: &mut Stream) -> Time {
    match *time {
        Distribution::Constant(time) => time,
        Distribution::Exponential { mean } if mean < SHORT_MEAN => {
            Time(whole(mean * exponential(stream)))
        }
        _ => draw_other(time, stream),
    }
}

/// Fills `times` with the values that repeated calls of [`draw`] would give.
pub fn fill(times: &mut [Time], time: &Distribution, stream: &mut Stream) {
    // A local copy of the stream, so that the loop runs in registers.
    let mut own = stream.clone();
    match *time {
        Distribution::LogNormal { median, sigma } => {
            times.fill_with(|| log_normal(median, sigma, &mut own))
        }
        Distribution::Exponential { mean } if mean < SHORT_MEAN => {
            times.fill_with(|| Time(whole(mean * exponential(&mut own))))
        }
        Distribution::Constant(time) => times.fill(time),
        _ => {
            times.fill_with(|| draw(time, stream));
            return;
        }
    }
    *stream = own;
}

#[inline(always)]
fn log_normal(median: f64, sigma: f64, stream: &mut Stream) -> Time {
    Time((median * exp(sigma * normal(stream))) as i64)
}

fn draw_other(time: &Distribution, stream: &mut Stream) -> Time {
    let nanos = match *time {
        Distribution::LogNormal { median, sigma } => return log_normal(median, sigma, stream),
        Distribution::Uniform { low, high } => low + (high - low) * stream.random::<f64>(),
        Distribution::Normal { mean, sd } => (mean + sd * normal(stream)).max(0.0),
        Distribution::Pareto { least, shape } => least * libm::exp(exponential(stream) / shape),
        Distribution::Samples(ref times) => return times[below(stream.random(), times.len())],
        Distribution::Mix(ref parts) => {
            let mut left: f64 = stream.random();
            let chosen = parts.iter().find(|(share, _)| {
                left -= share;
                left < 0.0
            });
            return draw(&chosen.unwrap_or(&parts[0]).1, stream);
        }
        Distribution::Exponential { mean } => mean * exponential(stream),
        Distribution::Constant(time) => return time,
    };
    Time(nanos as i64)
}

/// Draws the total of many times in one step, with the right mean and variance.
#[derive(Clone, Debug)]
pub struct Totals {
    mean: f64,
    variance: f64,
}

impl Totals {
    pub fn of(time: &Distribution) -> Totals {
        let (mean, variance) = time.moments();
        Totals { mean, variance }
    }

    #[inline]
    pub fn mean_of(&self, count: u64) -> Time {
        Time((self.mean * count as i64 as f64) as i64)
    }

    pub fn plus(&self, other: &Totals) -> Totals {
        Totals { mean: self.mean + other.mean, variance: self.variance + other.variance }
    }

    /// The variance of one time over the square of its mean, but no more than 100.
    pub fn relative_variance(&self) -> f64 {
        (self.variance / (self.mean * self.mean).max(1.0)).min(100.0)
    }

    pub fn is_constant(&self) -> bool {
        self.variance == 0.0
    }

    /// The number of draws that fit in `time` on average.
    #[inline]
    pub fn fitting_in(&self, time: Time) -> u64 {
        let time = time.max(Time::ZERO);
        if self.mean > 0.0 { (time.0 as f64 / self.mean) as i64 as u64 } else { u64::MAX }
    }

    /// The number of draws that fit in `time` with four standard deviations to spare, but at least half the
    /// number that fit on average.
    #[inline]
    pub fn sure_to_fit_in(&self, time: Time) -> u64 {
        let usual = self.fitting_in(time);
        if self.is_constant() {
            return usual;
        }
        let spare = 4.0 * (usual as f64 * self.variance).sqrt() / self.mean;
        usual.saturating_sub(spare.ceil() as u64).max(usual / 2)
    }

    #[inline(always)]
    pub fn draw(&self, time: &Distribution, count: u64, stream: &mut Stream) -> Time {
        if count <= 4 || self.is_constant() || self.variance.is_infinite() {
            return sum(time, count, stream);
        }
        let mean = self.mean * count as i64 as f64;
        let variance = self.variance * count as i64 as f64;
        let nanos = if mean * mean >= NORMAL_FROM * variance {
            mean + variance.sqrt() * normal(stream)
        } else {
            gamma(mean, variance, stream)
        };
        Time(nanos.max(0.0) as i64)
    }
}

fn gamma(mean: f64, variance: f64, stream: &mut Stream) -> f64 {
    Gamma::new(mean * mean / variance, variance / mean).map_or(mean, |gamma| gamma.sample(stream))
}

pub fn sum(time: &Distribution, count: u64, stream: &mut Stream) -> Time {
    match *time {
        Distribution::Constant(time) => Time(time.0.saturating_mul(count as i64)),
        _ => (0..count).fold(Time::ZERO, |total, _| total + draw(time, stream)),
    }
}

pub fn poisson(mean: f64, stream: &mut Stream) -> u64 {
    if mean >= NORMAL_FROM {
        return (mean + mean.sqrt() * normal(stream) + 0.5) as u64;
    }
    Poisson::new(mean).map_or(0, |poisson| poisson.sample(stream) as u64)
}

pub fn binomial(trials: u64, share: f64, stream: &mut Stream) -> u64 {
    let mean = trials as i64 as f64 * share;
    if mean * (1.0 - share) >= NORMAL_FROM {
        return ((mean + (mean * (1.0 - share)).sqrt() * normal(stream) + 0.5) as u64).min(trials);
    }
    Binomial::new(trials, share.min(1.0)).map_or(0, |binomial| binomial.sample(stream))
}

/// Rounds `value` up or down at random, so that the mean of the results is `value`.
pub fn rounded(value: f64, stream: &mut Stream) -> u64 {
    (value + stream.random::<f64>()) as u64
}
