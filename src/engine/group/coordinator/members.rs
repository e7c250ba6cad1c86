//! What a coordinator keeps under every protocol: who is in the group, and who owns which partition.

use std::collections::BTreeSet;

use typed_index_collections::TiVec;

use super::assignment::Assignment;
use crate::engine::ids::{MemberId, PartitionId, Rank};
use crate::scenario::settings::{Assignor, Client};
use crate::units::Time;

#[derive(Clone)]
pub struct Members {
    pub states: TiVec<MemberId, MemberState>,
    pub assignment: Assignment,
    pub is_owned: TiVec<PartitionId, bool>,
    pub timers: BTreeSet<(Time, Timer)>,
    pub instructions: Vec<Instruction>,
    /// How many members have yet to act on a rebalance.
    awaited: usize,
}

#[derive(Clone)]
pub struct MemberState {
    pub presence: Presence,
    pub rank: Rank,
    /// The assignor that the member's pod prefers.
    pub assignor: Assignor,
    /// The client of the member's pod, which decides what other assignors the member supports.
    pub client: Client,
    /// The time of any one of the member's heartbeats, which fixes the phase of the others.
    pub beat: Time,
    /// From this moment on, the member's next poll acts on the rebalance.
    hears_at: Time,
    /// Whether the member has rejoined in a classic round, and waits for the other members.
    pub has_rejoined: bool,
    pub owned: Vec<PartitionId>,
    /// What the assignor wants the member to own, sorted.
    pub target: Vec<PartitionId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    Out,
    In,
    /// The member sends no heartbeats, and keeps its partitions until its session ends.
    Silent {
        until: Time,
        session: Time,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Timer {
    Expire(MemberId),
    /// Changes at one instant share one rebalance.
    Rebalance,
    Grant(MemberId),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Instruction {
    Grant(MemberId, Vec<PartitionId>),
    Revoke(MemberId, Vec<PartitionId>),
    /// The member of a share group now reads just these partitions.
    Share(MemberId, Vec<PartitionId>),
    /// The member must take part in a rebalance at a coming poll.
    Notify(MemberId),
    /// The member cannot join, because it shares no assignor with the group.
    Refused(MemberId),
    /// A silent member's session has ended.
    Expired(MemberId),
    Rebalanced {
        since: Time,
        members: usize,
        /// The last of the old members to rejoin. `None` unless a classic round has waited for one.
        slowest: Option<Rank>,
    },
}

impl MemberState {
    /// A member that is not in the group yet, and whose first heartbeat is `now`.
    pub fn new(rank: Rank, assignor: Assignor, client: Client, now: Time) -> MemberState {
        MemberState {
            presence: Presence::Out,
            rank,
            assignor,
            client,
            beat: now,
            hears_at: Time::NEVER,
            has_rejoined: false,
            owned: Vec::new(),
            target: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn hears_at(&self) -> Time {
        self.hears_at
    }

    /// Whether the member owns a partition that is not in its target.
    pub fn has_surplus(&self) -> bool {
        self.owned.iter().any(|partition| self.target.binary_search(partition).is_err())
    }

    /// Takes the partitions that are not in its target out of those that the member owns.
    pub fn take_surplus(&mut self) -> Vec<PartitionId> {
        self.owned
            .extract_if(.., |partition| self.target.binary_search(partition).is_err())
            .collect()
    }
}

impl Members {
    pub fn new(assignment: Assignment) -> Members {
        Members {
            states: TiVec::new(),
            assignment,
            is_owned: TiVec::new(),
            timers: BTreeSet::new(),
            instructions: Vec::new(),
            awaited: 0,
        }
    }

    /// The members that are in the group, silent ones too.
    pub fn ids(&self) -> Vec<MemberId> {
        self.states.keys().filter(|&member| self.states[member].presence != Presence::Out).collect()
    }

    /// Whether any member has yet to act on a rebalance.
    pub fn are_awaited(&self) -> bool {
        self.awaited > 0
    }

    pub fn set_hears_at(&mut self, member: MemberId, at: Time) {
        let before = std::mem::replace(&mut self.states[member].hears_at, at);
        self.awaited =
            self.awaited + usize::from(at != Time::NEVER) - usize::from(before != Time::NEVER);
        if at < before {
            self.instructions.push(Instruction::Notify(member));
        }
    }

    /// The member's first heartbeat from `now` on, if it sends one in each `period`.
    pub fn next_heartbeat(&self, member: MemberId, period: Time, now: Time) -> Time {
        now.next_beat(self.states[member].beat, period)
    }

    /// The members in the assignor's order, and their ranks.
    pub fn by_rank(&self) -> (Vec<MemberId>, Vec<Rank>) {
        let mut members = self.ids();
        members.sort_by_key(|&member| self.states[member].rank);
        members.into_iter().map(|member| (member, self.states[member].rank)).unzip()
    }

    /// Runs the assignor.
    pub fn retarget(&mut self) {
        let (members, ranks) = self.by_rank();
        let previous: Vec<_> =
            members.iter().map(|&member| std::mem::take(&mut self.states[member].target)).collect();
        self.set_targets(&members, self.assignment.next(&ranks, &previous));
    }

    pub fn set_targets(&mut self, members: &[MemberId], targets: Vec<Vec<PartitionId>>) {
        for (&member, mut target) in members.iter().zip(targets) {
            target.sort_unstable();
            self.states[member].target = target;
        }
    }

    /// Gives the member the partitions of its target that nobody owns.
    pub fn grant(&mut self, member: MemberId) {
        let state = &mut self.states[member];
        let is_free =
            |&partition: &PartitionId| !std::mem::replace(&mut self.is_owned[partition], true);
        let partitions: Vec<_> = state.target.iter().copied().filter(is_free).collect();
        state.owned.extend(&partitions);
        if state.presence == Presence::In {
            self.instructions.push(Instruction::Grant(member, partitions));
        }
    }

    /// Schedules a grant for each member whose target has a free partition. `at` gives each member's time.
    pub fn offer_free_partitions(&mut self, at: impl Fn(&MemberState) -> Time) {
        for member in self.ids() {
            if self.states[member].target.iter().any(|&partition| !self.is_owned[partition]) {
                self.timers.insert((at(&self.states[member]), Timer::Grant(member)));
            }
        }
    }

    pub fn revoke_all(&mut self, member: MemberId) {
        let partitions = std::mem::take(&mut self.states[member].owned);
        self.revoke(member, partitions);
    }

    pub fn revoke_surplus(&mut self, member: MemberId) {
        let partitions = self.states[member].take_surplus();
        self.revoke(member, partitions);
    }

    pub fn free(&mut self, partitions: &[PartitionId]) {
        partitions.iter().for_each(|&partition| self.is_owned[partition] = false);
    }

    /// Reports a rebalance that began at `since`, and has ended.
    pub fn announce(&mut self, since: Time, slowest: Option<Rank>) {
        self.instructions.push(Instruction::Rebalanced {
            since,
            members: self.ids().len(),
            slowest,
        });
    }

    fn revoke(&mut self, member: MemberId, partitions: Vec<PartitionId>) {
        self.free(&partitions);
        if self.states[member].presence == Presence::In {
            self.instructions.push(Instruction::Revoke(member, partitions));
        }
    }
}
