//! A scenario under more load, and how much more load it can take.

use super::path::Path;
use super::scaling::Scaling;
use super::{Override, Scenario, describe};
use crate::error::Error;

/// A scenario that meets its goals is tried under 5% more load, 10% more and so on up to twice the load, and
/// then under the multiples in `HIGHER_LOADS`.
const FINE_STEPS: u32 = 20;
const HIGHER_LOADS: [f64; 10] = [2.25, 2.5, 2.75, 3.0, 3.5, 4.0, 5.0, 6.0, 8.0, 10.0];

/// The goals are met at every multiple of the load that was tried up to `holds_at`. `fails_at` is the next
/// multiple, at which the goals are missed.
#[derive(Clone, Copy)]
pub struct Headroom {
    pub holds_at: f64,
    pub fails_at: Option<f64>,
}

impl Headroom {
    /// `passes` judges the scenario under one load. The loads are tried in turn, with no bisection: a design
    /// can fail under one load and pass under a higher load, which wakes its autoscaler sooner.
    pub fn of(scenario: &Scenario, passes: impl Fn(Scenario) -> bool) -> Headroom {
        let fine =
            (1..=FINE_STEPS).map(|step| f64::from(FINE_STEPS + step) / f64::from(FINE_STEPS));
        let mut holds_at = 1.0;
        for load in fine.chain(HIGHER_LOADS) {
            if !with_load(scenario, load).is_ok_and(&passes) {
                return Headroom { holds_at, fails_at: Some(load) };
            }
            holds_at = load;
        }
        Headroom { holds_at, fails_at: None }
    }
}

/// The scenario with its traffic and its backlogs multiplied by `factor`, on the same seed.
pub fn with_load(scenario: &Scenario, factor: f64) -> Result<Scenario, Error> {
    let settings = &scenario.settings;
    let mut paths = Vec::new();
    paths.extend(settings.topic.iter().map(|topic| Path::of(&["topic", &topic.name, "backlog"])));
    for producer in &settings.producer {
        paths.push(Path::of(&["producer", &producer.name, "scale"]));
        // An event that sets `scale` would undo the extra load, so that `scale` is multiplied too.
        let events = settings.event.iter().filter(|event| event.set.is_some());
        paths.extend(events.map(|event| {
            Path::of(&["event", &event.name, "set", "producer", &producer.name, "scale"])
        }));
    }
    let heavier = |path: Path| {
        let value = Scaling::by(factor).apply(&path, &describe::in_force(&scenario.tree, &path)?);
        Some(Override { path, value })
    };
    scenario.with(paths.into_iter().filter_map(heavier).chain([Override::seed(settings.seed)]))
}
