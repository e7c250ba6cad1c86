//! The parts of a group that its members share.

use super::client::link::Link;
use super::client::position::Positions;
use super::client::quota::Quota;
use super::coordinator::Coordinator;
use super::ledger::{Ledger, PassCause};
use super::memory::PodMemory;
use super::notice::Notice;
use super::pod_spec::PodSpec;
use super::records::OffsetRange;
use super::restores::Restores;
use super::route::retry_queue::Requeued;
use super::rules::Rules;
use super::shares::Shares;
use super::shortcut::calling::CallShortcuts;
use super::tally::Tally;
use super::work::breaker::Breakers;
use super::work::limits::Limits;
use crate::engine::ids::PartitionId;
use crate::engine::journal::Journal;
use crate::engine::shared::Shared;
use crate::units::Time;

#[derive(Clone)]
pub struct GroupState {
    pub rules: Rules,
    pub ledger: Ledger,
    /// Each partition's read position, indexed like the ledger's cursors.
    pub positions: Positions,
    pub shares: Shares,
    pub coordinator: Coordinator,
    pub limits: Limits,
    pub quota: Quota,
    pub memory: PodMemory,
    pub restores: Restores,
    pub breakers: Breakers,
    pub requeued: Requeued,
    pub call_shortcuts: CallShortcuts,
    pub tally: Tally,
    /// Whether the group is far behind in every partition. Updated only for a group with a rate limit.
    pub is_deep: bool,
    /// Whether the group's records move as a flow for now, and its members do not poll.
    pub is_flowing: bool,
    /// While members take turns, a thread may work through the rest of its poll up to this time, even if
    /// another member's turn comes first.
    pub serves_ahead_until: Time,
    pub notices: Vec<Notice>,
    /// When each of the records that a member has just served was finished. Kept to save allocations.
    pub finish_times: Vec<Time>,
}

/// What a member's poll loop and its threads can touch. Its client gets only a [`Link`].
pub struct Context<'a> {
    pub spec: &'a PodSpec,
    pub group: &'a mut GroupState,
    pub shared: &'a mut Shared,
}

impl Context<'_> {
    /// Whether the partition's records may be served before they are written, and share latencies.
    #[inline(always)]
    pub fn is_blurred(&self, partition: PartitionId) -> bool {
        let topic = self.group.ledger.cursor(partition).at().topic;
        self.spec.may_blur && self.shared.window.blurs(topic, &self.shared.cluster)
    }

    #[inline(always)]
    pub fn link(&mut self) -> Link<'_> {
        let GroupState { positions, ledger, shares, quota, coordinator, notices, .. } = self.group;
        let Shared { cluster, journal, window, .. } = self.shared;
        Link {
            spec: self.spec,
            positions,
            ledger,
            shares,
            quota,
            coordinator,
            notices,
            cluster,
            journal,
            window,
        }
    }
}

impl GroupState {
    pub fn new(rules: Rules, ledger: Ledger, downstreams: usize) -> GroupState {
        GroupState {
            positions: Positions::new(),
            shares: Shares::default(),
            coordinator: Coordinator::new(&rules),
            limits: Limits::default(),
            quota: Quota::default(),
            memory: PodMemory::default(),
            restores: Restores::default(),
            breakers: Breakers::default(),
            requeued: Requeued::default(),
            call_shortcuts: CallShortcuts::default(),
            tally: Tally::new(downstreams),
            is_deep: false,
            is_flowing: false,
            serves_ahead_until: Time::ZERO,
            notices: Vec::new(),
            finish_times: Vec::new(),
            rules,
            ledger,
        }
    }

    /// Whether there is something that the group must act on before any member goes further.
    #[inline(always)]
    pub fn has_news(&self) -> bool {
        !self.notices.is_empty() || self.coordinator.has_instructions()
    }

    /// Accounts for records that a member has dropped unfinished. Requeued records go back to the retry
    /// queue, and committed ones are passed over. The rest will be fetched again.
    pub fn drop_records(&mut self, ranges: Vec<OffsetRange>, now: Time, journal: &mut Journal) {
        let mut count = 0;
        for range in ranges {
            if range.is_requeued() {
                self.requeued.put_back(range, now);
            } else {
                let committed = self.ledger.cursor(range.partition).committed();
                count +=
                    self.ledger.pass_over(range.partition, range.from..range.to.min(committed));
            }
        }
        self.ledger.note_passed(count, PassCause::CommittedEarly, now, journal);
    }
}
