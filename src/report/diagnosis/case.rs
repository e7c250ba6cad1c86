//! One group under examination.

use super::finding::{Finding, Kind};
use crate::engine::PartitionOutcome;
use crate::report::course::Course;
use crate::report::finished::FinishedRun;
use crate::report::story::Story;
use crate::scenario::ids::GroupId;
use crate::scenario::measure::Measure;
use crate::scenario::settings::Group;

pub struct Case<'a> {
    pub run: &'a FinishedRun,
    pub index: GroupId,
    pub name: &'a str,
    /// As they stand at the end of the run.
    pub rules: &'a Group,
    pub course: Course,
    /// None if the group keeps up.
    pub story: Option<Story>,
}

impl Case<'_> {
    pub fn new(run: &FinishedRun, index: GroupId) -> Case<'_> {
        let group = &run.outcome.last_settings.group[index];
        Case {
            run,
            index,
            name: &group.name,
            rules: group,
            course: Course::of(run, index),
            story: Story::to_explain(run, index),
        }
    }

    pub fn is_behind_at_the_end(&self) -> bool {
        self.story.is_some_and(|story| story.drained_at.is_none())
    }

    pub fn count(&self, measure: Measure) -> f64 {
        self.run.count(measure.of(self.index))
    }

    pub fn finding(
        &self,
        kind: Kind,
        title: &str,
        evidence: String,
        key: &[&str],
        advice: impl Into<String>,
    ) -> Finding {
        Finding::new(
            kind,
            format!("{} {title}", self.name),
            evidence,
            &[&["group", self.name], key].concat(),
            advice,
        )
    }

    pub fn partitions(&self) -> &[PartitionOutcome] {
        &self.run.outcome.groups[self.index].partitions
    }

    /// Whether the polls of a share group's members come to more than their partitions may have locked.
    pub fn fills_its_locks(&self) -> bool {
        let locks = self.rules.partition_max_record_locks.unwrap_or(u64::MAX) as f64;
        self.members() * self.rules.max_poll_records as f64 > locks * self.partitions().len() as f64
    }

    pub fn members(&self) -> f64 {
        self.run.gauge(Measure::Consumers.of(self.index)).end.unwrap_or(0.0)
            * self.rules.concurrency as f64
    }
}
