//! Why a run went as it did, with the evidence and the setting to try next.

mod behind;
mod faults;
mod finding;
mod group;

pub use finding::Finding;

use self::finding::Kind;
use super::{Report, Story};
use crate::engine::Happening;
use crate::scenario::ids::{GroupId, ProducerId, TopicId};
use crate::scenario::measure::{Measure, Owner, Probe};
use crate::scenario::settings::OnOutage;
use crate::units::show;

/// A group's rates over the last stretch in which it was behind.
pub struct Course {
    rate_in: f64,
    rate_out: f64,
}

impl Course {
    pub fn is_growing(&self) -> bool {
        self.rate_in > self.rate_out * 1.005
    }
}

impl Report {
    pub(crate) fn findings(&self) -> Vec<Finding> {
        let mut findings: Vec<_> = self.broker_memory().into_iter().collect();
        findings
            .extend(self.main_groups().into_iter().flat_map(|index| group::examine(self, index)));
        if !findings.iter().any(|finding| finding.kind == Kind::BrokerMemory) {
            findings.extend(self.refusals());
        }
        findings.extend(self.never_given());
        if findings.is_empty() {
            let oldest = self
                .main_groups()
                .iter()
                .map(|&group| self.peak(Measure::WorkAge.of(group)))
                .fold(0.0, f64::max);
            let evidence = format!(
                "No unfinished message was seen older than {}, and none was lost or refused.",
                show::time(oldest)
            );
            findings.push(Finding {
                kind: Kind::Healthy,
                title: "Healthy".to_owned(),
                evidence,
                setting: None,
                advice: None,
            });
        }
        findings
    }

