//! A run's checks and objectives in plain words, and the answer that they add up to.

use serde::Serialize;

use super::finished::FinishedRun;
use super::results::Judgement;
use crate::scenario::expr::{Condition, Expr, Operator};
use crate::scenario::ids::ObjectiveId;
use crate::scenario::measure::{Measure, Nature, Owner, Reading};
use crate::scenario::settings::Settings;
use crate::units::{Time, Unit, show};

/// One line of a report, such as "✗ billing loses 5 messages. The goal is to lose none."
#[derive(Serialize)]
pub struct Goal {
    pub is_met: bool,
    /// The line's first sentence, with no full stop.
    pub text: String,
    /// The sentences that follow. Empty if `text` says it all.
    pub found: String,
}

/// A check that compares one result with a number, such as `group.billing.lost == 0`.
struct Comparison<'a> {
    reading: &'a Reading,
    operator: Operator,
    bound: f64,
}

/// The words for a goal that is a [`Comparison`].
struct Wording {
    /// The goal as a statement: "billing loses no messages".
    statement: String,
    /// The end of a sentence that begins "The goal is": "to lose none".
    aim: String,
}

/// The indexes of the checks in the order in which reports list them: objectives first.
pub fn in_order(settings: &Settings) -> impl Iterator<Item = usize> {
    let written = settings.checks.len() - settings.slo.len();
    (written..settings.checks.len()).chain(0..written)
}

pub fn goals(run: &FinishedRun) -> Vec<Goal> {
    let settings = run.settings();
    let goal = |index: usize| {
        let (check, judgement) = (&settings.checks[index], &run.checks[index]);
        let (text, found) = match objective_of(check, settings) {
            Some(objective) => (
                format!(
                    "The objective {} {}",
                    settings.slo[objective].name,
                    standing(run, objective)
                ),
                format!("The goal is that {}.", objective_in_words(objective, settings)),
            ),
            None => outcome_and_aim(check, judgement, run)
                .unwrap_or_else(|| quoted_goal(check, judgement, settings)),
        };
        Goal { is_met: judgement.has_passed, text, found }
    };
    in_order(settings).map(goal).collect()
}

/// What the run did, and then what the goal is. None if the check or its value cannot be put in words.
pub fn outcome_and_aim(
    check: &Condition,
    judgement: &Judgement,
    run: &FinishedRun,
) -> Option<(String, String)> {
    if judgement.left_out.is_some() && !judgement.value.is_finite() {
        return None;
    }
    let comparison = Comparison::of(&check.expr)?;
    let Wording { statement, aim } = comparison.wording(run.settings())?;
    let outcome = comparison.outcome(judgement.value, run)?;
    if judgement.has_passed && outcome == statement {
        return Some((outcome, String::new()));
    }
    Some((outcome, format!("The goal is {aim}.{}", judgement.remark())))
}

/// Whether a goal is met, and the value that decides that. This wording fits any check.
fn quoted_goal(check: &Condition, judgement: &Judgement, settings: &Settings) -> (String, String) {
    let verdict = if judgement.has_passed { "met" } else { "missed" };
    let found = match &judgement.left_out {
        Some(why) if !judgement.value.is_finite() => why.clone(),
        _ if judgement.value.is_nan() => "The run has no value for that result.".to_owned(),
        _ => format!("The result that decides it is {}.{}", judgement.shown(), judgement.remark()),
    };
    (format!("The goal \"{}\" is {verdict}", in_words(check, settings)), found)
}

/// Whether the goals are met, and at what cost. None if there is neither a goal nor a price.
pub fn answer(run: &FinishedRun) -> Option<String> {
    let missed = run.checks.iter().filter(|check| !check.has_passed).count();
    let cost =
        run.moment(Measure::HourlyCost.of(Owner::Bill)).map(|cost| run.settings().money(cost));
    let goals = match (missed, run.checks.len()) {
        (_, 0) => {
            return cost
                .map(|cost| format!("This design costs {cost} an hour, and has no goals to meet"));
        }
        (0, 1) => "This design meets its goal".to_owned(),
        (_, 1) => "This design misses its goal".to_owned(),
        (0, 2) => "This design meets both its goals".to_owned(),
        (0, all) => format!("This design meets all {all} of its goals"),
        (missed, all) => format!("This design misses {missed} of its {all} goals"),
    };
    Some(cost.map_or(goals.clone(), |cost| format!("{goals}, at {cost} an hour")))
}

