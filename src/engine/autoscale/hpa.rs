//! How Kubernetes's HorizontalPodAutoscaler steadies a wish before acting on it.

use std::collections::VecDeque;

use crate::scenario::settings::{Autoscale, Policy, StepPolicy};
use crate::units::Time;

const DOWN_WINDOW: Time = Time::secs(300);

#[derive(Clone, Default)]
pub struct Stabiliser {
    wishes: VecDeque<(Time, u64)>,
    /// The number of pods at each look.
    sizes: VecDeque<(Time, u64)>,
}

impl Stabiliser {
    /// Going down follows the highest recent wish. Going up follows the lowest, except in an HPA with
    /// no `behavior` block, which aims at the highest either way (`stabilizeRecommendation`).
    pub fn steady(&mut self, rules: &Autoscale, pods: u64, wish: u64, now: Time) -> u64 {
        let (up, down) = (
            rules.scale_up_stabilization.unwrap_or_default(),
            rules.scale_down_stabilization.unwrap_or(DOWN_WINDOW),
        );
        if self.wishes.is_empty() {
            self.wishes.push_back((now - Time::TICK, pods));
        }
        self.wishes.push_back((now, wish));
        while self.wishes.pop_front_if(|(at, _)| now - *at > up.max(down)).is_some() {}
        let recent = |window: Time| {
            self.wishes.iter().filter(move |(at, _)| now - *at < window).map(|(_, wish)| *wish)
        };
        let lowest = recent(up).fold(wish, u64::min);
        let highest = recent(down).fold(wish, u64::max);
        let is_default_hpa = rules.policy == Policy::Keda && !has_behavior(rules);
        let steady = if is_default_hpa { highest } else { pods.clamp(lowest, highest) };
        self.limit(rules, pods, steady, now)
    }

    /// Holds a change to the policies. Without any, the default is KEDA's `max(2R, 4)`, or where a
    /// `behavior` block exists, `max(2R, R + 4)`.
    fn limit(&mut self, rules: &Autoscale, pods: u64, wish: u64, now: Time) -> u64 {
        let (up, down) = (&rules.scale_up_policies, &rules.scale_down_policies);
        let longest = up.iter().chain(down).map(|policy| policy.period).max().unwrap_or_default();
        self.sizes.push_back((now, pods));
        while self.sizes.pop_front_if(|(at, _)| now - *at > longest).is_some() {}
        let reach = |policy: &StepPolicy| {
            let start = self
                .sizes
                .iter()
                .find(|(at, _)| now - *at < policy.period)
                .map_or(pods, |size| size.1);
            (start, policy.pods.max((start as f64 * policy.share).ceil() as u64))
        };
        let usual = if rules.policy == Policy::Keda {
            (2 * pods).max(if has_behavior(rules) { pods + 4 } else { 4 })
        } else {
            u64::MAX
        };
        let most = up.iter().map(reach).map(|(start, step)| start + step).max().unwrap_or(usual);
        let least = down
            .iter()
            .map(reach)
            .map(|(start, step)| start.saturating_sub(step))
            .min()
            .unwrap_or(0);
        wish.clamp(least.min(pods), most.max(pods))
    }
}

/// Whether any of the settings that lie in the HPA's `behavior` block is given.
fn has_behavior(rules: &Autoscale) -> bool {
    rules.scale_up_stabilization.is_some()
        || rules.scale_down_stabilization.is_some()
        || !rules.scale_up_policies.is_empty()
        || !rules.scale_down_policies.is_empty()
}
