//! One member of a group: a poll thread, and the workers behind it if it has a queue.

use super::cursor::OffsetRange;
use super::fetcher::Fetcher;
use super::jobs::Jobs;
use super::record_queue::RecordQueue;
use super::{Core, MemberId, Slot};
use crate::engine::Shared;
use crate::engine::min_heap::MinHeap;
use crate::engine::random::{self, Stream};
use crate::scenario::settings::{Commit, CommitOn, Per};
use crate::units::Time;

pub struct Member {
    /// Its pod's ordinal, and its own within the pod.
    pub rank: (usize, usize),
    pub thread: Thread,
    pub clock: Time,
    pub last_poll: Time,
    pub last_commit: Time,
    pub commit_due: Time,
    pub fetcher: Fetcher,
    /// What the last poll returned and the thread has yet to start on or to queue.
    pub batch: RecordQueue,
    /// In a batch, the messages that wait for its end.
    pub held: RecordQueue,
    /// The messages that wait for a worker.
    pub queue: RecordQueue,
    pub jobs: Jobs,
    /// Requeued messages, by when they are due.
    pub retries: MinHeap<(Time, OffsetRange)>,
    pub uncommitted: Vec<Slot>,
    pub partitions: usize,
    pub stream: Stream,
    pub is_paused: bool,
    pub is_evicted: bool,
    pub is_stopping: bool,
    /// Whether it is in the group's list of members that have something to do.
    pub is_awake: bool,
    /// The time of its entry in the queue of turns.
    pub turn_at: Time,
}

/// What the poll thread is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Thread {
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
    /// It works through a poll's messages, or waits for room in the queue.
    Busy,
    Gone,
}

/// Something that the rest of the group must hear of at once.
pub enum Notice {
    Left(MemberId),
    OutOfMemory(MemberId),
}

/// A member, with all that it can touch while it runs.
pub struct Turn<'a> {
    pub id: MemberId,
    pub member: &'a mut Member,
    pub core: &'a mut Core,
    pub shared: &'a mut Shared,
}

impl Member {
    pub fn new(rank: (usize, usize), stream: Stream, commit: Commit, now: Time) -> Member {
        Member {
            rank,
            thread: Thread::Polling,
            clock: now,
            last_poll: now,
            last_commit: now,
            commit_due: if let Commit::Every(interval) = commit { now + interval } else { now },
            fetcher: Fetcher::default(),
            batch: RecordQueue::default(),
            held: RecordQueue::default(),
            queue: RecordQueue::default(),
            jobs: Jobs::default(),
            retries: MinHeap::default(),
            uncommitted: Vec::new(),
            partitions: 0,
            stream,
            is_paused: false,
            is_evicted: false,
            is_stopping: false,
            is_awake: false,
            turn_at: Time::NEVER,
        }
    }

    #[inline]
    pub fn next_time(&self, id: MemberId, core: &Core, is_broker_up: bool) -> Time {
        self.jobs.next_time().min(self.thread_time(id, core, is_broker_up))
    }

    #[inline(always)]
    fn thread_time(&self, id: MemberId, core: &Core, is_broker_up: bool) -> Time {
        let until = match self.thread {
            Thread::Polling => return self.clock,
            Thread::Returning { at } => return at,
            Thread::Busy | Thread::Gone => return Time::NEVER,
            Thread::Lingering { until } => until,
            Thread::Idle if !is_broker_up => Time::NEVER,
            Thread::Idle => {
                let is_timed =
                    matches!(core.rules.commit, Commit::Every(_)) && !self.uncommitted.is_empty();
                let commit = if is_timed { self.commit_due } else { Time::NEVER };
                if self.is_evicted { commit } else { commit.min(core.coordinator.hears_at(id)) }
            }
        };
        if self.room(core) == 0 || !is_broker_up {
            return until.max(self.clock);
        }
        let retry = self.retries.first().map_or(Time::NEVER, |retry| retry.0);
        until.min(retry).min(self.fetcher.next_arrival()).max(self.clock)
    }

    /// How many more messages the poll under way may return.
    #[inline]
    fn room(&self, core: &Core) -> u64 {
        let most = match &core.rules.queue {
            _ if core.rules.paused || self.is_paused || self.is_stopping => 0,
            Some(queue) if queue.demand => {
                core.rules.max_poll_records.min(queue.capacity.saturating_sub(self.queue.len()))
            }
            _ => core.rules.max_poll_records,
        };
        most.saturating_sub(self.batch.len())
    }

