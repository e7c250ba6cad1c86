//! Takes samples of a cluster, and keeps them as a recording.

use std::collections::BTreeMap;
use std::time::Duration;

use super::cluster::Cluster;
use super::config::Config;
use super::connection::Address;
use super::groups::Coordinated;
use super::logs::Logs;
use super::omissions::Omissions;
use super::{ages, topics};
use crate::error::Problem;
use crate::import::recording::{Kind, Position, Recording, Sample};
use crate::live::now;

/// A sample that has a gap is taken once more after this time,
/// since a leader or a coordinator may have been moving.
const BEFORE_A_RETRY: Duration = Duration::from_millis(500);

pub struct Recorder {
    cluster: Cluster,
    /// The only group to read.
    group: Option<String>,
    /// The partitions' leaders, as of the last sample.
    logs: Logs,
    pub recording: Recording,
}

impl Recorder {
    pub fn new(
        bootstrap: &str,
        config: Config,
        group: Option<String>,
    ) -> Result<Recorder, Problem> {
        Ok(Recorder {
            cluster: Cluster::new(Address::list(bootstrap)?, config),
            group,
            logs: Logs::default(),
            recording: Recording::default(),
        })
    }

    /// Adds a sample, with a gap for each broker that does not answer.
    /// Returns an error if no consumer group could be read.
    pub fn sample(&mut self) -> Result<(), Problem> {
        let is_first = self.recording.samples.is_empty();
        let sample = match self.attempt() {
            Ok(sample) if sample.gaps.is_empty() => sample,
            // A wrong password is not tried twice.
            Err(problem) if is_first && self.cluster.size() == 0 => return Err(problem),
            first => {
                std::thread::sleep(BEFORE_A_RETRY);
                self.attempt().or(first)?
            }
        };
        self.recording.add(sample);
        Ok(())
    }

    /// Finds the age of the oldest unread message in each partition of the groups that are `behind`,
    /// as of the last sample.
    pub fn measure_ages(&mut self, behind: impl Fn(&str) -> bool) {
        if let Some(sample) = self.recording.samples.last() {
            self.recording.ages = ages::measure(sample, behind, &self.logs, &mut self.cluster);
        }
    }

    /// Reads what only a scenario needs: the size of messages, and the last day's traffic.
    pub fn study_the_topics(&mut self) {
        let Recording { topics, samples, notes, .. } = &mut self.recording;
        let Some(sample) = samples.last() else { return };
        let mut omissions = Omissions::default();
        topics::add_message_sizes(topics, sample, &self.logs, &mut self.cluster, &mut omissions);
        topics::add_last_day(topics, sample, &self.logs, &mut self.cluster);
        notes.extend(omissions.lasting());
    }

    /// Takes one sample. Commits are read before the logs' ends, so that lag is never negative.
    fn attempt(&mut self) -> Result<Sample, Problem> {
        self.cluster.find_brokers()?;
        let wanted = self.group.as_deref();
        let (mut listed, mut groups, mut omissions) =
            (Vec::new(), BTreeMap::new(), Omissions::default());
        for one in self.cluster.ask_each(|_, connection| Coordinated::read(connection, wanted)) {
            listed.extend(one.listed);
            groups.extend(one.groups);
            omissions.extend(one.omissions);
        }
        let time = now();
        let is_listed = !groups.is_empty();
        groups.retain(|_, group| !group.topics.is_empty());
        if groups.is_empty() {
            return Err(self
                .cluster
                .failures()
                .pop()
                .unwrap_or_else(|| no_group(wanted, is_listed, &listed, &omissions)));
        }
        self.logs = Logs::find(
            groups.values().flat_map(|group| group.topics.keys()).collect(),
            &mut self.cluster,
            &mut omissions,
        )?;
        let logs = self.logs.bounds(&mut self.cluster, &mut omissions);
        if let Some(problem) = self.cluster.failures().pop().filter(|_| logs.is_empty()) {
            return Err(problem);
        }
        topics::add_new(&mut self.recording.topics, &self.logs, &mut self.cluster, &mut omissions)?;
        self.recording.brokers = self.recording.brokers.max(self.cluster.size());
        self.recording.notes.extend(omissions.lasting());
        let is_rough = |position: &Position| position.committed.is_some() && position.lag.is_none();
        if groups
            .values()
            .any(|group| group.kind == Kind::Share && group.positions().any(|one| is_rough(one.2)))
        {
            self.recording.notes.insert("Before Kafka 4.2, a broker gives only a share group's start offset. The lag shown includes later records that are already acknowledged.".to_owned());
        }
        let failures = self.cluster.failures().into_iter().map(|Problem { what, fix }| {
            format!("A broker's groups and partitions are missing: {what}. To fix that: {fix}.")
        });
        Ok(Sample { time, groups, logs, gaps: failures.chain(omissions.passing()).collect() })
    }
}

fn no_group(
    wanted: Option<&str>,
    is_listed: bool,
    listed: &[String],
    omissions: &Omissions,
) -> Problem {
    const ACL: &str =
        "check that this login has the ACL Describe on the groups and on their topics";
    match (wanted, [omissions.passing(), omissions.lasting()].concat().pop()) {
        (_, Some(sentence)) => Problem::new(sentence, format!("try again in a moment, and {ACL}")),
        _ if is_listed => {
            Problem::new("no group has a commit or a partition that this login can see", ACL)
        }
        (Some(group), _) if !listed.is_empty() => Problem::unknown("group", group, listed),
        _ => Problem::new(
            "the cluster lists no consumer group",
            format!("{ACL}, and that the address is that of the right cluster"),
        ),
    }
}
