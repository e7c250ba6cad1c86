//! What a coordinator asks of its rebalance protocol.

use enum_dispatch::enum_dispatch;

use super::members::{Instruction, Members};
use crate::engine::ids::MemberId;
use crate::scenario::settings::Commit;
use crate::units::Time;

#[enum_dispatch]
pub trait RebalanceProtocol {
    /// The time between a member's heartbeats.
    fn heartbeat(&self) -> Time;

    /// The members or the partitions have changed, or a rebalance that is under way can go on.
    fn rebalance(&mut self, members: &mut Members, now: Time);

    /// Does the member's part of a rebalance, at its poll. `commit` is the member's `commit` setting.
    fn rejoin(&mut self, _member: MemberId, _commit: Commit, _members: &mut Members, _now: Time) {}

    /// Gives the member those partitions of its target that it may read already.
    fn grant(&mut self, member: MemberId, members: &mut Members) {
        members.grant(member);
    }

    /// The member leaves, so other members may have its partitions.
    fn release(&mut self, member: MemberId, members: &mut Members) {
        members.revoke_all(member);
    }

    /// The instruction that stops a silent member's reading. The member keeps its partitions.
    fn suspension(&self, member: MemberId, members: &Members) -> Instruction {
        Instruction::Revoke(member, members.states[member].owned.clone())
    }
}
