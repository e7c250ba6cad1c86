//! Finding the table in a file: its separator, its header, and its rows among titles and notes.

use super::clock::{self, Stamp, stamp};
use super::hints::Hints;
use super::number;
use super::points::Series;
use super::problem::on_line;
use crate::error::Problem;
use crate::units::Unit;

pub struct Sheet {
    pub header: Vec<String>,
    pub rows: Vec<Row>,
    separator: u8,
    /// The column of times, or two columns if the date and the time of day are apart.
    time_columns: Vec<usize>,
}

#[derive(Clone)]
pub struct Row {
    pub line: usize,
    cells: Vec<String>,
}

impl Row {
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    fn joined(&self, columns: &[usize]) -> String {
        columns.iter().map(|&column| self.cell(column)).collect::<Vec<_>>().join(" ")
    }

    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }
}

/// How many rows are looked at to learn a file's layout.
const PROBE_ROWS: usize = 200;

impl Sheet {
    /// A table with a column of times.
    pub fn timed(text: &str) -> Result<Sheet, Problem> {
        let layouts = separators(text).into_iter().filter_map(|separator| {
            let rows = split(text, separator, PROBE_ROWS);
            let columns = time_columns(&rows)?;
            let is_data = |row: &&Row| {
                let has_value = |column: usize| {
                    !columns.contains(&column) && number::is_number(row.cell(column))
                };
                (0..row.cells.len()).any(has_value) && stamp(&row.joined(&columns)).is_some()
            };
            let count = rows.iter().filter(is_data).count();
            (count > 0).then_some((count, separator, columns))
        });
        let (_, separator, columns) =
            layouts.min_by_key(|layout| usize::MAX - layout.0).ok_or_else(|| {
                Problem::new(
                    "no rows of a time and a value were found",
                    "export rows such as `2026-03-01 12:00:00,350`",
                )
            })?;
        let is_data = |row: &Row| stamp(&row.joined(&columns)).is_some();
        Sheet::cut(split(text, separator, usize::MAX), separator, columns.clone(), is_data)
    }

    /// A table of numbers, with or without times.
    pub fn untimed(text: &str) -> Result<Sheet, Problem> {
        let is_data = |row: &Row| row.cells.iter().any(|cell| number::is_number(cell));
        let splits_header = |separator: &u8| {
            let rows = split(text, *separator, PROBE_ROWS);
            let first = rows.iter().position(is_data).unwrap_or(0);
            *separator != b' '
                && rows.get(first.saturating_sub(1)).is_some_and(|row| row.filled() > 1)
        };
        let separator = separators(text).into_iter().find(splits_header).unwrap_or(b'\t');
        Sheet::cut(split(text, separator, usize::MAX), separator, Vec::new(), is_data)
    }

    fn cut(
        all: Vec<Row>,
        separator: u8,
        time_columns: Vec<usize>,
        is_data: impl Fn(&Row) -> bool,
    ) -> Result<Sheet, Problem> {
        // A title may hold a date or a number, so the data begins below the last early line of text.
        let is_header = |row: &Row| !is_data(row) && row.filled() > time_columns.len();
        let lead = all.windows(3).take(20).position(|rows| rows[1..].iter().all(&is_data));
        let above = lead.map_or(0, |lead| lead + usize::from(is_header(&all[lead])));
        let first = all.iter().skip(above).position(&is_data).map(|first| first + above);
        let first = first.ok_or_else(|| {
            Problem::new("the file holds no numbers", "check that it is the right file")
        })?;
        let last = all.iter().rposition(&is_data).unwrap_or(first);
        let width = all[first..=last].iter().map(|row| row.cells.len()).max().unwrap_or(0);
        let is_named = |row: &&Row| is_header(row) && !row.cell(0).starts_with("---");
        let named = all[..first]
            .iter()
            .rev()
            .find(is_named)
            .map(|row| row.cells.clone())
            .unwrap_or_default();
        let mut rows = Vec::new();
        for (index, row) in all.into_iter().enumerate().skip(first) {
            let is_note = index > last && !row.cell(0).starts_with(|c: char| c.is_ascii_digit());
            if is_data(&row) {
                if !named.is_empty()
                    && row.cells.iter().skip(named.len()).any(|cell| !cell.is_empty())
                {
                    return Err(on_line(
                        row.line,
                        "the row has more cells than the header",
                        "quote values that hold the separator",
                    ));
                }
                rows.push(row);
            } else if !is_note
                && row.cells != named
                && !row.cells.iter().all(|cell| number::is_gap(cell))
            {
                let what = format!("`{}` is not a row of data", row.cells.join(" "));
                return Err(on_line(row.line, what, "correct its time, or remove the row"));
            }
        }
        let name = |column: usize| named.get(column).filter(|name| !name.is_empty()).cloned();
        let header = (0..width)
            .map(|column| name(column).unwrap_or(format!("column {}", column + 1)))
            .collect();
        Ok(Sheet { header, rows, separator, time_columns })
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        self.header.iter().position(|header| header.eq_ignore_ascii_case(name))
    }

    /// The columns that hold numbers, other than times and row numbers.
    pub fn value_columns(&self) -> Vec<usize> {
        let is_row_number = |column: usize| {
            let counts_from = |from: usize| {
                (self.rows.iter().zip(from..)).all(|(row, n)| row.cell(column) == n.to_string())
            };
            self.time_columns.first().is_some_and(|&time| column < time)
                && (counts_from(0) || counts_from(1))
        };
        (0..self.header.len())
            .filter(|&column| !self.time_columns.contains(&column) && !is_row_number(column))
            .filter(|&column| self.rows.iter().any(|row| number::is_number(row.cell(column))))
            .collect()
    }

