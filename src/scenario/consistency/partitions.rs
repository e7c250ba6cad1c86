//! Settings that name partitions, such as `stuck_on = ["orders/7"]`.

use super::table_check::TableCheck;
use crate::scenario::settings::{Group, PartitionName, Pod, Settings};

/// Refuses each partition under `key` that does not exist, or that the group or its `pod` does not read.
/// Returns the full names of the valid partitions.
pub fn check(
    key: &str,
    partitions: &[PartitionName],
    (group, pod): (&Group, Option<&Pod>),
    settings: &Settings,
    rules: &mut TableCheck<'_, '_>,
) -> Vec<String> {
    let mut names = Vec::new();
    for partition in partitions {
        let sole = if let [topic] = group.topic[..] { Some(topic) } else { None };
        let Some(index) = partition.topic.or(sole) else {
            rules.refuse(
                true,
                &[key],
                "the group reads several topics",
                r#"name the topic too, as in "orders/4""#,
            );
            break;
        };
        let Some(topic) = settings.topic.get(index) else { continue };
        let name = settings.partition_name(index, partition.number);
        let (what, fix) =
            if !group.topic.contains(&index) || pod.is_some_and(|pod| !pod.reads(index)) {
                let reader = if pod.is_some() { "pod" } else { "group" };
                (format!("is in a topic that the {reader} does not read"), "remove it".to_owned())
            } else if partition.number as u64 >= topic.partitions {
                (
                    "does not exist".to_owned(),
                    format!("choose from 0 to {}", topic.partitions.saturating_sub(1)),
                )
            } else if names.contains(&name) {
                ("is listed twice".to_owned(), "list it once".to_owned())
            } else {
                names.push(name);
                continue;
            };
        rules.refuse(true, &[key], &format!("`{name}` {what}"), &fix);
    }
    names
}
