//! Configuration files as keys and values: `.properties`, YAML, and the block that a Java consumer logs.

use serde_json::Value as Json;

use crate::error::Problem;
use crate::import::yaml;

pub type Pairs = Vec<(String, String)>;

const LOGGED: &str = "ConsumerConfig values";
/// How the first key of a line starts, in lower case.
const STARTS: &[&str] = &[
    "spring:",
    "spring.",
    "spring_",
    "bootstrap.servers",
    "metadata.broker.list",
    "group.",
    "enable.auto.",
    "auto.offset.reset",
    "auto.commit.",
    "partition.assignment",
    "sasl.",
    "max.poll.",
    "max.partition.",
    "fetch.m",
    "session.timeout",
    "metadata.max.age",
    "queued.m",
    "application.id",
    "num.stream.threads",
    "mp.messaging.",
    "mp:",
    "%prod.",
    "kafka.bootstrap",
];

pub fn recognises(head: &str) -> bool {
    let is_setting = |line: String| {
        let is_known = STARTS.iter().any(|start| line.starts_with(start));
        (is_known || line.contains(".max.poll.")) && !line.contains(".lag")
    };
    head.contains(LOGGED)
        || head.lines().map(|line| line.trim_start().to_lowercase()).any(is_setting)
}

/// A file can hold several documents, as for Spring's profiles or for each consumer in a log.
pub fn documents(text: &str) -> Result<Vec<Pairs>, Problem> {
    if text.contains(LOGGED) {
        return Ok(text.split(LOGGED).skip(1).map(logged).collect());
    }
    let opens_a_table = |line: &str| {
        let line = line.split('#').next().unwrap_or(line).trim();
        line.ends_with(':') && !line.contains('=') || line.contains(": {")
    };
    if !text.lines().any(opens_a_table) {
        return Ok(text.split("\n#---\n").map(properties).collect());
    }
    let mut documents = Vec::new();
    for document in yaml::documents(text)? {
        if document["kind"] == "ConfigMap" {
            documents.extend(in_config_map(&document["data"])?);
        } else {
            documents.push(flat(&document));
        }
    }
    Ok(documents)
}

/// An entry of a ConfigMap is a whole file, or an environment variable.
fn in_config_map(data: &Json) -> Result<Vec<Pairs>, Problem> {
    let mut documents = Vec::new();
    for (name, value) in data.as_object().into_iter().flatten() {
        let text = value.as_str().map(str::to_owned).or(yaml::scalar(value)).unwrap_or_default();
        match name.rsplit('.').next() {
            Some("yml" | "yaml") => documents.extend(yaml::documents(&text)?.iter().map(flat)),
            Some("properties") => documents.push(properties(&text)),
            _ => documents.push(vec![(name.clone(), text)]),
        }
    }
    Ok(documents)
}

fn flat(document: &Json) -> Pairs {
    let mut pairs = Vec::new();
    flatten(document, "", &mut pairs);
    pairs
}

/// The block ends at the first line that is no `key = value`. A log shipper may put a prefix on each.
fn logged(block: &str) -> Pairs {
    let pair = |line: &str| {
        let (before, value) = line.split_once(" =")?;
        let key = before.split_whitespace().next_back().filter(|key| key.contains('.'))?;
        Some((key.to_owned(), value.trim().trim_matches(['[', ']']).to_owned()))
    };
    let lines = block.lines().skip(1).filter(|line| !line.trim().is_empty());
    lines.map_while(pair).filter(|pair| pair.1 != "null").collect()
}

fn flatten(node: &Json, path: &str, pairs: &mut Pairs) {
    let under = |key: &str| if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
    match node {
        Json::Object(table) => {
            table.iter().for_each(|(key, value)| flatten(value, &under(key), pairs))
        }
        Json::Array(items) => {
            let items: Vec<_> = items.iter().filter_map(yaml::scalar).collect();
            pairs.push((path.to_owned(), items.join(",")));
        }
        _ => pairs.extend(yaml::scalar(node).map(|value| (path.to_owned(), value))),
    }
}

fn properties(text: &str) -> Pairs {
    let mut pairs = Vec::new();
    let mut pending = String::new();
    for line in text.lines().map(str::trim_start).chain([""]) {
        if pending.is_empty() && line.starts_with(['#', '!']) {
            continue;
        }
        let is_continued = (line.len() - line.trim_end_matches('\\').len()) % 2 == 1;
        pending += &line[..line.len() - usize::from(is_continued)];
        if !is_continued && let Some(at) = pending.find(['=', ':', ' ', '\t']) {
            let value = pending[at..].trim_start();
            pairs.push((
                pending[..at].to_owned(),
                value.strip_prefix(['=', ':']).unwrap_or(value).trim().trim_matches('"').to_owned(),
            ));
        }
        if !is_continued {
            pending.clear();
        }
    }
    pairs
}
