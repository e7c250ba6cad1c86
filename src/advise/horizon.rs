//! How long the runs are. A scenario's `duration` is no deadline, so a run whose goal is to drain may go on for longer.

use crate::error::{Error, Problem};
use crate::report::metric::Metric;
use crate::report::record::Run;
use crate::scenario::expr::Expr;
use crate::scenario::measure::{Measure, Nature, Reading};
use crate::scenario::path::Path;
use crate::scenario::settings::Settings;
use crate::scenario::tree::{Node, Origin, Value};
use crate::scenario::{Override, Scenario};
use crate::trial::grain::bound_of;
use crate::units::write;

/// A backlog that needs more seconds than this is taken never to drain.
const LONGEST: f64 = 7.0 * 86_400.0;
/// A run that is lengthened for a drain lasts this multiple of the estimate, since partitions drain unevenly.
pub const MARGIN: f64 = 1.4;

/// The scenario with a check that each group has drained `by` then. With no checks, it gets the usual goals as checks too.
pub fn with_deadline(scenario: &Scenario, by: &str) -> Result<Scenario, Error> {
    let settings = &scenario.settings;
    let place = format!("--by {by}");
    if by.contains(':') && settings.starts_at.is_none() {
        return Err(Problem::new(
            "the scenario has no `starts_at`, so it has no clock to read a time of day from",
            "give a duration such as 45m, or set `starts_at`",
        )
        .at(place));
    }
    let mains = || settings.group.iter().filter(|group| group.helps.is_none());
    let result = |scope: &str, name: &str, result: &str| Path::of(&[scope, name, result]);
    let mut checks: Vec<String> = scenario
        .as_written()
        .get("checks")
        .map_or(&[][..], Node::items)
        .iter()
        .map(Node::plain)
        .collect();
    checks.retain(|check| check != "none");
    if settings.checks.is_empty() {
        checks.extend(mains().flat_map(|group| {
            ["lost", "skipped"].map(|count| format!("{} == 0", result("work", &group.name, count)))
        }));
        checks.extend(
            settings
                .producer
                .iter()
                .map(|producer| format!("{} == 0", result("producer", &producer.name, "failed"))),
        );
    }
    checks.extend(
        mains().map(|group| format!("{} <= {by}", result("work", &group.name, "drained_at"))),
    );
    let origin = Origin::Flag(place.into());
    let items =
        checks.into_iter().map(|check| Node { value: Value::Text(check), origin: origin.clone() });
    scenario.on_the_same_seed([Override {
        path: Path::of(&["checks"]),
        value: Node { value: Value::List(items.collect()), origin },
    }])
}

/// The earliest time by which a check wants a backlog drained.
pub fn deadline(settings: &Settings) -> Option<f64> {
    let comparisons = settings.checks.iter().flat_map(|check| check.expr.comparisons());
    comparisons
        .filter(|comparison| reads_a_drain(comparison))
        .map(bound_of)
        .filter(|bound| bound.is_finite() && *bound > 0.0)
        .reduce(f64::min)
}

/// Whether a goal is to drain, and no goal is about the run's end, or a share or a sum over its length.
pub fn may_grow(settings: &Settings) -> bool {
    let is_timeless = |reading: &Reading| {
        let is_a_sum = matches!(
            reading.probe.measure,
            Measure::ConsumerSeconds
                | Measure::Utilisation
                | Measure::Processed
                | Measure::WorkProcessed
        );
        reading.is_a_peak()
            || matches!(reading.probe.measure.nature(), Nature::Counter | Nature::Moment)
                && !is_a_sum
    };
    let checks = || settings.checks.iter().map(|check| &check.expr);
    let has_timeless_goals = settings.slo.is_empty()
        && checks().flat_map(Expr::inputs).all(|input| is_timeless(input.0));
    settings.checks.is_empty() || has_timeless_goals && checks().any(reads_a_drain)
}

/// When a backlog that is left at the end would be gone, if it went on falling as in the last tenth of the run.
pub fn drains_later(record: &Run) -> Option<f64> {
    let row = record.backlog.len().checked_sub(2)?.min(record.backlog.len() * 9 / 10);
    let (left, seconds) =
        (*record.backlog.last()?, record.duration - row as f64 * record.row_seconds);
    let at =
        record.duration + left as f64 * seconds / record.backlog[row].checked_sub(left)? as f64;
    (Metric::Drain.of(record).is_infinite() && at < LONGEST).then_some(at)
}

/// The scenario with a round duration of at least `seconds`. None if it is already that long, if its goals
/// depend on its length, or if the longer scenario is invalid.
pub fn lengthened(scenario: &Scenario, seconds: f64) -> Option<Scenario> {
    let unit = if seconds > 7_200.0 { 1_800.0 } else { 300.0 };
    let is_longer = seconds > scenario.settings.duration.seconds() && may_grow(&scenario.settings);
    let value = write::time((seconds / unit).ceil() * unit).into();
    is_longer.then(|| {
        scenario.on_the_same_seed([Override { path: Path::of(&["duration"]), value }]).ok()
    })?
}

fn reads_a_drain(expr: &Expr) -> bool {
    expr.inputs()
        .iter()
        .any(|input| matches!(input.0.probe.measure, Measure::DrainedAt | Measure::WorkDrainedAt))
}
