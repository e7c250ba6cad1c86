//! A member's poll loop.

use super::consumer::Consumer;
use super::processor::Processor;
use crate::engine::cluster::Cluster;
use crate::engine::group::lanes::seam::Lanes;
use crate::engine::group::notice::{Death, Notice};
use crate::engine::group::pod_spec::PodSpec;
use crate::engine::group::records::OffsetRange;
use crate::engine::group::shortcut::Reached;
use crate::engine::group::state::{Context, GroupState};
use crate::engine::group::tally::Use;
use crate::engine::group::work::draws::Draws;
use crate::engine::group::work::handler::Handler;
use crate::engine::ids::{MemberId, Rank};
use crate::engine::random;
use crate::scenario::settings::{Client, Commit};
use crate::units::Time;

/// A blocking commit gives up after this long (`default.api.timeout.ms`).
const COMMIT_TIMEOUT: Time = Time::secs(60);
/// During a rebalance, the Java client's heartbeat thread reads answers this often (`retry.backoff.ms`).
const HEARTBEAT_THREAD_PERIOD: Time = Time::millis(100);

#[derive(Clone)]
pub struct PollLoop {
    pub id: MemberId,
    pub rank: Rank,
    pub thread: PollThread,
    pub clock: Time,
    pub last_poll: Time,
    /// How many records the last poll returned.
    pub last_polled: u64,
    pub consumer: Consumer,
    pub processor: Processor,
    /// How fast the member does its own work. At 0 it takes no records.
    pub speed: f64,
    pub is_evicted: bool,
    pub is_stopping: bool,
}

/// What the poll thread is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PollThread {
    /// The thread calls `poll` next, at the time that the member has reached.
    Polling,
    /// The thread waits inside `poll` for records to arrive.
    Idle,
    Lingering {
        until: Time,
    },
    /// The thread waits `commit_time` for a commit, and then goes on with its poll.
    Committing {
        at: Time,
    },
    /// The thread is blocked in a commit that the coordinator cannot take.
    AwaitingCoordinator {
        until: Time,
    },
    /// The thread waits `poll_time` for `poll` to return.
    Returning {
        at: Time,
    },
    /// The thread works through a poll's records, or waits for room in the queue.
    Busy,
    /// The group's records move as a flow, so the thread does not poll.
    Flowing,
    Gone,
}

impl PollLoop {
    pub fn new(id: MemberId, rank: Rank, draws: Draws, spec: &PodSpec, now: Time) -> PollLoop {
        PollLoop {
            id,
            rank,
            thread: PollThread::Polling,
            clock: now,
            last_poll: now,
            last_polled: 0,
            consumer: Consumer::new(id, spec, now),
            processor: Processor::new(Handler::new(id, rank.pod, draws), spec),
            speed: 1.0,
            is_evicted: false,
            is_stopping: false,
        }
    }

    /// Does all that is due up to `horizon`, and returns when the member is next due. Returns `None` if the
    /// loop stops early because the group has something to act on.
    pub fn run(&mut self, horizon: Time, cx: &mut Context<'_>) -> Option<Time> {
        let queued = self.processor.handler().queued();
        let mut is_first_poll = true;
        while !cx.group.has_news() {
            if cx.shared.excess.is_some() {
                return Some(Time::NEVER);
            }
            if cx.spec.shortcuts.exact
                && matches!(self.thread, PollThread::Idle | PollThread::Polling)
                && let Some(turn) =
                    self.take_shortcut(std::mem::take(&mut is_first_poll), horizon, cx)
            {
                return Some(turn);
            }
            let thread_due = self.thread_due(cx.spec, cx.group, &cx.shared.cluster);
            let job_due = self.processor.handler().due();
            let commit_due = self.background_due(cx.spec, cx.group);
            let due = thread_due.min(job_due).min(commit_due);
            // A job that has just queued for a permit or a connection may get it before `due`, so the turn
            // ends.
            if due > horizon || self.processor.handler().queued() > queued {
                return Some(due);
            }
            if due > cx.shared.turn_end && self.processor.handler().meets_others_next(cx.spec) {
                return Some(due);
            }
            self.clock = due;
            let has_more_to_start = match self.thread {
                _ if commit_due == due => {
                    self.consumer.committer_mut().commit_if_due(due, &mut cx.link());
                    false
                }
                _ if job_due <= thread_due => self.processor.resume(due, &mut self.consumer, cx),
                PollThread::Returning { .. } => self.hand_over(),
                _ => self.poll(cx),
            };
            if has_more_to_start {
                let commit_due = self.background_due(cx.spec, cx.group);
                self.dispatch(horizon.max(cx.group.serves_ahead_until).min(commit_due), cx);
            }
        }
        None
    }

