//! A run's checks and objectives in plain words, and the answer that they add up to.

use serde::Serialize;

use super::finished::FinishedRun;
use super::results::Judgement;
use crate::scenario::expr::{Condition, Expr, Operator};
use crate::scenario::ids::ObjectiveId;
use crate::scenario::measure::{Measure, Nature, Owner, Reading};
use crate::scenario::settings::Settings;
use crate::units::{Time, Unit, show};

#[derive(Serialize)]
pub struct Goal {
    pub is_met: bool,
    pub text: String,
    /// What the run showed, as a sentence. Empty if the goal says it all.
    pub found: String,
}

/// The places of the checks, those of objectives first.
pub fn in_order(settings: &Settings) -> impl Iterator<Item = usize> {
    let written = settings.checks.len() - settings.slo.len();
    (written..settings.checks.len()).chain(0..written)
}

pub fn goals(run: &FinishedRun) -> Vec<Goal> {
    let settings = run.settings();
    let goal = |index: usize| {
        let judgement = &run.checks[index];
        let found = match objective_of(&settings.checks[index], settings) {
            Some(objective) => format!("It {}.", standing(run, objective)),
            None => found(&settings.checks[index], judgement, settings),
        };
        Goal {
            is_met: judgement.has_passed,
            text: in_words(&settings.checks[index], settings),
            found,
        }
    };
    in_order(settings).map(goal).collect()
}

fn found(check: &Condition, judgement: &Judgement, settings: &Settings) -> String {
    match check.expr {
        _ if judgement.left_out.is_some() && !judgement.value.is_finite() => {
            judgement.left_out.clone().unwrap_or_default()
        }
        Expr::Binary(Operator::Equal, ..) if judgement.has_passed => String::new(),
        _ if !is_about_a_moment(&check.expr) => {
            format!("The run gives {}.{}", judgement.shown(), judgement.remark())
        }
        _ if judgement.value == 0.0 && reads(check, Measure::DrainedAt) => {
            "It never falls behind.".to_owned()
        }
        _ if judgement.value.is_finite() => {
            format!("It does at {}.", settings.moment(judgement.value))
        }
        _ => "It never does.".to_owned(),
    }
}

fn reads(check: &Condition, measure: Measure) -> bool {
    check
        .expr
        .inputs()
        .into_iter()
        .any(|(reading, _)| reading.probe.measure.name() == measure.name())
}

/// Whether the goals are met, and at what cost. None if there is neither a goal nor a price.
pub fn answer(run: &FinishedRun) -> Option<String> {
    let missed = run.checks.iter().filter(|check| !check.has_passed).count();
    let cost =
        run.moment(Measure::HourlyCost.of(Owner::Bill)).map(|cost| run.settings().money(cost));
    let goals = match (missed, run.checks.len()) {
        (_, 0) => {
            return cost.map(|cost| format!("It costs {cost} an hour, and has no goals to meet"));
        }
        (0, 1) => "It meets its goal".to_owned(),
        (_, 1) => "It misses its goal".to_owned(),
        (0, 2) => "It meets both its goals".to_owned(),
        (0, all) => format!("It meets all {all} of its goals"),
        (missed, all) => format!("It misses {missed} of its {all} goals"),
    };
    Some(cost.map_or(goals.clone(), |cost| format!("{goals}, at {cost} an hour")))
}

/// How an objective stands, as the rest of a sentence about it.
pub fn standing(run: &FinishedRun, index: ObjectiveId) -> String {
    let standing = &run.outcome.objectives[index].standing;
    let Some(worst) = standing.worst() else {
        return "cannot be judged: no message of its group is old enough".to_owned();
    };
    let worst = show::quantity(worst, Unit::Share);
    match (run.settings().slo[index].window, standing.breaches().first()) {
        (_, None) if standing.late() == 0.0 => "is met, and no message is late".to_owned(),
        (None, None) => format!("is met, with {worst} on time"),
        (None, Some(_)) => format!("is missed, with {worst} on time"),
        (Some(_), None) => format!("is met, with {worst} on time in the worst window"),
        (Some(_), Some(first)) => format!(
            "is missed in {} of {}, from {} on, with {worst} on time in the worst",
            show::count(standing.breached_windows() as f64),
            show::counted(standing.judged_windows() as f64, "window"),
            run.settings().moment(first.from.seconds()),
        ),
    }
}

