//! One member of a group, and its poll loop.

use super::client::AnyClient;
use super::client::committer::Committer;
use super::client::seam::Client;
use super::lanes::AnyLanes;
use super::lanes::seam::Lanes;
use super::ledger::End;
use super::records::{OffsetRange, RecordQueue};
use super::route::finish::{MOST_AT_ONCE, finish, finish_each, finish_together};
use super::route::forward::forward;
use super::route::retry_queue::RetryQueue;
use super::rules::Rules;
use super::skip::Skip;
use super::state::{Context, GroupState, Notice};
use super::work::draws::Draws;
use super::work::handler::{Handler, Outcome, Stretch, Task};
use super::work::retry::{self, Verdict};
use super::work::{bundle, service};
use crate::engine::cluster::Cluster;
use crate::engine::excess::Excess;
use crate::engine::ids::{MemberId, Rank, Slot, TopicId};
use crate::engine::random;
use crate::units::Time;

#[derive(Clone)]
pub struct Member {
    id: MemberId,
    rank: Rank,
    thread: PollThread,
    clock: Time,
    last_poll: Time,
    client: AnyClient,
    committer: Committer,
    retries: RetryQueue,
    /// The records of the poll under way.
    polled: RecordQueue,
    lanes: AnyLanes,
    handler: Handler,
    partitions: usize,
    is_evicted: bool,
    is_stopping: bool,
}

/// What the poll thread is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum PollThread {
    /// It polls at the member's clock.
    Polling,
    /// It waits inside a poll for something to arrive.
    Idle,
    Lingering {
        until: Time,
    },
    /// It pays `poll_time`.
    Returning {
        at: Time,
    },
    /// It works through a poll's records, or waits for room in the queue.
    Busy,
    Gone,
}

/// The loop.
impl Member {
    pub fn new(id: MemberId, rank: Rank, draws: Draws, rules: &Rules, now: Time) -> Member {
        Member {
            id,
            rank,
            thread: PollThread::Polling,
            clock: now,
            last_poll: now,
            client: AnyClient::new(rules.client),
            committer: Committer::new(id, rules.commit, now),
            retries: RetryQueue::default(),
            polled: RecordQueue::default(),
            lanes: AnyLanes::new(rules),
            handler: Handler::new(id, rank.pod, draws),
            partitions: 0,
            is_evicted: false,
            is_stopping: false,
        }
    }

    /// Does all that is due up to `horizon`, and returns the member's next time. Returns none if it
    /// stops early, because the group has something to act on.
    pub fn run(&mut self, horizon: Time, cx: &mut Context<'_>) -> Option<Time> {
        let queued = self.handler.queued();
        let mut is_first_poll = true;
        while !cx.group.has_news() {
            if cx.shared.excess.is_some() {
                return Some(Time::NEVER);
            }
            if cx.group.rules.may_skip
                && matches!(self.thread, PollThread::Idle | PollThread::Polling)
            {
                self.skip(std::mem::take(&mut is_first_poll), horizon, cx);
            }
            let thread_due = self.thread_due(cx.group, &cx.shared.cluster);
            let job_due = self.handler.due();
            let due = thread_due.min(job_due);
            // A queue that it has joined may serve it before its next time.
            if due > horizon || self.handler.queued() > queued {
                return Some(due);
            }
            if due > cx.shared.turn_end && self.handler.meets_others_next(&cx.group.rules) {
                return Some(due);
            }
            self.clock = due;
            let has_more_to_start = match self.thread {
                _ if job_due <= thread_due => self.resume_job(cx),
                PollThread::Returning { .. } => self.hand_over(),
                _ => self.poll(cx),
            };
            if has_more_to_start {
                self.dispatch(horizon, cx);
            }
        }
        None
    }

    #[inline]
    pub fn due(&self, group: &GroupState, cluster: &Cluster) -> Time {
        self.handler.due().min(self.thread_due(group, cluster))
    }