/// Whether an objective is met, as the rest of a sentence that begins with its name.
pub fn standing(run: &FinishedRun, index: ObjectiveId) -> String {
    let standing = &run.outcome.objectives[index].standing;
    let Some(worst) = standing.worst() else {
        return "cannot be judged: no message of its group is old enough to be late".to_owned();
    };
    let worst = show::quantity(worst, Unit::Share);
    match (run.settings().slo[index].window, standing.breaches().first()) {
        (_, None) if standing.late() == 0.0 => "is met, and no message is late".to_owned(),
        (None, None) => format!("is met, with {worst} of messages on time"),
        (None, Some(_)) => format!("is missed, with {worst} of messages on time"),
        (Some(_), None) => format!("is met, with {worst} of messages on time in the worst window"),
        (Some(_), Some(first)) => format!(
            "is missed in {} of {}, from {} on, with {worst} of messages on time in the worst window",
            show::count(standing.breached_windows() as f64),
            show::counted(standing.judged_windows() as f64, "window"),
            run.settings().moment(first.from.seconds()),
        ),
    }
}

/// A goal as a statement, such as "billing drains by 25 min". A check that is too involved for words is
/// given as it is written.
pub fn in_words(check: &Condition, settings: &Settings) -> String {
    match objective_of(check, settings) {
        Some(index) => {
            format!("{}: {}", settings.slo[index].name, objective_in_words(index, settings))
        }
        None => comparison_in_words(&check.expr, settings).unwrap_or_else(|| check.text.clone()),
    }
}

/// Like [`in_words`], but gives an objective by its name alone.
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
        "{group} finishes {} of messages within {}",
        rules.percent(),
        show::time(rules.within.seconds())
    );
    text.extend(
        rules.window.map(|window| format!(", in every window of {}", show::time(window.seconds()))),
    );
    if rules.from > Time::ZERO {
        text += &format!(", from {} on", settings.moment(rules.from.seconds()));
    }
    text
}

fn comparison_in_words(check: &Expr, settings: &Settings) -> Option<String> {
    match check {
        Expr::Binary(Operator::And, left, right) => Some(format!(
            "{}; {}",
            comparison_in_words(left, settings)?,
            comparison_in_words(right, settings)?
        )),
        _ => Some(Comparison::of(check)?.wording(settings)?.statement),
    }
}

