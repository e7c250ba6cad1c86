//! Where a group's time went while it was behind, or in the whole run if it never was.

use super::course::Course;
use super::finished::FinishedRun;
use super::story::Story;
use crate::engine::{Held, Hold, Spent, ThreadTime};
use crate::scenario::ids::GroupId;
use crate::scenario::measure::Measure;
use crate::units::Time;

pub struct Measured {
    held: Vec<Held>,
    threads: ThreadTime,
    /// What the partitions waited for while most of the backlog built up. None if no one cause built up half
    /// of it, as with an initial backlog.
    pub onset: Option<Hold>,
    /// For a group that keeps up: the fetch wait or the linger, if that accounts for most of the latency.
    gathering: Option<Hold>,
}

impl Measured {
    /// Measures the episode that [`Story::worst`] chooses, or its last stretch if the episode has not ended.
    pub fn of(run: &FinishedRun, group: GroupId) -> Measured {
        let profile = &run.outcome.groups[group].profile;
        let Some(story) = Story::worst(run, group) else {
            let (held, threads) = profile.between(0.0, f64::INFINITY);
            return Measured { held, threads, onset: None, gathering: gathering(run, group) };
        };
        let began_at = story.episode.began_at.seconds();
        let course = Course::of(run, group);
        let (held, threads) = match story.drained_at {
            Some(drained_at) => profile.between(began_at, drained_at),
            None => profile.between(course.from, course.to),
        };
        let (growth, _) = profile.between(began_at, story.episode.peak_at.seconds());
        let onset = growth
            .into_iter()
            .max_by(|a, b| a.gained.total_cmp(&b.gained))
            .filter(|held| held.gained >= story.episode.peak as f64 / 2.0)
            .map(|held| held.hold);
        Measured { held, threads, onset, gathering: None }
    }

    /// What the messages waited longest for.
    pub fn main_hold(&self) -> Hold {
        let longest = self.held.iter().max_by(|a, b| a.waited.total_cmp(&b.waited));
        self.gathering.or(longest.map(|held| held.hold)).unwrap_or(Hold::Threads)
    }

    /// The share of the messages' waiting time that was spent on `hold`.
    pub fn share_waiting(&self, hold: Hold) -> f64 {
        let all: f64 = self.held.iter().map(|held| held.waited).sum();
        let own = self.held.iter().find(|held| held.hold == hold);
        own.map_or(0.0, |held| held.waited / all.max(f64::MIN_POSITIVE))
    }

    /// Whether `hold` built the backlog up, sets the latency, or accounts for over a tenth of the waiting.
    pub fn shows(&self, hold: Hold) -> bool {
        [self.onset, self.gathering].contains(&Some(hold)) || self.share_waiting(hold) > 0.1
    }

    /// What the threads did when they were not idle, with the share of each, the largest first.
    pub fn work(&self) -> Vec<(Spent, f64)> {
        let all = self.occupied_seconds();
        let mut shares: Vec<_> =
            self.threads.spent.iter().map(|&(what, seconds)| (what, seconds / all)).collect();
        shares.sort_by(|a, b| b.1.total_cmp(&a.1));
        shares
    }

    pub fn share_of_work(&self, what: Spent) -> f64 {
        self.threads.on(what) / self.occupied_seconds().max(f64::MIN_POSITIVE)
    }

    /// The share of the threads' time in which they were not idle.
    pub fn occupied(&self) -> f64 {
        (self.occupied_seconds() / self.threads.available.max(f64::MIN_POSITIVE)).min(1.0)
    }

    /// How many fetches the quota refused.
    pub fn throttled(&self) -> u64 {
        self.threads.throttled
    }

    fn occupied_seconds(&self) -> f64 {
        self.threads.spent.iter().map(|part| part.1).sum()
    }
}

/// The longer of the broker's fetch wait and the consumer's linger, if it exceeds half of the p99 latency.
/// Both end on a timer, which can run in step with the profile's samples and bias them. So the length is
/// worked out from the traffic.
fn gathering(run: &FinishedRun, group: GroupId) -> Option<Hold> {
    let settings = &run.outcome.last_settings;
    let rules = &settings.group[group];
    let members = run.gauge(Measure::Consumers.of(group)).end? * rules.concurrency as f64;
    let readers = members - run.gauge(Measure::Idle.of(group)).end?;
    let each_second = (Course::of(run, group).rate_in / readers).max(f64::MIN_POSITIVE);
    let until = |messages: f64, most: Time| ((messages - 1.0) / each_second).min(most.seconds());
    let in_a_fetch = (rules.fetch_min_bytes / settings.topic[rules.topic[0]].message_size).ceil();
    let waits = [
        (until(in_a_fetch, rules.fetch_max_wait), Hold::Fetch),
        (until(rules.max_poll_records as f64, rules.linger), Hold::Linger),
    ];
    let (seconds, hold) = waits.into_iter().max_by(|a, b| a.0.total_cmp(&b.0))?;
    let p99 = run.histogram(Measure::WorkLatency.of(group)).quantile(0.99)?;
    (seconds > p99 / 2.0).then_some(hold)
}
