//! Tables of measurements, as monitoring tools and spreadsheets export them.

mod clock;
mod number;
mod placing;
mod sheet;

pub use clock::{Stamp, on_the_wall, seconds, stamp};
pub use placing::Start;
pub use sheet::{Row, Sheet};

use crate::error::{Problem, listed};
use crate::units::Unit;

/// The most bytes of any data file.
pub const MOST_BYTES: u64 = 256 << 20;

/// What the user said about a file, to settle what it leaves open.
#[derive(Clone, Debug, Default)]
pub struct Hints {
    pub column: Option<String>,
    /// `day-first` or `month-first`.
    pub dates: Option<String>,
    /// `.` or `,`.
    pub decimal: Option<String>,
    /// The seconds that each value is a count per.
    pub per: Option<f64>,
    /// Whether hints are given by flags, and not by keys of a scenario.
    pub are_flags: bool,
}

/// One column over time.
#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    pub name: String,
    /// Seconds, rising, and values. Gaps are left out.
    pub points: Vec<(f64, f64)>,
    /// `Count` when the values carry no unit.
    pub unit: Unit,
}

impl Hints {
    /// How the user would give a hint.
    pub fn spelt(&self, name: &str, value: &str) -> String {
        if self.are_flags {
            format!("--{name} '{value}'")
        } else {
            format!("`{name} = \"{value}\"`")
        }
    }

    /// The chosen column among `names`, or the only one.
    pub fn choose(&self, names: &[&str]) -> Result<usize, Problem> {
        let Some(wanted) = self.column.as_ref().map(|name| name.trim().to_lowercase()) else {
            return match names {
                [_] => Ok(0),
                [] => Err(Problem::new(
                    "no column holds numbers",
                    "export a time column and a value column",
                )),
                [first, ..] => Err(Problem::new(
                    format!("there are several columns: {}", listed(names)),
                    format!("choose one with {}", self.spelt("column", first)),
                )),
            };
        };
        let lower: Vec<_> = names.iter().map(|name| name.to_lowercase()).collect();
        let partial: Vec<_> =
            (0..names.len()).filter(|&index| lower[index].contains(&wanted)).collect();
        let only_partial = (partial.len() == 1).then(|| partial[0]);
        let exact = lower.iter().position(|name| *name == wanted);
        exact.or(only_partial).ok_or_else(|| Problem::unknown("column", &wanted, names))
    }
}

impl Series {
    /// The chosen column of a table, or its only one.
    pub fn read(text: &str, hints: &Hints) -> Result<Series, Problem> {
        let sheet = Sheet::timed(text)?;
        sheet.series(sheet.chosen_column(hints)?, hints)
    }

    /// The time of the point after this one, unless a gap of more than the usual `step` comes first.
    pub fn next_time(&self, index: usize, step: f64) -> Option<f64> {
        self.points
            .get(index + 1)
            .map(|next| next.0)
            .filter(|next| next - self.points[index].0 < 1.5 * step)
    }

    /// The median time between points.
    pub fn usual_step(&self) -> Option<f64> {
        let mut steps: Vec<_> = self.points.windows(2).map(|pair| pair[1].0 - pair[0].0).collect();
        steps.sort_by(f64::total_cmp);
        steps.get(steps.len().saturating_sub(1) / 2).copied()
    }
}

pub fn on_line(line: usize, what: impl std::fmt::Display, fix: impl Into<String>) -> Problem {
    Problem::new(format!("line {line}: {what}"), fix)
}
