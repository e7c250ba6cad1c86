//! Caps on the lists whose length cannot be known before the run. When a list reaches its cap, the run ends
//! with an error, so that it does not take all of the machine's memory.

use super::ids::{DownstreamId, GroupId, TopicId};
use crate::error::Problem;
use crate::scenario::path::Path;
use crate::scenario::settings::Settings;

const MOST_BYTES: usize = 512 << 20;

/// The list that has reached its cap.
#[derive(Clone, Copy)]
pub enum Excess {
    /// Messages that groups have sent to the topic in one window.
    Forwarded(TopicId),
    /// Waiting sends that a producer releases to the topic at one moment.
    Released(TopicId),
    /// Messages in the group's retry queue.
    Requeued(GroupId),
    /// Messages that wait for an earlier message with the same key.
    SetAside(GroupId),
    /// Calls that have timed out and are still running.
    Abandoned(DownstreamId),
}

/// Whether `count` items of type `T` reach the memory cap.
#[inline(always)]
pub fn is_full<T>(count: usize) -> bool {
    count >= MOST_BYTES / size_of::<T>()
}

impl Excess {
    /// The path of the scenario's table that is at fault, and the error to show there.
    pub fn problem(self, settings: &Settings) -> (Path, Problem) {
        let topic = |index: TopicId| ["topic", &settings.topic[index].name];
        let (table, what, fix) = match self {
            Excess::Forwarded(index) => (
                topic(index),
                "messages that groups send to this topic at once",
                "give those groups a `service` time, or raise `grain`",
            ),
            Excess::Released(index) => (
                topic(index),
                "waiting sends that a producer releases to this topic at once",
                "raise `grain`, or keep a `limit` on the producer so that they go gradually",
            ),
            Excess::Requeued(index) => (
                ["group", &settings.group[index].name],
                "messages that wait for a retry",
                "shorten `errors.backoff`, or simulate only a share of the traffic",
            ),
            Excess::SetAside(index) => (
                ["group", &settings.group[index].name],
                "messages that wait for an earlier message with the same key",
                "set `queue.pause_above`, so that consumers stop fetching when the queue is long",
            ),
            Excess::Abandoned(index) => (
                ["downstream", &settings.downstream[index].name],
                "calls that have timed out and are still running",
                "set `connections`, or lengthen the callers' `timeout`",
            ),
        };
        let what = format!("the {what} need more than {} MiB of lagsim's memory", MOST_BYTES >> 20);
        (Path::of(&table), Problem::new(what, fix))
    }
}
