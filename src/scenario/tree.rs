//! TOML as a tree in which every value remembers where it was written.

use std::fmt;
use std::sync::Arc;

use toml::de::{DeTable, DeValue};

use super::path::{Path, quoted};
use crate::error::Problem;

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub value: Value,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub enum Value {
    Bool(bool),
    Integer(i128),
    Float(f64),
    Text(String),
    List(Vec<Node>),
    Table(Vec<(String, Node)>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// A byte offset in the scenario's text.
    File(usize),
    /// The whole text of a flag, such as `--set a=b`.
    Flag(Arc<str>),
    #[default]
    Default,
}

impl Default for Value {
    fn default() -> Value {
        Value::Table(Vec::new())
    }
}

impl Node {
    pub const MOST_NAMED: usize = 1_000;

    /// Reads a document. The error holds the first syntax mistake of each of up to 20 lines.
    pub fn parse(text: &str) -> Result<Node, Vec<(Origin, Problem)>> {
        let (table, errors) = DeTable::parse_recoverable(text);
        if errors.is_empty() {
            let root = DeValue::Table(table.into_inner());
            return Ok(convert(&root, 0, &Origin::File));
        }
        // An error without a span only repeats an error that has a span.
        let is_placed = errors.iter().any(|error| error.span().is_some());
        let mut found: Vec<_> = errors
            .iter()
            .filter(|error| error.span().is_some() == is_placed)
            .map(|error| (error.span().map_or(0, |span| span.start), error.message()))
            .map(|(at, message)| (text.floor_char_boundary(at), message))
            .collect();
        found.sort_by_key(|(at, _)| *at);
        found.dedup_by(|later, first| !text[first.0..later.0].contains('\n'));
        let located = |(at, message): (usize, &str)| {
            if message.contains("recurs") {
                return (
                    Origin::File(at),
                    Problem::new("this is nested more than 80 deep", "flatten it"),
                );
            }
            let rest_of_line = text[at..].lines().next().unwrap_or("");
            let fix = if rest_of_line.contains(['\u{a0}', '“', '”']) {
                "retype the line: it has a no-break space or curly quotes, as text from a web page does"
            } else if message.contains("duplicate") {
                "write each key and table once"
            } else {
                r#"write `key = value`, with text and quantities in quotes: service = "5ms""#
            };
            (Origin::File(at), Problem::new(format!("this is not TOML: {message}"), fix))
        };
        Err(found.into_iter().take(20).map(located).collect())
    }

    /// Reads a value as typed on a command line: as TOML if it is valid TOML, and otherwise as text.
    pub fn typed(text: &str, origin: &Origin) -> Node {
        match DeValue::parse(text.trim()) {
            Ok(value) => convert(value.get_ref(), 0, &|_| origin.clone()),
            Err(_) => Node { value: Value::Text(text.trim().to_owned()), origin: origin.clone() },
        }
    }

    /// Wraps this value in nested tables, so that it lies at `path`.
    pub fn nested(self, path: &[String]) -> Node {
        path.iter().rev().fold(self, |inner, key| {
            let origin = inner.origin.clone();
            Node { value: Value::Table(vec![(key.clone(), inner)]), origin }
        })
    }

    /// The entries of a table; none for any other value.
    pub fn entries(&self) -> &[(String, Node)] {
        match &self.value {
            Value::Table(entries) => entries,
            _ => &[],
        }
    }

    /// The entries of a table of topics, groups or the like: the first `MOST_NAMED` that are not `"none"`.
    pub fn named_tables(&self) -> impl Iterator<Item = &(String, Node)> {
        self.entries().iter().filter(|(_, node)| !node.is_word("none")).take(Node::MOST_NAMED)
    }

    /// The items of a list, or else the value alone.
    pub fn items(&self) -> &[Node] {
        match &self.value {
            Value::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entries().iter().find(|(name, _)| name == key).map(|(_, node)| node)
    }

    pub fn at(&self, path: &[String]) -> Option<&Node> {
        path.iter().try_fold(self, |node, key| node.get(key))
    }

    pub fn at_mut(&mut self, path: &[String]) -> Option<&mut Node> {
        path.iter().try_fold(self, |node, key| match &mut node.value {
            Value::Table(entries) => entries.iter_mut().find(|e| e.0 == *key).map(|e| &mut e.1),
            _ => None,
        })
    }

    pub fn remove(&mut self, key: &str) -> Option<Node> {
        let Value::Table(entries) = &mut self.value else { return None };
        let index = entries.iter().position(|(name, _)| name == key)?;
        Some(entries.remove(index).1)
    }

    /// Sets an entry of a table. An existing entry keeps its position.
    pub fn insert(&mut self, key: &str, node: Node) {
        if let Value::Table(entries) = &mut self.value {
            match entries.iter_mut().find(|(name, _)| name == key) {
                Some(entry) => entry.1 = node,
                None => entries.push((key.to_owned(), node)),
            }
        }
    }

    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn is_word(&self, word: &str) -> bool {
        self.text().is_some_and(|text| text.trim().eq_ignore_ascii_case(word))
    }

    pub fn is_table(&self) -> bool {
        matches!(self.value, Value::Table(_))
    }

    pub fn is_list(&self) -> bool {
        matches!(self.value, Value::List(_))
    }

    /// The value as it would be typed after `--set PATH=`.
    pub fn plain(&self) -> String {
        self.text().map_or_else(|| self.to_string(), str::to_owned)
    }

    pub fn without_defaults(&self) -> Node {
        let Value::Table(entries) = &self.value else { return self.clone() };
        let mut given: Vec<_> =
            entries.iter().map(|(key, node)| (key.clone(), node.without_defaults())).collect();
        given.retain(|(_, node)| node.origin != Origin::Default || !node.entries().is_empty());
        Node { value: Value::Table(given), origin: self.origin.clone() }
    }

    /// Every value below this table that is not itself a table, with its path.
    pub fn leaves(&self) -> Vec<(Path, &Node)> {
        if !self.is_table() {
            return vec![(Path::default(), self)];
        }
        let mut found = Vec::new();
        for (key, node) in self.entries() {
            for (mut path, leaf) in node.leaves() {
                path.0.insert(0, key.clone());
                found.push((path, leaf));
            }
        }
        found
    }
}

fn convert(value: &DeValue<'_>, at: usize, origin: &dyn Fn(usize) -> Origin) -> Node {
    let value = match value {
        DeValue::String(text) => Value::Text(text.to_string()),
        DeValue::Integer(number) => i128::from_str_radix(number.as_str(), number.radix())
            .map_or(Value::Float(f64::INFINITY), Value::Integer),
        DeValue::Float(number) => Value::Float(number.as_str().parse().unwrap_or(f64::NAN)),
        DeValue::Boolean(flag) => Value::Bool(*flag),
        DeValue::Datetime(moment) => Value::Text(moment.to_string()),
        DeValue::Array(items) => Value::List(
            items.iter().map(|item| convert(item.get_ref(), item.span().start, origin)).collect(),
        ),
        DeValue::Table(table) => {
            let entries = table.iter().map(|(key, item)| {
                (key.get_ref().to_string(), convert(item.get_ref(), key.span().start, origin))
            });
            Value::Table(entries.collect())
        }
    };
    Node { value, origin: origin(at) }
}

/// Prints the node as inline TOML.
impl fmt::Display for Node {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.value {
            Value::Bool(flag) => write!(out, "{flag}"),
            Value::Integer(number) => write!(out, "{number}"),
            Value::Float(number) if number.abs() > 1e21 => write!(out, "{number:e}"),
            Value::Float(number) => write!(out, "{number}"),
            Value::Text(text) => out.write_str(&quoted(text)),
            Value::List(items) => {
                write!(
                    out,
                    "[{}]",
                    items.iter().map(Node::to_string).collect::<Vec<_>>().join(", ")
                )
            }
            Value::Table(entries) => {
                let pairs =
                    entries.iter().map(|(key, node)| format!("{} = {node}", Path::of(&[key])));
                write!(out, "{{ {} }}", pairs.collect::<Vec<_>>().join(", "))
            }
        }
    }
}
