//! Traffic over time.

use std::f64::consts::TAU;
use std::sync::Arc;

use super::{Amount, PERIOD, RATE, SHARE, TIME};
use crate::scenario::files::hints;
use crate::scenario::form::{Form, Setting, of};
use crate::scenario::reader::Reader;
use crate::scenario::tree::Node;
use crate::units::{Time, Unit};

/// A rate or a number of users, as a function of the run's time.
#[derive(Clone, Debug, PartialEq)]
pub enum Curve {
    /// Points joined by straight lines. The curve is flat before the first point and after the last.
    Points(Arc<[(Time, f64)]>),
    Wave {
        mean: f64,
        swing: f64,
        period: Time,
    },
}

/// Messages a second.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rate(pub Curve);

/// How many closed-loop users there are.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Users(pub Curve);

impl Default for Curve {
    fn default() -> Curve {
        Curve::Points(Arc::new([(Time::ZERO, 0.0)]))
    }
}

impl Curve {
    /// The end of the slice of time that holds `now`, and the curve's mean over that slice.
    ///
    /// Slices are short where the curve moves. They do not depend on `step`, so neither does traffic.
    pub fn slice(&self, now: Time) -> (Time, f64) {
        let cut = |origin: Time, length: Time| {
            let width = Time((length.0 / 256).clamp(1_000, Time::secs(1).0));
            let end = (now + Time::TICK).next_beat(origin, width);
            (end - width, end)
        };
        match *self {
            Curve::Points(ref points) => {
                let next = points.partition_point(|(at, _)| *at <= now);
                let (from, low) = points[next.saturating_sub(1)];
                match points.get(next) {
                    None => (Time::NEVER, low),
                    Some(&(to, high)) if high == low => (to, low),
                    Some(&(to, high)) => {
                        let (start, end) = cut(from, to - from);
                        let end = end.min(to);
                        let middle = ((start - from).seconds() + (end - from).seconds()) / 2.0;
                        (end, low + (high - low) * middle / (to - from).seconds())
                    }
                }
            }
            Curve::Wave { mean, swing, period } => {
                let (start, end) = cut(Time::ZERO, period);
                let phase = TAU * (start.seconds() + end.seconds()) / 2.0 / period.seconds();
                (end, mean * (1.0 + swing * libm::sin(phase)))
            }
        }
    }

    pub fn peak(&self) -> f64 {
        match self {
            Curve::Points(points) => points.iter().map(|(_, level)| *level).fold(0.0, f64::max),
            Curve::Wave { mean, swing, .. } => mean * (1.0 + swing),
        }
    }

    /// The area under the slices between two moments, in level-seconds.
    pub fn area_between(&self, mut from: Time, to: Time) -> f64 {
        let mut total = 0.0;
        while from < to {
            let (end, level) = self.slice(from);
            total += level * (end.min(to) - from).seconds();
            from = end;
        }
        total
    }

    /// Roughly the area under the curve up to `end`, in level-seconds.
    pub fn area(&self, end: Time) -> f64 {
        match self {
            Curve::Wave { mean, .. } => mean * end.seconds(),
            Curve::Points(points) => {
                let held = [(Time::NEVER, points[points.len() - 1].1)];
                let mut before = (Time::ZERO, points[0].1);
                let parts = points.iter().chain(&held).map(|&(at, level)| {
                    let (from, low) = std::mem::replace(&mut before, (at.min(end), level));
                    (at.min(end) - from).seconds() * (low + level) / 2.0
                });
                parts.sum()
            }
        }
    }

    fn read(node: &Node, level: &Amount, reader: &mut Reader<'_>) -> Option<Curve> {
        if !node.is_list() {
            return Some(Curve::Points(Arc::new([(Time::ZERO, level.read(node, reader)?)])));
        }
        let suffix = level.0.suffix();
        let fix = format!(r#"write [["0s", "0{suffix}"], ["1m", "500{suffix}"]]"#);
        let mut points: Vec<(Time, f64)> = Vec::new();
        for point in node.items() {
            let [at, value] = point.items() else {
                return reader.fail(
                    point,
                    format!("{point} is not a pair of a time and a value"),
                    fix,
                );
            };
            let at = TIME.read(at, reader);
            let value = level.read(value, reader);
            if points.last().zip(at).is_some_and(|(last, at)| at < last.0) {
                return reader.fail(
                    point,
                    format!("{point} goes back in time"),
                    "put the points in order",
                );
            }
            points.extend(at.zip(value));
        }
        if node.items().is_empty() {
            return reader.fail(node, "the list is empty", fix);
        }
        (points.len() == node.items().len()).then(|| Curve::Points(points.into()))
    }
}

impl Setting for Rate {
    fn read(node: &Node, reader: &mut Reader<'_>) -> Option<Rate> {
        if !node.is_table() {
            return Curve::read(node, &RATE, reader).map(Rate);
        }
        let forms: [&[&str]; 2] =
            [&["mean", "swing", "period"], &["trace", "column", "per", "dates", "decimal"]];
        let fix = r#"write { mean = "1000/s", swing = "60%", period = "24h" } or { trace = "traffic.csv" }"#;
        if reader.form_of(node, &forms, fix)? == "mean" {
            let mean = RATE.required().take(node, "mean", reader);
            let swing = SHARE.required().take(node, "swing", reader);
            let period = PERIOD.required().take(node, "period", reader);
            return (period > Time::ZERO).then_some(Rate(Curve::Wave { mean, swing, period }));
        }
        let file = of::<String>().required().take(node, "trace", reader);
        let per = PERIOD.optional().take(node, "per", reader);
        let points = reader.files.trace(&file, &hints(node), per);
        reader.check(node, points).map(|points| Rate(Curve::Points(points)))
    }
}

impl Setting for Users {
    fn read(node: &Node, reader: &mut Reader<'_>) -> Option<Users> {
        Curve::read(node, &Amount(Unit::Count, 0.0, 1e6), reader).map(Users)
    }
}
