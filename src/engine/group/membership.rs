//! Joins and departures of members. This module carries decisions between the fleet, the coordinator and the
//! members.

use std::collections::BTreeSet;

use super::client::barrier::Obstacle;
use super::coordinator::Instruction;
use super::fleet::{Fleet, PodOrder};
use super::notice::{Death, Notice};
use super::offsets;
use super::restores::Disk;
use super::roster::Roster;
use super::state::GroupState;
use super::tally::{Count, Rebalance};
use super::work::task::Task;
use crate::engine::ids::{MemberId, PartitionId, PodId, Rank};
use crate::engine::journal::EntryKind;
use crate::engine::shared::Shared;
use crate::scenario::settings::{Client, Crash};
use crate::units::{Time, show};

#[derive(Clone)]
pub struct Membership {
    roster: Roster,
    fleet: Fleet,
    /// The ordinals that have had a pod. Only an ordinal's first process gets the named pod's `speed`,
    /// `service` and `stalled`.
    launched: BTreeSet<usize>,
    /// How many processes have been started. The count gives each process its number.
    processes: u64,
}

impl Membership {
    pub fn new(pods: u64, roster: Roster) -> Membership {
        Membership { roster, fleet: Fleet::new(pods), launched: BTreeSet::new(), processes: 0 }
    }

    #[inline(always)]
    pub fn roster(&self) -> &Roster {
        &self.roster
    }

    #[inline(always)]
    pub fn roster_mut(&mut self) -> &mut Roster {
        &mut self.roster
    }

    #[inline(always)]
    pub fn fleet(&self) -> &Fleet {
        &self.fleet
    }

    pub fn fleet_mut(&mut self) -> &mut Fleet {
        &mut self.fleet
    }

    /// Launches and stops the pods that are due.
    pub fn reconcile(&mut self, startup: Time, now: Time, group: &mut GroupState) {
        for order in self.fleet.reconcile(startup, now) {
            match order {
                PodOrder::Launch(pod) => self.launch(pod, now, group),
                PodOrder::Stop(pod) => self.ask_to_stop(pod, now),
            }
        }
        for pod in self.fleet.roll_on(group.coordinator.is_settled(), startup, now) {
            self.ask_to_stop(pod, now);
        }
    }

    /// Acts on what members have told their group, and then on the coordinator's orders.
    pub fn act_on_news(&mut self, now: Time, group: &mut GroupState, shared: &mut Shared) {
        for notice in std::mem::take(&mut group.notices) {
            match notice {
                Notice::Left(id) => self.depart(id, false, now, group),
                Notice::Answered => {}
                Notice::Freed(partition, at) => self.offer_freed(partition, at, group, shared),
                Notice::Dies(id, death) => self.die(id, death, now, group, shared),
            }
        }
        for order in group.coordinator.take_instructions() {
            self.obey(order, now, group, shared);
        }
        if group.coordinator.is_settled() {
            self.fleet.note_settled(now);
        }
    }

    /// Offers a share partition's freed records to its readers. The member that freed the records may have
    /// run ahead, so the readers' clocks first move up to `now`.
    fn offer_freed(
        &mut self,
        partition: PartitionId,
        now: Time,
        group: &mut GroupState,
        shared: &mut Shared,
    ) {
        for &reader in group.shares.readers(partition) {
            self.roster.member_mut(reader).advance_clock(now);
        }
        self.roster.offer(partition, group, shared);
    }

    /// Lets a partition's owner, if it has one, fetch from it.
    pub fn start_reading(
        &mut self,
        partition: PartitionId,
        now: Time,
        group: &mut GroupState,
        shared: &mut Shared,
    ) {
        if let Some(reader) =
            group.positions[partition].owner().or(group.shares.readers(partition).first().copied())
        {
            let reset = self.roster.member(reader).spec().auto_offset_reset;
            offsets::reset_if_new(partition, reset, now, group, shared);
            self.roster.offer(partition, group, shared);
        }
    }

    /// Evicts a member that has missed its poll deadline.
    pub fn evict(&mut self, id: MemberId, now: Time, group: &mut GroupState, shared: &mut Shared) {
        self.roster.evict(id);
        let GroupState { rules, coordinator, tally, .. } = group;
        let member = self.roster.member(id);
        tally.note_eviction(member.overrun(now));
        let deadline = show::time(member.spec().max_poll_interval.seconds());
        let detail = format!(
            "pod {} has not polled for {deadline} (`max_poll_interval`)",
            rules.pod_name(member.rank().ordinal)
        );
        shared.journal.note(now, EntryKind::Eviction, &rules.name, detail);
        if member.spec().static_membership {
            coordinator.stop_heartbeats(
                id,
                member.spec().session_timeout,
                member.last_commit(),
                now,
            );
        } else {
            coordinator.leave(id, now);
        }
        self.act_on_news(now, group, shared);
    }

