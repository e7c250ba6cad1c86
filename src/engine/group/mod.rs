//! A consumer group: its members, and the state that they share.

mod assignor;
mod breaker;
mod bundles;
mod calls;
mod change;
mod coordinator;
mod cursor;
mod fetcher;
mod finish;
mod gauges;
mod job;
mod jobs;
mod limits;
mod member;
mod offsets;
mod orders;
mod plain;
mod pods;
mod pool;
mod record_queue;
mod retry;
mod rules;
mod skip;
mod tally;

use std::collections::BTreeSet;

pub use cursor::Cursor;
pub use tally::{End, Finishes};

use self::coordinator::Coordinator;
use self::cursor::OffsetRange;
use self::gauges::Gauges;
use self::job::Stage;
use self::limits::Limits;
use self::member::{Member, Notice, Thread, Turn};
use self::pods::Pods;
use self::rules::Rules;
use self::tally::Tally;
use super::Shared;
use super::capacity::Capacity;
use super::downstream::{Answer, Caller};
use super::histogram::Histogram;
use super::journal::{Happening, Journal};
use crate::scenario::settings::Settings;
use crate::units::{Time, show};

/// A partition, as an index into the group's cursors.
pub type Slot = usize;
pub type MemberId = usize;

pub struct Group {
    pub core: Core,
    pub members: Vec<Member>,
    pub gauges: Gauges,
    pub has_started: bool,
    pub has_stopped: bool,
    /// The members that have something to do. The rest cost nothing.
    pub awake: Vec<MemberId>,
    /// The members whose next time may have come nearer since this was last emptied.
    pub woken: Vec<MemberId>,
    pub live_members: u64,
    /// The threads of the live members.
    threads: Capacity,
    /// How many members hold a partition.
    owners: u64,
    /// Seats that a new member may take.
    vacant: Vec<MemberId>,
    /// By topic and partition.
    slots: Vec<Vec<Slot>>,
    topics_by_name: Vec<usize>,
    /// How many of the cursors its metadata shows.
    known_cursors: usize,
    /// The partitions with lag or backlog.
    behind: Vec<Slot>,
    /// Whether a member may still hold messages of a partition that has moved. Its new owner reads
    /// them too, so it matters who finishes first.
    has_overlap: bool,
    seed: u64,
}

/// The part of a group that a running member can touch.
pub struct Core {
    pub name: String,
    pub rules: Rules,
    pub cursors: Vec<Cursor>,
    pub coordinator: Coordinator,
    pub pods: Pods,
    pub tally: Tally,
    limits: Limits,
    /// How many jobs wait for a permit or a connection.
    queued_jobs: usize,
    /// How many members are evicted and have yet to rejoin.
    evicted: usize,
    notices: Vec<Notice>,
    /// Partitions whose commit a rebalance refused. It is made again afterwards.
    refused_commits: BTreeSet<Slot>,
    /// How many pieces wait for a retry.
    requeued: usize,
    /// Requeued messages whose member has gone.
    orphans: Vec<(Time, OffsetRange)>,
    scratch: Vec<Time>,
}

impl Core {
    #[inline]
    fn has_news(&self) -> bool {
        !self.notices.is_empty() || !self.coordinator.orders.is_empty()
    }

    fn note_passed(&mut self, count: u64, why: &str, now: Time, journal: &mut Journal) {
        if count > 0 {
            self.tally.first_pass_at.get_or_insert(now);
            let kind =
                if self.rules.shared_work.is_some() { Happening::Pass } else { Happening::Loss };
            journal.note(
                now,
                kind,
                &self.name,
                format!("{}: {why}", show::counted(count as f64, "message")),
            );
        }
    }

    /// Messages have vanished from a member's memory. Those already committed will not come again.
    fn drop_pieces(&mut self, pieces: Vec<OffsetRange>, now: Time, shared: &mut Shared) {
        let mut count = 0;
        for piece in pieces {
            let cursor = &mut self.cursors[piece.slot];
            if piece.epoch == OffsetRange::REQUEUED {
                self.orphans.push((now, piece));
                self.requeued += 1;
            } else {
                count += cursor.pass_over(piece.from..piece.to.min(cursor.committed));
            }
        }
        self.note_passed(count, "committed, then dropped unfinished", now, &mut shared.journal);
    }
}

impl Group {
    pub fn new(index: usize, settings: &Settings, is_later_stage: bool) -> Group {
        let rules = Rules::new(index, settings);
        let mut topics_by_name = rules.topic.clone();
        topics_by_name.sort_by_key(|&topic| &settings.topic[topic].name);
        let mut pods = Pods::default();
        pods.wanted = rules.consumers;
        let tally = Tally {
            latency: vec![None; settings.producer.len() + 1],
            end_to_end: is_later_stage.then(Histogram::default),
            call_time: vec![0; settings.downstream.len()],
            ..Tally::default()
        };
        let core = Core {
            name: settings.group[index].name.clone(),
            cursors: Vec::new(),
            coordinator: Coordinator::new(&rules),
            limits: Limits::new(&rules),
            queued_jobs: 0,
            evicted: 0,
            notices: Vec::new(),
            refused_commits: BTreeSet::new(),
            requeued: 0,
            orphans: Vec::new(),
            scratch: Vec::new(),
            rules,
            pods,
            tally,
        };
        Group {
            core,
            members: Vec::new(),
            gauges: Gauges::default(),
            has_started: false,
            has_stopped: false,
            awake: Vec::new(),
            woken: Vec::new(),
            live_members: 0,
            threads: Capacity::default(),
            owners: 0,
            vacant: Vec::new(),
            slots: vec![Vec::new(); settings.topic.len()],
            topics_by_name,
            known_cursors: 0,
            behind: Vec::new(),
            has_overlap: false,
            seed: settings.seed,
        }
    }

