//! The jobs that one member's threads have in hand, and the stages that each goes through.

use std::cmp::Ordering;

use slab::Slab;

use super::calls::{Calls, Progress, Subject};
use super::draws::Draws;
use super::limits::Attempt;
use super::retry::{self, Verdict};
use super::service::{self, Service};
use super::task::Task;
use crate::engine::downstream::{CallEnd, Caller, MadeCalls, Reply};
use crate::engine::group::notice::{Death, Notice};
use crate::engine::group::pod_spec::PodSpec;
use crate::engine::group::records::{OffsetRange, RecordQueue};
use crate::engine::group::state::Context;
use crate::engine::group::tally::{Count, Use};
use crate::engine::ids::{DownstreamId, JobId, MemberId, PodId};
use crate::engine::min_heap::MinHeap;
use crate::engine::random;
use crate::scenario::settings::Retry;
use crate::units::Time;

#[derive(Clone)]
pub struct Handler {
    member: MemberId,
    pod: PodId,
    draws: Draws,
    /// The jobs whose stage ends at a known time.
    timed: MinHeap<Job>,
    /// The jobs that wait for a connection or a permit. The shared queue knows each job by its key in this
    /// slab.
    queued: Slab<Job>,
    made_calls: MadeCalls,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Succeeded,
    /// The record was found to be finished already.
    Recognised,
    /// The attempt has failed, and is not retried in place.
    Failed,
}

/// A run of `records` records that are served in line, `bundle` at a time.
#[derive(Clone, Copy)]
pub struct InlineRun {
    pub records: u64,
    pub bundle: u64,
}

#[derive(Clone, Copy)]
struct Job {
    /// When the job's current stage ends.
    at: Time,
    task: Task,
    stage: Stage,
    /// When this attempt began.
    began: Time,
}

#[derive(Clone, Copy)]
enum Stage {
    BackingOff,
    /// The job has its permit, or is in the queue for one.
    Admitted,
    Serving,
    Recognising,
    /// `reply` is `None` while the call is in the downstream's queue.
    Calling {
        downstream: DownstreamId,
        since: Time,
        reply: Option<Reply>,
    },
    Failing,
    /// The job has failed, and stays in hand until the group has killed its process.
    Dying,
}

impl Handler {
    pub fn new(member: MemberId, pod: PodId, draws: Draws) -> Handler {
        Handler {
            member,
            pod,
            draws,
            timed: MinHeap::default(),
            queued: Slab::new(),
            made_calls: MadeCalls::new(),
        }
    }

    #[inline(always)]
    pub fn draws(&mut self) -> &mut Draws {
        &mut self.draws
    }

    /// How many threads have a job.
    #[inline(always)]
    pub fn busy(&self) -> usize {
        self.timed.len() + self.queued.len()
    }

    /// How many jobs wait for a connection or a permit.
    #[inline(always)]
    pub fn queued(&self) -> usize {
        self.queued.len()
    }

    /// When the next stage ends.
    #[inline(always)]
    pub fn due(&self) -> Time {
        self.timed.first().map_or(Time::NEVER, |job| job.at)
    }

    /// Starts a job. Returns the task and its ending if the job ends at once. For a [`Task::BatchEnd`],
    /// `batch` holds the batch's records.
    #[inline(always)]
    pub fn start(
        &mut self,
        task: Task,
        batch: Option<&RecordQueue>,
        now: Time,
        cx: &mut Context<'_>,
    ) -> Option<(Task, Ending)> {
        // The records of a batch have had their permits.
        let stage = match task {
            Task::Records(_) => Stage::BackingOff,
            Task::BatchEnd { .. } => Stage::Admitted,
        };
        self.advance(Job { at: now, task, stage, began: now }, batch, now, cx)
    }

    /// Takes a thread for the task, but starts the task only at time `at`.
    pub fn start_at(&mut self, task: Task, at: Time) {
        self.timed.push(Job { at, task, stage: Stage::BackingOff, began: at });
    }

