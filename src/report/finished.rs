//! A run that is over, and the ways to look up what it measured.

use super::figures::{Figures, Refused};
use super::judge::WholeResults;
use super::results::{Judgement, Results};
use crate::engine::EntryKind;
use crate::engine::{Detail, Entry, Episodes, Gauge, Histogram, Outcome, Simulation, stages_up_to};
use crate::error::Error;
use crate::scenario::Scenario;
use crate::scenario::expr::Condition;
use crate::scenario::ids::{GroupId, ProducerId};
use crate::scenario::measure::{Measure, Probe};
use crate::scenario::path::Path;
use crate::scenario::settings::Event;
use crate::scenario::settings::Settings;
use crate::units::Time;

#[derive(Clone, Debug)]
pub struct FinishedRun {
    pub scenario: Scenario,
    pub outcome: Outcome,
    pub results: Results,
    pub checks: Vec<Judgement>,
    pub expect: Vec<Judgement>,
}

impl FinishedRun {
    pub fn of(scenario: &Scenario, detail: Detail) -> Result<FinishedRun, Error> {
        FinishedRun::ending(Simulation::new(scenario, detail), scenario)
    }

    /// Runs what is left of a simulation of this scenario.
    pub fn ending(simulation: Simulation, scenario: &Scenario) -> Result<FinishedRun, Error> {
        let outcome = simulation.finish()?;
        let results = Results::of(&scenario.settings, &outcome);
        let settings = &*scenario.settings;
        let judge = WholeResults { settings, outcome: &outcome, results: &results };
        let mut checks: Vec<_> = settings.checks.iter().map(|check| judge.of(check)).collect();
        if scenario.open_question().is_some() {
            for check in &mut checks {
                check.has_passed = false;
                check.left_out =
                    Some("The scenario gives no forecast, so no goal counts as met.".to_owned());
            }
        }
        let expect = settings.expect.iter().map(|line| Judgement::of(line, &results)).collect();
        Ok(FinishedRun { scenario: scenario.clone(), outcome, results, checks, expect })
    }

