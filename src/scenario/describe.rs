//! The settings in force, as a list and as JSON.

use serde_json::{Map, Value as Json, json};

use super::path::Path;
use super::settings;
use super::shape::{Kind, Shape};
use super::tree::{Node, Origin, Value};
use crate::error::Problem;
use crate::units::{self, Range, Unit, json_number};

/// One setting in force.
pub struct Assumption {
    pub path: Path,
    pub value: String,
    pub is_default: bool,
}

/// Every setting that has a value, defaults included.
pub fn assumptions(tree: &Node) -> Vec<Assumption> {
    let mut found = Vec::new();
    visit(settings::shape(), tree, &Path::default(), &mut |path, _, node| {
        found.push(Assumption {
            path,
            value: node.plain(),
            is_default: node.origin == Origin::Default,
        });
    });
    found
}

/// Every setting, nested by path. Quantities become plain numbers, in seconds, bytes or units a second.
pub fn to_json(tree: &Node) -> Json {
    let mut root = Json::Object(Map::new());
    visit(settings::shape(), tree, &Path::default(), &mut |path, shape, node| {
        put(&mut root, &path, json_of(Some(shape), node));
    });
    root
}

/// The value of a setting, or of a part of a setting, whether the value is given or a default.
pub fn in_force(tree: &Node, path: &Path) -> Option<Node> {
    if let Some(given) = tree.at(&path.0) {
        return (!given.is_word("none")).then(|| given.clone());
    }
    let mut default = None;
    visit(settings::shape(), tree, &Path::default(), &mut |found, _, node| {
        if found == *path {
            default = Some(node.clone());
        }
    });
    default
}

/// Sets `path` in a tree of JSON objects.
pub fn put(root: &mut Json, path: &Path, value: Json) {
    *path.0.iter().fold(root, |json, part| &mut json[part]) = value;
}

/// Whether a setting counts things that cannot be split.
pub fn takes_whole_numbers(path: &Path) -> bool {
    matches!(settings::shape().at(&path.0), Some(Shape::Value(Kind::Whole)))
        || path.0.last().is_some_and(|key| key == "users" || key == "backlog")
}

pub(super) fn visit(
    shape: &Shape,
    node: &Node,
    path: &Path,
    found: &mut dyn FnMut(Path, &Shape, &Node),
) {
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
        Shape::Patch(_) | Shape::Value(_) => found(path.clone(), shape, node),
    }
}

/// Parses `text` as a quantity of the setting at `path`. For example, `500m` is 500 minutes for most
/// settings, but half a core for `cpu_limit`.
pub fn quantity_at(path: &Path, text: &str) -> Option<(f64, Unit)> {
    quantity(settings::shape().at(&path.0), text)
}

/// A range of values for the setting at `path`.
pub fn range_at(path: &Path, text: &str) -> Result<Range, Problem> {
    Range::parse(text, own_unit(settings::shape().at(&path.0)))
}

/// The unit of a setting whose unit cannot be told from the spelling of its values.
fn own_unit(shape: Option<&Shape>) -> Option<Unit> {
    matches!(shape, Some(Shape::Value(Kind::Quantity(Unit::Cores)))).then_some(Unit::Cores)
}

fn quantity(shape: Option<&Shape>, text: &str) -> Option<(f64, Unit)> {
    match own_unit(shape) {
        Some(unit) => Some((units::parse(text, unit).ok()?, unit)),
        None => units::parse_any(text),
    }
}

pub fn json_of(shape: Option<&Shape>, node: &Node) -> Json {
    match (&node.value, shape) {
        (Value::List(items), _) => items.iter().map(|item| json_of(shape, item)).collect(),
        (Value::Table(entries), _) => {
            let child = |key: &str| shape.and_then(|shape| shape.child(key, settings::shape()));
            entries.iter().map(|(key, node)| (key.clone(), json_of(child(key), node))).collect()
        }
        (_, Some(Shape::Value(Kind::Text | Kind::Texts | Kind::TextOrTable))) => {
            json!(node.plain())
        }
        (_, Some(Shape::Value(Kind::Choice(_)))) => {
            json!(node.plain().to_lowercase().replace('_', "-"))
        }
        (Value::Bool(flag), _) => json!(flag),
        (Value::Integer(number), _) => u64::try_from(*number).map_or(Json::Null, Json::from),
        _ => quantity(shape, &node.plain())
            .map_or_else(|| json!(node.plain()), |(value, _)| json_number(value)),
    }
}
