//! Shorter or longer timeouts for a call, and a circuit breaker that skips the call.

use super::Remedy;
use crate::advise::commands::kafka;
use crate::advise::proposal::{Effort, Proposal, Risk};
use crate::advise::situation::Situation;
use crate::scenario::measure::Measure;
use crate::scenario::path::Path;
use crate::scenario::tree::Node;
use crate::units::{Time, rounded, show, write};

/// For calls of which a few take far longer than the rest.
pub fn shorter(group: &Situation<'_>) -> Option<Remedy> {
    let (call, index, share) = *group.calls().first()?;
    let (mean, variance) = group.settings.downstream[index].service.moments();
    if share < 0.2 || variance <= 2.0 * mean * mean {
        return None;
    }
    let limit = call.timeout.unwrap_or(Time::NEVER).seconds();
    let sizes = [3.0, 1.0, 0.3].map(|factor| rounded(factor * mean / 1e9, 1));
    let sizes = sizes.into_iter().filter(|&seconds| seconds < limit);
    // A call that is given up may still take effect.
    let shorter = |seconds| timed(group, &call.name, seconds).risk(Risk::Duplicates);
    Remedy::alternatives("shorter-timeout", group, sizes.map(shorter))
}

pub fn longer(group: &Situation<'_>) -> Option<Remedy> {
    let (call, timeout) = group.calls().into_iter().find_map(|(call, index, _)| {
        let has_failures = group.run.count(Measure::FailedCalls.of(index)) > 0.0;
        has_failures.then_some((call, call.timeout?.seconds()))
    })?;
    let sizes = [2.0, 5.0, 20.0, 200.0].map(|factor| timed(group, &call.name, factor * timeout));
    Remedy::alternatives("longer-timeout", group, sizes)
}

/// For a downstream that fails, or that an event has slowed.
pub fn breaker(group: &Situation<'_>) -> Option<Remedy> {
    let (call, index, _) = group.calls().into_iter().find(|(call, index, _)| {
        let is_slowed =
            group.event_that_set(&Path::of(&["downstream", &call.name, "service"])).is_some();
        call.defer_to.is_none()
            && (is_slowed || group.run.count(Measure::FailedCalls.of(*index)) > 0.0)
    })?;
    let usual = group.scenario.settings.downstream[index].service.mean_seconds();
    let timeout = call.timeout.map_or(rounded(5.0 * usual, 1), Time::seconds);
    let topic = group.new_topic_name("deferred");
    let key = |key| group.key(&["call", &call.name, key]);
    let title = format!("have {} call {} through a circuit breaker", group.name, call.name);
    let proposal = group
        .deploy(Effort::Code, title)
        .declare(Path::of(&["topic", &topic]), Node::table([]))
        .set(key("breaker"), Node::table([]))
        .set(key("timeout"), write::time(timeout))
        .set(key("optional"), true)
        .set(key("defer_to"), topic.as_str())
        .risk(Risk::Order)
        .line(kafka::create_topic(&topic))
        .note(format!(
            "Call {} with a timeout of {}, behind a Resilience4j breaker at its defaults. Write the \
             messages whose call fails or is skipped to {topic}, and make those calls later.",
            call.name,
            show::time(timeout)
        ));
    Remedy::alternatives("breaker", group, [proposal])
}

fn timed(group: &Situation<'_>, call: &str, seconds: f64) -> Proposal {
    let time = show::time(seconds);
    group
        .deploy(
            Effort::Deploy,
            format!("set the timeout for calls from {} to {call} to {time}", group.name),
        )
        .set(group.key(&["call", call, "timeout"]), write::time(seconds))
        .note(format!(
            "Give up a call to {call} after {time}, and treat it like any other failed call."
        ))
}
