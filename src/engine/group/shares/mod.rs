//! What the broker keeps of a share group: who reads each partition, and the state of its records.

mod partition;

use std::collections::BTreeMap;

pub use self::partition::SharePartition;
use super::client::position::Position;
use super::records::Epoch;
use crate::engine::ids::{MemberId, PartitionId};
use crate::scenario::settings::Group;

/// The broker's state for a share group. Empty in a group of any other kind.
#[derive(Clone, Default)]
pub struct Shares {
    readers: BTreeMap<PartitionId, Vec<MemberId>>,
    assigned: BTreeMap<MemberId, Vec<PartitionId>>,
    /// Each partition's records, with the epoch of its position. A reset begins a new epoch, which discards
    /// that state.
    partitions: BTreeMap<PartitionId, (Epoch, SharePartition)>,
}

impl Shares {
    pub fn readers(&self, partition: PartitionId) -> &[MemberId] {
        self.readers.get(&partition).map_or(&[], Vec::as_slice)
    }

    pub fn assigned(&self, member: MemberId) -> &[PartitionId] {
        self.assigned.get(&member).map_or(&[], Vec::as_slice)
    }

    /// Whether the partition can hand out no more records until some are acknowledged.
    pub fn is_locked_up(&self, partition: PartitionId, rules: &Group) -> bool {
        let window = rules.partition_max_record_locks.unwrap_or(u64::MAX);
        self.partitions.get(&partition).is_some_and(|(_, partition)| partition.room(window) == 0)
    }

    pub fn assign(&mut self, member: MemberId, partitions: &[PartitionId]) {
        for partition in self.assigned.insert(member, partitions.to_vec()).unwrap_or_default() {
            self.readers.entry(partition).or_default().retain(|&reader| reader != member);
        }
        partitions
            .iter()
            .for_each(|&partition| self.readers.entry(partition).or_default().push(member));
    }

    pub fn partition(
        &mut self,
        partition: PartitionId,
        position: &Position,
        rules: &Group,
    ) -> &mut SharePartition {
        let limit = rules.delivery_count_limit.unwrap_or(u64::MAX);
        let fresh = || (position.epoch(), SharePartition::at(position.delivered(), limit));
        let entry = self.partitions.entry(partition).or_insert_with(fresh);
        if entry.0 != position.epoch() {
            *entry = fresh();
        }
        &mut entry.1
    }
}
