//! Whether a producer's send is written, refused, or made to wait.

use super::accumulator::{Accumulator, Routed};
use super::bucket::Bucket;
use super::gate::Gate;
use super::line::{Line, Sends};
use super::outage::Outage;
use super::partitioner::Partitioner;
use crate::engine::replication::Access;
use crate::scenario::settings::{OverLimit, Producer};
use crate::units::Time;

#[derive(Clone, Default)]
pub struct Sender {
    bucket: Option<Bucket>,
    /// The share of the topic's token bucket that this producer leaves to higher priorities.
    reserve: f64,
    /// Messages that wait for a limit to let them through.
    throttled: Line,
    outage: Outage,
    accumulator: Accumulator,
    /// The sends that had waited, among those last accepted.
    released: Vec<Sends>,
    /// The sends that have been rejected or have failed since [`Sender::take_refused`] was last called.
    refused: Vec<Sends>,
    counts: Counts,
    /// The total time, up to `clock`, during which at least one send was blocked.
    blocked_time: Time,
    clock: Time,
}

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub offered: u64,
    pub accepted: u64,
    pub rejected: u64,
    pub failed: u64,
}

impl Sender {
    pub fn set_limit(&mut self, limit: Option<f64>, now: Time) {
        self.bucket = Bucket::for_limit(self.bucket.take(), limit, now);
    }

    pub fn set_reserve(&mut self, reserve: f64) {
        self.reserve = reserve;
    }

    #[inline(always)]
    pub fn counts(&self) -> Counts {
        self.counts
    }

    /// Messages that are offered, and neither written nor refused yet.
    pub fn waiting(&self) -> u64 {
        self.throttled.len() + self.waiting_for_the_broker()
    }

    /// How many sends the producer holds until a broker is back.
    pub fn waiting_for_the_broker(&self) -> u64 {
        self.outage.held() + self.accumulator.held()
    }

    /// The sends that are waiting, with the times at which they were offered.
    pub fn held(&self) -> impl Iterator<Item = Sends> {
        self.throttled.iter().chain(self.outage.sends()).chain(self.accumulator.sends())
    }

