//! Where a run starts among the times of a file's rows.

use super::Sheet;
use super::clock::{self, Stamp};
use super::points::Series;
use crate::units::WallClock;

const DAY: f64 = 86_400.0;
/// Plain numbers of seconds from `SINCE_1970` up are epoch times. From `SINCE_1900` up, they count from 1900,
/// as spreadsheets do.
const SINCE_1970: f64 = 1e9;
const SINCE_1900: f64 = 3.1e9;
const FROM_1900_TO_1970: f64 = 25_569.0 * DAY;

/// The start of a run, on the scale of a series' times.
pub struct Start {
    pub at: f64,
    /// Whether `starts_at` was taken to be in the rows' time zone, because only the rows name a zone.
    pub assumes_the_zone: bool,
}

/// The time of a file's first row.
struct FirstRow {
    /// The row's time on the series' scale. `on_the_wall` is the same moment as the file's clock shows it.
    time: f64,
    on_the_wall: f64,
    /// How many seconds the file's clock is ahead of UTC, if the file says so.
    offset: Option<f64>,
    has_date: bool,
}

impl Start {
    pub const ASSUMED_ZONE: &str = "`starts_at` names no time zone, so it is taken to be in the zone of the measured rows, which is UTC for epoch numbers. If that is wrong, end `starts_at` with its offset, such as +01:00.";

    /// Finds the start of the run in a series. Plain seconds count from the start of the run. Dates, times of
    /// day and epoch numbers are placed by the run's `clock`. With no `clock`, the run starts at the first
    /// row.
    pub fn in_series(
        sheet: &Sheet,
        series: &Series,
        clock: Option<&WallClock>,
        duration: f64,
    ) -> Start {
        let text = sheet.earliest_time_as_written().unwrap_or_default();
        let first = series.points.first().map_or(0.0, |point| point.0);
        let first = clock::stamp(&text)
            .and_then(|stamp| FirstRow::of(stamp, clock::offset_from_utc(&text), first));
        Start::after(first, &series.points, clock, duration)
    }

    /// Like `in_series`, for `points` from any source. `like` shows how their times were written, and `None`
    /// stands for plain numbers.
    pub fn among(
        points: &[(f64, f64)],
        like: Option<Stamp>,
        clock: Option<&WallClock>,
        duration: f64,
    ) -> Start {
        let first = points.first().map_or(0.0, |point| point.0);
        Start::after(
            FirstRow::of(like.unwrap_or(Stamp::Number(first)), None, first),
            points,
            clock,
            duration,
        )
    }

    fn after(
        first: Option<FirstRow>,
        points: &[(f64, f64)],
        clock: Option<&WallClock>,
        duration: f64,
    ) -> Start {
        let time = points.first().map_or(0.0, |point| point.0);
        match (first, clock) {
            (Some(first), Some(clock)) => first.start_by(clock, points, duration),
            (None, _) if time <= duration => Start { at: 0.0, assumes_the_zone: false },
            _ => Start { at: time, assumes_the_zone: false },
        }
    }
}

impl FirstRow {
    /// Returns `None` if the times count from an unknown start. `named` is the offset from UTC that a bare
    /// time of day names, if any.
    fn of(stamp: Stamp, named: Option<f64>, time: f64) -> Option<FirstRow> {
        let (ahead, offset, has_date) = match stamp {
            Stamp::Date { ahead, is_sure, has_offset, .. } => {
                (ahead, has_offset.then_some(ahead), is_sure)
            }
            Stamp::Clock(_) => (named.unwrap_or(0.0), named, false),
            _ if time >= SINCE_1900 => (-FROM_1900_TO_1970, None, true),
            _ if time >= SINCE_1970 => (0.0, Some(0.0), true),
            _ => return None,
        };
        Some(FirstRow { time, on_the_wall: time + ahead, offset, has_date })
    }

    fn start_by(&self, clock: &WallClock, points: &[(f64, f64)], duration: f64) -> Start {
        let own_offset = clock::offset_from_utc(&clock.text);
        let between_zones = self.offset.zip(own_offset).map_or(0.0, |(rows, run)| rows - run);
        let to_series = self.time - self.on_the_wall + between_zones;
        let at = match clock.seconds_since_1970() {
            Some(start) if self.has_date => start + to_series,
            _ => best_day(clock.seconds_into_the_day() + to_series, points, duration),
        };
        Start { at, assumes_the_zone: self.offset.is_some() && own_offset.is_none() }
    }
}

/// With no date to go by, the run starts on the day that puts the most rows inside the run. The two
/// candidates are the last `time_of_day` before the first row, and the same time a day later.
fn best_day(time_of_day: f64, points: &[(f64, f64)], duration: f64) -> f64 {
    let first = points.first().map_or(0.0, |point| point.0);
    let before = first - (first - time_of_day).rem_euclid(DAY);
    let rows_in_run = |start: f64| {
        points.iter().filter(|point| (start..=start + duration).contains(&point.0)).count()
    };
    if rows_in_run(before + DAY) > rows_in_run(before) { before + DAY } else { before }
}
