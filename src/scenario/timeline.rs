//! Events as part of the tree: their names, and the checking of what they `set`.

use typed_index_collections::{TiVec, ti_vec};

use super::ids::EventId;
use super::path::Path;
use super::phase::{self, Layer};
use super::reader::{Fault, Reader};
use super::settings::{self, Event, GROUP_WIDE, Group, Named, Settings};
use super::shape::Shape;
use super::tree::{Node, Value};

/// Turns `[[event]]` into a table by name, so that `event.NAME.KEY` is a path like any other.
pub fn name_events(root: &mut Node, unnamed: &mut usize, reader: &mut Reader<'_>) {
    let Some(list) = root.get("event").filter(|events| events.is_list()).cloned() else { return };
    let mut table = Node { value: Value::default(), origin: list.origin.clone() };
    for mut event in list.items().iter().cloned() {
        *unnamed += 1;
        let name =
            event.remove("name").map_or_else(|| format!("event-{unnamed}"), |name| name.plain());
        if table.get(&name).is_some() {
            reader.fail::<()>(
                &event,
                format!("two events are named `{name}`"),
                "give each its own `name`",
            );
        }
        table.insert(&name, event);
    }
    root.insert("event", table);
}

/// Checks every event, and returns the settings in force under each event that changes settings.
pub fn check(settings: &Settings, reader: &mut Reader<'_>) -> Vec<Settings> {
    let mut phases = Vec::new();
    let can_fire = can_fire(settings);
    for (index, event) in settings.event.iter_enumerated() {
        let path = Path::of(&["event", &event.name]);
        check_trigger(event, &path, reader);
        if !can_fire[index] {
            reader.conflict(
                &path.join("at"),
                &[],
                "the event waits for itself, or for another event that waits for itself",
                "give one of the events in the loop a time",
            );
        }
        if !event.changes_settings() {
            continue;
        }
        let before = reader.faults.len();
        if let Some(patch) = &event.set {
            refuse_fixed(&patch.0, &Path::default(), &path.join("set"), reader);
        }
        if let Some((group, patch)) = event.pod_settings()
            && let Some(group) = settings.group.get(group)
        {
            check_pod_settings(patch, group, settings, &path.join("deploy").join("set"), reader);
        }
        if reader.faults.len() > before {
            continue;
        }
        // An event may build on earlier events, for example by changing a call that an earlier event adds.
        let read = |events: &[EventId]| {
            let layers = events.iter().flat_map(|&event| Layer::of(event, settings));
            phase::under(&Vec::from_iter(layers), (reader.root, settings), settings, reader.files)
        };
        let so_far = || settings.event.keys().filter(|&other| other <= index).collect::<Vec<_>>();
        match read(&[index]).or_else(|faults| read(&so_far()).map_err(|_| faults)) {
            // Drop a phase that has extra tables. They come from an earlier event, whose mistake is reported.
            Ok(phase) => phases.extend((phase.tables() == settings.tables()).then_some(phase)),
            Err(faults) => {
                let is_new = |fault: &Fault| {
                    !reader
                        .faults
                        .iter()
                        .any(|old| old.problem == fault.problem && old.origin == fault.origin)
                };
                let new: Vec<_> = faults.into_iter().filter(is_new).collect();
                reader.faults.extend(new);
            }
        }
    }
    phases
}

fn check_trigger(event: &Event, path: &Path, reader: &mut Reader<'_>) {
    let at = path.join("at");
    let when = path.join("when");
    match (event.at.is_empty(), &event.when) {
        (true, None) => reader.conflict(
            &at,
            &[&when],
            "the event never fires",
            r#"add `at = "10m"`, or a `when`"#,
        ),
        (false, Some(_)) => reader.conflict(
            &when,
            &[],
            "the event has both `at` and `when`",
            "keep one: `at` for a time, or `when` for a condition",
        ),
        _ => {}
    }
    for (key, needs) in
        [("for", "when"), ("repeat", "when"), ("warns_of", "when"), ("lasts", "set")]
    {
        if reader.is_given(&path.join(key)) && !reader.is_given(&path.join(needs)) {
            let fix = format!(
                "add `{needs}`, or remove `{key}`{}",
                if key == "for" { "; `lasts` undoes a `set`" } else { "" }
            );
            reader.conflict(
                &path.join(key),
                &[&path.join(needs)],
                format!("`{key}` does nothing without `{needs}`"),
                fix,
            );
        }
    }
}