    /// What the group's busy time is off by for this member, if it goes no further than `now`.
    pub fn unsettled_time(&self, core: &Core, now: Time) -> i128 {
        let poll = match self.thread {
            Thread::Returning { at } if core.rules.queue.is_none() => now - at,
            _ => Time::ZERO,
        };
        let jobs = self.jobs.iter().map(|job| job.unsettled_time(now));
        jobs.chain([poll]).map(|time| i128::from(time.0)).sum()
    }

    /// Whether it has work in hand that the partition's present owner may read again.
    pub fn holds_moved_messages(&self, id: MemberId, core: &Core) -> bool {
        let may_be_read_again = |piece: &OffsetRange| {
            let cursor = &core.cursors[piece.slot];
            cursor.owner != Some(id)
                && (piece.epoch != OffsetRange::REQUEUED || piece.to > cursor.committed)
        };
        let jobs = self.jobs.iter().filter(|job| job.per == Per::Message).map(|job| &job.piece);
        let waiting =
            [&self.batch, &self.held, &self.queue].into_iter().flat_map(RecordQueue::iter);
        jobs.chain(waiting).chain(self.retries.iter().map(|retry| &retry.1)).any(may_be_read_again)
    }

    /// When it is evicted unless it polls first.
    pub fn deadline(&self, core: &Core) -> Time {
        let is_away = matches!(self.thread, Thread::Busy | Thread::Returning { .. });
        if is_away && !self.is_evicted && !core.rules.is_rocketmq {
            self.last_poll + core.rules.max_poll_interval
        } else {
            Time::NEVER
        }
    }
}

