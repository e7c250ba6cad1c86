//! Parses dates, times of day and epoch numbers into seconds.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

use super::hints::Hints;
use super::problem::on_line;
use crate::error::Problem;
use crate::units::{self, Unit};

const DAY: f64 = 86_400.0;
/// The abbreviations of summer times that do not end in `DT`.
const SUMMER_TIMES: [&str; 4] = ["BST", "WEST", "CEST", "EEST"];

/// A time as written. What it means may depend on the rest of its column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stamp {
    Number(f64),
    Seconds(f64),
    /// Seconds into an unknown day.
    Clock(f64),
    /// A date, whose day and month may be swapped unless `is_sure`. `clock` is the seconds into the day, in
    /// UTC if a zone was given.
    Date {
        year: i16,
        month: i8,
        day: i8,
        is_sure: bool,
        clock: Option<f64>,
        /// How many seconds the time as written is ahead of `clock`.
        ahead: f64,
        /// Whether the time names its offset from UTC, which is then `ahead`.
        has_offset: bool,
    },
}

impl Stamp {
    pub fn is_calendar(&self) -> bool {
        matches!(self, Stamp::Date { .. } | Stamp::Clock(_))
    }

    pub fn is_clock(&self) -> bool {
        matches!(self, Stamp::Clock(_))
    }

    pub fn is_bare_date(&self) -> bool {
        matches!(self, Stamp::Date { clock: None, .. })
    }

    /// Seconds since 1970 for a date, and otherwise the stamp's own number. `swap` exchanges an unsure day
    /// and month.
    pub fn seconds(&self, swap: bool) -> Option<f64> {
        match *self {
            Stamp::Number(seconds) | Stamp::Seconds(seconds) | Stamp::Clock(seconds) => {
                Some(seconds)
            }
            Stamp::Date { year, month, day, is_sure, clock, .. } => {
                let (month, day) = if swap && !is_sure { (day, month) } else { (month, day) };
                let date = jiff::civil::Date::new(year, month, day).ok()?;
                Some(
                    date.duration_since(jiff::civil::date(1970, 1, 1)).as_secs_f64()
                        + clock.unwrap_or(0.0),
                )
            }
        }
    }
}

/// Formats a moment as the wall clock showed it, for a file whose times are written like the stamp `like`.
/// Returns `None` if the file's times are not on a known clock.
pub fn on_the_wall(seconds: f64, like: Option<Stamp>) -> Option<String> {
    let is_since_1970 = seconds >= 1e9;
    let (ahead, format) = match like {
        Some(Stamp::Date { ahead, is_sure: true, .. }) if is_since_1970 => (ahead, "%F %T"),
        Some(Stamp::Date { ahead, .. }) if is_since_1970 => (ahead, "%T"),
        _ if is_since_1970 => (0.0, "%F %T"),
        Some(Stamp::Clock(_)) => (0.0, "%T"),
        _ => return None,
    };
    // A spreadsheet counts its days from 1900.
    if seconds >= 3.1e9 {
        return None;
    }
    let zone = match like {
        Some(Stamp::Date { is_sure: false, .. } | Stamp::Date { has_offset: false, .. }) => {
            String::new()
        }
        _ if !is_since_1970 => String::new(),
        _ if ahead == 0.0 => " UTC".to_owned(),
        _ => format!(
            "{}{:02}:{:02}",
            if ahead < 0.0 { '-' } else { '+' },
            ahead.abs() as i64 / 3_600,
            ahead.abs() as i64 / 60 % 60
        ),
    };
    let moment = jiff::Timestamp::from_second((seconds + ahead) as i64).ok()?;
    Some(format!("{}{zone}", moment.strftime(format)))
}

/// A time of day. The groups are its hour, minute, second and half of the day, and its zone's sign, hours and minutes.
static CLOCK: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let zone = r"(?:\s*(?:Z|UTC|GMT)?\s*([+-])(\d\d?):?(\d\d)?|Z)?";
    Regex::new(&format!(
        r"(?i)T?(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?(?:\s*([ap])\.?m\b\.?)?{zone}"
    ))
    .ok()
});

