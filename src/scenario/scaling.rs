//! A setting made larger or smaller as a whole: each time of a distribution, or each rate of a curve.

use super::describe::{quantity_at, takes_whole_numbers};
use super::path::Path;
use super::tree::{Node, Value};
use crate::units::{self, Unit, rounded, write};

/// Turns each quantity `x` into `x * times + plus`.
#[derive(Clone, Copy)]
pub struct Scaling {
    pub times: f64,
    pub plus: f64,
}

/// The unit of the quantities that are scaled in the setting at `path`, or `None` if it cannot be scaled.
pub fn unit_of(path: &Path, value: &Node) -> Option<Unit> {
    if !value.is_table() && !value.is_list() {
        return quantity_at(path, &value.plain()).map(|quantity| quantity.1);
    }
    let unit = match path.0.last()?.as_str() {
        "rate" => Unit::Rate,
        "users" | "backlog" | "output" => Unit::Count,
        _ => Unit::Time,
    };
    (value.get("trace").is_none() && holds(value, unit)).then_some(unit)
}

fn holds(value: &Node, unit: Unit) -> bool {
    match &value.value {
        Value::List(items) => items.iter().any(|item| holds(item, unit)),
        Value::Table(_) if value.get("samples").is_some() => true,
        Value::Table(entries) => entries.iter().any(|entry| holds(&entry.1, unit)),
        _ => units::parse_any(&value.plain()).is_some_and(|quantity| quantity.1 == unit),
    }
}

impl Scaling {
    pub fn by(times: f64) -> Scaling {
        Scaling { times, plus: 0.0 }
    }

    pub fn of(self, quantity: f64) -> f64 {
        quantity * self.times + self.plus
    }

    /// The scaled value of the setting at `path`. A value that cannot be scaled is returned unchanged.
    pub fn apply(self, path: &Path, value: &Node) -> Node {
        match unit_of(path, value) {
            Some(unit) => self.each(value, unit, unit == Unit::Count && takes_whole_numbers(path)),
            None => value.clone(),
        }
    }

    fn each(self, node: &Node, unit: Unit, is_whole: bool) -> Node {
        let part = |part: &Node| self.each(part, unit, is_whole);
        let value = match &node.value {
            Value::Table(_) if node.get("samples").is_some() => return self.samples(node),
            Value::List(items) => Value::List(items.iter().map(part).collect()),
            Value::Table(entries) => Value::Table(
                entries.iter().map(|(key, inner)| (key.clone(), part(inner))).collect(),
            ),
            other => match units::parse(&node.plain(), unit).ok() {
                Some(count) if is_whole => Value::Integer(self.of(count).round() as i128),
                Some(quantity) => Value::Text(write::quantity(rounded(self.of(quantity), 4), unit)),
                None => other.clone(),
            },
        };
        Node { value, origin: node.origin.clone() }
    }

    fn samples(self, table: &Node) -> Node {
        let scale = table.get("scale").and_then(|scale| units::parse_any(&scale.plain()));
        let scale = rounded(scale.map_or(1.0, |scale| scale.0) * self.times, 4);
        let mut scaled = table.clone();
        scaled.insert("scale", Node { value: Value::Float(scale), origin: table.origin.clone() });
        scaled
    }
}
