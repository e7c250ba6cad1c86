//! A setting whose value is to be fitted. The search works with its *place*, from 0 at the lower end of the
//! range to 1 at the upper end.

use crate::error::{Error, Problem};
use crate::scenario::Override;
use crate::scenario::describe::{range_at, takes_whole_numbers};
use crate::scenario::path::Path;
use crate::scenario::tree::{Node, Origin};
use crate::units::{Range, Unit, rounded};

const FIGURES: usize = 4;

pub struct Unknown {
    pub path: Path,
    pub range: Range,
    origin: Origin,
}

impl Unknown {
    /// Reads the `PATH=A..B` after `--vary`.
    pub fn parse(text: &str) -> Result<Unknown, Error> {
        let Override { path, value } = Override::parse("--vary", text)?;
        let refuse = |problem: Problem| problem.at(format!("--vary {text}"));
        let range = range_at(&path, &value.plain()).map_err(refuse)?;
        if range.step.is_some() || range.low == range.high {
            return Err(refuse(Problem::new(
                "`fit` takes a range with two ends and no step",
                "write it like 2ms..20ms",
            )));
        }
        if ["duration", "seed", "step", "grain"].iter().any(|key| path.parts() == [*key]) {
            return Err(refuse(Problem::new(
                "this setting is about the run, and not the pipeline, so it cannot be fitted",
                "give it with --set",
            )));
        }
        Ok(Unknown { path, range, origin: value.origin })
    }

    pub fn is_whole(&self) -> bool {
        self.range.unit == Unit::Count && takes_whole_numbers(&self.path)
    }

    /// The value at `place`, in the unit that the user typed.
    /// The scale is logarithmic, unless the range starts at 0.
    pub fn at(&self, place: f64) -> f64 {
        let Range { low, high, .. } = self.range;
        let place = place.clamp(0.0, 1.0);
        let value = if low > 0.0 { low * (high / low).powf(place) } else { high * place };
        if self.is_whole() { value.round() } else { rounded(value, FIGURES) }
    }

    /// The exact place of the rounded value at `place`. The two places differ most for whole numbers.
    pub fn snapped(&self, place: f64) -> f64 {
        let Range { low, high, .. } = self.range;
        let value = self.at(place);
        if low > 0.0 { (value / low).ln() / (high / low).ln() } else { value / high }
    }

    /// Whether the place `low` gives the range's lowest value, and whether `high` gives its highest.
    pub fn is_open(&self, low: f64, high: f64) -> (bool, bool) {
        (self.at(low) == self.at(0.0), self.at(high) == self.at(1.0))
    }

    /// The value at `place` in seconds, in bytes, or per second.
    pub fn quantity_at(&self, place: f64) -> f64 {
        rounded(self.at(place) * self.range.factor, 12)
    }

    pub fn set_to(&self, place: f64) -> Override {
        Override {
            path: self.path.clone(),
            value: Node::typed(&self.range.text(self.at(place)), &self.origin),
        }
    }

    /// A small move from `place`, away from the nearer end of the range. The move changes the value by enough
    /// to show in lag, which moves a whole commit at a time.
    pub fn nudge(&self, place: f64) -> f64 {
        const LEAST_CHANGE: f64 = 0.03;
        let direction = if place > 0.5 { -1.0 } else { 1.0 };
        let value = self.at(place);
        let shows = |size: &f64| (self.at(place + size) - value).abs() > LEAST_CHANGE * value;
        let mut moves = [0.01, 0.03, 0.1, 0.3].map(|size| size * direction).into_iter();
        moves.find(shows).unwrap_or(0.5 * direction)
    }
}
