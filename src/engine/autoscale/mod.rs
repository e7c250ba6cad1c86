//! Autoscaling. A policy is given the group's pods and offsets, and returns how many pods it wants.

mod hpa;
mod keda;
mod policy;
mod trend;

use enum_dispatch::enum_dispatch;

use self::keda::Keda;
use self::policy::{Observation, Policy};
use self::trend::Trend;
use super::cluster::Cluster;
use super::group::Group;
use super::group::ledger::Cursor;
use super::timers::TimerPhases;
use crate::scenario::settings::{Autoscale, Policy as Choice};
use crate::units::Time;

/// A member that keeps up seldom has more lag than this.
const SMALL_LAG: u64 = 100;

/// One group's autoscaler. It holds the policy in force, if any, and that policy's state.
#[derive(Clone, Default)]
pub struct Autoscaler(Option<(Choice, AnyPolicy)>);

#[enum_dispatch(Policy)]
#[derive(Clone)]
enum AnyPolicy {
    Keda,
    Trend,
}

impl Autoscaler {
    /// When the policy next wants to look at the lag. The look happens at the first step from this moment on.
    pub fn due(&self) -> Time {
        self.0.as_ref().map_or(Time::NEVER, |(_, policy)| policy.due())
    }

    /// Whether a look at the lag cannot change the number of pods: KEDA is at its maximum with a very high
    /// lag, or at its minimum with no backlog.
    pub fn is_pinned(&self, group: &Group) -> bool {
        let Some(rules) = &group.rules().autoscale else { return true };
        let (pods, gauges) = (group.fleet().wanted(), group.ledger().gauges());
        let asked_for = gauges.lag as f64 / (rules.lag_threshold * pods.max(1)) as f64;
        let partitions = group.ledger().cursors().len() as u64;
        let is_at_most = pods == rules.max || pods == partitions && !rules.allow_idle_consumers;
        let is_at_least = pods == rules.min
            && rules.idle_replica_count.is_none()
            && pods > 0
            && rules.lag_threshold >= SMALL_LAG;
        rules.policy == Choice::Keda
            && !(rules.exclude_persistent_lag || rules.limit_to_partitions_with_lag)
            && (is_at_most && asked_for > 4.0
                || is_at_least && asked_for < 0.5 && gauges.backlog.unfinished.count == 0)
    }

    /// The number of pods that the policy wants. None if the policy does not look at this step.
    pub fn decide(&mut self, group: &Group, cluster: &Cluster, now: Time) -> Option<u64> {
        let is_running = group.has_started() && !group.fleet().is_shut_down();
        let (Some(rules), true) = (&group.rules().autoscale, is_running) else {
            self.0 = None;
            return None;
        };
        self.0.take_if(|(choice, _)| *choice != rules.policy);
        let (_, policy) = self
            .0
            .get_or_insert_with(|| (rules.policy, AnyPolicy::new(rules, group.rules().phases)));
        // With the broker down there is no lag to read.
        if now < policy.due() || !cluster.is_up() {
            return None;
        }
        let offsets = |cursor: &Cursor| {
            (cursor.committed(), cursor.committed() + cursor.lag(cluster.log(cursor.at())))
        };
        let offsets: Vec<_> = group.ledger().cursors().iter().map(offsets).collect();
        let pods = group.fleet().wanted();
        let concurrency = group.rules().concurrency;
        Some(policy.decide(rules, &Observation { now, pods, concurrency, offsets: &offsets }))
    }
}

impl AnyPolicy {
    fn new(rules: &Autoscale, phases: TimerPhases) -> AnyPolicy {
        match rules.policy {
            Choice::Keda => Keda::new(rules, phases).into(),
            Choice::Trend => Trend::default().into(),
        }
    }
}
