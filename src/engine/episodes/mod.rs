//! When a group or a work fell behind, and when it had drained. Nothing else decides either.

mod allowance;
mod backlog;
mod fall;

pub use allowance::Allowance;
pub use backlog::{Backlog, Oldest};

use self::fall::{Fall, Reading};
use crate::engine::ids::TopicPartition;
use crate::units::Time;

/// However short an episode is, the calm after it is watched for up to this many readings.
const LEAST_CALM: f64 = 30.0;

/// A stretch of time in which a group was behind.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Episode {
    pub began_at: Time,
    /// Its highest backlog.
    pub peak: u64,
    pub peak_at: Time,
    /// The greatest age of an unfinished message in it.
    pub oldest: Time,
    /// None while it lasts.
    pub drained_at: Option<Time>,
}

#[derive(Clone, Debug, Default)]
pub struct Episodes {
    /// In order. Only the last can be without an end.
    pub all: Vec<Episode>,
    /// Whether one message has been the oldest for most of an episode that has not ended.
    pub is_stuck: bool,
}

impl Episode {
    pub fn holds(&self, time: Time) -> bool {
        (self.began_at..=self.drained_at.unwrap_or(Time::NEVER)).contains(&time)
    }
}

impl Episodes {
    pub fn ongoing(&self) -> Option<&Episode> {
        self.all.last().filter(|last| last.drained_at.is_none())
    }

    /// The one with the highest backlog, unless the group is stuck in another.
    pub fn worst(&self) -> Option<&Episode> {
        if self.is_stuck {
            return self.all.last();
        }
        self.all.iter().rev().max_by_key(|episode| episode.peak)
    }

    /// Zero if the group never fell behind.
    pub fn drained_at(&self) -> Option<Time> {
        self.worst().map_or(Some(Time::ZERO), |worst| worst.drained_at)
    }
}

/// Finds the episodes in readings of a backlog.
#[derive(Clone, Default)]
pub struct Watch {
    episodes: Episodes,
    has_read: bool,
    /// Of the episode under way.
    fall: Option<Fall>,
    /// The highest reading that is not yet worked off, which a new episode may have begun with.
    rise: Reading,
    /// The place of the oldest unfinished message, and since when that has been the oldest.
    head: Option<((TopicPartition, u64), Time)>,
}

impl Watch {
    pub fn episodes(&self) -> &Episodes {
        &self.episodes
    }

    /// Whether it has read the backlog, and found the group not behind.
    pub fn is_caught_up(&self) -> bool {
        self.has_read && self.fall.is_none()
    }

    pub fn read(&mut self, backlog: &Backlog, allowance: &Allowance, period: Time, now: Time) {
        self.has_read = true;
        let unfinished = &backlog.unfinished;
        let reading = Reading { at: now, count: unfinished.count };
        if !unfinished.date_from(self.rise.at) || reading.count > self.rise.count {
            self.rise = reading;
        }
        let is_from_before_the_run = unfinished.date_from(Time::ZERO);
        let is_behind = is_from_before_the_run || allowance.is_exceeded_by(backlog, now);
        if is_behind && self.fall.is_none() {
            self.begin(backlog, now);
        }
        let head_since = self.note_head(unfinished.oldest, now);
        let (Some(fall), Some(episode)) = (&mut self.fall, self.episodes.all.last_mut()) else {
            return;
        };
        let length = now - episode.began_at;
        episode.oldest = episode.oldest.max(unfinished.age(now));
        if is_behind && self.rise.count > episode.peak {
            // The peak may have been read before its messages had waited long.
            episode.peak = self.rise.count;
            episode.peak_at = self.rise.at;
            *fall = Fall::from(self.rise);
            if self.rise != reading {
                fall.goes_on(reading);
            }
        } else if is_behind || unfinished.date_from(episode.peak_at) {
            fall.goes_on(reading);
        } else {
            let patience = period.times(LEAST_CALM).max(allowance.wait());
            episode.drained_at = fall.may_end(reading, patience);
        }
        self.episodes.is_stuck =
            is_behind && now - head_since > allowance.wait().max(length.times(0.5));
        if episode.drained_at.is_some() {
            self.fall = None;
            self.rise = reading;
        }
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
            drained_at: None,
        });
        self.fall = Some(Fall::from(self.rise));
    }

    /// Returns since when this message has been the oldest.
    fn note_head(&mut self, oldest: Option<Oldest>, now: Time) -> Time {
        let place = oldest.map(|oldest| oldest.place);
        if place != self.head.map(|head| head.0) {
            self.head = place.map(|place| (place, now));
        }
        self.head.map_or(now, |head| head.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scenario::Scenario;

    #[test]
    fn a_peak_counts_though_it_was_read_before_its_messages_had_waited_long() {
        let text = "duration = '1m'\ntopic.t = {}\ngroup.g = { topic = 't', service = '1ms' }";
        let settings = Scenario::parse(text).unwrap().settings;
        let allowance = Allowance::of(&settings.group.raw[0], &settings, Time::secs(1));
        let mut watch = Watch::default();
        // Each reading's second, its count, and the second in which its oldest was written.
        for (now, count, written_at) in [(9, 18, 1), (10, 600, 10), (11, 500, 10), (13, 300, 10)] {
            let place = (TopicPartition { topic: 0.into(), partition: 0 }, written_at as u64);
            let mut backlog = Backlog::default();
            backlog.unfinished.add(count, Oldest { written_at: Time::secs(written_at), place });
            backlog.waiting = backlog.unfinished;
            watch.read(&backlog, &allowance, Time::secs(1), Time::secs(now));
        }
        let [episode] = watch.episodes().all[..] else { panic!("there is one episode") };
        assert_eq!((episode.peak, episode.peak_at), (600, Time::secs(10)));
    }
}