    #[inline(always)]
    fn thread_due(&self, group: &GroupState, cluster: &Cluster) -> Time {
        let until = match self.thread {
            PollThread::Polling => return self.clock,
            PollThread::Returning { at } => return at,
            PollThread::Busy | PollThread::Gone => return Time::NEVER,
            PollThread::Lingering { until } => until,
            PollThread::Idle if !cluster.is_up() => Time::NEVER,
            PollThread::Idle if self.is_evicted => self.committer.due(),
            PollThread::Idle => self.committer.due().min(group.coordinator.hears_at(self.id)),
        };
        if self.room(&group.rules) == 0 || !cluster.is_up() {
            return until.max(self.clock);
        }
        until.min(self.retries.due()).min(self.client.due()).max(self.clock)
    }

    /// How many more records the poll under way may return.
    #[inline(always)]
    fn room(&self, rules: &Rules) -> u64 {
        if rules.paused || self.is_stopping {
            return 0;
        }
        self.lanes.room(rules).saturating_sub(self.polled.len())
    }

    /// One poll, in the Java client's order: group work, commit, records, and the next fetch.
    /// Returns whether it has handed records over.
    #[inline(always)]
    fn poll(&mut self, cx: &mut Context<'_>) -> bool {
        let now = self.clock;
        self.last_poll = now;
        let lingers_until = if let PollThread::Lingering { until } = self.thread {
            until
        } else {
            if self.do_group_work(cx) {
                return false;
            }
            self.committer.commit_if_due(now, cx);
            now + cx.group.rules.linger
        };
        self.take_records(cx);
        let rules = &cx.group.rules;
        if self.polled.is_empty() {
            // A reset has taken what it lingered over, so the next poll is a new one.
            let starts_anew =
                matches!(self.thread, PollThread::Lingering { .. }) && cx.shared.cluster.is_up();
            self.thread = if starts_anew { PollThread::Polling } else { PollThread::Idle };
            return false;
        }
        if now < lingers_until && self.room(rules) > 0 {
            self.thread = PollThread::Lingering { until: lingers_until };
            return false;
        }
        let cost = random::draw(&rules.poll_time, &mut self.handler.draws().stream);
        if cost == Time::ZERO {
            return self.hand_over();
        }
        self.thread = PollThread::Returning { at: now + cost };
        // In a pool, only the workers' time counts.
        if self.lanes.queued().is_none() {
            cx.group.tally.spend(cost);
        }
        false
    }

    /// Leaves, rejoins or takes part in a rebalance. Returns whether that was all for this poll.
    #[inline(always)]
    fn do_group_work(&mut self, cx: &mut Context<'_>) -> bool {
        let leaves = self.is_stopping && self.handler.busy() == 0;
        let is_called = self.is_evicted || cx.group.coordinator.hears_at(self.id) <= self.clock;
        let has_work = leaves || is_called && cx.shared.cluster.is_up();
        if has_work {
            self.answer_the_group(leaves, cx);
        }
        has_work
    }

    #[cold]
    fn answer_the_group(&mut self, leaves: bool, cx: &mut Context<'_>) {
        self.thread = PollThread::Polling;
        if leaves {
            self.committer.commit(self.clock, cx);
            self.thread = PollThread::Gone;
            cx.group.notices.push(Notice::Left(self.id));
        } else if std::mem::take(&mut self.is_evicted) {
            cx.group.coordinator.join(self.id, self.rank, self.clock);
        } else {
            self.committer.commit(self.clock, cx);
            cx.group.coordinator.attend(self.id, cx.group.rules.commit, self.clock);
        }
    }

    #[inline(always)]
    fn take_records(&mut self, cx: &mut Context<'_>) {
        let requeued = &mut cx.group.requeued;
        if requeued.has_orphans() && !self.is_stopping {
            self.retries.adopt_orphans(requeued);
        }
        let mut room = self.room(&cx.group.rules);
        if room == 0 {
            return;
        }
        if cx.shared.cluster.is_up() {
            room = self.retries.poll(room, &mut self.polled, self.clock, &mut cx.group.requeued);
        }
        self.client.poll(room, &mut self.polled, &mut self.committer, self.clock, cx);
    }

    /// The poll returns to the application. Returns true, for it has records to start on.
    #[inline(always)]
    fn hand_over(&mut self) -> bool {
        self.thread = PollThread::Busy;
        self.lanes.accept(&mut self.polled);
        true
    }

