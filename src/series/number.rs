//! Parses cells such as `1.2 K`, `350 req/s` and `1.234,5` into numbers.

use super::hints::Hints;
use super::problem::on_line;
use crate::error::Problem;
use crate::units::{self, Unit};

pub fn is_gap(cell: &str) -> bool {
    let gaps =
        ["", "-", "–", "—", "n/a", "#n/a", "na", "nan", "null", "none", "undefined", "no data"];
    gaps.iter().any(|gap| cell.eq_ignore_ascii_case(gap))
}

pub fn is_number(cell: &str) -> bool {
    read(cell, '.').or_else(|| read(cell, ',')).is_some()
}

/// Parses a column's cells, each with its line number. One decimal mark is chosen for the whole column.
pub fn column(
    cells: &[(usize, &str)],
    separator: u8,
    hints: &Hints,
) -> Result<(Vec<Option<f64>>, Unit), Problem> {
    let mark = decimal_mark(cells, separator, hints)?;
    let mut unit = Unit::Count;
    let mut value = |&(line, cell): &(usize, &str)| {
        if is_gap(cell) {
            return Ok(None);
        }
        let (value, own) = read(cell, mark).ok_or_else(|| {
            on_line(
                line,
                format!("`{cell}` is not a number"),
                "correct it, or leave the cell empty for a gap",
            )
        })?;
        if own != Unit::Count && ![Unit::Count, own].contains(&std::mem::replace(&mut unit, own)) {
            return Err(on_line(
                line,
                format!("`{cell}` is in another kind of unit than the values above it"),
                "use one kind of unit in a column, such as only rates",
            ));
        }
        Ok(Some(value))
    };
    let values = cells.iter().map(&mut value).collect::<Result<_, _>>()?;
    Ok((values, unit))
}

fn decimal_mark(cells: &[(usize, &str)], separator: u8, hints: &Hints) -> Result<char, Problem> {
    match hints.decimal.as_deref() {
        Some(".") => return Ok('.'),
        Some(",") => return Ok(','),
        Some(other) => return Err(Problem::unknown("decimal mark", other, &[".", ","])),
        None => {}
    }
    let mut doubtful = None;
    for &(line, cell) in cells.iter().filter(|(_, cell)| cell.contains(['.', ','])) {
        match (read(cell, '.'), read(cell, ',')) {
            (Some(_), None) => return Ok('.'),
            (None, Some(_)) => return Ok(','),
            (point, comma) if point != comma => doubtful = doubtful.or(Some((line, cell))),
            _ => {}
        }
    }
    match doubtful {
        // Where the comma is the decimal mark, spreadsheets do not separate cells with it.
        Some((line, cell)) if separator == b';' || separator != b',' && cell.contains(',') => {
            Err(on_line(
                line,
                format!("`{cell}` could have a decimal mark or a thousands mark"),
                format!("add {} or {}", hints.spelt("decimal", "."), hints.spelt("decimal", ",")),
            ))
        }
        _ => Ok('.'),
    }
}

fn read(cell: &str, mark: char) -> Option<(f64, Unit)> {
    let swap = |letter| match letter {
        '.' if mark == ',' => ',',
        ',' if mark == ',' => '.',
        '\'' | '’' => ',',
        '−' => '-',
        other => other,
    };
    let cell: String = cell.chars().map(swap).collect();
    let sign = if cell.starts_with('-') { -1.0 } else { 1.0 };
    let (number, suffix) = units::split_number(cell.strip_prefix(['-', '+']).unwrap_or(&cell))?;
    // Grafana's names for millions, billions and rates.
    let spellings =
        [("Mil", "M"), ("Bil", "G"), ("rps", "/s"), ("mps", "/s"), ("c/s", "/s"), ("ops/m", "/m")];
    let suffix = spellings.iter().fold(suffix.to_owned(), |suffix, (from, to)| {
        if suffix.contains("sec/") { suffix } else { suffix.replace(from, to) }
    });
    if suffix.starts_with(|letter: char| !letter.is_alphabetic() && letter != '/') {
        return None;
    }
    let (value, unit) = units::parse_any(&format!("{number}{suffix}"))?;
    Some((sign * value, unit))
}
