//! The grain at which lagsim runs a scenario on its own behalf.
//!
//! A small scenario always runs as written. A larger one runs as a flow, unless a goal is about the short
//! waits or small lags that a flow leaves out.

use crate::error::Error;
use crate::scenario::effort;
use crate::scenario::expr::{Expr, Values};
use crate::scenario::measure::{Measure, Nature, Owner, Reading};
use crate::scenario::path::Path;
use crate::scenario::settings::Settings;
use crate::scenario::values::Grain;
use crate::scenario::{Override, Scenario};

/// The shortest wait, in seconds, and the smallest backlog, in messages, that a flow can be trusted to show.
const LONG_WAIT: f64 = 30.0;
const LARGE_BACKLOG: f64 = 1_000.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// One of the hundreds of runs by which a search finds its answer.
    Search,
    /// One of the few runs whose figures are printed.
    Figures,
    /// A run whose lag is compared with measured lag, moment by moment. A flow has too few readings for that.
    Replay,
}

impl Purpose {
    /// The most that a run may cost at its own grain, in single messages. A million take about a tenth of a second.
    fn affordable(self) -> f64 {
        match self {
            Purpose::Search => 1e5,
            Purpose::Figures => 2.5e6,
            Purpose::Replay => 2e5,
        }
    }
}

/// The scenario at the grain that suits the purpose.
pub fn suited_to(purpose: Purpose, scenario: &Scenario) -> Result<Scenario, Error> {
    let own = scenario.settings.grain;
    let grain = match purpose {
        _ if is_affordable(purpose, scenario) => own,
        Purpose::Replay if !own.blurs() => Grain::Bundles(1_000),
        Purpose::Search | Purpose::Figures if a_flow_shows_the_goals(&scenario.settings) => {
            Grain::Flow
        }
        _ if own.blurs() => own,
        _ => Grain::Auto,
    };
    at(grain, scenario)
}

/// The grain for a scenario file that lagsim writes. None if a run of `messages` messages needs no coarser
/// grain.
pub fn for_a_new_file(messages: f64) -> Option<Grain> {
    (messages > 5e7).then_some(Grain::Bundles(200))
}

pub fn at(grain: Grain, scenario: &Scenario) -> Result<Scenario, Error> {
    if grain == scenario.settings.grain {
        return Ok(scenario.clone());
    }
    scenario.on_the_same_seed([Override {
        path: Path::of(&["grain"]),
        value: grain.to_string().into(),
    }])
}

/// Whether a run at the scenario's own grain is quick enough for the purpose.
pub fn is_affordable(purpose: Purpose, scenario: &Scenario) -> bool {
    let settings = &scenario.settings;
    let readings = settings.duration.seconds() / settings.usual_window().seconds();
    let of_readings =
        if settings.grain.blurs() { readings * effort::step_cost(settings) } else { 0.0 };
    settings.grain == Grain::Flow
        || scenario.size_at_grain(settings.grain).moves + of_readings <= purpose.affordable()
}

/// The effort at which a search gives up a run of this scenario under some change.
pub fn most_effort(scenario: &Scenario) -> u64 {
    /// A flow whose messages are no more than this may move every one of them singly.
    const FEW_MESSAGES: f64 = 4e6;
    /// A larger flow needs single messages only for its rebalances. Their budget is a fixed effort plus some
    /// seconds of traffic, in that order.
    const FOR_REBALANCES: (f64, f64) = (5e5, 15.0);
    let settings = &scenario.settings;
    let effort = if settings.grain != Grain::Flow {
        3e7
    } else if scenario.size_at_grain(Grain::One).messages <= FEW_MESSAGES {
        2.0 * FEW_MESSAGES
    } else {
        let rate: f64 = settings.producer.iter().map(|producer| producer.peak_rate()).sum();
        // An autoscaler sets off rebalances all through the run.
        let times =
            if settings.group.iter().any(|group| group.autoscale.is_some()) { 3.0 } else { 1.0 };
        times * (FOR_REBALANCES.0 + FOR_REBALANCES.1 * rate)
    };
    effort as u64
}

fn a_flow_shows_the_goals(settings: &Settings) -> bool {
    let shows = |comparison: &Expr| {
        let bound = bound_of(comparison);
        comparison.inputs().into_iter().all(|(reading, _)| {
            match (reading.probe.measure, reading.probe.owner) {
                (_, Owner::Objective(objective)) => {
                    settings.slo[objective].within.seconds() >= LONG_WAIT
                }
                (Measure::Age | Measure::WorkAge, _) => bound >= LONG_WAIT,
                (measure, _) if measure.nature() == Nature::Latency => bound >= LONG_WAIT,
                (Measure::Lag | Measure::Backlog | Measure::WorkBacklog, _) => {
                    bound >= LARGE_BACKLOG
                }
                (measure, _) => {
                    !matches!(measure, Measure::Queue | Measure::Pauses | Measure::Episodes)
                }
            }
        })
    };
    let conditions =
        settings.checks.iter().chain(settings.event.iter().flat_map(|event| &event.when));
    conditions.flat_map(|condition| condition.expr.comparisons()).all(shows)
}

/// The number that a comparison holds a result against. It is 0 if both sides are results.
pub fn bound_of(comparison: &Expr) -> f64 {
    struct NoResults;
    impl Values for NoResults {
        fn value(&self, _: &Reading) -> Option<f64> {
            None
        }
    }
    let Expr::Binary(_, left, right) = comparison else { return 0.0 };
    [left, right]
        .into_iter()
        .find(|side| side.inputs().is_empty())
        .map_or(0.0, |side| side.eval(&NoResults))
}
