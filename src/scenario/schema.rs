//! The JSON Schema of scenario files, for editors.

use serde_json::{Map, Value as Json, json};

use super::describe::json_of;
use super::settings;
use super::shape::{Key, Kind, Shape};
use crate::units;

pub fn schema() -> Json {
    let mut overrides = schema_of(settings::shape());
    let event = &overrides["properties"]["event"];
    let mut listed = event["additionalProperties"].clone();
    listed["properties"]["name"] =
        json!({ "type": "string", "description": "The event's name in paths and charts." });
    overrides["properties"]["event"] =
        json!({ "anyOf": [{ "type": "array", "items": listed }, event] });
    let mut root = overrides.clone();
    overrides["properties"]["extends"] = json!({ "type": ["string", "array"], "description": "The variants whose overrides this variant builds on." });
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
            "seeds": { "type": "integer", "description": "How many seeds each combination of values is run with." },
            "vary": { "type": "object", "description": "The settings to vary, by path, each with a list of values or a range." },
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
        Shape::Patch([]) => json!({ "$ref": "#/definitions/overrides" }),
        Shape::Patch(_) => schema_of(shape.patched(super::settings::shape())),
        Shape::Value(Kind::Flag) => {
            json!({ "anyOf": [{ "type": "boolean" }, { "const": "none" }] })
        }
        Shape::Value(Kind::Whole) => json!({ "type": ["integer", "string"] }),
        Shape::Value(Kind::Quantity(units::Unit::Count | units::Unit::Cores)) => {
            json!({ "type": ["number", "string"] })
        }
        Shape::Value(Kind::Quantity(_) | Kind::Text) => json!({ "type": "string" }),
        Shape::Value(Kind::TextOrTable) => json!({ "type": ["string", "object"] }),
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
