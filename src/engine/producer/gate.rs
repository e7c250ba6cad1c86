//! Whether a send is written, refused, or made to wait.

use super::{Bucket, Producer, Traffic};
use crate::scenario::settings::OverLimit;
use crate::units::Time;

/// What stands between a topic's producers and its log.
#[derive(Clone)]
pub struct Gate {
    pub is_up: bool,
    pub is_shedding: bool,
    /// The slowest group's backlog. Kept current only where a producer has `max_backlog`.
    pub backlog: u64,
    pub(super) bucket: Option<Bucket>,
}

impl Producer {
    pub(super) fn next_time(&self, gate: &Gate, now: Time) -> Time {
        let release = if !gate.is_up {
            self.outage.next_deadline()
        } else if self.outage.held() > 0
            || self.throttled > 0 && self.rules.over_limit == OverLimit::Reject
        {
            now
        } else if self.throttled == 0
            || gate.is_shedding
            || self.rules.max_backlog.is_some_and(|most| gate.backlog >= most)
        {
            Time::NEVER
        } else {
            let ready = |bucket: &Option<Bucket>, reserve| {
                bucket.as_ref().map_or(now, |bucket| bucket.ready_at(reserve, now))
            };
            ready(&self.bucket, 0.0).max(ready(&gate.bucket, self.reserve))
        };
        self.next_offer().min(release)
    }

    /// Does what is due at `now`, and returns how many messages are to be appended.
    pub(super) fn act(&mut self, gate: &mut Gate, message_size: f64, now: Time) -> u64 {
        let is_due = self.next_offer() <= now;
        let offered = match &mut self.traffic {
            Traffic::Open(arrivals) if is_due => arrivals.take(&mut [now], now) as u64,
            Traffic::Closed(users) if is_due => u64::from(users.pop(&self.rules, now)),
            _ => 0,
        };
        self.offer(offered, gate, message_size, now)
    }

    /// Likewise for a whole tick, which ends `now`.
    pub(super) fn tick(&mut self, gate: &mut Gate, message_size: f64, now: Time) -> u64 {
        let blocked = self.blocked();
        let offered = match &mut self.traffic {
            Traffic::Open(arrivals) => arrivals.count(now),
            Traffic::Flow(flow) => flow.count(&self.rules, blocked, now),
            _ => 0,
        };
        self.offer(offered.min(self.allowance()), gate, message_size, now)
    }

    #[inline(always)]
    fn offer(&mut self, offered: u64, gate: &mut Gate, message_size: f64, now: Time) -> u64 {
        self.counts.blocked = self.blocked_time(now);
        self.clock = now;
        self.counts.offered += offered;
        let accepted = if gate.is_up {
            let held =
                if self.outage.held() > 0 { std::mem::take(&mut self.outage).held() } else { 0 };
            self.admit(offered + held, gate, now)
        } else {
            self.outage.hold(offered, &self.rules, now);
            self.counts.failed += self.outage.advance(&self.rules, message_size, now);
            0
        };
        let still_blocked = self.blocked();
        if let Traffic::Closed(users) = &mut self.traffic {
            users.resume(still_blocked, &self.rules, now);
        }
        accepted
    }

    fn admit(&mut self, count: u64, gate: &mut Gate, now: Time) -> u64 {
        let is_patient = self.rules.over_limit == OverLimit::Wait;
        if gate.is_shedding {
            self.counts.rejected +=
                count + if is_patient { 0 } else { std::mem::take(&mut self.throttled) };
            return 0;
        }
        let available = |bucket: &Option<Bucket>, reserve| {
            bucket.as_ref().map_or(u64::MAX, |bucket| bucket.available(reserve, now))
        };
        let room =
            self.rules.max_backlog.map_or(u64::MAX, |most| most.saturating_sub(gate.backlog));
        let wanting = count + std::mem::take(&mut self.throttled);
        let accepted = wanting
            .min(room)
            .min(available(&self.bucket, 0.0))
            .min(available(&gate.bucket, self.reserve));
        for bucket in [&mut self.bucket, &mut gate.bucket].into_iter().flatten() {
            bucket.take(accepted, now);
        }
        *(if is_patient { &mut self.throttled } else { &mut self.counts.rejected }) +=
            wanting - accepted;
        self.counts.accepted += accepted;
        gate.backlog += accepted;
        accepted
    }
}
