//! Formats quantities for a scenario file: `2.5ms`, `6m`, `800/s`.

use super::rounded;
use super::unit::Unit;

pub fn quantity(value: f64, unit: Unit) -> String {
    match unit {
        Unit::Time => time(value),
        Unit::Share => format!("{}%", rounded(value * 100.0, 12)),
        _ => format!("{value}{}", unit.suffix()),
    }
}

pub fn time(seconds: f64) -> String {
    match seconds {
        0.0 => "0s".to_owned(),
        ..1.0 => format!("{}ms", rounded(seconds * 1e3, 4)),
        _ if seconds % 3_600.0 == 0.0 => format!("{}h", seconds / 3_600.0),
        _ if seconds % 60.0 == 0.0 => format!("{}m", seconds / 60.0),
        _ => format!("{}s", rounded(seconds, 9)),
    }
}

pub fn rate(rate: f64) -> String {
    format!("{}/s", if rate < 1e-4 { 0.0 } else { rounded(rate, 5) })
}

pub fn size(bytes: f64) -> String {
    format!("{}B", bytes.round())
}