    /// Goes on with the job that is due, and returns as [`Handler::start`] does.
    #[inline(always)]
    pub fn resume(
        &mut self,
        batch: Option<&RecordQueue>,
        now: Time,
        cx: &mut Context<'_>,
    ) -> Option<(Task, Ending)> {
        let job = self.timed.pop()?;
        self.advance(job, batch, now, cx)
    }

    /// Serves the first records of `line` back to back, in a group whose attempts need nothing but their
    /// thread. The first attempt that fails or ends after `horizon` becomes a job. Returns the records before
    /// that attempt, and leaves their finish times in the group's `finish_times`.
    #[inline(always)]
    pub fn serve_in_line(
        &mut self,
        line: &mut RecordQueue,
        InlineRun { records, bundle }: InlineRun,
        now: Time,
        horizon: Time,
        cx: &mut Context<'_>,
    ) -> Option<OffsetRange> {
        let mut rest = *line.front()?;
        rest.to = rest.to.min(rest.from + records);
        let first = rest.from;
        let is_plain = cx.spec.is_plain && bundle == 1;
        let mut clock = now;
        let mut unfinished = None;
        cx.group.finish_times.clear();
        while let Some(range) = rest.take(bundle) {
            let service = if is_plain {
                let ends_at = clock + self.draws.service.take(&cx.spec.service);
                Service { ends_at, has_failed: false }
            } else {
                service::serve(&range, clock, &mut self.draws, cx)
            };
            if service.has_failed || service.ends_at > horizon {
                unfinished = Some((range, service));
                break;
            }
            clock = service.ends_at;
            cx.group.finish_times.push(clock);
        }
        if is_plain {
            let busy_until = unfinished.map_or(clock, |(_, service)| service.ends_at);
            cx.group.tally.spend(busy_until - now);
        }
        cx.group.ledger.begin(rest.partition, rest.from);
        let Some((range, service)) = unfinished else { return line.take(rest.from - first) };
        let served = line.take(range.from - first);
        line.take(range.len());
        let stage = Stage::after(service);
        self.timed.push(Job {
            at: service.ends_at,
            task: Task::Records(range),
            stage,
            began: clock,
        });
        served
    }

    /// The caller that the next call is made as, with the id that its job gets if it has to queue.
    #[inline(always)]
    pub fn caller(&self, spec: &PodSpec) -> Caller {
        Caller { group: spec.group_id, member: self.member, job: self.queued.vacant_key().into() }
    }

    /// Stores the results of calls that a shortcut has made, so that the next jobs do not make those calls
    /// again.
    pub fn take_as_made(&mut self, calls: MadeCalls) {
        self.made_calls = calls;
    }

    #[inline(always)]
    pub fn has_made_calls(&self) -> bool {
        !self.made_calls.is_empty()
    }

    /// When each job's service ends. `None` if any job is in another stage.
    pub fn ends_of_service(&self) -> Option<impl Iterator<Item = Time>> {
        let only_serve = self.jobs().all(|job| matches!(job.stage, Stage::Serving));
        only_serve.then(|| self.jobs().map(|job| job.at))
    }

    /// Takes on a job that a shortcut has begun, and has counted as busy time.
    pub fn adopt(&mut self, range: OffsetRange, now: Time, ends_at: Time) {
        let task = Task::Records(range);
        self.timed.push(Job { at: ends_at, task, stage: Stage::Serving, began: now });
    }

    /// Whether the job that is due first will ask for a permit or make a call next.
    #[inline(always)]
    pub fn meets_others_next(&self, spec: &PodSpec) -> bool {
        self.timed.first().is_some_and(|job| job.meets_others(spec))
    }

    /// Resumes a queued job that has got its permit.
    pub fn admit(&mut self, id: JobId, now: Time) {
        let job = self.queued.remove(id.into());
        self.timed.push(Job { at: now, ..job });
    }

    /// Resumes a queued job whose call has got a connection, or has timed out.
    pub fn answer(&mut self, id: JobId, answer: CallEnd) {
        let mut job = self.queued.remove(id.into());
        if let Stage::Calling { reply, .. } = &mut job.stage {
            *reply = Some(answer.reply);
        }
        self.timed.push(Job { at: answer.at, ..job });
    }