/// How many seconds a written time is ahead of UTC: 3,600 for `09:00+01:00`, and 0 for `09:00 UTC`.
/// None if it names no zone, or only an abbreviation such as `CST`, which several zones share.
pub fn offset_from_utc(text: &str) -> Option<f64> {
    let found = CLOCK.as_ref()?.captures(text)?;
    let is_utc = found.get(0)?.as_str().ends_with(['Z', 'z'])
        || text.split(' ').any(|word| ["UTC", "GMT", "Z"].contains(&word));
    (is_utc || found.get(5).is_some()).then(|| offset_in(&found))
}

fn number_in(found: &Captures<'_>, group: usize) -> f64 {
    found.get(group).and_then(|part| part.as_str().replace(',', ".").parse().ok()).unwrap_or(0.0)
}

fn offset_in(found: &Captures<'_>) -> f64 {
    let east = if found.get(5).is_some_and(|sign| sign.as_str() == "-") { -1.0 } else { 1.0 };
    east * (number_in(found, 6) * 3_600.0 + number_in(found, 7) * 60.0)
}

pub fn stamp(text: &str) -> Option<Stamp> {
    let text = text.trim().replace(['\u{a0}', '\u{202f}'], " ");
    if text.len() > 60 {
        return None;
    }
    match units::parse_any(&text).or_else(|| units::parse_any(&text.replace(',', "."))) {
        Some((number, Unit::Count)) => return Some(Stamp::Number(number)),
        Some((seconds, Unit::Time)) => return Some(Stamp::Seconds(seconds)),
        _ => {}
    }
    let Some(found) = CLOCK.as_ref()?.captures(&text) else { return date(&text, None, None) };
    let part = |group| number_in(&found, group);
    let hour: f64 = match found.get(4).map(|half| half.as_str()) {
        Some("p" | "P") => part(1) % 12.0 + 12.0,
        Some(_) => part(1) % 12.0,
        None => part(1),
    };
    if hour > 24.0 || part(2) > 59.0 || part(3) >= 61.0 {
        return None;
    }
    let ahead = offset_in(&found);
    let clock = hour * 3_600.0 + part(2) * 60.0 + part(3) - ahead;
    let whole = found.get(0)?;
    let rest = format!("{} {}", &text[..whole.start()], &text[whole.end()..]);
    if rest.trim().is_empty() {
        Some(Stamp::Clock(clock))
    } else {
        date(&rest, Some(clock), offset_from_utc(&text))
    }
}

fn date(text: &str, clock: Option<f64>, offset: Option<f64>) -> Option<Stamp> {
    const MONTHS: [&str; 12] =
        ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    const FILLERS: [&str; 8] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun", "at"];
    let mut numbers = Vec::<i16>::new();
    let mut named_month = None;
    let mut clock = clock;
    let mut ahead = offset.unwrap_or(0.0);
    for word in
        text.split([' ', ',', '.', '/', '-', '[', ']', '(', ')']).filter(|word| !word.is_empty())
    {
        let lower = word.to_lowercase();
        let is_zone = (2..=5).contains(&word.len())
            && word.ends_with(['T', 'C'])
            && word.bytes().all(|b| b.is_ascii_uppercase());
        // An abbreviation names no zone for sure, but summer time is an hour ahead in each.
        if is_zone && offset.is_none() && (word.ends_with("DT") || SUMMER_TIMES.contains(&word)) {
            clock = clock.map(|clock| clock - 3_600.0);
            ahead += 3_600.0;
        }
        if let Some(month) = MONTHS.iter().position(|month| lower.starts_with(month)) {
            named_month = Some(month as i16 + 1);
        } else if word.starts_with(|letter: char| letter.is_ascii_digit()) {
            numbers.push(lower.trim_end_matches(['s', 't', 'n', 'r', 'd', 'h']).parse().ok()?);
        } else if !is_zone && !FILLERS.iter().any(|filler| lower.starts_with(filler)) {
            return None;
        }
    }
    let (year, month, day, is_sure) = match (named_month, &numbers[..]) {
        (Some(month), &[year, day]) if year > 31 => (year, month, day, true),
        (Some(month), &[day, year]) => (year, month, day, true),
        (None, &[year, month, day]) if year > 31 => (year, month, day, true),
        // Dates with dots have the day first wherever they are written.
        (None, &[day, month, year]) => (year, month, day, text.contains('.')),
        _ => return None,
    };
    let year = if year < 100 { year + 2000 } else { year };
    Some(Stamp::Date {
        year,
        month: month.try_into().ok()?,
        day: day.try_into().ok()?,
        is_sure,
        clock,
        ahead,
        has_offset: offset.is_some(),
    })
}

