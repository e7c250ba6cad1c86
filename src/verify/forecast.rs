//! What one run says of one group, moment by moment.

use crate::engine::{Detail, EntryKind};
use crate::error::Error;
use crate::report::FinishedRun;
use crate::scenario::Scenario;
use crate::scenario::ids::GroupId;
use crate::scenario::measure::Measure;
use crate::scenario::settings::Commit;
use crate::trial::grain::{self, Purpose};
use crate::trial::runner::{self, unwatched};
use crate::units::write;

/// A run, and the group that is verified in it. Moments are in seconds from the start of the run.
pub struct Forecast {
    pub run: FinishedRun,
    pub group: GroupId,
}

impl Forecast {
    /// Runs the scenario, for longer than its `duration` if it would end before `now`.
    pub fn of(scenario: &Scenario, group: GroupId, now: f64) -> Result<Forecast, Error> {
        let longer = match now > scenario.settings.duration.seconds() {
            true => scenario.set("duration", &write::time((1.1 * now).ceil()))?,
            false => scenario.clone(),
        };
        let run = runner::run(
            &grain::suited_to(Purpose::Replay, &longer)?,
            Detail::Full,
            &mut unwatched,
        )?;
        Ok(Forecast { run, group })
    }

    pub fn of_the_group_named(scenario: &Scenario, name: &str, now: f64) -> Option<Forecast> {
        Forecast::of(scenario, scenario.settings.group.position(|group| group.name == name)?, now)
            .ok()
    }

    pub fn lag(&self) -> Vec<(f64, f64)> {
        self.run.over_time(&self.run.gauge(Measure::Lag.of(self.group)).rows)
    }

    pub fn lag_at(&self, moment: f64) -> f64 {
        self.run.reading_at(Measure::Lag.of(self.group), moment)
    }

    pub fn trend(&self, from: f64, to: f64) -> f64 {
        (self.lag_at(to) - self.lag_at(from)) / (to - from)
    }

    /// The largest difference between the lag at `moment` and any earlier lag in the run.
    pub fn distance_moved(&self, moment: f64) -> f64 {
        let now = self.lag_at(moment);
        self.lag()
            .iter()
            .take_while(|point| point.0 <= moment)
            .map(|point| (point.1 - now).abs())
            .fold(0.0, f64::max)
    }

    pub fn members_at(&self, moment: f64) -> u64 {
        self.run.reading_at(Measure::Consumers.of(self.group), moment).round() as u64
            * self.concurrency()
    }

    /// The messages that a member finishes in a second of work, over the whole run.
    pub fn pace(&self) -> Option<f64> {
        let count = |measure: Measure| self.run.count(measure.of(self.group));
        let busy = count(Measure::Utilisation)
            * count(Measure::ConsumerSeconds)
            * self.concurrency() as f64;
        (busy > 0.0).then(|| count(Measure::Processed) / busy)
    }

    pub fn drained_at(&self) -> Option<f64> {
        self.run.moment(Measure::DrainedAt.of(self.group))
    }

    pub fn has_events_after(&self, moment: f64) -> bool {
        let until = self.drained_at().unwrap_or(f64::INFINITY);
        self.run.outcome.journal.iter().any(|entry| {
            entry.kind == EntryKind::Event && (moment..until).contains(&entry.at.seconds())
        })
    }

    /// The seconds between the group's timed commits, or 0 if its commits are not timed.
    pub fn commit_interval(&self) -> f64 {
        match self.run.settings().group[self.group].commit {
            Commit::Every(interval) => interval.seconds(),
            Commit::Batch | Commit::Record => 0.0,
        }
    }

    fn concurrency(&self) -> u64 {
        self.run.settings().group[self.group].concurrency
    }
}
