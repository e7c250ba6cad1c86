//! Keeping messages for longer. That buys time, and makes nothing faster.

use super::Remedy;
use crate::advise::commands::{Line, kafka, millis};
use crate::advise::proposal::{Effort, Proposal};
use crate::advise::situation::Situation;
use crate::engine::PassCause;
use crate::scenario::path::Path;
use crate::scenario::settings::Client;
use crate::units::{show, write};

pub fn offer(group: &Situation<'_>) -> Option<Remedy> {
    let causes = [PassCause::Deleted, PassCause::DeletedInHand, PassCause::ResetToLatest];
    if !causes.into_iter().any(|cause| group.has_passed_over(cause)) {
        return None;
    }
    Remedy::growing(
        "longer-retention",
        group,
        [1.5, 2.0, 3.0, 4.0, 8.0, 24.0].map(|factor| longer(group, factor)),
    )
}

fn longer(group: &Situation<'_>, factor: f64) -> Proposal {
    let mut proposal = Proposal::new(Effort::Command, String::new());
    let mut amounts = Vec::new();
    for topic in group.topics() {
        let path = |key| Path::of(&["topic", &topic.name, key]);
        let configure = |name: &str, value: f64| match group.rules.client {
            Client::RocketMq => Line::note("Set the brokers' fileReservedTime to match."),
            _ => kafka::configure(topic, name, value),
        };
        if topic.retention < topic.backlog_age + group.settings.duration {
            let [seconds, before] = [factor, 1.0].map(|factor| factor * topic.retention.seconds());
            proposal = proposal
                .set(path("retention"), write::time(seconds))
                .line(configure("retention.ms", millis(seconds)))
                .undone_by([configure("retention.ms", millis(before))]);
            amounts.push(format!("{} to {}", topic.name, show::time(seconds)));
        }
        if let Some(before) = topic.retention_bytes {
            let bytes = (factor * before).round();
            proposal = proposal
                .set(path("retention_bytes"), write::size(bytes))
                .line(configure("retention.bytes", bytes))
                .undone_by([configure("retention.bytes", before)]);
            amounts.push(format!("{} to {} per partition", topic.name, show::size(bytes)));
        }
    }
    proposal
        .undo
        .insert(0, Line::note("Wait until the backlog is gone, or this deletes unread messages."));
    proposal.title = format!("raise the retention of {}", amounts.join(" and of "));
    proposal.note("Check that the brokers have enough disk space for the longer retention.")
}
