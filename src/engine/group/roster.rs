//! A group's members, and which of them are awake. A member with nothing to do sleeps, and costs the run no
//! time.

use typed_index_collections::TiVec;

use super::member::Member;
use super::restores::Disk;
use super::revisions::Revisions;
use super::state::GroupState;
use super::work::draws::Draws;
use crate::engine::capacity::Capacity;
use crate::engine::cluster::Cluster;
use crate::engine::ids::{MemberId, PartitionId, Rank};
use crate::engine::random;
use crate::engine::shared::Shared;
use crate::units::Time;

#[derive(Clone)]
pub struct Roster {
    revisions: Revisions,
    seed: u64,
    members: TiVec<MemberId, Member>,
    awake: Vec<MemberId>,
    is_awake: TiVec<MemberId, bool>,
    /// The members that may be due sooner than when the scheduler last asked.
    woken: Vec<MemberId>,
    /// Ids that a new member may take.
    vacant: Vec<MemberId>,
    /// How many members have ever been made. The count seeds the next member's random stream.
    made: u64,
    live: u64,
    /// How many members hold a partition.
    owners: u64,
    /// The threads of the live members.
    threads: Capacity,
    /// Whether a member may still hold records of a partition that has moved. The partition's new owner reads
    /// those records too, so it matters which member finishes first.
    has_overlap: bool,
    has_dependants: bool,
}

/// The members' poll deadlines, at the end of a window.
pub struct Deadlines {
    pub overdue: Vec<MemberId>,
    /// The earliest time at which another member could be overdue.
    pub next: Time,
}

impl Roster {
    pub fn new(revisions: Revisions, seed: u64) -> Roster {
        Roster {
            revisions,
            seed,
            members: TiVec::new(),
            awake: Vec::new(),
            is_awake: TiVec::new(),
            woken: Vec::new(),
            vacant: Vec::new(),
            made: 0,
            live: 0,
            owners: 0,
            threads: Capacity::default(),
            has_overlap: false,
            has_dependants: false,
        }
    }

    #[inline(always)]
    pub fn revisions(&self) -> &Revisions {
        &self.revisions
    }

    pub fn revisions_mut(&mut self) -> &mut Revisions {
        &mut self.revisions
    }

    #[inline(always)]
    pub fn member(&self, id: MemberId) -> &Member {
        &self.members[id]
    }

    /// Returns the member without waking it, as for the member's own turn.
    #[inline(always)]
    pub fn member_mut(&mut self, id: MemberId) -> &mut Member {
        &mut self.members[id]
    }

    /// Wakes the member and returns it, so that the caller can give it something to do.
    #[inline]
    pub fn wake(&mut self, id: MemberId) -> &mut Member {
        self.woken.push(id);
        if !std::mem::replace(&mut self.is_awake[id], true) {
            self.awake.push(id);
        }
        &mut self.members[id]
    }

    pub fn ids(&self) -> impl Iterator<Item = MemberId> + use<> {
        (0..self.members.len()).map(MemberId::from)
    }

    pub fn awake(&self) -> &[MemberId] {
        &self.awake
    }

    /// Counts every member that is awake as newly woken.
    pub fn wake_again(&mut self) {
        self.woken.clone_from(&self.awake);
    }

    #[inline(always)]
    pub fn next_woken(&mut self) -> Option<MemberId> {
        self.woken.pop()
    }

    pub fn interrupt_all(&mut self, now: Time) {
        for id in self.ids() {
            self.wake(id).interrupt(now);
        }
    }

    /// Tells every member that the coordinator has become available or unavailable.
    pub fn hear_of_the_coordinator(&mut self, now: Time) {
        for id in self.ids() {
            self.wake(id).hear_of_the_coordinator(now);
        }
    }

    /// Tells a partition's owner, or in a share group all its readers, that there may be records to fetch.
    #[inline]
    pub fn offer(&mut self, partition: PartitionId, group: &mut GroupState, shared: &mut Shared) {
        if group.is_flowing {
            return;
        }
        let position = &group.positions[partition];
        let Some(owner) = position.owner() else {
            for reader in group.shares.readers(partition).to_vec() {
                self.wake(reader).offer(partition, group, shared);
            }
            return;
        };
        // Any new record may complete the `fetch_min_bytes` of a fetch that the broker holds.
        if !position.is_listed() || self.members[owner].spec().fetch_min_bytes > 1.0 {
            self.wake(owner).offer(partition, group, shared);
        }
    }

    /// Starts a member. A static member that is back has its `old_id`.
    pub fn add(
        &mut self,
        old_id: Option<MemberId>,
        rank: Rank,
        disk: Disk,
        group: &str,
        now: Time,
    ) -> MemberId {
        let seed = random::label(self.seed, &["group", group, &self.made.to_string()]);
        self.made += 1;
        let id = old_id.or_else(|| self.vacant.pop()).unwrap_or(self.members.next_key());
        let revision = self.revisions.for_new_pod(rank.ordinal);
        let member = Member::new(
            id,
            rank,
            disk,
            (revision, self.revisions.spec(revision)),
            Draws::new(seed),
            now,
        );
        if id == self.members.next_key() {
            self.members.push(member);
            self.is_awake.push(false);
        } else {
            self.members[id] = member;
        }
        self.wake(id);
        self.live += 1;
        self.revisions.member_started(revision);
        self.count_threads(now);
        id
    }

