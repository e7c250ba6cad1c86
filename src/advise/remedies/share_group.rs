//! A share group, whose members can outnumber the partitions.

use super::Remedy;
use crate::advise::commands::kubectl;
use crate::advise::proposal::{Effort, Proposal, Risk};
use crate::advise::situation::Situation;
use crate::scenario::settings::Client;

/// Kafka's default for `group.share.max.size`.
const MOST_MEMBERS: u64 = 200;
/// Small polls let many members have records locked at once.
const POLL: u64 = 50;

/// Offered only for a design. Kafka's tools cannot start a share group at a consumer group's offsets, so a move would skip or repeat messages.
pub fn offer(group: &Situation<'_>) -> Option<Remedy> {
    let rules = group.rules;
    // lagsim has no quota for share groups, and dropping one would flatter the remedy.
    let is_plain = rules.client == Client::Kafka
        && rules.queue.is_none()
        && rules.autoscale.is_none()
        && rules.quota.is_none();
    if !is_plain
        || group.at.is_some()
        || rules.framework.is_some()
        || group.run.is_helped(group.index)
        || !group.lacks_threads()
        || rules.consumers < group.useful_pods()
    {
        return None;
    }
    let shared = |pods: u64| {
        let title = format!("make {} a share group of {pods} pods", group.name);
        let poll = POLL.min(rules.max_poll_records);
        let mut proposal = Proposal::new(Effort::Code, title)
            .set(group.key(&["client"]), "share")
            .set(group.key(&["consumers"]), pods)
            .set(group.key(&["max_poll_records"]), poll);
        let written = group.scenario.as_written();
        for path in Client::Share
            .lacks()
            .map(|(key, _)| group.key(&[key]))
            .filter(|path| written.at(&path.0).is_some())
        {
            proposal = proposal.set(path, "none");
        }
        proposal
            .risk(Risk::Order)
            .note(
                "Read with KafkaShareConsumer, which needs Kafka 4.2 and a new group id. Remove auto.offset.reset, enable.auto.commit, and the \
                 session and assignor keys. A new share group starts at the log's end, so start it before the old group stops.",
            )
            .line(group.property("max.poll.records", poll))
            .line(group.property("share.acquire.mode", "record_limit"))
            .line(kubectl::scale(group.rules, pods))
    };
    let sizes = [1, 2, 3, 4, 6, 8, 12].map(|factor| factor * rules.consumers);
    let sizes = sizes.into_iter().filter(|pods| pods * rules.concurrency <= MOST_MEMBERS);
    // Members with nothing to do are slow to simulate, so the sizes are tried from the least.
    Remedy::alternatives("share-group", group, sizes.map(shared))
}
