//! Changes to a scenario's text that keep its layout and its comments.

use toml_edit::visit_mut::{self, VisitMut};
use toml_edit::{
    Array, ArrayOfTables, DocumentMut, InlineTable, Item, KeyMut, Table, TableLike, TomlError,
    Value,
};

use crate::error::{Problem, printable};
use crate::scenario::path::Path;
use crate::scenario::settings;
use crate::scenario::shape::Shape;
use crate::scenario::tree::{Node, Origin};
use crate::scenario::{BASELINE, Document, Scenario, assumed, uncertain};

pub struct Editor(DocumentMut);

impl Editor {
    pub fn of(text: &str) -> Result<Editor, Problem> {
        let problem = |error: TomlError| Problem::new(error.message(), "change the text by hand");
        text.parse().map(Editor).map_err(problem)
    }

    pub fn text(&self) -> String {
        self.0.to_string()
    }

    /// Adds an empty variant at the end, under a comment.
    pub fn add_variant(&mut self, name: &str, comment: &str) {
        let mut variant = Table::new();
        variant.decor_mut().set_prefix(format!("\n# {}\n", printable(comment)));
        let mut variants = Table::new();
        variants.set_implicit(true);
        self.0.entry("variant").or_insert(Item::Table(variants));
        inner(self.0.as_table_mut(), "variant").insert(name, Item::Table(variant));
    }

    /// Writes a setting in a variant, in place if the setting is already there. A table of settings is
    /// merged.
    pub fn set(&mut self, variant: &str, path: &Path, value: &Node) {
        let is_table = !matches!(settings::shape().at(&path.0), None | Some(Shape::Value(_)));
        if is_table && !value.entries().is_empty() {
            for (key, part) in value.entries() {
                self.set(variant, &path.join(key), part);
            }
            return;
        }
        let unnamed_before = self.events_before(variant);
        let mut table: &mut dyn TableLike = self.0.as_table_mut();
        if variant != BASELINE {
            table = inner(inner(table, "variant"), variant);
        }
        let mut keys = &path.0[..];
        if let [first, name, rest @ ..] = keys
            && first == "event"
            && !rest.is_empty()
        {
            table = event(table, name, unnamed_before);
            keys = rest;
        }
        let Some((last, parents)) = keys.split_last() else { return };
        let table = parents.iter().fold(table, |table, key| inner(table, key));
        let text = value.to_string();
        put(table, last, text.parse().unwrap_or_else(|_| Value::from(text)));
    }

    /// Takes a setting out of a variant, with the tables that held nothing else. A setting that has a comment stays.
    pub fn remove(&mut self, variant: &str, path: &Path) {
        let in_variant = ["variant", variant].into_iter().filter(|_| variant != BASELINE);
        // A table such as `group.g` declares a group, so the table stays even when it is empty.
        let kept = in_variant.clone().count() + 2;
        remove(self.0.as_table_mut(), &Vec::from_iter(in_variant.chain(path.parts())), kept);
    }

    /// Writes the scenario's overrides into its variant, so that the text alone gives that scenario.
    pub fn write_overrides(&mut self, scenario: &Scenario) {
        let tree = scenario.as_written();
        let unset = Node::typed("none", &Origin::Default);
        for one in scenario.overrides.iter().filter(|one| one.path.0[0] != uncertain::KEY) {
            let path = setting_around(&one.path);
            self.set(&scenario.variant, &path, tree.at(&path.0).unwrap_or(&unset));
            self.mark_as_known(&scenario.variant, &path);
        }
        for (key, paths) in scenario.guesses() {
            if tree.get(key).is_some() {
                self.set(&scenario.variant, &Path::of(&[key]), &assumed::list(&paths));
            }
        }
        // A range moves with its setting, so each range is rewritten to fit the setting's new value.
        for one in scenario.overrides.iter().filter(|one| one.path.0[0] == uncertain::KEY) {
            if one.value.is_word("none") {
                self.set(&scenario.variant, &one.path, &unset);
            }
        }
        for doubt in scenario.uncertain.iter() {
            let path = uncertain::in_table(&doubt.path);
            self.set(&scenario.variant, &path, &Node::typed(&doubt.restated(), &Origin::Default));
        }
        // `expect` describes the scenario with its old values.
        self.0.remove("expect");
        let variants = self.0.get_mut("variant").and_then(Item::as_table_like_mut);
        for (_, variant) in variants.into_iter().flat_map(TableLike::iter_mut) {
            variant.as_table_like_mut().map(|variant| variant.remove("expect"));
        }
    }

    /// Gives each data file its full path, for a text that will be saved in another folder.
    pub fn locate_files(&mut self, source: &Document) {
        FileLocator(source).visit_document_mut(&mut self.0);
    }

    /// Takes the comment off a guess that has been replaced, since the comment tells why that guess was made.
    fn mark_as_known(&mut self, variant: &str, path: &Path) {
        let in_variant = ["variant", variant].into_iter().filter(|_| variant != BASELINE);
        let mut keys = in_variant.chain(path.parts());
        let item =
            keys.try_fold(self.0.as_item_mut(), |item, key| item.as_table_like_mut()?.get_mut(key));
        let Some(decor) = item.and_then(Item::as_value_mut).map(Value::decor_mut) else { return };
        let comment = decor.suffix().and_then(|suffix| suffix.as_str()).unwrap_or("");
        if comment.contains(assumed::OLD_MARK) {
            decor.set_suffix("");
        }
    }

