//! How Kubernetes's HorizontalPodAutoscaler (HPA) stabilises a *wish*, its recommended number of pods, before
//! it acts.

use std::collections::VecDeque;

use crate::scenario::settings::{Autoscale, Policy, SelectPolicy, StepPolicy};
use crate::units::Time;

const DOWN_WINDOW: Time = Time::secs(300);

#[derive(Clone, Default)]
pub struct Stabiliser {
    lowest: Extremes,
    highest: Extremes,
    /// The number of pods at each recent sync.
    sizes: VecDeque<(Time, u64)>,
}

/// The running minimum or maximum of recent wishes. A wish is dropped once a later wish is as extreme, so the
/// first wish after any moment is the extreme since that moment.
#[derive(Clone, Default)]
struct Extremes {
    wishes: VecDeque<(Time, u64)>,
}

impl Extremes {
    fn add(&mut self, wish: u64, at: Time, extreme: fn(u64, u64) -> u64) {
        while self.wishes.pop_back_if(|(_, earlier)| extreme(*earlier, wish) == wish).is_some() {}
        self.wishes.push_back((at, wish));
    }

    fn forget_before(&mut self, moment: Time) {
        while self.wishes.pop_front_if(|(at, _)| *at < moment).is_some() {}
    }

    fn after(&self, moment: Time) -> Option<u64> {
        first_after(&self.wishes, moment)
    }
}

fn first_after(history: &VecDeque<(Time, u64)>, moment: Time) -> Option<u64> {
    let first = history.partition_point(|(at, _)| *at <= moment);
    history.get(first).map(|(_, pods)| *pods)
}

impl Stabiliser {
    /// Returns the number of pods to scale to. Scaling down follows the highest recent wish. Scaling up
    /// follows the lowest, except in an HPA with no `behavior` block, which aims at the highest either way
    /// (`stabilizeRecommendation` in Kubernetes).
    pub fn steady(&mut self, rules: &Autoscale, pods: u64, wish: u64, now: Time) -> u64 {
        let up = rules.scale_up_stabilization.unwrap_or_default();
        let down = rules.scale_down_stabilization.unwrap_or(DOWN_WINDOW);
        let is_first_look = self.sizes.is_empty();
        if is_first_look {
            self.remember(pods, now - Time::TICK);
        }
        self.remember(wish, now);
        self.lowest.forget_before(now - up.max(down));
        self.highest.forget_before(now - up.max(down));
        let lowest = self.lowest.after(now - up).unwrap_or(wish);
        let highest = self.highest.after(now - down).unwrap_or(wish);
        let is_default_hpa = rules.policy == Policy::Keda && !has_behavior(rules);
        let steady = if is_default_hpa { highest } else { pods.clamp(lowest, highest) };
        self.limit(rules, pods, steady, now)
    }

    fn remember(&mut self, wish: u64, at: Time) {
        self.lowest.add(wish, at, u64::min);
        self.highest.add(wish, at, u64::max);
    }

    /// Limits a change to what the scaling policies allow. With no scale-up policy, R pods under `keda` may
    /// grow to `max(2R, 4)`, or to `max(2R, R + 4)` if a `behavior` block exists.
    fn limit(&mut self, rules: &Autoscale, pods: u64, wish: u64, now: Time) -> u64 {
        let up = &rules.scale_up_policies;
        let down = &rules.scale_down_policies;
        let longest = up.iter().chain(down).map(|policy| policy.period).max().unwrap_or_default();
        self.sizes.push_back((now, pods));
        while self.sizes.pop_front_if(|(at, _)| now - *at > longest).is_some() {}
        let reach = |policy: &StepPolicy| {
            let start = first_after(&self.sizes, now - policy.period).unwrap_or(pods);
            (start, policy.pods.max((start as f64 * policy.share).ceil() as u64))
        };
        let usual = match rules.policy {
            Policy::Keda if has_behavior(rules) => [2 * pods, pods + 4],
            Policy::Keda => [(2 * pods).max(4); 2],
            Policy::Trend => [u64::MAX; 2],
        };
        let mut ceilings: Vec<_> = up.iter().map(reach).map(|(start, step)| start + step).collect();
        if ceilings.is_empty() {
            ceilings.extend(usual);
        }
        let floors = down.iter().map(reach).map(|(start, step)| start.saturating_sub(step));
        let most = match rules.scale_up_select_policy.unwrap_or_default() {
            SelectPolicy::Max => ceilings.into_iter().max().unwrap_or(pods),
            SelectPolicy::Min => ceilings.into_iter().min().unwrap_or(pods),
            SelectPolicy::Disabled => pods,
        };
        let least = match rules.scale_down_select_policy.unwrap_or_default() {
            SelectPolicy::Max => floors.min().unwrap_or(0),
            SelectPolicy::Min => floors.max().unwrap_or(0),
            SelectPolicy::Disabled => pods,
        };
        wish.clamp(least.min(pods), most.max(pods))
    }
}

/// Whether any of the settings that lie in the HPA's `behavior` block is given.
fn has_behavior(rules: &Autoscale) -> bool {
    rules.scale_up_stabilization.is_some()
        || rules.scale_down_stabilization.is_some()
        || rules.scale_up_select_policy.is_some()
        || rules.scale_down_select_policy.is_some()
        || !rules.scale_up_policies.is_empty()
        || !rules.scale_down_policies.is_empty()
}
