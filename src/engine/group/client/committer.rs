//! When a member commits, and what.

use super::link::Link;
use crate::engine::group::pod_spec::PodSpec;
use crate::engine::group::records::OffsetRange;
use crate::engine::ids::{MemberId, PartitionId};
use crate::scenario::settings::{Commit, CommitOn, Order};
use crate::units::Time;

#[derive(Clone)]
pub struct Committer {
    member: MemberId,
    /// The partitions whose position may have advanced since their last commit.
    uncommitted: Vec<PartitionId>,
    /// When the timer next runs out, if commits are timed.
    timer: Time,
    last_commit: Time,
}

impl Committer {
    pub fn new(member: MemberId, spec: &PodSpec, now: Time) -> Committer {
        let mut committer =
            Committer { member, uncommitted: Vec::new(), timer: now, last_commit: now };
        committer.restart_timer(spec, now);
        committer
    }

    pub fn restart_timer(&mut self, spec: &PodSpec, now: Time) {
        let Commit::Every(interval) = spec.commit else {
            self.timer = Time::ZERO;
            return;
        };
        let phase =
            spec.phases.of("commit", self.member.into(), interval).filter(|_| now == Time::ZERO);
        self.timer = match phase {
            Some(phase) => interval - phase,
            None if commits_only_progress(spec) => now,
            None => now + interval,
        };
    }

    /// The time from which a poll commits, whether or not there is anything to commit.
    #[inline(always)]
    pub fn timer(&self) -> Time {
        self.timer
    }

    /// The earlier of `time` and the commit timer. A timer that has run out by `now` is ignored.
    #[inline(always)]
    pub fn no_later_than_timer(&self, time: Time, now: Time) -> Time {
        if self.timer > now { time.min(self.timer) } else { time }
    }

    /// When the next commit is due. `Time::NEVER` if there is nothing to commit.
    #[inline(always)]
    pub fn due(&self) -> Time {
        if self.uncommitted.is_empty() { Time::NEVER } else { self.timer }
    }

    pub fn last_commit(&self) -> Time {
        self.last_commit
    }

    #[inline(always)]
    pub fn mark(&mut self, partition: PartitionId, link: &mut Link<'_>) {
        let position = &mut link.positions[partition];
        if !position.is_uncommitted() {
            position.set_uncommitted(true);
            self.uncommitted.push(partition);
        }
    }

    pub fn forget_revoked(&mut self, link: &Link<'_>) {
        self.uncommitted.retain(|&partition| link.positions[partition].is_uncommitted());
    }

    /// The commit that a poll makes. While the coordinator is away the commit stays due, since the client
    /// tries again after `retry.backoff.ms`.
    #[inline(always)]
    pub fn commit_if_due(&mut self, now: Time, link: &mut Link<'_>) {
        if now < self.timer || !link.coordinator.is_available() {
            return;
        }
        if let Commit::Every(interval) = link.spec.commit {
            if commits_only_progress(link.spec) {
                if self.commit(now, link) {
                    self.timer = now + interval;
                }
                return;
            }
            // A member with nothing to commit is not woken for its timer, but the timer keeps its phase.
            let is_punctual = self.uncommitted.is_empty() || link.spec.commits_in_background;
            let from = if is_punctual { self.timer } else { now };
            self.timer = (now + Time::TICK).next_beat(from, interval);
        }
        self.commit(now, link);
    }

    /// Commits all records that polls have returned. If commits wait for the work (`commit_on = "finish"`, or
    /// offsets stored after the work), commits only up to the first unfinished record. Returns whether any
    /// offset has moved.
    #[inline(always)]
    pub fn commit(&mut self, now: Time, link: &mut Link<'_>) -> bool {
        if !link.coordinator.is_available() {
            return false;
        }
        let mut has_moved = false;
        let may_commit = link.coordinator.may_commit(self.member);
        let waits = match &link.spec.queue {
            Some(queue) => queue.commit_on == CommitOn::Finish,
            None => link.spec.stores_after_work(),
        };
        while let Some(partition) = self.uncommitted.pop() {
            let position = &mut link.positions[partition];
            assert!(position.owner() == Some(self.member), "only a partition's owner commits");
            position.set_uncommitted(false);
            if !may_commit {
                position.has_refused_commit = true;
                continue;
            }
            let offset = match position.first_in_hand() {
                // An event may have changed `commit_on` from "poll", and earlier commits must not move back.
                Some(first) if waits => first.max(link.ledger.cursor(partition).committed()),
                _ => position.delivered(),
            };
            has_moved |= offset > link.ledger.cursor(partition).committed();
            link.ledger.commit(partition, offset);
            self.last_commit = now;
        }
        has_moved
    }

    /// Notes that the application is done with these records, and commits them under `commit = "record"`.
    #[inline(always)]
    pub fn acknowledge(&mut self, range: &OffsetRange, now: Time, link: &mut Link<'_>) {
        if link.spec.queue.is_some() {
            self.release(range, now, link);
        } else if link.spec.commit == Commit::Record {
            self.commit_through(range, now, link);
        }
    }

    /// Commits one partition, up to the end of these records.
    #[inline(always)]
    fn commit_through(&mut self, range: &OffsetRange, now: Time, link: &mut Link<'_>) {
        if link.coordinator.is_available()
            && link.coordinator.may_commit(self.member)
            && link.positions[range.partition].is_source_of(range)
        {
            let committed = link.ledger.cursor(range.partition).committed();
            link.ledger.commit(range.partition, range.to.max(committed));
            self.last_commit = now;
        }
    }

    /// Notes that a worker is done with these records. Earlier records of the partition may be unfinished.
    #[inline(always)]
    pub fn release(&mut self, range: &OffsetRange, now: Time, link: &mut Link<'_>) {
        let position = &mut link.positions[range.partition];
        if position.is_source_of(range) {
            position.release(range);
            self.mark(range.partition, link);
        }
        if link.spec.commit == Commit::Record && link.spec.queue.is_some() {
            self.commit(now, link);
        }
    }
}

/// The Parallel Consumer commits only once it has finished something, and counts its interval from that commit
/// (`maybeAcquireCommitLock`). So after a lull, its first finished record is committed at once.
#[inline(always)]
fn commits_only_progress(spec: &PodSpec) -> bool {
    spec.order() != Order::Unordered
}
