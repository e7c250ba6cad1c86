//! Starting a group that is paused, or has no pods, when the run ends.

use super::{Remedy, counts};
use crate::advise::commands::{Line, kubectl};
use crate::advise::proposal::{Effort, Proposal};
use crate::advise::situation::Situation;
use crate::units::show;

pub fn unpause(group: &Situation<'_>) -> Option<Remedy> {
    if !group.rules.paused {
        return None;
    }
    let proposal = Proposal::new(Effort::Command, format!("resume {}", group.name))
        .note(format!("Have the consumers of {} resume their partitions. If nobody paused them, the consumers are hung, so restart their pods.", group.name))
        .undone_by([Line::note("Pause the consumers again.")]);
    Remedy::alternatives("resume", group, [group.mended(proposal, "paused", false)])
}

pub fn restart(group: &Situation<'_>) -> Option<Remedy> {
    let is_stopped_by_event = group.event_that_set(&group.key(&["consumers"])).is_some();
    if group.most_pods() > 0 || !is_stopped_by_event {
        return None;
    }
    let start = |pods: u64| {
        let title =
            format!("start {} again, with {}", group.name, show::counted(pods as f64, "pod"));
        let proposal = Proposal::new(Effort::Command, title)
            .line(kubectl::scale(group.rules, pods))
            .undone_by([kubectl::scale(group.rules, 0)]);
        group.mended(proposal, "consumers", pods)
    };
    Remedy::growing("start-again", group, counts(1, group.useful_pods()).map(start))
}
