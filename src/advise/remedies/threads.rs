//! More members in each pod, up to the number of partitions.

use super::{Remedy, counts};
use crate::advise::commands::Line;
use crate::advise::proposal::Effort;
use crate::advise::situation::Situation;
use crate::scenario::settings::Framework;

pub fn offer(group: &Situation<'_>) -> Option<Remedy> {
    if !group.lacks_threads_in_its_pods() || !group.is_consumer_group() || group.most_pods() == 0 {
        return None;
    }
    let run = |members: u64| {
        let line = match group.rules.framework {
            Some(Framework::Spring) => {
                Line::plain_property("spring.kafka.listener.concurrency", members)
            }
            Some(Framework::Streams) => Line::note(format!("Set num.stream.threads to {members}.")),
            Some(Framework::CloudStream) => {
                Line::note(format!("Set the input binding's consumer.concurrency to {members}."))
            }
            Some(Framework::Quarkus) => {
                Line::note(format!("Set the incoming channel's concurrency to {members}."))
            }
            _ => Line::note(format!(
                "Start {members} consumers in each pod, each in a thread or a process of its own."
            )),
        };
        group
            .deploy(
                Effort::Deploy,
                format!("run {members} consumers in each pod of {}", group.name),
            )
            .set(group.key(&["concurrency"]), members)
            .line(line)
    };
    // Connect's members are tasks, which `more-pods` already adds.
    let most = if group.rules.framework == Some(Framework::Connect) {
        0
    } else {
        group.partitions().div_ceil(group.most_pods())
    };
    Remedy::growing("more-threads", group, counts(group.rules.concurrency + 1, most).map(run))
}
