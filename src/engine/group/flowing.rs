//! When a group's records move as a [flow](super::flow), and when its members poll.

use super::flow::Flow;
use super::{Group, flow};
use crate::engine::shared::Shared;
use crate::units::Time;

impl Group {
    /// Whether the group's records can move as a flow, from `now` to `horizon`.
    pub fn can_flow(&self, now: Time, horizon: Time, shared: &Shared) -> bool {
        let roster = self.roster();
        self.has_started
            && self.revisions().in_use().all(|spec| spec.shortcuts.flow)
            && self.state.coordinator.is_available()
            && self.state.restores.due() > horizon
            && !(roster.has_overlap()
                || self.state.requeued.has_orphans()
                || roster.has_evicted_member())
            && !self.fleet().may_change_by(horizon)
            && self.state.coordinator.is_quiet_until(horizon)
            && flow::queueing::is_steady(self.revisions(), shared, now)
            && !(self.spec().idempotent && self.meets_finished_records(shared))
    }

    /// Whether some records ahead of the group are finished already. An idempotent group gets through those
    /// records faster than its mean pace, which a flow cannot show.
    fn meets_finished_records(&self, shared: &Shared) -> bool {
        let work = self.spec().shared_work.and_then(|main| shared.works[main].as_ref());
        self.ledger().cursors().iter().zip(&self.state.positions).any(|(cursor, position)| {
            let ahead = position.delivered()..cursor.end(shared.cluster.log(cursor.at()));
            !ahead.is_empty()
                && (!cursor.open().holds(&ahead)
                    || work.is_some_and(|work| work.first_finished(cursor.at(), ahead).is_some()))
        })
    }

    /// Whether no member has a partition, and none is about to get one.
    pub fn stands_still(&self, horizon: Time) -> bool {
        !self.has_started
            || self.roster().owners() == 0
                && self.is_settled()
                && !self.fleet().may_change_by(horizon)
    }

    pub fn look_for_overlap(&mut self) {
        self.membership.roster_mut().look_for_overlap(&self.state);
    }

    pub fn is_flowing(&self) -> bool {
        self.flow.is_some()
    }

    pub fn set_flowing(&mut self, flows: bool, now: Time, shared: &mut Shared) {
        self.state.is_flowing = flows;
        let (roster, state) = (self.membership.roster_mut(), &mut self.state);
        if flows && self.flow.is_none() {
            self.flow = Some(Flow::begin(self.flow_stream.clone(), now, roster, state, shared));
        } else if let Some(flow) = self.flow.take_if(|_| !flows) {
            self.flow_stream = flow.end(now, roster, state, shared);
        }
    }
}
