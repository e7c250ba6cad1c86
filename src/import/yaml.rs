//! YAML documents as flat lists of dotted keys. No message repeats their text, which may hold secrets.

use std::collections::BTreeMap;

use yaml_rust2::parser::Parser;
use yaml_rust2::{Event, Yaml, YamlLoader};

use crate::error::Problem;
use crate::series::on_line;

const MOST_BYTES: usize = 1 << 20;
const MOST_DEPTH: usize = 80;

pub type Pairs = Vec<(String, String)>;

pub fn documents(text: &str) -> Result<Vec<Pairs>, Problem> {
    if text.len() > MOST_BYTES || !is_modest(text) {
        return Err(Problem::new(
            "the YAML is too large, too deep or has too many aliases",
            "give just the part with Kafka's settings",
        ));
    }
    let documents = YamlLoader::load_from_str(text).map_err(|error| {
        on_line(error.marker().line(), "this is not valid YAML", "check its indentation and quotes")
    })?;
    let flat = |document: &Yaml| {
        let mut pairs = Vec::new();
        flatten(document, "", &mut pairs);
        pairs
    };
    Ok(documents.iter().map(flat).collect())
}

/// Whether it stays small and shallow with its aliases expanded, up to any mistake in it.
fn is_modest(text: &str) -> bool {
    let mut parser = Parser::new_from_str(text);
    let mut size = 0;
    let mut open = Vec::new();
    // The size and the height of what each anchor names.
    let mut anchors: BTreeMap<usize, (usize, usize)> = BTreeMap::new();
    while size <= 2 * MOST_BYTES {
        let (anchor, own, height) = match parser.next_token().map(|token| token.0) {
            Err(_) | Ok(Event::StreamEnd) => return true,
            Ok(Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _)) => {
                open.push((anchor, size, 0));
                (0, 1, 0)
            }
            Ok(Event::SequenceEnd | Event::MappingEnd) => {
                let (anchor, before, height) = open.pop().unwrap_or_default();
                (anchor, std::mem::replace(&mut size, before) - before, height + 1)
            }
            Ok(Event::Scalar(value, _, anchor, _)) => (anchor, value.len() + 1, 0),
            Ok(Event::Alias(anchor)) => {
                anchors.get(&anchor).map_or((0, 0, 0), |named| (0, named.0, named.1))
            }
            Ok(_) => continue,
        };
        size += own;
        anchors.insert(anchor, (own, height));
        if open.len() + height > MOST_DEPTH {
            return false;
        }
        if let Some((.., tallest)) = open.last_mut() {
            *tallest = height.max(*tallest);
        }
    }
    false
}

fn flatten(node: &Yaml, path: &str, pairs: &mut Pairs) {
    let under = |key: &str| if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
    match node {
        Yaml::Hash(table) => table.iter().for_each(|(key, value)| {
            flatten(value, &under(&scalar(key).unwrap_or_default()), pairs)
        }),
        Yaml::Array(items) => items
            .iter()
            .enumerate()
            .for_each(|(index, item)| flatten(item, &under(&index.to_string()), pairs)),
        _ => pairs.extend(scalar(node).map(|value| (path.to_owned(), value))),
    }
}

fn scalar(node: &Yaml) -> Option<String> {
    match node {
        Yaml::String(text) | Yaml::Real(text) => Some(text.clone()),
        Yaml::Integer(number) => Some(number.to_string()),
        Yaml::Boolean(flag) => Some(flag.to_string()),
        _ => None,
    }
}
