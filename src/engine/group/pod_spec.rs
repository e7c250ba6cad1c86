//! The settings of one pod, in the form that the poll loop reads them. A pod keeps the spec that it
//! started with, apart from what an event's `set` changes.

use std::sync::Arc;

use super::pod_bounds;
use super::shortcut::allowed::Allowed;
use crate::engine::ids::{DownstreamId, GroupId};
use crate::engine::random::Totals;
use crate::engine::timers::TimerPhases;
use crate::scenario::settings::{self, Client, Commit, Named, Per, Pod, Settings};
use crate::scenario::values::{Distribution, Grain};
use crate::units::Time;

/// Under a limit, a bundle takes at most this share of a step's permits.
const SHARE_OF_PERMITS: f64 = 0.01;

#[derive(Clone)]
pub struct PodSpec {
    pub group_id: GroupId,
    settings: settings::Group,
    /// Each call that is enabled, with its downstream.
    pub calls: Vec<(DownstreamId, settings::Call)>,
    pub in_batches: bool,
    pub fetches_take_time: bool,
    /// The bytes of the largest message that the group reads.
    pub message_size: f64,
    /// Whether timed commits are made by a thread of their own, and not inside polls.
    pub commits_in_background: bool,
    /// Whether an attempt needs nothing but its thread: no permit, no call and no commit.
    pub is_self_contained: bool,
    /// Whether each attempt is one record, and takes just its `service` time.
    pub is_plain: bool,
    pub shortcuts: Allowed,
    /// Whether each member has one job at a time, and shares nothing but downstreams and limits.
    pub meets_only_in_queues: bool,
    /// Whether the pod `is_plain`, and its `poll_time` is zero.
    pub has_plain_polls: bool,
    /// Whether a job may be more than one record.
    pub may_bundle: bool,
    /// Whether a job may be more than one record even while the group keeps up.
    pub may_blur: bool,
    pub phases: TimerPhases,
    pub grain: Grain,
    /// The most records that a bundle may hold under the group's rate limits.
    pub most_at_a_limit: u64,
    /// The time between two readings of the gauges or the backlog.
    pub step: Time,
    /// The mean latency of a record that waits for nothing.
    pub least_latency: Time,
    /// The lowest `speed` above 0 among the group's pods, and at most 1. Bundles are sized for that speed.
    pub slowest_speed: f64,
    /// How many records a fetch may take before they are written, over all its partitions, in a window that
    /// `grain` approximates.
    pub most_unwritten: u64,
    /// The distribution of many records' total time: `service` alone, and `service` with the per-message
    /// calls.
    pub service_totals: Totals,
    pub job_totals: Totals,
    /// The main group, if this group helps another or is helped.
    pub shared_work: Option<GroupId>,
    /// Whether `limit_per_consumer` stands for the pod's CPU.
    pub is_bound_by_cpu: bool,
    /// Whether a pod can be killed inside a window.
    pub may_die: bool,
    /// The group's mean `service` divided by this spec's. Below 1 for a pod whose own `service` is slower.
    pub relative_speed: f64,
    /// By ordinal: the spec of each named pod that has a `service` of its own.
    with_own_service: Vec<Option<Arc<PodSpec>>>,
}

impl std::ops::Deref for PodSpec {
    type Target = settings::Group;

    #[inline(always)]
    fn deref(&self) -> &settings::Group {
        &self.settings
    }
}

impl PodSpec {
    pub fn new(index: GroupId, settings: &Settings) -> PodSpec {
        let (group, is_bound_by_cpu) = pod_bounds::in_effect(&settings.group[index], settings);
        let spec_of = |group: &settings::Group| PodSpec {
            is_bound_by_cpu,
            ..PodSpec::of(group, index, settings)
        };
        let own_spec = |pod: &Named<Pod>| {
            let own = settings::Group { service: pod.service.clone()?, ..group.clone() };
            let [usual, own_time] =
                [&group, &own].map(|table| table.service.mean_seconds().max(1e-9));
            Some(Arc::new(PodSpec { relative_speed: usual / own_time, ..spec_of(&own) }))
        };
        let mut spec = PodSpec {
            with_own_service: group.pod.iter().map(own_spec).collect(),
            ..spec_of(&group)
        };
        spec.shortcuts.flow &= spec.with_own_service.iter().flatten().all(|own| own.shortcuts.flow);
        spec
    }

    /// The spec of the named pod of this ordinal, if that pod has a `service` of its own.
    pub fn with_own_service(&self, ordinal: usize) -> Option<&Arc<PodSpec>> {
        self.with_own_service.get(ordinal)?.as_ref()
    }