    /// Goes on with the job that is due, and returns whether that has freed its thread.
    #[inline(always)]
    fn resume_job(&mut self, cx: &mut Context<'_>) -> bool {
        let over = self.handler.resume(self.lanes.batch().as_deref(), self.clock, cx);
        if let Some((task, outcome)) = over {
            self.complete(task, outcome, cx);
        }
        over.is_some()
    }

    /// Starts as many jobs as there are free threads for.
    #[inline(always)]
    fn dispatch(&mut self, horizon: Time, cx: &mut Context<'_>) {
        while cx.shared.excess.is_none() {
            if self.serve_in_line(horizon, cx) {
                continue;
            }
            let Some(task) = self.lanes.next_task(self.handler.busy(), self.clock, cx) else {
                break;
            };
            let over = self.handler.start(task, self.lanes.batch().as_deref(), self.clock, cx);
            if let Some((task, outcome)) = over {
                self.complete(task, outcome, cx);
            }
        }
        let may_poll = self.lanes.settle(self.handler.busy(), &cx.group.rules, &mut cx.group.tally);
        if may_poll && matches!(self.thread, PollThread::Busy | PollThread::Idle) {
            self.thread = PollThread::Polling;
        }
        if self.is_out_of_memory(cx) {
            cx.group.notices.push(Notice::OutOfMemory(self.id));
        }
    }

    /// Works through a range of records with no job for each, where the group's attempts allow it.
    /// Returns whether it did.
    #[inline(always)]
    fn serve_in_line(&mut self, horizon: Time, cx: &mut Context<'_>) -> bool {
        let Some(line) = self.lanes.in_line() else { return false };
        let Some(first) = line.front() else { return false };
        let rules = &cx.group.rules;
        if first.attempt > 0 || !rules.is_self_contained || self.handler.busy() > 0 {
            return false;
        }
        let fresh = if rules.idempotent { service::fresh(first, cx) } else { first.len() };
        if fresh == 0 {
            return false;
        }
        let bundle = bundle::size(first, self.clock, cx);
        let records = if bundle > 1 { bundle } else { fresh.min(MOST_AT_ONCE) };
        let stretch = Stretch { records, bundle };
        if let Some(served) = self.handler.serve_in_line(line, stretch, self.clock, horizon, cx) {
            self.clock = cx.group.finish_times[cx.group.finish_times.len() - 1];
            match self.lanes.batch() {
                Some(batch) => batch.push(served),
                None if bundle > 1 => finish(served, End::Processed, self.clock, cx),
                None => finish_each(served, cx),
            }
            self.acknowledge(&served, cx);
        }
        true
    }

    /// Lets the client take a shortcut, if nothing else can claim the member before `horizon`.
    fn skip(&mut self, is_first_poll: bool, horizon: Time, cx: &mut Context<'_>) {
        let is_undisturbed =
            !(self.is_stopping || self.is_evicted || cx.group.requeued.has_orphans())
                && cx.group.coordinator.is_settled()
                && cx.shared.cluster.is_up()
                && self.queued() == 0;
        let skip = Skip {
            now: self.clock,
            horizon: horizon.min(self.retries.due() - Time::TICK),
            is_fresh: is_first_poll || self.thread == PollThread::Idle,
            partitions: self.partitions,
            handler: &mut self.handler,
            committer: &mut self.committer,
        };
        if is_undisturbed && let Some(next_poll) = self.client.skip(skip, cx) {
            // A pool's earlier jobs have ended meanwhile.
            while self.handler.due() <= next_poll {
                self.clock = self.handler.due();
                self.resume_job(cx);
            }
            self.clock = next_poll;
            self.thread = PollThread::Polling;
        }
    }

    /// Routes the records of a task that is over.
    #[inline(always)]
    fn complete(&mut self, task: Task, outcome: Outcome, cx: &mut Context<'_>) {
        let Task::Records(range) = task else { return self.end_batch(task, outcome, cx) };
        if outcome == Outcome::Failed {
            return self.route_failure(range, range.attempt, cx);
        }
        match self.lanes.batch() {
            // A repeat has no part in the batch, unless it must wait for records before it.
            Some(batch) if outcome == Outcome::Succeeded || !batch.is_empty() => batch.push(range),
            _ => {
                finish(range, End::Processed, self.clock, cx);
                self.acknowledge(&range, cx);
            }
        }
    }

