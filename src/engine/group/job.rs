//! One thread's work on a message, or on the end of a batch: pacing, service, calls and retries.

use std::cmp::{Ordering, Reverse};

use rand::RngExt;

use super::cursor::Piece;
use super::member::Turn;
use super::retry::{self, Verdict};
use super::tally::End;
use crate::engine::downstream::Reply;
use crate::engine::journal::Happening;
use crate::engine::random;
use crate::scenario::settings::Per;
use crate::units::Time;

#[derive(Clone, Copy)]
pub struct Job {
    /// When its stage ends.
    pub at: Time,
    /// For the end of a batch, only `attempt` counts: the messages are the member's `held` ones.
    pub piece: Piece,
    pub per: Per,
    stage: Stage,
    /// When this attempt began.
    began: Time,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    /// It waits to ask the limits for a turn, and then for the turn itself.
    BackingOff,
    Paced,
    Serving,
    /// It only recognises a message that is already finished.
    Recognising,
    Calling {
        downstream: usize,
        reply: Reply,
        since: Time,
    },
    Failing,
}

impl Job {
    /// A message whose service ends at `at`.
    pub fn serving(piece: Piece, began: Time, at: Time) -> Job {
        Job { at, piece, per: Per::Message, stage: Stage::Serving, began }
    }
}

