//! Which stretch to read from Prometheus.

use std::path::Path;

use super::History;
use crate::cli::folder::write_whole;
use crate::cli::progress::Progress;
use crate::error::{Error, Problem};
use crate::live::now;
use crate::live::prometheus::{Prometheus, Range};
use crate::series::{self, Stamp};

/// The default step, in seconds. A step under the scrape interval would repeat points, and few exporters are
/// scraped less often than this.
const STEP: f64 = 60.0;

pub fn record(
    flags: &History,
    group: Option<&str>,
    step: Option<f64>,
    file: &Path,
) -> Result<(), Error> {
    let to = flags
        .to
        .as_deref()
        .map_or(Ok(now()), |text| moment(text, now()))
        .map_err(|problem| problem.at("--to"))?;
    let from = moment(flags.from.as_deref().unwrap_or("15m"), to)
        .map_err(|problem| problem.at("--from"))?;
    let step = step.unwrap_or(STEP).ceil() as u64;
    let steps = (to as u64).saturating_sub(from as u64) / step;
    if steps == 0 {
        return Err(Problem::new(
            "the period from --from to --to has no room for two points",
            "make --from earlier than --to by more than the --interval",
        )
        .at("--from"));
    }
    let range = Range { from: to as u64 - steps * step, to: to as u64, step };
    let (bar, mut answers) = (Progress::counter("answers"), 1..);
    let url = flags.prometheus.as_deref().unwrap_or_default();
    let text = Prometheus::at(url).and_then(|server| {
        server.read(&range, group, &mut || bar.set(answers.next().unwrap_or(0)))
    });
    write_whole(file, text.map_err(|problem| problem.at("--prometheus"))?.as_bytes())
}

/// Parses a date with its zone, or a length of time back from `before`. Returns seconds since 1970.
fn moment(text: &str, before: f64) -> Result<f64, Problem> {
    let seconds = match series::stamp(text.trim_end_matches(" ago")) {
        Some(Stamp::Seconds(seconds)) => Some(before - seconds.abs()),
        Some(date @ Stamp::Date { has_offset: true, is_sure: true, .. }) => date.seconds(false),
        _ => None,
    };
    seconds.ok_or_else(|| {
        Problem::new(
            format!("`{text}` is neither a length of time nor a date with its zone"),
            "write it like 6h, \"2026-12-28 21:00 UTC\" or 2026-12-28T22:00+01:00",
        )
    })
}
