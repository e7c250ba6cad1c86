//! Numbers in the units that people read: `67,071`, `1.2M`, `15.9 h`, `250 ms`.

use super::unit::Unit;

pub fn quantity(value: f64, unit: Unit) -> String {
    match unit {
        Unit::Count => count(value),
        Unit::Time => time(value),
        Unit::Rate => rate(value),
        Unit::Size => size(value),
        Unit::SizeRate => format!("{}/s", size(value)),
        Unit::Cores => counted(value, "core"),
        Unit::Share if (0.9..1.0).contains(&value) => nearly_all(value),
        Unit::Share => format!("{}%", figures(value * 100.0)),
    }
}

/// Formats a share near 100%, rounded down, with enough decimals to show the shortfall: `99.996%`.
fn nearly_all(share: f64) -> String {
    let decimals = (1.0 - (100.0 - share * 100.0).log10().floor()).clamp(1.0, 9.0);
    let unit = 10f64.powf(decimals);
    format!("{}%", (share * 100.0 * unit + 1e-6).floor() / unit)
}

/// Formats a count in full below a million, and rounded from there on: `67,071`, `1.2M`.
pub fn count(value: f64) -> String {
    match value.abs() {
        100.0..999_999.5 => grouped(value),
        _ => short(value),
    }
}

/// Formats a count with a noun whose plural takes an s: `1 pod`, `3 pods`.
pub fn counted(value: f64, noun: &str) -> String {
    format!("{} {noun}{}", count(value), if value == 1.0 { "" } else { "s" })
}

/// Things by their numbers or names: `broker 0`, `partitions 1, 4 and 7`, or `partitions 0, 1, 2, 3 and 20 more`.
pub fn numbered(noun: &str, names: &[impl ToString]) -> String {
    const MOST_NAMED: usize = 5;
    let mut shown: Vec<_> = names.iter().take(MOST_NAMED).map(ToString::to_string).collect();
    if names.len() > MOST_NAMED {
        shown[MOST_NAMED - 1] = format!("{} more", count((names.len() + 1 - MOST_NAMED) as f64));
    }
    match shown.split_last() {
        None => format!("no {noun}"),
        Some((only, [])) => format!("{noun} {only}"),
        Some((last, others)) => format!("{noun}s {} and {last}", others.join(", ")),
    }
}

/// A share as a whole percentage.
pub fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

/// Formats money, to the cent from 0.1 to 1,000. A currency's sign goes before the amount, and a name after
/// it.
pub fn money(amount: f64, currency: Option<&str>) -> String {
    let number = match amount.abs() {
        0.1..1_000.0 => format!("{amount:.2}"),
        _ => figures(amount),
    };
    match currency.map(str::trim) {
        None => number,
        Some(name) if name.ends_with(char::is_alphanumeric) => format!("{number} {name}"),
        Some(sign) => format!("{sign}{number}"),
    }
}

pub fn short(value: f64) -> String {
    scaled(value, &[(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"), (1.0, "")])
}

pub fn rate(value: f64) -> String {
    format!("{}/s", count(value))
}

pub fn size(bytes: f64) -> String {
    let power = |power: i32| 1024f64.powi(power);
    let units =
        [(power(4), " TiB"), (power(3), " GiB"), (power(2), " MiB"), (1024.0, " KiB"), (1.0, " B")];
    scaled(bytes, &units)
}

pub fn time(seconds: f64) -> String {
    let (unit, name) = time_unit(seconds);
    format!("{} {name}", figures(seconds / unit))
}

/// Formats a forecast's time, rounded so that it claims no false precision: `90 s`, `7 min`, `5.6 h`.
pub fn rough_time(seconds: f64) -> String {
    let (unit, name) = time_unit(seconds);
    let digits = if seconds / unit < 10.0 && unit >= 3_600.0 { 10.0 } else { 1.0 };
    format!("{} {name}", figures((seconds / unit * digits).round() / digits))
}

/// A forecast's count, to three figures: `319,000`.
pub fn rough_count(value: f64) -> String {
    count(super::rounded(value, 3).round())
}

/// Formats a time to the second, as in `12h05m` or `2m30s`.
pub fn time_in_full(seconds: f64) -> String {
    let mut left = seconds.round() as u64;
    let mut text = String::new();
    for (length, unit) in [(86_400, "d"), (3_600, "h"), (60, "m"), (1, "s")] {
        if left >= length {
            let width = if text.is_empty() { 1 } else { 2 };
            text += &format!("{:0width$}{unit}", left / length);
            left %= length;
        }
    }
    text
}

/// The unit, in seconds, that suits a time of this length, and its name.
pub fn time_unit(seconds: f64) -> (f64, &'static str) {
    match seconds.abs() {
        0.0 => (1.0, "s"),
        ..1e-6 => (1e-9, "ns"),
        ..0.000_999_5 => (1e-6, "µs"),
        ..0.999_5 => (1e-3, "ms"),
        ..120.0 => (1.0, "s"),
        ..7_200.0 => (60.0, "min"),
        ..259_200.0 => (3_600.0, "h"),
        _ => (86_400.0, "d"),
    }
}

/// Three significant figures, with no trailing zeros.
pub fn figures(value: f64) -> String {
    if value == 0.0 {
        return "0".to_owned();
    }
    let decimals = (2.0 - value.abs().log10().floor()).clamp(0.0, 12.0) as usize;
    if decimals == 0 {
        return grouped(value);
    }
    format!("{value:.decimals$}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

fn scaled(value: f64, units: &[(f64, &str)]) -> String {
    let fitting = units.iter().find(|(unit, _)| value.abs() >= unit * 0.9995);
    let (unit, name) = fitting.unwrap_or(&units[units.len() - 1]);
    format!("{}{name}", figures(value / unit))
}

fn grouped(value: f64) -> String {
    let mut digits = format!("{:.0}", value.abs());
    for at in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(at, ',');
    }
    if value < 0.0 { format!("-{digits}") } else { digits }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_take_the_unit_that_suits_them() {
        assert_eq!([count(67_071.0), count(1.2e6), count(999.0)], ["67,071", "1.2M", "999"]);
        assert_eq!([time(0.25), time(57_300.0), time(0.999_9)], ["250 ms", "15.9 h", "1 s"]);
        let shares = [0.99, 0.98996, 0.999_96].map(|share| quantity(share, Unit::Share));
        assert_eq!(shares, ["99%", "98.9%", "99.996%"]);
        assert_eq!([size(536_870_912.0), short(999_999.0)], ["512 MiB", "1M"]);
    }
}
