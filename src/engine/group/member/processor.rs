//! A member's application: it starts jobs on polled records, and routes each record when its job ends.

use super::consumer::Consumer;
use crate::engine::excess::Excess;
use crate::engine::group::lanes::AnyLanes;
use crate::engine::group::lanes::seam::{Lanes, Lookup};
use crate::engine::group::ledger::End;
use crate::engine::group::pod_spec::PodSpec;
use crate::engine::group::records::{OffsetRange, RecordQueue};
use crate::engine::group::route::finish::{MOST_AT_ONCE, finish, finish_each, finish_together};
use crate::engine::group::route::forward::forward;
use crate::engine::group::state::Context;
use crate::engine::group::tally::Use;
use crate::engine::group::work::handler::{Ending, Handler, InlineRun};
use crate::engine::group::work::retry::{self, Verdict};
use crate::engine::group::work::task::Task;
use crate::engine::group::work::{bundle, service};
use crate::engine::ids::TopicId;
use crate::engine::keys::Key;
use crate::scenario::values::Output;
use crate::units::Time;

#[derive(Clone)]
pub struct Processor {
    lanes: AnyLanes,
    handler: Handler,
    /// The time of the last record's blocking commit, which the next record must wait for. After a poll's
    /// last record, the next poll waits instead.
    commit_time: Time,
}

/// Answers the lanes' questions about bundles and keys, at one moment.
struct RecordsAt<'a> {
    now: Time,
    cx: &'a Context<'a>,
}

impl Lookup for RecordsAt<'_> {
    #[inline(always)]
    fn bundle(&self, records: &OffsetRange) -> u64 {
        bundle::size(records, self.now, self.cx)
    }

    fn key(&self, records: &OffsetRange) -> Key {
        let at = self.cx.group.ledger.cursor(records.partition).at();
        self.cx.shared.cluster.topics[at.topic].key_of(at.partition, records.from)
    }
}

impl Processor {
    pub fn new(handler: Handler, spec: &PodSpec) -> Processor {
        Processor { lanes: AnyLanes::new(spec), handler, commit_time: Time::ZERO }
    }

    #[inline(always)]
    pub fn lanes(&self) -> &AnyLanes {
        &self.lanes
    }

    #[inline(always)]
    pub fn lanes_mut(&mut self) -> &mut AnyLanes {
        &mut self.lanes
    }

    #[inline(always)]
    pub fn handler(&self) -> &Handler {
        &self.handler
    }

    #[inline(always)]
    pub fn handler_mut(&mut self) -> &mut Handler {
        &mut self.handler
    }

    /// Goes on with the job that is due, and returns whether that has freed its thread.
    #[inline(always)]
    pub fn resume(&mut self, now: Time, consumer: &mut Consumer, cx: &mut Context<'_>) -> bool {
        let over = self.handler.resume(self.lanes.batch().as_deref(), now, cx);
        if let Some((task, ending)) = over {
            self.complete(task, ending, now, consumer, cx);
        }
        over.is_some()
    }

    /// Starts a job on each free thread. Returns the time reached, which is after `now` if records were
    /// served in line.
    #[inline(always)]
    pub fn dispatch(
        &mut self,
        mut now: Time,
        horizon: Time,
        consumer: &mut Consumer,
        cx: &mut Context<'_>,
    ) -> Time {
        while cx.shared.excess.is_none() {
            if let Some(later) = self.serve_in_line(now, horizon, consumer, cx) {
                now = later;
                continue;
            }
            let wait = std::mem::take(&mut self.commit_time);
            let Some(task) = self.next_task(now, cx) else { break };
            if wait > Time::ZERO {
                cx.group.tally.spend_on(Use::Commits, wait);
                self.handler.start_at(task, now + wait);
                continue;
            }
            let over = self.handler.start(task, self.lanes.batch().as_deref(), now, cx);
            if let Some((task, ending)) = over {
                self.complete(task, ending, now, consumer, cx);
            }
        }
        now
    }

    #[inline(always)]
    fn next_task(&mut self, now: Time, cx: &mut Context<'_>) -> Option<Task> {
        if self.handler.has_made_calls() && self.handler.busy() == 0 {
            // A shortcut has made the calls for these records one by one, so the records cannot be bundled.
            return self.lanes.in_line()?.take(1).map(Task::Records);
        }
        let task = self.lanes.next_task(self.handler.busy(), cx.spec, &RecordsAt { now, cx });
        if self.lanes.is_overfull() {
            cx.shared.excess = Some(Excess::SetAside(cx.spec.group_id));
        }
        task
    }

    /// See [`Lanes::settle`].
    #[inline(always)]
    pub fn settle(&mut self, cx: &mut Context<'_>) -> bool {
        self.lanes.settle(self.handler.busy(), cx.spec, &mut cx.group.tally)
    }

    #[inline(always)]
    pub fn has_full_queue(&self, cx: &Context<'_>) -> bool {
        let limit = cx.spec.queue.as_ref().and_then(|queue| queue.memory_limit);
        limit.is_some_and(|limit| self.queued_bytes(cx) > limit)
    }

