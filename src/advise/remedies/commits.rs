//! When offsets are committed: less often for speed, more often against duplicates, later against loss.

use super::Remedy;
use crate::advise::commands::millis;
use crate::advise::proposal::{Effort, Proposal, Risk};
use crate::advise::situation::Situation;
use crate::engine::{Hold, PassCause, Spent};
use crate::scenario::measure::Measure;
use crate::scenario::settings::{Client, Commit, CommitOn};
use crate::units::write;

const IN_THE_BACKGROUND: f64 = 5.0;

pub fn less_often(group: &Situation<'_>) -> Option<Remedy> {
    if group.measured.share_of_work(Spent::Commits) < 0.1 && !group.measured.shows(Hold::PollThread)
    {
        return None;
    }
    let by_poll = group
        .deploy(Effort::Code, format!("have {} commit once for each poll", group.name))
        .set(group.key(&["commit"]), "batch")
        .note("Commit after each poll's records, and not after each record.");
    let by_timer = group
        .deploy(Effort::Code, format!("have {} commit every {IN_THE_BACKGROUND} s", group.name))
        .set(group.key(&["commit"]), write::time(IN_THE_BACKGROUND))
        .note("Remove the synchronous commits from the code.")
        .line(group.property("enable.auto.commit", true))
        .line(group.property("auto.commit.interval.ms", millis(IN_THE_BACKGROUND)));
    let mut options = match group.rules.commit {
        Commit::Record => vec![by_poll],
        Commit::Batch => Vec::new(),
        Commit::Every(_) => return None,
    };
    // A framework has its own way to commit, and may refuse to start with Kafka's timer on.
    options.extend(group.rules.framework.is_none().then(|| stored_after_the_work(by_timer, group)));
    // With fewer commits, more messages are processed again after a crash.
    Remedy::alternatives(
        "fewer-commits",
        group,
        options.into_iter().map(|proposal| proposal.risk(Risk::Duplicates)),
    )
}

pub fn each_record(group: &Situation<'_>) -> Option<Remedy> {
    let has_duplicates = group.count(Measure::Duplicates) > 0.0;
    if !has_duplicates || !group.is_consumer_group() || group.rules.commit == Commit::Record {
        return None;
    }
    let proposal = group
        .deploy(Effort::Code, format!("have {} commit after each record", group.name))
        .set(group.key(&["commit"]), "record")
        .line(group.property("enable.auto.commit", false))
        .note("Commit each record once it is finished.");
    Remedy::alternatives("commit-each-record", group, [proposal])
}

pub fn idempotent(group: &Situation<'_>) -> Option<Remedy> {
    if group.count(Measure::DoubleEffects) == 0.0 || group.rules.idempotent {
        return None;
    }
    let proposal = group
        .deploy(Effort::Code, format!("make {} idempotent", group.name))
        .set(group.key(&["idempotent"]), true)
        .note("Record each message's id with its effect, and skip any message whose id is already recorded.");
    Remedy::alternatives("idempotent", group, [proposal])
}

pub fn after_the_work(group: &Situation<'_>) -> Option<Remedy> {
    if !group.has_passed_over(PassCause::CommittedEarly) {
        return None;
    }
    let proposal =
        group.deploy(Effort::Code, format!("have {} commit only what it has finished", group.name));
    let proposal = match &group.rules.queue {
        Some(queue) if queue.commit_on == CommitOn::Poll => proposal
            .set(group.key(&["queue", "commit_on"]), "finish")
            .note("Commit only up to the first message that the workers have not finished."),
        None if group.rules.client == Client::Librdkafka => stored_after_the_work(proposal, group),
        _ => return None,
    };
    Remedy::alternatives("commit-after-work", group, [proposal])
}

/// librdkafka stores an offset before the work, so its timed commits can pass a message that a crash then loses.
pub fn stored_after_the_work(proposal: Proposal, group: &Situation<'_>) -> Proposal {
    if group.rules.client != Client::Librdkafka
        || group.rules.queue.is_some()
        || group.rules.enable_auto_offset_store == Some(false)
    {
        return proposal;
    }
    proposal
        .set(group.key(&["enable_auto_offset_store"]), false)
        .line(group.property("enable.auto.offset.store", false))
        .note("Call store_offsets() for each message once it is finished.")
}
