//! Quantities as people type and read them, and the simulator's clock.

mod clock;
mod parse;
mod range;
pub mod show;
mod time;
mod unit;
pub mod write;

pub use self::unit::Unit;
pub use clock::WallClock;
pub use parse::{parse, parse_any, split_number};
pub use range::Range;
pub use time::Time;

/// Rounds `value` to `figures` significant figures.
pub fn rounded(value: f64, figures: usize) -> f64 {
    format!("{value:.*e}", figures - 1).parse().unwrap_or(value)
}

/// The value as an integer, if it is whole and small enough for a float to hold exactly.
pub fn as_whole(value: f64) -> Option<i64> {
    (value.fract() == 0.0 && value.abs() < 9e15).then_some(value as i64)
}

/// A number as JSON: whole where it is whole, and `null` where it is not finite.
pub fn json_number(value: f64) -> serde_json::Value {
    as_whole(value).map_or(value.into(), Into::into)
}
