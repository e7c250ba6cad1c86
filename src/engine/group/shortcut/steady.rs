//! The settings under which a member has a steady pace, so that its mean time for a message predicts its
//! progress.

use std::collections::BTreeMap;

use crate::engine::key_hash::named_keys;
use crate::scenario::settings::{Call, Client, Downstream, Group, Order, Queue, Retry, Settings};
use crate::scenario::values::{Distribution, Keys};
use crate::units::Time;

/// Keeping order costs a pool next to nothing while its hottest key needs no more than this share of one worker.
const HOT_KEY_LOAD: f64 = 0.6;

pub fn has_a_steady_pace(group: &Group, settings: &Settings) -> bool {
    let downstream_of =
        |name: &str| settings.downstream_named(name).map(|index| &settings.downstream[index].value);
    let calls: Vec<_> =
        group.calls().filter_map(|call| Some((&call.value, downstream_of(&call.name)?))).collect();
    let call_time: f64 =
        calls.iter().map(|(_, downstream)| downstream.service.mean_seconds()).sum();
    let each = group.service.mean_seconds() + call_time;
    let can_fail = group.errors.poison + group.errors.transient > 0.0
        || calls
            .iter()
            .any(|(_, downstream)| downstream.failures > 0.0 || downstream.collapse.is_some());
    let always_has_records = match group.client {
        Client::Kafka | Client::RocketMq => true,
        Client::Librdkafka => outlasts_the_backoff(group, each, settings),
        Client::Share => false,
    };
    always_has_records
        && group.linger == Time::ZERO
        && group.memory_limit.is_none()
        && !group.may_crash()
        && !settings.fetches_take_time(group)
        && !(can_fail && (group.errors.retry == Retry::Requeue || group.works_in_batches()))
        && calls.iter().all(|(call, downstream)| is_never_cut_short(call, downstream))
        && group.queue.as_ref().is_none_or(|queue| keeps_its_workers_busy(queue, group, settings))
        && polls_in_time(group, each)
}

/// Whether librdkafka's full queue lasts through `fetch_queue_backoff`, at `each` seconds for a message. The
/// fetch thread sleeps that long once the queue is full, so a small queue runs dry.
fn outlasts_the_backoff(group: &Group, each: f64, settings: &Settings) -> bool {
    let by_size = group.queued_max_messages_kbytes.unwrap_or(u64::MAX) as f64 * 1_000.0
        / settings.largest_message(group);
    let queued = by_size.min(group.queued_min_messages.unwrap_or(u64::MAX) as f64);
    let workers = group.queue.as_ref().map_or(1, |queue| queue.workers);
    queued * each / workers as f64 >= group.fetch_queue_backoff.unwrap_or_default().seconds()
}

fn is_never_cut_short(call: &Call, downstream: &Downstream) -> bool {
    let outlasts_any_call = |timeout: Time| {
        downstream.connections == u64::MAX
            && timeout.seconds() >= downstream.service.longest_seconds()
    };
    call.breaker.is_none()
        && !call.optional
        && call.defer_to.is_none()
        && call.timeout.is_none_or(outlasts_any_call)
        && downstream.slowdown == 0.0
}

/// The queue must be bounded, so that a member holds few records, and must refill before it runs dry.
fn keeps_its_workers_busy(queue: &Queue, group: &Group, settings: &Settings) -> bool {
    let most = queue
        .capacity
        .min(queue.pause_above.map_or(u64::MAX, |mark| mark + group.max_poll_records));
    let refills_at =
        queue.resume_below.or(queue.pause_above.map(|mark| mark / 2 + 1)).unwrap_or(u64::MAX);
    let order_is_free = match queue.order {
        Order::Unordered => true,
        Order::Key => queue.workers as f64 * hottest_key(group, settings) <= HOT_KEY_LOAD,
        Order::Partition => false,
    };
    (most < u64::MAX || group.client == Client::RocketMq)
        && queue.capacity.min(refills_at) >= queue.workers
        && queue
            .memory_limit
            .is_none_or(|bytes| most as f64 * settings.largest_message(group) <= bytes)
        && group.poll_time == Distribution::Constant(Time::ZERO)
        && group.blocking_commit() == Time::ZERO
        && order_is_free
}

/// The largest share that one key has of its partition's messages. Messages with no key count as one key.
fn hottest_key(group: &Group, settings: &Settings) -> f64 {
    let share_of = |keys: &Keys, salt: u64, partitions: u64| {
        let mut by_partition: BTreeMap<u64, (f64, f64)> = BTreeMap::new();
        for (hash, share) in named_keys(keys, salt) {
            let (hottest, all) = by_partition.entry(u64::from(hash) % partitions).or_default();
            (*hottest, *all) = (hottest.max(share), *all + share);
        }
        let keyless = f64::from(u8::from(matches!(keys, Keys::RoundRobin | Keys::Sticky)));
        by_partition.values().map(|(hottest, all)| hottest / all).fold(keyless, f64::max)
    };
    let producers =
        settings.producer.iter().filter(|producer| group.topic.contains(&producer.topic));
    let shares = producers.map(|producer| {
        let partitions = settings.topic[producer.topic].partitions;
        let in_the_backlog =
            producer.backlog_keys.as_ref().map_or(0.0, |keys| share_of(keys, 1, partitions));
        share_of(&producer.keys, producer.salt, partitions).max(in_the_backlog)
    });
    // The keys that an earlier stage passes on are not known here.
    shares.reduce(f64::max).unwrap_or(1.0)
}

/// Whether no poll comes near `max_poll_interval`, even with a few slow or failing messages in it.
fn polls_in_time(group: &Group, each: f64) -> bool {
    let errors = &group.errors;
    let slow = errors
        .slow_service
        .as_ref()
        .filter(|_| errors.slow > 0.0)
        .map_or(0.0, Distribution::mean_seconds);
    let retry = each + errors.backoff.iter().max().map_or(0.0, |backoff| backoff.seconds());
    let poison = if errors.poison > 0.0 { errors.retries as f64 * retry.max(1e-3) } else { 0.0 };
    let by_chance = errors.transient / (1.0 - errors.transient).max(1e-9) * retry;
    let mean = each + errors.slow * slow + errors.poison * poison + by_chance;
    let batch = group.batch_service.as_ref().map_or(0.0, Distribution::mean_seconds);
    let slowest =
        group.pod.iter().map(|pod| pod.speed).filter(|&speed| speed > 0.0).fold(1.0, f64::min);
    let poll = group.max_poll_records as f64 * mean + batch + group.poll_time.mean_seconds();
    (1.5 * poll + 3.0 * slow.max(poison)) / slowest <= group.max_poll_interval.seconds()
}
