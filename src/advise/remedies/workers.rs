//! A pool of workers behind each poll loop, with or without order.

use super::Remedy;
use crate::advise::commands::Line;
use crate::advise::proposal::{Effort, Risk};
use crate::advise::situation::Situation;
use crate::engine::Hold;
use crate::scenario::settings::{Client, Framework, Order};

/// The most consumer threads that RocketMQ's client accepts.
const MOST_ROCKETMQ_THREADS: u64 = 1_000;
const WORKERS: [u64; 8] = [2, 3, 4, 6, 8, 16, 32, 64];
/// A member pauses its partitions when more than this many messages wait.
const PAUSE_ABOVE: u64 = 1_000;

pub fn unordered(group: &Situation<'_>) -> Option<Remedy> {
    let Some(queue) = &group.rules.queue else { return new_pool(group, Order::Unordered) };
    // The queue of such a framework stands for its buffer, and has no pool behind it.
    let has_no_pool =
        matches!(group.rules.framework, Some(Framework::Streams | Framework::Quarkus));
    if has_no_pool || !group.lacks_threads_in_its_pods() {
        return None;
    }
    let grown = |factor: u64| {
        let workers = queue.workers * factor;
        let title = format!("give each member of {} {workers} workers", group.name);
        let mut proposal =
            group.deploy(Effort::Deploy, title).set(group.key(&["queue", "workers"]), workers);
        if queue.workers == 1 && queue.order == Order::Unordered {
            proposal = proposal.risk(Risk::Order);
        }
        match group.rules.client {
            Client::RocketMq => proposal
                .line(Line::plain_property("consumeThreadMin", workers))
                .line(Line::plain_property("consumeThreadMax", workers)),
            _ => proposal
                .note(format!("Set the size of the worker pool of {} to {workers}.", group.name)),
        }
    };
    let most =
        if group.rules.client == Client::RocketMq { MOST_ROCKETMQ_THREADS } else { u64::MAX };
    Remedy::growing(
        "workers",
        group,
        WORKERS.into_iter().filter(|factor| queue.workers * factor <= most).map(grown),
    )
}

/// What keeping order costs depends on the keys, so it is tried only where they are known.
pub fn keyed(group: &Situation<'_>) -> Option<Remedy> {
    let has_keys = group.producers().any(|producer| producer.keys.named().is_some());
    if group.rules.queue.is_some() || !has_keys {
        return None;
    }
    new_pool(group, Order::Key)
}

pub fn looser_order(group: &Situation<'_>) -> Option<Remedy> {
    let orders: &[_] = match group.rules.order() {
        _ if !group.measured.shows(Hold::Order) => return None,
        Order::Partition => {
            &[("key", "keep only the order of each key"), ("none", "process messages in any order")]
        }
        _ => &[("none", "process messages in any order")],
    };
    let loosen = |&(order, what): &(&str, &str)| {
        let proposal =
            group.deploy(Effort::Code, format!("have the workers of {} {what}", group.name));
        let proposal = proposal.set(group.key(&["queue", "order"]), order);
        proposal.risk(Risk::Order).note(format!("Have the worker pool {what}."))
    };
    Remedy::alternatives("looser-order", group, orders.iter().map(loosen))
}

fn new_pool(group: &Situation<'_>, order: Order) -> Option<Remedy> {
    if !group.lacks_threads_in_its_pods()
        || !group.is_consumer_group()
        || group.rules.works_in_batches()
        || matches!(group.rules.framework, Some(Framework::Streams | Framework::Connect))
    {
        return None;
    }
    let (name, word, how) = match order {
        Order::Key => ("keyed-workers", "key", "one message of each key at a time"),
        _ => ("workers", "none", "in any order"),
    };
    let pool = |workers: u64| {
        let title = format!("give each member of {} {workers} workers, {how}", group.name);
        let mut proposal = group
            .deploy(Effort::Code, title)
            .set(group.key(&["queue", "workers"]), workers)
            .set(group.key(&["queue", "order"]), word)
            .set(group.key(&["queue", "pause_above"]), PAUSE_ABOVE)
            .note(format!(
                "In {}, hand each poll's records to {workers} threads, {how}. Commit only up to the first \
                 unfinished record, and pause the partitions while more than {PAUSE_ABOVE} records wait.", group.name
            ));
        // A timed commit would pass the messages that wait for a worker, and a crash would lose them.
        proposal = proposal.line(group.property("enable.auto.commit", false));
        if group.rules.client == Client::Librdkafka {
            proposal = proposal.set(group.key(&["enable_auto_offset_store"]), "none");
        }
        if order == Order::Key { proposal } else { proposal.risk(Risk::Order) }
    };
    Remedy::growing(name, group, WORKERS.map(pool))
}
