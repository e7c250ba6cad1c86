//! Compares what a real group is doing with a scenario's forecast for the same wall-clock time.

mod forecast;
pub mod render;

use self::forecast::Forecast;
use crate::error::{Error, Problem};
use crate::import::{Condition, SLOWED, Source, State};
use crate::scenario::{BASELINE, Scenario};
use crate::series::Start;

/// Real lag may differ from the forecast by this share of the forecast's change in lag so far. The real trend
/// may differ by this share of the forecast's trend.
const TOLERANCE: f64 = 0.2;
/// The noise in measured lag allows for at least this many seconds between a member's commits.
const LEAST_COMMIT_INTERVAL: f64 = 5.0;
/// A last snapshot more than this many seconds after the end of the forecast is treated as a mistake.
const LATEST: f64 = 2.0 * 86_400.0;

pub struct Verification {
    pub forecast: Forecast,
    /// The baseline's forecast, if a variant is verified.
    pub without: Option<Forecast>,
    pub seen: Condition,
    /// Measured lag, by seconds from the start of the run. The last point is now.
    pub points: Vec<(f64, f64)>,
    pub now: f64,
    /// The moment since which the measured trend holds.
    since: Option<f64>,
    pub notes: Vec<String>,
}

impl Verification {
    pub fn of(scenario: &Scenario, source: &Source) -> Result<Verification, Error> {
        let settings = &scenario.settings;
        let place = &scenario.document.file;
        if let Some(question) = scenario.open_question() {
            return Err(Problem::new(
                "the scenario gives no forecast to verify",
                question.request(),
            )
            .at(place));
        }
        let Some(clock) = &settings.starts_at else {
            let fix = "give the time at which the forecast begins, as in --set 'starts_at=2026-11-27 09:00 UTC'";
            return Err(Problem::new(
                "the scenario has no `starts_at`, so the snapshots' times cannot be matched to its forecast",
                fix,
            )
            .at(place));
        };
        let (group, seen) = source.condition_in(settings)?;
        let duration = settings.duration.seconds();
        let start = Start::among(&seen.lag_over_time, source.stamp(), Some(clock), duration);
        let mut points: Vec<_> =
            seen.lag_over_time.iter().map(|&(time, lag)| (time - start.at, lag)).collect();
        let now = points.last().map_or(0.0, |point| point.0);
        if now <= 0.0 || now > duration + LATEST {
            let what = format!(
                "the last snapshot is from {}, and the forecast begins at {}",
                clock.at(now),
                clock.text
            );
            return Err(source.error(Problem::new(
                what,
                "take new snapshots, or check the date and the time zone of `starts_at`",
            )));
        }
        points.retain(|point| point.0 >= 0.0);
        let baseline = (scenario.variant != BASELINE).then(|| scenario.variant(BASELINE));
        let zone = start.assumes_the_zone.then(|| Start::ASSUMED_ZONE.to_owned());
        Ok(Verification {
            forecast: Forecast::of(scenario, group, now)?,
            // A variant may add the group that is verified.
            without: baseline.and_then(|baseline| {
                Forecast::of_the_group_named(&baseline.ok()?, &settings.group[group].name, now)
            }),
            since: seen.since.map(|since| (since - start.at).max(0.0)).filter(|&since| since < now),
            notes: zone.into_iter().chain(source.notes().cloned()).collect(),
            seen,
            points,
            now,
        })
    }

    pub fn expected(&self) -> f64 {
        self.forecast.lag_at(self.now)
    }

    pub fn is_on_track(&self) -> bool {
        let has_caught_up = self.seen.state == State::Ok;
        has_caught_up
            || !self.has_more_lag()
                && !self.has_a_worse_trend()
                && !self.has_a_straggler()
                && self.is_applied() != Some(false)
    }

    pub fn has_more_lag(&self) -> bool {
        self.seen.lag > self.expected() + self.allowance()
    }

    pub fn has_less_lag(&self) -> bool {
        self.seen.lag < self.expected() - self.allowance()
    }