    /// Kills the pods whose `termination_grace` is over. Returns the earliest time at which another pod's
    /// grace period could end.
    pub fn end_grace(&mut self, now: Time, group: &mut GroupState, shared: &mut Shared) -> Time {
        let Some(grace) = group.rules.termination_grace else { return Time::NEVER };
        let mut next = now + grace;
        for (pod, since) in self.fleet.stopping().collect::<Vec<_>>() {
            if since + grace > now {
                next = next.min(since + grace);
            } else if self.kill_members(pod, now, group, shared) {
                let name = group.rules.pod_name(self.fleet.ordinal(pod));
                let detail =
                    format!("pod {name} is killed: it has not stopped within `termination_grace`");
                shared.journal.note(now, EntryKind::Crash, &group.rules.name, detail);
                group.tally.add(Count::Crashes, 1);
                self.act_on_news(now, group, shared);
            }
        }
        next
    }

    /// Kills the named pod, or else the `crash.consumers` running pods with the lowest ordinals.
    pub fn crash(&mut self, crash: &Crash, now: Time, group: &mut GroupState, shared: &mut Shared) {
        let only = crash.pod.as_ref().and_then(|pod| group.rules.ordinal_of(pod));
        let mut pods: Vec<_> = self.fleet.running_pods().collect();
        pods.retain(|&pod| only.is_none_or(|ordinal| ordinal == self.fleet.ordinal(pod)));
        pods.sort_by_key(|&pod| self.fleet.ordinal(pod));
        pods.truncate(crash.consumers.of(pods.len() as u64).ceil() as usize);
        for pod in pods {
            let detail = format!("pod {} crashes", group.rules.pod_name(self.fleet.ordinal(pod)));
            shared.journal.note(now, EntryKind::Crash, &group.rules.name, detail);
            self.kill(pod, crash.down_for, now, group, shared);
        }
        self.act_on_news(now, group, shared);
    }

    fn launch(&mut self, pod: PodId, now: Time, group: &mut GroupState) {
        let ordinal = self.fleet.ordinal(pod);
        let revisions = self.roster.revisions();
        let spec = revisions.spec(revisions.for_new_pod(ordinal)).clone();
        group.breakers.reset(pod);
        group.limits.set_for_pod(pod, &spec);
        // A static member takes its old id back. Any other member joins as a new one.
        let mut old_ids = self.fleet.take_members(pod);
        old_ids.retain(|&id| {
            spec.static_membership && self.roster.member(id).spec().static_membership
        });
        let is_the_first = self.launched.insert(ordinal);
        self.processes += 1;
        let disk =
            if spec.static_membership { Disk::OfPod(pod) } else { Disk::OfProcess(self.processes) };
        for thread in 0..spec.concurrency as usize {
            let rank = Rank { pod, thread, ordinal };
            let id =
                self.roster.add(old_ids.get(thread).copied(), rank, disk, &group.rules.name, now);
            if is_the_first {
                self.roster.member_mut(id).become_the_named_pod();
            }
            self.fleet.add_member(pod, id);
            group.coordinator.join(id, rank, spec.assignor, spec.client, now);
        }
    }

    fn ask_to_stop(&mut self, pod: PodId, now: Time) {
        for &id in self.fleet.members(pod) {
            let member = self.roster.wake(id);
            member.ask_to_stop();
            member.interrupt(now);
        }
    }

    /// Kills the member's whole process. Kubernetes restarts the pod after its back-off.
    fn die(
        &mut self,
        id: MemberId,
        death: Death,
        now: Time,
        group: &mut GroupState,
        shared: &mut Shared,
    ) {
        let member = self.roster.member(id);
        if member.is_gone() {
            return;
        }
        let Rank { pod, ordinal, .. } = member.rank();
        let (kind, cause) = match death {
            Death::FullQueue => {
                (EntryKind::FullQueue, "its worker queue is over `queue.memory_limit`".to_owned())
            }
            Death::FullPod => (
                EntryKind::FullPod,
                "the messages that it holds are over `memory_limit`".to_owned(),
            ),
            Death::Failure(Task::BatchEnd { .. }) => {
                (EntryKind::FatalFailure, "a batch has failed".to_owned())
            }
            Death::Failure(Task::Records(range)) => {
                let at = group.ledger.cursor(range.partition).at();
                group.tally.note_fatal_record(at, range.from);
                (
                    EntryKind::FatalFailure,
                    format!("a record of partition {} has failed", at.partition),
                )
            }
        };
        let detail = format!("pod {} is killed: {cause}", group.rules.pod_name(ordinal));
        shared.journal.note(now, kind, &group.rules.name, detail);
        let backoff = self.fleet.back_off(pod, now);
        self.kill(pod, backoff, now, group, shared);
    }

    fn kill(
        &mut self,
        pod: PodId,
        delay: Time,
        now: Time,
        group: &mut GroupState,
        shared: &mut Shared,
    ) {
        group.tally.add(Count::Crashes, 1);
        self.kill_members(pod, now, group, shared);
        self.fleet.restart(pod, now + delay + group.rules.startup);
    }

