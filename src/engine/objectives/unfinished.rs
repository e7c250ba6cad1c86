//! Finds from the logs when the unfinished and the lost messages were sent.

use std::collections::BTreeMap;
use std::ops::Range;

use super::stages::Stages;
use super::standing::Standing;
use super::waits::Waits;
use crate::engine::accounts::Accounts;
use crate::engine::ids::{GroupId, TopicId, TopicPartition};
use crate::engine::log::Source;
use crate::engine::ranges::Ranges;
use crate::engine::topic::Topic;
use crate::units::Time;

/// When the first and the last of some messages were sent.
type Sent = (Time, Time);

/// Counts the unfinished messages in the logs, by the windows of one objective.
pub struct Census<'a> {
    pub accounts: &'a Accounts<'a>,
    pub standing: &'a Standing,
    pub precision: Precision,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Precision {
    /// Quick enough for every step.
    Rough,
    /// For results and charts.
    Fine,
}

/// The send times of messages that a group has passed over, by partition. They are kept here because the log
/// forgets them. They cannot be counted as late for good, since a reset or a helper may yet finish them.
#[derive(Clone, Default)]
pub struct Passed(BTreeMap<TopicPartition, Remembered>);

#[derive(Clone, Default)]
struct Remembered {
    offsets: Ranges,
    pieces: Vec<Piece>,
}

/// Consecutive messages that count in one window.
#[derive(Clone)]
struct Piece {
    offsets: Range<u64>,
    sent: Sent,
}

#[inline(always)]
pub fn sent_at(topic: &Topic, partition: usize, offset: u64) -> Time {
    topic.logs[partition].time_of(offset) - topic.tag_of(partition, offset).transit
}

/// The messages that have yet to reach a topic: held by a producer, or by a group while the broker is down.
/// Each entry has the time of the offer, the source and a count.
pub fn on_the_way(
    topic: TopicId,
    accounts: &Accounts<'_>,
) -> impl Iterator<Item = (Time, Source, u64)> {
    let held = accounts.intakes[topic].producers.iter().flat_map(|producer| {
        let source = Source::producer(producer.index);
        producer.sender().held().map(move |sends| (sends.offered_at, source, sends.count))
    });
    let forwarded = accounts.cluster.topics[topic].inbox.records();
    held.chain(
        forwarded.map(|record| (record.at - record.tag.transit, record.tag.source, record.count)),
    )
}

/// The messages of a partition that these groups have yet to finish, or have passed over.
pub fn unfinished_in(groups: &[GroupId], at: TopicPartition, accounts: &Accounts<'_>) -> Ranges {
    let written = 0..accounts.cluster.log(at).end();
    let mut unfinished = Ranges::default();
    for cursor in groups.iter().filter_map(|&group| accounts.ledgers[group].cursor_at(at)) {
        unfinished.add(cursor.open(), written.clone());
        unfinished.add(cursor.passed(), written.clone());
    }
    unfinished
}

/// The messages of a partition that neither the `main` group nor any of its helpers has finished.
pub fn unfinished_in_work(main: GroupId, at: TopicPartition, accounts: &Accounts<'_>) -> Ranges {
    let work = accounts.works[main].as_ref();
    let groups = work.map_or(std::slice::from_ref(&main), |work| work.groups());
    let mut unfinished = unfinished_in(groups, at, accounts);
    if let Some(finished) = work.and_then(|work| work.finished_in(at)) {
        unfinished.subtract(finished, 0..u64::MAX);
    }
    unfinished
}

impl Passed {
    pub fn remember(&mut self, at: TopicPartition, stages: &Stages, census: &Census<'_>) {
        let accounts = census.accounts;
        let readers = accounts.wiring.readers[at.topic].iter();
        for &group in readers.filter(|&&group| stages.fan_out_of(group) > 0.0) {
            let cursor = accounts.ledgers[group].cursor_at(at);
            let Some(cursor) = cursor.filter(|cursor| cursor.passed().first().is_some()) else {
                continue;
            };
            let written = 0..accounts.cluster.log(at).end();
            let remembered = self.0.entry(at).or_default();
            let mut new = cursor.passed().clone();
            new.subtract(&remembered.offsets, written.clone());
            remembered.pieces.extend(census.pieces(at, &new));
            remembered.offsets.add(&new, written);
        }
    }
}

