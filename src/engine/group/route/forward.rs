//! Writes records to another topic: a group's `output`, its `dead_letter`, or a call's `defer_to`.

use crate::engine::excess::{self, Excess};
use crate::engine::group::records::OffsetRange;
use crate::engine::group::state::Context;
use crate::engine::group::work::bundle;
use crate::engine::ids::TopicId;
use crate::engine::inbox::Record;
use crate::engine::log::Tag;
use crate::engine::random;
use crate::engine::shared::Shared;
use crate::engine::topic::Topic;
use crate::scenario::values::Output;
use crate::units::Time;

/// A flow forwards a partition's records in about this many parts at most. Each part goes to the partition of
/// its first record's key.
const MOST_PARTS: u64 = 64;
const NO_LOOPS: &str = "no group writes to a topic that it reads";

/// Forwards the records at `now`, with their keys and producers. A flow gives them all one `latency`.
pub fn forward(
    mut range: OffsetRange,
    to: Output,
    now: Time,
    latency: Option<Time>,
    cx: &mut Context<'_>,
) {
    let from = cx.group.ledger.cursor(range.partition).at();
    let size = cx.spec.grain.bundle().max(latency.map_or(0, |_| range.len() / MOST_PARTS));
    while let Some(part) = range.take(size) {
        let latency = latency.unwrap_or_else(|| bundle::latency(&part, now, cx));
        let Some((source, target)) = ends(from.topic, to, 1, cx.shared) else { return };
        let sent = Sent { source, partition: from.partition, offset: part.from, latency };
        match sent.copies(part.len(), to) {
            0 => {}
            count if part.len() > 1 => sent.write(0, count, now, target),
            count => (0..count).for_each(|copy| sent.write(copy, 1, now, target)),
        }
    }
}

/// Like [`forward`], but writes each record at its own time in the group's `finish_times`.
pub fn forward_each(range: OffsetRange, to: Output, cx: &mut Context<'_>) {
    let from = cx.group.ledger.cursor(range.partition).at();
    let Some((source, target)) = ends(from.topic, to, range.len(), cx.shared) else { return };
    let log = &source.logs[from.partition];
    for (offset, &at) in range.offsets().zip(&cx.group.finish_times) {
        let latency = at - log.time_of(offset);
        let sent = Sent { source, partition: from.partition, offset, latency };
        for copy in 0..sent.copies(1, to) {
            sent.write(copy, 1, at, target);
        }
    }
}

/// The source and target topics. Sets the run's excess and returns `None` if the output of `records` more
/// records would overfill the target's inbox.
fn ends(
    from: TopicId,
    to: Output,
    records: u64,
    shared: &mut Shared,
) -> Option<(&Topic, &mut Topic)> {
    let topics = &mut shared.cluster.topics;
    if excess::is_full::<Record>(topics[to.topic].inbox.len() + (records as f64 * to.each) as usize)
    {
        shared.excess = Some(Excess::Forwarded(to.topic));
        return None;
    }
    let [source, target] =
        topics.raw.get_disjoint_mut([from, to.topic].map(usize::from)).expect(NO_LOOPS);
    Some((source, target))
}

/// A message, or the first of a bundle, that has spent `latency` in this stage.
struct Sent<'a> {
    source: &'a Topic,
    partition: usize,
    offset: u64,
    latency: Time,
}

impl Sent<'_> {
    /// How many messages are written for `count` input messages. The rounding depends only on the message, so
    /// a redelivery writes the same number.
    #[inline(always)]
    fn copies(&self, count: u64, to: Output) -> u64 {
        if to.each == 1.0 {
            return count;
        }
        let chance =
            self.source.chance_of(self.partition, self.offset, usize::from(to.topic) as u64);
        (count as f64 * to.each + chance) as u64
    }

    #[inline(always)]
    fn write(&self, copy: u64, count: u64, at: Time, target: &mut Topic) {
        let tag = self.source.tag_of(self.partition, self.offset);
        let partitions = target.logs.len();
        // A message with no named key keeps its partition number if both topics have as many partitions, as
        // its key's hash would.
        let partition = match tag.key {
            Tag::NO_KEY if partitions == self.source.logs.len() => self.partition,
            Tag::NO_KEY => {
                let place = self.offset ^ (self.partition as u64) << 44 ^ copy.reverse_bits();
                random::below(random::scramble(place), partitions)
            }
            hash => (hash % partitions as u32) as usize,
        };
        let tag = Tag { transit: tag.transit + self.latency, ..tag };
        target.inbox.push(partition, Record { at, tag, count });
    }
}
