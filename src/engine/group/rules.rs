//! A group's settings, in the form that the poll loop reads them.

use crate::engine::random::Totals;
use crate::scenario::settings::{self, Client, Settings};
use crate::scenario::values::Distribution;
use crate::units::Time;

pub struct Rules {
    pub index: usize,
    group: settings::Group,
    /// Each call that is enabled, with its downstream's index.
    pub calls: Vec<(usize, settings::Call)>,
    pub in_batches: bool,
    /// Whether a message only takes its service time, so that a tight loop can do the work.
    pub is_plain: bool,
    /// Whether, beyond that, polls cost nothing and nothing watches them.
    pub has_plain_polls: bool,
    /// The most messages in one job.
    pub bundle: u64,
    pub grain: u64,
    pub service_totals: Totals,
    pub is_rocketmq: bool,
    /// The index of the main group, if several groups share this one's work.
    pub shared_work: Option<usize>,
}

impl std::ops::Deref for Rules {
    type Target = settings::Group;

    fn deref(&self) -> &settings::Group {
        &self.group
    }
}

impl Rules {
    pub fn new(index: usize, settings: &Settings) -> Rules {
        let group = &settings.group[index].value;
        let downstream =
            |name: &str| settings.downstream.iter().position(|known| known.name == name);
        let calls: Vec<_> = group
            .calls()
            .filter_map(|call| Some((downstream(&call.name)?, call.value.clone())))
            .collect();
        let is_helped = settings.group.iter().any(|other| other.helps == Some(index));
        let shared_work = group.helps.or(is_helped.then_some(index));
        let one_by_one = group.takes_one_by_one();
        let is_limited = group.limit.is_some() || group.limit_per_consumer.is_some();
        let is_plain = !one_by_one && !is_limited && group.queue.is_none();
        let in_batches = group.works_in_batches();
        let has_free_polls =
            group.linger == Time::ZERO && group.poll_time == Distribution::Constant(Time::ZERO);
        Rules {
            index,
            in_batches,
            is_plain,
            has_plain_polls: is_plain
                && has_free_polls
                && !(in_batches || group.paused || shared_work.is_some()),
            bundle: if one_by_one { 1 } else { settings.grain },
            grain: settings.grain,
            service_totals: Totals::of(&group.service),
            is_rocketmq: group.client == Client::RocketMq,
            group: group.clone(),
            calls,
            shared_work,
        }
    }

    /// The most messages a second that it can write to its `output`, where its service time says so.
    pub fn output_rate(&self) -> f64 {
        let service = self.service.mean_seconds();
        if self.output.is_some() && service > 0.0 {
            self.most_threads() as f64 / service
        } else {
            0.0
        }
    }

    /// Whether members can affect each other, or other groups, inside a window.
    pub fn is_coupled(&self) -> bool {
        !self.calls.is_empty()
            || self.limit.is_some()
            || self.limit_per_consumer.is_some()
            || self.shared_work.is_some()
            || self.queue.as_ref().is_some_and(|queue| queue.memory_limit.is_some())
    }
}