    /// The member's process has ended.
    pub fn end(&mut self, id: MemberId, now: Time, group: &mut GroupState) {
        self.members[id].end(group);
        self.live -= 1;
        self.revisions.member_ended(self.members[id].revision());
        self.count_threads(now);
    }

    pub fn vacate(&mut self, id: MemberId) {
        self.vacant.push(id);
    }

    pub fn assign(
        &mut self,
        id: MemberId,
        partition: PartitionId,
        group: &mut GroupState,
        shared: &mut Shared,
    ) {
        self.owners += u64::from(!self.members[id].has_partitions());
        self.members[id].assign(partition, group, shared);
    }

    /// Makes these partitions the only ones that a share group's member reads.
    pub fn share(&mut self, id: MemberId, partitions: &[PartitionId], group: &mut GroupState) {
        self.owners -= u64::from(self.members[id].has_partitions());
        self.members[id].share(partitions.len());
        self.owners += u64::from(self.members[id].has_partitions());
        group.shares.assign(id, partitions);
    }

    pub fn revoke(
        &mut self,
        id: MemberId,
        partitions: &[PartitionId],
        now: Time,
        group: &mut GroupState,
        shared: &mut Shared,
    ) {
        self.has_overlap = true;
        self.owners -= u64::from(self.members[id].has_partitions());
        self.members[id].revoke(partitions, now, group, shared);
        self.owners += u64::from(self.members[id].has_partitions());
        self.wake(id).interrupt(now);
    }

    pub fn evict(&mut self, id: MemberId) {
        self.members[id].evict();
        self.has_dependants = true;
    }

    /// Gives each member the new spec of its revision.
    pub fn apply(&mut self, now: Time, group: &mut GroupState, shared: &mut Shared) {
        self.count_threads(now);
        for member in &mut self.members {
            member.apply(self.revisions.spec(member.revision()), now, group, shared);
        }
    }

    fn count_threads(&mut self, now: Time) {
        self.threads.set(self.revisions.threads(), now);
    }

    /// Puts the members with nothing to do to sleep, and returns the poll deadlines.
    pub fn end_window(&mut self, now: Time, group: &GroupState, cluster: &Cluster) -> Deadlines {
        let shortest =
            self.revisions.in_use().map(|spec| spec.max_poll_interval).fold(Time::NEVER, Time::min);
        let mut deadlines = Deadlines { overdue: Vec::new(), next: now + shortest };
        self.woken.clear();
        self.has_dependants = false;
        // Sorted, so that the next window visits the members in memory order.
        self.awake.sort_unstable();
        self.awake.retain(|&id| {
            let member = &self.members[id];
            match member.deadline() {
                deadline if deadline <= now => deadlines.overdue.push(id),
                deadline => deadlines.next = deadlines.next.min(deadline),
            }
            self.has_dependants |= member.depends_on_others();
            self.is_awake[id] = member.is_active(group, cluster);
            self.is_awake[id]
        });
        self.look_for_overlap(group);
        deadlines
    }

    /// Finds out whether the members have finished the records of the partitions that moved. A member that
    /// sleeps through an outage may hold such records too.
    pub fn look_for_overlap(&mut self, group: &GroupState) {
        if self.has_overlap {
            self.has_overlap = group.requeued.has_orphans()
                || self.members.iter().any(|member| member.holds_moved_records(group))
                || self.has_a_record_twice();
        }
    }

    /// Whether any unfinished record is held twice. A partition's old and new owners may both have failed on
    /// one record, and both have requeued it.
    fn has_a_record_twice(&self) -> bool {
        let mut ranges: Vec<_> = self.members.iter().flat_map(Member::unfinished).collect();
        ranges.sort_unstable_by_key(|range| (range.partition, range.from));
        ranges.array_windows().any(|[a, b]| a.partition == b.partition && b.from < a.to)
    }

    /// Whether members can affect each other in the next window, whatever the group's settings.
    pub fn must_take_turns(&self) -> bool {
        self.has_overlap || self.has_dependants
    }

    pub fn has_evicted_member(&self) -> bool {
        self.awake_members().any(Member::is_evicted)
    }

    pub fn has_overlap(&self) -> bool {
        self.has_overlap
    }

    pub fn live(&self) -> u64 {
        self.live
    }

    pub fn owners(&self) -> u64 {
        self.owners
    }

    /// How many live members have no partition.
    pub fn idle(&self) -> u64 {
        self.live.saturating_sub(self.owners)
    }

    /// How many records wait for a worker.
    pub fn queued(&self) -> u64 {
        self.awake_members().map(Member::queued).sum()
    }

    /// The nanoseconds to add to the group's busy time, so that it counts the members' work exactly up to
    /// `now`.
    pub fn unsettled_time(&self, now: Time) -> i128 {
        self.awake_members().map(|member| member.unsettled_time(now)).sum()
    }

    pub fn threads(&self) -> &Capacity {
        &self.threads
    }

    fn awake_members(&self) -> impl Iterator<Item = &Member> {
        self.awake.iter().map(|&id| &self.members[id])
    }
}
