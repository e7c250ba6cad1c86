//! The classic protocol: a round ends only when every member has rejoined.

use super::members::{Members, Presence, Timer};
use super::seam::RebalanceProtocol;
use crate::engine::ids::{MemberId, Rank};
use crate::scenario::settings::Commit;
use crate::units::Time;

#[derive(Clone)]
pub struct Classic {
    /// Whether a member gives up all its partitions to rejoin. A cooperative member gives up only those that move.
    pub is_eager: bool,
    initial_delay: Time,
    round: Option<Round>,
    /// The member that has most recently rejoined in this round.
    last_to_rejoin: Option<Rank>,
}

#[derive(Clone, Copy)]
struct Round {
    since: Time,
    /// The end of the initial delay.
    not_before: Time,
    /// Whether all members have rejoined, and the leader has been asked for the assignment.
    is_syncing: bool,
}

impl Classic {
    pub fn new(is_eager: bool, initial_delay: Time) -> Classic {
        Classic { is_eager, initial_delay, round: None, last_to_rejoin: None }
    }

    pub fn has_round(&self) -> bool {
        self.round.is_some()
    }

    pub fn drop_round(&mut self) {
        self.round = None;
    }

    /// Notes that a new member joins. The first round of an empty group waits `initial_delay` for more
    /// members, and waits as long again if one comes.
    pub fn expect_more(&mut self, is_first: bool, now: Time) {
        let not_before = now + self.initial_delay;
        match &mut self.round {
            None if is_first => {
                self.round = Some(Round { since: now, not_before, is_syncing: false })
            }
            Some(round) if round.not_before > now && round.not_before <= not_before => {
                round.not_before += self.initial_delay
            }
            _ => {}
        }
    }

    fn end_round(&mut self, since: Time, members: &mut Members, now: Time) {
        self.round = None;
        members.retarget();
        for member in members.ids() {
            members.states[member].has_rejoined = false;
            members.states[member].beat = now;
            members.grant(member);
            // In a cooperative group, revoking the partitions that move starts the second round.
            let has_surplus = members.states[member].has_surplus();
            members.set_hears_at(member, if has_surplus { now + Time::TICK } else { Time::NEVER });
        }
        members.announce(since, self.last_to_rejoin.take());
    }
}

impl RebalanceProtocol for Classic {
    fn heartbeat(&self) -> Time {
        Time::secs(3)
    }

    fn rebalance(&mut self, members: &mut Members, now: Time) {
        let round =
            *self.round.get_or_insert(Round { since: now, not_before: now, is_syncing: false });
        for member in members.ids() {
            if !members.states[member].has_rejoined {
                let next = members.next_heartbeat(member, self.heartbeat(), now);
                members.set_hears_at(member, members.states[member].hears_at().min(next));
            }
        }
        if now < round.not_before {
            members.timers.insert((round.not_before, Timer::Rebalance));
        }
        if members.are_awaited() || now < round.not_before {
            return;
        }
        // A cooperative leader has gone back to its records, and assigns only at its next poll.
        let present = members
            .ids()
            .into_iter()
            .filter(|&member| members.states[member].presence == Presence::In);
        match present.min_by_key(|&member| members.states[member].rank) {
            Some(leader) if !self.is_eager && !round.is_syncing => {
                self.round = Some(Round { is_syncing: true, ..round });
                members.set_hears_at(leader, now + Time::TICK);
            }
            _ => self.end_round(round.since, members, now),
        }
    }

    fn rejoin(&mut self, member: MemberId, _: Commit, members: &mut Members, now: Time) {
        if self.is_eager {
            members.revoke_all(member);
        } else {
            members.revoke_surplus(member);
        }
        if !std::mem::replace(&mut members.states[member].has_rejoined, true) {
            self.last_to_rejoin = Some(members.states[member].rank);
        }
        if self.round.is_none() || !members.are_awaited() {
            members.timers.insert((now, Timer::Rebalance));
        }
    }
}
