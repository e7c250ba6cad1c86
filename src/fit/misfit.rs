//! How far a run is from the measured lag, as a function of each unknown's place (0 to 1) in its range.

use std::sync::Arc;

use super::unknown::Unknown;
use crate::engine::Detail;
use crate::error::Error;
use crate::report::ObservedLag;
use crate::scenario::path::Path;
use crate::scenario::values::Grain;
use crate::scenario::{Override, Scenario};
use crate::trial::Memory;
use crate::trial::grain::{self, Purpose};
use crate::trial::runner::{self, unwatched};
use crate::units::write;

/// Simulated lag minus measured lag, at each measured moment. None if the values make no valid scenario.
pub type Gaps = Option<Arc<[f64]>>;

pub struct Misfit<'a> {
    /// The scenario, shortened to end where the lag that is fitted on ends.
    scenario: Scenario,
    observed: &'a ObservedLag,
    pub unknowns: &'a [Unknown],
    /// The gaps of earlier runs, keyed by the bits of the unknowns' values.
    /// Many places round to the same values.
    known: Memory<Vec<u64>, Gaps>,
    progress: &'a (dyn Fn(usize) + Sync),
}

impl<'a> Misfit<'a> {
    /// `progress` is called with the number of runs so far.
    pub fn new(
        scenario: &Scenario,
        observed: &'a ObservedLag,
        unknowns: &'a [Unknown],
        progress: &'a (dyn Fn(usize) + Sync),
    ) -> Result<Misfit<'a>, Error> {
        let until = observed.points.last().map_or(0.0, |point| point.0).max(1.0);
        // Goals do not affect lag, and an objective may be longer than the shortened run,
        // so goals are dropped.
        let mut changes = ["slo=none", "checks=none"].map(str::to_owned).to_vec();
        let alerts = scenario.settings.event.iter().filter(|event| event.warns_of.is_some());
        changes.extend(
            alerts.map(|event| format!("{}=none", Path::of(&["event", &event.name, "warns_of"]))),
        );
        let shorter = format!("duration={}", write::time(until.ceil()));
        changes.push(shorter);
        // If an event needs a dropped objective, these changes fail,
        // and the scenario keeps its goals and its length.
        let scenario =
            scenario.with(Override::parse_all(&changes)?).unwrap_or_else(|_| scenario.clone());
        let scenario = grain::suited_to(Purpose::Replay, &scenario)?;
        Ok(Misfit { scenario, observed, unknowns, known: Memory::default(), progress })
    }

    pub fn gaps(&self, places: &[f64]) -> Gaps {
        let pairs = || self.unknowns.iter().zip(places);
        let key: Vec<_> = pairs().map(|(unknown, &place)| unknown.at(place).to_bits()).collect();
        let gaps = self.known.recall(key, || {
            let scenario =
                self.scenario.with(pairs().map(|(unknown, &place)| unknown.set_to(place))).ok()?;
            let simulated = self
                .observed
                .simulated(&runner::run(&scenario, Detail::Full, &mut unwatched).ok()?);
            Some(
                simulated
                    .iter()
                    .zip(&self.observed.points)
                    .map(|(own, measured)| own.1 - measured.1)
                    .collect(),
            )
        });
        (self.progress)(self.known.count());
        gaps
    }

    /// Roughly how far random arrivals alone move lag, in messages:
    /// the square root of the number of messages.
    pub fn chance(&self) -> f64 {
        self.scenario.size_at_grain(Grain::One).messages.sqrt()
    }

    pub fn snapped(&self, places: &[f64]) -> Vec<f64> {
        self.unknowns.iter().zip(places).map(|(unknown, &place)| unknown.snapped(place)).collect()
    }

    /// The root mean square of the gaps, in messages.
    pub fn error(&self, places: &[f64]) -> f64 {
        let root_mean_square = |gaps: Arc<[f64]>| {
            (gaps.iter().map(|gap| gap * gap).sum::<f64>() / gaps.len() as f64).sqrt()
        };
        self.gaps(places).map_or(f64::MAX, root_mean_square)
    }
}
