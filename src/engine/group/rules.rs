//! A group's settings, in the form that the poll loop reads them.

use crate::engine::random::Totals;
use crate::scenario::settings::{self, Per, Settings};
use crate::scenario::values::Distribution;
use crate::units::Time;

#[derive(Clone)]
pub struct Rules {
    pub index: usize,
    pub name: String,
    group: settings::Group,
    /// Each call that is enabled, with its downstream's index.
    pub calls: Vec<(usize, settings::Call)>,
    pub in_batches: bool,
    /// Whether an attempt needs nothing but its thread: no permit, no call and no look at the ledger.
    pub is_self_contained: bool,
    /// Whether each attempt is one record, and takes just its `service` time.
    pub is_plain: bool,
    /// Whether the poll thread serves and finishes records one by one, with nothing else to wait for.
    pub may_skip: bool,
    /// Whether it is plain, and its polls cost nothing.
    pub has_plain_polls: bool,
    /// The most records in one job.
    pub bundle: u64,
    pub grain: u64,
    pub service_totals: Totals,
    /// The index of the main group, if several groups share this one's work.
    pub shared_work: Option<usize>,
}

impl std::ops::Deref for Rules {
    type Target = settings::Group;

    #[inline(always)]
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
        let is_self_contained = !group.idempotent
            && !is_limited(group)
            && group.calls().all(|call| call.per == Per::Batch);
        let is_plain = is_self_contained && !group.takes_one_by_one() && settings.grain == 1;
        let in_batches = group.works_in_batches();
        let may_skip = is_self_contained
            && settings.grain == 1
            && group.linger == Time::ZERO
            && !(in_batches || group.paused || group.queue.is_some());
        Rules {
            index,
            name: settings.group[index].name.clone(),
            in_batches,
            is_self_contained,
            is_plain,
            may_skip,
            has_plain_polls: is_plain && group.poll_time == Distribution::Constant(Time::ZERO),
            bundle: if group.takes_one_by_one() { 1 } else { settings.grain },
            grain: settings.grain,
            service_totals: Totals::of(&group.service),
            shared_work: group.helps.or(is_helped.then_some(index)),
            group: group.clone(),
            calls,
        }
    }

    /// The threads of one member that process records.
    pub fn threads(&self) -> u64 {
        self.queue.as_ref().map_or(1, |queue| queue.workers)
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
            || is_limited(self)
            || self.shared_work.is_some()
            || self.queue.as_ref().is_some_and(|queue| queue.memory_limit.is_some())
    }
}

fn is_limited(group: &settings::Group) -> bool {
    group.limit.is_some() || group.limit_per_consumer.is_some()
}
