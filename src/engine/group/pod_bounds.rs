//! A pod's limits as the engine applies them. `cpu_limit` becomes a limit on attempts a second, and a limit
//! that can never be reached is dropped.

use super::work::limits::CREDIT;
use crate::scenario::settings::{Client, Group, Queue, Settings};

/// Returns the group's table with those changes, and whether its `limit_per_consumer` stands for CPU.
pub fn in_effect(group: &Group, settings: &Settings) -> (Group, bool) {
    let threads = group.concurrency * group.queue.as_ref().map_or(1, |queue| queue.workers);
    // A thread uses one core at most.
    let cpu_rate =
        group.cpu_rate().filter(|_| group.cpu_limit.is_some_and(|cores| cores < threads as f64));
    let is_bound_by_cpu =
        cpu_rate.is_some_and(|rate| group.limit_per_consumer.is_none_or(|limit| rate < limit));
    let limit_per_consumer = if is_bound_by_cpu { cpu_rate } else { group.limit_per_consumer };
    let group = Group {
        limit: group.limit.filter(|&limit| can_reach(limit, group)),
        limit_per_consumer: limit_per_consumer.filter(|&limit| can_reach(limit, group)),
        memory_limit: group
            .memory_limit
            .filter(|&bytes| bytes < most_bytes_in_a_pod(group, settings)),
        ..group.clone()
    };
    (group, is_bound_by_cpu)
}

/// Whether the group's threads can reach `limit`, if only in a burst. If they cannot, members need not take
/// turns for permits.
fn can_reach(limit: f64, group: &Group) -> bool {
    let (mean, variance) = group.service.moments();
    let threads = group.most_threads() as f64;
    // At a mean rate of half the limit, a random burst is larger than this less than once in 10^10 times.
    let burst = threads + 20.0 * (variance / (mean * mean)).max(1.0);
    let always_serves = !group.idempotent
        && group.errors.slow == 0.0
        && group.pod.iter().all(|pod| pod.service.is_none());
    let is_far_above = threads * 1e9 / mean <= limit / 2.0;
    !(always_serves && is_far_above && burst <= limit * CREDIT.seconds())
}

/// An upper bound on the bytes of messages that one pod can hold.
fn most_bytes_in_a_pod(group: &Group, settings: &Settings) -> f64 {
    let size = settings.largest_message(group);
    let partitions: u64 = group.topic.iter().map(|&topic| settings.topic[topic].partitions).sum();
    let fetch =
        group.fetch_max_bytes.min(partitions as f64 * group.max_partition_fetch_bytes) + size;
    let poll = group.max_poll_records as f64 * size;
    let fetched_ahead = match (group.client, group.queued_max_messages_kbytes) {
        (Client::Librdkafka, Some(kbytes)) => kbytes as f64 * 1_000.0 + 2.0 * fetch,
        (Client::Librdkafka, None) => f64::INFINITY,
        _ => fetch,
    };
    let queued = |queue: &Queue| {
        queue.capacity.min(queue.pause_above.unwrap_or(u64::MAX)) as f64 * size + poll
    };
    group.concurrency as f64 * (fetched_ahead + poll + group.queue.as_ref().map_or(0.0, queued))
}
