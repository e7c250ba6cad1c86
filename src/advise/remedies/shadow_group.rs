//! A second group that works off the backlog, while the first goes on with new messages.

use super::skip_to_end::with_saved_offsets;
use super::{Remedy, counts};
use crate::advise::commands::{Line, kafka};
use crate::advise::proposal::{Effort, Risk};
use crate::advise::situation::Situation;
use crate::engine::Hold;
use crate::scenario::change::Change;
use crate::scenario::path::free_name;
use crate::scenario::settings::Framework;
use crate::scenario::tree::Node;
use crate::units::show;

pub fn offer(group: &Situation<'_>) -> Option<Remedy> {
    let has_backlog = group.at.is_some() && group.topics().any(|topic| topic.total_backlog() > 0);
    if !has_backlog
        || !(group.lacks_threads() || group.measured.shows(Hold::Fetch))
        || group.run.is_helped(group.index)
        || !group.is_consumer_group()
        || matches!(group.rules.framework, Some(Framework::Streams | Framework::Connect))
    {
        return None;
    }
    let is_taken = |name: &str| group.settings.group.iter().any(|other| other.name == name);
    let name = free_name(&format!("{}-shadow", group.name), is_taken);
    let shadow = |pods: u64| {
        let size = show::counted(pods as f64, "pod");
        let title = format!("hand the backlog of {} to a shadow group of {size}", group.name);
        // No setting makes a consumer stop at an offset, so the shadow's pods need new code.
        let proposal = group
            .deploy(Effort::Code, title)
            .stopping_all_pods()
            .with(Change::AddShadow {
                main: group.name.to_owned(),
                name: name.clone(),
                set: Node::table([("consumers", pods.into())]),
            })
            .risk(Risk::Order);
        let topics: Vec<_> = group.topics().map(|topic| topic.name.clone()).collect();
        let moves = vec![
            kafka::load_offsets(group.rules, &name),
            Line::note(format!(
                "Continue only if the last command printed an offset of {name} for each partition."
            )),
            kafka::move_offsets(group.rules, &topics, "--to-latest"),
        ];
        with_saved_offsets(proposal, group, &topics, moves).note(format!(
            "Start {size} like those of {0} in the group {name}, with code that stops at the offsets that {0} was moved to.",
            group.name
        ))
    };
    Remedy::growing("shadow-group", group, counts(1, group.useful_pods()).map(shadow))
}