/// Whether each event can fire: a fixed time or a condition must start its chain of `event.NAME.at`.
fn can_fire(settings: &Settings) -> TiVec<EventId, bool> {
    let mut can: TiVec<EventId, bool> = ti_vec![false; settings.event.len()];
    let is_led_to = |event: &Event, can: &TiVec<EventId, bool>| {
        event.at.is_empty() || event.at.iter().any(|at| at.after.is_none_or(|leader| can[leader]))
    };
    while let Some(index) =
        can.keys().find(|&index| !can[index] && is_led_to(&settings.event[index], &can))
    {
        can[index] = true;
    }
    can
}

/// Refuses the parts of `patch`, which overrides the table at `path`, that cannot change mid-run.
fn refuse_fixed(patch: &Node, path: &Path, set: &Path, reader: &mut Reader<'_>) {
    let Some(shape) = settings::shape().at(&path.0) else { return };
    for (name, node) in patch.entries() {
        let here = path.join(name);
        let exists = reader.root.at(&here.0).is_some_and(Node::is_table);
        let fixed = shape.keys().iter().find(|key| key.name == name).and_then(|key| key.fixed);
        let is_lasting = matches!(
            here.parts()[..],
            ["topic" | "producer" | "group" | "downstream"]
                | ["group", _, "queue" | "pod"]
                | ["group", _, "pod", _]
        ) || matches!(shape, Shape::Named(_)) && path.0.len() == 1;
        let reason = match fixed {
            Some(reason) => reason.to_owned(),
            None if name == "queue" && is_lasting && !(exists && node.is_table()) => {
                "a running pod cannot gain or lose its workers; put `queue` in the `set` of a `deploy`".to_owned()
            }
            None if is_lasting && !node.is_table() => {
                "an event cannot remove this table; stop the producer or pause the group instead".to_owned()
            }
            None if is_lasting && !exists => {
                let near = crate::error::closest(name, &reader.names(&path.to_string()))
                    .map(|near| format!("did you mean `{near}`? "));
                format!(
                    "{}the scenario has no such table, and an event cannot add it; declare [{here}] from the start",
                    near.unwrap_or_default()
                )
            }
            None if here.0.len() == 3
                && name == "partitions"
                && reader.is_given(&Path(set.0[..2].to_vec()).join("lasts")) =>
            {
                "Kafka cannot remove partitions again; leave out `lasts`".to_owned()
            }
            None => {
                refuse_fixed(node, &here, set, reader);
                continue;
            }
        };
        reader.conflict(
            &Path([&set.0[..], &here.0].concat()),
            &[],
            "this cannot change mid-run",
            reason,
        );
    }
}

/// Refuses the settings in a deploy's `set`, which is at `path`, that cannot differ between old and new pods.
fn check_pod_settings(
    patch: &Node,
    group: &Named<Group>,
    settings: &Settings,
    path: &Path,
    reader: &mut Reader<'_>,
) {
    let table = Path::of(&["group", &group.name]);
    let keys = settings::shape().at(&table.0).map_or(&[][..], Shape::keys);
    for key in
        keys.iter().filter(|key| GROUP_WIDE.contains(&key.name) && patch.get(key.name).is_some())
    {
        let moved = format!("move it to the event's own `set`, as `{}`", table.join(key.name));
        let what =
            "this setting belongs to the whole group, so a new pod cannot bring it in a deploy";
        reader.conflict(&path.join(key.name), &[], what, key.fixed.map_or(moved, str::to_owned));
    }
    let is_consumer = |client: &Node| client.is_word("kafka") || client.is_word("librdkafka");
    if patch
        .get("client")
        .is_some_and(|client| !is_consumer(client) || !group.client.is_consumer_group())
    {
        let what = "a deploy can change `client` only between `kafka` and `librdkafka`";
        reader.conflict(
            &path.join("client"),
            &[],
            what,
            "start a second group that `helps` this one",
        );
    }
    let queue = table.join("queue");
    let sets_queue =
        |event: &&Named<Event>| event.set.as_ref().is_some_and(|set| set.0.at(&queue.0).is_some());
    if patch.get("queue").is_some_and(|queue| !queue.is_table())
        && let Some(other) = settings.event.iter().find(sets_queue)
    {
        let what =
            format!("the new pods have no `queue`, and the event `{}` changes it", other.name);
        reader.conflict(
            &path.join("queue"),
            &[],
            what,
            "move that change to the `set` of a `deploy`",
        );
    }
}