    /// The topic, fed from outside, with the most messages that none of its groups was ever given.
    pub(crate) fn unread(&self) -> Option<(TopicId, f64)> {
        let settings = self.settings();
        let of_topic = |topic: TopicId| {
            let backlog = settings.topic[topic].total_backlog();
            let is_fed =
                backlog > 0 || settings.producer.iter().any(|producer| producer.topic == topic);
            let readers = settings
                .group
                .iter()
                .zip(&self.outcome.groups)
                .filter(|(group, _)| is_fed && group.topic.contains(&topic));
            let given = readers
                .map(|(_, outcome)| {
                    outcome
                        .partitions
                        .iter()
                        .filter(|one| one.topic == topic)
                        .map(|one| one.given)
                        .sum::<u64>()
                })
                .max()?;
            Some((topic, self.count(Measure::Written.of(topic)) + backlog as f64 - given as f64))
        };
        settings
            .topic
            .keys()
            .filter_map(of_topic)
            .filter(|(_, count)| *count > 0.0)
            .max_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// The episode that needs explaining: the worst, or a later one that the run ends in.
    pub(crate) fn last_word(&self, index: GroupId) -> Option<Story> {
        match self.episodes(index).ongoing() {
            Some(last) if self.has_relapsed(index) => Some(self.story_of(last, index)),
            _ => self.story(index),
        }
    }

    pub(crate) fn course(&self, index: GroupId) -> Course {
        let (settings, times) = (self.settings(), &self.outcome.times);
        let backlog = self.gauge(Measure::WorkBacklog.of(index));
        let story = self.last_word(index);
        let began_at = story.map_or(0.0, |story| story.episode.began_at.seconds());
        // Up to the first loss or the drain, or else the end; and from the last event before that.
        let lost_at = self.moment(Measure::FirstLossAt.of(index)).filter(|&at| at > began_at);
        let drained_at = story.and_then(|story| story.drained_at);
        let end = lost_at.into_iter().chain(drained_at).fold(settings.duration.seconds(), f64::min);
        let changes = self
            .outcome
            .journal
            .iter()
            .filter(|entry| matches!(entry.kind, Happening::Event | Happening::Undo));
        let changed = changes
            .map(|entry| entry.at.seconds())
            .filter(|&at| at < end * 0.98)
            .fold(0.0, f64::max);
        let peak_at = story.map_or(0.0, |story| story.peak_at);
        let has_fallen = peak_at - began_at < 0.9 * (end - began_at);
        let from = if has_fallen { peak_at } else { (began_at + end) / 2.0 }.max(changed);
        let last = times.partition_point(|&time| time <= end).max(1);
        let rows = times.partition_point(|&time| time <= from).min(last - 1)..last;
        let mean = |probe: Probe| {
            self.gauge(probe).means[rows.clone()].iter().filter(|rate| !rate.is_nan()).sum::<f64>()
                / rows.len() as f64
        };
        let rate_in: f64 = settings.group[index]
            .topic
            .iter()
            .map(|&topic| mean(Measure::WriteRate.of(topic)))
            .sum();
        let (first, seconds) =
            (rows.start.saturating_sub(1), times[last - 1] - times[rows.start.saturating_sub(1)]);
        let growth = (backlog.means[last - 1] - backlog.means[first]) / seconds;
        let rate_out = if self.is_helped(index) && growth.is_finite() {
            rate_in - growth
        } else {
            mean(Measure::Throughput.of(index))
        };
        Course { rate_in: rate_in.max(0.0), rate_out: rate_out.max(0.0) }
    }

    fn broker_memory(&self) -> Option<Finding> {
        let limit = show::size(
            self.outcome
                .last_settings
                .broker
                .memory_limit
                .or(self.settings().broker.memory_limit)?,
        );
        let (failed, rejected) = (self.total(Measure::Failed), self.total(Measure::Rejected));
        if let Some(at) = self.moment(Measure::OomAt.of(Owner::Broker)) {
            let evidence = format!(
                "Memory passes its limit of {limit} at {}, and {} then time out.",
                show::time(at),
                show::counted(failed, "send")
            );
            let advice = "to about 80%, so that writes are refused before the kill; more memory only moves it";
            return Some(Finding::new(
                Kind::BrokerMemory,
                "The broker runs out of memory".to_owned(),
                evidence,
                &["broker", "shed_above"],
                format!("set it {advice}"),
            ));
        }
        let shed = self.outcome.journal.iter().find(|entry| entry.kind == Happening::Shedding)?;
        let evidence = format!(
            "Memory nears its limit of {limit} at {}, and {} are rejected.",
            show::time(shed.at.seconds()),
            show::counted(rejected, "send")
        );
        Some(Finding::new(
            Kind::BrokerMemory,
            "The broker sheds load to stay alive".to_owned(),
            evidence,
            &["broker", "memory_limit"],
            "raise it, or limit the producers",
        ))
    }

    fn never_given(&self) -> Option<Finding> {
        let ((topic, count), settings) = (self.unread()?, self.settings());
        let group = settings.group.iter().find(|group| group.topic.contains(&topic))?;
        let evidence = format!(
            "{} lie before its groups start, or after they stop.",
            show::counted(count, "message")
        );
        let title = format!("Part of {} is never read", settings.topic[topic].name);
        Some(Finding::new(
            Kind::Loss,
            title,
            evidence,
            &["group", &group.name, "start_from"],
            "make it `earliest`, and check `start` and `stop_at`",
        ))
    }

    fn refusals(&self) -> Option<Finding> {
        let producers = &self.settings().producer;
        let held_back = |index: ProducerId| {
            self.count(Measure::Rejected.of(index))
                + self.count(Measure::Failed.of(index))
                + self.gauge(Measure::Waiting.of(index)).end.unwrap_or(0.0)
        };
        let index = producers
            .keys()
            .max_by(|&a, &b| held_back(a).total_cmp(&held_back(b)))
            .filter(|&index| held_back(index) > 0.0)?;
        let (producer, offered) = (&producers[index], self.count(Measure::Offered.of(index)));
        let evidence = format!(
            "{} of its {} never reach the topic.",
            show::count(held_back(index)),
            show::counted(offered, "send")
        );
        let (key, advice) = match self.count(Measure::Failed.of(index)) {
            0.0 if producer.max_backlog.is_some() => {
                ("max_backlog", "raise it, or speed up the slowest group")
            }
            0.0 => ("over_limit", "choose between refusing and waiting, or raise the limit"),
            _ if producer.on_outage == OnOutage::Buffer => (
                "delivery_timeout",
                "raise it past the length of the outage, with `buffer_memory` to match",
            ),
            _ => ("max_block", "raise it past the length of the outage"),
        };
        Some(Finding::new(
            Kind::Refused,
            format!("{} is held back", producer.name),
            evidence,
            &["producer", &producer.name, key],
            advice,
        ))
    }
}
