//! What `grain` allows in each window: how far the window reaches, and which topics are written as
//! counts. What a consumer then bundles is in `group/work/bundle.rs`.

use super::group::Group;
use super::ids::TopicId;
use super::pipeline::Pipeline;
use super::window::Window;
use crate::scenario::values::Grain;
use crate::units::Time;

/// A window is cut short rather than hold more messages, or bundles, than this.
const WINDOW_MESSAGES: f64 = 2_000_000.0;
/// The number of messages that brings a caught-up member's queue to its true length, after a blurred window.
const SETTLING_MESSAGES: u64 = 500;
/// The most settling messages over all members, which bounds the cost for a large group.
const MOST_SETTLING: u64 = 20_000;
/// With fewer messages than this for each partition in a step, writing them as counts saves nothing.
const WORTH_COUNTING: f64 = 8.0;
/// A group is deep in a backlog once it is `DEEP_MESSAGES` behind, and its next message has waited for
/// `DEEP_STEPS` steps. The exact times of new messages then make no visible difference.
const DEEP_MESSAGES: u64 = 1_000;
const DEEP_STEPS: f64 = 10.0;

/// Decides what is bundled in the window that begins `now`. `in_turns` lists the topics whose intakes take
/// turns in that window.
pub fn begin(in_turns: &[TopicId], pipeline: &mut Pipeline, now: Time) {
    if pipeline.settings.grain == Grain::One {
        return;
    }
    for index in pipeline.intakes.keys() {
        let takes_turns = in_turns.contains(&index);
        let is_counted = is_counted(index, takes_turns, pipeline, now);
        let topic = &mut pipeline.shared.cluster.topics[index];
        topic.is_counted = is_counted;
        if is_counted {
            pipeline.intakes[index].count_until(
                now,
                pipeline.shared.window.end,
                takes_turns,
                topic,
            );
        }
    }
    for index in pipeline.groups.keys() {
        let group = &pipeline.groups[index];
        if group.spec().lowest_limit().is_some() {
            let is_deep = is_deep(group, pipeline, now);
            pipeline.groups[index].set_deep(is_deep);
        }
    }
}

/// The window that begins `now`, and ends at `horizon` or sooner.
///
/// A blurred window hides the small lag of a group that keeps up. An autoscaler acts on that lag, and so can
/// an event such as a crash. The last stretch before `next_look`, when either next acts, is therefore not
/// blurred.
pub fn window(pipeline: &Pipeline, now: Time, horizon: Time, next_look: Time) -> Window {
    let grain = pipeline.settings.grain;
    let mut end = horizon;
    let mut is_blurred = grain.blurs();
    if is_blurred && next_look < Time::NEVER {
        let members: u64 = pipeline.groups.iter().map(|group| group.roster().live()).sum();
        let messages = (SETTLING_MESSAGES * members.max(1)).min(MOST_SETTLING);
        let exact_from = next_look - time_to_write(messages as f64, pipeline);
        is_blurred = now < exact_from;
        if is_blurred {
            end = end.min(exact_from);
        }
    }
    let bundle = if is_blurred { grain.bundle() } else { 1 };
    let longest = time_to_write(WINDOW_MESSAGES * bundle as f64, pipeline).max(Time::millis(1));
    Window { end: end.min(now + longest), is_blurred }
}

/// The shortest time in which producers and groups together can write this number of `messages`.
fn time_to_write(messages: f64, pipeline: &Pipeline) -> Time {
    // A group with a large backlog writes its `output` as fast as it can.
    let passed_on = |group: &Group| {
        let backlog = group.ledger().gauges().backlog.unfinished.count;
        if backlog as f64 > messages { group.spec().output_rate() } else { 0.0 }
    };
    let offered = pipeline.intakes.iter().map(|intake| intake.peak_rate());
    let rate = offered.chain(pipeline.groups.iter().map(passed_on)).fold(0.0, |a, b| a + b);
    Time((messages / rate * 1e9) as i64)
}

/// Whether the topic's messages are written as counts in this window, and not one by one.
fn is_counted(topic: TopicId, takes_turns: bool, pipeline: &Pipeline, now: Time) -> bool {
    let grain = pipeline.settings.grain;
    let intake = &pipeline.intakes[topic];
    let is_long = pipeline.shared.window.end - now > intake.usual_window();
    if is_long || grain.blurs() && intake.needs_counting(MOST_SETTLING) {
        return true;
    }
    let partitions = pipeline.shared.cluster.topics[topic].logs.len();
    let in_a_step = intake.peak_rate() * intake.usual_window().seconds();
    let is_busy = in_a_step >= WORTH_COUNTING * partitions as f64;
    let is_forwarded_to = pipeline.wiring.topic_depth[topic] > 0;
    let readers = &pipeline.wiring.readers[topic];
    // A reader that takes messages one by one is several times slower on counts than on times.
    let has_use_for_counts = readers.is_empty()
        || readers.iter().any(|&group| {
            pipeline.groups[group].spec().may_bundle || pipeline.groups[group].is_flowing()
        });
    if pipeline.shared.window.is_blurred && has_use_for_counts {
        // When the intake takes turns, what a group sends is read at once, so it cannot wait to be counted.
        return is_busy || is_forwarded_to && !takes_turns;
    }
    is_busy
        && !is_forwarded_to
        && intake.counts_truly()
        && readers.iter().all(|&group| is_deep_in(topic, &pipeline.groups[group], pipeline, now))
}

/// Whether the group is far behind in every partition that it has yet to finish.
fn is_deep(group: &Group, pipeline: &Pipeline, now: Time) -> bool {
    group.rules().topic.iter().all(|&topic| is_deep_in(topic, group, pipeline, now))
}

fn is_deep_in(topic: TopicId, group: &Group, pipeline: &Pipeline, now: Time) -> bool {
    let ledger = group.ledger();
    let written_by = now - pipeline.intakes[topic].usual_window().times(DEEP_STEPS);
    ledger.partitions_of(topic).iter().all(|&partition| {
        let cursor = ledger.cursor(partition);
        let log = pipeline.shared.cluster.log(cursor.at());
        let next = cursor.begun().max(log.start);
        let is_done = cursor.stop().is_some_and(|stop| next >= stop);
        is_done || next + DEEP_MESSAGES <= log.end() && log.time_of(next) <= written_by
    })
}
