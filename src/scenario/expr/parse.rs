//! Text to an [`Expr`], by precedence climbing. Units are checked on the way.

use super::formula::{Expr, Operator};
use crate::error::Problem;
use crate::scenario::measure::{Nature, Reading};
use crate::scenario::path::Path;
use crate::scenario::reader::Reader;
use crate::units::{self, Time, Unit};

/// Bounds the depth of recursion, here and in evaluation.
const MOST_TERMS: usize = 200;

/// Each operator with its precedence. Longer spellings come before their prefixes.
const OPERATORS: [(&str, Operator, u8); 12] = [
    ("or", Operator::Or, 1),
    ("and", Operator::And, 2),
    ("<=", Operator::AtMost, 3),
    (">=", Operator::AtLeast, 3),
    ("==", Operator::Equal, 3),
    ("!=", Operator::Unequal, 3),
    ("<", Operator::Less, 3),
    (">", Operator::Greater, 3),
    ("+", Operator::Plus, 4),
    ("-", Operator::Minus, 4),
    ("*", Operator::Times, 5),
    ("/", Operator::Over, 5),
];

#[derive(Clone, Copy, PartialEq)]
enum Type {
    Truth,
    /// A quantity's dimension, as the exponents of time and of bytes: a rate is `Amount(-1, 0)`.
    Amount(i16, i16),
    /// A bare 0, which suits any unit.
    Zero,
}

const UNITS: [(Unit, Type); 5] = [
    (Unit::Count, Type::Amount(0, 0)),
    (Unit::Time, Type::Amount(1, 0)),
    (Unit::Rate, Type::Amount(-1, 0)),
    (Unit::Size, Type::Amount(0, 1)),
    (Unit::SizeRate, Type::Amount(-1, 1)),
];

impl Type {
    fn of(unit: Unit) -> Type {
        UNITS.iter().find(|entry| entry.0 == unit).map_or(Type::Amount(0, 0), |entry| entry.1)
    }

    fn unit(self) -> Unit {
        UNITS.iter().find(|entry| entry.1 == self).map_or(Unit::Count, |entry| entry.0)
    }

    fn product(self, other: Type, sign: i16) -> Type {
        match (self, other) {
            (Type::Amount(a, b), Type::Amount(c, d)) => Type::Amount(a + sign * c, b + sign * d),
            _ => Type::Zero,
        }
    }
}

pub fn parse_condition(text: &str, is_live: bool, reader: &Reader<'_>) -> Result<Expr, Problem> {
    match parse(text, is_live, reader)? {
        (expr, Type::Truth) => Ok(expr),
        _ => Err(Problem::new(
            format!("`{text}` is not a condition"),
            "compare it with something, as in `... < 100k`",
        )),
    }
}

/// Parses a numeric expression over the results of a finished run. Returns the expression and its unit.
pub fn parse_number(text: &str, reader: &Reader<'_>) -> Result<(Expr, Unit), Problem> {
    match parse(text, false, reader)? {
        (_, Type::Truth) => {
            Err(Problem::new(format!("`{text}` is not a number"), "leave out the comparison"))
        }
        (expr, amount) => Ok((expr, amount.unit())),
    }
}

/// The unit to show an amount in. Products and ratios are shown as plain numbers.
pub fn unit_of(expr: &Expr) -> Unit {
    match expr {
        Expr::Read(reading) => reading.unit,
        Expr::Binary(Operator::Plus | Operator::Minus, ..) => {
            expr.inputs().first().map_or(Unit::Count, |(reading, _)| reading.unit)
        }
        _ => Unit::Count,
    }
}

fn parse(text: &str, is_live: bool, reader: &Reader<'_>) -> Result<(Expr, Type), Problem> {
    let mut parser = Parser { rest: text, is_live, reader, terms: 0 };
    let parsed = parser.expression(1)?;
    if parser.rest.trim().is_empty() {
        Ok(parsed)
    } else {
        Err(parser.stuck("an operator: <, <=, ==, !=, >=, >, +, -, *, /, and, or"))
    }
}

struct Parser<'a> {
    rest: &'a str,
    is_live: bool,
    reader: &'a Reader<'a>,
    terms: usize,
}

impl<'a> Parser<'a> {
    fn expression(&mut self, least: u8) -> Result<(Expr, Type), Problem> {
        let (mut left, mut left_type) = self.term()?;
        while let Some(&(symbol, operator, rank)) =
            OPERATORS.iter().find(|(symbol, _, rank)| *rank >= least && self.eat(symbol))
        {
            let (right, right_type) = self.expression(rank + 1)?;
            left_type = combine(symbol, rank, left_type, right_type)?;
            left = Expr::Binary(operator, Box::new(left), Box::new(right));
        }
        Ok((left, left_type))
    }