    /// An event without a name is known by its number, counted through the baseline and then the variants.
    fn events_before(&self, variant: &str) -> usize {
        if variant == BASELINE {
            return 0;
        }
        let variants = self.0.get("variant").and_then(Item::as_table_like);
        let earlier =
            variants.into_iter().flat_map(TableLike::iter).take_while(|entry| entry.0 != variant);
        let lists = earlier
            .map(|entry| entry.1)
            .chain([self.0.as_item()])
            .filter_map(|table| table.get("event"));
        lists.map(|list| (0..).take_while(|&index| list.get(index).is_some()).count()).sum()
    }
}

/// Replaces the name of each data file with its full path.
struct FileLocator<'a>(&'a Document);

impl VisitMut for FileLocator<'_> {
    fn visit_table_like_kv_mut(&mut self, key: KeyMut<'_>, item: &mut Item) {
        let file = item.as_str().filter(|_| ["trace", "samples"].contains(&key.get()));
        match (file.and_then(|file| self.0.locate(file)), item.as_value_mut()) {
            (Some(path), Some(name)) => replace(name, path.to_string_lossy().as_ref().into()),
            _ => visit_mut::visit_table_like_kv_mut(self, key, item),
        }
    }
}

/// The setting that a path leads to or into: `producer.p.rate` for `producer.p.rate.mean`.
fn setting_around(path: &Path) -> Path {
    let is_a_setting =
        |&length: &usize| matches!(settings::shape().at(&path.0[..length]), Some(Shape::Value(_)));
    Path(path.0[..(1..path.0.len()).find(is_a_setting).unwrap_or(path.0.len())].to_vec())
}

/// Removes the setting at `keys`, and the tables that this leaves empty, except those of the first `kept`
/// keys.
fn remove(table: &mut dyn TableLike, keys: &[&str], kept: usize) {
    let Some((&key, rest)) = keys.split_first() else { return };
    let Some((name, item)) = table.get_key_value_mut(key) else { return };
    let is_needless = match item.as_table_like_mut().filter(|_| !rest.is_empty()) {
        Some(inner) => {
            let had_settings = !inner.is_empty();
            remove(inner, rest, kept.saturating_sub(1));
            had_settings && inner.is_empty() && kept == 0
        }
        None => rest.is_empty(),
    };
    let own = item.as_table().map(Table::decor).or(item.as_value().map(Value::decor));
    let around = own
        .into_iter()
        .chain([name.leaf_decor()])
        .flat_map(|decor| [decor.prefix(), decor.suffix()]);
    let has_a_comment =
        around.flatten().filter_map(|text| text.as_str()).any(|text| text.contains('#'))
            || item.to_string().contains('#');
    if is_needless && !has_a_comment {
        table.remove(key);
    }
}

/// The table under `key`, which is added as dotted keys if it is missing.
fn inner<'a>(table: &'a mut dyn TableLike, key: &str) -> &'a mut dyn TableLike {
    if !table.get(key).is_some_and(Item::is_table_like) {
        let mut dotted = InlineTable::new();
        dotted.set_dotted(true);
        table.insert(key, Item::Value(dotted.into()));
    }
    table.get_mut(key).and_then(Item::as_table_like_mut).expect("it is a table now")
}

/// The event of this name, which is added if there is none. Events are a list, or a table by name.
fn event<'a>(root: &'a mut dyn TableLike, name: &str, before: usize) -> &'a mut dyn TableLike {
    if root.get("event").is_some_and(Item::is_table_like) {
        return inner(inner(root, "event"), name);
    }
    if !root.get("event").is_some_and(|list| list.is_array() || list.is_array_of_tables()) {
        root.insert("event", Item::ArrayOfTables(ArrayOfTables::new()));
    }
    let list = root.get_mut("event").expect("it is a list now");
    let name_at = |index: usize| {
        let given = list.get(index)?.as_table_like()?.get("name").and_then(Item::as_str);
        Some(given.map_or_else(|| format!("event-{}", before + index + 1), str::to_owned))
    };
    let count = (0..).take_while(|&index| list.get(index).is_some()).count();
    let index = (0..count).find(|&index| name_at(index).as_deref() == Some(name)).unwrap_or(count);
    if index == count {
        let named = InlineTable::from_iter([("name", name)]);
        match list {
            Item::ArrayOfTables(tables) => tables.push(named.into_table()),
            _ => list.as_array_mut().expect("it is a list").push(named),
        }
    }
    list.get_mut(index).and_then(Item::as_table_like_mut).expect("an event is a table")
}

/// Sets `key`. A list or a table is changed part by part, since each part may have a comment.
fn put(table: &mut dyn TableLike, key: &str, new: Value) {
    match (table.get_mut(key), new) {
        (Some(Item::Value(old)), new) => replace(old, new),
        (Some(Item::Table(old)), Value::InlineTable(parts)) => {
            old.retain(|key, _| parts.contains_key(key));
            parts.into_iter().for_each(|(key, part)| put(old, &key, part));
        }
        (_, new) => {
            table.remove(key);
            table.insert(key, Item::Value(new));
        }
    }
}

fn replace(old: &mut Value, mut new: Value) {
    let is_as_long = |old: &Array| new.as_array().is_some_and(|new| new.len() == old.len());
    match old {
        Value::Array(items) if is_as_long(items) => {
            let parts = new.as_array().into_iter().flatten().cloned();
            items.iter_mut().zip(parts).for_each(|(old, new)| replace(old, new));
        }
        Value::InlineTable(table) if new.is_inline_table() => {
            let parts = new.as_inline_table().cloned().unwrap_or_default();
            table.retain(|key, _| parts.contains_key(key));
            parts.into_iter().for_each(|(key, part)| put(table, &key, part));
        }
        _ => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
    }
}
