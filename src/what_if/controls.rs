//! The page's controls, made from the catalogue of settings.

use std::collections::BTreeSet;

use heck::ToSnakeCase;
use serde::Serialize;

use crate::scenario::describe::{self, takes_whole_numbers};
use crate::scenario::path::Path;
use crate::scenario::scaling::{self, Scaling};
use crate::scenario::shape::{Key, Kind, Shape};
use crate::scenario::tree::{Node, Value};
use crate::scenario::{Scenario, settings, uncertain};
use crate::units::{self, Unit};

/// The settings that users most often change: the table, the key and the control's label.
const USUAL: [(&str, &str, &str); 9] = [
    ("producer", "rate", "Traffic of"),
    ("producer", "users", "Users of"),
    ("producer", "scale", "Traffic multiplier of"),
    ("group", "consumers", "Pods of"),
    ("topic", "partitions", "Partitions of"),
    ("group", "service", "Service time of"),
    ("group", "max_poll_records", "Poll size of"),
    ("downstream", "connections", "Connections to"),
    ("downstream", "service", "Service time of"),
];
/// Names in Kafka, Kubernetes and KEDA that a search by words would miss, each with the end of lagsim's path.
const OTHER_NAMES: [(&str, &str); 11] = [
    ("partition_assignment_strategy", ".assignor"),
    ("group_protocol", ".assignor"),
    ("group_instance_id", ".static_membership"),
    ("enable_auto_commit", ".commit"),
    ("auto_commit_interval_ms", ".commit"),
    ("segment_ms", ".segment_time"),
    ("replication_factor", ".replicas"),
    ("replicas", ".consumers"),
    ("min_replica_count", ".autoscale.min"),
    ("max_replica_count", ".autoscale.max"),
    ("termination_grace_period_seconds", ".termination_grace"),
];
const MOST_OF_A_KIND: usize = 4;
const MOST_CONTROLS: usize = 100;
const MOST_FOUND: usize = 8;
/// A slider's stops, as multiples of the current value.
/// A count of up to `FEW` has a stop at each number instead.
const FACTORS: [f64; 19] = [
    0.1, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.1, 1.2, 1.3, 1.5, 2.0, 3.0, 5.0, 10.0,
];
const FEW: i128 = 32;

#[derive(Serialize)]
pub struct Control {
    path: String,
    label: String,
    doc: &'static str,
    note: Option<String>,
    value: String,
    choices: Vec<&'static str>,
    stops: Vec<String>,
    can_change_mid_run: bool,
}

/// Controls for the usual settings, for those under `vary` or `uncertain`, and for the paths in `also`.
pub fn main(scenario: &Scenario, also: &[String]) -> Vec<Control> {
    let tree = &scenario.tree;
    let mut paths = Vec::new();
    for (table, key, _) in USUAL {
        let names = tree.get(table).into_iter().flat_map(Node::named_tables);
        let of_kind = names.map(|(name, _)| Path::of(&[table, name, key]));
        paths.extend(of_kind.filter(|path| matters(path, tree)).take(MOST_OF_A_KIND));
    }
    paths.extend(scenario.document.vary.iter().map(|(path, _)| path.clone()));
    paths.extend(scenario.uncertain.iter().map(|doubt| doubt.path.clone()));
    let has_table = |path: &Path| path.0.len() < 3 || tree.at(&path.0[..2]).is_some();
    paths.extend(also.iter().filter_map(|path| Path::parse(path).ok()));

    let mut seen = BTreeSet::new();
    let paths = paths.into_iter().filter_map(setting_of).filter(has_table);
    let paths = paths.filter(|path| seen.insert(path.clone())).take(MOST_CONTROLS);
    paths.filter_map(|path| control(&path, tree)).collect()
}

/// Whether a usual setting gets a control.
/// A constant `rate` or `users` does, and any other traffic gets `scale`.
fn matters(path: &Path, tree: &Node) -> bool {
    let ["producer", name, key] = path.parts()[..] else { return true };
    let is_one_number = |key: &str| {
        let path = Path::of(&["producer", name, key]);
        let is_plain = tree
            .at(&path.0)
            .is_some_and(|value| !value.is_table() && !value.is_list() && !value.is_word("none"));
        is_plain && event_that_sets(&path, tree).is_none()
    };
    match key {
        "scale" => !is_one_number("rate") && !is_one_number("users"),
        _ => is_one_number(key),
    }
}

/// The settings whose path or description has all these words.
/// A Kafka name such as `max.poll.records` works too.
pub fn search(scenario: &Scenario, words: &str) -> Vec<Control> {
    let words = words.to_snake_case();
    let other_name = OTHER_NAMES.iter().find(|names| names.0 == words).map(|names| names.1);
    let words: Vec<_> = words.split(|letter: char| !letter.is_alphanumeric()).collect();
    let words: Vec<_> =
        words.into_iter().filter(|word| !matches!(*word, "" | "ms")).take(20).collect();
    let mut paths = Vec::new();
    list(settings::shape(), Some(&scenario.tree), Path::default(), &mut paths);
    let rank = |path: Path| {
        let name = path.to_string().to_lowercase();
        let doc = key_at(&path)?.doc.to_lowercase();
        if other_name.is_some_and(|end| name.ends_with(end)) {
            return Some(((0, 0), path));
        }
        let by_meaning: Vec<_> = words.iter().filter(|word| !name.contains(**word)).collect();
        let is_found = by_meaning.iter().all(|word| doc.contains(**word));
        is_found.then_some(((by_meaning.len(), name.len()), path))
    };
    let mut found: Vec<_> = paths.into_iter().filter_map(rank).collect();
    found.sort();
    found.iter().take(MOST_FOUND).filter_map(|(_, path)| control(path, &scenario.tree)).collect()
}

