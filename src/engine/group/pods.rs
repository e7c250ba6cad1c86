//! A group's pods: scaling, start-up, rolling deploys and crashes.

use super::breaker::Breaker;
use super::cursor::OffsetRange;
use super::member::{Member, Thread};
use super::{Group, MemberId};
use crate::engine::Shared;
use crate::engine::journal::Happening;
use crate::engine::random;
use crate::scenario::settings::Per;
use crate::units::{Time, show};

/// Kubernetes restarts a container at once. If it dies again the wait is 10 s, doubling to 5 minutes,
/// and it is forgotten after 10 minutes of life.
const FIRST_BACKOFF: Time = Time::secs(10);
const LONGEST_BACKOFF: Time = Time::secs(300);
const LONG_LIFE: Time = Time::secs(600);

#[derive(Default)]
pub struct Pods {
    /// By ordinal.
    pub all: Vec<Pod>,
    pub wanted: u64,
    /// When they next need looking at.
    pub due: Option<Time>,
    pub running: u64,
    /// Whether any is starting, stopping, or waiting its turn in a deploy.
    pub are_changing: bool,
    /// Whether a deploy waits only for a rebalance to end.
    pub awaits_settling: bool,
    /// How many are paid for, since when, and the pod-seconds before that.
    paid: u64,
    paid_since: Time,
    paid_before: f64,
    /// How many members have ever been made, which names the next one's random stream.
    members_made: u64,
}

#[derive(Default)]
pub struct Pod {
    state: State,
    members: Vec<MemberId>,
    is_outdated: bool,
    /// The wait before its next restart.
    backoff: Time,
    /// By downstream.
    pub breakers: Vec<Breaker>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    Absent,
    Starting {
        until: Time,
    },
    Running {
        since: Time,
    },
    Stopping,
}

impl Pod {
    pub fn breaker(&mut self, downstream: usize) -> &mut Breaker {
        self.breakers.resize_with(self.breakers.len().max(downstream + 1), Breaker::default);
        &mut self.breakers[downstream]
    }

    fn is_running(&self) -> bool {
        matches!(self.state, State::Running { .. })
    }
}

impl Pods {
    pub fn seconds_paid(&self, now: Time) -> f64 {
        self.paid_before + self.paid as f64 * (now - self.paid_since).seconds()
    }
}

impl Group {
    pub fn scale_to(&mut self, wanted: u64, now: Time, shared: &mut Shared) {
        let before = std::mem::replace(&mut self.core.pods.wanted, wanted);
        if before != wanted && self.has_started {
            let detail = format!("from {before} to {}", show::counted(wanted as f64, "consumer"));
            shared.journal.note(now, Happening::Scale, &self.core.name, detail);
            self.core.pods.due = Some(now);
        }
    }

    pub fn deploy(&mut self, now: Time) {
        self.core.pods.all.iter_mut().for_each(|pod| pod.is_outdated = pod.is_running());
        self.core.pods.due = self.has_started.then_some(now);
    }

    /// Brings the pods one step nearer to what is wanted.
    pub(super) fn reconcile(&mut self, startup: Time, now: Time) {
        let wanted = if self.has_stopped { 0 } else { self.core.pods.wanted as usize };
        let count = self.core.pods.all.len().max(wanted);
        self.core.pods.all.resize_with(count, Pod::default);
        for ordinal in 0..count {
            loop {
                let pod = &self.core.pods.all[ordinal];
                let is_empty =
                    || pod.members.iter().all(|&id| self.members[id].thread == Thread::Gone);
                self.core.pods.all[ordinal].state = match pod.state {
                    State::Absent if ordinal < wanted => {
                        // A new pod has no history of restarts.
                        self.core.pods.all[ordinal].backoff = Time::ZERO;
                        State::Starting { until: now + startup }
                    }
                    State::Starting { .. } if ordinal >= wanted => State::Absent,
                    State::Starting { until } if until <= now => self.launch(ordinal, now),
                    State::Running { .. } if ordinal >= wanted => self.ask_to_stop(ordinal, now),
                    State::Stopping if is_empty() => State::Absent,
                    _ => break,
                };
            }
        }
        // A deploy takes the next pod down once the last one is back and has its partitions.
        let is_steady =
            |pods: &[Pod]| pods.iter().all(|pod| pod.is_running() || pod.state == State::Absent);
        let outdated =
            self.core.pods.all.iter().rposition(|pod| pod.is_outdated && pod.is_running());
        if let Some(ordinal) = outdated
            .filter(|_| is_steady(&self.core.pods.all) && self.core.coordinator.is_settled())
        {
            self.core.pods.all[ordinal].state = self.ask_to_stop(ordinal, now);
        }
        let pods = &mut self.core.pods;
        let count = |test: fn(&Pod) -> bool| pods.all.iter().filter(|pod| test(pod)).count() as u64;
        pods.running = count(|pod| pod.is_running() || pod.state == State::Stopping);
        (pods.paid, pods.paid_since, pods.paid_before) =
            (count(|pod| pod.state != State::Absent), now, pods.seconds_paid(now));
        pods.are_changing = outdated.is_some() || !is_steady(&pods.all);
        pods.awaits_settling = outdated.is_some() && is_steady(&pods.all);
        pods.due = pods
            .all
            .iter()
            .filter_map(
                |pod| if let State::Starting { until } = pod.state { Some(until) } else { None },
            )
            .min();
    }

