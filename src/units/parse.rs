//! Parses text such as `1h30m`, `1,600/s` or `512MiB` into a number.

use super::unit::Unit;
use crate::error::Problem;

/// Reads `text` as a quantity of the given unit.
pub fn parse(text: &str, unit: Unit) -> Result<f64, Problem> {
    let text = text.trim();
    if let Some(value) = read(text, unit) {
        return Ok(value);
    }
    let what = format!("`{text}` is not {}", unit.noun());
    let swapped: String = text.chars().map(swap_m).collect();
    let decimal = text.replacen(',', ".", 1);
    let fix = if unit != Unit::Cores && read(&swapped, unit).is_some() {
        format!("`m` is minutes and `M` is millions: write \"{swapped}\"")
    } else if read(&decimal, unit).is_some() {
        format!("the decimal mark is a point: write \"{decimal}\"")
    } else if text.starts_with('-') {
        return Err(Problem::new(
            format!("`{text}` is negative"),
            "write a value that is not negative",
        ));
    } else if read(text, Unit::Count).is_some() {
        let fix = match unit {
            Unit::Time => format!("write \"{text}s\" or \"{text}ms\""),
            _ => format!("write \"{text}{}\"", unit.suffix()),
        };
        return Err(Problem::new(format!("`{text}` needs a unit"), fix));
    } else {
        format!("write it like {}", unit.examples())
    };
    Err(Problem::new(what, fix))
}

/// Reads a quantity whose unit is told by its own spelling.
pub fn parse_any(text: &str) -> Option<(f64, Unit)> {
    [Unit::Count, Unit::Time, Unit::Rate, Unit::Size, Unit::SizeRate, Unit::Share]
        .into_iter()
        .find_map(|unit| Some((read(text.trim(), unit)?, unit)))
}

/// Takes a number off the front of `text`. A comma or a space is a thousands separator only before exactly
/// three digits.
pub fn split_number(text: &str) -> Option<(f64, &str)> {
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let mut number = String::new();
    let mut rest = text;
    let mut take = |rest: &mut &str, count: usize| {
        number.push_str(&rest[..count]);
        *rest = &rest[count..];
    };
    let leading = digits(rest);
    take(&mut rest, leading);
    let may_group = (1..=3).contains(&leading) && !text.starts_with('0');
    while let Some(after) = rest.strip_prefix([',', '_', ' ', '\u{a0}', '\u{202f}']) {
        let count = digits(after);
        if !(may_group && count == 3 || leading > 0 && count > 0 && rest.starts_with('_')) {
            break;
        }
        rest = after;
        take(&mut rest, count);
    }
    if let Some(after) = rest.strip_prefix('.') {
        take(&mut rest, 1 + digits(after));
    }
    if let Some(after) = rest.strip_prefix(['e', 'E']) {
        let sign = usize::from(after.starts_with(['+', '-']));
        if digits(&after[sign..]) > 0 {
            take(&mut rest, 1 + sign + digits(&after[sign..]));
        }
    }
    Some((number.parse().ok()?, rest.trim_start()))
}

fn swap_m(letter: char) -> char {
    match letter {
        'm' => 'M',
        'M' => 'm',
        other => other,
    }
}

fn read(text: &str, unit: Unit) -> Option<f64> {
    let value = match unit {
        Unit::Count => count(text),
        Unit::Time => time(text),
        Unit::Size => size(text),
        Unit::Rate => per_second(text, messages),
        Unit::SizeRate => per_second(text, size),
        Unit::Cores => match split_number(text)? {
            (cores, "") => Some(cores),
            (thousandths, "m") => shifted(thousandths, -3),
            _ => None,
        },
        Unit::Share => {
            split_number(text).filter(|(_, rest)| *rest == "%").map(|(share, _)| share / 100.0)
        }
    };
    value.filter(|value| value.is_finite())
}

fn count(text: &str) -> Option<f64> {
    let (number, suffix) = split_number(text)?;
    let power = match suffix {
        "" => 0,
        "k" | "K" => 3,
        "M" => 6,
        "G" | "g" => 9,
        _ => return None,
    };
    shifted(number, power)
}

/// Moves the decimal point, which keeps `4.1M` whole where multiplying would not.
fn shifted(number: f64, power: i32) -> Option<f64> {
    format!("{number}e{power}").parse().ok()
}

