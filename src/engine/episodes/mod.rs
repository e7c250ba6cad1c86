//! Decides when a group or a work fell behind, and when it had drained. No other module decides either.
//!
//! `docs/model.md` states the rule. [`traffic`] and [`message_time`] give the group's [`load`]. From the
//! load, [`tolerance`] says how long messages may wait. [`fall`] finds the moment at which a backlog has
//! drained.

mod backlog;
mod ceiling;
pub mod episode;
mod fall;
mod load;
mod message_time;
mod tolerance;
mod traffic;
mod trend;

pub use self::episode::{Dropped, Episode};
pub use backlog::{Backlog, Oldest};
pub use load::Overload;
pub use tolerance::{Strain, Tolerance};
pub use traffic::Traffic;

use self::fall::{Fall, Reading};
use self::trend::WaitTrend;
use crate::units::Time;

/// Even after a very short episode, a level backlog is watched for up to this many readings to see if it
/// falls further.
const LEAST_CALM: f64 = 30.0;

#[derive(Clone, Debug, Default)]
pub struct Episodes {
    /// The episodes in time order. Only the last can be without an end.
    pub all: Vec<Episode>,
    /// The group's overload at the last reading, if it was offered more than it can do.
    pub overload: Option<Overload>,
}

impl Episodes {
    pub fn ongoing(&self) -> Option<&Episode> {
        self.all.last().filter(|last| last.drained_at.is_none())
    }

    /// The episode with the highest backlog.
    pub fn largest(&self) -> Option<&Episode> {
        self.all.iter().rev().max_by_key(|episode| episode.peak)
    }

    /// The episode that the run ends in, or else the largest.
    pub fn worst(&self) -> Option<&Episode> {
        self.ongoing().or(self.largest())
    }

    /// When the worst episode drained. Zero if the group never fell behind, and none if it is behind at the
    /// end.
    pub fn drained_at(&self) -> Option<Time> {
        self.worst().map_or(Some(Time::ZERO), |worst| worst.drained_at)
    }
}

/// Finds the episodes in readings of a backlog.
#[derive(Clone)]
pub struct Watch {
    /// The time between two readings, and the length of the run.
    period: Time,
    duration: Time,
    episodes: Episodes,
    has_read: bool,
    /// The fall of the current episode's backlog. None between episodes.
    fall: Option<Fall>,
    /// The highest reading whose messages are not all finished yet. It becomes the peak of a new episode.
    rise: Reading,
    trend: WaitTrend,
    /// The messages dropped in the whole run, as of the last reading.
    dropped: Dropped,
}

impl Watch {
    pub fn new(period: Time, duration: Time) -> Watch {
        Watch {
            period,
            duration,
            episodes: Episodes::default(),
            has_read: false,
            fall: None,
            rise: Reading::default(),
            trend: WaitTrend::default(),
            dropped: Dropped::default(),
        }
    }

    pub fn episodes(&self) -> &Episodes {
        &self.episodes
    }

    /// Whether the backlog has been read at least once, and the group is not behind.
    pub fn is_caught_up(&self) -> bool {
        self.has_read && self.fall.is_none()
    }

    /// Takes in one reading of the backlog. `dropped` counts from the start of the run.
    pub fn read(&mut self, backlog: &Backlog, dropped: Dropped, tolerance: &Tolerance, now: Time) {
        self.has_read = true;
        self.episodes.overload = tolerance.overload;
        self.trend.read(backlog.longest_wait(tolerance.retrying, now), now, self.duration);
        let unfinished = &backlog.unfinished;
        let reading = Reading { at: now, count: unfinished.count };
        if !unfinished.date_from(self.rise.at) || reading.count > self.rise.count {
            self.rise = reading;
        }
        let is_behind = self.is_behind(backlog, tolerance, now);
        if is_behind && self.fall.is_none() {
            self.begin(backlog, now);
        }
        let dropped_before = std::mem::replace(&mut self.dropped, dropped);
        let (Some(fall), Some(episode)) = (&mut self.fall, self.episodes.all.last_mut()) else {
            return;
        };
        episode.oldest = episode.oldest.max(unfinished.age(now));
        episode.dropped.lost += dropped.lost.saturating_sub(dropped_before.lost);
        episode.dropped.skipped += dropped.skipped - dropped_before.skipped;
        let goes_on = is_behind || unfinished.date_from(episode.peak_at);
        if goes_on && self.rise.count > episode.peak {
            // The peak may have been read before its messages had waited long.
            episode.peak = self.rise.count;
            episode.peak_at = self.rise.at;
            *fall = Fall::from(self.rise);
            if self.rise != reading {
                fall.goes_on(reading);
            }
        } else if goes_on {
            fall.goes_on(reading);
        } else {
            let patience =
                self.period.times(LEAST_CALM).max(Time::from_seconds(tolerance.calm_wait));
            // A `drained_at` of zero is for a group that never fell behind, so a reset at 0s takes one tick.
            episode.drained_at = fall.may_end(reading, patience).map(|at| at.max(Time::TICK));
        }
        if episode.drained_at.is_some() {
            self.fall = None;
            self.rise = reading;
        }
    }

    fn is_behind(&self, backlog: &Backlog, tolerance: &Tolerance, now: Time) -> bool {
        let was_behind = self.fall.is_some();
        let is_the_end = now == self.duration;
        let wait = if was_behind { tolerance.calm_wait } else { tolerance.wait };
        let waits_grow = |wait| self.trend.has_grown_past(wait);
        backlog.unfinished.date_from(Time::ZERO)
            || backlog.longest_wait(tolerance.retrying, now) > wait
            // Luck can empty the queue of an overloaded member, but not for long.
            || (was_behind || is_the_end) && tolerance.overload.is_some()
            || is_the_end && tolerance.growing_wait.is_some_and(waits_grow)
    }

    fn begin(&mut self, backlog: &Backlog, now: Time) {
        let late = if backlog.waiting.count > 0 { backlog.waiting } else { backlog.unfinished };
        let last_end = self.episodes.all.last().and_then(|last| last.drained_at);
        let began_at = (now - late.age(now)).min(self.rise.at).max(last_end.unwrap_or_default());
        self.episodes.all.push(Episode {
            began_at,
            peak: self.rise.count,
            peak_at: self.rise.at,
            oldest: Time::ZERO,
            dropped: Dropped::default(),
            drained_at: None,
        });
        self.fall = Some(Fall::from(self.rise));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::ids::TopicPartition;

    #[test]
    fn a_peak_counts_though_it_was_read_before_its_messages_had_waited_long() {
        let tolerance = Tolerance {
            wait: 2.0,
            calm_wait: 2.0,
            retrying: f64::INFINITY,
            ..Tolerance::default()
        };
        let mut watch = Watch::new(Time::secs(1), Time::secs(60));
        // Each reading's second, its count, and the second in which its oldest was written.
        for (now, count, written_at) in [(9, 18, 1), (10, 600, 10), (11, 500, 10), (13, 300, 10)] {
            let place = (TopicPartition { topic: 0.into(), partition: 0 }, written_at as u64);
            let mut backlog = Backlog::default();
            backlog.unfinished.add(count, Oldest { written_at: Time::secs(written_at), place });
            backlog.waiting = backlog.unfinished;
            watch.read(&backlog, Dropped::default(), &tolerance, Time::secs(now));
        }
        let [episode] = watch.episodes().all[..] else { panic!("there is one episode") };
        assert_eq!((episode.peak, episode.peak_at), (600, Time::secs(10)));
    }
}