    #[inline]
    pub fn due(&self, spec: &PodSpec, group: &GroupState, cluster: &Cluster) -> Time {
        let own = self.thread_due(spec, group, cluster).min(self.background_due(spec, group));
        own.min(self.processor.handler().due())
    }

    /// When the client's background thread next commits.
    #[inline(always)]
    fn background_due(&self, spec: &PodSpec, group: &GroupState) -> Time {
        if spec.commits_in_background
            && group.coordinator.is_available()
            && !matches!(self.thread, PollThread::Gone | PollThread::Flowing)
        {
            self.consumer.committer().due().max(self.clock)
        } else {
            Time::NEVER
        }
    }

    #[inline(always)]
    fn thread_due(&self, spec: &PodSpec, group: &GroupState, cluster: &Cluster) -> Time {
        let until = match self.thread {
            PollThread::Polling => return self.clock,
            PollThread::Committing { at }
            | PollThread::Returning { at }
            | PollThread::AwaitingCoordinator { until: at } => return at,
            PollThread::Busy | PollThread::Flowing | PollThread::Gone => return Time::NEVER,
            PollThread::Lingering { until } => until,
            PollThread::Idle if !group.coordinator.is_available() => Time::NEVER,
            PollThread::Idle if self.is_evicted => self.consumer.committer().due(),
            PollThread::Idle => {
                self.consumer.committer().due().min(group.coordinator.hears_at(self.id))
            }
        };
        if self.room(spec) == 0 || !cluster.is_up() {
            return until.max(self.clock);
        }
        until.min(self.consumer.due()).max(self.clock)
    }

    /// How many more records the poll under way may return.
    #[inline(always)]
    fn room(&self, spec: &PodSpec) -> u64 {
        if spec.paused || self.is_stopping || self.speed == 0.0 {
            return 0;
        }
        self.processor.lanes().room(spec).saturating_sub(self.consumer.polled().len())
    }

    /// One poll, in the Java client's order: group work, commit, records, and the next fetch. Returns whether
    /// the poll has handed records to the application.
    #[inline(always)]
    fn poll(&mut self, cx: &mut Context<'_>) -> bool {
        let now = self.clock;
        let is_new = matches!(self.thread, PollThread::Polling | PollThread::Idle);
        let goes_on = !is_new || self.begin_poll(cx);
        self.last_poll = now;
        if !goes_on {
            return false;
        }
        let lingers_until = match self.thread {
            PollThread::Lingering { until } => until,
            _ => now + cx.spec.linger,
        };
        // A lingering thread wakes for records that may not have arrived yet, so it adopts no orphaned
        // retries.
        if !self.is_stopping && !matches!(self.thread, PollThread::Lingering { .. }) {
            self.consumer.adopt_orphans(&mut cx.group.requeued);
        }
        self.consumer.poll(self.room(cx.spec), now, cx);
        let spec = cx.spec;
        if spec.memory_limit.is_some_and(|limit| self.weigh_the_pod(cx) > limit) {
            cx.group.notices.push(Notice::Dies(self.id, Death::FullPod));
            return false;
        }
        if self.consumer.polled().is_empty() {
            self.last_polled = 0;
            // A thread that lingered or committed missed any interrupt, so it polls again before it goes
            // idle.
            let starts_anew = !is_new && cx.shared.cluster.is_up();
            self.thread = if starts_anew { PollThread::Polling } else { PollThread::Idle };
            return false;
        }
        if now < lingers_until && self.room(spec) > 0 {
            self.thread = PollThread::Lingering { until: lingers_until };
            return false;
        }
        let cost = random::draw(&spec.poll_time, &mut self.processor.handler_mut().draws().stream);
        if cost == Time::ZERO {
            return self.hand_over();
        }
        self.thread = PollThread::Returning { at: now + cost };
        self.spend(Use::Polls, cost, cx);
        false
    }

