//! How long a group takes over a message, by its settings.

use crate::engine::group::PodSpec;
use crate::engine::ids::GroupId;
use crate::engine::objectives::stages_up_to;
use crate::engine::producer::messages_in_a_row;
use crate::scenario::settings::{Call, Client, Downstream, Group, Order, Per, Retry, Settings};
use crate::scenario::values::Distribution;

/// In a nearly idle member, chance explains a wait of this many times `MessageTime::turn`.
pub const TURNS_BY_CHANCE: f64 = 20.0;
/// Chance explains a wait behind this many pauses. A pause is a slow message, a back-off, a linger or a held fetch.
const PAUSES_BY_CHANCE: f64 = 5.0;
/// More retries than this are as good as endless.
pub const MANY_RETRIES: u64 = 20;
/// A wait for a limit's permit counts as long above this many seconds.
const LONG_WAIT_FOR_A_PERMIT: f64 = 1.0;
/// A chain of retries that is rarer than this is not expected.
const RARE: f64 = 1e-4;

/// All times are in seconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct MessageTime {
    /// The mean of a thread's own work on a message, at full speed.
    pub service: f64,
    /// The mean time of the calls and commits that each message is sure to cost on top of `service`.
    pub calls: f64,
    /// The mean cost of a poll, however many records it returns.
    pub poll: f64,
    /// How long one message in the queue holds up the next. This is a message's time divided by the threads
    /// that share the queue, plus a poll's cost and a share of any pauses.
    pub turn: f64,
    /// The longest time that one attempt at a message is expected to take.
    pub longest_attempt: f64,
}

impl MessageTime {
    pub fn of(group: &PodSpec, settings: &Settings) -> MessageTime {
        let (for_each, for_a_poll): (Vec<_>, Vec<_>) =
            calls_of(group, settings).partition(|(call, _)| call.per == Per::Message);
        let commit = Distribution::Constant(group.blocking_commit());
        let mut message = vec![&group.service];
        message.extend(for_each.iter().map(|(_, downstream)| &downstream.service));
        let mut poll = vec![&group.poll_time];
        poll.extend(&group.batch_service);
        poll.extend(for_a_poll.iter().map(|(_, downstream)| &downstream.service));
        if group.blocks_after_each() { &mut message } else { &mut poll }.push(&commit);

        let rows = for_a_poll.iter().map(|(_, downstream)| &downstream.service_per_row);
        let attempt = in_the_way(&message) + in_the_way(&Vec::from_iter(rows));
        // Under `queue.order`, a message waits for earlier ones of its key, however many workers there are.
        let workers = group.queue.as_ref().filter(|_| group.order() == Order::Unordered);
        let connections = for_each.iter().map(|(_, downstream)| downstream.connections);
        let at_once = connections.fold(workers.map_or(1, |queue| queue.workers), u64::min);
        let rates = group.lowest_limit().into_iter().chain(settings.quota_in_messages(group));
        let gap = rates.map(f64::recip).fold(0.0, f64::max);
        // An earlier stage that gathers its messages passes them on in clumps.
        let is_earlier =
            |&stage: &GroupId| settings.main_of(stage) != settings.main_of(group.group_id);
        let earlier = stages_up_to(group.group_id, settings).into_iter().filter(is_earlier);
        let earlier: Vec<&Group> = earlier.map(|stage| &settings.group[stage].value).collect();
        let pauses = hiccup(group) / at_once as f64
            + gathering(group)
            + earlier.iter().map(|stage| gathering(stage)).sum::<f64>();
        let waits = group.fetch_time.seconds()
            + earlier.iter().map(|stage| batch_time(stage)).sum::<f64>()
            + pauses * PAUSES_BY_CHANCE / TURNS_BY_CHANCE;
        // The random times of a clump's messages even out, so all but the first count at their mean.
        let mean: f64 = message.iter().map(|part| part.mean_seconds()).sum();
        let in_the_queue = |seconds: f64| (seconds / at_once as f64).max(gap);
        let of_a_clump =
            in_the_queue(attempt) + (clump(group, settings) - 1.0) * in_the_queue(mean);

        let errors = &group.errors;
        let slow = errors.slow_service.as_ref().filter(|_| errors.slow > 0.0);
        let (each_commit, poll_commit) = match group.blocking_commit().seconds() {
            seconds if group.blocks_after_each() => (seconds, 0.0),
            seconds => (0.0, seconds),
        };
        // The poll thread of a pool pays for polls while the workers go on.
        let own_poll = group.poll_time.mean_seconds() + poll_commit;
        MessageTime {
            service: (1.0 - errors.slow) * group.service.mean_seconds()
                + errors.slow * slow.map_or(0.0, Distribution::mean_seconds),
            calls: each_commit
                + sure_time(&for_each, |downstream| &downstream.service)
                + sure_time(&for_a_poll, |downstream| &downstream.service_per_row),
            poll: if group.queue.is_some() { 0.0 } else { own_poll + batch_time(group) }
                + sure_time(&for_a_poll, |downstream| &downstream.service),
            turn: of_a_clump + in_the_way(&poll) + waits,
            longest_attempt: TURNS_BY_CHANCE * attempt
                + slow.map_or(0.0, Distribution::longest_seconds),
        }
    }
}

