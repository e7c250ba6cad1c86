//! Reads a tree into settings: at the start of a run, and with the `set` of events applied.

use super::files::Files;
use super::form::Setting;
use super::ids::EventId;
use super::path::Path;
use super::reader::{Fault, Reader};
use super::settings::{self, CLIENT_DEFAULTS, Settings};
use super::tree::{Node, Origin, Value};
use super::{consistency, limits};

/// Settings that an event applies on top of the scenario's own settings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layer {
    /// The event's `set`, which reaches every running pod.
    Set(EventId),
    /// The `set` of the event's `deploy`, which reaches only new pods.
    Deploy(EventId),
}

impl Layer {
    /// The layers of one event, in the order in which they are applied.
    pub fn of(event: EventId, settings: &Settings) -> impl Iterator<Item = Layer> + use<> {
        let set = settings.event[event].set.as_ref().map(|_| Layer::Set(event));
        let deploy = settings.event[event].pod_settings().map(|_| Layer::Deploy(event));
        set.into_iter().chain(deploy)
    }

    pub fn event(self) -> EventId {
        let (Layer::Set(event) | Layer::Deploy(event)) = self;
        event
    }

    fn lay_on(self, tree: &mut Node, start: &Settings) {
        let event = &start.event[self.event()];
        match (self, &event.set, event.pod_settings()) {
            (Layer::Set(_), Some(patch), _) => settings::shape().merge(tree, &patch.0),
            (Layer::Deploy(_), _, Some((group, patch))) => {
                let Some(group) = start.group.get(group) else { return };
                let path = Path::of(&["group", &group.name]);
                settings::shape().merge(tree, &patch.clone().nested(&path.0));
                if patch.get("client").is_some() {
                    *tree = tree.without_defaults();
                    apply_client_defaults(tree);
                }
            }
            _ => {}
        }
    }
}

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

/// The settings that result when `layers` are applied to `start`, which was read from `tree`. `before` are
/// the settings in force until then. `event`, `checks` and `expect` are left out, or else each event's
/// settings would hold a copy of all the events.
pub fn under(
    layers: &[Layer],
    (tree, start): (&Node, &Settings),
    before: &Settings,
    files: &Files,
) -> Result<Settings, Vec<Fault>> {
    let is_kept =
        |entry: &&(String, Node)| !["event", "checks", "expect"].contains(&entry.0.as_str());
    let value = Value::Table(tree.entries().iter().filter(is_kept).cloned().collect());
    let mut laid = Node { value, origin: tree.origin.clone() };
    layers.iter().for_each(|layer| layer.lay_on(&mut laid, start));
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

/// Fills in the defaults of each group's `client`, for the settings that the group does not state.
pub fn apply_client_defaults(tree: &mut Node) {
    let groups = tree.get("group").map_or(&[][..], Node::entries);
    let defaults_of = |(name, group): &(String, Node)| {
        let client = group.get("client")?;
        let (_, defaults) = CLIENT_DEFAULTS.iter().find(|(word, _)| client.is_word(word))?;
        Some((Path::of(&["group", name]), *defaults))
    };
    for (path, defaults) in groups.iter().filter_map(defaults_of).collect::<Vec<_>>() {
        if let (Some(group), Some(shape)) = (tree.at_mut(&path.0), settings::shape().at(&path.0)) {
            let mut filled = Node::typed(defaults, &Origin::Default);
            shape.merge(&mut filled, group);
            group.value = filled.value;
        }
    }
}
