//! One member of a group, as the group sees it: a poll loop, and the spec of the pod that runs it.

mod consumer;
mod poll_loop;
mod processor;

use std::sync::Arc;

use self::poll_loop::{PollLoop, PollThread};
use super::client::seam::Client;
use super::lanes::seam::Lanes;
use super::pod_spec::PodSpec;
use super::records::OffsetRange;
use super::restores::Disk;
use super::state::{Context, GroupState};
use super::tally::Overrun;
use super::work::draws::Draws;
use super::work::handler::Handler;
use crate::engine::cluster::Cluster;
use crate::engine::ids::{MemberId, PartitionId, Rank, RevisionId, TopicPartition};
use crate::engine::shared::Shared;
use crate::scenario::settings::{Order, PartitionName};
use crate::units::Time;

#[derive(Clone)]
pub struct Member {
    revision: RevisionId,
    spec: Arc<PodSpec>,
    process: PollLoop,
    disk: Disk,
    /// Whether the process uses its named pod's own `service`, if that pod has one.
    takes_own_service: bool,
    /// The partitions that the process does not read while it holds them.
    stalled: Vec<PartitionName>,
}

/// What a member is doing, as its partitions see it.
pub enum Activity {
    Working,
    KeepingOrder,
    Polling,
    AwaitingCoordinator,
    Lingering,
    AwaitingRetries,
    AwaitingRecords,
}

/// What the group reads of a member.
impl Member {
    pub fn revision(&self) -> RevisionId {
        self.revision
    }

    #[inline(always)]
    pub fn spec(&self) -> &Arc<PodSpec> {
        &self.spec
    }

    pub fn rank(&self) -> Rank {
        self.process.rank
    }

    pub fn speed(&self) -> f64 {
        self.process.speed
    }

    /// The member's speed relative to the rest of its group, from both its pod's `speed` and its pod's own
    /// `service`.
    pub fn pace(&self) -> f64 {
        self.process.speed * self.spec.relative_speed
    }

    pub fn has_own_service(&self) -> bool {
        self.takes_own_service
            && self.spec.pod.get(self.rank().ordinal).is_some_and(|pod| pod.service.is_some())
    }

    pub fn stalls_on(&self, at: TopicPartition) -> bool {
        self.stalled
            .iter()
            .any(|&name| name.number == at.partition && self.spec.topic_of(name) == at.topic)
    }

    pub fn disk(&self) -> Disk {
        self.disk
    }

    pub fn clock(&self) -> Time {
        self.process.clock
    }

    pub fn last_commit(&self) -> Time {
        self.process.consumer.committer().last_commit()
    }

    pub fn commit_timer(&self) -> Time {
        self.process.consumer.committer().timer()
    }

    pub fn has_partitions(&self) -> bool {
        self.process.consumer.has_partitions()
    }

    pub fn is_evicted(&self) -> bool {
        self.process.is_evicted
    }

    pub fn is_gone(&self) -> bool {
        self.process.is_gone()
    }

    /// How many records wait for a worker.
    pub fn queued(&self) -> u64 {
        self.process.queued()
    }

    /// When the member next has something to do.
    #[inline]
    pub fn due(&self, group: &GroupState, cluster: &Cluster) -> Time {
        self.process.due(&self.spec, group, cluster)
    }

    /// Whether the member has anything to do without being woken.
    pub fn is_active(&self, group: &GroupState, cluster: &Cluster) -> bool {
        self.process.thread == PollThread::Busy
            || self.process.processor.handler().busy() > 0
            || self.due(group, cluster) < Time::NEVER
    }

    /// Whether the member's next step depends on other members: it must rejoin, or a job waits in a shared
    /// queue.
    pub fn depends_on_others(&self) -> bool {
        self.process.is_evicted || self.process.processor.handler().queued() > 0
    }