/// How many messages come to one of the group's partitions in a row: from a `sticky` producer, or from an
/// earlier stage that writes several messages for each that it reads.
fn clump(group: &Group, settings: &Settings) -> f64 {
    let producers =
        settings.producer.iter().filter(|producer| group.topic.contains(&producer.topic));
    let in_a_row = producers.map(|producer| {
        messages_in_a_row(&producer.keys, settings.topic[producer.topic].message_size) as f64
    });
    let outputs = settings.group.iter().flat_map(|stage| &stage.output.0);
    let fan_outs =
        outputs.filter(|output| group.topic.contains(&output.topic)).map(|output| output.each);
    in_a_row.chain(fan_outs).fold(1.0, f64::max)
}

/// How long a poll or a fetch can wait for more messages.
fn gathering(group: &Group) -> f64 {
    let held = if group.fetch_min_bytes > 1.0 { group.fetch_max_wait.seconds() } else { 0.0 };
    group.linger.seconds() + held
}

fn batch_time(group: &Group) -> f64 {
    group.batch_service.as_ref().map_or(0.0, Distribution::mean_seconds)
}

/// How long a slow or failing message holds up its thread. A message that outlasts `max_poll_interval`, or is
/// retried without end, is left out: that is a fault, and not chance.
fn hiccup(group: &Group) -> f64 {
    let errors = &group.errors;
    let slow = errors.slow_service.as_ref().filter(|_| errors.slow > 0.0);
    let is_expected = |retry: &u64| {
        errors.poison > 0.0
            || errors.transient > 0.0
                && (*retry == 0 || errors.transient.powi(*retry as i32 + 1) > RARE)
    };
    let is_endless =
        errors.retries > MANY_RETRIES && (errors.poison > 0.0 || errors.transient >= 1.0);
    let retries = if errors.retry == Retry::InPlace && !is_endless { errors.retries } else { 0 };
    let backoffs = (0..retries.min(MANY_RETRIES))
        .take_while(is_expected)
        .map(|retry| errors.backoff_after(retry).seconds());
    let times = [slow.map_or(0.0, Distribution::mean_seconds), backoffs.sum()];
    times
        .into_iter()
        .filter(|&seconds| seconds < group.max_poll_interval.seconds())
        .fold(0.0, f64::max)
}

/// Whether a message can still have to wait after a thread has begun on it or on a later message: for its
/// key, a permit or a connection.
pub fn waits_in_hand(group: &Group, settings: &Settings) -> bool {
    let threads = group.most_threads() as f64;
    group.order() != Order::Unordered
        || group.lowest_limit().is_some_and(|rate| threads / rate > LONG_WAIT_FOR_A_PERMIT)
        || calls_of(group, settings).any(|(_, downstream)| !downstream.only_takes_time())
}

/// Whether the load alone tells if the group keeps up. It does if only the threads' time and the group's
/// ceiling can hold the group back.
pub fn load_tells_all(group: &Group, settings: &Settings) -> bool {
    let has_a_known_ceiling = |(call, downstream): (&Call, &Downstream)| {
        let can_be_cut_short = call.timeout.is_some() || call.breaker.is_some();
        downstream.slowdown == 0.0 && (downstream.connections == u64::MAX || !can_be_cut_short)
    };
    let polls_are_free = !group.works_in_batches()
        && group.poll_time.mean_seconds() == 0.0
        && (group.blocks_after_each() || group.blocking_commit().seconds() == 0.0);
    polls_are_free
        && !settings.fetches_take_time(group)
        && group.order() == Order::Unordered
        && calls_of(group, settings).all(has_a_known_ceiling)
        && group.client != Client::Share
}

fn calls_of<'a>(
    group: &'a Group,
    settings: &'a Settings,
) -> impl Iterator<Item = (&'a Call, &'a Downstream)> {
    group.calls().filter_map(|call| {
        Some((&call.value, &settings.downstream[settings.downstream_named(&call.name)?].value))
    })
}

/// The sum of the means of one `part` of each call that no timeout or breaker can cut short.
fn sure_time(calls: &[(&Call, &Downstream)], part: fn(&Downstream) -> &Distribution) -> f64 {
    let sure = calls.iter().filter(|(call, _)| call.timeout.is_none() && call.breaker.is_none());
    sure.map(|(_, downstream)| part(downstream).mean_seconds()).sum()
}

/// The mean length, in seconds, of the work that a new message finds under way. Long draws are found more
/// often than short ones, so this is the mean for a constant time, and twice the mean for an exponential
/// time.
///
/// Under a heavy tail the length is raised, so that chance explains a wait behind the longest draw.
fn in_the_way(parts: &[&Distribution]) -> f64 {
    let of_part = |time: &&Distribution| {
        let (mean, variance) = time.moments();
        let found = if variance.is_finite() { mean + variance / mean.max(1.0) } else { mean };
        (found / 1e9).max(time.longest_seconds() / TURNS_BY_CHANCE)
    };
    parts.iter().map(of_part).sum()
}
