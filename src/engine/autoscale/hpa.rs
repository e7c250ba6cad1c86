//! How Kubernetes's HorizontalPodAutoscaler steadies a wish before acting on it.

use std::collections::VecDeque;

use crate::scenario::settings::Autoscale;
use crate::units::Time;

const DOWN_WINDOW: Time = Time::secs(300);

#[derive(Default)]
pub struct Stabiliser {
    wishes: VecDeque<(Time, u64)>,
}

impl Stabiliser {
    /// Going up follows the lowest recent wish, and going down the highest.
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
        pods.max(recent(up).fold(wish, u64::min)).min(recent(down).fold(wish, u64::max))
    }
}

/// The most pods that one step may go up to. Setting either window makes a `behavior` block, which
/// has another default than the one that KEDA creates without it.
pub fn step_limit(rules: &Autoscale, pods: u64) -> u64 {
    let has_behavior = rules.scale_up_stabilization.or(rules.scale_down_stabilization).is_some();
    (2 * pods).max(if has_behavior { pods + 4 } else { 4 })
}
