//! How long something takes.

use std::f64::consts::{SQRT_2, TAU};
use std::sync::Arc;

use super::{Amount, Length, NUMBER, TIME};
use crate::scenario::files::hints;
use crate::scenario::form::{Form, List, Setting, expect_table, of};
use crate::scenario::reader::Reader;
use crate::scenario::tree::Node;
use crate::units::{Time, Unit};

/// Parameters are in nanoseconds.
#[derive(Clone, Debug, PartialEq)]
pub enum Distribution {
    Constant(Time),
    Exponential {
        mean: f64,
    },
    LogNormal {
        median: f64,
        sigma: f64,
    },
    Uniform {
        low: f64,
        high: f64,
    },
    /// Negative draws count as zero.
    Normal {
        mean: f64,
        sd: f64,
    },
    Pareto {
        least: f64,
        shape: f64,
    },
    /// Parts with their shares, which add up to 1.
    Mix(Vec<(f64, Distribution)>),
    Samples(Arc<[Time]>),
}

/// How many standard deviations the 99th percentile lies above the median.
const Z_99: f64 = 2.326_347_874_040_841;

impl Default for Distribution {
    fn default() -> Distribution {
        Distribution::Constant(Time::ZERO)
    }
}

impl Distribution {
    pub fn mean_seconds(&self) -> f64 {
        self.moments().0 / 1e9
    }

    /// A time that only about one draw in a billion exceeds.
    pub fn longest_seconds(&self) -> f64 {
        /// About one normal draw in a thousand million lies more than this many standard deviations above the mean.
        const DEVIATIONS: f64 = 6.0;
        const ONE_IN: f64 = 1e9;
        let nanos = match *self {
            Distribution::Constant(time) => time.0 as f64,
            Distribution::Exponential { mean } => mean * libm::log(ONE_IN),
            Distribution::LogNormal { median, sigma } => median * libm::exp(DEVIATIONS * sigma),
            Distribution::Uniform { high, .. } => high,
            Distribution::Normal { mean, sd } => mean + DEVIATIONS * sd,
            Distribution::Pareto { least, shape } => least * libm::pow(ONE_IN, 1.0 / shape),
            Distribution::Mix(ref parts) => {
                parts.iter().map(|(_, part)| part.longest_seconds() * 1e9).fold(0.0, f64::max)
            }
            Distribution::Samples(ref times) => {
                times.iter().map(|time| time.0).max().unwrap_or(0) as f64
            }
        };
        nanos / 1e9
    }

    /// The mean in nanoseconds, and the variance, which may be infinite.
    pub fn moments(&self) -> (f64, f64) {
        let mixed = |parts: &mut dyn Iterator<Item = (f64, (f64, f64))>| {
            let (mean, square) = parts.fold((0.0, 0.0), |sum, (share, (mean, variance))| {
                (sum.0 + share * mean, sum.1 + share * (variance + mean * mean))
            });
            (mean, (square - mean * mean).max(0.0))
        };
        match *self {
            Distribution::Constant(time) => (time.0 as f64, 0.0),
            Distribution::Exponential { mean } => (mean, mean * mean),
            Distribution::LogNormal { median, sigma } => {
                let mean = median * libm::exp(sigma * sigma / 2.0);
                (mean, mean * mean * libm::expm1(sigma * sigma))
            }
            Distribution::Uniform { low, high } => {
                ((low + high) / 2.0, (high - low).powi(2) / 12.0)
            }
            Distribution::Normal { mean, sd } => clamped_normal_moments(mean, sd),
            Distribution::Pareto { least, shape } => {
                let mean = least * shape / (shape - 1.0);
                (mean, mean * mean / (shape * (shape - 2.0)).max(0.0))
            }
            Distribution::Mix(ref parts) => {
                mixed(&mut parts.iter().map(|(share, part)| (*share, part.moments())))
            }
            Distribution::Samples(ref times) => {
                let share = 1.0 / times.len() as f64;
                mixed(&mut times.iter().map(|time| (share, (time.0 as f64, 0.0))))
            }
        }
    }
}

