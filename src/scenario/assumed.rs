//! `assumed` and `unknown`: the settings whose values are guesses, such as those that `lagsim import` could not find.

use super::describe::visit;
use super::path::Path;
use super::reader::Reader;
use super::settings;
use super::tree::{Node, Origin, Value};

pub const KEY: &str = "assumed";
/// The key of the guesses that decide the answer.
pub const UNKNOWN: &str = "unknown";
/// Release 0.2.0 had no `assumed` key, and marked each guessed value with this comment.
pub const OLD_MARK: &str = "# assumed:";

/// Adds an `assumed` key to a file of release 0.2.0, from the file's comments. `base` is the tree of `text`.
pub fn migrate(base: &mut Node, text: &str) {
    if base.get(KEY).is_some() || !text.contains(OLD_MARK) {
        return;
    }
    let mut paths = Vec::new();
    visit(settings::shape(), base, &Path::default(), &mut |path, _, node| {
        if matches!(node.origin, Origin::File(at) if text[at..].lines().next().is_some_and(|line| line.contains(OLD_MARK)))
        {
            paths.push(path);
        }
    });
    base.insert(KEY, list(&paths));
}

/// Refuses a listed path that has no value in the file.
pub fn check(base: &Node, reader: &mut Reader<'_>) {
    for key in [KEY, UNKNOWN] {
        let listed =
            base.get(key).filter(|list| !list.is_word("none")).map_or(&[][..], Node::items);
        let is_set =
            |item: &Node| Path::parse(&item.plain()).is_ok_and(|path| base.at(&path.0).is_some());
        for item in listed.iter().filter(|item| !is_set(item)) {
            let what = format!("the scenario does not set `{}`", item.plain());
            let fix = format!("correct the path, or take it out of `{key}`");
            reader.under(key, |reader| reader.fail::<()>(item, what, fix));
        }
    }
}

/// The settings in `listed` that are still assumed: no variant or override in `tree` has replaced their value in `base`.
pub fn still(listed: &[String], tree: &Node, base: &Node) -> Vec<Path> {
    let origin = |tree: &Node, path: &Path| tree.at(&path.0).map(|node| node.origin.clone());
    let paths = listed.iter().filter_map(|path| Path::parse(path).ok());
    paths
        .filter(|path| origin(tree, path).is_some() && origin(tree, path) == origin(base, path))
        .collect()
}

pub fn list(paths: &[Path]) -> Node {
    Value::List(paths.iter().map(|path| path.to_string().into()).collect()).into()
}
