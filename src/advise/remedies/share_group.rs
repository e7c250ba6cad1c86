//! A share group, whose members can outnumber the partitions.

use super::Remedy;
use crate::advise::commands;
use crate::advise::commands::Line;
use crate::advise::proposal::{Effort, Proposal, Risk};
use crate::advise::situation::Situation;
use crate::scenario::change::{Change, Takeover};
use crate::scenario::expr::Condition;
use crate::scenario::path::{Path, free_name};
use crate::scenario::settings::Client;
use crate::scenario::tree::{Node, Value};
use crate::trial::goals::reading_of_work;

/// Kafka's default for `group.share.max.size`.
const MOST_MEMBERS: u64 = 200;
/// Small polls let many members have records locked at once.
const POLL: u64 = 50;

pub fn offer(group: &Situation<'_>) -> Option<Remedy> {
    let rules = group.rules;
    // lagsim has no quota for share groups, and dropping one would flatter the remedy.
    let is_plain = rules.client == Client::Kafka
        && rules.queue.is_none()
        && rules.autoscale.is_none()
        && rules.quota.is_none();
    if !is_plain
        || group.run.is_helped(group.index)
        || !group.lacks_threads()
        || rules.consumers < group.useful_pods()
    {
        return None;
    }
    let shared = |pods: u64| {
        let title = format!("make {} a share group of {pods} pods", group.name);
        let poll = POLL.min(rules.max_poll_records);
        let mut set = Node::table([
            ("client", "share".into()),
            ("consumers", pods.into()),
            ("max_poll_records", poll.into()),
        ]);
        let written = group.scenario.as_written();
        for (key, _) in
            Client::Share.lacks().filter(|(key, _)| written.at(&group.key(&[key]).0).is_some())
        {
            set.insert(key, "none".into());
        }
        moved(Proposal::new(Effort::Code, title), set, group)
            .risk(Risk::Order)
            .note("Read with KafkaShareConsumer, under a new group id, from the old group's committed offsets. It needs Kafka 4.2.")
            .line(Line::property("max.poll.records", poll))
            .line(commands::scale(group.rules, pods))
    };
    let sizes = [1, 2, 3, 4, 6, 8, 12].map(|factor| factor * rules.consumers);
    let sizes = sizes.into_iter().filter(|pods| pods * rules.concurrency <= MOST_MEMBERS);
    // Members with nothing to do are slow to simulate, so the sizes are tried from the least.
    Remedy::alternatives("share-group", group, sizes.map(shared))
}

/// A running consumer group cannot become a share group. So a second group takes over from its offsets, and the
/// checks on the first group are then about the work of both.
fn moved(proposal: Proposal, set: Node, group: &Situation<'_>) -> Proposal {
    if group.at.is_none() {
        return set.entries().iter().fold(proposal, |proposal, (key, value)| {
            proposal.set(group.key(&[key]), value.clone())
        });
    }
    let settings = &group.scenario.settings;
    let name = free_name(&format!("{}-share", group.name), |name| {
        settings.group.iter().any(|other| other.name == name)
    });
    let proposal = proposal.with(Change::AddHelper {
        main: group.name.to_owned(),
        name,
        set,
        takes: Takeover::Everything,
    });
    // The checks that stand for objectives count a helper's messages already.
    let is_written = |check: &&Condition| !settings.objectives_as_checks().contains(check);
    let written: Vec<_> = settings.checks.iter().filter(is_written).collect();
    let restated = written.iter().map(|check| {
        let own = check
            .expr
            .inputs()
            .into_iter()
            .filter(|(reading, _)| reading.probe.owner == group.index.into());
        let paths = own.filter_map(|(reading, _)| {
            Some((reading.path.to_string(), reading_of_work(reading, settings)?.path.to_string()))
        });
        paths
            .fold(check.text.clone(), |text, (of_group, of_work)| text.replace(&of_group, &of_work))
            .into()
    });
    if written.is_empty() {
        proposal
    } else {
        proposal.declare(Path::of(&["checks"]), Value::List(restated.collect()))
    }
}
