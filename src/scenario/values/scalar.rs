//! Single values: numbers within bounds, flags, text and names.

use crate::error::Problem;
use crate::scenario::form::{Form, Setting};
use crate::scenario::ids::TableId;
use crate::scenario::reader::Reader;
use crate::scenario::shape::{Kind, Shape};
use crate::scenario::tree::{Node, Value};
use crate::units::{self, Time, Unit, WallClock, show};

/// A quantity from a least to a greatest value. Every bound is far beyond real use, and keeps the
/// engine's arithmetic from overflowing.
pub struct Amount(pub Unit, pub f64, pub f64);

pub const NUMBER: Amount = Amount(Unit::Count, 0.0, 1e12);
pub const RATE: Amount = Amount(Unit::Rate, 0.0, 1e9);
pub const LIMIT: Amount = Amount(Unit::Rate, 1e-6, 1e9);
pub const SIZE: Amount = Amount(Unit::Size, 0.0, 1e18);
pub const POSITIVE_SIZE: Amount = Amount(Unit::Size, 1.0, 1e18);
pub const BYTE_RATE: Amount = Amount(Unit::SizeRate, 1.0, 1e18);
pub const CORES: Amount = Amount(Unit::Cores, 0.001, 10_000.0);
pub const SHARE: Amount = Amount(Unit::Share, 0.0, 1.0);

impl Form for Amount {
    type Value = f64;

    fn shape(&self) -> Shape {
        Shape::Value(Kind::Quantity(self.0))
    }

    fn read(&self, node: &Node, reader: &mut Reader<'_>) -> Option<f64> {
        let &Amount(unit, least, most) = self;
        let value = reader.check(node, units::parse(&node.plain(), unit))?;
        let (word, fix, bound) = match value {
            _ if value < least => ("small", "at least", least),
            _ if value > most => ("large", "at most", most),
            _ => return Some(value),
        };
        let fix = format!("make it {fix} {}", show::quantity(bound, unit));
        reader.fail(node, format!("`{}` is too {word}", node.plain()), fix)
    }
}

/// A whole number from a least to a greatest value.
pub struct Whole(pub u64, pub u64);

pub const MESSAGES: Whole = Whole(0, 1_000_000_000_000);
pub const PODS: Whole = Whole(0, 100_000);

impl Form for Whole {
    type Value = u64;

    fn shape(&self) -> Shape {
        Shape::Value(Kind::Whole)
    }

    fn read(&self, node: &Node, reader: &mut Reader<'_>) -> Option<u64> {
        if let Value::Integer(number) = node.value
            && (i128::from(self.0)..=i128::from(self.1)).contains(&number)
        {
            return Some(number as u64);
        }
        let value = Amount(Unit::Count, self.0 as f64, self.1 as f64).read(node, reader)?;
        if value.fract() != 0.0 {
            let fix = format!("write {} or {}", value.floor(), value.ceil());
            return reader.fail(node, format!("`{}` is not a whole number", node.plain()), fix);
        }
        Some(value as u64)
    }
}

/// A length of time, with its minimum.
pub struct Length(pub Time);

pub const TIME: Length = Length(Time::ZERO);
pub const PERIOD: Length = Length(Time::millis(1));

impl Form for Length {
    type Value = Time;

    fn shape(&self) -> Shape {
        Shape::Value(Kind::Quantity(Unit::Time))
    }

    fn read(&self, node: &Node, reader: &mut Reader<'_>) -> Option<Time> {
        const TEN_YEARS: f64 = 3_650.0 * 86_400.0;
        Amount(Unit::Time, self.0.seconds(), TEN_YEARS).read(node, reader).map(Time::from_seconds)
    }
}

/// A form, or a word such as `forever` that stands for a value beyond its bounds.
pub struct OrWord<F: Form>(pub F, pub &'static str, pub F::Value);

impl<F: Form<Value: Copy>> Form for OrWord<F> {
    type Value = F::Value;

    fn shape(&self) -> Shape {
        self.0.shape()
    }

    fn read(&self, node: &Node, reader: &mut Reader<'_>) -> Option<F::Value> {
        if node.is_word(self.1) {
            return Some(self.2);
        }
        let value = self.0.read(node, reader);
        if let (None, Some(fault)) = (value, reader.faults.last_mut()) {
            fault.problem.fix += &format!(", or write \"{}\"", self.1);
        }
        value
    }
}

/// The name of a topic, group or the like, read as its id.
impl<Id: TableId> Setting for Id {
    fn shape() -> Shape {
        Shape::Value(Kind::Text)
    }

    fn read(node: &Node, reader: &mut Reader<'_>) -> Option<Id> {
        let id = reader.id_of(&node.plain());
        reader.check(node, id)
    }
}

impl Setting for bool {
    fn shape() -> Shape {
        Shape::Value(Kind::Flag)
    }

    fn read(node: &Node, reader: &mut Reader<'_>) -> Option<bool> {
        let flag = node.plain().to_lowercase().parse();
        let problem =
            |_| Problem::new(format!("{node} is not true or false"), "write true or false");
        reader.check(node, flag.map_err(problem))
    }
}

impl Setting for String {
    fn shape() -> Shape {
        Shape::Value(Kind::Text)
    }

    fn read(node: &Node, reader: &mut Reader<'_>) -> Option<String> {
        if node.is_table() || node.is_list() {
            return reader.fail(node, "this is not text", "write one text in quotes");
        }
        Some(node.plain())
    }
}

impl Setting for WallClock {
    fn shape() -> Shape {
        Shape::Value(Kind::Text)
    }

    fn read(node: &Node, reader: &mut Reader<'_>) -> Option<WallClock> {
        reader.check(node, WallClock::parse(&node.plain()))
    }
}
