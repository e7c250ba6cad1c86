//! The one writer of scenario files. It prints a tree as a new file, and [`editor`] changes a file that exists.

#[cfg(feature = "what-if")]
pub mod editor;

use std::collections::BTreeMap;

use super::path::Path;
use super::tree::{Node, Value};
use super::{Scenario, assumed, settings, uncertain};
use crate::error::printable;

/// The tables that hold one table for each name.
const NAMED: [&str; 6] = ["slo", "topic", "producer", "group", "downstream", "event"];

const LONG_LINE: usize = 120;

/// Comments by path, which say where values come from. A value's comment is written beside the value, and a
/// table's comment above the table.
pub type Comments = BTreeMap<Path, String>;

/// The scenario as a new file, with its variant and its overrides applied.
pub fn baseline(scenario: &Scenario) -> String {
    let mut tree = scenario.as_written();
    // The `expect` lines describe the original file, so they may not hold for this copy.
    tree.remove("expect");
    locate_files(&mut tree, scenario);
    restate_ranges(&mut tree, scenario);
    for (key, paths) in scenario.guesses() {
        if tree.remove(key).is_some() {
            tree.insert(key, assumed::list(&paths));
        }
    }
    tables(&tree, &Path::default(), &Comments::new())
}

pub fn variant(name: &str, mut patch: Node, scenario: &Scenario) -> String {
    locate_files(&mut patch, scenario);
    tables(&patch, &Path::of(&["variant", name]), &Comments::new())
}

/// The keys of the top level, and then a table for each topic, group and so on, all under `root`.
pub fn tables(tree: &Node, root: &Path, comments: &Comments) -> String {
    let heading = |table: &Path| {
        let comment: String = comments
            .get(table)
            .iter()
            .map(|comment| format!("# {}\n", printable(comment)))
            .collect();
        format!("\n{comment}[{table}]\n")
    };
    let is_named =
        |entry: &&(String, Node)| NAMED.contains(&entry.0.as_str()) && entry.1.is_table();
    let is_plain = |entry: &&(String, Node)| !is_named(entry) && entry.0 != uncertain::KEY;
    let mut text = if root.0.is_empty() { String::new() } else { heading(root) };
    text.extend(
        tree.entries()
            .iter()
            .filter(is_plain)
            .map(|(key, value)| lines(root, &Path::of(&[key]), value, comments)),
    );
    for (kind, named) in tree.entries().iter().filter(is_named) {
        for (name, table) in named.named_tables() {
            let path = root.join(kind).join(name);
            text += &heading(&path);
            text.extend(
                table
                    .entries()
                    .iter()
                    .map(|(key, value)| lines(&path, &Path::of(&[key]), value, comments)),
            );
        }
    }
    if let Some(ranges) = tree.get(uncertain::KEY).filter(|ranges| ranges.is_table()) {
        let path = root.join(uncertain::KEY);
        text += &heading(&path);
        text.extend(ranges.leaves().iter().map(|(key, range)| lines(&path, key, range, comments)));
    }
    text
}

/// Prints one key of a `table`. A value with comments on its parts gets a dotted key for each part.
fn lines(table: &Path, key: &Path, value: &Node, comments: &Comments) -> String {
    let path = Path([&table.0[..], &key.0].concat());
    if comments.keys().any(|inner| inner.0.len() > path.0.len() && inner.0.starts_with(&path.0)) {
        return value
            .entries()
            .iter()
            .map(|(name, part)| lines(table, &key.join(name), part, comments))
            .collect();
    }
    let inline = format!("{key} = {value}");
    // A long list of points or texts, such as a day's traffic, gets a line for each item.
    let is_long = inline.len() > LONG_LINE
        && value.is_list()
        && value.items().iter().all(|item| item.is_list() || item.text().is_some());
    let items = value.items().iter().map(|item| format!("    {item},\n"));
    let (first, rest) = if is_long {
        (format!("{key} = ["), items.collect::<String>() + "]\n")
    } else {
        (inline, String::new())
    };
    match comments.get(&path) {
        Some(comment) => format!("{first:<34}  # {}\n{rest}", printable(comment)),
        None => format!("{first}\n{rest}"),
    }
}

/// A range moves with its setting, so the new file has each range rewritten to fit the setting's new value.
fn restate_ranges(tree: &mut Node, scenario: &Scenario) {
    tree.remove(uncertain::KEY);
    for setting in scenario.uncertain.iter() {
        let range = Node { value: Value::Text(setting.restated()), ..Node::default() };
        settings::shape().merge(tree, &range.nested(&uncertain::in_table(&setting.path).0));
    }
}

/// The new file is saved in another folder than the scenario, so its data files get full paths.
fn locate_files(node: &mut Node, scenario: &Scenario) {
    match &mut node.value {
        Value::List(items) => items.iter_mut().for_each(|item| locate_files(item, scenario)),
        Value::Table(entries) => {
            for (key, inner) in entries {
                let file = if key == "trace" || key == "samples" { inner.text() } else { None };
                match file.and_then(|file| scenario.document.locate(file)) {
                    Some(path) => inner.value = Value::Text(path.to_string_lossy().into_owned()),
                    None => locate_files(inner, scenario),
                }
            }
        }
        _ => {}
    }
}
