//! A consumer group. The rest of the engine reaches its parts only through [`Group`].

mod client;
mod coordinator;
mod events;
mod fleet;
mod flow;
mod flowing;
mod hold;
mod lanes;
pub mod ledger;
mod member;
mod membership;
mod memory;
mod notice;
mod obstacles;
pub mod offsets;
mod pod_bounds;
mod pod_spec;
mod records;
mod restores;
mod revisions;
mod rollout;
mod roster;
mod route;
mod rules;
mod shares;
mod shortcut;
mod state;
pub mod tally;
mod work;

pub use self::client::barrier::Obstacle;
pub use self::hold::Hold;
pub use self::work::limits::LimitWaits;

use self::fleet::Fleet;
use self::flow::Flow;
use self::hold::Holds;
use self::ledger::{Ledger, Losses};
use self::membership::Membership;
pub use self::pod_spec::PodSpec;
pub use self::revisions::PodSettings;
use self::revisions::Revisions;
use self::roster::Roster;
use self::rules::Rules;
use self::state::GroupState;
use self::tally::Tally;
use super::cluster::Cluster;
use super::downstream::{CallEnd, Caller};
use super::ids::{GroupId, MemberId, PartitionId, TopicId, TopicPartition};
use super::random::{self, Stream};
use super::shared::Shared;
use crate::scenario::settings::Settings;
use crate::units::Time;

#[derive(Clone)]
pub struct Group {
    state: GroupState,
    membership: Membership,
    has_started: bool,
    flow: Option<Flow>,
    /// The random stream that the next flow draws from.
    flow_stream: Stream,
}

/// The pod that owns a partition.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OwningPod {
    pub ordinal: usize,
    /// See [`Member::pace`](member::Member::pace).
    pub speed: f64,
}

impl Group {
    pub fn new(index: GroupId, settings: &Settings, has_transit: bool) -> Group {
        let rules = Rules::new(index, settings);
        let spec = PodSpec::new(index, settings);
        let ledger = Ledger::new(&rules.name, spec.shared_work.is_some(), has_transit, settings);
        let mut state = GroupState::new(rules, ledger, settings.downstream.len());
        state.limits.set_for_group(spec.limit);
        let roster = Roster::new(Revisions::new(spec), settings.seed);
        let flow_stream = random::stream(settings.seed, &["group", &state.rules.name, "flow"]);
        Group {
            membership: Membership::new(state.rules.consumers, roster),
            state,
            has_started: false,
            flow: None,
            flow_stream,
        }
    }
}

/// What the rest of the engine reads.
impl Group {
    pub fn rules(&self) -> &Rules {
        &self.state.rules
    }

    /// The spec that a new pod gets. Outside a deploy, every pod but a canary has it.
    pub fn spec(&self) -> &PodSpec {
        self.revisions().template()
    }

    pub fn revisions(&self) -> &Revisions {
        self.roster().revisions()
    }

    /// How many fetches the group's quota has refused.
    pub fn throttled_fetches(&self) -> u64 {
        self.state.quota.throttled
    }

    pub fn ledger(&self) -> &Ledger {
        &self.state.ledger
    }

    pub fn tally(&self) -> &Tally {
        &self.state.tally
    }

    pub fn fleet(&self) -> &Fleet {
        self.membership.fleet()
    }

    pub fn roster(&self) -> &Roster {
        self.membership.roster()
    }

    /// The pod whose member owns the partition.
    pub fn owner_of(&self, partition: PartitionId) -> Option<OwningPod> {
        let member = self.roster().member(self.state.positions[partition].owner()?);
        Some(OwningPod { ordinal: member.rank().ordinal, speed: member.pace() })
    }

    /// A partition's owner, or in a share group, its only reader.
    pub fn sole_reader_of(&self, partition: PartitionId) -> Option<MemberId> {
        self.state.positions[partition].owner().or_else(|| {
            match self.state.shares.readers(partition) {
                &[reader] => Some(reader),
                _ => None,
            }
        })
    }

    /// Whether the partition goes unread for now, so that faster members would not help.
    pub fn is_stopped_on(&self, at: TopicPartition, cluster: &Cluster) -> bool {
        let partition = self.ledger().partitions_of(at.topic)[at.partition];
        let is_stuck = |id: MemberId| self.roster().member(id).speed() == 0.0;
        self.holds(cluster).of(partition).is_a_stop()
            || self.sole_reader_of(partition).is_some_and(is_stuck)
    }

    /// Whether no rebalance is under way.
    pub fn is_settled(&self) -> bool {
        self.state.coordinator.is_settled()
    }

    /// False before the group starts, and once the group has an offset to stop at.
    pub fn reads_new_messages(&self) -> bool {
        self.has_started && !self.ledger().has_fixed_stop()
    }

    pub fn has_started(&self) -> bool {
        self.has_started
    }

    /// The nanoseconds for which threads have been in use.
    pub fn busy_time(&self, now: Time) -> i128 {
        self.state.tally.busy_time() + self.roster().unsettled_time(now)
    }

    pub fn time_at_limits(&self) -> LimitWaits {
        self.state.limits.waited()
    }

    pub fn holds(&self, cluster: &Cluster) -> Holds<'_> {
        Holds::new(&self.state, self.roster(), cluster)
    }

    pub fn read_gauges(&mut self, now: Time, cluster: &Cluster) {
        self.state.ledger.read_gauges(now, cluster);
    }

    pub fn set_losses(&mut self, losses: Losses, now: Time) {
        self.state.ledger.set_losses(losses, now);
    }

    pub fn audit_positions(&self, cluster: &Cluster) {
        for (position, cursor) in self.state.positions.iter().zip(self.ledger().cursors()) {
            let end = cluster.log(cursor.at()).end();
            let offsets = [cursor.committed(), position.delivered(), position.fetched(), end];
            assert!(
                offsets.is_sorted(),
                "offsets are written, fetched, delivered and committed in that order"
            );
        }
    }
}

