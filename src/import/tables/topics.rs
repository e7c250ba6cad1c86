//! A topic's partitions and configuration, from `kafka-topics --describe` or from a manifest.

use crate::import::observed::{Observed, TopicFacts};
use crate::units::write;

/// Kafka's name for a setting, lagsim's name, and whether the value is a time.
const CONFIGS: [(&str, &str, bool); 4] = [
    ("retention.ms", "retention", true),
    ("retention.bytes", "retention_bytes", false),
    ("segment.ms", "segment_time", true),
    ("segment.bytes", "segment_bytes", false),
];

/// Whether a line of `kafka-topics --describe` describes a topic or one of its partitions.
pub fn is_description(line: &str) -> bool {
    let line = line.trim_start().to_lowercase();
    line.starts_with("topic:") && (line.contains("partitioncount:") || line.contains("leader:"))
}

pub fn read(line: &str, observed: &mut Observed) {
    let after = |name: &str| {
        let at = line.to_ascii_lowercase().find(name)? + name.len();
        line[at..].split_whitespace().next()
    };
    let (Some(topic), Some(partitions)) = (after("topic:"), after("partitioncount:")) else {
        return;
    };
    observed.topics.entry(topic.to_owned()).or_default().partitions = partitions.parse().ok();
    for (name, value) in
        after("configs:").unwrap_or("").split(',').filter_map(|pair| pair.split_once('='))
    {
        configure(topic, name, value, observed);
    }
}

/// Takes in one of a topic's settings, by Kafka's name.
pub fn configure(topic: &str, name: &str, value: &str, observed: &mut Observed) {
    if name == "cleanup.policy" && value.contains("compact") {
        observed.caveats.add(format!(
            "`{topic}` is compacted, which lagsim does not model: its lag can count messages that are gone."
        ));
    }
    let Some(&(_, key, is_time)) = CONFIGS.iter().find(|config| config.0 == name) else { return };
    let Ok(amount) = value.trim().parse::<f64>() else { return };
    let TopicFacts { settings, .. } = observed.topics.entry(topic.to_owned()).or_default();
    // A time of about a century or more counts as endless, and would overflow the simulation's clock.
    let is_endless = amount < 0.0 || is_time && amount > 3e12;
    match key {
        "retention" if is_endless => settings.set(key, "\"forever\"", name),
        _ if is_endless => drop(settings.remove(key)),
        _ if is_time => settings.set(key, format!("\"{}\"", write::time(amount / 1e3)), name),
        _ => settings.set(key, format!("\"{}\"", write::size(amount)), name),
    }
}
