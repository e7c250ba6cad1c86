//! Checks on a latency that pass only because it leaves unfinished messages out.

use super::finished::FinishedRun;
use crate::scenario::expr::{Condition, Values};
use crate::scenario::ids::GroupId;
use crate::scenario::measure::{Measure, Nature, Probe, Reading};
use crate::units::show;

/// A message that is younger than this, in seconds, and than the slowest finish, is just in flight.
const IN_FLIGHT: f64 = 1.0;

/// Messages of one group that a passing check does not cover.
pub struct Unfinished {
    check: String,
    group: String,
    pub count: f64,
    /// Of the oldest, in seconds.
    age: f64,
}

impl Unfinished {
    pub fn caveat(&self) -> String {
        format!(
            "`{}` passes on finished messages alone. {} has {} unfinished at the end, and the oldest has waited {}.",
            self.check,
            self.group,
            show::counted(self.count, "message"),
            show::time(self.age)
        )
    }
}

/// The results, with each latency as long as the oldest unfinished message has waited.
struct WithUnfinished<'a>(&'a FinishedRun);

impl Values for WithUnfinished<'_> {
    fn value(&self, reading: &Reading) -> Option<f64> {
        let value = self.0.results.value(reading)?;
        Some(oldest_behind(self.0, reading.probe).map_or(value, |oldest| value.max(oldest.age)))
    }
}

/// One for each check that passes, but would fail if unfinished messages counted.
pub fn find(run: &FinishedRun) -> Vec<Unfinished> {
    let is_misleading =
        |check: &&Condition| check.holds(&run.results) && !check.holds(&WithUnfinished(run));
    let explain = |check: &Condition| {
        let inputs = check.expr.inputs().into_iter();
        let left_out = inputs.filter_map(|(reading, _)| oldest_behind(run, reading.probe));
        let oldest = left_out.max_by(|a, b| a.age.total_cmp(&b.age))?;
        Some(Unfinished { check: check.text.clone(), ..oldest })
    };
    run.settings().checks.iter().filter(is_misleading).filter_map(explain).collect()
}

/// Of the backlogs that a latency leaves out, the one with the oldest message.
fn oldest_behind(run: &FinishedRun, probe: Probe) -> Option<Unfinished> {
    if probe.measure.nature() != Nature::Latency {
        return None;
    }
    let (groups, age, backlog) = match probe.measure {
        Measure::WorkLatency => (vec![probe.owner.group()], Measure::WorkAge, Measure::WorkBacklog),
        Measure::EndToEnd => {
            (stages_up_to(run, probe.owner.group()), Measure::Age, Measure::Backlog)
        }
        _ => (vec![probe.owner.group()], Measure::Age, Measure::Backlog),
    };
    let in_flight = run.histogram(probe).max()?.min(IN_FLIGHT);
    let left = groups.into_iter().filter_map(|group| {
        Some(Unfinished {
            check: String::new(),
            group: run.settings().group[group].name.clone(),
            count: run.gauge(backlog.of(group)).end?,
            age: run.gauge(age.of(group)).end.filter(|&age| age > in_flight)?,
        })
    });
    left.max_by(|a, b| a.age.total_cmp(&b.age))
}

/// The group, and every group whose messages reach it.
fn stages_up_to(run: &FinishedRun, last: GroupId) -> Vec<GroupId> {
    let groups = &run.outcome.last_settings.group;
    let mut stages = vec![last];
    let feeds = |writer: GroupId, reader: GroupId| {
        groups[writer].writes().iter().any(|(to, _)| groups[reader].topic.contains(&to.topic))
    };
    let mut next = 0;
    while let Some(&reader) = stages.get(next) {
        let writers = groups.keys().filter(|&writer| feeds(writer, reader));
        let new: Vec<_> = writers.filter(|writer| !stages.contains(writer)).collect();
        stages.extend(new);
        next += 1;
    }
    stages
}
