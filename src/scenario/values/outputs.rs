//! The topics that a group writes to for each message that it finishes.

use super::Amount;
use crate::scenario::form::{Form, Setting};
use crate::scenario::ids::TopicId;
use crate::scenario::reader::Reader;
use crate::scenario::shape::{Kind, Shape};
use crate::scenario::tree::Node;
use crate::units::Unit;

const MOST_EACH: f64 = 10_000.0;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outputs(pub Vec<Output>);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Output {
    pub topic: TopicId,
    /// How many messages the topic gets for each message that the group finishes, on average.
    pub each: f64,
}

impl Output {
    pub fn one_for_one(topic: TopicId) -> Output {
        Output { topic, each: 1.0 }
    }
}

impl Setting for Outputs {
    fn shape() -> Shape {
        Shape::Value(Kind::TextOrTable)
    }

    fn read(node: &Node, reader: &mut Reader<'_>) -> Option<Outputs> {
        if node.is_list() {
            let fix = r#"give each topic a number: { mail = 3, audit = "10%" }"#;
            return reader.fail(node, "this is not a topic or a table", fix);
        }
        if !node.is_table() {
            return Some(Outputs(vec![Output::one_for_one(TopicId::read(node, reader)?)]));
        }
        let output = |(name, each): &(String, Node)| {
            reader.under(name, |reader| {
                let topic = reader.id_of(name);
                let topic = reader.check(each, topic)?;
                let unit = if each.plain().contains('%') { Unit::Share } else { Unit::Count };
                Some(Output { topic, each: Amount(unit, 0.0, MOST_EACH).read(each, reader)? })
            })
        };
        let outputs: Vec<_> = node.entries().iter().map(output).collect();
        outputs.into_iter().collect::<Option<_>>().map(Outputs)
    }
}
