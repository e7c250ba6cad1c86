//! To another topic: a group's `output`, its dead letters, or what it defers.

use crate::engine::excess::{self, Excess};
use crate::engine::group::records::OffsetRange;
use crate::engine::group::state::Context;
use crate::engine::ids::TopicPartition;
use crate::engine::inbox::Record;
use crate::engine::log::Tag;
use crate::engine::random;
use crate::units::Time;

/// Sends the records on with their keys and producers.
pub fn forward(mut range: OffsetRange, to: usize, now: Time, cx: &mut Context<'_>) {
    let TopicPartition { topic, partition: from } = cx.group.ledger.cursor(range.slot).at();
    let topics = &mut cx.shared.cluster.topics;
    while let Some(bundle) = range.take(cx.group.rules.grain) {
        let source = &topics[topic];
        let partitions = topics[to].logs.len();
        let tag = source.tag_of(from, bundle.from);
        let transit = tag.transit + (now - source.logs[from].time_of(bundle.middle()));
        // Without a named key, equal partition counts keep the spread as equal hashes would.
        let partition = match tag.key {
            Tag::NO_KEY if partitions == source.logs.len() => from,
            Tag::NO_KEY => {
                random::below(random::scramble(bundle.from ^ (from as u64) << 44), partitions)
            }
            hash => hash as usize % partitions,
        };
        if excess::is_full::<Record>(topics[to].inbox.len()) {
            cx.shared.excess = Some(Excess::Forwarded(to));
            return;
        }
        let tag = Tag { transit, ..tag };
        topics[to].inbox.push(Record { at: now, partition, tag, count: bundle.len() });
    }
}