fn messages(text: &str) -> Option<f64> {
    let lower = text.to_ascii_lowercase();
    let noun = ["messages", "msgs", "msg", "records", "requests", "reqs", "req", "events", "ops"]
        .into_iter()
        .find(|noun| lower.ends_with(noun));
    count(text[..text.len() - noun.map_or(0, str::len)].trim_end())
}

fn size(text: &str) -> Option<f64> {
    let (number, suffix) = split_number(text)?;
    let suffix = suffix.to_lowercase();
    if matches!(suffix.as_str(), "b" | "byte" | "bytes") {
        return Some(number);
    }
    let power = "kmgt".find(suffix.chars().next()?)? as i32 + 1;
    match &suffix[1..] {
        "b" => shifted(number, 3 * power),
        "ib" | "i" => Some(number * 1024f64.powi(power)),
        _ => None,
    }
}

fn time(text: &str) -> Option<f64> {
    let mut total = 0.0;
    let mut rest = text;
    loop {
        let (number, after) = split_number(rest)?;
        let end = after.find(|letter: char| !letter.is_alphabetic()).unwrap_or(after.len());
        total += number * nanoseconds(&after[..end])? / 1e9;
        rest = after[end..].trim_start();
        if rest.is_empty() {
            return Some(total);
        }
    }
}

fn nanoseconds(unit: &str) -> Option<f64> {
    Some(match unit.to_lowercase().as_str() {
        _ if unit == "M" => return None,
        "ns" => 1.0,
        "us" | "µs" | "μs" => 1e3,
        "ms" | "millis" | "millisecond" | "milliseconds" => 1e6,
        "s" | "sec" | "secs" | "second" | "seconds" => 1e9,
        "m" | "min" | "mins" | "minute" | "minutes" => 60e9,
        "h" | "hr" | "hrs" | "hour" | "hours" => 3_600e9,
        "d" | "day" | "days" => 86_400e9,
        "w" | "week" | "weeks" => 604_800e9,
        _ => return None,
    })
}

fn per_second(text: &str, amount: fn(&str) -> Option<f64>) -> Option<f64> {
    let (above, below) = text.split_once('/').or_else(|| text.split_once(" per "))?;
    let below = below.trim();
    let seconds = match below.to_lowercase().as_str() {
        // The 730 hours by which cloud providers bill.
        "month" | "mo" => 730.0 * 3_600.0,
        _ => nanoseconds(below).map(|nanos| nanos / 1e9).or_else(|| time(below))?,
    };
    Some(amount(above.trim())? / seconds)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_are_read_as_people_type_them() {
        for (text, unit, value) in [
            ("250us", Unit::Time, 0.00025),
            ("1.5 h", Unit::Time, 5400.0),
            ("1h30m", Unit::Time, 5400.0),
            ("1H 30MIN", Unit::Time, 5400.0),
            ("5MS", Unit::Time, 0.005),
            ("1,600/s", Unit::Rate, 1600.0),
            ("90K/min", Unit::Rate, 1500.0),
            ("350 req/s", Unit::Rate, 350.0),
            ("600/5m", Unit::Rate, 2.0),
            ("4.1M", Unit::Count, 4_100_000.0),
            ("1e3", Unit::Count, 1000.0),
            ("512mib", Unit::Size, 536_870_912.0),
            ("1KB", Unit::Size, 1000.0),
            ("2MB/s", Unit::SizeRate, 2e6),
            ("80 %", Unit::Share, 0.8),
        ] {
            assert_eq!(parse(text, unit), Ok(value), "{text}");
            assert_eq!(parse_any(text), Some((value, unit)), "{text}");
        }
    }

    #[test]
    fn doubtful_quantities_are_refused_with_the_fix() {
        for (text, unit, fix) in [
            ("5", Unit::Time, "\"5ms\""),
            ("5M", Unit::Time, "\"5m\""),
            ("1.2m", Unit::Count, "\"1.2M\""),
            ("1,5s", Unit::Time, "\"1.5s\""),
            ("0,500s", Unit::Time, "\"0.500s\""),
            ("-3s", Unit::Time, "negative"),
            ("5/0s", Unit::Rate, "1600/s"),
            ("1e999s", Unit::Time, "30s"),
        ] {
            assert!(parse(text, unit).unwrap_err().fix.contains(fix), "{text}");
        }
    }
}