    /// Kills the pod's members, and returns whether any of them was still running.
    fn kill_members(
        &mut self,
        pod: PodId,
        now: Time,
        group: &mut GroupState,
        shared: &mut Shared,
    ) -> bool {
        let mut was_running = false;
        for id in self.fleet.members(pod).to_vec() {
            let member = self.roster.member_mut(id);
            if !member.is_gone() {
                was_running = true;
                member.kill(now, group, shared);
                self.depart(id, !group.coordinator.notices_kills(), now, group);
            }
        }
        was_running
    }

    /// Takes a member whose process has ended out of the group. If the member is static or its end
    /// `goes_unnoticed`, the coordinator waits for the session to time out.
    fn depart(&mut self, id: MemberId, goes_unnoticed: bool, now: Time, group: &mut GroupState) {
        self.roster.end(id, now, group);
        let coordinator = &mut group.coordinator;
        coordinator.stop_trying(id);
        let member = self.roster.member(id);
        self.fleet.member_ended(member.rank().pod, now);
        if goes_unnoticed || member.spec().static_membership {
            coordinator.stop_heartbeats(
                id,
                member.spec().session_timeout,
                member.last_commit(),
                now,
            );
        } else if !coordinator.is_out(id) {
            coordinator.leave(id, now);
        }
        self.free_id(id, group);
        if group.requeued.has_orphans() {
            self.roster.interrupt_all(now);
        }
    }

    fn free_id(&mut self, id: MemberId, group: &GroupState) {
        let member = self.roster.member(id);
        if member.is_gone() && group.coordinator.is_out(id) && !member.spec().static_membership {
            self.fleet.forget_member(member.rank().pod, id);
            self.roster.vacate(id);
        }
    }

    /// Blocks a partition that the member has just been given, if the member must restore its state first or
    /// is `stalled` on it.
    fn raise_barriers(
        &self,
        id: MemberId,
        partition: PartitionId,
        now: Time,
        group: &mut GroupState,
    ) {
        let (member, position) = (self.roster.member(id), &mut group.positions[partition]);
        if group.restores.grant(partition, member.disk(), now + member.spec().restore_time, now) {
            position.set_barrier(Obstacle::Restore, Some(0));
        }
        if member.stalls_on(group.ledger.cursor(partition).at()) {
            position.set_barrier(Obstacle::StalledPod, Some(0));
        }
    }

    fn obey(&mut self, order: Instruction, now: Time, group: &mut GroupState, shared: &mut Shared) {
        match order {
            Instruction::Grant(id, partitions) => {
                for partition in partitions {
                    self.roster.assign(id, partition, group, shared);
                    self.raise_barriers(id, partition, now, group);
                    self.start_reading(partition, now, group, shared);
                }
                // The Java client restarts its commit timer when a rebalance ends (`onJoinComplete`).
                if self.roster.member(id).spec().client == Client::Kafka
                    && group.coordinator.is_classic()
                    && now > Time::ZERO
                {
                    self.roster.member_mut(id).restart_commit_timer(now);
                }
                // A member that has to give partitions up does so before anything else.
                let must_revoke = group.coordinator.revokes_at_next_poll(id);
                self.roster.wake(id).interrupt(if must_revoke { now + Time::TICK } else { now });
            }
            Instruction::Share(id, partitions) => {
                self.roster.share(id, &partitions, group);
                let reset = self.roster.member(id).spec().auto_offset_reset;
                partitions.into_iter().for_each(|partition| {
                    offsets::reset_if_new(partition, reset, now, group, shared)
                });
                self.roster.wake(id).interrupt(now);
            }
            Instruction::Revoke(id, partitions) => {
                self.roster.revoke(id, &partitions, now, group, shared)
            }
            Instruction::Notify(id) => self.roster.wake(id).interrupt(now),
            Instruction::Refused(id) => {
                let pod = group.rules.pod_name(self.roster.member(id).rank().ordinal);
                let detail =
                    format!("pod {pod} cannot join until the pods with the old assignor have left");
                shared.journal.note(now, EntryKind::Rebalance, &group.rules.name, detail);
            }
            Instruction::Expired(id) => self.free_id(id, group),
            Instruction::Rebalanced { since, members, slowest } => {
                let slowest = slowest.map(|rank| rank.ordinal);
                let rebalance = Rebalance { began_at: since, length: now - since, slowest };
                group.tally.note_rebalance(rebalance);
                let members = show::counted(members as f64, "member");
                let detail =
                    format!("ends after {}, with {members}", show::time((now - since).seconds()));
                shared.journal.note(now, EntryKind::Rebalance, &group.rules.name, detail);
                for partition in (0..group.positions.len()).map(PartitionId::from) {
                    let position = &mut group.positions[partition];
                    if std::mem::take(&mut position.has_refused_commit)
                        && let Some(owner) = position.owner()
                    {
                        self.roster.wake(owner).commit_again(partition, group, shared);
                    }
                }
            }
        }
    }
}
