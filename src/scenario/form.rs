//! How a setting is declared. One line in a `table!` gives its field, its validation, its default,
//! its place in the JSON Schema, and whether events may change it.

use std::marker::PhantomData;

use typed_index_collections::TiVec;

use super::reader::Reader;
use super::shape::{Key, Kind, Shape};
use super::tree::{Node, Origin};
use crate::error::Problem;

/// A way to read one value. `None` means that a mistake was reported.
pub trait Form: Sized {
    type Value: Default;

    fn shape(&self) -> Shape;

    fn read(&self, node: &Node, reader: &mut Reader<'_>) -> Option<Self::Value>;

    fn required(self) -> Field<Self> {
        Field { form: self, default: None, is_required: true, fixed: None }
    }

    fn or(self, default: &'static str) -> Field<Self> {
        Field { default: Some(default), is_required: false, ..self.required() }
    }

    /// An absent key gives an empty value: no items, or every default of a table.
    fn or_empty(self) -> Field<Self> {
        Field { is_required: false, ..self.required() }
    }

    fn optional(self) -> Field<Optional<Self>> {
        Optional(self).or_empty()
    }
}

pub struct Field<F> {
    form: F,
    default: Option<&'static str>,
    is_required: bool,
    fixed: Option<&'static str>,
}

impl<F: Form> Field<F> {
    /// Events may not change this setting, for the reason given.
    pub fn fixed(self, reason: &'static str) -> Field<F> {
        Field { fixed: Some(reason), ..self }
    }

    pub fn key(&self, name: &'static str, doc: &'static str) -> Key {
        Key {
            name,
            doc: doc.trim(),
            shape: self.form.shape(),
            default: self.default,
            fixed: self.fixed,
        }
    }

