//! One thread's work on a message, or on the end of a batch: pacing, service and retries.

use std::cmp::Ordering;

use rand::RngExt;

use super::cursor::OffsetRange;
use super::limits::Attempt;
use super::member::Turn;
use super::retry::{self, Verdict};
use super::tally::End;
use crate::engine::downstream::Reply;
use crate::engine::excess::{self, Excess};
use crate::engine::random;
use crate::scenario::settings::{Per, Retry};
use crate::units::Time;

#[derive(Clone, Copy)]
pub struct Job {
    /// When its stage ends.
    pub at: Time,
    /// For the end of a batch, only `attempt` counts: the messages are the member's `held` ones.
    pub piece: OffsetRange,
    pub per: Per,
    pub stage: Stage,
    /// When this attempt began.
    began: Time,
    /// The downstream that it is calling, and since when.
    pub call: (usize, Time),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// It waits to ask the limits for a permit.
    BackingOff,
    /// It has its permit, or is in the queue for one.
    Paced,
    Serving,
    /// It only recognises a message that is already finished.
    Recognising,
    /// It is in a downstream's queue.
    Connecting,
    Calling(Reply),
    Failing,
}

impl Job {
    fn new(piece: OffsetRange, per: Per, stage: Stage, now: Time) -> Job {
        Job { at: now, piece, per, stage, began: now, call: (0, now) }
    }

    /// A message whose service ends at `at`.
    pub fn serving(piece: OffsetRange, began: Time, at: Time) -> Job {
        Job { at, ..Job::new(piece, Per::Message, Stage::Serving, began) }
    }

    /// What the group's busy time is off by for this job, if it goes no further than `now`. A stage
    /// of known length is counted when it begins, and a call when it ends.
    pub fn unsettled_time(&self, now: Time) -> Time {
        match self.stage {
            Stage::Paced => Time::ZERO,
            Stage::Connecting | Stage::Calling(_) => now - self.call.1,
            Stage::BackingOff | Stage::Serving | Stage::Recognising | Stage::Failing => {
                now - self.at
            }
        }
    }
}

impl Ord for Job {
    fn cmp(&self, other: &Job) -> Ordering {
        let order = |job: &Job| (job.at, job.piece.slot, job.piece.from);
        order(self).cmp(&order(other))
    }
}