    pub fn judge(&self) -> WholeResults<'_> {
        WholeResults { settings: self.settings(), outcome: &self.outcome, results: &self.results }
    }

    /// The checks and objectives that the run misses.
    pub fn failed_checks(&self) -> impl Iterator<Item = &Condition> {
        let all = self.settings().checks.iter().zip(&self.checks);
        all.filter(|check| !check.1.has_passed).map(|check| check.0)
    }

    pub fn figures(&self) -> Figures {
        Figures::of(self)
    }

    /// One producer's part of [`Figures::refused`].
    pub fn refused_of(&self, producer: ProducerId) -> Refused {
        Refused {
            rejected: self.count(Measure::Rejected.of(producer)),
            failed: self.count(Measure::Failed.of(producer)),
            held: self.gauge(Measure::Waiting.of(producer)).end.unwrap_or(0.0),
        }
    }

    pub fn passed(&self) -> bool {
        self.checks.iter().chain(&self.expect).all(|judgement| judgement.has_passed)
            && self.scenario.open_question().is_none()
    }

    pub fn settings(&self) -> &Settings {
        &self.scenario.settings
    }

    /// Every gauge's path and rows, and then each partition's lag.
    pub fn columns(&self) -> Vec<(Path, &[f64])> {
        let settings = self.settings();
        let mut columns: Vec<_> = self
            .outcome
            .gauges
            .iter()
            .map(|gauge| (settings.path_of(gauge.probe), &gauge.rows[..]))
            .collect();
        for (group, outcome) in settings.group.iter().zip(&self.outcome.groups) {
            columns.extend(outcome.partitions.iter().map(|one| {
                let topic = &settings.topic[one.topic].name;
                let number = one.partition.to_string();
                (
                    Path::of(&["group", &group.name, "by_partition", topic, &number, "lag"]),
                    &one.lag[..],
                )
            }));
        }
        columns
    }

    pub fn over_time(&self, rows: &[f64]) -> Vec<(f64, f64)> {
        self.outcome.times.iter().copied().zip(rows.iter().copied()).collect()
    }

    pub fn gauge(&self, probe: Probe) -> &Gauge {
        self.outcome
            .gauges
            .iter()
            .find(|gauge| gauge.probe == probe)
            .expect("every gauge is recorded")
    }

    /// A gauge's value at `seconds` into the run, interpolated between the means of the two nearest rows.
    pub fn reading_at(&self, probe: Probe, seconds: f64) -> f64 {
        let (times, rows) = (&self.outcome.times, &self.gauge(probe).means);
        let next = times.partition_point(|&time| time < seconds).clamp(1, times.len() - 1);
        let [before, after] = [next - 1, next].map(|row| rows[row].max(0.0));
        before + (after - before) * (seconds - times[next - 1]) / (times[next] - times[next - 1])
    }

    /// A gauge's highest reading, or 0 if it has none.
    pub fn peak(&self, probe: Probe) -> f64 {
        self.gauge(probe).peak.map_or(0.0, |peak| peak.0)
    }

    pub fn histogram(&self, probe: Probe) -> &Histogram {
        &self
            .outcome
            .latencies
            .iter()
            .find(|entry| entry.0 == probe)
            .expect("every latency is recorded")
            .1
    }

    pub fn moment(&self, probe: Probe) -> Option<f64> {
        self.outcome.totals.iter().find(|entry| entry.0 == probe).and_then(|entry| entry.1)
    }

    pub fn count(&self, probe: Probe) -> f64 {
        self.moment(probe).unwrap_or(0.0)
    }

    /// A counter, summed over everything that has it.
    pub fn total(&self, measure: Measure) -> f64 {
        self.outcome
            .totals
            .iter()
            .filter(|entry| entry.0.measure == measure)
            .filter_map(|entry| entry.1)
            .fold(0.0, |a, b| a + b)
    }

    /// The groups that help no other group. Groups that fall behind come first. Ties go to groups that run
    /// from the start, and then to the largest backlog.
    pub fn main_groups(&self) -> Vec<GroupId> {
        let groups = &self.settings().group;
        let mut mains: Vec<_> =
            groups.keys().filter(|&group| groups[group].helps.is_none()).collect();
        mains.sort_by(|&a, &b| {
            self.peak(Measure::WorkBacklog.of(b)).total_cmp(&self.peak(Measure::WorkBacklog.of(a)))
        });
        mains.sort_by_key(|&group| (self.keeps_up(group), !groups[group].runs_from_the_start()));
        mains
    }

    /// The first journal entry that records lasting damage, such as a loss.
    pub fn first_damage(&self) -> Option<&Entry> {
        self.outcome.journal.iter().find(|entry| entry.kind.is_damage())
    }

    /// The journal entry of the last event that matches `is_sort` and has fired by the time `by`.
    pub fn last_event(&self, by: Time, is_sort: impl Fn(&Event) -> bool) -> Option<&Entry> {
        let events = &self.settings().event;
        self.outcome.journal.iter().rfind(|entry| {
            entry.kind == EntryKind::Event
                && entry.at <= by
                && events.iter().any(|event| event.name == entry.subject && is_sort(event))
        })
    }

    pub fn is_helped(&self, group: GroupId) -> bool {
        self.settings().group.iter().any(|other| other.helps == Some(group))
    }

    /// The episodes in which this main group and its helpers, taken together, are behind.
    pub fn episodes(&self, group: GroupId) -> &Episodes {
        &self.outcome.groups[group].work_episodes
    }

    pub fn keeps_up(&self, group: GroupId) -> bool {
        self.episodes(group).all.is_empty()
    }

    /// Whether the work has drained before, and is behind again at the end.
    pub fn has_relapsed(&self, group: GroupId) -> bool {
        let episodes = self.episodes(group);
        episodes.ongoing().is_some() && episodes.all.len() > 1
    }

    /// The groups that share the work of `last`, and every group whose messages reach them.
    pub fn stages_up_to(&self, last: GroupId) -> Vec<GroupId> {
        stages_up_to(last, &self.outcome.last_settings)
    }
}
