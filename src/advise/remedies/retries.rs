//! Getting past messages that fail: dead letters, and retries that hold up no thread.

use super::Remedy;
use crate::advise::commands::kafka;
use crate::advise::proposal::{Effort, Proposal, Risk};
use crate::advise::situation::Situation;
use crate::engine::{Hold, Spent};
use crate::scenario::measure::Measure;
use crate::scenario::path::Path;
use crate::scenario::settings::Retry;
use crate::scenario::tree::Node;
use crate::units::{rounded, show, write};

pub fn dead_letters(group: &Situation<'_>) -> Option<Remedy> {
    let errors = &group.rules.errors;
    let is_fatal = errors.retry == Retry::Crash && group.count(Measure::Crashes) > 0.0;
    let has_failures =
        is_fatal || group.count(Measure::Retries) + group.count(Measure::Skipped) > 0.0;
    let existing = errors.dead_letter.map(|topic| group.settings.topic[topic].name.clone());
    let topic = existing.clone().unwrap_or_else(|| group.new_topic_name("dead-letters"));
    let after = |retries: u64| {
        let tries = show::counted(retries as f64 + 1.0, "attempt");
        let mut proposal = group
            .deploy(
                Effort::Code,
                format!("have {} dead-letter a message after {tries}", group.name),
            )
            .set(group.key(&["errors", "retries"]), retries);
        // Dead-lettering a message that always fails breaks no order. A message that could have succeeded is
        // overtaken by later ones.
        let has_failed_calls =
            group.calls().iter().any(|call| group.run.count(Measure::FailedCalls.of(call.1)) > 0.0);
        if errors.transient > 0.0 || has_failed_calls {
            proposal = proposal.risk(Risk::Order);
        }
        if is_fatal {
            proposal = proposal.set(group.key(&["errors", "retry"]), "in-place");
        }
        if existing.is_none() {
            proposal = proposal
                .declare(Path::of(&["topic", &topic]), Node::table([]))
                .set(group.key(&["errors", "dead_letter"]), topic.as_str())
                .line(kafka::create_topic(&topic));
        }
        proposal.note(format!("After {tries}, write the message to {topic} and go on."))
    };
    let is_a_change = |&retries: &u64| {
        retries < errors.retries || existing.is_none() && retries == errors.retries
    };
    let mut sizes = vec![errors.retries.min(9), errors.retries.min(3), 0];
    sizes.retain(|retries| has_failures && is_a_change(retries));
    sizes.dedup();
    Remedy::alternatives("dead-letters", group, sizes.into_iter().map(after))
}

pub fn shorter_backoff(group: &Situation<'_>) -> Option<Remedy> {
    if group.measured.share_of_work(Spent::Backoff) < 0.1 && !group.measured.shows(Hold::Requeued) {
        return None;
    }
    let shorter = |factor: f64| {
        let seconds = rounded(factor * group.rules.errors.backoff_after(0).seconds(), 2);
        with_backoff(group, seconds)
    };
    Remedy::alternatives("shorter-backoff", group, [0.5, 0.2, 0.05].map(shorter))
}

/// For retries that are used up, or that overload a downstream, while a fault lasts.
pub fn longer_backoff(group: &Situation<'_>) -> Option<Remedy> {
    let fail = |call: &(_, _, _)| group.run.count(Measure::FailedCalls.of(call.1)) > 0.0;
    if group.count(Measure::Retries) == 0.0 || !group.calls().iter().any(fail) {
        return None;
    }
    let now = group.rules.errors.backoff_after(u64::MAX).seconds();
    let sizes = [0.1, 1.0, 5.0, 20.0].into_iter().filter(|&seconds| seconds > now);
    Remedy::alternatives("longer-backoff", group, sizes.map(|seconds| with_backoff(group, seconds)))
}

pub fn requeue(group: &Situation<'_>) -> Option<Remedy> {
    let holds_threads = group.measured.share_of_work(Spent::Backoff) > 0.1;
    if group.rules.errors.retry == Retry::Requeue
        || !holds_threads
        || group.collapsed_downstream().is_some()
    {
        return None;
    }
    let proposal = group
        .deploy(Effort::Code, format!("have {} retry through a retry topic", group.name))
        .set(group.key(&["errors", "retry"]), "requeue")
        .risk(Risk::Order)
        .note("Write a message that fails to a retry topic, as Spring's @RetryableTopic does.");
    Remedy::alternatives("retry-queue", group, [proposal])
}

fn with_backoff(group: &Situation<'_>, seconds: f64) -> Proposal {
    let time = show::time(seconds);
    group
        .deploy(Effort::Deploy, format!("have {} wait {time} before a retry", group.name))
        .set(group.key(&["errors", "backoff"]), write::time(seconds))
        .note(format!("Set the back-off between attempts to {time}."))
}
