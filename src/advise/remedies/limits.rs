//! Rate limits on a group: a new limit that protects a downstream or its other callers, or a higher limit.

use super::Remedy;
use crate::advise::proposal::{Effort, Proposal, Risk};
use crate::advise::situation::Situation;
use crate::engine::Spent;
use crate::units::{rounded, show, write};

pub fn drain_limit(group: &Situation<'_>) -> Option<Remedy> {
    let collapse = group
        .collapsed_downstream()
        .and_then(|index| group.settings.downstream[index].collapse.as_ref());
    let when_full = || {
        Some(&group.settings.downstream[group.shared_downstream()?])
            .map(|full| full.connections as f64 / full.service.mean_seconds())
    };
    let bearable = collapse
        .map(|collapse| collapse.above)
        .or_else(when_full)
        .filter(|rate| rate.is_finite())?;
    let effort = if group.rules.limit.is_some() { Effort::Deploy } else { Effort::Code };
    let limited = |share: f64| {
        let rate = rounded(share * bearable, 2);
        group
            .deploy(effort, format!("limit {} to {}", group.name, show::rate(rate)))
            .set(group.key(&["limit"]), write::rate(rate))
            .note(format!("Limit all pods together to {}, counting retries.", show::rate(rate)))
    };
    let remedy =
        Remedy::alternatives("drain-limit", group, [0.9, 0.8, 0.65, 0.5, 0.25].map(limited))?;
    // Where a drain starves another group, that drain is the fault.
    Some(Remedy { comes_first: collapse.is_none(), ..remedy })
}

pub fn higher_for_the_group(group: &Situation<'_>) -> Option<Remedy> {
    if group.measured.share_of_work(Spent::GroupLimit) <= 0.02 {
        return None;
    }
    let limit = group.rules.limit?;
    Remedy::growing("higher-limit", group, higher(group, "limit", group.name, limit))
}

pub fn higher_for_each_pod(group: &Situation<'_>) -> Option<Remedy> {
    let binds = group.measured.share_of_work(Spent::PodLimit) > 0.02;
    if !binds {
        return None;
    }
    let limit = group.rules.limit_per_consumer?;
    let whom = format!("each pod of {}", group.name);
    Remedy::growing("higher-pod-limit", group, higher(group, "limit_per_consumer", &whom, limit))
}

/// A limit is there to protect something, whether or not the scenario shows what.
fn higher(group: &Situation<'_>, key: &str, whom: &str, limit: f64) -> [Proposal; 9] {
    [1.2, 1.5, 1.75, 2.0, 3.0, 4.0, 6.0, 10.0, 30.0].map(|factor| {
        let rate = rounded(factor * limit, 3);
        group
            .deploy(Effort::Deploy, format!("raise the limit of {whom} to {}", show::rate(rate)))
            .set(group.key(&[key]), write::rate(rate))
            .risk(Risk::Downstream)
            .note(format!("Set the rate limiter of {whom} to {}.", show::rate(rate)))
    })
}
