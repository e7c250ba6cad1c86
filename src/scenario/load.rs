//! A scenario under more load, and how much more it bears.

use super::path::Path;
use super::scaling::Scaling;
use super::{Override, Scenario, describe};
use crate::error::Error;

/// The loads that a scenario which meets its goals is tried under.
const LOADS: [f64; 15] =
    [1.05, 1.1, 1.2, 1.3, 1.5, 1.75, 2.0, 2.5, 3.0, 3.5, 4.0, 5.0, 6.0, 8.0, 10.0];

/// The goals are met under so many times the load, and not under so many.
#[derive(Clone, Copy)]
pub struct Headroom {
    pub holds_at: f64,
    pub fails_at: Option<f64>,
}

impl Headroom {
    /// `passes` judges the scenario under one load.
    pub fn of(scenario: &Scenario, passes: impl Fn(Scenario) -> bool) -> Headroom {
        let held = LOADS.partition_point(|&load| with_load(scenario, load).is_ok_and(&passes));
        Headroom {
            holds_at: LOADS[..held].last().copied().unwrap_or(1.0),
            fails_at: LOADS.get(held).copied(),
        }
    }
}

/// The scenario with so many times its traffic and its backlogs, on the same seed.
pub fn with_load(scenario: &Scenario, factor: f64) -> Result<Scenario, Error> {
    let settings = &scenario.settings;
    let mut paths = Vec::new();
    paths.extend(settings.topic.iter().map(|topic| Path::of(&["topic", &topic.name, "backlog"])));
    for producer in &settings.producer {
        paths.push(Path::of(&["producer", &producer.name, "scale"]));
        // An event's own `scale` would put the load back.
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