    pub fn cursor(&self, topic: usize, partition: usize) -> Option<&Cursor> {
        self.slots[topic].get(partition).map(|&slot| &self.core.cursors[slot])
    }

    /// Whether its members must take turns in time order.
    pub fn takes_turns(&self) -> bool {
        let core = &self.core;
        let is_changing = core.evicted > 0
            || self.has_overlap
            || core.pods.are_changing
            || core.pods.due.is_some()
            || !core.coordinator.is_settled();
        self.has_started && (core.rules.is_coupled() || core.queued_jobs > 0 || is_changing)
    }

    /// Messages have been appended to these partitions.
    pub fn hear_of(&mut self, topic: usize, partitions: &[usize], shared: &Shared) {
        for &partition in partitions {
            if let Some(&slot) = self.slots[topic].get(partition) {
                self.mark_behind(slot);
                self.offer(slot, shared);
            }
        }
    }

    /// Puts a partition in its owner's line for fetching.
    #[inline]
    fn offer(&mut self, slot: Slot, shared: &Shared) {
        let cursor = &mut self.core.cursors[slot];
        if let Some(id) = cursor.owner.filter(|_| !cursor.is_listed) {
            self.members[id].fetcher.list(
                slot,
                cursor,
                shared.log_of(cursor),
                self.core.rules.is_rocketmq,
            );
            self.wake(id);
        }
    }

    #[inline]
    fn wake(&mut self, id: MemberId) {
        self.woken.push(id);
        if !std::mem::replace(&mut self.members[id].is_awake, true) {
            self.awake.push(id);
        }
    }

    /// Something has changed at `now`, so a member that waits in a poll looks again.
    fn prod(&mut self, id: MemberId, now: Time) {
        let member = &mut self.members[id];
        member.clock = member.clock.max(now);
        if member.thread == Thread::Idle {
            member.thread = Thread::Polling;
        }
        self.wake(id);
    }

    pub fn prod_all(&mut self, now: Time) {
        (0..self.members.len()).for_each(|id| self.prod(id, now));
    }

    fn turn<'a>(&'a mut self, id: MemberId, shared: &'a mut Shared) -> Turn<'a> {
        Turn { id, member: &mut self.members[id], core: &mut self.core, shared }
    }

    #[inline]
    pub fn next_time(&self, id: MemberId, shared: &Shared) -> Time {
        self.members[id].next_time(id, &self.core, shared.is_broker_up)
    }

    /// Returns the member's next time.
    #[inline]
    pub fn run_member(&mut self, id: MemberId, horizon: Time, shared: &mut Shared) -> Time {
        self.turn(id, shared).run(horizon).unwrap_or_else(|| {
            self.act_on_news(self.members[id].clock, shared);
            self.next_time(id, shared)
        })
    }

    /// When a job that waits for a permit may next get one.
    #[inline]
    pub fn permits_due(&self) -> Time {
        self.core.limits.due()
    }

    pub fn grant_permits(&mut self, now: Time) {
        while let Some(attempt) = self.core.limits.next(now) {
            self.resume_queued(attempt.member, attempt.job, now, Stage::Paced);
        }
    }

    /// A call that waited for a connection has been given one, or has timed out.
    pub fn answer(&mut self, caller: Caller, answer: Answer) {
        self.resume_queued(caller.member, caller.job, answer.at, Stage::Calling(answer.reply));
    }

    fn resume_queued(&mut self, id: MemberId, key: usize, at: Time, stage: Stage) {
        let jobs = &mut self.members[id].jobs;
        let mut job = jobs.dequeue(key);
        job.at = at;
        job.stage = stage;
        jobs.push(job);
        self.core.queued_jobs -= 1;
        self.wake(id);
    }

    /// Runs each member up to `horizon` on its own.
    pub fn run_ahead(&mut self, horizon: Time, shared: &mut Shared) {
        for index in 0..self.awake.len() {
            self.run_member(self.awake[index], horizon, shared);
        }
    }

    /// Ends a window: evicts members that are overdue, lets idle ones sleep, and returns the next
    /// moment at which one could be overdue.
    pub fn end_window(&mut self, now: Time, shared: &mut Shared) -> Time {
        let (mut next, mut overdue) = (now + self.core.rules.max_poll_interval, Vec::new());
        self.woken.clear();
        // In order, so that the next window goes straight through memory.
        self.awake.sort_unstable();
        self.awake.retain(|&id| {
            let member = &mut self.members[id];
            match member.deadline(&self.core) {
                deadline if deadline <= now => overdue.push(id),
                deadline => next = next.min(deadline),
            }
            member.is_awake = member.thread == Thread::Busy
                || !member.jobs.is_empty()
                || member.next_time(id, &self.core, shared.is_broker_up) < Time::NEVER;
            member.is_awake
        });
        if self.has_overlap {
            let holds = |&id: &MemberId| self.members[id].holds_moved_messages(id, &self.core);
            self.has_overlap = !self.core.orphans.is_empty() || self.awake.iter().any(holds);
        }
        for id in overdue {
            self.evict(id, now, shared);
        }
        next
    }
}
