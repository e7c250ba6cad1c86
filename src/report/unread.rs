//! Messages that no group was ever given.

use super::finished::FinishedRun;
use crate::scenario::ids::TopicId;
use crate::scenario::measure::Measure;

/// Counts, for each topic with a producer or an initial backlog, the messages that none of its groups was
/// ever given. Topics with no such messages are left out.
pub fn unread_by_topic(run: &FinishedRun) -> Vec<(TopicId, f64)> {
    let settings = run.settings();
    let of_topic = |topic: TopicId| {
        let backlog = settings.topic[topic].total_backlog();
        let is_fed =
            backlog > 0 || settings.producer.iter().any(|producer| producer.topic == topic);
        let readers = settings
            .group
            .iter()
            .zip(&run.outcome.groups)
            .filter(|(group, _)| is_fed && group.topic.contains(&topic));
        let given = readers
            .map(|(_, outcome)| {
                outcome
                    .partitions
                    .iter()
                    .filter(|one| one.topic == topic)
                    .map(|one| one.given)
                    .sum::<u64>()
            })
            .max()?;
        Some((topic, run.count(Measure::Written.of(topic)) + backlog as f64 - given as f64))
    };
    settings.topic.keys().filter_map(of_topic).filter(|(_, count)| *count > 0.0).collect()
}