    /// The bytes of the records that wait for a worker.
    pub fn queued_bytes(&self, cx: &Context<'_>) -> f64 {
        let size = |topic: TopicId| cx.shared.cluster.topics[topic].rules.message_size;
        let of_range = |range: &OffsetRange| {
            range.len() as f64 * size(cx.group.ledger.cursor(range.partition).at().topic)
        };
        match cx.spec.topic[..] {
            [topic] => self.lanes.queued().unwrap_or(0) as f64 * size(topic),
            _ => self.lanes.queued_records().iter().map(of_range).sum(),
        }
    }

    /// Drops all jobs and waiting records, when the process dies or a flow takes over.
    pub fn abort(&mut self, cx: &mut Context<'_>) {
        self.handler.abort(cx);
        self.lanes = AnyLanes::new(cx.spec);
    }

    /// Serves a range of records back to back, with no job for each record, if attempts need nothing but
    /// their thread. Returns the time reached, or `None` if the records need jobs.
    #[inline(always)]
    fn serve_in_line(
        &mut self,
        now: Time,
        horizon: Time,
        consumer: &mut Consumer,
        cx: &mut Context<'_>,
    ) -> Option<Time> {
        let line = self.lanes.in_line()?;
        let first = line.front()?;
        let spec = cx.spec;
        if first.attempt > 0 || !spec.is_self_contained || self.handler.busy() > 0 {
            return None;
        }
        let fresh = if spec.idempotent { service::fresh(first, cx) } else { first.len() };
        if fresh == 0 {
            return None;
        }
        let bundle = bundle::size(first, now, cx);
        let records = if bundle > 1 { bundle } else { fresh.min(MOST_AT_ONCE) };
        let stretch = InlineRun { records, bundle };
        let Some(served) = self.handler.serve_in_line(line, stretch, now, horizon, cx) else {
            return Some(now);
        };
        let now = cx.group.finish_times[cx.group.finish_times.len() - 1];
        match self.lanes.batch() {
            Some(batch) => batch.push(served),
            None if bundle > 1 => finish(served, End::Processed, now, cx),
            None => finish_each(served, cx),
        }
        self.acknowledge(&served, now, consumer, cx);
        Some(now)
    }

    /// Routes the records of a task that is over.
    #[inline(always)]
    fn complete(
        &mut self,
        task: Task,
        ending: Ending,
        now: Time,
        consumer: &mut Consumer,
        cx: &mut Context<'_>,
    ) {
        let Task::Records(range) = task else {
            self.end_batch(task, ending, now, consumer, cx);
            return;
        };
        self.lanes.finish(&range);
        if ending == Ending::Failed {
            route_failure(range, range.attempt, now, consumer, cx);
            self.acknowledge(&range, now, consumer, cx);
            return;
        }
        match self.lanes.batch() {
            // A recognised duplicate stays out of the batch, unless it must wait for earlier records.
            Some(batch) if ending == Ending::Succeeded || !batch.is_empty() => batch.push(range),
            _ => {
                finish(range, End::Processed, now, cx);
                self.acknowledge(&range, now, consumer, cx);
            }
        }
    }

    fn end_batch(
        &mut self,
        task: Task,
        ending: Ending,
        now: Time,
        consumer: &mut Consumer,
        cx: &mut Context<'_>,
    ) {
        while let Some(range) = self.lanes.batch().and_then(RecordQueue::pop) {
            if ending == Ending::Failed {
                // Requeued records come back in other batches, so each record keeps its own count of
                // attempts.
                route_failure(range, range.attempt.max(task.attempt()), now, consumer, cx);
            } else {
                finish_together(range, now, cx);
            }
        }
        self.lanes.follow(cx.spec);
    }

    /// Acknowledges records that are not in a batch. A batch is acknowledged whole, by the next poll.
    #[inline(always)]
    fn acknowledge(
        &mut self,
        range: &OffsetRange,
        now: Time,
        consumer: &mut Consumer,
        cx: &mut Context<'_>,
    ) {
        if self.lanes.batch().is_none() {
            consumer.acknowledge(range, now, &mut cx.link());
            if cx.spec.blocks_after_each() {
                self.commit_time = cx.spec.commit_time;
            }
        }
    }
}

#[cold]
fn route_failure(
    range: OffsetRange,
    attempt: u64,
    now: Time,
    consumer: &mut Consumer,
    cx: &mut Context<'_>,
) {
    match retry::verdict(&cx.spec.errors, attempt) {
        Verdict::DeadLetter(topic) => {
            forward(range, Output::one_for_one(topic), now, None, cx);
            finish(range, End::DeadLettered, now, cx);
        }
        Verdict::Skip => finish(range, End::Skipped, now, cx),
        _ if cx.group.requeued.is_full() => {
            cx.shared.excess = Some(Excess::Requeued(cx.spec.group_id));
        }
        Verdict::RetryAfter(backoff) | Verdict::RequeueFor(backoff) => {
            consumer.requeue(range, attempt + 1, now + backoff, &mut cx.group.requeued);
        }
    }
}
