//! What something costs while it exists.

use crate::error::Problem;
use crate::scenario::form::Setting;
use crate::scenario::reader::Reader;
use crate::scenario::shape::{Kind, Shape};
use crate::scenario::tree::Node;
use crate::units::{self, Unit};

const MOST: f64 = 1e9;

/// A cost per second.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Price(pub f64);

impl Price {
    /// Why an event cannot change a price.
    pub const FIXED: &str = "set it outside the event: a price holds for the whole run";

    /// The cost per second of `count` pods, partitions or connections. With no `price`, the cost is 0.
    pub fn of(price: Option<Price>, count: f64) -> f64 {
        price.map_or(0.0, |price| price.0 * count)
    }
}

impl Setting for Price {
    fn shape() -> Shape {
        Shape::Value(Kind::Quantity(Unit::Rate))
    }

    fn read(node: &Node, reader: &mut Reader<'_>) -> Option<Price> {
        let text = node.plain();
        let price = units::parse(&text, Unit::Rate).ok().filter(|&price| price <= MOST);
        let fix = r#"write an amount for a time, like "0.05/h" or "36/month", and put the currency in `currency`"#;
        reader.check(
            node,
            price.map(Price).ok_or_else(|| Problem::new(format!("`{text}` is not a price"), fix)),
        )
    }
}