/// Adds to `paths` every setting of the scenario's tables, whether or not the scenario sets it.
fn list(shape: &Shape, given: Option<&Node>, path: Path, paths: &mut Vec<Path>) {
    match shape {
        Shape::Table(keys) => {
            for key in keys {
                list(
                    &key.shape,
                    given.and_then(|table| table.get(key.name)),
                    path.join(key.name),
                    paths,
                );
            }
        }
        Shape::Named(inner) => {
            for (name, table) in given.into_iter().flat_map(Node::named_tables) {
                list(inner, Some(table), path.join(name), paths);
            }
        }
        Shape::Patch(_) => {
            let leaves = given.map(Node::leaves).unwrap_or_default();
            let own = leaves.into_iter().map(|(leaf, _)| Path([path.0.clone(), leaf.0].concat()));
            paths.extend(own.filter_map(setting_of).collect::<BTreeSet<_>>());
        }
        Shape::Value(_) => paths.push(path),
    }
}

/// The setting that `path` names, or names a part of.
fn setting_of(mut path: Path) -> Option<Path> {
    while !matches!(settings::shape().at(&path.0), Some(Shape::Value(_))) {
        path.0.pop()?;
    }
    Some(path)
}

fn key_at(path: &Path) -> Option<&'static Key> {
    let (name, parents) = path.0.split_last()?;
    let table = settings::shape().at(parents)?.patched(settings::shape());
    table.keys().iter().find(|key| key.name == name)
}

fn control(path: &Path, tree: &Node) -> Option<Control> {
    let key = key_at(path)?;
    let Shape::Value(kind) = key.shape else { return None };
    // For most settings `none` means unset, but for some it is one of the choices.
    let is_a_choice = matches!(kind, Kind::Choice(words) if words.contains(&"none"));
    let given = tree.at(&path.0).filter(|_| is_a_choice).cloned();
    let value = given.or_else(|| describe::in_force(tree, path)).or_else(|| key.default_node());
    let is_a_range = path.0[0] == uncertain::KEY;
    let choices = match kind {
        Kind::Flag => vec!["false", "true"],
        Kind::Choice(words) => words.to_vec(),
        _ => Vec::new(),
    };
    let shown = value.as_ref().map(Node::plain).unwrap_or_default();
    let has_size = matches!(kind, Kind::Whole | Kind::Quantity(_) | Kind::Mixed) && !is_a_range;
    let is_fixed =
        |length| key_at(&Path(path.0[..length].to_vec())).is_some_and(|key| key.fixed.is_some());
    Some(Control {
        path: path.to_string(),
        label: label(path),
        doc: key.doc,
        note: note(path, tree),
        value: if choices.is_empty() { shown } else { shown.to_lowercase().replace('_', "-") },
        choices,
        stops: match value {
            Some(value) if has_size => stops(path, &value),
            _ => Vec::new(),
        },
        can_change_mid_run: !(1..=path.0.len()).any(is_fixed),
    })
}

fn label(path: &Path) -> String {
    let [table, name, key] = path.parts()[..] else { return path.to_string() };
    let usual = USUAL.iter().find(|usual| (usual.0, usual.1) == (table, key));
    usual.map_or_else(|| path.to_string(), |usual| format!("{} {name}", usual.2))
}

/// A note that an event or an autoscaler also sets this setting,
/// since the control may then seem to do nothing.
fn note(path: &Path, tree: &Node) -> Option<String> {
    if let Some(event) = event_that_sets(path, tree) {
        return Some(format!("The event `{event}` changes this setting."));
    }
    let ["group", group, "consumers"] = path.parts()[..] else { return None };
    let autoscale = tree.at(&Path::of(&["group", group, "autoscale"]).0);
    autoscale
        .filter(|rules| rules.is_table())
        .map(|_| "The group starts with this number of pods, and then autoscales.".to_owned())
}

fn event_that_sets<'a>(path: &Path, tree: &'a Node) -> Option<&'a str> {
    let sets_it = |event: &Node| event.get("set").is_some_and(|set| set.at(&path.0).is_some());
    tree.get("event")?
        .named_tables()
        .find(|(_, event)| sets_it(event))
        .map(|(name, _)| name.as_str())
}

fn stops(path: &Path, value: &Node) -> Vec<String> {
    if let Value::Integer(count @ 0..=FEW) = value.value
        && takes_whole_numbers(path)
    {
        return (count.min(1)..=(3 * count).max(16)).map(|count| count.to_string()).collect();
    }
    let size = units::parse_any(&value.plain());
    if scaling::unit_of(path, value).is_none() || size.is_some_and(|size| size.0 == 0.0) {
        return Vec::new();
    }
    let is_allowed =
        |factor: &f64| size.is_none_or(|(size, unit)| unit != Unit::Share || size * factor <= 1.0);
    let scaled = |factor: f64| match factor {
        1.0 => value.plain(),
        _ => Scaling::by(factor).apply(path, value).plain(),
    };
    let mut stops: Vec<_> = FACTORS.into_iter().filter(is_allowed).map(scaled).collect();
    stops.dedup();
    stops
}
