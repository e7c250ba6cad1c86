//! What a run must do: pass the scenario's checks, or with none, lose nothing and drain. A send that times out is lost too.

use crate::report::FinishedRun;
use crate::report::goals::outcome_and_aim;
use crate::report::metric::Metric;
use crate::report::record::Run;
use crate::scenario::expr::{Condition, Expr, Operator, Values};
use crate::scenario::measure::{Measure, Owner, Probe, Reading, Scope};
use crate::scenario::path::Path;
use crate::scenario::settings::Settings;
use crate::units::show;

/// A goal that is missed.
#[derive(Clone)]
pub struct Miss {
    pub what: String,
    /// How far the run is from the goal, from 0 to 1.
    pub gap: f64,
}

pub fn misses(run: &FinishedRun, record: &Run, baseline: &FinishedRun) -> Vec<Miss> {
    let checks = &run.settings().checks;
    if checks.is_empty() {
        return by_default(run, record);
    }
    let missed =
        |check| failure(check, run).or_else(|| failure(&by_work(check, run, baseline), run));
    checks.iter().filter_map(missed).collect()
}

/// Rewrites the check to read `work.*` results (a group plus its helpers) if a remedy gave the group a
/// helper.
///
/// A group that hands its backlog to a shadow is up to date at once, which says nothing of the backlog.
fn by_work(check: &Condition, run: &FinishedRun, baseline: &FinishedRun) -> Condition {
    let of_work = |reading: &Reading| {
        let is_newly_helped = |group| run.is_helped(group) && !baseline.is_helped(group);
        let of_work = reading_of_work(reading, run.settings())?;
        (is_newly_helped(reading.probe.owner.group()) && run.results.has(&of_work.path))
            .then_some(of_work)
    };
    Condition { expr: check.expr.with_readings(&of_work), text: check.text.clone() }
}

/// The result of a whole work that matches this result of its main group, if there is one.
pub fn reading_of_work(reading: &Reading, settings: &Settings) -> Option<Reading> {
    let Probe { measure, owner: Owner::Group(group) } = reading.probe else { return None };
    let name = match measure {
        _ if measure.scope() != Scope::Group => return None,
        Measure::Lag => Measure::WorkBacklog.name(),
        Measure::EndToEnd => Measure::WorkLatency.name(),
        _ => measure.name(),
    };
    let probe = Scope::Work.measures().find(|measure| measure.name() == name)?.of(group);
    let path = Path([&settings.path_of(probe).0, &reading.path.0[3..]].concat());
    Some(Reading { path, probe, unit: reading.unit })
}

fn by_default(run: &FinishedRun, record: &Run) -> Vec<Miss> {
    let mut misses = Vec::new();
    let lost = Metric::Lost.of(record);
    if lost > 0.0 {
        let what = format!("the pipeline loses {}", show::counted(lost, "message"));
        misses.push(Miss { what, gap: gap(lost, 0.0) });
    }
    let failed = run.total(Measure::Failed);
    if failed > 0.0 {
        let what = format!("the producers give up on {}", show::counted(failed, "send"));
        misses.push(Miss { what, gap: gap(failed, 0.0) });
    }
    if Metric::Drain.of(record).is_infinite() {
        let left = show::count(Metric::Left.of(record));
        misses.push(Miss {
            what: format!("the backlog does not drain, and {left} messages are left"),
            gap: 1.0,
        });
    }
    misses
}

fn failure(check: &Condition, run: &FinishedRun) -> Option<Miss> {
    let judge = run.judge();
    let judgement = judge.of(check);
    if judgement.has_passed {
        return None;
    }
    let counting = if judgement.left_out.is_some() {
        " when lost and unfinished messages are counted"
    } else {
        ""
    };
    let what = match judgement.shown().as_str() {
        "never" if check.text.contains("drained_at") => {
            format!("the backlog does not drain{counting}")
        }
        value => match outcome_and_aim(check, &judgement, run) {
            Some((outcome, _)) => {
                let outcome = outcome
                    .strip_prefix("The ")
                    .map_or(outcome.clone(), |rest| format!("the {rest}"));
                format!("{outcome}{counting} (the goal is `{}`)", check.text)
            }
            None => {
                format!("the goal `{}` is missed{counting} (the result is {value})", check.text)
            }
        },
    };
    Some(Miss { what, gap: widest_gap(&check.expr, &judge) })
}

fn widest_gap(condition: &Expr, values: &dyn Values) -> f64 {
    match condition {
        _ if condition.eval(values) == 1.0 => 0.0,
        Expr::Binary(Operator::And | Operator::Or, left, right) => {
            widest_gap(left, values).max(widest_gap(right, values))
        }
        Expr::Binary(_, left, right) => gap(left.eval(values), right.eval(values)),
        _ => 1.0,
    }
}

/// The distance from `value` to `bound`, from 0 to 1. It grows with the log of their ratio, so that even
/// large misses can be ranked.
fn gap(value: f64, bound: f64) -> f64 {
    let apart = (value.abs().ln_1p() - bound.abs().ln_1p()).abs();
    if apart.is_finite() { apart / (apart + 5.0) } else { 1.0 }
}
