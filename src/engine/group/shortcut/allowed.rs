//! The list of settings under which each shortcut may be taken.
//!
//! [`Traits::of`] names every key of a group's tables, with no `..`. So a new setting does not compile
//! until someone has decided here whether the shortcuts can handle it, and in [`has_a_steady_pace`] whether
//! a flow can.

use super::steady::has_a_steady_pace;
use crate::engine::ids::GroupId;
use crate::scenario::settings::{Call, Client, Errors, Group, Per, Pod, Queue, Settings};
use crate::scenario::values::{Distribution, Grain};
use crate::units::Time;

#[derive(Clone, Copy)]
pub struct Allowed {
    /// The shortcuts that give exactly what the poll loop would.
    pub exact: bool,
    /// [`super::long_poll`], in a window that `grain` blurs.
    pub long_poll: bool,
    /// The group's records may move as a [flow](crate::engine::group::flow), under `grain = "flow"`.
    pub flow: bool,
}

/// The properties of a group's settings that decide which shortcuts are allowed.
struct Traits {
    /// A poll returns at once with the records that are there, and the member works on every one of them.
    polls_simply: bool,
    polls_are_free: bool,
    /// Each record takes its `service` time on a pod of full speed, and succeeds.
    records_are_alike: bool,
    has_faults: bool,
    waits_for_permits: bool,
    /// How many calls each record makes. None if any call is for a batch, or has a breaker.
    plain_calls: Option<usize>,
    has_pool: bool,
    /// The pool keeps no order, and cannot run out of memory.
    pool_is_plain: bool,
    shares_its_work: bool,
}

impl Allowed {
    pub fn of(group: &Group, index: GroupId, settings: &Settings) -> Allowed {
        let traits = Traits::of(group, index, settings);
        let is_plain =
            traits.polls_are_free && traits.records_are_alike && traits.plain_calls == Some(0);
        let way_of_working = match traits.plain_calls {
            _ if traits.has_pool => is_plain && traits.pool_is_plain,
            Some(0) => true,
            Some(1) => !traits.has_faults && !traits.shares_its_work,
            _ => false,
        };
        let exact = traits.polls_simply && !traits.waits_for_permits && way_of_working;
        Allowed {
            exact,
            long_poll: exact && is_plain && !traits.has_pool && polls_are_short(group, settings),
            flow: settings.grain == Grain::Flow && has_a_steady_pace(group, settings),
        }
    }
}

impl Traits {
    #[rustfmt::skip]
    fn of(group: &Group, index: GroupId, settings: &Settings) -> Traits {
        let Group {
            // These settings say when pods and partitions come and go. No shortcut runs during such a change.
            topic: _, consumers: _, price: _, concurrency: _, assignor: _, max_poll_interval: _,
            session_timeout: _, static_membership: _, startup: _, termination_grace: _, metadata_max_age: _,
            start: _, start_from: _, stop_at: _, autoscale: _, auto_offset_reset: _, kubernetes: _, framework: _, property_prefix: _,
            // `stuck_on` and `restore_time` stop a partition at an offset. A shortcut reads no further there than the poll loop does.
            stuck_on: _, restore_time: _,
            // `pod_bounds` has already turned a pod's CPU into its `limit_per_consumer`.
            cpu: _, cpu_limit: _,
            // Each shortcut follows these settings as the poll loop does.
            service: _, max_poll_records: _, max_partition_fetch_bytes: _, fetch_max_bytes: _, commit: _, output: _,
            // These settings act only with a client other than Java's, or with a setting that rules shortcuts out.
            queued_min_messages: _, queued_max_messages_kbytes: _, fetch_queue_backoff: _,
            enable_auto_offset_store: _, record_lock_duration: _, delivery_count_limit: _,
            partition_max_record_locks: _, fetch_max_wait: _, duplicate_service: _,
            // The code below reads these settings through methods, so it does not need the fields.
            fetch_time: _, fetch_min_bytes: _, quota: _, commit_time: _, helps: _,
            client, batch_service, linger, poll_time, paused, limit, limit_per_consumer, idempotent,
            queue, errors, call, pod, memory_limit,
        } = group;
        let Errors {
            poison, slow, transient,
            slow_service: _, retries: _, backoff: _, retry: _, dead_letter: _,
        } = errors;
        // A pod with a `service` of its own has a spec of its own.
        let has_full_speed = |Pod { speed, service: _, stalled: _, partitions: _, topic: _ }: &Pod| *speed == 1.0;
        let is_plain_call = |Call { per, breaker, timeout: _, optional: _, defer_to: _, enabled: _ }: &Call| {
            *per == Per::Message && breaker.is_none()
        };
        let is_plain_pool = |queue: &Queue| {
            let Queue {
                order, memory_limit,
                workers: _, capacity: _, pause_above: _, resume_below: _, demand: _, commit_on: _,
            } = queue;
            *order == Default::default() && memory_limit.is_none()
        };
        let calls = || call.iter().filter(|call| call.enabled);
        let has_faults = poison + slow + transient > 0.0;
        Traits {
            polls_simply: *client == Client::Kafka
                && *linger == Time::ZERO
                && memory_limit.is_none()
                && !group.may_crash()
                && group.blocking_commit() == Time::ZERO
                && !(settings.fetches_take_time(group) || batch_service.is_some() || *paused || *idempotent),
            polls_are_free: *poll_time == Distribution::Constant(Time::ZERO),
            records_are_alike: !has_faults && pod.iter().all(|pod| has_full_speed(pod)),
            has_faults,
            waits_for_permits: limit.is_some() || limit_per_consumer.is_some(),
            plain_calls: calls().all(|call| is_plain_call(call)).then(|| calls().count()),
            has_pool: queue.is_some(),
            pool_is_plain: queue.as_ref().is_some_and(is_plain_pool),
            shares_its_work: settings.shared_work_of(index).is_some(),
        }
    }
}

/// Whether polls and fetches are so short that a window which `grain` approximates can merge them into one.
fn polls_are_short(group: &Group, settings: &Settings) -> bool {
    let service = group.service.mean_seconds();
    let full_poll = Time::from_seconds(group.max_poll_records as f64 * service);
    let fetch_bytes = group.max_partition_fetch_bytes.min(group.fetch_max_bytes);
    settings.grain.bundle() >= group.max_poll_records
        && full_poll <= group.max_poll_interval.times(0.25)
        && fetch_bytes / settings.largest_message(group) * service
            <= settings.usual_window().seconds()
}
