//! KIP-848: the broker assigns, and each member moves to its target by heartbeats, with no barrier.

use std::collections::BTreeMap;

use super::members::{Instruction, Members};
use super::seam::RebalanceProtocol;
use crate::engine::ids::{MemberId, PartitionId};
use crate::scenario::settings::Commit;
use crate::units::Time;

#[derive(Clone, Default)]
pub struct Incremental {
    revocations: BTreeMap<MemberId, Revocation>,
}

/// Partitions that a member has stopped reading, and has yet to acknowledge as free.
#[derive(Clone)]
struct Revocation {
    partitions: Vec<PartitionId>,
    polls_left: u8,
}

impl Incremental {
    /// Frees the partitions that the member has stopped reading.
    pub fn acknowledge(&mut self, member: MemberId, members: &mut Members) {
        if let Some(revocation) = self.revocations.remove(&member) {
            members.free(&revocation.partitions);
        }
    }

    fn offer_free_partitions(&self, members: &mut Members, now: Time) {
        members.offer_free_partitions(|state| now.next_beat(state.beat, self.heartbeat()));
    }
}

impl RebalanceProtocol for Incremental {
    fn heartbeat(&self) -> Time {
        Time::secs(5)
    }

    fn rebalance(&mut self, members: &mut Members, now: Time) {
        members.retarget();
        for member in members.ids() {
            let state = &members.states[member];
            let at = state.hears_at().min(members.next_heartbeat(member, self.heartbeat(), now));
            let has_work = state.has_surplus() || self.revocations.contains_key(&member);
            members.set_hears_at(member, if has_work { at } else { Time::NEVER });
        }
        self.offer_free_partitions(members, now);
        members.announce(now, None);
    }

    /// A member stops reading the partitions that it loses at one poll. It acknowledges once its second
    /// rebalance callback has run at the next poll, or with auto-commit a poll later still
    /// (`AbstractMembershipManager.revokeAndAssign`).
    fn rejoin(&mut self, member: MemberId, commit: Commit, members: &mut Members, now: Time) {
        let revocation =
            self.revocations.entry(member).and_modify(|own| own.polls_left -= 1).or_insert_with(
                || {
                    let partitions = members.states[member].take_surplus();
                    members.instructions.push(Instruction::Revoke(member, partitions.clone()));
                    Revocation {
                        partitions,
                        polls_left: if matches!(commit, Commit::Every(_)) { 2 } else { 1 },
                    }
                },
            );
        if revocation.polls_left > 0 {
            members.set_hears_at(member, now + Time::TICK);
            return;
        }
        // The acknowledgement is a heartbeat, and its answer holds any newer target.
        members.states[member].beat = now;
        self.acknowledge(member, members);
        if members.states[member].has_surplus() {
            members.set_hears_at(member, now + Time::TICK);
        }
        self.offer_free_partitions(members, now);
    }

    fn release(&mut self, member: MemberId, members: &mut Members) {
        members.revoke_all(member);
        self.acknowledge(member, members);
    }
}
