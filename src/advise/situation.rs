//! One group in a finished run, as a remedy sees it.

use super::commands::Line;
use super::proposal::{Effort, Proposal};
use super::terms::REACTION;
use crate::engine::{Barred, EntryKind, Hold, Obstacle, PassCause, Spent};
use crate::report::{FinishedRun, Measured};
use crate::scenario::Scenario;
use crate::scenario::change::{Change, Rollout};
use crate::scenario::ids::{DownstreamId, GroupId};
use crate::scenario::measure::{Measure, Owner};
use crate::scenario::path::Path;
use crate::scenario::path::free_name;
use crate::scenario::settings::{Call, Event, Group, Named, Producer, Settings, Topic};
use crate::scenario::tree::Node;
use crate::units::{Time, rounded};

/// Goals are rarely about more groups than this, and each one multiplies the search.
const MOST_GROUPS: usize = 3;

/// Threads that wait for the CPU for more than this share of their work have too little of it.
const THROTTLED: f64 = 0.1;

pub struct Situation<'a> {
    pub run: &'a FinishedRun,
    /// As the user gave it, without the playbook that the run may be under.
    pub scenario: &'a Scenario,
    pub index: GroupId,
    pub name: &'a str,
    /// `settings` and `rules` are as they stand at the end of the run.
    pub settings: &'a Settings,
    pub rules: &'a Named<Group>,
    pub measured: Measured,
    /// When a command can act, unless remedies hold from the start.
    pub at: Option<Time>,
}

