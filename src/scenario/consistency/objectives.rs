//! Objectives that could judge nothing, or would cost too much to judge.

use super::table_check::TableCheck;
use crate::scenario::measure::Scope;
use crate::scenario::path::Path;
use crate::scenario::settings::Settings;
use crate::units::{Time, show};

const MOST_OBJECTIVES: usize = 50;
const MOST_WINDOWS: f64 = 20_000.0;
/// A `when` that names an objective reads all of the objective's windows at each step.
const MOST_WINDOW_READINGS: f64 = 1e9;

pub fn check(settings: &Settings, rules: &mut TableCheck<'_, '_>) {
    rules.table = Path::default();
    let what = format!("there are more than {MOST_OBJECTIVES} objectives");
    rules.refuse(
        settings.slo.len() > MOST_OBJECTIVES,
        &["slo"],
        &what,
        "keep the objectives that matter most",
    );
    // A missing `duration` has been reported.
    if settings.duration == Time::ZERO {
        return;
    }
    let duration = show::time(settings.duration.seconds());
    let oldest = settings.topic.iter().map(|topic| topic.backlog_age).max().unwrap_or_default();
    let conditions = settings.event.iter().flat_map(|event| &event.when);
    let mut inputs = conditions.flat_map(|when| when.expr.inputs());
    let is_watched = inputs.any(|(reading, _)| reading.probe.measure.scope() == Scope::Objective);
    let steps = settings.duration.seconds() / settings.step.seconds();
    let most = if is_watched {
        MOST_WINDOWS.min(MOST_WINDOW_READINGS / steps).floor()
    } else {
        MOST_WINDOWS
    };
    for objective in &settings.slo {
        rules.table = Path::of(&["slo", &objective.name]);
        let window = objective.window.unwrap_or(settings.duration);
        rules.refuse(
            window > settings.duration,
            &["window"],
            &format!("the window is longer than the run, which lasts {duration}"),
            "shorten `window`, raise `duration`, or leave `window` out to judge the run as a whole",
        );
        rules.refuse(
            settings.duration.seconds() / window.seconds() > most,
            &["window"],
            &format!("a run of {duration} has more than {} such windows", show::count(most)),
            "the window is too short: lengthen it, or shorten `duration`",
        );
        rules.refuse(
            objective.within >= settings.duration + oldest && objective.from == Time::ZERO,
            &["within"],
            &format!("no message would be old enough to judge when the run ends, after {duration}"),
            "raise `duration`, or lower `within`",
        );
    }
}
