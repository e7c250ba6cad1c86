//! The catalogue of settings as data, and the one rule for applying overrides to a scenario.

use super::tree::{Node, Origin, Value};
use crate::units::Unit;

pub enum Shape {
    /// A table with these keys.
    Table(Vec<Key>),
    /// Tables under names that the user chooses.
    Named(Box<Shape>),
    /// Overrides of the table at this path. An event's `set` has the empty path of the whole scenario.
    Patch(&'static [&'static str]),
    Value(Kind),
}

/// What a value looks like. An override replaces a value whole, even if the value is written as a table.
#[derive(Clone, Copy)]
pub enum Kind {
    Flag,
    Whole,
    Quantity(Unit),
    Text,
    /// One name or expression, or a list of them.
    Texts,
    /// One name, or a table by name.
    TextOrTable,
    Choice(&'static [&'static str]),
    /// A value with several forms, such as a distribution.
    Mixed,
}

pub struct Key {
    pub name: &'static str,
    pub doc: &'static str,
    pub shape: Shape,
    /// The default value, as it would be typed after `--set PATH=`.
    pub default: Option<&'static str>,
    /// The reason why an event cannot change this setting, or `None` if an event can.
    pub fixed: Option<&'static str>,
}

impl Key {
    /// `"none"` unsets a setting, unless `none` is one of the setting's choices, as for `auto_offset_reset`.
    pub fn is_unset_by(&self, node: &Node) -> bool {
        let has_none = matches!(self.shape, Shape::Value(Kind::Choice(c)) if c.contains(&"none"));
        node.is_word("none") && !has_none
    }

    pub fn default_node(&self) -> Option<Node> {
        self.default.map(|text| Node::typed(text, &Origin::Default))
    }
}

impl Shape {
    pub fn keys(&self) -> &[Key] {
        match self {
            Shape::Table(keys) => keys,
            _ => &[],
        }
    }

    /// The shape of the key `name`. `whole` is the shape of the whole scenario, in which a patch's keys are
    /// found.
    pub fn child<'a>(&'a self, name: &str, whole: &'a Shape) -> Option<&'a Shape> {
        match self {
            Shape::Table(keys) => keys.iter().find(|key| key.name == name).map(|key| &key.shape),
            Shape::Named(inner) => Some(inner),
            Shape::Patch(_) => self.patched(whole).child(name, whole),
            Shape::Value(_) => None,
        }
    }

    /// The table that this shape overrides, if it is a patch. Any other shape is returned as it is.
    pub fn patched<'a>(&'a self, whole: &'a Shape) -> &'a Shape {
        let Shape::Patch(path) = self else { return self };
        path.iter().fold(whole, |shape, name| shape.child(name, whole).unwrap_or(shape))
    }

    pub fn at(&self, path: &[String]) -> Option<&Shape> {
        path.iter().try_fold(self, |shape, name| shape.child(name, self))
    }

    /// Applies `patch` to `base`: tables merge and values are replaced. A `"none"` stays in the tree, where
    /// readers treat it as an absent key.
    pub fn merge(&self, base: &mut Node, patch: &Node) {
        self.merge_within(self, base, patch);
    }

    fn merge_within(&self, whole: &Shape, base: &mut Node, patch: &Node) {
        let merges = patch.is_table() && !matches!(self, Shape::Value(_));
        let (Value::Table(entries), true) = (&mut base.value, merges) else {
            *base = patch.clone();
            return;
        };
        for (name, node) in patch.entries() {
            match (entries.iter_mut().find(|(key, _)| key == name), self.child(name, whole)) {
                (Some((_, old)), Some(shape)) => shape.merge_within(whole, old, node),
                (Some((_, old)), None) => *old = node.clone(),
                (None, _) => entries.push((name.clone(), node.clone())),
            }
        }
    }

    /// Sets one path. A path to a part that a value already has, such as the `mean` of a wave,
    /// changes that part alone.
    pub fn set(&self, base: &mut Node, path: &[String], value: Node) {
        match base.at_mut(path) {
            Some(part) if self.at(path).is_none() => *part = value,
            _ => self.merge(base, &value.nested(path)),
        }
    }
}
