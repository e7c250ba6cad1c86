//! Getting past a record that no pod can finish: by new code, or by giving up that one record.

use super::Remedy;
use crate::advise::commands::{self, Line};
use crate::advise::proposal::{Effort, Proposal, Risk};
use crate::advise::situation::Situation;
use crate::engine::{Barred, Obstacle};
use crate::scenario::change::Change;
use crate::units::show;

pub fn handle(group: &Situation<'_>) -> Option<Remedy> {
    let stuck = show::numbered("partition", &names(&stuck(group)?, group));
    let title = format!("have {} handle the record that it is stuck on", group.name);
    let path = group.key(&["stuck_on"]);
    // Code that is mended only after an event needs its own deploy then.
    let proposal = match group.event_that_set(&path) {
        Some(_) => Proposal::new(Effort::Code, title)
            .with(Change::At(group.time_to_mend(&path), group.restart().into())),
        None => group.deploy(Effort::Code, title),
    };
    let proposal = proposal.note(format!(
        "Mend the code that fails on the next record of {stuck}, or have it write such a record to a dead-letter topic."
    ));
    Remedy::alternatives("handle-record", group, [group.mended(proposal, "stuck_on", "none")])
}

pub fn pass(group: &Situation<'_>) -> Option<Remedy> {
    let stuck = stuck(group).filter(|_| group.is_consumer_group())?;
    let partitions = names(&stuck, group);
    let title = format!(
        "move {} past one record of {}",
        group.name,
        show::numbered("partition", &partitions)
    );
    let at = group.time_to_mend(&group.key(&["stuck_on"]));
    let changes =
        [group.restart(), Change::PassRecord { group: group.name.to_owned(), partitions }];
    // An autoscaler would undo `kubectl scale`, and Kafka resets the offsets only of a group with no members.
    let [stop, start] = match group.rules.autoscale {
        Some(_) => [
            Line::Note(format!("Pause the autoscaler of {} at 0 pods.", group.name)),
            Line::Note(format!("Let the autoscaler of {} run again.", group.name)),
        ],
        None => [0, group.rules.consumers].map(|pods| commands::scale(group.rules, pods)),
    };
    let offset_of = |one: &Barred| group.rules.stuck_offset(one.at.topic, one.at.partition);
    let topic_of = |one: &Barred| &group.settings.topic[one.at.topic].name;
    let (exact, by_count): (Vec<&Barred>, Vec<_>) =
        stuck.iter().partition(|one| offset_of(one).is_some());
    let mut proposal = Proposal::new(Effort::Command, title).risk(Risk::Loss).line(stop).note(
        "Once the pods are gone, check that the group's committed offset is that of the record in the consumer's log.",
    );
    for one in exact {
        let pass =
            |offset| commands::pass_record_at(group.name, topic_of(one), one.at.partition, offset);
        proposal = offset_of(one).map(pass).into_iter().fold(proposal, Proposal::line);
    }
    if !by_count.is_empty() {
        proposal = proposal.note("Run the next command only once: each run passes another record.");
    }
    for of_topic in by_count.chunk_by(|a, b| a.at.topic == b.at.topic) {
        let numbers: Vec<_> = of_topic.iter().map(|one| one.at.partition).collect();
        proposal =
            proposal.line(commands::pass_one_record(group.name, topic_of(of_topic[0]), &numbers));
    }
    let proposal = changes
        .into_iter()
        .fold(proposal, |proposal, change| proposal.with(Change::At(at, change.into())));
    let proposal = proposal.line(start);
    Some(Remedy { is_obvious: true, ..Remedy::alternatives("pass-record", group, [proposal])? })
}

fn stuck(group: &Situation<'_>) -> Option<Vec<Barred>> {
    Some(group.barred_by(Obstacle::StuckRecord)).filter(|stuck| !stuck.is_empty())
}

fn names(stuck: &[Barred], group: &Situation<'_>) -> Vec<String> {
    stuck.iter().map(|one| group.settings.partition_name(one.at.topic, one.at.partition)).collect()
}