    /// Whether the member has work in hand that a partition's present owner may read again.
    pub fn holds_moved_records(&self, group: &GroupState) -> bool {
        let may_be_read_again = |range: &OffsetRange| {
            let is_committed = range.to <= group.ledger.cursor(range.partition).committed();
            group.positions[range.partition].owner() != Some(self.process.id)
                && !(range.is_requeued() && is_committed)
        };
        self.unfinished().any(|range| may_be_read_again(&range))
    }

    /// The records that the member has polled or requeued, and has not finished.
    pub fn unfinished(&self) -> impl Iterator<Item = OffsetRange> {
        self.process.records().into_iter().chain(self.process.consumer.requeued().copied())
    }

    pub fn activity(&self) -> Activity {
        let PollLoop { thread, processor, consumer, .. } = &self.process;
        match thread {
            _ if processor.handler().busy() as u64 >= self.spec.threads() => Activity::Working,
            _ if self.queued() > 0 => Activity::KeepingOrder,
            PollThread::AwaitingCoordinator { .. } => Activity::AwaitingCoordinator,
            PollThread::Lingering { .. } => Activity::Lingering,
            PollThread::Idle if consumer.awaits_only_retries() => Activity::AwaitingRetries,
            PollThread::Idle => Activity::AwaitingRecords,
            PollThread::Committing { .. } | PollThread::Returning { .. }
                if self.spec.queue.is_some() =>
            {
                Activity::Polling
            }
            _ => Activity::Working,
        }
    }

    /// The state of the member's last poll, whose deadline is `now`.
    pub fn overrun(&self, now: Time) -> Overrun {
        Overrun {
            at: now,
            polled: self.process.last_polled,
            left: self.process.records().iter().map(OffsetRange::len).sum(),
            attempt_takes: self.process.processor.handler().longest_attempt(now),
        }
    }

    /// When the member is evicted, unless it polls first.
    pub fn deadline(&self) -> Time {
        let PollLoop { thread, last_poll, consumer, is_evicted, .. } = &self.process;
        if matches!(thread, PollThread::Busy | PollThread::Returning { .. }) && !is_evicted {
            *last_poll + consumer.client().poll_deadline(&self.spec)
        } else {
            Time::NEVER
        }
    }

    /// The nanoseconds to add to the group's busy time, so that it counts this member's work exactly up to
    /// `now`.
    pub fn unsettled_time(&self, now: Time) -> i128 {
        let PollLoop { thread, processor, .. } = &self.process;
        let poll = match *thread {
            PollThread::Committing { at } | PollThread::Returning { at }
                if processor.lanes().queued().is_none() =>
            {
                now - at
            }
            _ => Time::ZERO,
        };
        processor.handler().unsettled_time(now) + i128::from(poll.0)
    }
}

/// What the group does to a member.
impl Member {
    pub fn new(
        id: MemberId,
        rank: Rank,
        disk: Disk,
        (revision, spec): (RevisionId, &Arc<PodSpec>),
        draws: Draws,
        now: Time,
    ) -> Member {
        Member {
            revision,
            spec: Arc::clone(spec),
            process: PollLoop::new(id, rank, draws, spec, now),
            disk,
            takes_own_service: false,
            stalled: Vec::new(),
        }
    }

    /// A named pod's first process has the `speed`, the `service` and the `stalled` of that pod's table.
    pub fn become_the_named_pod(&mut self) {
        let (spec, ordinal) = (Arc::clone(&self.spec), self.rank().ordinal);
        let Some(pod) = spec.pod.get(ordinal) else { return };
        self.set_speed(pod.speed);
        self.stalled.clone_from(&pod.stalled);
        self.takes_own_service = true;
        self.take_spec(&spec);
    }

    /// Switches to `spec`, or to its variant with the named pod's own `service`. Returns the old spec.
    fn take_spec(&mut self, spec: &Arc<PodSpec>) -> Arc<PodSpec> {
        let own = spec.with_own_service(self.rank().ordinal).filter(|_| self.takes_own_service);
        std::mem::replace(&mut self.spec, Arc::clone(own.unwrap_or(spec)))
    }