    /// Does the group work and the commit that begin a poll. Returns whether the poll can look for records at
    /// once.
    #[inline(always)]
    fn begin_poll(&mut self, cx: &mut Context<'_>) -> bool {
        let now = self.clock;
        self.consumer.begin_poll(now, cx);
        if self.do_group_work(cx) {
            return false;
        }
        let cost = cx.spec.blocking_commit();
        let is_available = cx.group.coordinator.is_available();
        if !is_available && self.blocks_on_the_coordinator(cx) {
            self.thread = PollThread::AwaitingCoordinator { until: now + COMMIT_TIMEOUT };
            return false;
        }
        let blocks = cost > Time::ZERO && self.consumer.committer().due() <= now && is_available;
        self.consumer.committer_mut().commit_if_due(now, &mut cx.link());
        if blocks {
            self.thread = PollThread::Committing { at: now + cost };
            self.spend(Use::Commits, cost, cx);
        }
        !blocks
    }

    /// Whether a blocking commit is due, and so must wait for the unavailable coordinator. With all brokers
    /// down that wait is left out: there is nothing to fetch, so no result would show it.
    #[cold]
    fn blocks_on_the_coordinator(&self, cx: &Context<'_>) -> bool {
        cx.shared.cluster.is_up()
            && cx.spec.commits_synchronously()
            && self.consumer.committer().due() <= self.clock
    }

    /// Notes the bytes of messages that the member holds, and returns those of its whole pod.
    #[cold]
    fn weigh_the_pod(&self, cx: &mut Context<'_>) -> f64 {
        let bytes = self.processor.queued_bytes(cx) + self.consumer.bytes(&cx.link());
        cx.group.memory.hold(self.rank, bytes)
    }

    /// Adds the poll thread's `time` to the busy time, except in a pool, where only the workers' time counts.
    #[inline(always)]
    fn spend(&self, what: Use, time: Time, cx: &mut Context<'_>) {
        if self.processor.lanes().queued().is_none() {
            cx.group.tally.spend_on(what, time);
        }
    }

    /// Leaves, rejoins or takes part in a rebalance, if one of those is due. Returns whether it did, which
    /// ends the poll.
    #[inline(always)]
    fn do_group_work(&mut self, cx: &mut Context<'_>) -> bool {
        let leaves = self.is_stopping && self.processor.handler().busy() == 0;
        let is_called = self.is_evicted || cx.group.coordinator.hears_at(self.id) <= self.clock;
        let has_work = leaves || is_called && cx.group.coordinator.is_available();
        if has_work {
            self.answer_the_group(leaves, cx);
        }
        has_work
    }

    #[cold]
    fn answer_the_group(&mut self, leaves: bool, cx: &mut Context<'_>) {
        let commits = !self.revokes_before_committing(cx);
        self.thread = PollThread::Polling;
        self.consumer.pause(&mut cx.link());
        if leaves {
            self.consumer.committer_mut().commit(self.clock, &mut cx.link());
            self.consumer.disconnect(self.clock, &mut cx.link());
            self.thread = PollThread::Gone;
            cx.group.notices.push(Notice::Left(self.id));
        } else if std::mem::take(&mut self.is_evicted) {
            cx.group.coordinator.join(
                self.id,
                self.rank,
                cx.spec.assignor,
                cx.spec.client,
                self.clock,
            );
            cx.group.notices.push(Notice::Answered);
        } else {
            if commits {
                self.consumer.committer_mut().commit(self.clock, &mut cx.link());
            }
            cx.group.coordinator.rejoin(self.id, cx.spec.commit, self.clock);
            cx.group.notices.push(Notice::Answered);
        }
    }

