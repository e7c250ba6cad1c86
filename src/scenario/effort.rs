//! How much work a run is, estimated before it starts.

use typed_index_collections::{TiVec, ti_vec};

use super::ids::TopicId;
use super::settings::{Client, Event, Group, Settings};
use super::values::{Grain, Moment};
use crate::units::Time;

/// The cost of reading the gauges of one topic, producer, group or downstream. Reading a partition costs 1,
/// which is about the cost of simulating a message.
const TABLE_READING: f64 = 10.0;
/// An event with no fixed time and no `lasts` is taken to be in force for this share of the run.
const UNKNOWN_SHARE: f64 = 0.01;

type ByTopic = TiVec<TopicId, f64>;

#[derive(Clone, Copy, Default)]
pub struct RunSize {
    pub messages: f64,
    /// The number of jobs that the engine handles: single messages, or bundles where the grain allows them.
    pub moves: f64,
}

impl RunSize {
    /// The size of the run as written, or of the largest event's phase if that is more. A phase counts only
    /// for the share of the run in which its event may be in force.
    pub fn of(settings: &Settings, phases: &[Settings]) -> RunSize {
        let setting = settings.event.iter().filter(|event| event.changes_settings());
        let under = |(event, phase): (&Event, &Settings)| {
            let whole = RunSize::throughout(phase);
            let share = share_in_force(event, settings);
            RunSize { messages: whole.messages * share, moves: whole.moves * share }
        };
        setting.map(|event| &event.value).zip(phases).map(under).fold(
            RunSize::throughout(settings),
            |a, b| RunSize { messages: a.messages.max(b.messages), moves: a.moves.max(b.moves) },
        )
    }

    fn throughout(settings: &Settings) -> RunSize {
        let grain = settings.grain.bundle() as f64;
        let mut effort = RunSize::default();
        let mut add = |messages: f64, in_each_move: f64| {
            effort.messages += messages;
            effort.moves += messages / in_each_move;
        };
        let written = written(settings);
        for (topic, &messages) in written.iter_enumerated() {
            if !settings.group.iter().any(|group| group.topic.contains(&topic)) {
                add(messages, grain);
            }
        }
        for group in &settings.group {
            let incoming: f64 = group.topic.iter().map(|&topic| written[topic]).sum();
            if group.takes_one_by_one() && matches!(settings.grain, Grain::Bundles(_)) {
                add(finished(group, &written, settings), 1.0);
                add(incoming, grain);
            } else {
                add(incoming + backlog(group, settings).min(capacity(group, settings)), grain);
            }
            add(spins(group, settings), 1.0);
        }
        effort
    }
}

/// What reading the gauges costs at each step, if every partition that can have lag has some.
pub fn step_cost(settings: &Settings) -> f64 {
    let written = written(settings);
    let lagging = |&topic: &TopicId| {
        let rules = &settings.topic[topic];
        (rules.partitions as f64).min(written[topic] + rules.total_backlog() as f64)
    };
    TABLE_READING * settings.tables() as f64
        + settings.group.iter().flat_map(|group| &group.topic).map(lagging).sum::<f64>()
}

/// The messages that producers and groups write to each topic.
pub fn written(settings: &Settings) -> ByTopic {
    let mut own = ti_vec![0.0; settings.topic.len()];
    for producer in &settings.producer {
        own[producer.topic] += producer.expected_messages(settings.duration);
    }
    along_pipelines(own, settings, |group, each, written| each * finished(group, written, settings))
}

/// How many producers each topic's messages can come from.
pub fn sources(settings: &Settings) -> ByTopic {
    let mut own = ti_vec![0.0; settings.topic.len()];
    settings.producer.iter().for_each(|producer| own[producer.topic] += 1.0);
    along_pipelines(own, settings, |group, _, sources| {
        group.topic.iter().map(|&topic| sources[topic]).sum()
    })
}

/// Adds to each topic's `own` amount what the groups that write to the topic pass on, upstream first.
/// `passed_on` gets the group, the messages that it writes for each finished message, and the amounts so far.
fn along_pipelines(
    own: ByTopic,
    settings: &Settings,
    passed_on: impl Fn(&Group, f64, &ByTopic) -> f64,
) -> ByTopic {
    let writers: Vec<_> = settings
        .group
        .iter()
        .map(|group| (group, group.writes()))
        .filter(|(_, to)| !to.is_empty())
        .collect();
    let mut amounts = own.clone();
    for _ in 0..writers.len() {
        let mut next = own.clone();
        for (group, topics) in &writers {
            for (output, _) in topics {
                next[output.topic] += passed_on(group, output.each, &amounts);
            }
        }
        if std::mem::replace(&mut amounts, next) == amounts {
            break;
        }
    }
    amounts
}

fn backlog(group: &Group, settings: &Settings) -> f64 {
    group.topic.iter().map(|&topic| settings.topic[topic].total_backlog() as f64).sum()
}

fn finished(group: &Group, written: &ByTopic, settings: &Settings) -> f64 {
    let incoming: f64 = group.topic.iter().map(|&topic| written[topic]).sum();
    (incoming + backlog(group, settings)).min(capacity(group, settings))
}

fn thread_seconds(group: &Group, settings: &Settings) -> f64 {
    group.most_threads().max(1) as f64 * settings.duration.seconds()
}

/// How many messages the group has the time to take in.
fn capacity(group: &Group, settings: &Settings) -> f64 {
    let is_unbounded =
        |queue: &super::settings::Queue| queue.capacity == u64::MAX && queue.pause_above.is_none();
    if group.client != Client::RocketMq && group.queue.as_ref().is_some_and(is_unbounded) {
        return f64::INFINITY;
    }
    thread_seconds(group, settings) / group.service.mean_seconds()
}

/// The number of attempts that the group's threads make if they retry without end.
fn spins(group: &Group, settings: &Settings) -> f64 {
    let errors = &group.errors;
    if errors.retries <= 1_000 || errors.poison == 0.0 && errors.transient <= 0.99 {
        return 0.0;
    }
    let pause = errors.backoff.last().map_or(0.0, |backoff| backoff.seconds());
    thread_seconds(group, settings) / (group.service.mean_seconds().max(1e-3) + pause)
}

fn share_in_force(event: &Event, settings: &Settings) -> f64 {
    let fixed = |at: &Moment| at.after.is_none().then_some(at.delay);
    let first = |event: &Event| event.at.iter().map(fixed).min().flatten();
    let of_run = |time: Time| (time.seconds() / settings.duration.seconds()).clamp(0.0, 1.0);
    let lasts = if event.repeat { None } else { event.lasts };
    let lasting = lasts.map(|lasts| of_run(lasts) * event.at.len().max(1) as f64);
    let Some(from) = first(event) else { return lasting.unwrap_or(UNKNOWN_SHARE).min(1.0) };
    // The event's effect ends when a later event overwrites all of its producer settings.
    let paths = |event: &Event| {
        let producers = event.set.as_ref().and_then(|patch| patch.0.get("producer"));
        producers
            .into_iter()
            .flat_map(|table| table.leaves())
            .map(|leaf| leaf.0)
            .collect::<Vec<_>>()
    };
    let own = paths(event);
    let last = event.at.iter().map(|at| at.delay).max().unwrap_or(from);
    let ends =
        settings.event.iter().filter(|later| !own.is_empty() && later.lasts.is_none()).filter_map(
            |later| {
                first(later)
                    .filter(|&at| at > last && own.iter().all(|path| paths(later).contains(path)))
            },
        );
    of_run(ends.fold(settings.duration, Time::min) - from).min(lasting.unwrap_or(1.0))
}
