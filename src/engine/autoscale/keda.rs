//! KEDA 2.20's Kafka scaler: KEDA goes to and from zero, and the HPA does the rest.

use super::hpa::Stabiliser;
use super::policy::{Observation, Policy, next_divisor};
use crate::engine::timers::TimerPhases;
use crate::scenario::settings::{Autoscale, MetricType};
use crate::units::Time;

#[derive(Clone, Default)]
pub struct Keda {
    stabiliser: Stabiliser,
    next_sync: Time,
    next_poll: Time,
    last_active: Time,
    /// Each partition's committed offset at the HPA's last sync, for `exclude_persistent_lag`.
    commits: Vec<u64>,
}

impl Policy for Keda {
    fn due(&self) -> Time {
        self.next_sync.min(self.next_poll)
    }

    fn decide(&mut self, rules: &Autoscale, seen: &Observation<'_>) -> u64 {
        let now = seen.now;
        let may_sleep = rules.min == 0 || rules.idle_replica_count.is_some();
        let mut pods = seen.pods;
        if now >= self.next_sync {
            self.next_sync = (now + Time::TICK).next_beat(self.next_sync, rules.sync_period);
            // The HPA leaves a deployment of no pods alone.
            if pods > 0 {
                let target = match rules.metric_type {
                    MetricType::AverageValue => rules.lag_threshold * pods,
                    MetricType::Value => rules.lag_threshold,
                };
                let ratio = self.metric(rules, seen) as f64 / target as f64;
                let wish = if (ratio - 1.0).abs() <= rules.tolerance {
                    pods
                } else {
                    (ratio * pods as f64 - 1e-9).ceil() as u64
                };
                let steady = self.stabiliser.steady(rules, pods, wish, now);
                pods = steady.clamp(rules.min.max(1), rules.max);
            }
        }
        if now >= self.next_poll {
            self.next_poll = (now + Time::TICK).next_beat(self.next_poll, rules.polling_interval);
            if seen.lag() > rules.activation_lag_threshold {
                self.last_active = now;
                pods = pods.max(rules.min.max(1));
            } else if now - self.last_active >= rules.cooldown_period && may_sleep {
                pods = 0;
            }
        }
        if pods == 0 && may_sleep { 0 } else { pods.max(rules.min) }
    }
}

impl Keda {
    pub fn new(rules: &Autoscale, phases: TimerPhases) -> Keda {
        Keda {
            next_sync: phases.of("sync", 0, rules.sync_period).unwrap_or_default(),
            next_poll: phases.of("poll", 0, rules.polling_interval).unwrap_or_default(),
            ..Keda::default()
        }
    }

    /// The lag that KEDA reports to the HPA.
    fn metric(&mut self, rules: &Autoscale, seen: &Observation<'_>) -> u64 {
        let before = std::mem::replace(
            &mut self.commits,
            seen.offsets.iter().map(|offsets| offsets.0).collect(),
        );
        let counts = |partition: usize| {
            !rules.exclude_persistent_lag || before.get(partition) != self.commits.get(partition)
        };
        let lags = seen
            .offsets
            .iter()
            .enumerate()
            .filter(|(partition, _)| counts(*partition))
            .map(|(_, (committed, end))| end - committed);
        let (lag, lagging) =
            lags.fold((0, 0), |sum, lag| (sum.0 + lag, sum.1 + u64::from(lag > 0)));
        let threshold = rules.lag_threshold;
        let partitions = seen.offsets.len() as u64;
        let lag = match lag.div_ceil(threshold) {
            pods if rules.ensure_even_distribution_of_partitions && lag > 0 => {
                next_divisor(pods, partitions) * threshold
            }
            _ => lag,
        };
        let cap = match (rules.limit_to_partitions_with_lag, rules.allow_idle_consumers) {
            (true, _) => lagging,
            (false, true) => u64::MAX,
            (false, false) => partitions,
        };
        if lag / threshold > cap { cap * threshold } else { lag }
    }
}
