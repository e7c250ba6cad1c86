//! A range of quantities, such as `2..12` or `1h..6h:30m`.

use super::rounded;
use super::unit::Unit;
use crate::error::Problem;
use crate::units;

const MOST_VALUES: usize = 100_000;

/// From `low` to `high`, both included, in multiples of the unit that the user typed.
#[derive(Clone, Debug)]
pub struct Range {
    pub low: f64,
    pub high: f64,
    pub step: Option<f64>,
    pub unit: Unit,
    suffix: String,
    /// The size of one `suffix` in the base unit: 60 for minutes.
    pub factor: f64,
}

impl Range {
    /// Without a `known` unit, the range takes the unit of its upper end.
    pub fn parse(text: &str, known: Option<Unit>) -> Result<Range, Problem> {
        let problem = |what: &str| {
            Problem::new(
                format!("`{text}` {what}"),
                "write a range like 2..12, or with a step like 1h..6h:30m",
            )
        };
        let (low, rest) = text.split_once("..").ok_or_else(|| problem("is not a range"))?;
        let (high, step) = rest
            .split_once(':')
            .or_else(|| rest.split_once("step"))
            .map_or((rest, None), |(high, step)| (high, Some(step)));
        let texts: Vec<_> =
            [low, high.trim_start_matches('=')].into_iter().chain(step).map(str::trim).collect();
        let of_the_end = || Some(units::parse_any(texts[1])?.1);
        let unit =
            known.or_else(of_the_end).ok_or_else(|| problem("does not end in a quantity"))?;
        let read = |text: &&str| if *text == "0" { Ok(0.0) } else { units::parse(text, unit) };
        let values: Vec<_> = texts.iter().map(read).collect::<Result<_, _>>()?;
        if values[0] > values[1] {
            return Err(problem("does not go upward: its first end is the higher"));
        }
        if values.get(2) == Some(&0.0) {
            return Err(problem("has a step of zero"));
        }
        let typed = texts.iter().filter_map(|text| {
            let suffix = units::split_number(text).filter(|(number, _)| *number > 0.0)?.1;
            if unit == Unit::Count || suffix.contains(char::is_numeric) {
                return None;
            }
            Some((units::parse(&format!("1{suffix}"), unit).ok()?, suffix))
        });
        let base = (units::parse(&format!("1{}", unit.suffix()), unit)?, unit.suffix());
        let (factor, suffix) = typed.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or(base);
        let typed = |value: f64| rounded(value / factor, 12);
        Ok(Range {
            low: typed(values[0]),
            high: typed(values[1]),
            step: values.get(2).copied().map(typed),
            unit,
            suffix: suffix.to_owned(),
            factor,
        })
    }

    pub fn text(&self, value: f64) -> String {
        format!("{value}{}", self.suffix)
    }

    pub fn by(&self, step: f64) -> Result<Vec<f64>, Problem> {
        let count = ((self.high - self.low) / step + 1e-9).floor() + 1.0;
        if count > MOST_VALUES as f64 {
            return Err(Problem::new(
                format!("the range has more than {} values", MOST_VALUES),
                "take a longer step",
            ));
        }
        Ok((0..count as usize).map(|index| rounded(self.low + index as f64 * step, 12)).collect())
    }
}
