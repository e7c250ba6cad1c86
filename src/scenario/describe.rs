//! Views of the catalogue and of a scenario: the JSON Schema, and the settings in force.

use serde_json::{Map, Value as Json, json};

use super::Scenario;
use super::path::Path;
use super::settings::{self, OnOutage, Settings};
use super::shape::{Key, Kind, Shape};
use super::tree::{Node, Origin, Value};
use crate::units;

/// One setting in force.
pub struct Assumption {
    pub path: Path,
    pub value: String,
    pub is_default: bool,
}

impl Scenario {
    /// Every setting that has a value, defaults included.
    pub(crate) fn assumptions(&self) -> Vec<Assumption> {
        let mut found = Vec::new();
        visit(settings::shape(), &self.tree, &Path::default(), &mut |path, _, node| {
            found.push(Assumption {
                path,
                value: node.plain(),
                is_default: node.origin == Origin::Default,
            });
        });
        found
    }

    /// The settings in force whose line ends in an `# assumed:` comment, as `lagsim import` writes.
    pub(crate) fn assumed(&self) -> Vec<String> {
        let mut found = Vec::new();
        visit(settings::shape(), &self.tree, &Path::default(), &mut |path, _, node| {
            let Origin::File(offset) = node.origin else { return };
            let line = self.document.text[offset..].lines().next().unwrap_or("");
            found.extend(line.contains("# assumed:").then(|| path.to_string()));
        });
        found
    }

    /// The settings that are given, but lack the other that would give them an effect.
    pub(crate) fn idle_settings(&self) -> Vec<String> {
        let ever = |holds: &dyn Fn(&Settings) -> bool| {
            self.phases.iter().chain([&self.settings]).any(|settings| holds(settings))
        };
        let mut found = Vec::new();
        let mut needs = |path: &[&str], other: &str, is_there: bool| {
            let path = Path::of(path);
            found.extend(
                (!is_there && self.tree.at(&path.0).is_some_and(|node| !node.is_word("none")))
                    .then(|| format!("`{path}` without `{other}`")),
            );
        };
        needs(
            &["broker", "restart_after"],
            "memory_limit",
            ever(&|all| all.broker.memory_limit.is_some()),
        );
        for (index, producer) in self.settings.producer.iter().enumerate() {
            needs(
                &["producer", &producer.name, "priority"],
                "limit",
                ever(&|all| all.topic[producer.topic].limit.is_some()),
            );
            for key in ["buffer_memory", "delivery_timeout"] {
                needs(
                    &["producer", &producer.name, key],
                    "on_outage = \"buffer\"",
                    ever(&|all| all.producer[index].on_outage == OnOutage::Buffer),
                );
            }
        }
        for (index, group) in self.settings.group.iter().enumerate() {
            let pauses = ever(&|all| {
                all.group[index].queue.as_ref().is_some_and(|queue| queue.pause_above.is_some())
            });
            needs(&["group", &group.name, "queue", "resume_below"], "pause_above", pauses);
            needs(
                &["group", &group.name, "duplicate_service"],
                "idempotent",
                ever(&|all| all.group[index].idempotent),
            );
            needs(
                &["group", &group.name, "errors", "slow_service"],
                "slow",
                ever(&|all| all.group[index].errors.slow > 0.0),
            );
        }
        found
    }

    /// Every setting, nested by path. Quantities are numbers: seconds, bytes, and so many a second.
    pub(crate) fn to_json(&self) -> Json {
        let mut root = Json::Object(Map::new());
        visit(settings::shape(), &self.tree, &Path::default(), &mut |path, shape, node| {
            put(&mut root, &path, json_of(Some(shape), node));
        });
        root
    }
}

/// Sets `path` in a tree of JSON objects.
pub fn put(root: &mut Json, path: &Path, value: Json) {
    *path.0.iter().fold(root, |json, part| &mut json[part]) = value;
}

/// A number as JSON: whole where it is whole, and `null` where it is not finite.
pub fn json_number(value: f64) -> Json {
    if value.fract() == 0.0 && value.abs() < 9e15 { json!(value as i64) } else { json!(value) }
}

/// Whether a setting counts things that cannot be split.
pub fn takes_whole_numbers(path: &Path) -> bool {
    matches!(settings::shape().at(&path.0), Some(Shape::Value(Kind::Whole)))
        || path.0.last().is_some_and(|key| key == "users" || key == "backlog")
}