    pub fn last_stamp(&self) -> Option<Stamp> {
        stamp(&self.rows.last()?.joined(&self.time_columns))
    }

    /// Each row's time in seconds.
    pub fn times(&self, hints: &Hints) -> Result<Vec<f64>, Problem> {
        let stamps = self
            .rows
            .iter()
            .filter_map(|row| Some((row.line, stamp(&row.joined(&self.time_columns))?)));
        clock::seconds(&stamps.collect::<Vec<_>>(), &self.header[self.time_columns[0]], hints)
    }

    /// Each row's value, `None` for a gap, and their unit.
    pub fn values(
        &self,
        column: usize,
        hints: &Hints,
    ) -> Result<(Vec<Option<f64>>, Unit), Problem> {
        let cells: Vec<_> = self.rows.iter().map(|row| (row.line, row.cell(column))).collect();
        number::column(&cells, self.separator, hints)
    }

    /// The column of values that `hints` choose, or the only column of values.
    pub fn chosen_column(&self, hints: &Hints) -> Result<usize, Problem> {
        let columns = self.value_columns();
        let names: Vec<_> = columns.iter().map(|&column| self.header[column].as_str()).collect();
        Ok(columns[hints.choose(&names)?])
    }

    /// The earlier of the times in the first and the last row, as the file spells it.
    pub fn earliest_time_as_written(&self) -> Option<String> {
        let seconds = |text: &String| stamp(text).and_then(|stamp| stamp.seconds(false));
        let [first, last] =
            [self.rows.first()?, self.rows.last()?].map(|row| row.joined(&self.time_columns));
        Some(if seconds(&last) < seconds(&first) { last } else { first })
    }

    pub fn series(&self, column: usize, hints: &Hints) -> Result<Series, Problem> {
        let (values, unit) = self.values(column, hints)?;
        let rows = self.times(hints)?.into_iter().zip(values).zip(&self.rows);
        let mut points: Vec<_> =
            rows.filter_map(|((time, value), row)| Some((time, value?, row.line))).collect();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        points.dedup_by(|a, b| (a.0, a.1) == (b.0, b.1));
        if let Some(pair) = points.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            let what = format!(
                "its time repeats that of line {}, as when clocks go back or several series share a column",
                pair[0].2
            );
            return Err(on_line(
                pair[1].2,
                what,
                "export one series to a column, with times in UTC or as epoch numbers",
            ));
        }
        let points = points.into_iter().map(|(time, value, _)| (time, value)).collect();
        Ok(Series { name: self.header[column].clone(), points, unit })
    }
}

/// The separators to try, likeliest first. Excel's `sep=` line settles it.
fn separators(text: &str) -> Vec<u8> {
    match text.trim_start_matches('"').strip_prefix("sep=").and_then(|rest| rest.bytes().next()) {
        Some(separator) if separator.is_ascii() => vec![separator],
        _ => b"\t;|, ".to_vec(),
    }
}

fn split(text: &str, separator: u8, most: usize) -> Vec<Row> {
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(separator).has_headers(false).flexible(true).comment(Some(b'#'));
    let records = reader.from_reader(text.as_bytes()).into_records().flatten();
    let rows = records.map(|record| {
        let cells =
            record.iter().map(|cell| cell.trim().trim_matches(['"', '\'']).trim().to_owned());
        let cells = cells.filter(|cell| separator != b' ' || !cell.is_empty()).collect();
        // The CSV reader places a record at the end of the record before, so the empty lines between are
        // added.
        let (line, byte) =
            record.position().map_or((0, 0), |at| (at.line() as usize, at.byte() as usize));
        Row {
            line: line + text.as_bytes()[byte..].iter().take_while(|&&byte| byte == b'\n').count(),
            cells,
        }
    });
    rows.filter(|row| row.filled() > 0 && !row.cell(0).starts_with("sep=")).take(most).collect()
}

fn time_columns(rows: &[Row]) -> Option<Vec<usize>> {
    let width = rows.iter().map(|row| row.cells.len()).max()?.min(100);
    let stamps = |column: usize| rows.iter().filter_map(move |row| stamp(row.cell(column)));
    let counts: Vec<_> = (0..width).map(|column| stamps(column).count()).collect();
    let most = *counts.iter().max()?;
    let full: Vec<_> =
        (0..width).filter(|&column| counts[column] > 0 && counts[column] * 2 >= most).collect();
    let last_is = |column: usize, test: fn(&clock::Stamp) -> bool| {
        stamps(column).next_back().is_some_and(|s| test(&s))
    };
    let is_named = |column: &&usize| {
        let names =
            ["time", "timestamp", "date", "datetime", "t", "ts", "epoch", "seconds", "elapsed"];
        let word =
            |cell: &str| cell.to_lowercase().split([' ', '_', '(']).next().unwrap_or("").to_owned();
        rows.iter().take(20).any(|row| names.contains(&word(row.cell(**column)).as_str()))
    };
    let dated = full.iter().find(|&&column| last_is(column, clock::Stamp::is_calendar));
    let &column =
        dated.or(full.iter().find(is_named)).or(full.first().filter(|&&first| first == 0))?;
    let has_clock_beside =
        last_is(column, clock::Stamp::is_bare_date) && last_is(column + 1, clock::Stamp::is_clock);
    Some(if has_clock_beside { vec![column, column + 1] } else { vec![column] })
}
