//! Raises and lifts a group's [barriers](super::client::barrier), and tells the members that they affect.

use std::collections::BTreeSet;

use super::Group;
use super::client::barrier::Obstacle;
use super::coordinator::Availability;
use crate::engine::ids::{PartitionId, TopicPartition};
use crate::engine::journal::EntryKind;
use crate::engine::shared::Shared;
use crate::scenario::settings::{self, PartitionName, Settings};
use crate::units::Time;

/// Each partition that a group is stuck on, with the offset of the stuck record.
pub type StuckRecords = Vec<(TopicPartition, u64)>;

impl Group {
    /// The offsets of the records that `stuck_on` names. A partition that has just been added to `stuck_on`
    /// is stuck on its next record.
    pub fn stuck_records(&self) -> StuckRecords {
        let stuck_in = |&name: &PartitionName| {
            let partition = self.partition_named(name)?;
            let position = &self.state.positions[partition];
            let offset = position.barrier(Obstacle::StuckRecord).unwrap_or(position.delivered());
            Some((self.ledger().cursor(partition).at(), offset))
        };
        self.rules().stuck_on.iter().map(|record| &record.partition).filter_map(stuck_in).collect()
    }

    /// Whether an obstacle keeps the group from reading the partition's next record.
    pub fn is_barred(&self, partition: PartitionId) -> bool {
        self.state.positions[partition].obstacle().is_some()
    }

    /// Raises a barrier at each of these records that retention has not deleted, and lifts all other
    /// stuck-record barriers.
    pub fn stick_on(&mut self, records: &StuckRecords, now: Time, shared: &mut Shared) {
        let mut barriers: Vec<_> = self.partitions().map(|partition| (partition, None)).collect();
        for &(at, offset) in records {
            if let Some(&partition) = self.ledger().partitions_of(at.topic).get(at.partition) {
                let is_deleted = offset < shared.cluster.log(at).start;
                barriers[usize::from(partition)].1 =
                    Some(if is_deleted { u64::MAX } else { offset });
            }
        }
        self.set_barriers(Obstacle::StuckRecord, barriers, now, shared);
    }

    /// Updates the coordinator's availability and the partitions' barriers from the state of their brokers.
    pub fn follow_brokers(&mut self, now: Time, shared: &mut Shared) {
        let cluster = &shared.cluster;
        let access = cluster
            .replication
            .as_ref()
            .map(|replication| replication.of_coordinator(self.rules().index));
        let availability = match access {
            Some(access) if !access.has_leader => Availability::Moving,
            Some(access) if access.trouble.is_some() => Availability::Unreachable,
            _ if !cluster.is_up() => Availability::Unreachable,
            _ => Availability::Available,
        };
        if self.state.coordinator.set_availability(availability, now) {
            self.membership.roster_mut().hear_of_the_coordinator(now);
        }
        let Some(replication) = &cluster.replication else { return };
        let barrier = |partition: PartitionId| {
            let at = self.ledger().cursor(partition).at();
            let access = replication.of_partition(at);
            let offset = if access.can_fetch { cluster.log(at).high_watermark() } else { 0 };
            (partition, access.trouble.map(|_| offset))
        };
        let barriers = self.partitions().map(barrier).collect();
        self.set_barriers(Obstacle::Broker, barriers, now, shared);
    }

    /// Updates the barriers of the pods' `stalled`. Notes in the journal each partition that was added to
    /// `stalled` since the `old` settings, and that its pod does not own.
    pub(super) fn follow_stalls(
        &mut self,
        old: &settings::Group,
        settings: &Settings,
        now: Time,
        shared: &mut Shared,
    ) {
        let barrier = |partition: PartitionId| {
            let owner = self.state.positions[partition].owner().map(|id| self.roster().member(id));
            let at = self.ledger().cursor(partition).at();
            (partition, owner.filter(|owner| owner.stalls_on(at)).map(|_| 0))
        };
        let barriers = self.partitions().map(barrier).collect();
        self.set_barriers(Obstacle::StalledPod, barriers, now, shared);
        for (ordinal, (pod, old)) in self.rules().pod.iter().zip(&old.pod).enumerate() {
            for &name in pod.stalled.iter().filter(|name| !old.stalled.contains(name)) {
                let owner =
                    self.partition_named(name).and_then(|partition| self.owner_of(partition));
                if owner.is_none_or(|owner| owner.ordinal != ordinal) {
                    let partition =
                        settings.partition_name(self.rules().topic_of(name), name.number);
                    let detail = format!(
                        "pod {} does not own {partition}, so `stalled` has no effect yet; list that partition in the pod's `partitions`",
                        pod.name
                    );
                    shared.journal.note(now, EntryKind::NoEffect, &self.rules().name, detail);
                }
            }
        }
    }

    pub(super) fn end_restores(&mut self, now: Time, shared: &mut Shared) {
        let restored = self.state.restores.take_restored(now);
        self.set_barriers(
            Obstacle::Restore,
            restored.into_iter().map(|partition| (partition, None)).collect(),
            now,
            shared,
        );
    }

    pub(super) fn set_barriers(
        &mut self,
        obstacle: Obstacle,
        mut barriers: Vec<(PartitionId, Option<u64>)>,
        now: Time,
        shared: &mut Shared,
    ) {
        let (roster, state) = (self.membership.roster_mut(), &mut self.state);
        barriers
            .retain(|&(partition, offset)| state.positions[partition].barrier(obstacle) != offset);
        let mut readers = BTreeSet::new();
        for &(partition, offset) in &barriers {
            let position = &mut state.positions[partition];
            position.set_barrier(obstacle, offset);
            position.set_listed(false);
            readers.extend(position.owner());
            readers.extend(state.shares.readers(partition));
        }
        for id in readers {
            let member = roster.wake(id);
            member.forget_fetched(state, shared);
            member.interrupt(now);
        }
        barriers.into_iter().for_each(|(partition, _)| roster.offer(partition, state, shared));
    }

    fn partition_named(&self, name: PartitionName) -> Option<PartitionId> {
        self.ledger().partitions_of(self.rules().topic_of(name)).get(name.number).copied()
    }
}
