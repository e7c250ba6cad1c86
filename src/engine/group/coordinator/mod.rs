//! The group coordinator, as a state machine. It is told who joins, leaves, stops its heartbeats and
//! polls, and answers with [`Instruction`]s. It knows nothing of offsets or messages.

mod assignment;
mod classic;
mod incremental;
mod members;
mod rocketmq;
mod seam;
mod share;

use enum_dispatch::enum_dispatch;

use self::assignment::Assignment;
use self::classic::Classic;
use self::incremental::Incremental;
pub use self::members::Instruction;
use self::members::{MemberState, Members, Presence, Timer};
use self::rocketmq::RocketMq;
use self::seam::RebalanceProtocol;
use self::share::Share;
use super::ledger::Ledger;
use super::rules::Rules;
use crate::engine::ids::{MemberId, PartitionId, Rank};
use crate::scenario::assignor::Protocol;
use crate::scenario::settings::{Assignor, Client, Commit};
use crate::units::Time;

#[derive(Clone)]
pub struct Coordinator {
    members: Members,
    protocol: AnyProtocol,
    initial_delay: Time,
    /// Members that share no assignor with the group. They try again at each rebalance.
    refused: Vec<(MemberId, Rank, Assignor, Client)>,
    availability: Availability,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Availability {
    Available,
    /// Members can neither commit nor rejoin.
    Unreachable,
    /// The coordinator's own broker has failed. No session ends either, until another broker takes over.
    Moving,
}

#[enum_dispatch(RebalanceProtocol)]
#[derive(Clone)]
enum AnyProtocol {
    Classic,
    Incremental,
    RocketMq,
    Share,
}

impl AnyProtocol {
    fn of(assignor: Assignor, initial_delay: Time) -> AnyProtocol {
        match assignor.protocol() {
            Protocol::Incremental => Incremental::default().into(),
            classic => Classic::new(classic == Protocol::Eager, initial_delay).into(),
        }
    }
}

impl Coordinator {
    pub fn new(rules: &Rules) -> Coordinator {
        let initial_delay = rules.initial_rebalance_delay;
        let protocol = match rules.client {
            Client::RocketMq => RocketMq.into(),
            Client::Share => Share.into(),
            Client::Kafka | Client::Librdkafka => AnyProtocol::of(rules.assignor, initial_delay),
        };
        Coordinator {
            members: Members::new(Assignment::new(rules)),
            protocol,
            initial_delay,
            refused: Vec::new(),
            availability: Availability::Available,
        }
    }

    /// Whether members can commit and rejoin.
    #[inline(always)]
    pub fn is_available(&self) -> bool {
        self.availability == Availability::Available
    }

    /// Returns whether [`Coordinator::is_available`] has changed. When the coordinator moves to another
    /// broker, every session timeout starts again.
    pub fn set_availability(&mut self, availability: Availability, now: Time) -> bool {
        let old = std::mem::replace(&mut self.availability, availability);
        if (old == Availability::Moving) != (availability == Availability::Moving) {
            for member in self.members.ids() {
                if let Presence::Silent { until, session } = self.members.states[member].presence {
                    self.members.timers.remove(&(until, Timer::Expire(member)));
                    self.await_expiry(member, now + session, session);
                }
            }
        }
        (old == Availability::Available) != self.is_available()
    }

    /// Whether a cooperative round has taken partitions from the member, which it gives up at its next poll.
    pub fn revokes_at_next_poll(&self, member: MemberId) -> bool {
        let state = &self.members.states[member];
        matches!(&self.protocol, AnyProtocol::Classic(classic) if !classic.is_eager)
            && !state.has_rejoined
            && state.has_surplus()
    }

    pub fn is_classic(&self) -> bool {
        matches!(self.protocol, AnyProtocol::Classic(_))
    }

    /// RocketMQ's broker sees a killed consumer's socket close, and tells the group at once.
    pub fn notices_kills(&self) -> bool {
        matches!(self.protocol, AnyProtocol::RocketMq(_))
    }

    /// How many partitions the group knows of.
    pub fn partitions(&self) -> usize {
        self.members.is_owned.len()
    }

    #[inline(always)]
    pub fn has_instructions(&self) -> bool {
        !self.members.instructions.is_empty()
    }

    pub fn take_instructions(&mut self) -> Vec<Instruction> {
        std::mem::take(&mut self.members.instructions)
    }

    pub fn is_settled(&self) -> bool {
        let has_round =
            matches!(&self.protocol, AnyProtocol::Classic(classic) if classic.has_round());
        !has_round && !self.members.are_awaited() && self.members.timers.is_empty()
    }

