//! The runs by which a design is judged: cases that are spread evenly over the uncertain settings' ranges,
//! each run on its own seed. All designs that are compared get the same cases and seeds.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::Scenario;
use super::uncertain::{MOST_UNCERTAIN, UncertainSetting};
use crate::error::{Error, Problem};
use crate::units::show;

const USUAL_CASES: usize = 50;
/// The share of the cases that must pass, unless the user gives another share.
const USUAL_CONFIDENCE: f64 = 0.9;
/// How many shuffles are tried for each uncertain setting. The least correlated shuffle is kept.
const SHUFFLES: usize = 16;

#[derive(Clone, Debug)]
pub struct Replications {
    pub seeds: usize,
    /// The number of cases, or `None` if nothing is uncertain.
    pub cases: Option<usize>,
    /// The share of the runs that must pass.
    pub confidence: f64,
    /// Quantiles from 0 to 1, indexed by an uncertain setting's ordinal and then by case.
    quantiles: Vec<Vec<f64>>,
}

impl Replications {
    pub fn new(seeds: usize, cases: Option<usize>) -> Replications {
        Replications {
            seeds,
            cases,
            confidence: if cases.is_some() { USUAL_CONFIDENCE } else { 1.0 },
            quantiles: cases.map(latin_hypercube).unwrap_or_default(),
        }
    }

    /// How many cases to run, given the value of `--cases`.
    pub fn cases_for(is_uncertain: bool, asked: Option<u64>) -> Result<Option<usize>, Error> {
        match asked {
            _ if is_uncertain => Ok(Some(asked.map_or(USUAL_CASES, |cases| cases as usize))),
            None => Ok(None),
            Some(_) => {
                let fix = r#"add [uncertain], with a line like group.billing.service = "±30%", or use --seeds"#;
                Err(Problem::new("nothing is uncertain, so there is only one case", fix)
                    .at("--cases"))
            }
        }
    }

    pub fn count(&self) -> usize {
        self.seeds * self.cases.unwrap_or(1)
    }

    /// How many of the runs may fail.
    pub fn failures_allowed(&self) -> usize {
        let allowed = ((1.0 - self.confidence) * self.count() as f64 + 1e-9) as usize;
        allowed.min(self.count() - 1)
    }

    /// Where an uncertain setting lies in its range in the nth run, from 0 to 1.
    pub fn quantile(&self, setting: &UncertainSetting, nth: usize) -> f64 {
        self.quantiles[setting.ordinal][nth % self.cases.unwrap_or(1)]
    }

    /// The runs in which the setting is at its lowest and at its highest.
    pub fn ends_of(&self, setting: &UncertainSetting) -> impl Iterator<Item = usize> {
        let by_quantile = |a: &usize, b: &usize| {
            self.quantile(setting, *a).total_cmp(&self.quantile(setting, *b))
        };
        let runs = 0..self.count();
        runs.clone().min_by(by_quantile).into_iter().chain(runs.max_by(by_quantile))
    }

    pub fn nth(&self, scenario: &Scenario, nth: usize) -> Result<Scenario, Error> {
        Ok(scenario.at_quantiles(|setting| Some(self.quantile(setting, nth)))?.with_nth_seed(nth))
    }

    /// The flags that ask for these runs, each after a space.
    pub fn as_flags(&self) -> String {
        let cases = self.cases.map(|cases| format!(" --cases {cases}"));
        format!(" --seeds {}{}", self.seeds, cases.unwrap_or_default())
    }

    /// What one run is called.
    pub fn noun(&self) -> &'static str {
        match self.cases {
            None => "seed",
            Some(_) if self.seeds == 1 => "case",
            Some(_) => "run",
        }
    }

    /// As in "46 of 50 cases".
    pub fn out_of_all(&self, some: usize) -> String {
        self.out_of(some, self.count())
    }

    /// Like `out_of_all`, when only `made` of the runs were made.
    pub fn out_of(&self, some: usize, made: usize) -> String {
        format!("{} of {}", show::count(some as f64), show::counted(made as f64, self.noun()))
    }
}

/// Latin hypercube sampling (McKay, Beckman and Conover, 1979). Each uncertain setting's range is cut into
/// `cases` equal parts, and the middle of each part is used once. The settings' orders are nearly
/// uncorrelated.
fn latin_hypercube(cases: usize) -> Vec<Vec<f64>> {
    let mut stream = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut quantiles: Vec<_> = (0..cases).map(|case| (case as f64 + 0.5) / cases as f64).collect();
    let mut all: Vec<Vec<f64>> = Vec::new();
    for _ in 0..MOST_UNCERTAIN {
        let mut best = (f64::INFINITY, Vec::new());
        for _ in 0..SHUFFLES {
            quantiles.shuffle(&mut stream);
            let likeness =
                all.iter().map(|other| covariance(other, &quantiles).abs()).fold(0.0, f64::max);
            if likeness < best.0 {
                best = (likeness, quantiles.clone());
            }
        }
        all.push(best.1);
    }
    all
}

fn covariance(one: &[f64], other: &[f64]) -> f64 {
    one.iter().zip(other).map(|(a, b)| (a - 0.5) * (b - 0.5)).sum::<f64>() / one.len() as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cases_cover_each_range_evenly_and_no_doubt_follows_another() {
        let all = latin_hypercube(50);
        for (index, quantiles) in all.iter().enumerate().take(6) {
            let mut parts: Vec<_> =
                quantiles.iter().map(|quantile| (quantile * 50.0) as usize).collect();
            parts.sort_unstable();
            assert_eq!(parts, Vec::from_iter(0..50));
            // A uniform quantile has a variance of 1/12.
            assert!(
                all[..index].iter().all(|other| 12.0 * covariance(other, quantiles).abs() < 0.15)
            );
        }
    }
}
