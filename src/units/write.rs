//! Quantities as a scenario file has them: `2.5ms`, `6m`, `800/s`.

use super::rounded;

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
