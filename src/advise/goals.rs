//! What a run must do: pass the scenario's checks, or with none, lose nothing and drain.

use crate::report::metric::Metric;
use crate::report::record::Run;
use crate::report::{FinishedRun, Judgement, unfinished};
use crate::scenario::expr::{Condition, Expr, Operator, Values};
use crate::scenario::measure::{Measure, Owner, Reading, Scope};
use crate::units::show;

/// A goal that is missed.
#[derive(Clone)]
pub struct Miss {
    pub what: String,
    /// By how much, from 0 to 1.
    pub gap: f64,
}

/// A run's results, with those of a work in place of its main group's.
///
/// A group that hands its backlog to a shadow is up to date at once, which says nothing of the backlog.
struct ByWork<'a> {
    run: &'a FinishedRun,
    baseline: &'a FinishedRun,
}

impl Values for ByWork<'_> {
    fn value(&self, reading: &Reading) -> Option<f64> {
        let results = &self.run.results;
        let is_newly_helped = |group| self.run.is_helped(group) && !self.baseline.is_helped(group);
        let is_affected = reading.probe.measure.scope() == Scope::Group
            && matches!(reading.probe.owner, Owner::Group(group) if is_newly_helped(group));
        let mut path = reading.path.clone();
        path.0[0] = Scope::Work.name().to_owned();
        match reading.probe.measure {
            Measure::Lag => path.0[2] = Measure::WorkBacklog.name().to_owned(),
            Measure::EndToEnd => path.0[2] = Measure::WorkLatency.name().to_owned(),
            _ => {}
        }
        if is_affected && results.has(&path) { results.get(&path) } else { results.value(reading) }
    }
}

pub fn misses(run: &FinishedRun, record: &Run, baseline: &FinishedRun) -> Vec<Miss> {
    let checks = &run.settings().checks;
    if checks.is_empty() {
        return by_default(record);
    }
    let by_work = ByWork { run, baseline };
    let failed = |check| failure(check, &run.results).or_else(|| failure(check, &by_work));
    let mut misses: Vec<_> = checks.iter().filter_map(failed).collect();
    misses.extend(unfinished::find(run).first().map(|left| Miss {
        what: format!(
            "a latency check passes only by leaving out {}",
            show::counted(left.count, "unfinished message")
        ),
        gap: 1.0,
    }));
    misses
}

fn by_default(record: &Run) -> Vec<Miss> {
    let mut misses = Vec::new();
    let lost = Metric::Lost.of(record);
    if lost > 0.0 {
        let what = format!("it loses {}", show::counted(lost, "message"));
        misses.push(Miss { what, gap: gap(lost, 0.0) });
    }
    if Metric::Drain.of(record).is_infinite() {
        let left = show::count(Metric::Left.of(record));
        misses.push(Miss { what: format!("it does not drain, and {left} is left"), gap: 1.0 });
    }
    misses
}

fn failure(check: &Condition, values: &dyn Values) -> Option<Miss> {
    let judgement = Judgement::of(check, values);
    let what = format!("`{}` fails ({})", check.text, judgement.shown());
    (!judgement.has_passed).then(|| Miss { what, gap: widest_gap(&check.expr, values) })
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

/// It grows with the ratio of the two, slowly enough to tell a million from two.
fn gap(value: f64, bound: f64) -> f64 {
    let apart = (value.abs().ln_1p() - bound.abs().ln_1p()).abs();
    if apart.is_finite() { apart / (apart + 5.0) } else { 1.0 }
}
