//! An expression as a tree, and its value.

use crate::scenario::measure::{Nature, Reading};
use crate::units::Time;

/// An expression. A condition evaluates to 1 or 0, a moment that never came is infinite, and any other absent
/// value is NaN.
#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Number(f64),
    Read(Reading),
    /// A reading's change per second over the window, written `rate(...)`.
    Trend(Reading, Time),
    Binary(Operator, Box<Expr>, Box<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Or,
    And,
    Less,
    AtMost,
    Equal,
    Unequal,
    AtLeast,
    Greater,
    Plus,
    Minus,
    Times,
    Over,
}

/// Where an expression gets its values.
pub trait Values {
    fn value(&self, reading: &Reading) -> Option<f64>;

    fn trend(&self, _reading: &Reading, _window: Time) -> Option<f64> {
        None
    }
}

impl Default for Expr {
    fn default() -> Expr {
        Expr::Number(0.0)
    }
}

impl Expr {
    pub fn is_negation(&self) -> bool {
        matches!(self, Expr::Binary(Operator::Minus, left, _) if matches!(**left, Expr::Number(0.0)))
    }

    pub fn eval(&self, values: &dyn Values) -> f64 {
        let (operator, left, right) = match self {
            Expr::Number(number) => return *number,
            Expr::Read(reading) => {
                let is_moment = reading.probe.measure.nature() == Nature::Moment;
                return values.value(reading).unwrap_or(if is_moment {
                    f64::INFINITY
                } else {
                    f64::NAN
                });
            }
            Expr::Trend(reading, window) => {
                return values.trend(reading, *window).unwrap_or(f64::NAN);
            }
            Expr::Binary(operator, left, right) => {
                (operator, left.eval(values), right.eval(values))
            }
        };
        let holds = match operator {
            Operator::Plus => return left + right,
            Operator::Minus => return left - right,
            Operator::Times => return left * right,
            Operator::Over => return left / right,
            _ if left.is_nan() || right.is_nan() => false,
            Operator::Or => left + right > 0.0,
            Operator::And => left * right > 0.0,
            Operator::Less => left < right,
            Operator::AtMost => left <= right,
            Operator::Equal => left == right,
            Operator::Unequal => left != right,
            Operator::AtLeast => left >= right,
            Operator::Greater => left > right,
        };
        f64::from(u8::from(holds))
    }

    /// Whether a condition already fails because a peak is too high. A peak never falls, so the failure is
    /// final.
    pub fn has_peaked_too_high(&self, so_far: &dyn Values) -> bool {
        match self {
            Expr::Binary(Operator::And, left, right) => {
                left.has_peaked_too_high(so_far) || right.has_peaked_too_high(so_far)
            }
            Expr::Binary(Operator::Less | Operator::AtMost, left, right) => {
                match (&**left, &**right) {
                    (Expr::Read(reading), Expr::Number(bound)) if reading.is_a_peak() => {
                        so_far.value(reading).is_some_and(|peak| peak > *bound)
                    }
                    _ => false,
                }
            }
            _ => false,
        }
    }

    /// The expression's readings from left to right, each with its window if it is a trend.
    pub fn inputs(&self) -> Vec<(&Reading, Option<Time>)> {
        match self {
            Expr::Number(_) => Vec::new(),
            Expr::Read(reading) => vec![(reading, None)],
            Expr::Trend(reading, window) => vec![(reading, Some(*window))],
            Expr::Binary(_, left, right) => [left.inputs(), right.inputs()].concat(),
        }
    }

    /// The parts of a condition that `and` and `or` join.
    pub fn comparisons(&self) -> Vec<&Expr> {
        match self {
            Expr::Binary(Operator::And | Operator::Or, left, right) => {
                [left.comparisons(), right.comparisons()].concat()
            }
            other => vec![other],
        }
    }

    /// A copy of the expression in which `other` may replace each plain reading. `None` keeps the reading.
    pub fn with_readings(&self, other: &dyn Fn(&Reading) -> Option<Reading>) -> Expr {
        match self {
            Expr::Read(reading) => Expr::Read(other(reading).unwrap_or_else(|| reading.clone())),
            Expr::Binary(operator, left, right) => Expr::Binary(
                *operator,
                left.with_readings(other).into(),
                right.with_readings(other).into(),
            ),
            Expr::Number(_) | Expr::Trend(..) => self.clone(),
        }
    }

    /// The measured side of the comparison that decides a condition. In `a and b`, the first failing
    /// comparison decides; in `a or b`, the first that holds.
    pub fn subject(&self, values: &dyn Values) -> &Expr {
        match self {
            Expr::Binary(Operator::And | Operator::Or, left, right) => {
                let is_right = left.eval(values) != self.eval(values);
                if is_right { right.subject(values) } else { left.subject(values) }
            }
            Expr::Binary(_, left, right) if left.inputs().is_empty() => right,
            Expr::Binary(_, left, _) => left,
            other => other,
        }
    }
}