/// What the scheduler asks of a group.
impl Group {
    /// Whether the group's members must take turns in time order, in a window that ends at `horizon`.
    pub fn takes_turns(&self, horizon: Time) -> bool {
        self.has_started
            && (self.revisions().in_use().any(PodSpec::is_coupled) || self.is_unsettled(horizon))
    }

    /// Whether the group's members need a turn only to make a call or to ask for a permit.
    pub fn meets_only_in_queues(&self, horizon: Time) -> bool {
        self.revisions().in_use().all(|spec| spec.meets_only_in_queues)
            && !self.is_unsettled(horizon)
    }

    fn is_unsettled(&self, horizon: Time) -> bool {
        self.roster().must_take_turns()
            || self.fleet().may_change_by(horizon)
            || !self.state.coordinator.is_settled()
            || self.state.restores.due() <= horizon
    }

    pub fn set_deep(&mut self, is_deep: bool) {
        self.state.is_deep = is_deep;
    }

    /// Tells the group that messages have been appended to these partitions of `topic`.
    pub fn hear_of(&mut self, topic: TopicId, numbers: &[usize], shared: &mut Shared) {
        for &number in numbers {
            if let Some(&partition) = self.state.ledger.partitions_of(topic).get(number) {
                self.state.ledger.mark_behind(partition);
                self.membership.roster_mut().offer(partition, &mut self.state, shared);
            }
        }
    }

    /// Runs each member up to `horizon` on its own.
    pub fn run_ahead(&mut self, now: Time, horizon: Time, shared: &mut Shared) {
        if let Some(flow) = &mut self.flow {
            return flow.run(now, self.membership.roster(), &mut self.state, shared);
        }
        for index in 0..self.roster().awake().len() {
            self.run_member(self.roster().awake()[index], horizon, shared);
        }
    }

    /// Runs one member up to `horizon`, and returns when that member is next due.
    #[inline]
    pub fn run_member(&mut self, id: MemberId, horizon: Time, shared: &mut Shared) -> Time {
        if let Some(due) =
            self.membership.roster_mut().member_mut(id).run(horizon, &mut self.state, shared)
        {
            return due;
        }
        self.act_on_news(self.roster().member(id).clock(), shared);
        self.roster().member(id).due(&self.state, &shared.cluster)
    }

    /// Spends the member's turn in its call shortcut, which wakes no other member. Returns the time of the
    /// member's next turn, or `None` if the poll loop must take this turn.
    #[inline(always)]
    pub fn run_shortcut(&mut self, id: MemberId, shared: &mut Shared) -> Option<Time> {
        self.state.call_shortcuts.run(id, shared)
    }

    /// Begins a window of turns, so that [`Group::next_woken`] returns every member that is awake. Up to
    /// `undisturbed_until`, nothing outside the group changes the group or reads its state.
    pub fn begin_turns(&mut self, undisturbed_until: Time) {
        // A member that serves alone may run ahead, because a rebalance reaches it only at its next poll.
        let is_alone =
            self.revisions().in_use().all(PodSpec::serves_alone) && !self.roster().has_overlap();
        self.state.serves_ahead_until = if is_alone { undisturbed_until } else { Time::ZERO };
        self.membership.roster_mut().wake_again();
    }

    /// A member that has been given something to do at `now`, and when it is due.
    #[inline(always)]
    pub fn next_woken(&mut self, now: Time, cluster: &Cluster) -> Option<(MemberId, Time)> {
        let id = self.membership.roster_mut().next_woken()?;
        let member = self.membership.roster_mut().member_mut(id);
        member.advance_clock(now);
        Some((id, member.due(&self.state, cluster)))
    }

    /// When a job that waits for a permit may next get one.
    #[inline]
    pub fn permits_due(&self) -> Time {
        self.state.limits.due()
    }

    pub fn grant_permits(&mut self, now: Time) {
        while let Some(attempt) = self.state.limits.next(now) {
            self.membership.roster_mut().wake(attempt.member).handler().admit(attempt.job, now);
        }
    }

    /// Tells the `caller` that its queued call has got a connection, or has timed out.
    pub fn answer(&mut self, caller: Caller, answer: CallEnd) {
        self.membership.roster_mut().wake(caller.member).handler().answer(caller.job, answer);
    }

    /// When the coordinator, the pods or a restore next need [`Group::control`].
    #[inline]
    pub fn control_due(&self) -> Time {
        self.state.coordinator.due().min(self.fleet().due()).min(self.state.restores.due())
    }

    pub fn control(&mut self, now: Time, shared: &mut Shared) {
        self.membership.reconcile(self.rules().startup, now, &mut self.state);
        self.state.coordinator.tick(now);
        self.end_restores(now, shared);
        self.act_on_news(now, shared);
    }

    /// Kills the pods and evicts the members that are past their deadlines. Returns the earliest time at
    /// which another deadline could pass.
    pub fn end_window(&mut self, now: Time, shared: &mut Shared) -> Time {
        let next_kill = self.membership.end_grace(now, &mut self.state, shared);
        let deadlines = self.membership.roster_mut().end_window(now, &self.state, &shared.cluster);
        for id in deadlines.overdue {
            self.membership.evict(id, now, &mut self.state, shared);
        }
        deadlines.next.min(next_kill)
    }

    fn act_on_news(&mut self, now: Time, shared: &mut Shared) {
        self.membership.act_on_news(now, &mut self.state, shared);
    }
}
