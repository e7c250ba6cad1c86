//! Keeping the messages that a reset of the offsets passes over.

use super::Remedy;
use crate::advise::commands::{Line, kafka};
use crate::advise::proposal::{Effort, Proposal};
use crate::advise::situation::Situation;
use crate::engine::{Hold, Obstacle, PassCause};
use crate::scenario::measure::Measure;
use crate::scenario::path::Path;
use crate::scenario::settings::{Client, OffsetReset};

/// For a reset that an event has yet to make.
pub fn leave_out_reset(group: &Situation<'_>) -> Option<Remedy> {
    let passes = &group.run.outcome.groups[group.index].passes;
    let pass = passes.iter().find(|pass| pass.cause == PassCause::Reset)?;
    let mut events = group.scenario.settings.event.iter_enumerated();
    let (_, event) = events.find(|(index, event)| {
        event.reset.as_ref().is_some_and(|reset| reset.group == group.index)
            && group.run.moment(Measure::FiredAt.of(*index)) == Some(pass.first_at.seconds())
    })?;
    if group.count(Measure::WorkLost) == 0.0 || group.at.is_some_and(|at| pass.first_at < at) {
        return None;
    }
    let proposal = Proposal::new(
        Effort::Command,
        format!("cancel the offset reset in the event `{}`", event.name),
    )
    .declare(Path::of(&["event", &event.name, "reset"]), "none")
    .note(format!("Do not reset the offsets of {}.", group.name))
    .undone_by([Line::note("The reset can still be made later.")]);
    Remedy::alternatives("keep-offsets", group, [proposal])
}

pub fn reset_to_earliest(group: &Situation<'_>) -> Option<Remedy> {
    let has_skipped = group.has_passed_over(PassCause::ResetToLatest)
        || group.has_passed_over(PassCause::NewPartition)
        || group.measured.shows(Hold::Barrier(Obstacle::NoOffset));
    if !has_skipped || group.rules.auto_offset_reset == OffsetReset::Earliest {
        return None;
    }
    let title =
        format!("have {} start from the earliest offset when it has no valid offset", group.name);
    Remedy::alternatives(
        "reset-to-earliest",
        group,
        [to_earliest(group.deploy(Effort::Deploy, title), group)],
    )
}

pub fn to_earliest(proposal: Proposal, group: &Situation<'_>) -> Proposal {
    let step = match group.rules.client {
        Client::Share => kafka::alter("groups", group.name, "share.auto.offset.reset=earliest"),
        Client::RocketMq => Line::plain_property("consumeFromWhere", "CONSUME_FROM_FIRST_OFFSET"),
        Client::Kafka | Client::Librdkafka => group.property("auto.offset.reset", "earliest"),
    };
    proposal.set(group.key(&["auto_offset_reset"]), "earliest").line(step)
}
