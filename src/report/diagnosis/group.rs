//! One group under examination, and the order in which causes are tried.

use super::Course;
use super::finding::{Finding, Kind};
use crate::engine::PartitionOutcome;
use crate::report::{Report, Story};
use crate::scenario::ids::GroupId;
use crate::scenario::measure::Measure;
use crate::scenario::settings::Group;

/// The first cause that fits, and any loss that it does not explain.
pub fn examine(report: &Report, index: GroupId) -> Vec<Finding> {
    let group = &report.outcome.last_settings.group[index];
    let case = Case {
        report,
        index,
        name: &group.name,
        rules: group,
        course: report.course(index),
        story: report.last_word(index),
    };
    let cause = case
        .pod_memory()
        .or_else(|| case.failing())
        .or_else(|| case.poison())
        .or_else(|| case.storm())
        .or_else(|| case.why_behind())
        .or_else(|| case.going_without());
    let explains_loss = cause.as_ref().is_some_and(|cause| cause.kind == Kind::StructuralImbalance);
    cause.into_iter().chain(case.loss().filter(|_| !explains_loss)).collect()
}

pub struct Case<'a> {
    pub report: &'a Report,
    pub index: GroupId,
    pub name: &'a str,
    /// As they stand at the end of the run.
    pub rules: &'a Group,
    pub course: Course,
    /// None if the group keeps up.
    pub story: Option<Story>,
}

impl Case<'_> {
    pub fn is_behind_at_the_end(&self) -> bool {
        self.story.is_some_and(|story| story.drained_at.is_none())
    }

    pub fn count(&self, measure: Measure) -> f64 {
        self.report.count(measure.of(self.index))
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
        &self.report.outcome.groups[self.index].partitions
    }

    pub fn members(&self) -> f64 {
        self.report.gauge(Measure::Consumers.of(self.index)).end.unwrap_or(0.0)
            * self.rules.concurrency as f64
    }
}
