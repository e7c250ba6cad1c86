//! The partitions whose new pod is restoring their state, and so does not read them yet.

use std::collections::{BTreeMap, BTreeSet};

use typed_index_collections::TiVec;

use crate::engine::ids::{PartitionId, PodId};
use crate::units::Time;

#[derive(Clone, Default)]
pub struct Restores {
    /// The disk that holds each partition's state. None before the partition's first owner.
    disks: TiVec<PartitionId, Option<Disk>>,
    ends_at: BTreeMap<PartitionId, Time>,
    timers: BTreeSet<(Time, PartitionId)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Disk {
    /// A static member keeps its disk from one process to the next, as a StatefulSet's pod does.
    OfPod(PodId),
    /// Any other process starts with an empty disk. Processes are numbered as they start.
    OfProcess(u64),
}

impl Restores {
    /// Notes that the partition has gone to a member with this `disk`. Returns whether a restore begins,
    /// which then lasts until `ends_at`.
    pub fn grant(&mut self, partition: PartitionId, disk: Disk, ends_at: Time, now: Time) -> bool {
        self.disks.resize(self.disks.len().max(usize::from(partition) + 1), None);
        let has_moved = self.disks[partition].replace(disk).is_some_and(|old| old != disk);
        if !has_moved || ends_at == now && !self.ends_at.contains_key(&partition) {
            return false;
        }
        if let Some(earlier) = self.ends_at.insert(partition, ends_at) {
            self.timers.remove(&(earlier, partition));
        }
        self.timers.insert((ends_at, partition));
        true
    }

    /// When the next restore ends.
    #[inline]
    pub fn due(&self) -> Time {
        self.timers.first().map_or(Time::NEVER, |timer| timer.0)
    }

    /// Takes the partitions that are restored by `now`.
    pub fn take_restored(&mut self, now: Time) -> Vec<PartitionId> {
        let mut restored = Vec::new();
        while self.due() <= now
            && let Some((_, partition)) = self.timers.pop_first()
        {
            self.ends_at.remove(&partition);
            restored.push(partition);
        }
        restored
    }
}
