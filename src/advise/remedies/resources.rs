//! Pods that lack CPU or memory: more cores, or less fetched ahead.

use super::Remedy;
use crate::advise::commands::kubectl;
use crate::advise::proposal::Effort;
use crate::advise::situation::Situation;
use crate::engine::EntryKind;
use crate::scenario::settings::Client;
use crate::units::{Unit, rounded, show, write};

pub fn more_cpu(group: &Situation<'_>) -> Option<Remedy> {
    let now = group.rules.cpu_limit.filter(|_| group.lacks_cpu())?;
    let more = |factor: f64| {
        let cores = rounded(factor * now, 3);
        let title = format!(
            "raise the CPU limit of each pod of {} to {}",
            group.name,
            show::quantity(cores, Unit::Cores)
        );
        group
            .deploy(Effort::Command, title)
            .set(group.key(&["cpu_limit"]), write::quantity(cores, Unit::Cores))
            .note("The pods' nodes must have these cores to spare.")
            .line(kubectl::set_cpu_limit(group.rules, cores))
            .undone_by([kubectl::set_cpu_limit(group.rules, now)])
    };
    Remedy::growing("more-cpu", group, [1.5, 2.0, 3.0, 4.0, 6.0, 8.0].map(more))
}

/// Limits each member's prefetch to a share of its pod's `memory_limit`.
pub fn smaller_prefetch(group: &Situation<'_>) -> Option<Remedy> {
    let mut journal = group.run.outcome.journal.iter();
    let is_killed =
        journal.any(|entry| entry.kind == EntryKind::FullPod && entry.subject == group.name);
    let limit = group.rules.memory_limit.filter(|_| is_killed && group.is_consumer_group())?;
    let smaller = |share: f64| {
        let kibibytes = rounded(share * limit / group.rules.concurrency as f64 / 1_024.0, 2).ceil();
        let bytes = kibibytes * 1_024.0;
        let title =
            format!("have each member of {} prefetch at most {}", group.name, show::size(bytes));
        let mut proposal = group.deploy(Effort::Deploy, title);
        if group.rules.client == Client::Librdkafka {
            proposal = proposal
                .set(group.key(&["queued_max_messages_kbytes"]), kibibytes as u64)
                .line(group.property("queued.max.messages.kbytes", kibibytes));
        }
        if bytes < group.rules.fetch_max_bytes {
            proposal = proposal
                .set(group.key(&["fetch_max_bytes"]), write::size(bytes))
                .line(group.property("fetch.max.bytes", bytes));
        }
        (!proposal.lines.is_empty()).then_some(proposal)
    };
    Remedy::alternatives(
        "smaller-prefetch",
        group,
        [0.25, 0.1, 0.03].into_iter().filter_map(smaller),
    )
}
