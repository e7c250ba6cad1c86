//! The `trend` policy: enough pods to carry the incoming rate, and to drain the lag within `drain_within`.

use std::collections::VecDeque;

use super::hpa::Stabiliser;
use super::policy::{Observation, Policy, next_divisor};
use crate::scenario::settings::Autoscale;
use crate::units::Time;

#[derive(Clone, Default)]
pub struct Trend {
    stabiliser: Stabiliser,
    next_sync: Time,
    /// The time, the sum of the committed offsets and the lag, at each recent look. Cleared when the number
    /// of pods changes.
    looks: VecDeque<(Time, u64, u64)>,
    pods: u64,
    /// The most messages a second that one pod has done while the group was behind.
    pod_rate: Option<f64>,
}

impl Policy for Trend {
    fn due(&self) -> Time {
        self.next_sync
    }

    fn decide(&mut self, rules: &Autoscale, seen: &Observation<'_>) -> u64 {
        let now = seen.now;
        let pods = seen.pods;
        let lag = seen.lag();
        self.next_sync = (now + Time::TICK).next_beat(self.next_sync, rules.sync_period);
        if std::mem::replace(&mut self.pods, pods) != pods {
            self.looks.clear();
        }
        let committed = seen.offsets.iter().map(|offsets| offsets.0).sum();
        self.looks.push_back((now, committed, lag));
        while self.looks.get(1).is_some_and(|look| now - look.0 >= rules.window) {
            self.looks.pop_front();
        }
        let (then, committed_then, lag_then) = self.looks[0];
        // A change costs a rebalance, whose own lag must not provoke the next change.
        if now - then < rules.window {
            return pods.clamp(rules.min, rules.max);
        }
        let partitions = seen.offsets.len() as u64;
        let useful = partitions.div_ceil(seen.concurrency);
        let rate_out = committed.saturating_sub(committed_then) as f64 / (now - then).seconds();
        let rate_in = (rate_out + (lag as f64 - lag_then as f64) / (now - then).seconds()).max(0.0);
        if pods > 0 && rate_out > 0.0 && self.looks.iter().all(|look| look.2 > rules.lag_threshold)
        {
            self.pod_rate =
                Some(self.pod_rate.unwrap_or(0.0).max(rate_out / pods.min(useful) as f64));
        }
        let excess = lag.saturating_sub(rules.lag_threshold) as f64;
        let mut wish = match self
            .pod_rate
            .map(|rate| (rate_in + excess / rules.drain_within.seconds()) / rate)
        {
            Some(need) if need <= pods as f64 && need >= pods as f64 * (1.0 - rules.tolerance) => {
                pods
            }
            Some(need) => (need * (1.0 + rules.tolerance)).ceil() as u64,
            None => pods.max(u64::from(excess > 0.0)),
        };
        if rules.ensure_even_distribution_of_partitions && wish > 0 {
            wish = next_divisor(wish, useful);
        }
        let wish = if rules.allow_idle_consumers { wish } else { wish.min(useful) };
        self.stabiliser.steady(rules, pods, wish, now).clamp(rules.min, rules.max)
    }
}