    pub fn take_released(&mut self) -> std::vec::Drain<'_, Sends> {
        self.released.drain(..)
    }

    pub fn take_refused(&mut self) -> std::vec::Drain<'_, Sends> {
        self.refused.drain(..)
    }

    /// The number of waiting sends whose callers are blocked. A send in the client's buffer blocks no caller.
    pub fn blocked(&self) -> u64 {
        self.throttled.len() + self.outage.blocked() + self.accumulator.blocked()
    }

    /// For how long at least one send has been blocked.
    pub fn blocked_time(&self, now: Time) -> Time {
        self.blocked_time + if self.blocked() > 0 { now - self.clock } else { Time::ZERO }
    }

    /// Whether nothing can refuse or delay a send.
    pub fn is_free(&self, rules: &Producer, gate: &Gate) -> bool {
        let is_limited =
            self.bucket.is_some() || gate.bucket.is_some() || rules.max_backlog.is_some();
        gate.is_up && !gate.is_shedding && !is_limited && self.waiting() == 0 && !self.routes()
    }

    /// Counts sends that were written while [`Sender::is_free`] was true.
    pub fn count_free_sends(&mut self, count: u64) {
        self.counts.offered += count;
        self.counts.accepted += count;
    }

    /// When a send that waits may next be written, or fail.
    pub fn due(&self, rules: &Producer, gate: &Gate, now: Time) -> Time {
        self.due_at_the_gate(rules, gate, now).min(self.accumulator.due(gate.is_up, now))
    }

    pub fn follow_brokers(
        &mut self,
        access: &[Access],
        rules: &Producer,
        message_size: f64,
        now: Time,
    ) {
        self.accumulator.follow(access, rules, message_size, now);
    }

    /// Whether some partitions cannot be written, so that each send must go through [`Sender::route`].
    #[inline(always)]
    pub fn routes(&self) -> bool {
        self.accumulator.is_in_use()
    }

    /// Gives partitions to the sends that [`Sender::send`] has just `accepted`, and to the sends that have
    /// waited for a partition. Returns how many are to be appended now.
    #[cold]
    pub fn route(
        &mut self,
        accepted: u64,
        partitioner: &mut Partitioner,
        rules: &Producer,
        gate: &Gate,
        now: Time,
    ) -> u64 {
        let waited: u64 = self.released.iter().map(|sends| sends.count).sum();
        for sends in
            self.released.drain(..).chain([Sends { offered_at: now, count: accepted - waited }])
        {
            self.accumulator.add(sends, rules, now);
        }
        let known = self.refused.len();
        let routed = self.accumulator.route(
            gate.is_up.then_some(partitioner),
            rules,
            now,
            &mut self.refused,
        );
        self.counts.failed += self.refused[known..].iter().map(|sends| sends.count).sum::<u64>();
        self.counts.accepted = self.counts.accepted - accepted + routed;
        routed
    }

    pub fn closed_share(&self, shares: &[f64]) -> f64 {
        self.accumulator.closed_share(shares)
    }

    pub fn take_routed(&mut self) -> std::vec::Drain<'_, Routed> {
        self.accumulator.take_routed()
    }

    fn due_at_the_gate(&self, rules: &Producer, gate: &Gate, now: Time) -> Time {
        if !gate.is_up {
            return self.outage.next_deadline();
        }
        let must_reject = self.throttled.len() > 0 && rules.over_limit == OverLimit::Reject;
        if self.outage.held() > 0 || must_reject {
            return now;
        }
        let has_no_room = rules.max_backlog.is_some_and(|most| gate.backlog >= most);
        if self.throttled.len() == 0 || gate.is_shedding || has_no_room {
            return Time::NEVER;
        }
        let ready = |bucket: &Option<Bucket>, reserve| {
            bucket.as_ref().map_or(now, |bucket| bucket.ready_at(reserve, now))
        };
        ready(&self.bucket, 0.0).max(ready(&gate.bucket, self.reserve))
    }

    /// Takes `offered` new sends, and returns how many messages are to be appended now.
    #[inline(always)]
    pub fn send(
        &mut self,
        offered: u64,
        rules: &Producer,
        gate: &mut Gate,
        message_size: f64,
        now: Time,
    ) -> u64 {
        self.blocked_time = self.blocked_time(now);
        self.clock = now;
        self.counts.offered += offered;
        let known = self.refused.len();
        let newly_refused =
            |refused: &[Sends]| refused[known..].iter().map(|sends| sends.count).sum::<u64>();
        if !gate.is_up {
            self.outage.hold(offered, rules, now);
            self.outage.advance(rules, message_size, now, &mut self.refused);
            self.counts.failed += newly_refused(&self.refused);
            return 0;
        }
        let new = Sends { offered_at: now, count: offered };
        let accepted = if gate.is_shedding { self.shed(new) } else { self.admit(new, rules, gate) };
        if rules.over_limit == OverLimit::Reject {
            self.throttled.take(u64::MAX, &mut self.refused);
        }
        self.counts.rejected += newly_refused(&self.refused);
        accepted
    }

    /// Rejects the new sends, and the sends that were held through an outage. Returns the number accepted:
    /// zero.
    fn shed(&mut self, new: Sends) -> u64 {
        self.refused.extend(std::mem::take(&mut self.outage).sends());
        self.refused.extend(Some(new).filter(|new| new.count > 0));
        0
    }

    /// Accepts as many sends as the limits allow, oldest first. The rest are left in `throttled`.
    #[inline(always)]
    fn admit(&mut self, new: Sends, rules: &Producer, gate: &mut Gate) -> u64 {
        let now = new.offered_at;
        if self.outage.held() > 0 {
            self.end_outage(rules, gate, now);
        }
        let waiting = self.throttled.len();
        let accepted = (waiting + new.count).min(self.allowance(rules, gate, now));
        self.use_allowance(accepted, gate, now);
        self.throttled.take(accepted, &mut self.released);
        let left_over = new.count - accepted.saturating_sub(waiting);
        if left_over > 0 {
            self.throttled.push(Sends { count: left_over, ..new });
        }
        self.counts.accepted += accepted;
        accepted
    }

    /// Passes on the sends that were held while all brokers were down. Sends that the limits let through at
    /// once keep their deadlines. A send that waits for a limit has no deadline.
    #[cold]
    fn end_outage(&mut self, rules: &Producer, gate: &mut Gate, now: Time) {
        let outage = std::mem::take(&mut self.outage);
        let passes = self.throttled.len() == 0 && outage.held() <= self.allowance(rules, gate, now);
        if self.routes() && passes {
            self.use_allowance(outage.held(), gate, now);
            self.accumulator.take_over(outage);
        } else {
            outage.sends().for_each(|sends| self.throttled.push(sends));
        }
    }

    /// How many sends the producer's limit, the topic's limit and `max_backlog` let through now.
    #[inline(always)]
    fn allowance(&self, rules: &Producer, gate: &Gate, now: Time) -> u64 {
        let available = |bucket: &Option<Bucket>, reserve| {
            bucket.as_ref().map_or(u64::MAX, |bucket| bucket.available(reserve, now))
        };
        let room = rules.max_backlog.map_or(u64::MAX, |most| most.saturating_sub(gate.backlog));
        room.min(available(&self.bucket, 0.0)).min(available(&gate.bucket, self.reserve))
    }

    #[inline(always)]
    fn use_allowance(&mut self, sends: u64, gate: &mut Gate, now: Time) {
        for bucket in [&mut self.bucket, &mut gate.bucket].into_iter().flatten() {
            bucket.take(sends, now);
        }
        gate.backlog += sends;
    }
}
