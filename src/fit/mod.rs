//! The values of a few settings that best explain measured lag.

pub mod file;
mod misfit;
mod ranges;
pub mod render;
mod search;
mod unknown;

use self::misfit::Misfit;
use self::ranges::Span;
use self::unknown::Unknown;
use crate::engine::Detail;
use crate::error::{Error, Problem};
use crate::report::{FinishedRun, ObservedLag};
use crate::scenario::Scenario;

const MOST_UNKNOWNS: usize = 4;
/// The fit uses the first rows of measured lag, up to this share of the area under the curve.
/// The rest test it.
const FITTED_SHARE: f64 = 0.7;
/// A fit counts as good as the best fit if its error is at most `AS_GOOD` times the best error, plus a
/// margin. The margin is `SHARE_OF_PEAK` of the peak lag, or the noise of random arrivals if that is larger.
const AS_GOOD: f64 = 1.25;
const SHARE_OF_PEAK: f64 = 0.005;
/// A value is not determined if its range is wider than this share of its best value.
const WIDE: f64 = 0.5;

pub struct Fitted {
    pub values: Vec<Value>,
    /// A run of the full duration, with the fitted values.
    pub run: FinishedRun,
    /// The measured lag that was fitted on, and the rest.
    pub first: ObservedLag,
    pub rest: ObservedLag,
}

/// One fitted setting. Quantities are in seconds, in bytes, or per second.
pub struct Value {
    pub unknown: Unknown,
    pub best: f64,
    pub low: f64,
    pub high: f64,
    /// Whether equally good values reach the lower end, and the upper end, of the range that was searched.
    pub is_open: (bool, bool),
    is_confounded: bool,
}

impl Value {
    pub fn is_determined(&self) -> bool {
        self.is_open == (false, false)
            && !self.is_confounded
            && self.high - self.low <= WIDE * self.best
    }
}

/// Each item of `vary` is a `PATH=A..B`. `progress` is called with the number of runs so far.
pub fn fit(
    scenario: &Scenario,
    observed: &ObservedLag,
    vary: &[String],
    progress: &(dyn Fn(usize) + Sync),
) -> Result<Fitted, Error> {
    let unknowns = unknowns(vary, scenario)?;
    let (first, rest) = split(observed);
    let misfit = Misfit::new(scenario, &first, &unknowns, progress)?;
    let best = search::best(&misfit);
    let peak = first.points.iter().map(|point| point.1).fold(0.0, f64::max);
    let allowed = AS_GOOD * misfit.error(&best) + misfit.chance().max(SHARE_OF_PEAK * peak);
    let ranges = ranges::around(&best, allowed, &misfit);
    drop(misfit);
    let fitted =
        scenario.with(unknowns.iter().zip(&best).map(|(unknown, &place)| unknown.set_to(place)))?;
    let run = FinishedRun::of(&fitted, Detail::Full)?;
    let value = |((unknown, place), span): ((Unknown, f64), Span)| Value {
        best: unknown.quantity_at(place),
        low: unknown.quantity_at(span.low),
        high: unknown.quantity_at(span.high),
        is_open: unknown.is_open(span.low, span.high),
        is_confounded: span.is_confounded,
        unknown,
    };
    let values = unknowns.into_iter().zip(best).zip(ranges).map(value).collect();
    Ok(Fitted { values, run, first, rest })
}

fn unknowns(vary: &[String], scenario: &Scenario) -> Result<Vec<Unknown>, Error> {
    if vary.len() > MOST_UNKNOWNS {
        let what = format!("one curve of lag cannot determine more than {MOST_UNKNOWNS} settings");
        return Err(
            Problem::new(what, "vary fewer settings, and give the rest with --set").at("--vary")
        );
    }
    let unknowns = vary.iter().map(|text| Unknown::parse(text)).collect::<Result<Vec<_>, _>>()?;
    for (nth, unknown) in unknowns.iter().enumerate() {
        if unknowns[..nth].iter().any(|other| other.path == unknown.path) {
            return Err(Problem::new(
                format!("`{}` is varied twice", unknown.path),
                "give it one range",
            )
            .at("--vary"));
        }
        for end in [0.0, 1.0] {
            scenario.with([unknown.set_to(end)])?;
        }
    }
    Ok(unknowns)
}

/// Splits measured lag into the part to fit on and the part to test on. The split goes by the area under the
/// curve and not by time, so that quiet hours do not leave the whole incident on one side.
fn split(observed: &ObservedLag) -> (ObservedLag, ObservedLag) {
    let points = &observed.points;
    let mut left = FITTED_SHARE * points.iter().map(|point| point.1.max(0.0)).sum::<f64>();
    let before = points.iter().take_while(|point| {
        left -= point.1.max(0.0);
        left > 0.0
    });
    let (first, rest) = points.split_at((before.count() + 1).clamp(2, points.len()));
    (
        ObservedLag::whole(observed.group, first.to_vec()),
        ObservedLag::whole(observed.group, rest.to_vec()),
    )
}