impl<'a> Comparison<'a> {
    fn of(check: &'a Expr) -> Option<Comparison<'a>> {
        let Expr::Binary(operator, left, right) = check else { return None };
        let (Expr::Read(reading), Expr::Number(bound)) = (&**left, &**right) else { return None };
        Some(Comparison { reading, operator: *operator, bound: *bound })
    }

    fn wording(&self, settings: &Settings) -> Option<Wording> {
        let measure = self.reading.probe.measure;
        let name = settings.name_of(self.reading.probe.owner);
        let (statement, aim) = if measure.nature() == Nature::Moment {
            let [happens, happen] = verbs_of_a_moment(measure)?;
            match (self.operator, self.bound.is_finite()) {
                (Operator::Equal, false) => {
                    (format!("{name} never {happens}"), format!("never to {happen}"))
                }
                (Operator::Unequal | Operator::Less, false) => {
                    (format!("{name} {happens}"), format!("to {happen}"))
                }
                (Operator::Less | Operator::AtMost, true) => {
                    let by = settings.moment(self.bound);
                    (format!("{name} {happens} by {by}"), format!("to {happen} by {by}"))
                }
                _ => return None,
            }
        } else if let Some([does, to_do, one, many]) = words_of_a_count(measure) {
            if self.bound == 0.0 && matches!(self.operator, Operator::Equal | Operator::AtMost) {
                (format!("{name} {does} no {many}"), format!("to {to_do} none"))
            } else {
                let limit = self.limit("fewer than", "more than")?;
                let noun = if self.bound == 1.0 { one } else { many };
                (format!("{name} {does} {limit} {noun}"), format!("to {to_do} {limit}"))
            }
        } else {
            let limit = self.limit("below", "above")?;
            (format!("{} is {limit}", subject_of(self.reading, settings)?), limit)
        };
        Some(Wording { statement, aim })
    }

    /// The operator and the bound, such as "at most 5 s". `less` and `greater` are the words for `<` and `>`.
    fn limit(&self, less: &str, greater: &str) -> Option<String> {
        let relation = match self.operator {
            Operator::Less => less,
            Operator::AtMost => "at most",
            Operator::Equal => "exactly",
            Operator::AtLeast => "at least",
            Operator::Greater => greater,
            _ => return None,
        };
        Some(format!("{relation} {}", show::quantity(self.bound, self.reading.unit)))
    }

    /// What a run did in which the result is `value`, such as "billing loses 5 messages".
    fn outcome(&self, value: f64, run: &FinishedRun) -> Option<String> {
        let settings = run.settings();
        let (measure, owner) = (self.reading.probe.measure, self.reading.probe.owner);
        let name = settings.name_of(owner);
        if let Some([happens, _]) = verbs_of_a_moment(measure) {
            let backlog = match measure {
                Measure::DrainedAt => Some(Measure::Backlog),
                Measure::WorkDrainedAt => Some(Measure::WorkBacklog),
                _ => None,
            };
            let left = backlog.and_then(|backlog| run.gauge(backlog.of(owner)).end);
            return Some(match left {
                _ if value == 0.0 && backlog.is_some() => format!("{name} never falls behind"),
                _ if value.is_finite() => format!("{name} {happens} at {}", settings.moment(value)),
                Some(left) => format!(
                    "{name} has not drained after {}, with {} still waiting",
                    show::time(settings.duration.seconds()),
                    show::counted(left, "message")
                ),
                None => format!("{name} never {happens}"),
            });
        }
        if !value.is_finite() {
            return None;
        }
        let amount = show::quantity(value, self.reading.unit);
        Some(match words_of_a_count(measure) {
            Some([does, _, _, many]) if value == 0.0 => format!("{name} {does} no {many}"),
            Some([does, _, one, _]) if value == 1.0 => format!("{name} {does} 1 {one}"),
            Some([does, _, _, many]) => format!("{name} {does} {amount} {many}"),
            None => format!("{} is {amount}", subject_of(self.reading, settings)?),
        })
    }
}

/// The verb for what happens at a moment, in the third person and in the infinitive.
fn verbs_of_a_moment(measure: Measure) -> Option<[&'static str; 2]> {
    Some(match measure {
        Measure::DrainedAt | Measure::WorkDrainedAt => ["drains", "drain"],
        Measure::FirstLossAt => ["starts to lose messages", "start to lose messages"],
        Measure::OomAt => ["runs out of memory", "run out of memory"],
        Measure::CollapsedAt => ["collapses", "collapse"],
        Measure::FiredAt => ["fires", "fire"],
        _ => return None,
    })
}

/// A count's verb in the third person and the infinitive, and its noun in the singular and the plural.
fn words_of_a_count(measure: Measure) -> Option<[&'static str; 4]> {
    let of_messages =
        |does: &'static str, to_do: &'static str| [does, to_do, "message", "messages"];
    let has = |one: &'static str, many: &'static str| ["has", "have", one, many];
    Some(match measure {
        Measure::Lost | Measure::WorkLost => of_messages("loses", "lose"),
        Measure::Skipped | Measure::WorkSkipped => of_messages("skips", "skip"),
        Measure::Processed | Measure::WorkProcessed => of_messages("processes", "process"),
        Measure::DeadLettered | Measure::WorkDeadLettered => has("dead letter", "dead letters"),
        Measure::Duplicates | Measure::WorkDuplicates => has("duplicate", "duplicates"),
        Measure::DoubleEffects | Measure::WorkDoubleEffects => {
            has("double effect", "double effects")
        }
        Measure::Retries => has("retry", "retries"),
        Measure::Rebalances => has("rebalance", "rebalances"),
        Measure::Evictions => has("eviction", "evictions"),
        Measure::Crashes => has("crash", "crashes"),
        Measure::Rejected => has("rejected send", "rejected sends"),
        Measure::Failed => has("failed send", "failed sends"),
        Measure::FailedCalls => has("failed call", "failed calls"),
        Measure::FalseAlarms => has("false alarm", "false alarms"),
        _ => return None,
    })
}

/// A result as the subject of a sentence, such as "The peak lag of billing".
fn subject_of(reading: &Reading, settings: &Settings) -> Option<String> {
    let measure = reading.probe.measure;
    let name = settings.name_of(reading.probe.owner);
    let noun = match measure {
        Measure::HourlyCost => return Some("The cost per hour".to_owned()),
        Measure::TotalCost => return Some("The total cost".to_owned()),
        Measure::Age | Measure::WorkAge => "message age".to_owned(),
        Measure::EndToEnd => "end-to-end latency".to_owned(),
        Measure::Consumers => "number of pods".to_owned(),
        Measure::Idle => "number of idle members".to_owned(),
        Measure::Waiting => "number of waiting sends".to_owned(),
        Measure::OnTime => "on-time share".to_owned(),
        Measure::WorstWindow => "worst window's on-time share".to_owned(),
        _ => measure.name().replace('_', " "),
    };
    Some(match reading.path.parts()[..] {
        [_, _, "by_producer", ..] | [.., "peak_at"] | [] => return None,
        _ if measure.nature() == Nature::Counter && reading.unit == Unit::Count => return None,
        _ if measure.nature() == Nature::Counter => format!("The {noun} of {name}"),
        [.., "end"] => format!("The {noun} of {name} at the end"),
        [.., part] => format!("The {part} {noun} of {name}"),
    })
}
