//! Keeping messages for longer. It buys time, and makes nothing faster.

use super::Remedy;
use crate::advise::commands::{self, Line};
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
        let alter = |config: String| match group.rules.client {
            Client::RocketMq => {
                Line::Note("Raise the brokers' fileReservedTime to match.".to_owned())
            }
            _ => commands::alter_config("topics", &topic.name, &config),
        };
        if topic.retention < topic.backlog_age + group.settings.duration {
            let seconds = factor * topic.retention.seconds();
            let config = format!("retention.ms={}", (seconds * 1e3).round());
            proposal = proposal.set(path("retention"), write::time(seconds)).line(alter(config));
            amounts.push(format!("{} of {}", show::time(seconds), topic.name));
        }
        if let Some(bytes) = topic.retention_bytes.map(|bytes| (factor * bytes).round()) {
            let config = format!("retention.bytes={bytes}");
            proposal =
                proposal.set(path("retention_bytes"), write::size(bytes)).line(alter(config));
            amounts.push(format!("{} of each partition of {}", show::size(bytes), topic.name));
        }
    }
    proposal.title = format!("keep {}", amounts.join(" and "));
    proposal.note("Check that the brokers have the disk for it.")
}