/// Converts a column of stamps, each with its line number, to seconds.
pub fn seconds(
    stamps: &[(usize, Stamp)],
    header: &str,
    hints: &Hints,
) -> Result<Vec<f64>, Problem> {
    let kind = |stamp: &Stamp| std::mem::discriminant(stamp);
    let is_zero = |stamp: &Stamp| *stamp == Stamp::Number(0.0);
    let mut telling = stamps.iter().filter(|(_, stamp)| !is_zero(stamp));
    let first = telling.next().map_or(Stamp::Number(0.0), |(_, stamp)| *stamp);
    if let Some((line, _)) = telling.find(|(_, stamp)| kind(stamp) != kind(&first)) {
        return Err(on_line(
            *line,
            "this row's time is written another way than the times above it",
            "write all times in the same format",
        ));
    }
    let read = |swap: bool| -> Result<Vec<f64>, Problem> {
        let invalid = |line| on_line(line, "there is no such date", "correct it");
        stamps
            .iter()
            .map(|(line, stamp)| stamp.seconds(swap).ok_or_else(|| invalid(*line)))
            .collect()
    };
    let mut times = match (hints.dates.as_deref(), read(false), read(true)) {
        (Some("day-first"), times, _) | (Some("month-first"), _, times) => times?,
        (Some(other), ..) => {
            return Err(Problem::unknown("order of dates", other, &["day-first", "month-first"]));
        }
        (None, Ok(one), Ok(other))
            if one.iter().zip(&other).any(|(a, b)| (a - one[0] - (b - other[0])).abs() > 1.0) =>
        {
            let fix = format!(
                "add {} or {}",
                hints.spelt("dates", "day-first"),
                hints.spelt("dates", "month-first")
            );
            return Err(on_line(
                stamps[0].0,
                "the dates could have the day or the month first",
                fix,
            ));
        }
        (None, one, other) => one.or_else(|error| other.map_err(|_| error))?,
    };
    match first {
        Stamp::Number(_) => {
            let unit = unit_of_numbers(&times, header, hints);
            times.iter_mut().for_each(|time| *time = (*time * unit * 1e3).round() / 1e3);
        }
        Stamp::Clock(_) => {
            for index in 1..times.len() {
                times[index] += ((times[index - 1] - times[index]) / DAY).round() * DAY;
            }
        }
        _ => {}
    }
    Ok(times)
}

/// The unit of a column of plain numbers, in seconds. The size of an epoch number gives its unit. Other
/// numbers take the unit that the header names, or else seconds.
fn unit_of_numbers(times: &[f64], header: &str, hints: &Hints) -> f64 {
    let least = times.iter().copied().fold(f64::INFINITY, f64::min);
    let header = header.to_lowercase();
    let mut words = header.split(|letter: char| !letter.is_alphabetic());
    let stated = words.find_map(|word| units::parse(&format!("1{word}"), Unit::Time).ok());
    let is_dense = times.windows(2).any(|pair| (pair[1] - pair[0]).abs() < 0.5);
    let is_daily = header.contains("date") || hints.per.is_some_and(|seconds| seconds >= DAY);
    match least {
        1e17.. => 1e-9,
        1e14.. => 1e-6,
        1e11.. => 1e-3,
        // A spreadsheet's count of days since 1900.
        36_000.0..60_000.0 if stated.is_none() && (is_dense || is_daily) => DAY,
        _ => stated.unwrap_or(1.0),
    }
}
