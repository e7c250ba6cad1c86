//! A group's offsets: where the group starts, where a reset moves it, and what it loses to retention.

use super::client::barrier::Obstacle;
use super::client::position::Position;
use super::ledger::{Ledger, PassCause};
use super::rules::Rules;
use super::state::GroupState;
use crate::engine::cluster::Cluster;
use crate::engine::ids::{GroupId, PartitionId, TopicId, TopicPartition};
use crate::engine::journal::EntryKind;
use crate::engine::shared::Shared;
use crate::scenario::settings::{OffsetReset, StopAt};
use crate::scenario::values::Position as Place;
use crate::units::Time;

/// An offset for each partition of a group's topics, in order. `None` where the position does not exist, such
/// as the commit of a group that has not started.
pub type Offsets = Vec<(TopicPartition, Option<u64>)>;

/// The offsets that `place` stands for at `now`, in the topics of the group with these `rules`. `ledger_of`
/// gives the ledger of any group.
pub fn locate<'a>(
    place: Place,
    rules: &Rules,
    ledger_of: impl Fn(GroupId) -> &'a Ledger,
    now: Time,
    cluster: &Cluster,
) -> Offsets {
    let offset = |at: TopicPartition| {
        let log = cluster.log(at);
        match place {
            Place::Earliest => Some(log.start),
            Place::Latest => Some(log.end()),
            Place::Ago(time) => Some(log.end_at(now - time - Time::TICK, log.start)),
            Place::Committed(other) => Some(ledger_of(other).cursor_at(at)?.committed()),
            Place::StopOf(other) => ledger_of(other).cursor_at(at)?.stop(),
            Place::Shift(count) => {
                let committed = ledger_of(rules.index).cursor_at(at)?.committed();
                Some(committed.saturating_add_signed(count).min(log.end()))
            }
        }
    };
    let of_topic = |&topic: &TopicId| {
        (0..cluster.topics[topic].logs.len())
            .map(move |number| TopicPartition { topic, partition: number })
    };
    rules.topic.iter().flat_map(of_topic).map(|at| (at, offset(at))).collect()
}

/// Adds each partition to the group's ledger, starting at its offset, or with `None` at [`default_start`].
pub fn open(offsets: &Offsets, group: &mut GroupState, cluster: &Cluster) {
    for &(at, offset) in offsets {
        let log = cluster.log(at);
        let default =
            if default_start(&group.rules) == Place::Latest { log.end() } else { log.start };
        let first = offset.unwrap_or(default).max(log.start);
        let stop = (group.rules.stop_at == StopAt::Snapshot).then(|| log.end());
        group.ledger.add_partition(at.topic, first, stop);
        group.positions.push(Position::at(first));
    }
}

/// Where a group starts if it has no `start_from`, or if its `start_from` gives no offset.
pub fn default_start(rules: &Rules) -> Place {
    if rules.runs_from_the_start() || rules.auto_offset_reset != OffsetReset::Latest {
        Place::Earliest
    } else {
        Place::Latest
    }
}

/// Adds the newly created partitions of the group's topics to its ledger.
pub fn open_added(group: &mut GroupState, cluster: &Cluster) {
    let stop = group.ledger.has_fixed_stop().then_some(0);
    for &topic in &group.rules.topic {
        for _ in group.ledger.partitions_of(topic).len()..cluster.topics[topic].logs.len() {
            group.ledger.add_partition(topic, 0, stop);
            group.positions.push(Position::of_added_partition());
        }
    }
}

/// An added partition has no commit, so `auto_offset_reset` applies once it has an owner.
pub fn reset_if_new(
    partition: PartitionId,
    reset: OffsetReset,
    now: Time,
    group: &mut GroupState,
    shared: &mut Shared,
) {
    let position = &mut group.positions[partition];
    if !position.is_new() {
        return;
    }
    match reset {
        OffsetReset::Stop => position.set_barrier(Obstacle::NoOffset, Some(0)),
        OffsetReset::Earliest => position.seek(0),
        OffsetReset::Latest => {
            let cursor = group.ledger.cursor(partition);
            let end = cursor.no_further_than(shared.cluster.log(cursor.at()).end_at(now, 0));
            position.seek(end);
            let count = group.ledger.seek(partition, end);
            group.ledger.note_passed(count, PassCause::NewPartition, now, &mut shared.journal);
        }
    }
}

/// Moves the group's commits and positions. Returns how many messages that passes over.
pub fn seek(offsets: &Offsets, now: Time, group: &mut GroupState, shared: &mut Shared) -> u64 {
    let mut passed = 0;
    let mut detail = "no offsets are moved: the group or its target has no offsets yet";
    for &(at, offset) in offsets {
        let partition = group.ledger.partitions_of(at.topic).get(at.partition);
        let (Some(&partition), Some(offset)) = (partition, offset) else { continue };
        let offset = offset.max(shared.cluster.log(at).start);
        let offset = group.ledger.cursor(partition).no_further_than(offset);
        group.positions[partition].seek(offset);
        passed += group.ledger.seek(partition, offset);
        detail = "offsets are moved";
    }
    shared.journal.note(now, EntryKind::Reset, &group.rules.name, detail);
    passed
}

/// Counts the messages that retention has deleted from these partitions as passed over. Records that are
/// fetched already are still delivered.
pub fn lose_deleted(
    topic: TopicId,
    numbers: &[usize],
    now: Time,
    group: &mut GroupState,
    shared: &mut Shared,
) {
    let mut count = 0;
    for &number in numbers {
        if let Some(&partition) = group.ledger.partitions_of(topic).get(number) {
            let start = shared.cluster.log(TopicPartition { topic, partition: number }).start;
            count += group.ledger.pass_over(partition, group.positions[partition].fetched()..start);
        }
    }
    group.ledger.note_passed(count, PassCause::Deleted, now, &mut shared.journal);
}