    fn term(&mut self) -> Result<(Expr, Type), Problem> {
        self.terms += 1;
        if self.terms > MOST_TERMS {
            return Err(Problem::new(
                format!("the expression has more than {MOST_TERMS} terms"),
                "split it into shorter expressions",
            ));
        }
        if self.eat("(") {
            let inner = self.expression(1)?;
            self.expect(")")?;
            Ok(inner)
        } else if self.eat("-") {
            let (inner, kind) = self.term()?;
            let kind = combine("-", 4, Type::Zero, kind)?;
            Ok((Expr::Binary(Operator::Minus, Box::default(), Box::new(inner)), kind))
        } else if self.eat("never") {
            Ok((Expr::Number(f64::INFINITY), Type::of(Unit::Time)))
        } else if self.eat("rate") {
            self.trend()
        } else if let Some(time_of_day) = self.time_of_day() {
            let moment = self.reader.deadline_on_the_clock(time_of_day)?;
            Ok((Expr::Number(moment.seconds()), Type::of(Unit::Time)))
        } else if self.rest.starts_with(|letter: char| letter.is_ascii_digit() || letter == '.') {
            let (value, unit) = self.quantity()?;
            let is_zero = value == 0.0 && unit == Unit::Count;
            Ok((Expr::Number(value), if is_zero { Type::Zero } else { Type::of(unit) }))
        } else {
            let reading = self.reading()?;
            let kind = Type::of(reading.unit);
            Ok((Expr::Read(reading), kind))
        }
    }

    /// Takes a time of day such as `03:20`, if the text begins with one.
    fn time_of_day(&mut self) -> Option<&'a str> {
        let is_past_it = |letter: char| !letter.is_ascii_digit() && letter != ':';
        let (time, rest) =
            self.rest.split_at(self.rest.find(is_past_it).unwrap_or(self.rest.len()));
        time.contains(':').then(|| {
            self.rest = rest;
            time
        })
    }

    fn trend(&mut self) -> Result<(Expr, Type), Problem> {
        if !self.is_live {
            return Err(Problem::new(
                "`rate(...)` works only in `when`",
                "put the condition in an event's `when`, and check `event.NAME.at`",
            ));
        }
        self.expect("(")?;
        let reading = self.reading()?;
        self.expect(",")?;
        let (seconds, unit) = self.quantity()?;
        self.expect(")")?;
        if unit != Unit::Time || seconds < 1e-3 || reading.probe.measure.nature() == Nature::Moment
        {
            return Err(Problem::new(
                "`rate` takes a gauge or a counter, and a time",
                "write rate(group.G.lag, 1m)",
            ));
        }
        let kind = Type::of(reading.unit).product(Type::of(Unit::Time), -1);
        Ok((Expr::Trend(reading, Time::from_seconds(seconds)), kind))
    }

    fn reading(&mut self) -> Result<Reading, Problem> {
        let (path, rest) = Path::split(self.rest.trim_start())
            .ok_or_else(|| self.stuck("a path or a quantity"))?;
        self.rest = rest;
        Reading::resolve(path, self.is_live, self.reader)
    }

    /// Takes the longest quantity that the text begins with. So `100/s` is one quantity, and `100/4` is a
    /// division.
    fn quantity(&mut self) -> Result<(f64, Unit), Problem> {
        let text = self.rest.trim_start();
        let is_edge = |end: &usize| {
            text.is_char_boundary(*end)
                && !text[*end..].starts_with(|c: char| c.is_alphanumeric() || c == '.')
        };
        let mut ends = (1..=text.len().min(40)).rev().filter(is_edge);
        let found = ends.find_map(|end| Some((units::parse_any(&text[..end])?, end)));
        let (quantity, end) =
            found.ok_or_else(|| self.stuck("a quantity such as 100k, 30m or 500/s"))?;
        self.rest = &text[end..];
        Ok(quantity)
    }

    fn eat(&mut self, symbol: &str) -> bool {
        self.rest = self.rest.trim_start();
        let is_word = symbol.starts_with(char::is_alphabetic);
        let begins =
            self.rest.get(..symbol.len()).is_some_and(|head| head.eq_ignore_ascii_case(symbol));
        let found =
            begins && !(is_word && self.rest[symbol.len()..].starts_with(char::is_alphanumeric));
        if found {
            self.rest = &self.rest[symbol.len()..];
        }
        found
    }

    fn expect(&mut self, symbol: &str) -> Result<(), Problem> {
        if self.eat(symbol) { Ok(()) } else { Err(self.stuck(&format!("`{symbol}`"))) }
    }

    fn stuck(&self, wanted: &str) -> Problem {
        let what = match self.rest.trim() {
            "" => "the expression ends too soon".to_owned(),
            rest => format!("cannot read the expression from `{rest}` on"),
        };
        Problem::new(what, format!("write {wanted} there"))
    }
}

fn combine(symbol: &str, rank: u8, left: Type, right: Type) -> Result<Type, Problem> {
    let truths = [left, right].iter().filter(|kind| **kind == Type::Truth).count();
    match rank {
        1 | 2 if truths == 2 => Ok(Type::Truth),
        1 | 2 => Err(Problem::new(
            format!("`{symbol}` joins conditions, not numbers"),
            "put a comparison on each side",
        )),
        _ if truths > 0 => Err(Problem::new(
            format!("`{symbol}` takes numbers, not conditions"),
            "join comparisons with `and`",
        )),
        5 => Ok(left.product(right, if symbol == "*" { 1 } else { -1 })),
        _ if left != right && left != Type::Zero && right != Type::Zero => {
            let left = left.unit();
            let right = right.unit();
            let like = left.examples().replace('"', "");
            Err(Problem::new(
                format!(
                    "`{symbol}` has {} on its left and {} on its right",
                    left.noun(),
                    right.noun()
                ),
                format!("give both the same kind of unit, such as {like}"),
            ))
        }
        3 => Ok(Type::Truth),
        _ => Ok(if left == Type::Zero { right } else { left }),
    }
}
