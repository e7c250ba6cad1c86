//! Configuration files as keys and values: `.properties`, YAML, and the block that a Java consumer logs.

use java_properties::{Line, LineContent, PropertiesIter};
use serde_json::Value as Json;

use super::properties::Pairs;
use crate::error::Problem;
use crate::import::given::Given;
use crate::import::observed::Observed;
use crate::import::workload::{self, ENV, Workload};
use crate::import::yaml;

const LOGGED: &str = "ConsumerConfig values";
/// The prefixes, in lower case, that mark a line as a consumer's setting.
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
    "connector.class",
    "tasks.max",
    "topic.metadata.refresh",
];
/// The prefixes of environment variables that hold settings. In YAML they may come anywhere in a line.
const VARIABLES: [&str; 3] = ["SPRING_KAFKA_", "SPRING_CLOUD_STREAM_", "MP_MESSAGING_"];

pub fn recognises(head: &str) -> bool {
    head.contains(LOGGED)
        || VARIABLES.iter().any(|start| head.contains(start))
        || head.lines().any(has_a_known_key)
}

/// Whether a line starts a block of settings. A known prefix is not enough, since a table's row may start
/// with a group's name such as `spring.orders`.
pub fn begins_at(line: &str) -> bool {
    let is_a_pair = line.contains('=') || line.ends_with(':') || line.contains(": ");
    is_a_pair && (line.contains(LOGGED) || has_a_known_key(line))
}

fn has_a_known_key(line: &str) -> bool {
    let line = line.trim_start().to_lowercase();
    let is_known = STARTS.iter().any(|start| line.starts_with(start));
    (is_known || line.contains(".max.poll.")) && !line.contains(".lag")
}

/// A file can hold several documents, as for Spring's profiles or for each consumer in a log.
pub fn read(text: &str, given: &Given, observed: &mut Observed) -> Result<(), Problem> {
    let opens_a_table = |line: &str| {
        let line = line.split('#').next().unwrap_or(line).trim();
        line.ends_with(':') && !line.contains('=') || line.contains(": {")
    };
    let documents = if text.contains(LOGGED) {
        text.split(LOGGED).skip(1).map(logged).collect()
    } else if text.lines().any(opens_a_table) {
        in_yaml(text, given, observed)?
    } else {
        text.split("\n#---\n").map(properties).collect()
    };
    observed.properties.add_file(documents, given, &mut observed.caveats)
}

fn in_yaml(text: &str, given: &Given, observed: &mut Observed) -> Result<Vec<Pairs>, Problem> {
    let (mut documents, mut workloads) = (Vec::new(), Vec::new());
    for document in yaml::documents(text)? {
        if document["kind"] == "ConfigMap" {
            documents.extend(in_config_map(&document["data"])?);
        } else {
            documents.push(flat(&document));
            workloads.extend(Workload::all_in(&document));
        }
    }
    documents.extend(workload::read(workloads, None, given, observed));
    Ok(documents)
}

/// An entry of a ConfigMap is a whole file, or an environment variable.
pub fn in_config_map(data: &Json) -> Result<Vec<Pairs>, Problem> {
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

/// A document's values by their dotted paths, without its environment variables.
pub fn flat(document: &Json) -> Pairs {
    let mut pairs = Vec::new();
    flatten(document, "", &mut pairs);
    pairs
}

/// Reads the settings that a Java consumer logs, up to the first line that is not `key = value`. A log
/// shipper may put a prefix on each line.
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
            let entries = table.iter().filter(|entry| {
                !ENV.contains(&entry.0.as_str()) || yaml::scalar(entry.1).is_some()
            });
            entries.for_each(|(key, value)| flatten(value, &under(key), pairs))
        }
        Json::Array(items) => {
            let items: Vec<_> = items.iter().filter_map(yaml::scalar).collect();
            pairs.push((path.to_owned(), items.join(",")));
        }
        _ => pairs.extend(yaml::scalar(node).map(|value| (path.to_owned(), value))),
    }
}

/// Parses `.properties` text. A line with a broken escape such as `C:\users` is skipped, as no setting that
/// lagsim reads has a backslash.
fn properties(text: &str) -> Pairs {
    let lines = PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8).flatten();
    let pair = |line: Line| match line.consume_content() {
        LineContent::KVPair(key, value) => Some((key, value.trim().trim_matches('"').to_owned())),
        LineContent::Comment(_) => None,
    };
    lines.filter_map(pair).collect()
}