impl<'a> Situation<'a> {
    /// The groups that a failing check names, and then those that fall behind.
    pub fn all(
        run: &'a FinishedRun,
        scenario: &'a Scenario,
        at: Option<Time>,
    ) -> Vec<Situation<'a>> {
        let checks = run.failed_checks();
        let owners: Vec<_> =
            checks.flat_map(|check| check.expr.inputs()).map(|input| input.0.probe.owner).collect();
        let is_named = |group: GroupId| {
            owners.iter().any(|&owner| match owner {
                Owner::Objective(objective) => {
                    run.outcome.objectives[objective].stages.contains(&group)
                }
                owner => owner == group.into(),
            })
        };
        let mut groups = run.main_groups();
        groups.sort_by_key(|&group| !is_named(group));
        if groups.iter().any(|&group| !run.keeps_up(group)) {
            groups.retain(|&group| is_named(group) || !run.keeps_up(group) || has_lost(run, group));
        }
        let settings = &*run.outcome.last_settings;
        let of_group = |index: GroupId| Situation {
            run,
            scenario,
            index,
            name: &settings.group[index].name,
            settings,
            rules: &settings.group[index],
            measured: Measured::of(run, index),
            at,
        };
        groups.into_iter().take(MOST_GROUPS).map(of_group).collect()
    }

    /// The path of one of the group's keys.
    pub fn key(&self, key: &[&str]) -> Path {
        Path::of(&[&["group", self.name], key].concat())
    }

    /// A change that new pods must bring.
    pub fn deploy(&self, effort: Effort, title: String) -> Proposal {
        let deploy = Change::Deploy {
            group: self.name.to_owned(),
            set: Node::table([]),
            rollout: Rollout::Rolling,
        };
        Proposal::new(effort, title).deploying(self.key(&[]), deploy)
    }

    /// A consumer's property, by Kafka's name.
    pub fn property(&self, name: &str, value: impl std::fmt::Display) -> Line {
        Line::property(self.rules, name, value)
    }

    /// For an incident: a condition that holds once the backlog with which the run starts is gone.
    pub fn backlog_is_gone(&self) -> Option<String> {
        let backlog: u64 = self.topics().map(|topic| topic.total_backlog()).sum();
        let rate: f64 = self.producers().map(|producer| producer.peak_rate()).sum();
        let little = rounded((10.0 * rate).max(1_000.0).min(backlog as f64 / 20.0), 1).ceil();
        (self.at.is_some() && backlog > 0)
            .then(|| format!("{} < {little}", Path::of(&["work", self.name, "backlog"])))
    }

    /// The downstream that the group calls, if a smaller group that calls it too falls behind.
    pub fn shared_downstream(&self) -> Option<DownstreamId> {
        let is_starved = |name: &str| {
            let mut others = self
                .settings
                .group
                .iter_enumerated()
                .filter(|(index, _)| self.settings.main_of(*index) != self.index);
            others.any(|(index, other)| {
                other.calls().any(|call| call.name == name)
                    && !self.run.keeps_up(index)
                    && self.run.count(Measure::Processed.of(index)) < self.count(Measure::Processed)
            })
        };
        let queues = |index| self.measured.share_of_work(Spent::Connection(index)) > 0.02;
        self.calls()
            .into_iter()
            .find(|call| queues(call.1) && is_starved(&call.0.name))
            .map(|call| call.1)
    }

    pub fn count(&self, measure: Measure) -> f64 {
        self.run.count(measure.of(self.index))
    }

    pub fn has_passed_over(&self, cause: PassCause) -> bool {
        self.run.outcome.groups[self.index].passes.iter().any(|pass| pass.cause == cause)
    }

    pub fn is_consumer_group(&self) -> bool {
        self.rules.client.is_consumer_group()
    }

    /// Whether getting more done at once could help.
    pub fn lacks_threads(&self) -> bool {
        let waits =
            self.measured.main_hold() == Hold::Threads || self.measured.shows(Hold::Threads);
        waits && self.collapsed_downstream().is_none()
    }

    /// Whether more threads in each pod could help. They cannot if the pods are out of CPU.
    pub fn lacks_threads_in_its_pods(&self) -> bool {
        self.lacks_threads() && !self.lacks_cpu()
    }

    pub fn lacks_cpu(&self) -> bool {
        self.measured.share_of_work(Spent::Cpu) > THROTTLED
    }

    /// A downstream that the group calls, and that goes down under load.
    pub fn collapsed_downstream(&self) -> Option<DownstreamId> {
        let mut called = self.calls().into_iter().map(|call| call.1);
        called.find(|&index| self.run.moment(Measure::CollapsedAt.of(index)).is_some())
    }

    /// The ordinals of the slow, stuck or stalled pods that hold the group's backlog up.
    pub fn slow_pods(&self) -> Vec<usize> {
        let stalled = self.barred_by(Obstacle::StalledPod);
        let holds_up = |&pod: &usize| {
            self.measured.shows(Hold::Pod(pod)) || stalled.iter().any(|one| one.pod == Some(pod))
        };
        (0..self.rules.pod.len()).filter(holds_up).collect()
    }

    /// The partitions that still wait at this obstacle when the run ends.
    pub fn barred_by(&self, obstacle: Obstacle) -> Vec<Barred> {
        let mut barred = self.run.outcome.groups[self.index].profile.barred_by(obstacle);
        barred.retain(|one| one.is_lasting);
        barred
    }

    pub fn topics(&self) -> impl Iterator<Item = &'a Named<Topic>> {
        self.rules.topic.iter().map(|&topic| &self.settings.topic[topic])
    }

    pub fn producers(&self) -> impl Iterator<Item = &'a Named<Producer>> {
        self.settings.producer.iter().filter(|producer| self.rules.topic.contains(&producer.topic))
    }

    pub fn partitions(&self) -> u64 {
        self.topics().map(|topic| topic.partitions).sum()
    }

    /// The most pods that can all have a partition.
    pub fn useful_pods(&self) -> u64 {
        self.partitions().div_ceil(self.rules.concurrency)
    }

    /// The most pods that the group has, or may scale to.
    pub fn most_pods(&self) -> u64 {
        self.rules.autoscale.as_ref().map_or(self.rules.consumers, |autoscale| autoscale.max)
    }

    /// The group's calls, each with its downstream and its share of the threads' work, the largest first.
    pub fn calls(&self) -> Vec<(&'a Named<Call>, DownstreamId, f64)> {
        let with_share = |call: &'a Named<Call>| {
            let index = self.settings.downstream_named(&call.name)?;
            let parts = [Spent::Call(index), Spent::Connection(index)];
            Some((
                call,
                index,
                parts.map(|part| self.measured.share_of_work(part)).iter().sum::<f64>(),
            ))
        };
        let mut calls: Vec<_> = self.rules.calls().filter_map(with_share).collect();
        calls.sort_by(|a, b| b.2.total_cmp(&a.2));
        calls
    }

    /// The last event to have set `path`, and when.
    pub fn event_that_set(&self, path: &Path) -> Option<(&'a Named<Event>, Time)> {
        let mut fired =
            self.run.outcome.journal.iter().filter(|entry| entry.kind == EntryKind::Event).rev();
        fired.find_map(|entry| {
            let event =
                self.scenario.settings.event.iter().find(|event| event.name == entry.subject)?;
            event.set.as_ref()?.0.at(&path.0).map(|_| (event, entry.at))
        })
    }

    /// When an operator can fix the setting at `path`: not before the event that set it.
    pub fn time_to_mend(&self, path: &Path) -> Time {
        let at = self.at.unwrap_or(REACTION);
        match self.event_that_set(path) {
            Some((_, fired_at)) if fired_at >= at => fired_at + REACTION,
            _ => at,
        }
    }

    /// The proposal with one of the group's keys set. What an event has set can be set back only after that event.
    pub fn mended(&self, proposal: Proposal, key: &str, value: impl Into<Node>) -> Proposal {
        let path = self.key(&[key]);
        let at = self.event_that_set(&path).map(|_| self.time_to_mend(&path));
        at.into_iter().fold(proposal.set(path, value), Proposal::not_before)
    }

    pub fn new_topic_name(&self, purpose: &str) -> String {
        let is_taken = |name: &str| self.settings.topic.iter().any(|topic| topic.name == name);
        free_name(&format!("{}-{purpose}", self.name), is_taken)
    }
}

fn has_lost(run: &FinishedRun, group: GroupId) -> bool {
    run.count(Measure::WorkLost.of(group)) + run.count(Measure::WorkSkipped.of(group)) > 0.0
}
