//! From a tree to settings: at the start of a run, and with the `set` of events laid on.

use super::files::Files;
use super::form::Setting;
use super::ids::EventId;
use super::path::Path;
use super::reader::{Fault, Reader};
use super::settings::{self, Settings};
use super::tree::{Node, Value};
use super::{consistency, limits};

pub fn read(reader: &mut Reader<'_>) -> Settings {
    let mut settings = Settings::read(reader.root, reader).unwrap_or_default();
    for group in &mut settings.group {
        if !reader.is_given(&Path::of(&["group", &group.name, "fetch_max_bytes"])) {
            group.value.fetch_max_bytes = group.default_fetch_max_bytes();
        }
    }
    consistency::check(&settings, reader);
    settings
}

/// The settings under these `events` of `start`, which was read from `tree`. They replace `before`.
/// What describes the whole run is left out, or each event would hold a copy of all the others.
pub fn under(
    events: &[EventId],
    (tree, start): (&Node, &Settings),
    before: &Settings,
    files: &Files,
) -> Result<Settings, Vec<Fault>> {
    let is_kept =
        |entry: &&(String, Node)| !["event", "checks", "expect"].contains(&entry.0.as_str());
    let value = Value::Table(tree.entries().iter().filter(is_kept).cloned().collect());
    let mut laid = Node { value, origin: tree.origin.clone() };
    for patch in events.iter().filter_map(|&event| start.event[event].set.as_ref()) {
        settings::shape().merge(&mut laid, &patch.0);
    }
    let mut reader = Reader::new(&laid, files);
    reader.start = Some(tree);
    let settings = read(&mut reader);
    let topics = settings.topic.iter().zip(&before.topic);
    for (now, then) in topics.filter(|(now, then)| now.partitions < then.partitions) {
        let path = Path::of(&["topic", &now.name, "partitions"]);
        let fix = format!("keep it at {} or more", then.partitions);
        reader.conflict(&path, &[], "Kafka cannot remove partitions", fix);
    }
    limits::check_sizes_and_periods(&settings, &mut reader);
    if reader.faults.is_empty() { Ok(settings) } else { Err(reader.faults) }
}
