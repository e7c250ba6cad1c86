//! `advice.toml`: the scenario as it was advised on, with a variant for each remedy.

use super::{Advice, patch};
use crate::error::printable;
use crate::scenario::path::Path;
use crate::scenario::tree::{Node, Value};
use crate::scenario::{ASSUMED, Scenario};

/// The tables that hold one table for each name.
const NAMED: [&str; 5] = ["topic", "producer", "group", "downstream", "event"];

pub fn text(advice: &Advice, scenario: &Scenario) -> String {
    let mut tree = scenario.as_written();
    // They tell of the scenario without a remedy, and in the file that it came from.
    tree.remove("expect");
    locate_files(&mut tree, scenario);
    let mut text = format!(
        "# Made by `lagsim advise` from {}. Rank its variants with: lagsim compare THIS_FILE\n",
        printable(&scenario.document.file_name())
    );
    text += &tables(&tree, &Path::default(), Some(scenario));
    for remedy in advice.remedies() {
        let variant = Path::of(&["variant", &remedy.plan.name()]);
        let mut patch = patch::of(&remedy.plan, scenario, advice.at);
        locate_files(&mut patch, scenario);
        text += &format!("\n# To {}.", printable(&remedy.plan.title()));
        text += &tables(&patch, &variant, None);
    }
    text
}

/// The keys of the top level, and then a table for each topic, group and so on, all under `root`.
/// A value that the `source` marks as assumed keeps that mark.
fn tables(tree: &Node, root: &Path, source: Option<&Scenario>) -> String {
    let line = |(key, value): &(String, Node)| {
        let is_assumed = source.is_some_and(|scenario| scenario.is_assumed(value));
        let mark =
            if is_assumed { format!("  # {ASSUMED}: as in the original") } else { String::new() };
        format!("{} = {value}{mark}\n", Path::of(&[key]))
    };
    let is_named =
        |entry: &&(String, Node)| NAMED.contains(&entry.0.as_str()) && entry.1.is_table();
    let mut text = if root.0.is_empty() { String::new() } else { format!("\n[{root}]\n") };
    text.extend(tree.entries().iter().filter(|entry| !is_named(entry)).map(line));
    for (kind, named) in tree.entries().iter().filter(is_named) {
        for (name, table) in named.named_tables() {
            text += &format!("\n[{}]\n", root.join(kind).join(name));
            text.extend(table.entries().iter().map(line));
        }
    }
    text
}

/// The file lies in another folder than the scenario, so it names its data files in full.
fn locate_files(node: &mut Node, scenario: &Scenario) {
    match &mut node.value {
        Value::List(items) => items.iter_mut().for_each(|item| locate_files(item, scenario)),
        Value::Table(entries) => {
            for (key, inner) in entries {
                let file = inner.text().filter(|_| key == "trace" || key == "samples");
                match file.and_then(|file| scenario.document.locate(file)) {
                    Some(path) => inner.value = Value::Text(path.to_string_lossy().into_owned()),
                    None => locate_files(inner, scenario),
                }
            }
        }
        _ => {}
    }
}