fn visit(shape: &Shape, node: &Node, path: &Path, found: &mut dyn FnMut(Path, &Shape, &Node)) {
    match shape {
        Shape::Table(keys) => {
            for key in keys {
                let given = node.get(key.name).filter(|node| !key.is_unset_by(node)).cloned();
                if let Some(node) = given.or_else(|| key.default_node()) {
                    visit(&key.shape, &node, &path.join(key.name), found);
                }
            }
        }
        Shape::Named(inner) => {
            for (name, node) in node.entries().iter().filter(|(_, node)| node.is_table()) {
                visit(inner, node, &path.join(name), found);
            }
        }
        Shape::Patch | Shape::Value(_) => found(path.clone(), shape, node),
    }
}

fn json_of(shape: Option<&Shape>, node: &Node) -> Json {
    match (&node.value, shape) {
        (Value::List(items), _) => items.iter().map(|item| json_of(shape, item)).collect(),
        (Value::Table(entries), _) => {
            let child = |key: &str| shape.and_then(|shape| shape.child(key));
            entries.iter().map(|(key, node)| (key.clone(), json_of(child(key), node))).collect()
        }
        (_, Some(Shape::Value(Kind::Text | Kind::Texts))) => json!(node.plain()),
        (_, Some(Shape::Value(Kind::Choice(_)))) => {
            json!(node.plain().to_lowercase().replace('_', "-"))
        }
        (Value::Bool(flag), _) => json!(flag),
        (Value::Integer(number), _) => u64::try_from(*number).map_or(Json::Null, Json::from),
        _ => units::parse_any(&node.plain())
            .map_or_else(|| json!(node.plain()), |(value, _)| json_number(value)),
    }
}

/// A JSON Schema of scenario files, for editors.
pub fn schema() -> Json {
    let mut overrides = schema_of(settings::shape());
    let event = &overrides["properties"]["event"];
    let mut listed = event["additionalProperties"].clone();
    listed["properties"]["name"] =
        json!({ "type": "string", "description": "Its name in paths and charts." });
    overrides["properties"]["event"] =
        json!({ "anyOf": [{ "type": "array", "items": listed }, event] });
    let mut root = overrides.clone();
    overrides["properties"]["extends"] =
        json!({ "type": ["string", "array"], "description": "Variants to build on." });
    root["$schema"] = json!("http://json-schema.org/draft-07/schema#");
    root["title"] = json!("lagsim scenario");
    root["type"] = json!("object");
    root["required"] = json!(["duration", "topic"]);
    root["definitions"] = json!({ "overrides": overrides });
    root["properties"]["variant"] = json!({
        "description": "Named sets of overrides.",
        "type": "object",
        "additionalProperties": { "$ref": "#/definitions/overrides" },
    });
    root["properties"]["sweep"] = json!({
        "type": "object",
        "additionalProperties": false,
        "properties": {
            "seeds": { "type": "integer", "description": "How many seeds each point is run with." },
            "vary": { "type": "object", "description": "Paths, each with a list of values or a range." },
        },
    });
    root
}

/// Any table or value may be the text `"none"`, so each type admits a string.
fn schema_of(shape: &Shape) -> Json {
    match shape {
        Shape::Table(keys) => {
            let properties: Map<_, _> =
                keys.iter().map(|key| (key.name.to_owned(), schema_of_key(key))).collect();
            json!({ "type": ["object", "string"], "additionalProperties": false, "properties": properties })
        }
        Shape::Named(inner) => {
            json!({ "type": ["object", "string"], "additionalProperties": schema_of(inner) })
        }
        Shape::Patch => json!({ "$ref": "#/definitions/overrides" }),
        Shape::Value(Kind::Flag) => {
            json!({ "anyOf": [{ "type": "boolean" }, { "const": "none" }] })
        }
        Shape::Value(Kind::Whole) => json!({ "type": ["integer", "string"] }),
        Shape::Value(Kind::Quantity(units::Unit::Count)) => json!({ "type": ["number", "string"] }),
        Shape::Value(Kind::Quantity(_) | Kind::Text) => json!({ "type": "string" }),
        Shape::Value(Kind::Texts) => {
            json!({ "type": ["string", "array"], "items": { "type": "string" } })
        }
        Shape::Value(Kind::Choice(words)) if words.contains(&"none") => json!({ "enum": words }),
        Shape::Value(Kind::Choice(words)) => json!({ "enum": ([words, &["none"][..]].concat()) }),
        Shape::Value(Kind::Mixed) => json!({ "type": ["string", "number", "array", "object"] }),
    }
}

fn schema_of_key(key: &Key) -> Json {
    let mut schema = schema_of(&key.shape);
    let fixed = if key.fixed.is_some() { " Events cannot change it." } else { "" };
    schema["description"] = json!(format!("{}{fixed}", key.doc));
    if let Some(default) = key.default_node().filter(|default| !default.is_table()) {
        schema["default"] = default.text().map_or_else(|| json_of(None, &default), Json::from);
    }
    schema
}