    /// Whether the member gives up partitions without committing them, so that their new owner repeats its
    /// latest work. A cooperative round refuses commits, and the poll that learns of the round's end revokes
    /// at once (`onJoinComplete`). Only a member that is busy with a long poll avoids this: its heartbeat
    /// thread learns of the end first, and its blocking commit then succeeds.
    fn revokes_before_committing(&self, cx: &Context<'_>) -> bool {
        let was_busy =
            self.last_polled > 0 && self.clock - self.last_poll >= HEARTBEAT_THREAD_PERIOD;
        cx.spec.client == Client::Kafka
            && cx.group.coordinator.revokes_at_next_poll(self.id)
            && (matches!(cx.spec.commit, Commit::Every(_)) || !was_busy)
    }

    /// Hands the polled records to the application. Always returns true, because there are records to start
    /// on.
    #[inline(always)]
    fn hand_over(&mut self) -> bool {
        self.thread = PollThread::Busy;
        self.last_polled = self.consumer.polled().len();
        self.processor.lanes_mut().accept(self.consumer.polled_mut());
        true
    }

    #[inline(always)]
    pub fn dispatch(&mut self, horizon: Time, cx: &mut Context<'_>) {
        self.clock = self.processor.dispatch(self.clock, horizon, &mut self.consumer, cx);
        let may_poll = self.processor.settle(cx);
        if may_poll && matches!(self.thread, PollThread::Busy | PollThread::Idle) {
            self.thread = PollThread::Polling;
        }
        if self.processor.has_full_queue(cx) {
            cx.group.notices.push(Notice::Dies(self.id, Death::FullQueue));
        }
    }

    /// Lets the client take a shortcut, if nothing else can disturb the member before `horizon`. Returns the
    /// time of the member's next turn, if the shortcut has to wait for that turn.
    fn take_shortcut(
        &mut self,
        is_first_poll: bool,
        horizon: Time,
        cx: &mut Context<'_>,
    ) -> Option<Time> {
        let is_undisturbed =
            !(self.is_stopping || self.is_evicted || cx.group.requeued.has_orphans())
                && cx.group.coordinator.is_settled()
                && cx.group.coordinator.is_available()
                && self.speed > 0.0
                && self.queued() == 0
                && !cx.shared.shortcuts.is_switched_off;
        if !is_undisturbed {
            return None;
        }
        let is_fresh = is_first_poll || self.thread == PollThread::Idle;
        let handler = self.processor.handler_mut();
        let next_poll =
            match self.consumer.take_shortcut(self.clock, horizon, is_fresh, handler, cx)? {
                Reached::To(next_poll) => next_poll,
                Reached::UntilTurn(turn) => return Some(turn),
            };
        // Completes a pool's earlier jobs that ended during the shortcut.
        while self.processor.handler().due() <= next_poll {
            self.processor.resume(self.processor.handler().due(), &mut self.consumer, cx);
        }
        self.clock = next_poll;
        self.thread = PollThread::Polling;
        None
    }

    /// Goes on with a poll whose first `done` records are finished.
    pub fn take_up_poll(&mut self, done: u64, cx: &mut Context<'_>) {
        self.thread = PollThread::Polling;
        self.last_poll = self.clock;
        if done > 0 && cx.spec.queue.is_none() {
            self.consumer.poll(self.room(cx.spec).saturating_sub(done), self.clock, cx);
        }
        if !self.consumer.polled().is_empty() {
            self.hand_over();
            self.dispatch(self.clock, cx);
        }
    }

    pub fn is_gone(&self) -> bool {
        self.thread == PollThread::Gone
    }

    /// How many records wait for a worker.
    pub fn queued(&self) -> u64 {
        self.processor.lanes().queued().unwrap_or(0)
    }

    /// The records that the member has polled, and has not finished or requeued.
    pub fn records(&self) -> Vec<OffsetRange> {
        let at_work = self.processor.handler().records();
        at_work
            .chain(self.consumer.polled().iter().copied())
            .chain(self.processor.lanes().records())
            .collect()
    }
}