    fn launch(&mut self, ordinal: usize, now: Time) -> State {
        let pod = &mut self.core.pods.all[ordinal];
        (pod.is_outdated, pod.breakers) = (false, Vec::new());
        // A static member takes its old seat. Any other is a stranger to the group.
        let mut seats = std::mem::take(&mut pod.members);
        seats.truncate(if self.core.rules.static_membership {
            self.core.rules.concurrency as usize
        } else {
            0
        });
        for thread in 0..self.core.rules.concurrency as usize {
            let serial = self.core.pods.members_made.to_string();
            self.core.pods.members_made += 1;
            let stream = random::stream(self.seed, &["group", &self.core.name, &serial]);
            let member = Member::new((ordinal, thread), stream, self.core.rules.commit, now);
            let id = seats
                .get(thread)
                .copied()
                .or_else(|| self.vacant.pop())
                .unwrap_or(self.members.len());
            match self.members.get_mut(id) {
                Some(old) => *old = Member { is_awake: old.is_awake, ..member },
                None => self.members.push(member),
            }
            self.core.pods.all[ordinal].members.push(id);
            self.core.coordinator.join(id, (ordinal, thread), now);
            self.live_members += 1;
            self.count_threads(now);
            self.prod(id, now);
        }
        State::Running { since: now }
    }

    fn ask_to_stop(&mut self, ordinal: usize, now: Time) -> State {
        for id in self.core.pods.all[ordinal].members.clone() {
            self.members[id].is_stopping = true;
            self.prod(id, now);
        }
        State::Stopping
    }

    /// Kills the first `count` pods that are running.
    pub fn crash(&mut self, count: u64, now: Time, shared: &mut Shared) {
        let running = (0..self.core.pods.all.len())
            .filter(|&ordinal| self.core.pods.all[ordinal].is_running());
        for ordinal in running.take(count as usize).collect::<Vec<_>>() {
            shared.journal.note(
                now,
                Happening::Crash,
                &self.core.name,
                format!("pod {ordinal} crashes"),
            );
            self.kill(ordinal, Time::ZERO, now, shared);
        }
        self.act_on_news(now, shared);
    }

    pub(super) fn run_out_of_memory(&mut self, id: MemberId, now: Time, shared: &mut Shared) {
        if self.members[id].thread == Thread::Gone {
            return;
        }
        let ordinal = self.members[id].rank.0;
        let pod = &mut self.core.pods.all[ordinal];
        let has_lived_long =
            matches!(pod.state, State::Running { since } if now - since >= LONG_LIFE);
        let backoff = if has_lived_long { Time::ZERO } else { pod.backoff };
        pod.backoff = (backoff + backoff).clamp(FIRST_BACKOFF, LONGEST_BACKOFF);
        let detail = format!("pod {ordinal} is killed: its queue is over `memory_limit`");
        shared.journal.note(now, Happening::PodKill, &self.core.name, detail);
        self.kill(ordinal, backoff, now, shared);
    }

    fn kill(&mut self, ordinal: usize, delay: Time, now: Time, shared: &mut Shared) {
        self.core.tally.crashes += 1;
        for id in self.core.pods.all[ordinal].members.clone() {
            let member = &mut self.members[id];
            if member.thread == Thread::Gone {
                continue;
            }
            self.core.tally.busy_time += member.unsettled_time(&self.core, now);
            let jobs = std::mem::take(&mut member.jobs);
            if jobs.queued() > 0 {
                self.core.queued_jobs -= jobs.queued();
                self.core.limits.forget(id, ordinal);
                for downstream in &mut shared.downstreams {
                    downstream.forget(self.core.rules.index, id);
                }
            }
            let mut dropped: Vec<OffsetRange> =
                jobs.iter().filter(|job| job.per == Per::Message).map(|job| job.piece).collect();
            for pile in [&mut member.batch, &mut member.held, &mut member.queue] {
                dropped.extend(pile.extract(|_| true));
            }
            self.core.drop_pieces(dropped, now, shared);
            self.depart(id, true, now);
        }
        self.core.pods.all[ordinal].state =
            State::Starting { until: now + delay + self.core.rules.startup };
    }

    /// A member's process has ended, with or without a word to the coordinator.
    pub(super) fn depart(&mut self, id: MemberId, is_abrupt: bool, now: Time) {
        let (member, core) = (&mut self.members[id], &mut self.core);
        member.thread = Thread::Gone;
        core.evicted -= usize::from(std::mem::take(&mut member.is_evicted));
        core.orphans.extend(member.retries.drain());
        core.pods.due = Some(now);
        self.live_members -= 1;
        // RocketMQ's broker sees a killed consumer's socket close, and tells the group at once.
        let goes_unnoticed = is_abrupt && !core.rules.is_rocketmq;
        if goes_unnoticed || core.rules.static_membership {
            core.coordinator.fall_silent(id, core.rules.session_timeout, member.last_commit, now);
        } else if !core.coordinator.is_out(id) {
            core.coordinator.leave(id, now);
        }
        self.count_threads(now);
        self.free_seat(id);
        if !self.core.orphans.is_empty() {
            self.prod_all(now);
        }
    }

    pub(super) fn count_threads(&mut self, now: Time) {
        let each = self.core.rules.queue.as_ref().map_or(1, |queue| queue.workers);
        self.threads.set(self.live_members * each, now);
    }

    pub(super) fn free_seat(&mut self, id: MemberId) {
        let is_free = self.members[id].thread == Thread::Gone && self.core.coordinator.is_out(id);
        if is_free && !self.core.rules.static_membership {
            self.core.pods.all[self.members[id].rank.0].members.retain(|&other| other != id);
            self.vacant.push(id);
        }
    }
}
