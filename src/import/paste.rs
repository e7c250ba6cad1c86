//! Undoes what terminals, chats and web pages do to a tool's output.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex_lite::Regex;

use crate::series::{self, Stamp};

const WIDEST_TERMINAL: usize = 1_000;
/// A file's layout is recognised from this many bytes at its start.
const HEAD: usize = 1 << 20;

pub fn head(text: &str) -> &str {
    &text[..text.floor_char_boundary(HEAD)]
}

/// The text without ANSI colours, `>` quote marks, code fences and no-break spaces,
/// and with `|` for table borders.
pub fn cleaned(text: &str) -> Cow<'_, str> {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)\x1b\[[0-9;]*[A-Za-z]|^(> ?)+|^```\w*").expect("it is a valid pattern")
    });
    let is_noisy = text.contains('\x1b') || text.lines().any(|line| line.starts_with(['>', '`']));
    let mut text = if is_noisy { NOISE.replace_all(text, "") } else { text.into() };
    for (odd, plain) in [('\u{a0}', " "), ('│', "|"), ('┃', "|")] {
        if text.contains(odd) {
            text = text.replace(odd, plain).into();
        }
    }
    text
}

/// The time on a line of its own, or at the end of one as `watch` prints it.
pub fn time_in(words: &[&str]) -> Option<Stamp> {
    let words: Vec<_> =
        words.iter().filter(|word| word.contains(char::is_alphanumeric)).copied().collect();
    let is_moment = |from: usize, stamp: &Stamp| match stamp {
        Stamp::Number(epoch) => from == 0 && *epoch >= 1e9,
        Stamp::Clock(_) => from == 0,
        Stamp::Date { clock, .. } => clock.is_some(),
        Stamp::Seconds(_) => false,
    };
    (words.len().saturating_sub(8)..words.len()).find_map(|from| {
        series::stamp(&words[from..].join(" ")).filter(|stamp| is_moment(from, stamp))
    })
}

/// The text's numbered lines.
/// Rows that a terminal wrapped are joined, and pastes that ran together are split.
pub fn lines(text: &str) -> Vec<(usize, String)> {
    let mut lines = Vec::new();
    for (number, mut line) in unwrapped(text) {
        let next = start_of_next_paste(&line).map(|at| (number, line.split_off(at)));
        lines.extend([(number, line)].into_iter().chain(next));
    }
    lines
}

/// A paste with no final newline leaves the next paste's date, warning or header at the end of its last row.
fn start_of_next_paste(line: &str) -> Option<usize> {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        let day = r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +(?:[A-Z][a-z]{2} +\d|\d\d? [A-Z][a-z]{2})";
        let tool = r"Warning: |Consumer group '|GROUP +TOPIC|TOPIC +PARTITION";
        Regex::new(&format!(r"({day}|{tool})|[\w-](20\d\d-\d\d-\d\d[T ]\d\d:)"))
            .expect("it is a valid pattern")
    });
    // The regex is slow, so it runs only on the few rows that could match.
    if !(line.contains([':', '\'']) || line.contains("TOPIC")) {
        return None;
    }
    let found = START.captures(line)?;
    let at = found.get(1).or(found.get(2))?.start();
    let numbers = line[..at].split_whitespace().filter(|word| word.parse::<i64>().is_ok());
    (numbers.count() >= 2).then_some(at)
}

fn unwrapped(text: &str) -> Vec<(usize, String)> {
    let lines: Vec<_> = text.lines().map(str::trim_end).collect();
    let is_heading = |line: &&&str| {
        line.contains(char::is_uppercase)
            && !line.contains(|letter: char| letter.is_lowercase() || letter.is_numeric())
    };
    let top = lines.iter().position(|line| {
        line.contains("PARTITION ") && line.contains("TOPIC") && is_heading(&line)
    });
    let height = top.map_or(1, |top| lines[top..].iter().take_while(is_heading).count());
    let width = lines
        .iter()
        .skip(top.unwrap_or(0))
        .take(3 * height)
        .map(|line| line.chars().count())
        .max()
        .unwrap_or(0);
    let mut joined: Vec<(usize, String)> = Vec::new();
    let mut parts = 0;
    let mut was_full = false;
    for (index, line) in lines.iter().enumerate() {
        let starts_alike = |row: &str| row.split(' ').next() == line.split(' ').next();
        let is_row = |row: &str| row.trim_end().contains("  ");
        match joined.last_mut() {
            Some((_, row))
                if height > 1
                    && width <= WIDEST_TERMINAL
                    && height <= 20
                    && !starts_alike(row)
                    && is_row(row)
                    && (was_full || parts < height) =>
            {
                row.extend(std::iter::repeat_n(
                    ' ',
                    (parts * width).saturating_sub(row.chars().count()),
                ));
                row.push_str(line);
                parts += 1;
            }
            _ => {
                joined.push((index + 1, (*line).to_owned()));
                parts = 1;
            }
        }
        was_full = line.chars().count() == width;
    }
    joined
}
