//! A second group that works off the backlog, while the first goes on with new messages.

use super::{Remedy, counts};
use crate::advise::commands;
use crate::advise::proposal::{Effort, Proposal, Risk};
use crate::advise::situation::Situation;
use crate::scenario::change::{Change, Takeover};
use crate::scenario::path::free_name;
use crate::scenario::settings::Client;
use crate::scenario::tree::Node;
use crate::units::show;

const TOOL: &str = "kafka-consumer-groups.sh";

pub fn offer(group: &Situation<'_>) -> Option<Remedy> {
    let has_backlog = group.at.is_some() && group.topics().any(|topic| topic.total_backlog() > 0);
    if !has_backlog
        || !group.lacks_threads()
        || group.run.is_helped(group.index)
        || group.rules.client == Client::Share
    {
        return None;
    }
    let is_taken = |name: &str| group.settings.group.iter().any(|other| other.name == name);
    let name = free_name(&format!("{}-shadow", group.name), is_taken);
    let shadow = |pods: u64| {
        let size = show::counted(pods as f64, "pod");
        let title = format!("hand the backlog of {} to a shadow group of {size}", group.name);
        let proposal = group
            .deploy(Effort::Deploy, title)
            .with(Change::AddHelper {
                main: group.name.to_owned(),
                name: name.clone(),
                set: Node::table([("consumers", pods.into())]),
                takes: Takeover::Backlog,
            })
            .risk(Risk::Order);
        hand_over(proposal, group, &name).note(format!(
            "Start {size} like those of {0} in the group {name}. Stop them at the offsets that {0} was moved to.",
            group.name
        ))
    };
    Remedy::growing("shadow-group", group, counts(1, group.useful_pods()).map(shadow))
}

fn hand_over(proposal: Proposal, group: &Situation<'_>, shadow: &str) -> Proposal {
    let main = group.name;
    let proposal = match group.rules.client {
        Client::RocketMq => proposal
            .note(format!("Copy the offsets of {main} to {shadow} with mqadmin cloneGroupOffset.")),
        _ => proposal
            .note(format!("With the pods of {main} stopped:"))
            .line(commands::reset_offsets(
                TOOL,
                main,
                &["--all-topics", "--to-current", "--dry-run", "--export", "> offsets.csv"],
            ))
            .line(commands::reset_offsets(TOOL, shadow, &["--from-file offsets.csv", "--execute"])),
    };
    super::skip_to_end::with_commands(proposal, group)
}