    fn end_batch(&mut self, task: Task, outcome: Outcome, cx: &mut Context<'_>) {
        while let Some(range) = self.lanes.batch().and_then(RecordQueue::pop) {
            if outcome == Outcome::Failed {
                // A requeued batch is made up anew, so each of its records keeps its own count.
                self.route_failure(range, range.attempt.max(task.attempt()), cx);
            } else {
                finish_together(range, self.clock, cx);
            }
        }
        self.lanes.follow(&cx.group.rules);
    }

    #[cold]
    fn route_failure(&mut self, range: OffsetRange, attempt: u64, cx: &mut Context<'_>) {
        match retry::verdict(&cx.group.rules.errors, attempt) {
            Verdict::DeadLetter(topic) => {
                forward(range, topic, self.clock, cx);
                finish(range, End::DeadLettered, self.clock, cx);
            }
            Verdict::Skip => finish(range, End::Skipped, self.clock, cx),
            _ if cx.group.requeued.is_full() => {
                cx.shared.excess = Some(Excess::Requeued(cx.group.rules.index));
            }
            Verdict::RetryAfter(backoff) | Verdict::RequeueFor(backoff) => {
                self.retries.push(range, attempt + 1, self.clock + backoff, &mut cx.group.requeued);
            }
        }
        self.acknowledge(&range, cx);
    }

    /// A batch is acknowledged whole, by the next poll.
    #[inline(always)]
    fn acknowledge(&mut self, range: &OffsetRange, cx: &mut Context<'_>) {
        if self.lanes.batch().is_none() {
            self.client.acknowledge(range, &mut self.committer, self.clock, cx);
        }
    }

    #[inline(always)]
    fn is_out_of_memory(&self, cx: &Context<'_>) -> bool {
        let rules = &cx.group.rules;
        let limit = rules.queue.as_ref().and_then(|queue| queue.memory_limit);
        let (Some(limit), Some(queued)) = (limit, self.lanes.queued()) else { return false };
        let size = |topic: TopicId| cx.shared.cluster.topics[topic].rules.message_size;
        let of_range = |range: &OffsetRange| {
            range.len() as f64 * size(cx.group.ledger.cursor(range.slot).at().topic)
        };
        match rules.topic[..] {
            [topic] => queued.len() as f64 * size(topic) > limit,
            _ => queued.iter().map(of_range).sum::<f64>() > limit,
        }
    }
}

/// What its group asks of it.
impl Member {
    pub fn rank(&self) -> Rank {
        self.rank
    }

    pub fn clock(&self) -> Time {
        self.clock
    }

    pub fn handler(&mut self) -> &mut Handler {
        &mut self.handler
    }

    pub fn last_commit(&self) -> Time {
        self.committer.last_commit()
    }

    pub fn has_partitions(&self) -> bool {
        self.partitions > 0
    }

    pub fn is_gone(&self) -> bool {
        self.thread == PollThread::Gone
    }

    /// Whether it has anything to do without being woken.
    pub fn is_active(&self, group: &GroupState, cluster: &Cluster) -> bool {
        self.thread == PollThread::Busy
            || self.handler.busy() > 0
            || self.due(group, cluster) < Time::NEVER
    }

    /// Whether its next step depends on others: it is to rejoin, or a job waits in a shared queue.
    pub fn depends_on_others(&self) -> bool {
        self.is_evicted || self.handler.queued() > 0
    }

    /// Whether it has work in hand that a partition's present owner may read again.
    pub fn holds_moved_records(&self, group: &GroupState) -> bool {
        let may_be_read_again = |range: &OffsetRange| {
            let is_committed = range.to <= group.ledger.cursor(range.slot).committed();
            group.positions[range.slot].owner() != Some(self.id)
                && !(range.is_requeued() && is_committed)
        };
        self.records().iter().chain(self.retries.iter()).any(may_be_read_again)
    }

    /// How many records wait for a worker.
    pub fn queued(&self) -> u64 {
        self.lanes.queued().map_or(0, RecordQueue::len)
    }

    /// When it is evicted unless it polls first.
    pub fn deadline(&self, rules: &Rules) -> Time {
        let is_away = matches!(self.thread, PollThread::Busy | PollThread::Returning { .. });
        if is_away && !self.is_evicted {
            self.last_poll + self.client.poll_deadline(rules)
        } else {
            Time::NEVER
        }
    }