impl Census<'_> {
    /// How many of the objective's messages are held up or lost, and when they were sent.
    pub fn unfinished(&self, stages: &Stages, passed: &Passed) -> Vec<(Sent, f64)> {
        let settings = self.accounts.settings;
        let topics = &self.accounts.cluster.topics;
        let mut found = Vec::new();
        for (main, rules) in settings.group.iter_enumerated() {
            let fan_out = stages.fan_out_of(main);
            if rules.helps.is_some() || fan_out == 0.0 {
                continue;
            }
            for &topic in &rules.topic {
                for partition in 0..topics[topic].logs.len() {
                    let counts =
                        self.in_partition(main, TopicPartition { topic, partition }, passed);
                    found.extend(
                        counts.into_iter().map(|(sent, count)| (sent, count as f64 * fan_out)),
                    );
                }
            }
        }
        for topic in topics.keys().filter(|&topic| stages.fan_out_from(topic) > 0.0) {
            let count = |(sent_at, _, count)| {
                ((sent_at, sent_at), count as f64 * stages.fan_out_from(topic))
            };
            found.extend(on_the_way(topic, self.accounts).map(count));
        }
        found.retain(|&(_, count)| count > 0.0);
        found
    }

    fn in_partition(&self, main: GroupId, at: TopicPartition, passed: &Passed) -> Vec<(Sent, u64)> {
        let mut unfinished = unfinished_in_work(main, at, self.accounts);
        let mut counts = Vec::new();
        if let Some(remembered) = passed.0.get(&at) {
            let count = |piece: &Piece| (piece.sent, unfinished.count_in(piece.offsets.clone()));
            counts.extend(remembered.pieces.iter().map(count));
            unfinished.subtract(&remembered.offsets, 0..u64::MAX);
        }
        let pieces = self.pieces(at, &unfinished).into_iter();
        counts.extend(pieces.map(|piece| (piece.sent, piece.offsets.end - piece.offsets.start)));
        counts
    }

    /// Cuts `offsets` into pieces, halving each range until its first and last message were sent in one
    /// window.
    fn pieces(&self, at: TopicPartition, offsets: &Ranges) -> Vec<Piece> {
        let topic = &self.accounts.cluster.topics[at.topic];
        let longest = self.longest_piece(at, offsets.count());
        let mut pieces = Vec::new();
        let mut uncut: Vec<_> = offsets.within(0..topic.logs[at.partition].end()).collect();
        while let Some(offsets) = uncut.pop() {
            let length = offsets.end - offsets.start;
            let first = sent_at(topic, at.partition, offsets.start);
            let last = sent_at(topic, at.partition, offsets.end - 1);
            if length <= longest && self.go_together(first, last) {
                pieces.push(Piece { offsets, sent: (first.min(last), first.max(last)) });
            } else {
                let middle = offsets.start + length / 2;
                uncut.extend([middle..offsets.end, offsets.start..middle]);
            }
        }
        pieces
    }

    /// The most messages in one piece. Messages that a producer held, or that came through earlier stages,
    /// are not in the order of sending. A long piece could then hide messages of other windows between its
    /// ends.
    fn longest_piece(&self, at: TopicPartition, count: u64) -> u64 {
        match self.precision {
            _ if !self.accounts.wiring.has_transit[at.topic] => count,
            Precision::Rough => count.div_ceil(32),
            Precision::Fine => count.div_ceil(1_024),
        }
    }

    fn go_together(&self, one: Time, other: Time) -> bool {
        let stretch = Waits::stretch(self.accounts.settings);
        let share_a_stretch = one.0.max(0) / stretch.0 == other.0.max(0) / stretch.0;
        self.standing.place_of(one) == self.standing.place_of(other)
            && (self.precision == Precision::Rough || share_a_stretch)
    }
}