    /// How fast the forecast's lag changes over the stretch in which the real trend was measured.
    pub fn expected_trend(&self) -> Option<f64> {
        Some(self.forecast.trend(self.since?, self.now))
    }

    pub fn has_a_worse_trend(&self) -> bool {
        let is_worse = |((expected, seen), since): ((f64, f64), f64)| {
            seen > expected + TOLERANCE * expected.abs() + self.noise() / (self.now - since)
        };
        self.expected_trend().zip(self.seen.trend).zip(self.since).is_some_and(is_worse)
    }

    /// Whether some real pod will not catch up, though all do in the forecast.
    /// The group's total lag can hide that.
    pub fn has_a_straggler(&self) -> bool {
        let is_on_its_way = self.expected_trend().is_some_and(|trend| trend < 0.0)
            || self.expected() <= self.noise();
        self.seen.state.is_trouble()
            && is_on_its_way
            && self.forecast.drained_at().is_some()
            && !self.forecast.has_events_after(self.since.unwrap_or(self.now))
    }

    /// The number of members that the baseline and the variant each have now, if the two numbers differ.
    pub fn scaling(&self) -> Option<(u64, u64)> {
        // Kafka's table leaves out the members that have no partition.
        let shown =
            |members: u64| members.min(self.seen.partitions.max(self.seen.members.unwrap_or(0)));
        let before = self.without.as_ref()?.members_at(self.now);
        let [before, after] = [before, self.forecast.members_at(self.now)].map(shown);
        (before != after).then_some((before, after))
    }

    /// Whether the snapshots show that the variant's remedy is applied. None if the baseline is verified, or
    /// if the snapshots cannot tell the variant from the baseline.
    pub fn is_applied(&self) -> Option<bool> {
        let without = self.without.as_ref()?;
        let nearer =
            |seen: f64, with: f64, without: f64| (seen - with).abs() < (seen - without).abs();
        if let Some(((before, after), members)) = self.scaling().zip(self.seen.members) {
            return Some(if after > before { members >= after } else { members <= after });
        }
        if let Some((seen, since)) = self.seen.trend.zip(self.since) {
            let [with, without] =
                [&self.forecast, without].map(|forecast| forecast.trend(since, self.now));
            if (with - without).abs() * (self.now - since) > 2.0 * self.noise() {
                return Some(self.seen.state == State::Ok || nearer(seen, with, without));
            }
        }
        let [with, without] = [self.expected(), without.lag_at(self.now)];
        ((with - without).abs() > 2.0 * self.noise()).then(|| nearer(self.seen.lag, with, without))
    }

    /// A busy member's pace in the forecast. Of the paces with and without the remedy, the lower is taken.
    pub fn expected_pace(&self) -> Option<f64> {
        [&self.forecast]
            .into_iter()
            .chain(&self.without)
            .filter_map(Forecast::pace)
            .reduce(f64::min)
    }

    pub fn has_slowed(&self) -> bool {
        self.seen
            .pace
            .zip(self.expected_pace())
            .is_some_and(|(seen, expected)| seen < SLOWED * expected)
    }

    /// The seconds until lag is gone, at the measured rates. One snapshot shows no rates, so a group that is
    /// on track then gets the forecast's time.
    pub fn drains_in(&self) -> Option<f64> {
        let forecast = self.forecast.drained_at().map(|at| (at - self.now).max(0.0));
        self.seen
            .drains_in
            .or(forecast.filter(|_| self.seen.state == State::Unknown && self.is_on_track()))
    }

    fn allowance(&self) -> f64 {
        self.noise() + TOLERANCE * self.forecast.distance_moved(self.now)
    }

    /// The noise in measured lag, in messages. Each member's lag is off by up to the member's work between
    /// two timed commits, and the members' errors partly cancel.
    fn noise(&self) -> f64 {
        let step = self.forecast.commit_interval().max(LEAST_COMMIT_INTERVAL)
            * self.expected_pace().unwrap_or(0.0).clamp(10.0, 1_000.0);
        (self.forecast.members_at(self.now).max(1) as f64).sqrt() * step
    }
}