    /// Reads the key `name` of `table`. After a mistake, returns a stand-in value, so that reading can go on
    /// and find the other mistakes.
    pub fn take(&self, table: &Node, name: &'static str, reader: &mut Reader<'_>) -> F::Value {
        let is_set = |node: &&Node| !(node.is_word("none") && self.key(name, "").is_unset_by(node));
        let given = table.get(name).filter(is_set);
        if given.is_none() && self.is_required {
            let example = match self.form.shape() {
                Shape::Value(Kind::Quantity(unit)) => format!(", like {}", unit.examples()),
                _ => String::new(),
            };
            let fix = format!("add `{name} = ...`{example}");
            reader.conflict(&reader.path.join(name), &[], "this key is missing", fix);
            reader.spoil(name);
        }
        let mut read = |node: &Node| reader.under(name, |reader| self.form.read(node, reader));
        let value = given.and_then(&mut read);
        value.or_else(|| read(&Node::typed(self.default?, &Origin::Default))).unwrap_or_default()
    }
}

/// Declares a table of settings as a struct.
macro_rules! table {
    ($(#[$meta:meta])* pub struct $name:ident {
        $($(#[doc = $doc:literal])+ $field:ident: $type:ty = $form:expr,)*
    }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct $name {
            $($(#[doc = $doc])+ pub $field: $type,)*
        }

        impl $crate::scenario::form::Setting for $name {
            fn shape() -> $crate::scenario::shape::Shape {
                let keys = vec![$($form.key(
                    stringify!($field).trim_start_matches("r#"),
                    concat!($($doc),+),
                )),*];
                $crate::scenario::shape::Shape::Table(keys)
            }

            fn read(
                node: &$crate::scenario::tree::Node,
                reader: &mut $crate::scenario::reader::Reader<'_>,
            ) -> Option<Self> {
                let known = [$(stringify!($field).trim_start_matches("r#")),*];
                $crate::scenario::form::expect_table(node, reader)?;
                reader.only(node, &known);
                Some($name {
                    $($field: $form.take(node, stringify!($field).trim_start_matches("r#"), reader),)*
                })
            }
        }
    };
}

/// Declares a setting that is one of a few words. The first word is the stand-in value after a mistake.
macro_rules! choice {
    (pub enum $name:ident { $first:ident = $first_word:literal, $($variant:ident = $word:literal,)* }) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub enum $name {
            #[default]
            $first,
            $($variant,)*
        }

        impl $name {
            pub const WORDS: &[&str] = &[$first_word, $($word),*];
        }

        impl $crate::scenario::form::Setting for $name {
            fn shape() -> $crate::scenario::shape::Shape {
                use $crate::scenario::shape::{Kind, Shape};
                Shape::Value(Kind::Choice($name::WORDS))
            }

            fn read(
                node: &$crate::scenario::tree::Node,
                reader: &mut $crate::scenario::reader::Reader<'_>,
            ) -> Option<Self> {
                let index = $crate::scenario::form::choose(node, $name::WORDS, reader)?;
                Some([$name::$first, $($name::$variant),*][index])
            }
        }
    };
}

pub(super) use {choice, table};

/// A type that is always read the same way.
pub trait Setting: Default {
    fn shape() -> Shape {
        Shape::Value(Kind::Mixed)
    }

    fn read(node: &Node, reader: &mut Reader<'_>) -> Option<Self>;
}

pub struct Of<T>(PhantomData<T>);

/// The form of a [`Setting`].
pub fn of<T: Setting>() -> Of<T> {
    Of(PhantomData)
}

impl<T: Setting> Form for Of<T> {
    type Value = T;

    fn shape(&self) -> Shape {
        T::shape()
    }

    fn read(&self, node: &Node, reader: &mut Reader<'_>) -> Option<T> {
        T::read(node, reader)
    }
}

pub struct Optional<F>(F);

impl<F: Form> Form for Optional<F> {
    type Value = Option<F::Value>;

    fn shape(&self) -> Shape {
        self.0.shape()
    }

    fn read(&self, node: &Node, reader: &mut Reader<'_>) -> Option<Self::Value> {
        self.0.read(node, reader).map(Some)
    }
}

/// One value, or a list of them.
pub struct List<F>(pub F);

impl<F: Form> Form for List<F> {
    type Value = Vec<F::Value>;

    fn shape(&self) -> Shape {
        let is_text = matches!(self.0.shape(), Shape::Value(Kind::Text));
        Shape::Value(if is_text { Kind::Texts } else { Kind::Mixed })
    }

    fn read(&self, node: &Node, reader: &mut Reader<'_>) -> Option<Self::Value> {
        let items: Vec<_> = node.items().iter().map(|item| self.0.read(item, reader)).collect();
        items.into_iter().collect()
    }
}

/// Something that the user named, such as a topic.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Named<T> {
    pub name: String,
    pub value: T,
}

impl<T> std::ops::Deref for Named<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: Setting> Setting for Vec<Named<T>> {
    fn shape() -> Shape {
        Shape::Named(Box::new(T::shape()))
    }

    fn read(node: &Node, reader: &mut Reader<'_>) -> Option<Self> {
        let kind = reader.path.to_string();
        if !node.is_table() {
            return reader.fail(node, "this table needs a name", format!("write [{kind}.NAME]"));
        }
        // The first `MOST_NAMED` tables are still read, since other settings refer to them by index.
        if node.entries().len() > Node::MOST_NAMED {
            reader.fail::<()>(
                node,
                format!("there are more than {} tables of this kind", Node::MOST_NAMED),
                "model a smaller part of the system",
            );
        }
        let read_one = |(name, node): &(String, Node)| {
            let value = reader.under(name, |reader| {
                if !node.is_table() {
                    let fix = format!("put it in a table with a name: [{kind}.NAME]");
                    return reader.fail(node, "this is not a table of settings", fix);
                }
                // TOML reads [topic.parcel.scans] as a table `scans` in the topic `parcel`.
                if let [(inner, table)] = node.entries()
                    && table.is_table()
                    && crate::error::closest(inner, &key_names(&T::shape())).is_none()
                {
                    let fix = format!("quote a name that holds dots: [{kind}.\"{name}.{inner}\"]");
                    return reader.fail(table, format!("unknown key `{inner}`"), fix);
                }
                T::read(node, reader)
            });
            Named { name: name.clone(), value: value.unwrap_or_default() }
        };
        Some(node.named_tables().map(read_one).collect())
    }
}

/// All the tables of one kind, by id.
pub type Tables<Id, T> = TiVec<Id, Named<T>>;

impl<Id, T: Setting> Setting for Tables<Id, T> {
    fn shape() -> Shape {
        Vec::<Named<T>>::shape()
    }

    fn read(node: &Node, reader: &mut Reader<'_>) -> Option<Self> {
        Vec::read(node, reader).map(TiVec::from)
    }
}

pub fn key_names(shape: &Shape) -> Vec<&'static str> {
    shape.keys().iter().map(|key| key.name).collect()
}

pub fn expect_table(node: &Node, reader: &mut Reader<'_>) -> Option<()> {
    if node.is_table() {
        return Some(());
    }
    reader.fail(node, format!("{node} is not a table"), "write { key = value, ... }")
}

/// The index of the node's text among `words`. Letter case, and `_` for `-`, do not matter.
pub fn choose(node: &Node, words: &[&str], reader: &mut Reader<'_>) -> Option<usize> {
    let word = node.plain().trim().to_lowercase().replace('_', "-");
    let index = words.iter().position(|known| *known == word);
    reader.check(node, index.ok_or_else(|| Problem::unknown("value", &node.plain(), words)))
}
