//! Quantities as people type and read them, and the simulator's clock.

mod clock;
mod parse;
mod range;
pub mod show;
mod time;
pub mod write;

pub use clock::WallClock;
pub use parse::{parse, parse_any, split_number};
pub use range::Range;
pub use time::Time;

/// What a quantity measures. Values are in messages, seconds and bytes; a share is 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Count,
    Time,
    Rate,
    Size,
    SizeRate,
    Share,
}

impl Unit {
    pub fn noun(self) -> &'static str {
        match self {
            Unit::Count => "a number",
            Unit::Time => "a time",
            Unit::Rate => "a rate",
            Unit::Size => "a size",
            Unit::SizeRate => "a size a second",
            Unit::Share => "a percentage",
        }
    }

    /// The unit that messages suggest for a bare number.
    pub fn suffix(self) -> &'static str {
        match self {
            Unit::Count => "",
            Unit::Time => "s",
            Unit::Rate => "/s",
            Unit::Size => "B",
            Unit::SizeRate => "B/s",
            Unit::Share => "%",
        }
    }

    pub fn examples(self) -> &'static str {
        match self {
            Unit::Count => r#"500, "80k" or "1.2M""#,
            Unit::Time => r#""250ms", "30s", "5m" or "1h30m""#,
            Unit::Rate => r#""1600/s" or "80k/min""#,
            Unit::Size => r#""100B", "1kB" or "512MiB""#,
            Unit::SizeRate => r#""6MiB/s""#,
            Unit::Share => r#""80%""#,
        }
    }
}

/// `value` to so many significant figures.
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