impl PartialOrd for Job {
    fn partial_cmp(&self, other: &Job) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Job {
    fn eq(&self, other: &Job) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Job {}

impl Turn<'_> {
    #[inline(always)]
    pub fn start_job(&mut self, piece: OffsetRange) {
        self.advance(Job::new(piece, Per::Message, Stage::BackingOff, self.member.clock));
    }

    pub fn start_batch_end(&mut self) {
        let now = self.member.clock;
        let attempts = self.member.held.iter().map(|piece| piece.attempt);
        let attempt =
            attempts.min().filter(|_| self.core.rules.errors.retry == Retry::Requeue).unwrap_or(0);
        let piece = OffsetRange { epoch: OffsetRange::REQUEUED, attempt, ..OffsetRange::default() };
        self.advance(Job::new(piece, Per::Batch, Stage::Paced, now));
    }

    /// Goes on with the job that is due.
    #[inline]
    pub fn resume_job(&mut self, horizon: Time) {
        let Some(job) = self.member.jobs.pop() else { return };
        let others = self.member.jobs.len();
        self.advance(job);
        if self.member.jobs.len() == others {
            self.dispatch(horizon);
        }
    }

    /// Takes a job through its stages until one of them takes time, or the job is done.
    ///
    /// The stages follow in their usual order and the rare ones get copies, so that the job stays in
    /// registers.
    #[inline(always)]
    fn advance(&mut self, mut job: Job) {
        let now = self.member.clock;
        while job.at <= now {
            if job.stage == Stage::BackingOff {
                job.stage = Stage::Paced;
                if self.core.limits.are_set() && !self.ask_for_permit(job.piece.len(), now) {
                    return self.enqueue(job);
                }
            }
            if job.stage == Stage::Paced {
                job.began = now;
                (job.at, job.stage) = self.begin(&job, now);
            }
            if job.at > now {
                break;
            }
            let is_done = match job.stage {
                Stage::Serving => !self.call_after(&mut job, None, now),
                Stage::Calling(reply) => {
                    self.hear_reply(job.call, reply, now);
                    let previous = Some(job.call.0);
                    if reply == Reply::Ok || self.go_without(job, job.call.0) {
                        !self.call_after(&mut job, previous, now)
                    } else {
                        self.give_up(&mut job, now);
                        false
                    }
                }
                Stage::Failing => {
                    let Some(backoff) = self.fail(job) else { return };
                    job.piece.attempt += 1;
                    self.core.tally.spend(backoff);
                    (job.at, job.stage) = (now + backoff, Stage::BackingOff);
                    false
                }
                _ => true,
            };
            if is_done {
                return self.succeed(&job);
            }
            if job.stage == Stage::Connecting {
                return self.enqueue(job);
            }
        }
        self.member.jobs.push(job);
    }

    /// Returns whether the attempt may begin now. If not, it is in the limits' queue.
    fn ask_for_permit(&mut self, messages: u64, now: Time) -> bool {
        let job = self.member.jobs.next_key();
        let attempt = Attempt { member: self.id, job, pod: self.member.rank.0, messages };
        self.core.limits.admit(attempt, now)
    }

    fn enqueue(&mut self, job: Job) {
        self.member.jobs.enqueue(job);
        self.core.queued_jobs += 1;
    }

    #[inline(always)]
    fn begin(&mut self, job: &Job, now: Time) -> (Time, Stage) {
        let (piece, rules, stream) = (&job.piece, &self.core.rules, &mut self.member.stream);
        if job.per == Per::Batch {
            let length =
                rules.batch_service.as_ref().map_or(Time::ZERO, |time| random::draw(time, stream));
            self.core.tally.spend(length);
            return (now + length, Stage::Serving);
        }
        let cursor = &mut self.core.cursors[piece.slot];
        let log = self.shared.log_of(cursor);
        if piece.attempt == 0 {
            cursor.note_begun(piece.to);
        }
        if rules.idempotent {
            let by_others = rules
                .shared_work
                .is_some_and(|work| self.shared.works[work].is_finished(cursor, piece.from));
            if by_others || cursor.is_finished(piece.from) {
                let length = random::draw(&rules.duplicate_service, stream);
                self.core.tally.spend(length);
                return (now + length, Stage::Recognising);
            }
        }
        let errors = &rules.errors;
        // A message's fault depends only on its place in the log, so a redelivery meets it again.
        let luck = if errors.poison + errors.slow > 0.0 {
            self.shared.luck_of(cursor, piece.from)
        } else {
            0.5
        };
        let mut end = match &errors.slow_service {
            Some(slow) if luck >= 1.0 - errors.slow => now + random::draw(slow, stream),
            _ if piece.len() == 1 => now + random::draw(&rules.service, stream),
            _ => now + rules.service_totals.draw(&rules.service, piece.len(), stream),
        };
        self.core.tally.spend(end - now);
        if rules.grain > 1 {
            end = piece.served_at(now, end - now, log.time_of(piece.to - 1));
        }
        let fails = luck < errors.poison
            || errors.transient > 0.0 && stream.random::<f64>() < errors.transient;
        if !fails {
            return (end, Stage::Serving);
        }
        let failed_at = end.max(now + retry::least_cost(piece.attempt));
        self.core.tally.spend(failed_at - end);
        (failed_at, Stage::Failing)
    }

    /// This attempt fails, for want of a call that it needs.
    #[inline(always)]
    pub fn give_up(&mut self, job: &mut Job, now: Time) {
        job.at = now.max(job.began + retry::least_cost(job.piece.attempt));
        job.stage = Stage::Failing;
        self.core.tally.spend(job.at - now);
    }

    #[inline(always)]
    fn succeed(&mut self, job: &Job) {
        if job.per == Per::Message
            && (self.core.rules.in_batches && job.stage != Stage::Recognising
                || !self.member.held.is_empty())
        {
            self.member.held.push(job.piece);
        } else if job.per == Per::Message {
            self.finish(job.piece, End::Processed);
        } else {
            self.for_each_piece(*job, |turn, piece| turn.finish(*piece, End::Processed));
        }
    }

    /// Acts on a failed attempt. Returns the backoff, if the same job is to try again.
    #[cold]
    fn fail(&mut self, job: Job) -> Option<Time> {
        if let Verdict::RetryAfter(backoff) = self.judge(job.piece.attempt) {
            return Some(backoff);
        }
        self.for_each_piece(job, |turn, &piece| {
            // A requeued batch is made up anew, so each of its messages keeps its own count.
            let attempt = piece.attempt.max(job.piece.attempt);
            match retry::verdict(&turn.core.rules.errors, attempt) {
                Verdict::RetryAfter(backoff) | Verdict::RequeueFor(backoff) => {
                    turn.requeue(piece, attempt + 1, backoff)
                }
                Verdict::DeadLetter(topic) => {
                    turn.forward(piece, topic);
                    turn.finish(piece, End::DeadLettered);
                }
                Verdict::Skip => turn.finish(piece, End::Skipped),
            }
        });
        None
    }

    fn judge(&mut self, attempt: u64) -> Verdict {
        let (verdict, tally) =
            (retry::verdict(&self.core.rules.errors, attempt), &mut self.core.tally);
        tally.most_failures = tally.most_failures.max(attempt + 1);
        tally.retries +=
            u64::from(matches!(verdict, Verdict::RetryAfter(_) | Verdict::RequeueFor(_)));
        verdict
    }

    fn requeue(&mut self, piece: OffsetRange, attempt: u64, backoff: Time) {
        self.let_go(&piece);
        if excess::is_full::<(Time, OffsetRange)>(self.core.requeued) {
            return self.shared.excess = Some(Excess::Requeued(self.core.rules.index));
        }
        let requeued = OffsetRange { epoch: OffsetRange::REQUEUED, attempt, ..piece };
        self.member.retries.push((self.member.clock + backoff, requeued));
        self.core.requeued += 1;
    }

    fn for_each_piece(&mut self, job: Job, act: impl Fn(&mut Self, &OffsetRange)) {
        if job.per == Per::Message {
            return act(self, &job.piece);
        }
        while let Some(piece) = self.member.held.take(u64::MAX) {
            act(self, &piece);
        }
    }
}
