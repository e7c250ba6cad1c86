//! How a producer's messages spread over partitions.

use super::{Amount, NUMBER, Whole};
use crate::scenario::form::{Form, List, Setting, choose, expect_table};
use crate::scenario::reader::Reader;
use crate::scenario::tree::Node;
use crate::units::Unit;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Keys {
    #[default]
    Random,
    RoundRobin,
    Sticky,
    /// A weight for each partition.
    Weights(Vec<f64>),
    /// The keys `key-1` to `key-COUNT`, the nth with weight `1 / n^exponent`.
    Zipf {
        exponent: f64,
        count: u64,
    },
    Shares(Vec<(String, f64)>),
}

impl Keys {
    /// How many named keys there are. Only named keys can be hashed and salted.
    pub fn named(&self) -> Option<u64> {
        match self {
            Keys::Zipf { count, .. } => Some(*count),
            Keys::Shares(shares) => Some(shares.len() as u64),
            _ => None,
        }
    }
}

impl Setting for Keys {
    fn read(node: &Node, reader: &mut Reader<'_>) -> Option<Keys> {
        if !node.is_table() {
            let index = choose(node, &["random", "round-robin", "sticky"], reader)?;
            return Some([Keys::Random, Keys::RoundRobin, Keys::Sticky][index].clone());
        }
        let forms: [&[&str]; 3] = [&["weights"], &["zipf", "count"], &["shares"]];
        let form = reader.form_of(node, &forms, "write { zipf = 1.1, count = 10000 }")?;
        let inner = node.get(form)?;
        let (keys, total): (Keys, f64) = match form {
            "zipf" => {
                let exponent = Amount(Unit::Count, 0.0, 20.0).required().take(node, form, reader);
                let count = Whole(1, 1_000_000).required().take(node, "count", reader);
                return Some(Keys::Zipf { exponent, count });
            }
            "weights" => {
                let weights = List(NUMBER).read(inner, reader)?;
                let total = weights.iter().sum();
                (Keys::Weights(weights), total)
            }
            _ => {
                expect_table(inner, reader)?;
                let share =
                    |(key, node): &(String, Node)| Some((key.clone(), NUMBER.read(node, reader)?));
                let shares: Vec<_> = inner.entries().iter().map(share).collect::<Option<_>>()?;
                let total = shares.iter().map(|(_, share)| share).sum();
                (Keys::Shares(shares), total)
            }
        };
        if total < 1e-9 {
            return reader.fail(
                inner,
                format!("the {form} add up to zero"),
                "make one of them positive",
            );
        }
        Some(keys)
    }
}
