//! Why a partition's unfinished messages are waiting, at one moment.

use super::client::barrier::Obstacle;
use super::member::{Activity, Member};
use super::roster::Roster;
use super::state::GroupState;
use crate::engine::cluster::Cluster;
use crate::engine::ids::PartitionId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    BrokerDown,
    Paused,
    NoPods,
    /// The partition has been added, and the group's metadata does not show it yet.
    Unnoticed,
    /// The coordinator waits for a dead member's session to time out.
    DeadMember,
    /// The partition is between owners.
    Rebalance,
    /// The partition's reader has reached a barrier. A wait for the coordinator counts as
    /// [`Obstacle::Broker`].
    Barrier(Obstacle),
    /// The partition's owner is the slow or stuck pod of this ordinal.
    Pod(usize),
    /// Every thread that could take the partition's messages is busy.
    Threads,
    /// Workers are free, but not for these keys or this partition.
    Order,
    /// Workers are free, but the poll thread is busy with a poll or a commit.
    PollThread,
    Linger,
    /// All the records that a share group may lock are locked.
    Locks,
    /// The messages have failed, and wait for their back-off.
    Requeued,
    Fetch,
}

impl Hold {
    /// Whether the partition has no reader at work on it.
    pub fn is_a_stop(self) -> bool {
        use Hold::{Barrier, BrokerDown, DeadMember, NoPods, Paused, Rebalance, Unnoticed};
        matches!(
            self,
            BrokerDown | Paused | NoPods | Unnoticed | DeadMember | Rebalance | Barrier(_)
        )
    }
}

/// Finds the [`Hold`] of each of a group's partitions, at one moment.
pub struct Holds<'a> {
    group: &'a GroupState,
    roster: &'a Roster,
    /// The hold that applies to all the group's partitions, if there is one.
    common: Option<Hold>,
    has_dead_member: bool,
}

impl<'a> Holds<'a> {
    pub fn new(group: &'a GroupState, roster: &'a Roster, cluster: &Cluster) -> Holds<'a> {
        let has_dead_member = group.coordinator.has_silent_member();
        let common = if !cluster.is_up() {
            Some(Hold::BrokerDown)
        } else if group.rules.paused {
            Some(Hold::Paused)
        } else if roster.live() == 0 && !has_dead_member {
            Some(Hold::NoPods)
        } else {
            None
        };
        Holds { group, roster, common, has_dead_member }
    }

    pub fn of(&self, partition: PartitionId) -> Hold {
        let position = &self.group.positions[partition];
        let readers = self.group.shares.readers(partition);
        if let Some(hold) = self.common {
            return hold;
        }
        if let Some(obstacle) = position.obstacle() {
            return Hold::Barrier(obstacle);
        }
        match position.owner() {
            Some(owner) => of_member(self.roster.member(owner)),
            None if !readers.is_empty() => self.of_shared(partition),
            None if usize::from(partition) >= self.group.coordinator.partitions() => {
                Hold::Unnoticed
            }
            None if self.has_dead_member => Hold::DeadMember,
            None => Hold::Rebalance,
        }
    }

    /// The hold of a share group's partition: a slow pod if all its readers are slow, and threads if no
    /// reader waits for records. Otherwise the partition waits for locks or for a fetch.
    fn of_shared(&self, partition: PartitionId) -> Hold {
        let shares = &self.group.shares;
        let is_waiting = |&reader| of_member(self.roster.member(reader)) == Hold::Fetch;
        let mut readers =
            shares.readers(partition).iter().map(|&reader| of_member(self.roster.member(reader)));
        if let Some(slow @ Hold::Pod(_)) =
            readers.next().filter(|_| readers.all(|hold| matches!(hold, Hold::Pod(_))))
        {
            slow
        } else if !shares.readers(partition).iter().any(is_waiting) {
            Hold::Threads
        } else if shares.is_locked_up(partition, &self.group.rules) {
            Hold::Locks
        } else {
            Hold::Fetch
        }
    }
}

fn of_member(member: &Member) -> Hold {
    if member.pace() < 1.0 {
        return Hold::Pod(member.rank().ordinal);
    }
    match member.activity() {
        Activity::Working => Hold::Threads,
        Activity::KeepingOrder => Hold::Order,
        Activity::Polling => Hold::PollThread,
        Activity::AwaitingCoordinator => Hold::Barrier(Obstacle::Broker),
        Activity::Lingering => Hold::Linger,
        Activity::AwaitingRetries => Hold::Requeued,
        Activity::AwaitingRecords => Hold::Fetch,
    }
}