    /// Whether no partition can move up to `horizon`. A rebalance may be waiting for a later heartbeat.
    pub fn is_quiet_until(&self, horizon: Time) -> bool {
        let hears_later = |state: &MemberState| state.hears_at() > horizon;
        self.due() > horizon
            && (!self.members.are_awaited() || self.members.states.iter().all(hears_later))
    }

    pub fn due(&self) -> Time {
        self.members.timers.first().map_or(Time::NEVER, |timer| timer.0)
    }

    /// From this moment on, the member's next poll must call [`Coordinator::rejoin`].
    #[inline]
    pub fn hears_at(&self, member: MemberId) -> Time {
        self.members.states[member].hears_at()
    }

    /// A commit between a member's rejoin and the end of the round is refused.
    #[inline]
    pub fn may_commit(&self, member: MemberId) -> bool {
        !self.members.states[member].has_rejoined
    }

    pub fn has_silent_member(&self) -> bool {
        self.members.timers.iter().any(|timer| matches!(timer.1, Timer::Expire(_)))
    }

    pub fn is_out(&self, member: MemberId) -> bool {
        self.members.states[member].presence == Presence::Out
    }

    pub fn set_topics(&mut self, topics: Vec<Vec<PartitionId>>, now: Time) {
        let members = &mut self.members;
        if members.assignment.set_topics(topics) {
            members.is_owned.resize(members.assignment.partitions(), false);
            members.timers.insert((now, Timer::Rebalance));
        }
    }

    /// Adds a member to the group, unless the group refuses it. `assignor` and `client` are those of the
    /// member's pod.
    pub fn join(
        &mut self,
        member: MemberId,
        rank: Rank,
        assignor: Assignor,
        client: Client,
        now: Time,
    ) {
        let states = &mut self.members.states;
        let mut state = MemberState::new(rank, assignor, client, now);
        states.resize(states.len().max(usize::from(member) + 1), state.clone());
        if self.refuses(assignor) {
            self.refused.push((member, rank, assignor, client));
            return self.members.instructions.push(Instruction::Refused(member));
        }
        let states = &self.members.states;
        if let Presence::Silent { until, .. } = states[member].presence {
            return self.take_up_place(member, until, assignor, client, now);
        }
        let is_first = states.iter().all(|state| state.presence == Presence::Out);
        if is_first {
            self.switch_to(assignor);
        }
        if let AnyProtocol::Classic(classic) = &mut self.protocol {
            classic.expect_more(is_first, now);
            state.has_rejoined = true;
        }
        state.presence = Presence::In;
        self.members.states[member] = state;
        self.members.timers.insert((now, Timer::Rebalance));
    }

    /// Assigns the partitions with no rebalance, for a group that was running before the run began.
    pub fn settle(&mut self, rules: &Rules, ledger: &Ledger) {
        self.members.timers.clear();
        self.drop_round();
        let (by_rank, ranks) = self.members.by_rank();
        self.members.set_targets(&by_rank, self.members.assignment.first(&ranks, rules, ledger));
        let ids = self.members.ids();
        let period = self.protocol.heartbeat();
        for (nth, &member) in ids.iter().enumerate() {
            // A classic round aligns all members' heartbeats. Under KIP-848 each member keeps its own phase.
            let phase = if self.is_classic() {
                rules.phases.of("heartbeat", 0, period).unwrap_or(Time::ZERO)
            } else {
                let spread = period.times((nth as f64 + 0.5) / ids.len() as f64);
                rules.phases.of("heartbeat", nth, period).unwrap_or(spread)
            };
            self.members.states[member].beat = Time::ZERO - phase;
            self.members.states[member].has_rejoined = false;
            self.protocol.grant(member, &mut self.members);
        }
    }

    /// Stops a refused member's attempts to join, because its process has ended.
    pub fn stop_trying(&mut self, member: MemberId) {
        self.refused.retain(|refused| refused.0 != member);
    }

    pub fn leave(&mut self, member: MemberId, now: Time) {
        self.protocol.release(member, &mut self.members);
        self.members.set_hears_at(member, Time::NEVER);
        let state = &mut self.members.states[member];
        state.presence = Presence::Out;
        state.has_rejoined = false;
        state.target = Vec::new();
        self.members.timers.insert((now, Timer::Rebalance));
    }

    /// The member stops, but keeps its partitions until its session ends. Under the classic protocol a
    /// commit renews the session as a heartbeat does.
    pub fn stop_heartbeats(
        &mut self,
        member: MemberId,
        session: Time,
        last_commit: Time,
        now: Time,
    ) {
        if self.members.states[member].presence == Presence::In {
            let period = self.protocol.heartbeat();
            let last_beat = self.members.next_heartbeat(member, period, now + Time::TICK) - period;
            let heard_at = if self.is_classic() { last_beat.max(last_commit) } else { last_beat };
            self.await_expiry(member, (heard_at + session).max(now), session);
            self.members.instructions.push(self.protocol.suspension(member, &self.members));
        }
    }

