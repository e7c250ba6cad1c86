//! Giving up the backlog. That is the last resort.

use super::Remedy;
use crate::advise::commands::{Line, kafka};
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
        .stopping_all_pods()
        .with(Change::SkipToEnd(group.name.to_owned()))
        .risk(Risk::Loss);
    let topics: Vec<_> = group.topics().map(|topic| topic.name.clone()).collect();
    let to_the_end = kafka::move_offsets(group.rules, &topics, "--to-latest");
    let proposal = match group.rules.client {
        Client::Kafka | Client::Librdkafka => {
            with_saved_offsets(proposal, group, &topics, vec![to_the_end])
        }
        Client::Share => proposal
            .lines(kafka::while_stopped(group.rules, vec![to_the_end]))
            .for_good("a share group's offsets cannot be put back exactly"),
        Client::RocketMq => proposal
            .lines(topics.iter().map(|topic| kafka::skip_accumulated(group.name, topic)))
            .for_good("the old offsets are not saved"),
    };
    Remedy::alternatives("skip-to-end", group, [proposal])
}

/// Adds the `moves` of a consumer group's offsets. The offsets of the `targets` are saved first, so that the undo can put them back.
pub fn with_saved_offsets(
    proposal: Proposal,
    group: &Situation<'_>,
    targets: &[String],
    moves: Vec<Line>,
) -> Proposal {
    let moves = [vec![kafka::save_offsets(group.rules, targets)], moves].concat();
    let undo =
        kafka::while_stopped(group.rules, vec![kafka::load_offsets(group.rules, group.name)]);
    proposal.lines(kafka::while_stopped(group.rules, moves)).undone_by(undo)
}