    /// See [`PollLoop::run`].
    #[inline(always)]
    pub fn run(
        &mut self,
        horizon: Time,
        group: &mut GroupState,
        shared: &mut Shared,
    ) -> Option<Time> {
        self.process.run(horizon, &mut Context { spec: &self.spec, group, shared })
    }

    /// Sets the member's speed. At 0, the member still finishes the records in hand, at its previous speed.
    fn set_speed(&mut self, speed: f64) {
        self.process.speed = speed;
        if speed > 0.0 {
            self.handler().draws().service.set_speed(speed);
        }
    }

    pub fn handler(&mut self) -> &mut Handler {
        self.process.processor.handler_mut()
    }

    /// Moves the member's clock up to `now`, if the clock is earlier.
    #[inline]
    pub fn advance_clock(&mut self, now: Time) {
        self.process.clock = self.process.clock.max(now);
    }

    /// Makes the member poll again if it waits in a poll, because something has changed at `now`.
    pub fn interrupt(&mut self, now: Time) {
        self.advance_clock(now);
        if self.process.thread == PollThread::Idle {
            self.process.thread = PollThread::Polling;
        }
    }

    /// Tells the member that the coordinator has become available or unavailable. A blocked commit is tried
    /// again.
    pub fn hear_of_the_coordinator(&mut self, now: Time) {
        if matches!(self.process.thread, PollThread::AwaitingCoordinator { .. }) {
            self.process.thread = PollThread::Polling;
        }
        self.interrupt(now);
    }

    #[inline]
    pub fn offer(&mut self, partition: PartitionId, group: &mut GroupState, shared: &mut Shared) {
        self.process
            .consumer
            .offer(partition, &mut Context { spec: &self.spec, group, shared }.link());
    }

    pub fn assign(&mut self, partition: PartitionId, group: &mut GroupState, shared: &mut Shared) {
        self.process
            .consumer
            .assign(partition, &mut Context { spec: &self.spec, group, shared }.link());
    }

    pub fn share(&mut self, partitions: usize) {
        self.process.consumer.share(partitions);
    }

    pub fn revoke(
        &mut self,
        partitions: &[PartitionId],
        now: Time,
        group: &mut GroupState,
        shared: &mut Shared,
    ) {
        let is_between_polls =
            self.process.consumer.client().revokes_between_polls() && !self.is_gone();
        let PollLoop { id, clock, consumer, processor, .. } = &mut self.process;
        let cx = &mut Context { spec: &self.spec, group, shared };
        if is_between_polls {
            consumer.committer_mut().commit(*clock, &mut cx.link());
        }
        consumer.revoke(partitions, &mut cx.link());
        // The Parallel Consumer, too, drops what it has queued of a partition that is revoked.
        if is_between_polls || self.spec.order() != Order::Unordered {
            let has_moved = |range: &OffsetRange| {
                !range.is_requeued() && group.positions[range.partition].owner() != Some(*id)
            };
            let dropped = processor.lanes_mut().discard(&has_moved);
            group.drop_records(dropped, now, &mut shared.journal);
        }
    }

    /// A barrier has moved, so the client drops the records that it may not return any more.
    pub fn forget_fetched(&mut self, group: &mut GroupState, shared: &mut Shared) {
        self.process.consumer.forget_stale(&Context { spec: &self.spec, group, shared }.link());
    }

    /// The group's offsets have been reset, so the member drops what it has not started on.
    pub fn forget_stale(&mut self, now: Time, group: &mut GroupState, shared: &mut Shared) {
        self.forget_fetched(group, shared);
        let PollLoop { consumer, processor, .. } = &mut self.process;
        let is_stale = |range: &OffsetRange| {
            !range.is_requeued() && !group.positions[range.partition].is_source_of(range)
        };
        let mut dropped = consumer.polled_mut().extract(&is_stale);
        dropped.extend(processor.lanes_mut().discard(&is_stale));
        group.drop_records(dropped, now, &mut shared.journal);
    }