/// The mean and the variance of a normal draw that counts as zero when it is negative.
fn clamped_normal_moments(mean: f64, sd: f64) -> (f64, f64) {
    if sd == 0.0 {
        return (mean, 0.0);
    }
    let z = mean / sd;
    let positive_share = (1.0 + libm::erf(z / SQRT_2)) / 2.0;
    let density = libm::exp(-z * z / 2.0) / TAU.sqrt();
    let clamped_mean = mean * positive_share + sd * density;
    let square = mean * clamped_mean + sd * sd * positive_share;
    (clamped_mean, (square - clamped_mean * clamped_mean).max(0.0))
}

impl Setting for Distribution {
    fn read(node: &Node, reader: &mut Reader<'_>) -> Option<Distribution> {
        const FORMS: [&[&str]; 7] = [
            &["exponential"],
            &["p50", "p99"],
            &["uniform"],
            &["normal", "sd"],
            &["pareto", "shape"],
            &["mix"],
            &["samples", "column", "unit", "decimal", "scale"],
        ];
        if !node.is_table() {
            return TIME.read(node, reader).map(Distribution::Constant);
        }
        let form = reader.form_of(
            node,
            &FORMS,
            r#"write "5ms", or a table like { p50 = "4ms", p99 = "20ms" }"#,
        )?;
        let mut nanos = |key, least| Length(least).required().take(node, key, reader).0 as f64;
        match form {
            "exponential" => Some(Distribution::Exponential { mean: nanos(form, Time::ZERO) }),
            "p50" => {
                let median = nanos("p50", Time::TICK);
                let p99 = nanos("p99", Time::TICK);
                if p99 > 0.0 && p99 < median {
                    return reader.fail(node, "`p99` is below `p50`", "swap them, or raise `p99`");
                }
                let sigma = libm::log(p99 / median) / Z_99;
                sigma.is_finite().then_some(Distribution::LogNormal { median, sigma })
            }
            "normal" => Some(Distribution::Normal {
                mean: nanos(form, Time::ZERO),
                sd: nanos("sd", Time::ZERO),
            }),
            "pareto" => {
                let least = nanos(form, Time::TICK);
                // At a shape of 1 or less the mean is infinite.
                let shape = Amount(Unit::Count, 1.01, 1e3).required().take(node, "shape", reader);
                (shape > 1.0).then_some(Distribution::Pareto { least, shape })
            }
            "uniform" => match List(TIME).read(node.get(form)?, reader)?[..] {
                [low, high] if low <= high => {
                    Some(Distribution::Uniform { low: low.0 as f64, high: high.0 as f64 })
                }
                _ => reader.fail(
                    node,
                    "`uniform` takes two times, the shorter first",
                    r#"write { uniform = ["1ms", "9ms"] }"#,
                ),
            },
            "mix" => mix(node.get(form)?, reader),
            _ => {
                let file = of::<String>().required().take(node, "samples", reader);
                let unit = of::<String>().optional().take(node, "unit", reader);
                let scale = Amount(Unit::Count, 0.0, 1e3).optional().take(node, "scale", reader);
                let times = reader.files.samples(&file, &hints(node), unit.as_deref());
                let times = reader.check(node, times)?;
                Some(Distribution::Samples(match scale {
                    Some(scale) => times.iter().map(|time| time.times(scale)).collect(),
                    None => times,
                }))
            }
        }
    }
}

fn mix(list: &Node, reader: &mut Reader<'_>) -> Option<Distribution> {
    let mut parts = Vec::new();
    for part in list.items() {
        expect_table(part, reader)?;
        reader.only(part, &["weight", "time"]);
        let weight = NUMBER.required().take(part, "weight", reader);
        parts.push((weight, of::<Distribution>().required().take(part, "time", reader)));
    }
    let total: f64 = parts.iter().map(|(weight, _)| weight).sum();
    if total == 0.0 {
        let fix = r#"write [{ weight = 9, time = "5ms" }, { weight = 1, time = "200ms" }]"#;
        return reader.fail(list, "no part of the mix has a weight", fix);
    }
    parts.retain(|(weight, _)| *weight > 0.0);
    Some(Distribution::Mix(
        parts.into_iter().map(|(weight, part)| (weight / total, part)).collect(),
    ))
}
