//! The ages of the messages that a group has not finished when a run ends. A check on a latency counts these
//! ages too.

use std::collections::BTreeMap;

use super::stages::Stages;
use super::unfinished::{on_the_way, unfinished_in, unfinished_in_work};
use crate::engine::accounts::Accounts;
use crate::engine::histogram::Histogram;
use crate::engine::ids::{GroupId, ProducerId, TopicId, TopicPartition};
use crate::engine::log::{Source, Tag};
use crate::engine::ranges::Ranges;
use crate::units::Time;

/// A partition's unfinished messages are cut into about this many pieces. Each piece takes the age of its
/// oldest message.
const PIECES: u64 = 512;

/// Each histogram is added to the latency of the same name. All of them include lost messages, and sends that
/// a producer still holds.
#[derive(Clone, Debug, Default)]
pub struct UnfinishedAges {
    pub latency: Histogram,
    by_source: BTreeMap<Source, Histogram>,
    /// Includes the messages that earlier stages hold, each as many times as it would reach the group. A send
    /// that is rejected or fails never arrives, and counts as being as old as the run.
    pub end_to_end: Histogram,
    /// The ages of the messages that no group of the work has finished, helpers included.
    pub work: Histogram,
}

/// Unfinished messages of about the same age. The age counts from their append.
struct Piece {
    age: Time,
    tag: Tag,
    count: u64,
}

impl UnfinishedAges {
    pub fn of(group: GroupId, accounts: &Accounts<'_>, now: Time) -> UnfinishedAges {
        let settings = accounts.settings;
        let main = settings.main_of(group);
        let of_work =
            |main, topic| pieces(topic, |at| unfinished_in_work(main, at, accounts), accounts, now);
        let mut ages = UnfinishedAges::default();
        for &topic in &settings.group[group].topic {
            // What the group has handed over to a helper, and the helper has done, is finished.
            let own = |at| {
                let mut own = unfinished_in(&[group], at, accounts);
                let work = accounts.works[main].as_ref();
                if let Some(finished) = work.and_then(|work| work.finished_in(at)) {
                    own.subtract(finished, 0..u64::MAX);
                }
                own
            };
            for Piece { age, tag, count } in pieces(topic, own, accounts, now) {
                ages.latency.record(age, count);
                ages.by_source.entry(tag.source).or_default().record(age, count);
                ages.end_to_end.record(age + tag.transit, count);
            }
            of_work(main, topic).iter().for_each(|piece| ages.work.record(piece.age, piece.count));
        }
        let stages = Stages::up_to(group, settings);
        for (earlier, rules) in settings.group.iter_enumerated() {
            let fan_out = stages.fan_out_of(earlier);
            if rules.helps.is_none() && !stages.is_last(earlier) && fan_out > 0.0 {
                for piece in rules.topic.iter().flat_map(|&topic| of_work(earlier, topic)) {
                    let count = (piece.count as f64 * fan_out).ceil() as u64;
                    ages.end_to_end.record(piece.age + piece.tag.transit, count);
                }
            }
        }
        for (topic, producer) in accounts
            .intakes
            .iter_enumerated()
            .flat_map(|(topic, intake)| intake.producers.iter().map(move |one| (topic, one)))
        {
            let counts = producer.sender().counts();
            let refused = (counts.rejected + counts.failed) as f64 * stages.fan_out_from(topic);
            if refused > 0.0 {
                ages.end_to_end.record(now, refused.ceil() as u64);
            }
        }
        ages
    }

    pub fn of_producer(&self, producer: ProducerId) -> Option<&Histogram> {
        self.by_source.get(&Source::producer(producer))
    }
}

/// The `unfinished` messages in each of a topic's partitions, and those that have yet to reach the topic.
fn pieces(
    index: TopicId,
    unfinished: impl Fn(TopicPartition) -> Ranges,
    accounts: &Accounts<'_>,
    now: Time,
) -> Vec<Piece> {
    let held = |(offered_at, source, count)| Piece {
        age: now - offered_at,
        tag: Tag::from(source),
        count,
    };
    let mut pieces: Vec<_> = on_the_way(index, accounts).map(held).collect();
    let topic = &accounts.cluster.topics[index];
    for (partition, log) in topic.logs.iter().enumerate() {
        let offsets = unfinished(TopicPartition { topic: index, partition });
        let length = offsets.count().div_ceil(PIECES).max(1);
        for run in offsets.within(0..log.end()) {
            let piece = |first: u64| Piece {
                age: now - log.time_of(first),
                tag: topic.tag_of(partition, first),
                count: length.min(run.end - first),
            };
            pieces.extend(run.clone().step_by(length as usize).map(piece));
        }
    }
    pieces
}
