//! Keeping the broker alive: more memory, or refusing writes before it runs out.

use super::Remedy;
use crate::advise::proposal::{Effort, Proposal, Risk};
use crate::advise::situation::Situation;
use crate::scenario::measure::{Measure, Owner};
use crate::scenario::path::Path;
use crate::units::{show, write};

pub fn more(group: &Situation<'_>) -> Option<Remedy> {
    let is_short = is_killed(group) || group.run.total(Measure::Rejected) > 0.0;
    if !is_short {
        return None;
    }
    let limit = group.settings.broker.memory_limit?;
    let more = |factor: f64| {
        let size = show::size(factor * limit);
        Proposal::new(Effort::Deploy, format!("give the broker {size} of memory"))
            .set(Path::of(&["broker", "memory_limit"]), write::size(factor * limit))
            .note(format!(
                "Raise the broker's memory limit to {size}. The restart is not simulated."
            ))
    };
    Remedy::growing("broker-memory", group, [1.25, 1.5, 2.0, 3.0, 4.0, 8.0].map(more))
}

pub fn shed(group: &Situation<'_>) -> Option<Remedy> {
    if !is_killed(group) {
        return None;
    }
    let above = |share: f64| {
        let share = show::percent(share);
        Proposal::new(
            Effort::Deploy,
            format!("refuse writes when the broker's memory is over {share} full"),
        )
        .set(Path::of(&["broker", "shed_above"]), share.as_str())
        .risk(Risk::Refusals)
        .note(format!("Refuse writes while the broker's memory is above {share} of its limit."))
    };
    Remedy::growing("shedding", group, [0.95, 0.9, 0.8, 0.7].map(above))
}

fn is_killed(group: &Situation<'_>) -> bool {
    group.run.moment(Measure::OomAt.of(Owner::Broker)).is_some()
}
