//! What the user has said about a file's columns and formats.

use crate::error::{Problem, listed};

/// The user's answers to what a file leaves ambiguous.
#[derive(Clone, Debug, Default)]
pub struct Hints {
    pub column: Option<String>,
    /// `day-first` or `month-first`.
    pub dates: Option<String>,
    /// `.` or `,`.
    pub decimal: Option<String>,
    /// The period in seconds over which each value is counted: 300 for five-minute totals.
    pub per: Option<f64>,
    /// Whether hints are given by flags, and not by keys of a scenario.
    pub are_flags: bool,
}

impl Hints {
    /// A hint as the user would type it, as a flag or as a key, for use in an error's fix.
    pub fn spelt(&self, name: &str, value: &str) -> String {
        if self.are_flags {
            format!("--{name} '{value}'")
        } else {
            format!("`{name} = \"{value}\"`")
        }
    }

    /// The index of the column that the user chose among `names`, or of the only column.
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
