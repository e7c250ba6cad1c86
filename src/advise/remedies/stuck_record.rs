//! Getting past a record that no pod can finish: by new code, or by giving up that one record.

use std::sync::Arc;

use super::replace_pod::replacing;
use super::skip_to_end::with_saved_offsets;
use super::{Remedy, Role};
use crate::advise::commands::{Line, kafka};
use crate::advise::proposal::{Effort, Proposal, Risk};
use crate::advise::situation::Situation;
use crate::engine::{Barred, Obstacle};
use crate::scenario::change::Change;
use crate::scenario::path::Path;
use crate::scenario::settings::PartitionName;
use crate::scenario::tree::{Node, Value};
use crate::units::{Time, show};

/// The time that it takes to see whether a restart has helped.
const LOOK: Time = Time::secs(300);

pub fn handle(group: &Situation<'_>) -> Option<Remedy> {
    let stuck = stuck(group)?;
    let records = show::numbered("partition", &names(&stuck, group));
    let proposal = group.deploy(Effort::Code, format!("have {} handle the record that it is stuck on", group.name)).note(format!(
        "Fix the code that fails on the next record of {records}, or have it write such a record to a dead-letter topic."
    ));
    let remedy =
        Remedy::alternatives("handle-record", group, [group.mended(proposal, "stuck_on", "none")])?;
    Some(Remedy { probe: restart_of_the_owners(&stuck, group), ..remedy })
}

pub fn pass(group: &Situation<'_>) -> Option<Remedy> {
    let stuck = stuck(group).filter(|_| group.is_consumer_group())?;
    let partitions = names(&stuck, group);
    let title = format!(
        "move {} past one record of {}",
        group.name,
        show::numbered("partition", &partitions)
    );
    let probe = restart_of_the_owners(&stuck, group);
    let at = group.time_to_mend(&group.key(&["stuck_on"]))
        + if probe.is_some() { LOOK } else { Time::ZERO };
    let target =
        |one: &Barred| format!("{}:{}", group.settings.topic[one.at.topic].name, one.at.partition);
    let mut moves = vec![Line::note(
        "Check that the saved offset is that of the record that fails in the consumer's log.",
    )];
    for one in &stuck {
        // `--to-offset` is safe to run twice, whereas `--shift-by` would skip a second record.
        let offset = group.rules.stuck_offset(one.at.topic, one.at.partition);
        moves.extend(
            offset.is_none().then(|| {
                Line::note("Run the next command only once: each run skips another record.")
            }),
        );
        let to = offset
            .map_or("--shift-by 1".to_owned(), |offset| format!("--to-offset {}", offset + 1));
        moves.push(kafka::move_offsets(group.rules, &[target(one)], &to));
    }
    let proposal =
        group.deploy(Effort::Command, title).stopping_all_pods().not_before(at).risk(Risk::Loss);
    let proposal = with_loss_allowed(proposal, partitions.len(), group)
        .with(Change::PassRecord { group: group.name.to_owned(), partitions });
    let proposal =
        with_saved_offsets(proposal, group, &Vec::from_iter(stuck.iter().map(target)), moves);
    Some(Remedy {
        is_obvious: true,
        probe,
        ..Remedy::alternatives("pass-record", group, [proposal])?
    })
}

/// Snapshots cannot tell a stuck record from a pod that has stalled on the partition, and a restart does no harm.
fn restart_of_the_owners(stuck: &[Barred], group: &Situation<'_>) -> Option<Arc<Remedy>> {
    let is_a_guess =
        group.scenario.guesses().iter().any(|(_, paths)| paths.contains(&group.key(&["stuck_on"])));
    let is_stuck = |name: &PartitionName| {
        stuck.iter().any(|one| {
            one.at.partition == name.number && name.topic.is_none_or(|topic| topic == one.at.topic)
        })
    };
    let owners: Vec<_> = group
        .rules
        .pod
        .iter()
        .filter(|pod| pod.partitions.iter().any(is_stuck))
        .map(|pod| pod.name.clone())
        .collect();
    if !is_a_guess || owners.is_empty() || group.at.is_none() {
        return None;
    }
    let remedy = Remedy::alternatives("restart-owner", group, [replacing(&owners, group)])?;
    Some(Arc::new(Remedy { comes_first: true, role: Role::Probe, ..remedy }))
}

/// Rewrites the checks to allow the loss of `records` records, and no more.
fn with_loss_allowed(proposal: Proposal, records: usize, group: &Situation<'_>) -> Proposal {
    let lost = ["group", "work"].map(|scope| Path::of(&[scope, group.name, "lost"]));
    let written = group.scenario.as_written();
    let mut checks: Vec<_> =
        written.get("checks").map_or(&[][..], Node::items).iter().map(Node::plain).collect();
    if group.scenario.settings.checks.is_empty() {
        checks = vec![format!("{} != never", Path::of(&["work", group.name, "drained_at"]))];
    }
    checks.retain(|check| {
        lost.iter().all(|path| check.replace(' ', "") != format!("{path}==0").replace(' ', ""))
    });
    checks.push(format!("{} <= {records}", lost[1]));
    proposal
        .declare(Path::of(&["checks"]), Value::List(checks.into_iter().map(Node::from).collect()))
}

fn stuck(group: &Situation<'_>) -> Option<Vec<Barred>> {
    Some(group.barred_by(Obstacle::StuckRecord)).filter(|stuck| !stuck.is_empty())
}

fn names(stuck: &[Barred], group: &Situation<'_>) -> Vec<String> {
    stuck.iter().map(|one| group.settings.partition_name(one.at.topic, one.at.partition)).collect()
}
