//! Giving up the backlog. It is the last resort.

use super::Remedy;
use crate::advise::commands;
use crate::advise::proposal::{Effort, Proposal, Risk};
use crate::advise::situation::Situation;
use crate::scenario::change::Change;
use crate::scenario::settings::Client;

pub fn offer(group: &Situation<'_>) -> Option<Remedy> {
    if group.at.is_none() || group.run.keeps_up(group.index) {
        return None;
    }
    let proposal = group
        .deploy(Effort::Command, format!("skip {} to the end of its topics", group.name))
        .with(Change::SkipToEnd(group.name.to_owned()))
        .risk(Risk::Loss)
        .note(format!("With the pods of {} stopped:", group.name));
    Remedy::alternatives("skip-to-end", group, [with_commands(proposal, group)])
}

pub fn with_commands(proposal: Proposal, group: &Situation<'_>) -> Proposal {
    let tool = match group.rules.client {
        Client::Kafka | Client::Librdkafka => "kafka-consumer-groups.sh",
        Client::Share => "kafka-share-groups.sh",
        Client::RocketMq => {
            let skips =
                group.topics().map(|topic| commands::skip_accumulated(group.name, &topic.name));
            return skips.fold(proposal, Proposal::line);
        }
    };
    proposal.line(commands::reset_offsets(
        tool,
        group.name,
        &["--all-topics", "--to-latest", "--execute"],
    ))
}