    /// The records that the threads are working on. The records of a batch's end are in the lanes instead.
    pub fn records(&self) -> impl Iterator<Item = OffsetRange> {
        self.jobs().filter_map(|job| match job.task {
            Task::Records(range) => Some(range),
            Task::BatchEnd { .. } => None,
        })
    }

    /// The nanoseconds to add to the group's busy time, so that it counts these jobs exactly up to `now`. A
    /// stage of known length is counted in full when it begins, and a call only when it ends.
    pub fn unsettled_time(&self, now: Time) -> i128 {
        let of_job = |job: &Job| match job.stage {
            Stage::Admitted | Stage::Dying => Time::ZERO,
            Stage::Calling { since, .. } => now - since,
            Stage::BackingOff | Stage::Serving | Stage::Recognising | Stage::Failing => {
                now - job.at
            }
        };
        self.jobs().map(|job| i128::from(of_job(job).0)).sum()
    }

    /// The longest time from an attempt's start to the end of its present stage, or to `now`.
    pub fn longest_attempt(&self, now: Time) -> Time {
        self.jobs().map(|job| job.at.max(now) - job.began).max().unwrap_or_default()
    }

    /// Drops all jobs, and takes them out of the queues for permits and connections.
    pub fn abort(&mut self, cx: &mut Context<'_>) {
        if !self.queued.is_empty() {
            cx.group.limits.forget(self.member, self.pod);
            for downstream in &mut cx.shared.downstreams {
                downstream.forget(cx.spec.group_id, self.member);
            }
        }
        self.timed = MinHeap::default();
        self.queued.clear();
        self.made_calls.clear();
    }

    fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.timed.iter().chain(self.queued.iter().map(|(_, job)| job))
    }

    /// Takes a job through its stages until one of them takes time, or the job is over.
    #[inline(always)]
    fn advance(
        &mut self,
        mut job: Job,
        batch: Option<&RecordQueue>,
        now: Time,
        cx: &mut Context<'_>,
    ) -> Option<(Task, Ending)> {
        while job.at <= now {
            if now > cx.shared.turn_end && job.meets_others(cx.spec) {
                break;
            }
            let progress = match job.stage {
                Stage::BackingOff | Stage::Admitted => {
                    let needs_permit =
                        matches!(job.stage, Stage::BackingOff) && cx.spec.lowest_limit().is_some();
                    if needs_permit && !self.ask_for_permit(job.task, now, cx) {
                        self.queued.insert(Job { stage: Stage::Admitted, ..job });
                        return None;
                    }
                    job = self.begin(job.task, now, cx);
                    continue;
                }
                Stage::Serving if cx.spec.calls.is_empty() => Progress::Done,
                Stage::Serving => self.calls(job.task, batch, cx).start(now, cx),
                Stage::Recognising => return Some((job.task, Ending::Recognised)),
                Stage::Calling { downstream, since, reply: Some(reply) } => {
                    self.calls(job.task, batch, cx).resume(downstream, reply, since, now, cx)
                }
                Stage::Calling { reply: None, .. } => {
                    self.queued.insert(job);
                    return None;
                }
                Stage::Failing if cx.spec.errors.retry == Retry::Crash => {
                    cx.group.notices.push(Notice::Dies(self.member, Death::Failure(job.task)));
                    job = Job { at: Time::NEVER, stage: Stage::Dying, ..job };
                    break;
                }
                Stage::Dying => break,
                Stage::Failing => {
                    let spins = service::spin(job.task, now, cx);
                    let Some(backoff) = backoff_in_place(job.task.attempt(), cx) else {
                        return Some((job.task, Ending::Failed));
                    };
                    job = Job {
                        at: now + spins + backoff,
                        task: job.task.again(),
                        stage: Stage::BackingOff,
                        ..job
                    };
                    continue;
                }
            };
            match progress {
                Progress::Done => return Some((job.task, Ending::Succeeded)),
                Progress::Calling { downstream, answer } => {
                    let reply = answer.map(|answer| answer.reply);
                    job.at = answer.map_or(now, |answer| answer.at);
                    job.stage = Stage::Calling { downstream, since: now, reply };
                }
                Progress::Failed => {
                    job.at = now.max(job.began + retry::least_cost(job.task.attempt()));
                    job.stage = Stage::Failing;
                    cx.group.tally.spend(job.at - now);
                }
            }
        }
        self.timed.push(job);
        None
    }

    /// Returns whether the attempt may begin now. If not, it is in the limits' queue.
    fn ask_for_permit(&mut self, task: Task, now: Time, cx: &mut Context<'_>) -> bool {
        let messages = match task {
            Task::Records(range) => range.len(),
            Task::BatchEnd { .. } => 0,
        };
        let job = self.queued.vacant_key().into();
        cx.group.limits.admit(Attempt { member: self.member, job, pod: self.pod, messages }, now)
    }

    #[inline(always)]
    fn begin(&mut self, task: Task, now: Time, cx: &mut Context<'_>) -> Job {
        let job = |at, stage| Job { at, task, stage, began: now };
        let (time, stage) = match task {
            Task::BatchEnd { .. } => (cx.spec.batch_service.as_ref(), Stage::Serving),
            Task::Records(range) => {
                if range.attempt == 0 {
                    cx.group.ledger.begin(range.partition, range.to);
                }
                if !(cx.spec.idempotent && service::fresh(&range, cx) == 0) {
                    let service = service::serve(&range, now, &mut self.draws, cx);
                    return job(service.ends_at, Stage::after(service));
                }
                (Some(&cx.spec.duplicate_service), Stage::Recognising)
            }
        };
        let length = time.map_or(Time::ZERO, |time| random::draw(time, &mut self.draws.stream));
        let length = self.draws.service.speed().takes(length);
        match task {
            Task::BatchEnd { .. } => cx.group.tally.spend_on(Use::Batches, length),
            Task::Records(_) => cx.group.tally.spend(length),
        }
        job(now + length, stage)
    }

    #[inline(always)]
    fn calls<'a>(
        &'a mut self,
        task: Task,
        batch: Option<&'a RecordQueue>,
        cx: &Context<'_>,
    ) -> Calls<'a> {
        let subject = match task {
            Task::Records(range) => Subject::Records(range),
            Task::BatchEnd { .. } => Subject::Batch(batch.expect("only a batch has an end")),
        };
        let caller = self.caller(cx.spec);
        Calls { caller, pod: self.pod, subject, made: &mut self.made_calls }
    }
}

