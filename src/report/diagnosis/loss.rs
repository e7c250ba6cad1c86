//! Why a group leaves messages unfinished for good.

use super::case::Case;
use super::finding::{Finding, Kind};
use crate::engine::PassCause;
use crate::scenario::measure::Measure;
use crate::scenario::settings::Event;
use crate::units::show;

pub fn finding(case: &Case<'_>) -> Option<Finding> {
    let lost = case.count(Measure::WorkLost);
    let skipped = case.count(Measure::WorkSkipped);
    if skipped > lost {
        let evidence = format!(
            "{} ran out of retries, with no dead-letter topic to go to.",
            show::counted(skipped, "message")
        );
        let key = ["errors", "dead_letter"];
        return Some(case.finding(Kind::Loss, "skips messages", evidence, &key));
    }
    if lost == 0.0 {
        return None;
    }
    let pass = case.run.outcome.groups[case.index].passes.iter().max_by_key(|pass| pass.count)?;
    let moves_it = |event: &Event| event.reset.as_ref().is_some_and(|to| to.group == case.index);
    let reset = if pass.cause == PassCause::Reset {
        case.run.last_event(pass.first_at, moves_it)
    } else {
        None
    };
    let of_event =
        reset.map_or(String::new(), |entry| format!(" of the event `{}`", entry.subject));
    let evidence = format!(
        "The group never finishes {}. From {} on, messages are {}{of_event}.",
        show::counted(lost, "message"),
        case.settings.moment(pass.first_at.seconds()),
        pass.cause.fate(),
    );
    let own = |key: &[&'static str]| [&["group", case.name], key].concat();
    let path = match (pass.cause, reset) {
        (_, Some(entry)) => vec!["event", &entry.subject, "reset"],
        (PassCause::Deleted | PassCause::DeletedInHand, _) => retention(case),
        (PassCause::CommittedEarly, _) if case.rules.queue.is_some() => {
            own(&["queue", "commit_on"])
        }
        (PassCause::CommittedEarly, _) => own(&["enable_auto_offset_store"]),
        (PassCause::OutOfDeliveries, _) => own(&["delivery_count_limit"]),
        (PassCause::Reset | PassCause::ResetToLatest | PassCause::NewPartition, _) => {
            own(&["auto_offset_reset"])
        }
    };
    Some(case.finding_on(Kind::Loss, "loses messages", evidence, &path))
}

/// Whether most of what the group leaves unfinished was deleted by retention.
pub fn is_by_retention(case: &Case<'_>) -> bool {
    let pass = case.run.outcome.groups[case.index].passes.iter().max_by_key(|pass| pass.count);
    case.count(Measure::WorkSkipped) <= case.count(Measure::WorkLost)
        && pass
            .is_some_and(|pass| matches!(pass.cause, PassCause::Deleted | PassCause::DeletedInHand))
}

/// The path of the retention setting to name: that of a topic with a size limit, or else the shortest
/// `retention` among the group's topics.
fn retention<'a>(case: &Case<'a>) -> Vec<&'a str> {
    let topics = case.rules.topic.iter().map(|&topic| &case.settings.topic[topic]);
    let topic = topics
        .min_by_key(|topic| (topic.retention_bytes.is_none(), topic.retention))
        .expect("a group has a topic");
    let key = if topic.retention_bytes.is_some() { "retention_bytes" } else { "retention" };
    vec!["topic", &topic.name, key]
}