impl Turn<'_> {
    /// Does all that is due up to `horizon`, and returns the member's next time. Returns none if it
    /// stops early, because the group has something to act on.
    pub fn run(&mut self, horizon: Time) -> Option<Time> {
        // Skipping is tried at the first poll and after each idle spell. Between, it would be in vain.
        let mut may_skip = true;
        let queued = self.member.jobs.queued();
        while !self.core.has_news() {
            if self.shared.excess.is_some() {
                return Some(Time::NEVER);
            }
            let is_idle = self.member.thread == Thread::Idle;
            if self.core.rules.has_plain_polls && (is_idle || self.member.thread == Thread::Polling)
            {
                if self.core.rules.grain > 1 {
                    self.poll_bundles(horizon);
                } else if std::mem::take(&mut may_skip) || is_idle {
                    self.skip_ahead(horizon);
                }
            }
            let thread = self.member.thread_time(self.id, self.core, self.shared.is_broker_up);
            let job = self.member.jobs.next_time();
            // A queue that it has joined may serve it before its next time.
            if thread.min(job) > horizon || self.member.jobs.queued() > queued {
                return Some(thread.min(job));
            }
            self.member.clock = thread.min(job);
            if job <= thread {
                self.resume_job(horizon);
            } else if matches!(self.member.thread, Thread::Returning { .. }) {
                self.start_work(horizon);
            } else {
                self.poll(horizon);
            }
        }
        None
    }

    /// One poll, in the Java client's order: group work, commit, records, and the next fetch.
    fn poll(&mut self, horizon: Time) {
        let now = self.member.clock;
        self.member.last_poll = now;
        let lingering =
            if let Thread::Lingering { until } = self.member.thread { Some(until) } else { None };
        if lingering.is_none() {
            if self.do_group_work(now) {
                return;
            }
            self.commit_if_due(now);
        }
        self.take_records(now);
        let (member, rules) = (&mut *self.member, &self.core.rules);
        let until = lingering.unwrap_or(now + rules.linger);
        if member.batch.is_empty() {
            // An offset reset moves the position with no record to show for it.
            let has_commit = lingering.is_some()
                || !member.uncommitted.is_empty() && !matches!(rules.commit, Commit::Every(_));
            member.thread =
                if has_commit && self.shared.is_broker_up { Thread::Polling } else { Thread::Idle };
        } else if now < until && member.room(self.core) > 0 {
            member.thread = Thread::Lingering { until };
        } else {
            match random::draw(&rules.poll_time, &mut member.stream) {
                Time::ZERO => self.start_work(horizon),
                cost => {
                    member.thread = Thread::Returning { at: now + cost };
                    // In a pool, only the workers' time counts.
                    if rules.queue.is_none() {
                        self.core.tally.spend(cost);
                    }
                }
            }
        }
    }

    /// Leaves, rejoins or takes part in a rebalance. Returns whether that was all for this poll.
    #[inline]
    fn do_group_work(&mut self, now: Time) -> bool {
        let member = &*self.member;
        if member.is_stopping && member.jobs.is_empty() {
            self.commit();
            self.member.thread = Thread::Gone;
            self.core.notices.push(Notice::Left(self.id));
            return true;
        }
        if !self.shared.is_broker_up
            || !member.is_evicted && self.core.coordinator.hears_at(self.id) > now
        {
            return false;
        }
        if std::mem::take(&mut self.member.is_evicted) {
            self.core.evicted -= 1;
            self.core.coordinator.join(self.id, self.member.rank, now);
        } else {
            self.commit();
            self.core.coordinator.attend(self.id, self.core.rules.commit, now);
        }
        self.member.thread = Thread::Polling;
        true
    }

    #[inline]
    fn commit_if_due(&mut self, now: Time) {
        if let Commit::Every(interval) = self.core.rules.commit {
            let due = self.member.commit_due;
            if now < due {
                return;
            }
            // With nothing to commit the member was not woken for its timer, which ran on all the same.
            let from = if self.member.uncommitted.is_empty() { due } else { now };
            self.member.commit_due = (now + Time::TICK).next_beat(from, interval);
        }
        self.commit();
    }

    #[inline(always)]
    pub fn commit(&mut self) {
        if !self.shared.is_broker_up {
            return;
        }
        let may_commit = self.core.coordinator.may_commit(self.id);
        let waits =
            self.core.rules.queue.as_ref().is_some_and(|queue| queue.commit_on == CommitOn::Finish);
        while let Some(slot) = self.member.uncommitted.pop() {
            let cursor = &mut self.core.cursors[slot];
            cursor.is_uncommitted = false;
            if may_commit {
                // What was committed under `commit_on = "poll"` stays so, if an event changes that.
                let unfinished = cursor.in_hand.first().filter(|_| waits);
                let offset =
                    unfinished.map_or(cursor.delivered, |first| first.max(cursor.committed));
                assert!(
                    cursor.owner == Some(self.id) && offset >= cursor.committed,
                    "only a reset moves a commit back"
                );
                (cursor.committed, self.member.last_commit) = (offset, self.member.clock);
            } else {
                self.core.refused_commits.insert(slot);
            }
        }
    }

    #[inline]
    pub fn mark_uncommitted(&mut self, slot: Slot) {
        if !std::mem::replace(&mut self.core.cursors[slot].is_uncommitted, true) {
            self.member.uncommitted.push(slot);
        }
    }

    #[inline]
    fn take_records(&mut self, now: Time) {
        if !self.core.orphans.is_empty() && !self.member.is_stopping {
            self.core.orphans.drain(..).for_each(|orphan| self.member.retries.push(orphan));
        }
        let mut room = self.member.room(self.core);
        if room == 0 {
            return;
        }
        while room > 0
            && self.shared.is_broker_up
            && self.member.retries.first().is_some_and(|retry| retry.0 <= now)
        {
            let Some((_, piece)) = self.member.retries.pop() else { break };
            room = room.saturating_sub(piece.len());
            self.core.requeued -= 1;
            self.member.batch.push(piece);
        }
        if self.member.fetcher.buffer.is_empty() && self.shared.is_broker_up {
            self.fetch(now);
        }
        while let Some(piece) = self.member.fetcher.buffer.take(room) {
            room -= piece.len();
            let cursor = &mut self.core.cursors[piece.slot];
            cursor.delivered = piece.to;
            if self.core.rules.queue.is_some() {
                cursor.in_hand.insert(piece.offsets());
            }
            self.mark_uncommitted(piece.slot);
            self.member.batch.push(piece);
        }
        self.member.fetcher.send_if_drained(now);
    }

    fn start_work(&mut self, horizon: Time) {
        self.member.thread = Thread::Busy;
        self.dispatch(horizon);
    }

    /// Starts as many jobs as there are free threads for.
    pub fn dispatch(&mut self, horizon: Time) {
        if self.core.rules.queue.is_some() {
            return self.feed_pool();
        }
        while self.member.jobs.is_empty() && self.shared.excess.is_none() {
            if self.core.rules.is_plain && self.serve_plainly(horizon) {
                continue;
            }
            if let Some(piece) = self.member.batch.take(self.core.rules.bundle) {
                self.start_job(piece);
            } else if self.member.held.is_empty() {
                return self.member.thread = Thread::Polling;
            } else {
                self.start_batch_end();
            }
        }
    }
}