/// Counts a failed attempt, and returns the wait before the same thread tries again, if it does.
#[cold]
fn backoff_in_place(attempt: u64, cx: &mut Context<'_>) -> Option<Time> {
    cx.shared.effort += 1;
    let tally = &mut cx.group.tally;
    tally.note_failures(attempt + 1);
    match retry::verdict(&cx.spec.errors, attempt) {
        Verdict::RetryAfter(backoff) => {
            tally.add(Count::Retries, 1);
            tally.spend_on(Use::Backoff, backoff);
            Some(backoff)
        }
        Verdict::RequeueFor(_) => {
            tally.add(Count::Retries, 1);
            None
        }
        Verdict::DeadLetter(_) | Verdict::Skip => None,
    }
}

impl Job {
    /// Whether the job asks for a permit or makes a call when its stage ends. Either must wait for the
    /// member's turn.
    #[inline(always)]
    fn meets_others(&self, spec: &PodSpec) -> bool {
        match self.stage {
            Stage::BackingOff => spec.lowest_limit().is_some(),
            Stage::Serving => !spec.calls.is_empty(),
            Stage::Calling { .. } => spec.calls.len() > 1,
            Stage::Admitted | Stage::Recognising | Stage::Failing | Stage::Dying => false,
        }
    }
}

impl Stage {
    #[inline(always)]
    fn after(service: Service) -> Stage {
        if service.has_failed { Stage::Failing } else { Stage::Serving }
    }
}

/// The job whose stage ends first is the least.
impl Ord for Job {
    #[inline(always)]
    fn cmp(&self, other: &Job) -> Ordering {
        self.at.cmp(&other.at).then_with(|| self.task.cmp(&other.task))
    }
}

impl PartialOrd for Job {
    #[inline(always)]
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