    /// What the group's busy time is off by for this member, if it goes no further than `now`.
    pub fn unsettled_time(&self, now: Time) -> i128 {
        let poll = match self.thread {
            PollThread::Returning { at } if self.lanes.queued().is_none() => now - at,
            _ => Time::ZERO,
        };
        self.handler.unsettled_time(now) + i128::from(poll.0)
    }

    /// Nothing that it does from here on is before `now`.
    #[inline]
    pub fn advance_clock(&mut self, now: Time) {
        self.clock = self.clock.max(now);
    }

    /// Something has changed at `now`, so if it waits in a poll it looks again.
    pub fn interrupt(&mut self, now: Time) {
        self.advance_clock(now);
        if self.thread == PollThread::Idle {
            self.thread = PollThread::Polling;
        }
    }

    #[inline]
    pub fn offer(&mut self, slot: Slot, group: &mut GroupState, cluster: &Cluster) {
        self.client.offer(slot, group, cluster);
    }

    pub fn assign(&mut self, slot: Slot, group: &mut GroupState) {
        group.positions[slot].assign(self.id);
        self.partitions += 1;
    }

    pub fn revoke(&mut self, slots: &[Slot], now: Time, cx: &mut Context<'_>) {
        let is_between_polls = self.client.revokes_between_polls() && !self.is_gone();
        if is_between_polls {
            self.committer.commit(self.clock, cx);
        }
        let group = &mut *cx.group;
        for &slot in slots {
            group.positions[slot].revoke(self.id, group.ledger.cursor(slot).committed());
        }
        self.partitions -= slots.len();
        self.client.forget_stale(group);
        self.committer.forget_revoked(group);
        if is_between_polls {
            let dropped = self.lanes.discard(&|range| {
                !range.is_requeued() && group.positions[range.slot].owner() != Some(self.id)
            });
            group.drop_records(dropped, now, &mut cx.shared.journal);
        }
    }

    /// The group's offsets have been reset, so it drops what it has not started on.
    pub fn forget_stale(&mut self, now: Time, cx: &mut Context<'_>) {
        let group = &mut *cx.group;
        let is_stale = |range: &OffsetRange| {
            !range.is_requeued() && !group.positions[range.slot].is_source_of(range)
        };
        self.client.forget_stale(group);
        let dropped = [self.polled.extract(&is_stale), self.lanes.discard(&is_stale)].concat();
        group.drop_records(dropped, now, &mut cx.shared.journal);
    }

    pub fn commit_again(&mut self, slot: Slot, group: &mut GroupState) {
        self.committer.mark(slot, group);
    }

    /// The group's settings have changed from the `old` ones.
    pub fn apply(&mut self, old: &Rules, now: Time, cx: &mut Context<'_>) {
        self.lanes.follow(&cx.group.rules);
        if old.service != cx.group.rules.service {
            self.handler.draws().service.start_afresh();
        }
        if old.commit != cx.group.rules.commit {
            self.committer.restart_timer(cx.group.rules.commit, now);
        }
        if old.queue != cx.group.rules.queue && !self.is_gone() {
            self.advance_clock(now);
            self.dispatch(now, cx);
        }
    }

    pub fn evict(&mut self) {
        self.is_evicted = true;
    }

    pub fn ask_to_stop(&mut self) {
        self.is_stopping = true;
    }

    /// Its process is killed, and all that it held is dropped.
    pub fn kill(&mut self, now: Time, cx: &mut Context<'_>) {
        cx.group.tally.correct_busy_time(self.unsettled_time(now));
        cx.group.drop_records(self.records(), now, &mut cx.shared.journal);
        self.handler.abort(cx);
        self.polled = RecordQueue::default();
        self.lanes = AnyLanes::new(&cx.group.rules);
    }

    /// Its process has ended, one way or another.
    pub fn end(&mut self, group: &mut GroupState) {
        self.thread = PollThread::Gone;
        self.is_evicted = false;
        self.retries.abandon(&mut group.requeued);
    }

    /// All that it has polled and not finished or requeued.
    fn records(&self) -> Vec<OffsetRange> {
        self.handler
            .records()
            .chain(self.polled.iter().copied())
            .chain(self.lanes.records())
            .collect()
    }
}
