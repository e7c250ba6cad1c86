//! One group under examination.

use super::finding::{Finding, Kind};
use crate::engine::{Entry, EntryKind, PartitionOutcome, Spent};
use crate::report::course::Course;
use crate::report::finished::FinishedRun;
use crate::report::measured::Measured;
use crate::report::story::Story;
use crate::scenario::ids::GroupId;
use crate::scenario::measure::Measure;
use crate::scenario::settings::{Group, Settings};
use crate::units::show;

pub struct Case<'a> {
    pub run: &'a FinishedRun,
    pub index: GroupId,
    pub name: &'a str,
    /// The settings, and the group's own, as they stand at the end of the run.
    pub settings: &'a Settings,
    pub rules: &'a Group,
    pub course: Course,
    pub measured: Measured,
    /// None if the group keeps up.
    pub story: Option<Story>,
}

impl<'a> Case<'a> {
    pub fn new(run: &'a FinishedRun, index: GroupId) -> Case<'a> {
        let settings = &*run.outcome.last_settings;
        let group = &settings.group[index];
        Case {
            run,
            index,
            name: &group.name,
            settings,
            rules: group,
            course: Course::of(run, index),
            measured: Measured::of(run, index),
            story: Story::worst(run, index),
        }
    }

    pub fn is_behind_at_the_end(&self) -> bool {
        self.story.is_some_and(|story| story.drained_at.is_none())
    }

    pub fn count(&self, measure: Measure) -> f64 {
        self.run.count(measure.of(self.index))
    }

    /// A finding whose setting is `key` within the group's table.
    pub fn finding(&self, kind: Kind, title: &str, evidence: String, key: &[&str]) -> Finding {
        self.finding_on(kind, title, evidence, &[&["group", self.name], key].concat())
    }

    pub fn finding_on(&self, kind: Kind, title: &str, evidence: String, path: &[&str]) -> Finding {
        Finding::new(kind, format!("{} {title}", self.name), evidence, path)
    }

    pub fn partitions(&self) -> &[PartitionOutcome] {
        &self.run.outcome.groups[self.index].partitions
    }

    pub fn pods(&self) -> f64 {
        self.run.gauge(Measure::Consumers.of(self.index)).end.unwrap_or(0.0)
    }

    pub fn members(&self) -> f64 {
        self.pods() * self.rules.concurrency as f64
    }

    /// The group's entries of one kind in the journal.
    pub fn entries(&self, kind: EntryKind) -> impl Iterator<Item = &Entry> {
        let journal = self.run.outcome.journal.iter();
        journal.filter(move |entry| entry.kind == kind && entry.subject == self.name)
    }

    /// Whether the group has more pods in the row at this time than two rows before.
    pub fn has_grown_just_before(&self, time: f64) -> bool {
        let pods = &self.run.gauge(Measure::Consumers.of(self.index)).rows;
        let row = self.run.outcome.times.partition_point(|&earlier| earlier < time);
        pods[row] > pods[row.saturating_sub(2)]
    }

    /// A sentence on where the threads' time went.
    pub fn time_spent(&self) -> String {
        let occupied = self.measured.occupied();
        let mut parts: Vec<_> = self
            .measured
            .work()
            .into_iter()
            .map(|(what, share)| (self.name_of(what), share * occupied))
            .collect();
        parts.push(("idle".to_owned(), 1.0 - occupied));
        let parts: Vec<_> = parts
            .iter()
            .filter(|part| part.1 >= 0.005)
            .enumerate()
            .map(|(nth, (what, share))| {
                let of = if nth == 0 { " of their time" } else { "" };
                format!("{}{of} {what}", show::percent(*share))
            })
            .collect();
        let when =
            if self.story.is_some() { "While the group is behind" } else { "Over the whole run" };
        format!("{when}, the consumer threads spend {}.", parts.join(", "))
    }

    fn name_of(&self, what: Spent) -> String {
        let downstream = |index| self.settings.name_of(index);
        match what {
            Spent::Service => "processing messages".to_owned(),
            Spent::Batches => "ending batches".to_owned(),
            Spent::Polls => "polling".to_owned(),
            Spent::Commits => "committing".to_owned(),
            Spent::Backoff => "waiting to retry".to_owned(),
            Spent::Call(index) => format!("calling {}", downstream(index.into())),
            Spent::Connection(index) => {
                format!("waiting for a connection to {}", downstream(index.into()))
            }
            Spent::GroupLimit => "waiting at the group's rate limit".to_owned(),
            Spent::PodLimit => "waiting at their pods' rate limit".to_owned(),
            Spent::Cpu => "waiting for their pods' CPU".to_owned(),
        }
    }
}
