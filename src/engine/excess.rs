//! What a run must hold one by one, with no bound that could be known beforehand. Past a cap, the
//! run ends with an error, so that it does not take the machine's memory.

use super::ids::{DownstreamId, GroupId, TopicId};
use crate::error::Problem;
use crate::scenario::path::Path;
use crate::scenario::settings::Settings;

const MOST_BYTES: usize = 512 << 20;

#[derive(Clone, Copy)]
pub enum Excess {
    /// By topic: messages from groups in one window, and those that a producer lets go at once.
    Forwarded(TopicId),
    Released(TopicId),
    /// By group.
    Requeued(GroupId),
    SetAside(GroupId),
    /// By downstream.
    Abandoned(DownstreamId),
}

/// Whether there is no room for more than `count` of these.
#[inline(always)]
pub fn is_full<T>(count: usize) -> bool {
    count >= MOST_BYTES / size_of::<T>()
}

impl Excess {
    /// The table at fault, and what is wrong.
    pub fn problem(self, settings: &Settings) -> (Path, Problem) {
        let topic = |index: TopicId| ["topic", &settings.topic[index].name];
        let (table, what, fix) = match self {
            Excess::Forwarded(index) => (
                topic(index),
                "messages that groups send to it at once",
                "give those groups a `service` time, or raise `grain`",
            ),
            Excess::Released(index) => (
                topic(index),
                "waiting sends that reach it at once",
                "raise `grain`, or keep a `limit` on them",
            ),
            Excess::Requeued(index) => (
                ["group", &settings.group[index].name],
                "messages that wait for a retry",
                "shorten `errors.backoff`, or model a share of the traffic",
            ),
            Excess::SetAside(index) => (
                ["group", &settings.group[index].name],
                "messages that wait for another of their key",
                "set `queue.pause_above`",
            ),
            Excess::Abandoned(index) => (
                ["downstream", &settings.downstream[index].name],
                "calls that have timed out and are still running",
                "set `connections`, or lengthen the callers' `timeout`",
            ),
        };
        let what = format!("the {what} need more than {} MiB", MOST_BYTES >> 20);
        (Path::of(&table), Problem::new(what, fix))
    }
}