/// The job that ends first is the greatest, for the heap.
impl Ord for Job {
    fn cmp(&self, other: &Job) -> Ordering {
        (other.at, other.piece.slot, other.piece.from).cmp(&(
            self.at,
            self.piece.slot,
            self.piece.from,
        ))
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
    #[inline]
    pub fn start_job(&mut self, piece: Piece) {
        let now = self.member.clock;
        self.advance(Job {
            at: now,
            piece,
            per: Per::Message,
            stage: Stage::BackingOff,
            began: now,
        });
    }

    pub fn start_batch_end(&mut self) {
        let now = self.member.clock;
        let attempt = self
            .member
            .held
            .iter()
            .map(|piece| piece.attempt)
            .filter(|_| self.requeues())
            .min()
            .unwrap_or(0);
        let piece =
            Piece { slot: 0, from: 0, to: 0, epoch: Piece::REQUEUED, attempt, reaches_end: false };
        self.advance(Job { at: now, piece, per: Per::Batch, stage: Stage::Paced, began: now });
    }

    fn requeues(&self) -> bool {
        self.core.rules.errors.retry == crate::scenario::settings::Retry::Requeue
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
    #[inline(always)]
    fn advance(&mut self, mut job: Job) {
        let now = self.member.clock;
        while job.at <= now {
            let next = match job.stage {
                Stage::BackingOff => Some((self.pace(&job, now), Stage::Paced)),
                Stage::Paced => {
                    job.began = now;
                    Some(self.begin(&job, now))
                }
                Stage::Serving => self.call_after(&job, None, now),
                Stage::Recognising => self.succeed(&job),
                Stage::Calling { downstream, reply, since } => {
                    self.hear_reply(&job, downstream, reply, since, now)
                }
                Stage::Failing => self.fail(&mut job, now),
            };
            let Some(next) = next else { return };
            (job.at, job.stage) = next;
        }
        self.member.jobs.push(job);
    }

    /// Books the next free turn under the group's and the pod's limits.
    #[inline]
    fn pace(&mut self, job: &Job, now: Time) -> Time {
        let mut at = now;
        let limits = [
            (self.core.rules.pod_gap, &mut self.core.pods.all[self.member.rank.0].next_turn),
            (self.core.rules.group_gap, &mut self.core.next_turn),
        ];
        for (gap, next_turn) in limits {
            if let Some(gap) = gap {
                at = at.max(*next_turn);
                *next_turn = at + Time(gap.0.saturating_mul(job.piece.len() as i64));
            }
        }
        at
    }

    #[inline(always)]
    fn begin(&mut self, job: &Job, now: Time) -> (Time, Stage) {
        let (piece, rules, stream) = (&job.piece, &self.core.rules, &mut self.member.stream);
        if job.per == Per::Batch {
            let length =
                rules.batch_service.as_ref().map_or(Time::ZERO, |time| random::draw(time, stream));
            self.core.tally.service_time += length;
            return (now + length, Stage::Serving);
        }
        let cursor = &mut self.core.cursors[piece.slot];
        let log = self.shared.log_of(cursor);
        if piece.attempt == 0 {
            cursor.note_begun(piece.to, log, rules.is_always_watched, now);
            self.core.tally.has_waited_long =
                self.core.tally.has_waited_long || now - log.time_of(piece.from) > rules.step;
        }
        if rules.idempotent {
            let by_others = rules
                .shared_work
                .is_some_and(|work| self.shared.works[work].is_finished(cursor, piece.from));
            if by_others || cursor.is_finished(piece.from) {
                return (now + random::draw(&rules.duplicate_service, stream), Stage::Recognising);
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
        self.core.tally.service_time += end - now;
        if rules.grain > 1 {
            end = end.max(log.time_of(piece.to - 1) + (end - now).times(1.0 / piece.len() as f64));
        }
        let fails = luck < errors.poison
            || errors.transient > 0.0 && stream.random::<f64>() < errors.transient;
        if fails {
            (end.max(now + retry::least_cost(piece.attempt)), Stage::Failing)
        } else {
            (end, Stage::Serving)
        }
    }

    /// Makes the call that follows the one to `previous`, or finishes if there is none.
    #[inline(always)]
    fn call_after(
        &mut self,
        job: &Job,
        previous: Option<usize>,
        now: Time,
    ) -> Option<(Time, Stage)> {
        let calls = &self.core.rules.calls;
        let from = previous.map_or(0, |previous| {
            calls.iter().position(|call| call.0 == previous).map_or(calls.len(), |at| at + 1)
        });
        let Some(&(downstream, ref call)) =
            calls[from..].iter().find(|(_, call)| call.per == job.per)
        else {
            return self.succeed(job);
        };
        if let Some(rules) = &call.breaker
            && !self.core.pods.all[self.member.rank.0].breaker(downstream).permits(rules, now)
        {
            return self.go_without(job, downstream, now);
        }
        let rows = if job.per == Per::Batch { self.member.held.len() } else { 0 };
        let (at, reply) = self.shared.downstreams[downstream].call(rows, call.timeout, now);
        Some((at, Stage::Calling { downstream, reply, since: now }))
    }

    fn hear_reply(
        &mut self,
        job: &Job,
        downstream: usize,
        reply: Reply,
        since: Time,
        now: Time,
    ) -> Option<(Time, Stage)> {
        self.shared.downstreams[downstream].returned(reply);
        self.core.tally.call_time[downstream] += now - since;
        let call = self.core.rules.calls.iter().find(|call| call.0 == downstream);
        if let Some(rules) = call.and_then(|(_, call)| call.breaker.as_ref())
            && self.core.pods.all[self.member.rank.0].breaker(downstream).record(
                rules,
                reply != Reply::Ok,
                now - since,
                now,
            )
        {
            self.shared.journal.note(
                now,
                Happening::Breaker,
                &self.core.name,
                format!("opens in pod {}", self.member.rank.0),
            );
        }
        if reply == Reply::Ok {
            self.call_after(job, Some(downstream), now)
        } else {
            self.go_without(job, downstream, now)
        }
    }

    /// A call has failed, or its breaker is open.
    fn go_without(&mut self, job: &Job, downstream: usize, now: Time) -> Option<(Time, Stage)> {
        let call = self
            .core
            .rules
            .calls
            .iter()
            .find(|call| call.0 == downstream)
            .map(|(_, call)| (call.optional, call.defer_to));
        match call {
            Some((false, None)) => {
                return Some((
                    now.max(job.began + retry::least_cost(job.piece.attempt)),
                    Stage::Failing,
                ));
            }
            Some((_, Some(topic))) => {
                let pieces: Vec<_> = if job.per == Per::Batch {
                    self.member.held.iter().copied().collect()
                } else {
                    vec![job.piece]
                };
                for piece in pieces {
                    self.core.tally.deferred += piece.len();
                    self.forward(&piece, topic);
                }
            }
            _ => {}
        }
        self.call_after(job, Some(downstream), now)
    }

    #[inline]
    fn succeed(&mut self, job: &Job) -> Option<(Time, Stage)> {
        if job.per == Per::Message
            && (self.core.rules.in_batches && job.stage != Stage::Recognising
                || !self.member.held.is_empty())
        {
            self.member.held.push(job.piece);
        } else {
            self.for_each_piece(job, |turn, piece| turn.finish(piece, End::Processed));
        }
        None
    }

    fn fail(&mut self, job: &mut Job, now: Time) -> Option<(Time, Stage)> {
        let verdict = retry::verdict(&self.core.rules.errors, job.piece.attempt);
        job.piece.attempt += 1;
        let (attempt, tally) = (job.piece.attempt, &mut self.core.tally);
        tally.most_failures = tally.most_failures.max(attempt);
        tally.retries +=
            u64::from(matches!(verdict, Verdict::RetryAfter(_) | Verdict::RequeueFor(_)));
        match verdict {
            Verdict::RetryAfter(backoff) => return Some((now + backoff, Stage::BackingOff)),
            Verdict::RequeueFor(backoff) => self.for_each_piece(job, |turn, piece| {
                turn.let_go(piece);
                let requeued =
                    Piece { epoch: Piece::REQUEUED, attempt, reaches_end: false, ..*piece };
                turn.member.retries.push(Reverse((now + backoff, requeued)));
            }),
            Verdict::DeadLetter(topic) => self.for_each_piece(job, |turn, piece| {
                turn.forward(piece, topic);
                turn.finish(piece, End::DeadLettered);
            }),
            Verdict::Skip => {
                self.for_each_piece(job, |turn, piece| turn.finish(piece, End::Skipped))
            }
        }
        None
    }

    #[inline]
    fn for_each_piece(&mut self, job: &Job, act: impl Fn(&mut Self, &Piece)) {
        if job.per == Per::Message {
            return act(self, &job.piece);
        }
        while let Some(piece) = self.member.held.take(u64::MAX) {
            act(self, &piece);
        }
    }
}
