//! Values that lagsim makes itself, as nodes of a scenario's tree. Text stays text, and is never parsed.

use super::path::Path;
use super::tree::{Node, Origin, Value};
use crate::units::{Time, write};

impl Node {
    pub fn table<const N: usize>(entries: [(&str, Node); N]) -> Node {
        Value::Table(entries.into_iter().map(|(key, node)| (key.to_owned(), node)).collect()).into()
    }

    /// Sets the value at `path`, and makes the tables that lead to it.
    pub fn put(&mut self, path: &Path, value: Node) {
        let known =
            (0..path.0.len()).rfind(|&depth| self.at(&path.0[..depth]).is_some_and(Node::is_table));
        if let Some(depth) = known
            && let Some(table) = self.at_mut(&path.0[..depth])
        {
            table.insert(&path.0[depth], value.nested(&path.0[depth + 1..]));
        }
    }

    /// Like [`Node::leaves`], but an empty table also counts as a leaf.
    pub fn leaves_and_empty_tables(&self) -> Vec<(Path, &Node)> {
        let mut found = Vec::new();
        for (key, node) in self.entries() {
            let below = if node.entries().is_empty() {
                vec![(Path::default(), node)]
            } else {
                node.leaves_and_empty_tables()
            };
            found.extend(
                below
                    .into_iter()
                    .map(|(rest, leaf)| (Path([vec![key.clone()], rest.0].concat()), leaf)),
            );
        }
        found
    }
}

/// Two nodes are equal if their values are equal, whatever their origins.
impl PartialEq for Node {
    fn eq(&self, other: &Node) -> bool {
        self.to_string() == other.to_string()
    }
}

impl From<Value> for Node {
    fn from(value: Value) -> Node {
        Node { value, origin: Origin::Flag("a remedy".into()) }
    }
}

impl From<bool> for Node {
    fn from(flag: bool) -> Node {
        Value::Bool(flag).into()
    }
}

impl From<u64> for Node {
    fn from(number: u64) -> Node {
        Value::Integer(number.into()).into()
    }
}

impl From<String> for Node {
    fn from(text: String) -> Node {
        Value::Text(text).into()
    }
}

impl From<&str> for Node {
    fn from(text: &str) -> Node {
        text.to_owned().into()
    }
}

impl From<Time> for Node {
    fn from(time: Time) -> Node {
        write::time(time.seconds()).into()
    }
}
