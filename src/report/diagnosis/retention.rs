//! When retention will reach the backlog that a run ends with.

use super::case::Case;
use crate::scenario::measure::Measure;

/// No loss is forecast beyond this many seconds, because traffic does not stay the same for so long.
const FAR_OFF: f64 = 8.0 * 86_400.0;

/// A sentence to append: when loss began, or when it will begin in the partition that retention reaches
/// first.
pub fn outlook(case: &Case<'_>) -> Option<String> {
    if let Some(at) = case.run.moment(Measure::FirstLossAt.of(case.index)) {
        return Some(format!(" Messages are lost from {} on.", case.settings.moment(at)));
    }
    // A helper may be working on what the main group has left.
    if case.run.is_helped(case.index) {
        return None;
    }
    let reached = case.partitions().iter().filter_map(|one| Some((one.seconds_to_retention?, one)));
    let (seconds, first) = reached.min_by(|a, b| a.0.total_cmp(&b.0))?;
    (seconds + case.settings.duration.seconds() < FAR_OFF).then(|| format!(
        " At this pace, retention can delete unread messages at {}, first in partition {} of {}.",
        case.settings.moment(case.settings.duration.seconds() + seconds),
        first.partition,
        case.settings.topic[first.topic].name
    ))
}
