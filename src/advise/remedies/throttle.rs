//! Letting less in. What is over the limit is refused, or waits at its source.

use super::Remedy;
use crate::advise::proposal::{Effort, Proposal, Risk};
use crate::advise::situation::Situation;
use crate::scenario::measure::{Measure, Owner};
use crate::scenario::path::Path;
use crate::scenario::settings::OverLimit;
use crate::units::{rounded, show, write};

pub fn offer(group: &Situation<'_>) -> Option<Remedy> {
    let is_killed = group.run.moment(Measure::OomAt.of(Owner::Broker)).is_some();
    if group.run.keeps_up(group.index) && !is_killed {
        return None;
    }
    let producer = group.producers().max_by(|a, b| a.peak_rate().total_cmp(&b.peak_rate()))?;
    let name = &producer.name;
    let peak = producer.peak_rate().min(producer.limit.unwrap_or(f64::MAX));
    let rest = if producer.over_limit == OverLimit::Wait {
        "make the other sends wait"
    } else {
        "refuse the other sends"
    };
    let limited = |share: f64| {
        let rate = rounded(share * peak, 2);
        Proposal::new(Effort::Deploy, format!("throttle {name} to {}", show::rate(rate)))
            .set(Path::of(&["producer", name, "limit"]), write::rate(rate))
            .risk(Risk::Refusals)
            .note(format!("Have {name} accept at most {}, and {rest}.", show::rate(rate)))
    };
    let shares = [0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.15, 0.1, 0.05];
    Remedy::growing("throttle", group, shares.map(limited))
}
