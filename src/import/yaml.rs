//! YAML documents as flat lists of dotted keys. No message repeats their text, which may hold secrets.

use yaml_rust2::{Yaml, YamlLoader};

use crate::error::Problem;
use crate::series::on_line;

pub type Pairs = Vec<(String, String)>;

pub fn documents(text: &str) -> Result<Vec<Pairs>, Problem> {
    // Aliases multiply when expanded, and nesting takes stack.
    let aliases =
        text.split('*').skip(1).filter(|rest| rest.starts_with(char::is_alphanumeric)).count();
    let is_deep =
        text.lines().any(|line| line.len() - line.trim_start_matches([' ', '-', '?']).len() > 200);
    if text.len() > 1 << 20 || aliases > 20 || is_deep {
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
