//! Events as part of the tree: their names, and the checking of what they `set`.

use std::sync::Arc;

use super::document;
use super::path::Path;
use super::reader::{Fault, Reader};
use super::settings::{self, Event, Settings};
use super::shape::Shape;
use super::tree::{Node, Value};
use super::values::Moment;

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

/// The tree with the `set` of these events laid on.
pub fn laid(tree: &Node, settings: &Settings, events: &[usize]) -> Node {
    let mut tree = tree.clone();
    for patch in events.iter().filter_map(|&event| settings.event[event].set.as_ref()) {
        settings::shape().merge(&mut tree, &patch.0);
    }
    tree
}

/// Checks every event, and returns the settings under each one that has a `set`.
pub fn check(settings: &Settings, reader: &mut Reader<'_>) -> Vec<Arc<Settings>> {
    let mut phases = Vec::new();
    for (index, event) in settings.event.iter().enumerate() {
        let path = Path::of(&["event", &event.name]);
        check_trigger(event, &path, reader);
        if waits_for_itself(settings, index) {
            reader.conflict(
                &path.join("at"),
                &[],
                "the event waits for itself",
                "give one of the events in the loop a time",
            );
        }
        let Some(patch) = &event.set else { continue };
        let before = reader.faults.len();
        refuse_fixed(&patch.0, &Path::default(), &path.join("set"), reader);
        if reader.faults.len() > before {
            continue;
        }
        // An event may build on the ones before it, such as by changing a call that they add.
        let read =
            |events: &[usize]| document::read(&laid(reader.root, settings, events), reader.files);
        match read(&[index])
            .or_else(|faults| read(&(0..=index).collect::<Vec<_>>()).map_err(|_| faults))
        {
            Ok(phase) => {
                for (now, then) in phase
                    .topic
                    .iter()
                    .zip(&settings.topic)
                    .filter(|(a, b)| a.partitions < b.partitions)
                {
                    let key =
                        Path::of(&["event", &event.name, "set", "topic", &now.name, "partitions"]);
                    let fix = format!("keep it at {} or more", then.partitions);
                    reader.conflict(&key, &[], "Kafka cannot remove partitions", fix);
                }
                phases.push(Arc::new(phase));
            }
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
    let (at, when) = (path.join("at"), path.join("when"));
    match (event.at.is_empty(), &event.when) {
        (true, None) => reader.conflict(
            &at,
            &[&when],
            "the event never fires",
            r#"add `at = "10m"`, or a `when`"#,
        ),
        (false, Some(_)) => {
            reader.conflict(&when, &[], "the event has both `at` and `when`", "keep one")
        }
        _ => {}
    }
    for (key, needs) in [("for", "when"), ("repeat", "when"), ("lasts", "set")] {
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

fn waits_for_itself(settings: &Settings, event: usize) -> bool {
    let leader = |event: &usize| match settings.event[*event].at[..] {
        [Moment { after, .. }] => after,
        _ => None,
    };
    std::iter::successors(leader(&event), leader)
        .take(settings.event.len())
        .any(|other| other == event)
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
            ["topic" | "producer" | "group" | "downstream"] | ["group", _, "queue"]
        ) || matches!(shape, Shape::Named(_)) && path.0.len() == 1;
        let reason = match fixed {
            Some(reason) => reason.to_owned(),
            None if is_lasting && !node.is_table() => {
                "an event cannot remove it; stop it or pause it instead".to_owned()
            }
            None if is_lasting && !exists => {
                let near = crate::error::closest(name, &reader.names(&path.to_string()))
                    .map(|near| format!("did you mean `{near}`? "));
                format!(
                    "{}an event cannot add it; declare [{here}] from the start",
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
