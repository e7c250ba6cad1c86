//! Whether a producer's send is written, refused, or made to wait.

use super::bucket::Bucket;
use super::gate::Gate;
use super::outage::Outage;
use crate::scenario::settings::{OverLimit, Producer};
use crate::units::Time;

#[derive(Clone, Default)]
pub struct Sender {
    bucket: Option<Bucket>,
    /// The share of the topic's bucket that it leaves to higher priorities.
    reserve: f64,
    /// Messages that wait for a limit to let them through.
    throttled: u64,
    outage: Outage,
    counts: Counts,
    /// For how long at least one send had been blocked by `clock`.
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
        self.throttled + self.outage.held()
    }

    /// Those of them whose callers wait too.
    pub fn blocked(&self) -> u64 {
        self.throttled + self.outage.blocked()
    }

    /// For how long at least one send has been blocked.
    pub fn blocked_time(&self, now: Time) -> Time {
        self.blocked_time + if self.blocked() > 0 { now - self.clock } else { Time::ZERO }
    }

    /// Whether nothing can refuse or delay a send.
    pub fn is_free(&self, rules: &Producer, gate: &Gate) -> bool {
        let is_limited =
            self.bucket.is_some() || gate.bucket.is_some() || rules.max_backlog.is_some();
        gate.is_up && !gate.is_shedding && !is_limited && self.waiting() == 0
    }

    /// Counts sends that were written while it was free.
    pub fn count_free_sends(&mut self, count: u64) {
        self.counts.offered += count;
        self.counts.accepted += count;
    }

    /// When a send that waits may next be written, or fail.
    pub fn due(&self, rules: &Producer, gate: &Gate, now: Time) -> Time {
        if !gate.is_up {
            return self.outage.next_deadline();
        }
        let must_reject = self.throttled > 0 && rules.over_limit == OverLimit::Reject;
        if self.outage.held() > 0 || must_reject {
            return now;
        }
        let has_no_room = rules.max_backlog.is_some_and(|most| gate.backlog >= most);
        if self.throttled == 0 || gate.is_shedding || has_no_room {
            return Time::NEVER;
        }
        let ready = |bucket: &Option<Bucket>, reserve| {
            bucket.as_ref().map_or(now, |bucket| bucket.ready_at(reserve, now))
        };
        ready(&self.bucket, 0.0).max(ready(&gate.bucket, self.reserve))
    }

    /// Takes so many new sends, and returns how many messages are to be appended now.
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
        if !gate.is_up {
            self.outage.hold(offered, rules, now);
            self.counts.failed += self.outage.advance(rules, message_size, now);
            return 0;
        }
        let held = self.outage.held();
        if held > 0 {
            self.outage = Outage::default();
        }
        self.admit(offered + held, rules, gate, now)
    }

    fn admit(&mut self, count: u64, rules: &Producer, gate: &mut Gate, now: Time) -> u64 {
        let waits = rules.over_limit == OverLimit::Wait;
        if gate.is_shedding {
            self.counts.rejected += count;
            if !waits {
                self.counts.rejected += std::mem::take(&mut self.throttled);
            }
            return 0;
        }
        let available = |bucket: &Option<Bucket>, reserve| {
            bucket.as_ref().map_or(u64::MAX, |bucket| bucket.available(reserve, now))
        };
        let room = rules.max_backlog.map_or(u64::MAX, |most| most.saturating_sub(gate.backlog));
        let wanting = count + std::mem::take(&mut self.throttled);
        let accepted = wanting
            .min(room)
            .min(available(&self.bucket, 0.0))
            .min(available(&gate.bucket, self.reserve));
        for bucket in [&mut self.bucket, &mut gate.bucket].into_iter().flatten() {
            bucket.take(accepted, now);
        }
        if waits {
            self.throttled = wanting - accepted;
        } else {
            self.counts.rejected += wanting - accepted;
        }
        self.counts.accepted += accepted;
        gate.backlog += accepted;
        accepted
    }
}