    pub fn restart_commit_timer(&mut self, now: Time) {
        self.process.consumer.committer_mut().restart_timer(&self.spec, now);
    }

    /// Makes the member's next commit include this partition.
    pub fn commit_again(
        &mut self,
        partition: PartitionId,
        group: &mut GroupState,
        shared: &mut Shared,
    ) {
        self.process
            .consumer
            .committer_mut()
            .mark(partition, &mut Context { spec: &self.spec, group, shared }.link());
    }

    /// Applies what an event's `set` has changed, also to work that is under way.
    pub fn apply(
        &mut self,
        spec: &Arc<PodSpec>,
        now: Time,
        group: &mut GroupState,
        shared: &mut Shared,
    ) {
        let Rank { ordinal, pod, .. } = self.rank();
        if let (Some(before), Some(named)) = (self.spec.pod.get(ordinal), spec.pod.get(ordinal)) {
            self.takes_own_service |= before.service != named.service;
            if before.stalled != named.stalled {
                self.stalled.clone_from(&named.stalled);
            }
        }
        let old = self.take_spec(spec);
        let spec = &Arc::clone(&self.spec);
        self.process.processor.lanes_mut().follow(spec);
        if old.service != spec.service {
            self.handler().draws().service.start_afresh();
        }
        if spec.speed_of(ordinal) != old.speed_of(ordinal) {
            self.set_speed(spec.speed_of(ordinal));
        }
        if old.commit != spec.commit {
            self.restart_commit_timer(now);
        }
        if self.is_gone() {
            return;
        }
        group.limits.set_for_pod(pod, spec);
        if old.queue != spec.queue {
            self.advance_clock(now);
            self.process.dispatch(now, &mut Context { spec, group, shared });
        }
    }

    /// Stops the poll loop, so that a flow can take over. Returns the records in hand, which the flow must
    /// finish.
    pub fn stop_polling(
        &mut self,
        now: Time,
        group: &mut GroupState,
        shared: &mut Shared,
    ) -> Vec<OffsetRange> {
        if self.is_gone() {
            return Vec::new();
        }
        group.tally.correct_busy_time(self.unsettled_time(now));
        let in_hand = self.process.records();
        let cx = &mut Context { spec: &self.spec, group, shared };
        self.process.processor.abort(cx);
        self.process.consumer.reconnect(&mut cx.link());
        self.process.thread = PollThread::Flowing;
        in_hand
    }

    /// Restarts the poll loop after a flow, in a poll whose first `done` records are finished.
    pub fn poll_again(
        &mut self,
        done: u64,
        now: Time,
        group: &mut GroupState,
        shared: &mut Shared,
    ) {
        if !self.is_gone() {
            self.advance_clock(now);
            self.process.take_up_poll(done, &mut Context { spec: &self.spec, group, shared });
        }
    }

    pub fn evict(&mut self) {
        self.process.is_evicted = true;
    }

    pub fn ask_to_stop(&mut self) {
        self.process.is_stopping = true;
    }

    /// The member's process is killed, and all that it held is dropped.
    pub fn kill(&mut self, now: Time, group: &mut GroupState, shared: &mut Shared) {
        group.tally.correct_busy_time(self.unsettled_time(now));
        group.drop_records(self.process.records(), now, &mut shared.journal);
        let cx = &mut Context { spec: &self.spec, group, shared };
        self.process.processor.abort(cx);
        self.process.consumer.disconnect(now, &mut cx.link());
    }

    /// The member's process has ended, one way or another.
    pub fn end(&mut self, group: &mut GroupState) {
        self.process.thread = PollThread::Gone;
        self.process.is_evicted = false;
        group.memory.release(self.rank());
        self.process.consumer.close(&mut group.requeued);
    }
}
