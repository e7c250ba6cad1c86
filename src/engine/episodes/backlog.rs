//! The unfinished messages of a group or a work, at one moment.

use crate::engine::ids::TopicPartition;
use crate::engine::log::Log;
use crate::engine::ranges::Ranges;
use crate::units::Time;

#[derive(Clone, Copy, Debug, Default)]
pub struct Backlog {
    pub unfinished: Messages,
    /// The unfinished messages that no thread has begun on.
    pub waiting: Messages,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Messages {
    pub count: u64,
    pub oldest: Option<Oldest>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Oldest {
    pub written_at: Time,
    /// The message's partition and offset.
    pub place: (TopicPartition, u64),
}

impl Backlog {
    /// The longest wait of any message, in seconds. For a message that a thread has begun on, the first
    /// `at_work` seconds of its age do not count as waiting.
    pub fn longest_wait(&self, at_work: f64, now: Time) -> f64 {
        self.waiting.age(now).seconds().max(self.unfinished.age(now).seconds() - at_work)
    }
}

impl Messages {
    /// Adds `count` messages of one partition. `oldest` is the oldest of them.
    #[inline]
    pub fn add(&mut self, count: u64, oldest: Oldest) {
        self.count += count;
        if self.oldest.is_none_or(|known| oldest < known) {
            self.oldest = Some(oldest);
        }
    }

    /// Adds the messages at those of a partition's `offsets` that lie between `from` and the log's end.
    pub fn add_from(&mut self, offsets: &Ranges, from: u64, at: TopicPartition, log: &Log) {
        if let Some(first) = offsets.within(from..log.end()).next() {
            let place = (at, first.start);
            let oldest = Oldest { written_at: log.time_of(first.start), place };
            self.add(offsets.count_in(from..log.end()), oldest);
        }
    }

    pub fn age(&self, now: Time) -> Time {
        self.oldest.map_or(Time::ZERO, |oldest| (now - oldest.written_at).max(Time::ZERO))
    }

    /// Whether any of the messages was written at or before `time`.
    pub fn date_from(&self, time: Time) -> bool {
        self.oldest.is_some_and(|oldest| oldest.written_at <= time)
    }
}
