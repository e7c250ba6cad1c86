//! The time of day at which a run starts, so that its moments read as clock times.

use jiff::SignedDuration;
use jiff::civil::{self, DateTime};

use crate::error::Problem;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct WallClock {
    start: DateTime,
    has_date: bool,
    /// `starts_at` as written, with any zone. Clock times are shown in that zone, and ignore summer time.
    pub text: String,
}

impl WallClock {
    pub fn parse(text: &str) -> Result<WallClock, Problem> {
        let text = text.trim();
        let without_zone =
            text.trim_end_matches(|letter: char| letter.is_ascii_uppercase()).trim_end();
        let is_twelve_hour = text.ends_with("AM") || text.ends_with("PM");
        let dated = without_zone.parse::<DateTime>().map(|start| (start, true));
        let undated = || {
            parse_time_of_day(without_zone)
                .map(|time| (civil::date(2000, 1, 1).to_datetime(time), false))
        };
        match dated.or_else(|_| undated()) {
            Ok((start, has_date)) if !is_twelve_hour => {
                Ok(WallClock { start, has_date, text: text.to_owned() })
            }
            _ => Err(Problem::new(
                format!("`{text}` is not a time of day"),
                r#"write it on the 24-hour clock, like "09:00" or "2026-11-27 09:00 UTC""#,
            )),
        }
    }

    /// How many seconds after midnight the run starts.
    pub fn seconds_into_the_day(&self) -> f64 {
        self.start.time().duration_since(civil::Time::midnight()).as_secs_f64()
    }

    /// The seconds from 1970 to the start of the run, ignoring the zone. `None` if `starts_at` has no date.
    pub fn seconds_since_1970(&self) -> Option<f64> {
        let epoch = civil::date(1970, 1, 1).at(0, 0, 0, 0);
        self.has_date.then(|| self.start.duration_since(epoch).as_secs_f64())
    }

    /// The seconds until the clock first shows this time of day, such as `18:00`.
    pub fn seconds_until(&self, time_of_day: &str) -> Option<f64> {
        let time = parse_time_of_day(time_of_day.trim()).ok()?;
        Some(time.duration_since(self.start.time()).as_secs_f64().rem_euclid(86_400.0))
    }

    /// Formats the moment `seconds` into the run as a clock time, with its day if that is not the run's first
    /// day.
    pub fn at(&self, seconds: f64) -> String {
        let moment = self.start.saturating_add(SignedDuration::from_secs(seconds.round() as i64));
        let time = moment.strftime(if moment.second() == 0 { "%H:%M" } else { "%H:%M:%S" });
        match moment.date().duration_since(self.start.date()).as_hours() / 24 {
            0 => time.to_string(),
            _ if self.has_date => format!("{} {time}", moment.strftime("%b %-d")),
            days => format!("{time} on day {}", days + 1),
        }
    }
}

/// Reads `09:00`, and also `9:00`.
fn parse_time_of_day(text: &str) -> Result<civil::Time, jiff::Error> {
    let has_one_digit_hour = text.find(':') == Some(1);
    let padding = if has_one_digit_hour { "0" } else { "" };
    format!("{padding}{text}").parse()
}