/// A check that is too involved for words is given as it is written.
pub fn in_words(check: &Condition, settings: &Settings) -> String {
    match objective_of(check, settings) {
        Some(index) => objective_in_words(index, settings),
        None => comparison_in_words(&check.expr, settings).unwrap_or_else(|| check.text.clone()),
    }
}

/// The same, with an objective by its name alone.
pub fn in_brief(check: &Condition, settings: &Settings) -> String {
    objective_of(check, settings)
        .map_or_else(|| in_words(check, settings), |index| settings.slo[index].name.clone())
}

fn objective_of(check: &Condition, settings: &Settings) -> Option<ObjectiveId> {
    settings
        .objectives_as_checks()
        .iter()
        .position(|objective| objective == check)
        .map(ObjectiveId::from)
}

fn objective_in_words(index: ObjectiveId, settings: &Settings) -> String {
    let rules = &settings.slo[index];
    let group = &settings.group[rules.group].name;
    let mut text = format!(
        "{}: {group} finishes {} within {}",
        rules.name,
        rules.percent(),
        show::time(rules.within.seconds())
    );
    text.extend(rules.window.map(|window| format!(", in every {}", show::time(window.seconds()))));
    if rules.from > Time::ZERO {
        text += &format!(", from {} on", settings.moment(rules.from.seconds()));
    }
    text
}

fn is_about_a_moment(check: &Expr) -> bool {
    check.inputs().iter().all(|(reading, _)| reading.probe.measure.nature() == Nature::Moment)
}

fn comparison_in_words(check: &Expr, settings: &Settings) -> Option<String> {
    let Expr::Binary(operator, left, right) = check else { return None };
    match (&**left, &**right) {
        (Expr::Read(reading), &Expr::Number(bound)) if is_about_a_moment(check) => {
            moment_in_words(reading, *operator, bound, settings)
        }
        (Expr::Read(reading), &Expr::Number(bound)) => {
            amount_in_words(reading, *operator, bound, settings)
        }
        _ if *operator == Operator::And => Some(format!(
            "{}; {}",
            comparison_in_words(left, settings)?,
            comparison_in_words(right, settings)?
        )),
        _ => None,
    }
}

fn moment_in_words(
    reading: &Reading,
    operator: Operator,
    bound: f64,
    settings: &Settings,
) -> Option<String> {
    let name = settings.name_of(reading.probe.owner);
    let happens = match reading.probe.measure {
        Measure::DrainedAt | Measure::WorkDrainedAt => "drains",
        Measure::FirstLossAt => "loses messages",
        Measure::OomAt => "runs out of memory",
        Measure::CollapsedAt => "collapses",
        Measure::FiredAt => "fires",
        _ => return None,
    };
    match (operator, bound.is_finite()) {
        (Operator::Equal, false) => Some(format!("{name} never {happens}")),
        (Operator::Unequal | Operator::Less, false) => Some(format!("{name} {happens}")),
        (Operator::Less | Operator::AtMost, true) => {
            Some(format!("{name} {happens} by {}", settings.moment(bound)))
        }
        _ => None,
    }
}

fn amount_in_words(
    reading: &Reading,
    operator: Operator,
    bound: f64,
    settings: &Settings,
) -> Option<String> {
    let measure = reading.probe.measure;
    let noun = measure.name().replace('_', " ");
    let is_plain_count =
        measure.nature() == Nature::Counter && operator == Operator::Equal && bound == 0.0;
    let name = settings.name_of(reading.probe.owner);
    let subject = match reading.path.parts()[..] {
        _ if is_plain_count && reading.unit == Unit::Count => {
            return Some(format!("{name}: 0 {noun}"));
        }
        [_, _, "by_producer", ..] | [.., "peak_at"] => return None,
        _ if measure.nature() == Nature::Counter => noun,
        [.., "end"] => format!("{noun} at the end"),
        [.., part] => format!("{part} {noun}"),
        [] => return None,
    };
    let relation = match operator {
        Operator::Less => "below",
        Operator::AtMost => "at most",
        Operator::Equal => "exactly",
        Operator::AtLeast => "at least",
        Operator::Greater => "above",
        _ => return None,
    };
    Some(format!("{name}: {subject} {relation} {}", show::quantity(bound, reading.unit)))
}
