//! Carrying out what the coordinator decides, and telling it what members do.

use super::coordinator::Order;
use super::cursor::OffsetRange;
use super::member::{Notice, Thread};
use super::{Group, MemberId, Slot};
use crate::engine::Shared;
use crate::engine::journal::Happening;
use crate::units::{Time, show};

impl Group {
    pub(super) fn evict(&mut self, id: MemberId, now: Time, shared: &mut Shared) {
        let core = &mut self.core;
        self.members[id].is_evicted = true;
        core.evicted += 1;
        core.tally.evictions += 1;
        let detail = format!(
            "pod {} has not polled for {}",
            self.members[id].rank.0,
            show::time(core.rules.max_poll_interval.seconds())
        );
        shared.journal.note(now, Happening::Eviction, &core.name, detail);
        if core.rules.static_membership {
            core.coordinator.fall_silent(
                id,
                core.rules.session_timeout,
                self.members[id].last_commit,
                now,
            );
        } else {
            core.coordinator.leave(id, now);
        }
        self.act_on_news(now, shared);
    }

    /// When the coordinator or the pods next need [`Group::control`].
    #[inline]
    pub fn control_time(&self) -> Time {
        self.core.coordinator.due().min(self.core.pods.due.unwrap_or(Time::NEVER))
    }

    pub fn control(&mut self, now: Time, shared: &mut Shared) {
        self.reconcile(self.core.rules.startup, now);
        self.core.coordinator.tick(now);
        self.act_on_news(now, shared);
    }

    pub(super) fn act_on_news(&mut self, now: Time, shared: &mut Shared) {
        for notice in std::mem::take(&mut self.core.notices) {
            match notice {
                Notice::Left(id) => self.depart(id, false, now),
                Notice::OutOfMemory(id) => self.run_out_of_memory(id, now, shared),
            }
        }
        for order in std::mem::take(&mut self.core.coordinator.orders) {
            match order {
                Order::Grant(id, slots) => self.grant(id, &slots, now, shared),
                Order::Revoke(id, slots) => self.revoke(id, &slots, now, shared),
                Order::Notify(id) => self.prod(id, now),
                Order::Expired(id) => self.free_seat(id),
                Order::Rebalanced { since, members } => {
                    self.core.tally.rebalances += 1;
                    let detail = format!(
                        "{} after {}",
                        show::counted(members as f64, "member"),
                        show::time((now - since).seconds())
                    );
                    shared.journal.note(now, Happening::Rebalance, &self.core.name, detail);
                    for slot in std::mem::take(&mut self.core.refused_commits) {
                        self.core.cursors[slot]
                            .owner
                            .into_iter()
                            .for_each(|id| self.turn(id, shared).mark_uncommitted(slot));
                    }
                }
            }
        }
        // A deploy may have been waiting for the group to settle.
        if self.core.pods.awaits_settling && self.core.coordinator.is_settled() {
            self.core.pods.due = Some(now);
        }
    }

    fn grant(&mut self, id: MemberId, slots: &[Slot], now: Time, shared: &mut Shared) {
        self.set_partitions(id, self.members[id].partitions + slots.len());
        for &slot in slots {
            assert!(
                self.core.cursors[slot].owner.replace(id).is_none(),
                "a partition has one owner at most"
            );
            self.open_if_new(slot, now, shared);
            self.core.cursors[slot].fetch_turn = 0;
            self.offer(slot, shared);
        }
        self.prod(id, now);
    }

    fn revoke(&mut self, id: MemberId, slots: &[Slot], now: Time, shared: &mut Shared) {
        self.has_overlap = true;
        let leaves_at_once = self.core.rules.is_rocketmq && self.members[id].thread != Thread::Gone;
        if leaves_at_once {
            self.turn(id, shared).commit();
        }
        for &slot in slots {
            let cursor = &mut self.core.cursors[slot];
            assert_eq!(cursor.owner.take(), Some(id), "only an owner gives up a partition");
            cursor.is_uncommitted = false;
            cursor.restart();
        }
        self.set_partitions(id, self.members[id].partitions - slots.len());
        let (member, cursors) = (&mut self.members[id], &self.core.cursors);
        member.fetcher.purge(cursors);
        member.uncommitted.retain(|&slot| cursors[slot].is_uncommitted);
        if leaves_at_once {
            let dropped = member.queue.extract(|piece| {
                piece.epoch != OffsetRange::REQUEUED && cursors[piece.slot].owner != Some(id)
            });
            self.core.drop_pieces(dropped, now, shared);
        }
        self.prod(id, now);
    }

    fn set_partitions(&mut self, id: MemberId, count: usize) {
        let before = std::mem::replace(&mut self.members[id].partitions, count);
        self.owners = self.owners + u64::from(count > 0) - u64::from(before > 0);
    }
}
