//! The sends that a producer holds for *closed* partitions, which cannot be written, while other partitions
//! can.
//!
//! All partitions share the producer's buffer. Once sends to one offline partition have filled it, sends to
//! healthy partitions block too, as in the Java client.
//!
//! A held send does not remember its partition. When partitions open, the held sends are dealt out again
//! among the partitions that were closed. So memory grows with the length of an outage, and not with its
//! messages.

use super::line::Sends;
use super::outage::{ExpiringSends, Outage};
use super::partitioner::Partitioner;
use crate::engine::replication::{Access, Trouble};
use crate::scenario::settings::{Acks, Producer};
use crate::scenario::values::Keys;
use crate::units::Time;

#[derive(Clone, Default)]
pub struct Accumulator {
    /// By partition: whether a send must wait, and whether the partitioner may choose the partition at all.
    is_closed: Vec<bool>,
    is_eligible: Vec<bool>,
    has_closed: bool,
    /// The partitions that were closed when the buffered sends were last dealt out.
    buffered_for: Vec<bool>,
    has_changed: bool,
    /// How many messages fit in `buffer_memory`.
    capacity: u64,
    buffered: ExpiringSends,
    /// Sends that were buffered while all brokers were down. The next [`Accumulator::route`] deals them out.
    undealt: ExpiringSends,
    /// Sends whose callers wait for room in the buffer.
    blocked: ExpiringSends,
    routed: Vec<Routed>,
}

/// Sends that are to be appended now.
#[derive(Clone, Copy)]
pub struct Routed {
    pub partition: usize,
    pub key: u32,
    pub sends: Sends,
}

impl Accumulator {
    /// Works out which partitions are closed, from each partition's `access`.
    pub fn follow(&mut self, access: &[Access], rules: &Producer, message_size: f64, now: Time) {
        self.capacity = ((rules.buffer_memory / message_size) as u64).max(1);
        self.is_closed.resize(access.len(), false);
        self.buffered_for.resize(access.len(), false);
        let peak_rate = rules.peak_rate();
        // A send that is sure to outlast a failover is appended at once, and waits behind the high watermark.
        let outlasts = |wait: Time| {
            let fits = peak_rate * wait.seconds() <= self.capacity as f64;
            wait <= rules.delivery_timeout
                && (fits || rules.rate.is_some() && wait <= rules.max_block)
        };
        for (is_closed, access) in self.is_closed.iter_mut().zip(access) {
            *is_closed = match access.trouble {
                None => false,
                Some(_) if rules.acks == Acks::Leader && access.can_fetch => false,
                Some(Trouble::Failover) => *is_closed || !outlasts(access.ends_at - now),
                Some(Trouble::BelowMinimum | Trouble::Offline) => true,
            };
        }
        self.is_eligible = access
            .iter()
            .map(|access| !(access.is_known_offline && rules.keys == Keys::Sticky))
            .collect();
        self.has_closed = self.is_closed.contains(&true);
        self.has_changed = self.is_closed != self.buffered_for;
    }

    /// Whether sends have to go through [`Accumulator::route`].
    #[inline(always)]
    pub fn is_in_use(&self) -> bool {
        self.has_closed || self.held() > 0
    }

    /// The share of the sends that goes to partitions that cannot be written, given each partition's share.
    pub fn closed_share(&self, shares: &[f64]) -> f64 {
        shares
            .iter()
            .zip(&self.is_closed)
            .filter(|(_, is_closed)| **is_closed)
            .map(|(share, _)| share)
            .sum()
    }

    #[inline(always)]
    pub fn held(&self) -> u64 {
        self.buffered.len() + self.undealt.len() + self.blocked.len()
    }

    #[inline(always)]
    pub fn blocked(&self) -> u64 {
        self.blocked.len()
    }

    pub fn sends(&self) -> impl Iterator<Item = Sends> {
        self.buffered.sends().chain(self.undealt.sends()).chain(self.blocked.sends())
    }

    /// When a held send is next written or fails. `is_up` says whether any broker serves.
    #[inline(always)]
    pub fn due(&self, is_up: bool, now: Time) -> Time {
        if self.held() == 0 {
            return Time::NEVER;
        }
        let can_move =
            self.has_changed || self.blocked.len() > 0 && self.buffered.len() < self.capacity;
        if is_up && can_move {
            now
        } else {
            self.buffered.next_deadline().min(self.blocked.next_deadline())
        }
    }

    pub fn add(&mut self, sends: Sends, rules: &Producer, now: Time) {
        self.blocked.push(now + rules.max_block, sends);
    }

    /// Takes over the sends that were held while all brokers were down. Each send keeps its deadline.
    pub fn take_over(&mut self, outage: Outage) {
        let (buffered, blocked) = outage.into_parts();
        self.undealt = buffered;
        blocked.into_entries().for_each(|(deadline, sends)| self.blocked.push(deadline, sends));
    }

    /// Deals out the sends that can move, and adds the overdue sends to `failed`. Returns how many sends are
    /// to be appended. `partitioner` is none while all brokers are down.
    pub fn route(
        &mut self,
        partitioner: Option<&mut Partitioner>,
        rules: &Producer,
        now: Time,
        failed: &mut Vec<Sends>,
    ) -> u64 {
        let known = self.routed.len();
        self.buffered.expire(now, failed);
        self.undealt.expire(now, failed);
        if let Some(partitioner) = partitioner {
            self.deal_out(partitioner, now + rules.delivery_timeout);
        }
        self.blocked.expire(now, failed);
        self.routed[known..].iter().map(|routed| routed.sends.count).sum()
    }

    pub fn take_routed(&mut self) -> std::vec::Drain<'_, Routed> {
        self.routed.drain(..)
    }

    /// Gives partitions to the sends that can move. Sends that enter the buffer in this call fail at
    /// `deadline`.
    fn deal_out(&mut self, partitioner: &mut Partitioner, deadline: Time) {
        // Returns the sends that fall to closed partitions.
        let mut deal = |sends: Sends, among: &[bool]| {
            let mut kept = Sends { count: 0, ..sends };
            partitioner.split_among(sends.count, among, |partition, key, count| {
                match self.is_closed[partition] {
                    true => kept.count += count,
                    false => {
                        self.routed.push(Routed { partition, key, sends: Sends { count, ..sends } })
                    }
                }
            });
            kept
        };
        if std::mem::take(&mut self.has_changed) {
            for (deadline, sends) in std::mem::take(&mut self.buffered).into_entries() {
                self.buffered.push(deadline, deal(sends, &self.buffered_for));
            }
            self.buffered_for.clone_from(&self.is_closed);
        }
        for (deadline, sends) in std::mem::take(&mut self.undealt).into_entries() {
            self.buffered.push(deadline, deal(sends, &self.is_eligible));
        }
        while let Some(sends) =
            self.blocked.take(self.capacity.saturating_sub(self.buffered.len()), Time::NEVER)
        {
            self.buffered.push(deadline, deal(sends, &self.is_eligible));
        }
    }
}
