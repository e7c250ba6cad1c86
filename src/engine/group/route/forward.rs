//! To another topic: a group's `output`, its dead letters, or what it defers.

use crate::engine::excess::{self, Excess};
use crate::engine::group::records::OffsetRange;
use crate::engine::group::state::Context;
use crate::engine::group::work::bundle;
use crate::engine::ids::TopicId;
use crate::engine::inbox::Record;
use crate::engine::log::Tag;
use crate::engine::random;
use crate::engine::topic::Topic;
use crate::units::Time;

const NO_LOOPS: &str = "no group writes to a topic that it reads";

/// Sends the records on now, with their keys and producers.
pub fn forward(mut range: OffsetRange, to: TopicId, now: Time, cx: &mut Context<'_>) {
    let from = cx.group.ledger.cursor(range.slot).at();
    while let Some(part) = range.take(cx.group.rules.grain.bundle()) {
        if excess::is_full::<Record>(cx.shared.cluster.topics[to].inbox.len()) {
            cx.shared.excess = Some(Excess::Forwarded(to));
            return;
        }
        let latency = bundle::latency(&part, now, cx);
        let topics = &mut cx.shared.cluster.topics;
        let (partition, tag) =
            address(&topics[from.topic], from.partition, part.from, latency, topics[to].logs.len());
        topics[to].inbox.push(partition, Record { at: now, tag, count: part.len() });
    }
}

/// Likewise, each at its own time in the group's `finish_times`.
pub fn forward_each(range: OffsetRange, to: TopicId, cx: &mut Context<'_>) {
    let from = cx.group.ledger.cursor(range.slot).at();
    let topics = &mut cx.shared.cluster.topics;
    if excess::is_full::<Record>(topics[to].inbox.len() + range.len() as usize) {
        cx.shared.excess = Some(Excess::Forwarded(to));
        return;
    }
    let [source, target] =
        topics.raw.get_disjoint_mut([from.topic, to].map(usize::from)).expect(NO_LOOPS);
    let source = &*source;
    let partitions = target.logs.len();
    let log = &source.logs[from.partition];
    for (offset, &at) in range.offsets().zip(&cx.group.finish_times) {
        let latency = at - log.time_of(offset);
        let (partition, tag) = address(source, from.partition, offset, latency, partitions);
        target.inbox.push(partition, Record { at, tag, count: 1 });
    }
}

/// The new partition, of so many `partitions`, and the new tag of a message that has spent `latency`
/// in this stage.
#[inline(always)]
fn address(
    source: &Topic,
    from: usize,
    offset: u64,
    latency: Time,
    partitions: usize,
) -> (usize, Tag) {
    let tag = source.tag_of(from, offset);
    // Without a named key, equal partition counts keep the spread as equal hashes would.
    let partition = match tag.key {
        Tag::NO_KEY if partitions == source.logs.len() => from,
        Tag::NO_KEY => random::below(random::scramble(offset ^ (from as u64) << 44), partitions),
        hash => (hash % partitions as u32) as usize,
    };
    (partition, Tag { transit: tag.transit + latency, ..tag })
}