    /// Does the member's part of a rebalance, in a poll made at or after [`Coordinator::hears_at`].
    pub fn rejoin(&mut self, member: MemberId, commit: Commit, now: Time) {
        self.members.set_hears_at(member, Time::NEVER);
        self.protocol.rejoin(member, commit, &mut self.members, now);
    }

    pub fn tick(&mut self, now: Time) {
        while let Some((_, timer)) =
            self.members.timers.first().copied().filter(|timer| timer.0 <= now)
        {
            self.members.timers.pop_first();
            match timer {
                Timer::Expire(member) => {
                    self.leave(member, now);
                    self.members.instructions.push(Instruction::Expired(member));
                }
                Timer::Rebalance => self.rebalance(now),
                Timer::Grant(member) => self.protocol.grant(member, &mut self.members),
            }
        }
    }

    fn await_expiry(&mut self, member: MemberId, ends_at: Time, session: Time) {
        let until = if self.availability == Availability::Moving { Time::NEVER } else { ends_at };
        self.members.states[member].presence = Presence::Silent { until, session };
        self.members.timers.insert((until, Timer::Expire(member)));
    }

    fn rebalance(&mut self, now: Time) {
        if self.members.ids().is_empty() {
            self.drop_round();
        }
        for (member, rank, assignor, client) in std::mem::take(&mut self.refused) {
            if self.refuses(assignor) {
                self.refused.push((member, rank, assignor, client));
            } else {
                self.join(member, rank, assignor, client, now);
            }
        }
        if let Some(common) = self.common_assignor() {
            self.switch_to(common);
        }
        if !self.members.ids().is_empty() {
            self.protocol.rebalance(&mut self.members, now);
        }
    }

    /// Whether a new member with this `assignor` is refused, because a present member cannot share a group
    /// with it.
    fn refuses(&self, assignor: Assignor) -> bool {
        let is_a_rival = |other: &MemberState| {
            other.presence != Presence::Out && !other.assignor.admits(assignor, other.client)
        };
        self.members.assignment.assignor.is_some_and(|present| present != assignor)
            && self.members.states.iter().any(is_a_rival)
    }

    /// Gives a static member its partitions back with no rebalance. The member has returned before its
    /// session ends at `until`.
    fn take_up_place(
        &mut self,
        member: MemberId,
        until: Time,
        assignor: Assignor,
        client: Client,
        now: Time,
    ) {
        let members = &mut self.members;
        members.timers.remove(&(until, Timer::Expire(member)));
        if matches!(self.protocol, AnyProtocol::Incremental(_)) {
            members.timers.insert((now, Timer::Grant(member)));
        }
        members.states[member].presence = Presence::In;
        members.states[member].assignor = assignor;
        members.states[member].client = client;
        members.instructions.push(Instruction::Grant(member, members.states[member].owned.clone()));
        if members.assignment.assignor != Some(assignor) && self.common_assignor().is_some() {
            self.members.timers.insert((now, Timer::Rebalance));
        }
    }

    /// The assignor that every member prefers. During a rolling update there is none, so the group keeps its
    /// old assignor until the last old pod has left.
    fn common_assignor(&self) -> Option<Assignor> {
        let mut assignors =
            self.members.ids().into_iter().map(|member| self.members.states[member].assignor);
        assignors.next().filter(|&first| assignors.all(|other| other == first))
    }

    fn switch_to(&mut self, assignor: Assignor) {
        let members = &mut self.members;
        let Some(present) =
            members.assignment.assignor.as_mut().filter(|present| **present != assignor)
        else {
            return;
        };
        *present = assignor;
        match (&mut self.protocol, assignor.protocol()) {
            (AnyProtocol::Classic(_), Protocol::Incremental) => {
                members.states.iter_mut().for_each(|state| state.has_rejoined = false);
            }
            (AnyProtocol::Classic(classic), new) => {
                classic.is_eager = new == Protocol::Eager;
                return;
            }
            (AnyProtocol::Incremental(old), _) => {
                members.ids().into_iter().for_each(|member| old.acknowledge(member, members));
            }
            (AnyProtocol::RocketMq(_) | AnyProtocol::Share(_), _) => return,
        }
        self.protocol = AnyProtocol::of(assignor, self.initial_delay);
    }

    fn drop_round(&mut self) {
        if let AnyProtocol::Classic(classic) = &mut self.protocol {
            classic.drop_round();
        }
    }
}