    fn of(group: &settings::Group, index: GroupId, settings: &Settings) -> PodSpec {
        let calls: Vec<_> = group
            .calls()
            .filter_map(|call| Some((settings.downstream_named(&call.name)?, call.value.clone())))
            .collect();
        let mut job_totals = Totals::of(&group.service);
        let mut calls_only_take_time = true;
        for (downstream, call) in calls.iter().filter(|(_, call)| call.per == Per::Message) {
            let downstream = &settings.downstream[*downstream];
            job_totals = job_totals.plus(&Totals::of(&downstream.service));
            calls_only_take_time &=
                downstream.only_takes_time() && call.timeout.is_none() && call.breaker.is_none();
        }
        let is_self_contained = group.lowest_limit().is_none()
            && group.calls().all(|call| call.per == Per::Batch)
            && !group.blocks_after_each();
        let fetches_take_time = settings.fetches_take_time(group);
        let has_free_broker = group.blocking_commit() == Time::ZERO && !fetches_take_time;
        let speeds = || group.pod.iter().map(|pod| pod.speed);
        let is_plain =
            is_self_contained && !group.takes_one_by_one() && speeds().all(|speed| speed == 1.0);
        let in_batches = group.works_in_batches();
        let has_plain_polls = is_plain && group.poll_time == Distribution::Constant(Time::ZERO);
        let shared_work = settings.shared_work_of(index);
        let may_die = group.may_crash()
            || group.memory_limit.is_some()
            || group.queue.as_ref().is_some_and(|queue| queue.memory_limit.is_some());
        let meets_only_in_queues = group.queue.is_none()
            && !may_die
            && shared_work.is_none()
            && group.quota.is_none()
            && group.client != Client::Share
            && group.calls().all(|call| call.breaker.is_none());
        let step = settings.usual_window();
        let service = group.service.mean_seconds();
        let batch = group.batch_service.as_ref().map_or(0.0, Distribution::mean_seconds);
        PodSpec {
            group_id: index,
            in_batches,
            fetches_take_time,
            message_size: settings.largest_message(group),
            commits_in_background: group.client == Client::Librdkafka
                && matches!(group.commit, Commit::Every(_)),
            is_self_contained,
            is_plain,
            shortcuts: Allowed::of(group, index, settings),
            has_plain_polls,
            may_bundle: settings.grain != Grain::One
                && !group.never_bundles()
                && calls_only_take_time,
            may_blur: has_free_broker && !group.takes_one_by_one(),
            phases: TimerPhases::new(&settings.group[index].name, settings),
            grain: settings.grain,
            step,
            slowest_speed: speeds().filter(|&speed| speed > 0.0).fold(1.0, f64::min),
            most_at_a_limit: harmless_burst(group, step),
            least_latency: Time::from_seconds(service + batch + group.poll_time.mean_seconds()),
            most_unwritten: harmless_queue(group, settings).min(harmless_burst(group, step)),
            service_totals: Totals::of(&group.service),
            job_totals,
            shared_work,
            meets_only_in_queues,
            is_bound_by_cpu: false,
            may_die,
            relative_speed: 1.0,
            with_own_service: Vec::new(),
            settings: group.clone(),
            calls,
        }
    }

    /// The threads of one member that process records.
    pub fn threads(&self) -> u64 {
        self.queue.as_ref().map_or(1, |queue| queue.workers)
    }

    /// The most messages a second that the group can write to its `output`, judged by its `service` time. 0
    /// if `service` takes no time.
    pub fn output_rate(&self) -> f64 {
        let service = self.service.mean_seconds();
        let each: f64 = self.output.0.iter().map(|output| output.each).sum();
        if service > 0.0 { each * self.most_threads() as f64 / service } else { 0.0 }
    }

    /// Whether members can affect each other, or other groups, inside a window.
    pub fn is_coupled(&self) -> bool {
        !self.calls.is_empty()
            || self.lowest_limit().is_some()
            || self.shared_work.is_some()
            || self.quota.is_some()
            || self.client == Client::Share
            || self.may_die
    }

    /// Whether a member touches nothing that it shares with other members, between one poll and the next.
    pub fn serves_alone(&self) -> bool {
        !self.is_coupled()
            && self.queue.is_none()
            && self.commit != Commit::Record
            && !self.commits_in_background
    }

    /// Whether a thread stores a record's offset for committing only once it has done the work.
    #[inline(always)]
    pub fn stores_after_work(&self) -> bool {
        self.enable_auto_offset_store == Some(false)
    }
}

/// How many records a member can safely take at once: half of what would pause it or kill its pod.
fn harmless_queue(group: &settings::Group, settings: &Settings) -> u64 {
    let size = settings.largest_message(group);
    let queue = group.queue.as_ref();
    let of_member = group.memory_limit.map(|bytes| bytes / group.concurrency as f64);
    let bytes = of_member.into_iter().chain(queue.and_then(|queue| queue.memory_limit));
    let fitting = bytes.map(|bytes| (bytes / size) as u64);
    fitting.chain(queue.and_then(|queue| queue.pause_above)).min().map_or(u64::MAX, |most| most / 2)
}

/// The largest bundle that cannot take another member's permits.
fn harmless_burst(group: &settings::Group, step: Time) -> u64 {
    group
        .lowest_limit()
        .map_or(u64::MAX, |limit| (SHARE_OF_PERMITS * limit * step.seconds()) as u64)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scenario::Scenario;

    /// `tests/suite/relations.rs` relies on this to test a limit that is never reached.
    #[test]
    fn a_limit_out_of_reach_is_left_out_unless_the_group_is_idempotent() {
        let text = "duration = '1m'\ntopic.t = {}\ngroup.g = { topic = 't', service = '1ms', limit = '1G/s' }";
        for (idempotent, limit) in [("false", None), ("true", Some(1e9))] {
            let scenario =
                Scenario::parse(text).unwrap().set("group.g.idempotent", idempotent).unwrap();
            assert_eq!(PodSpec::new(0.into(), &scenario.settings).limit, limit);
        }
    }
}
