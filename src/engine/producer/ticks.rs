//! Writes messages as counts. A tick is a short stretch of time, and its messages become one evenly spaced
//! chunk in each partition.

use crate::engine::log::Tag;
use crate::engine::topic::{Tagging, Topic};
use crate::units::Time;

#[derive(Clone, Default)]
pub struct Ticks {
    /// The next tick begins at `from`, and the last tick ends at `until`.
    from: Time,
    until: Time,
    length: Time,
    /// By partition: the number of messages in the current tick.
    counts: Vec<u64>,
    tags: Vec<Vec<(Tag, u64)>>,
    /// The partitions that have any message in the current tick.
    filled: Vec<usize>,
    is_tagged: bool,
}

impl Ticks {
    pub fn open(&mut self, from: Time, until: Time, length: Time, topic: &Topic) {
        self.from = from;
        self.until = until;
        self.length = length;
        self.counts.resize(topic.logs.len(), 0);
        self.tags.resize(topic.logs.len(), Vec::new());
        self.is_tagged = !matches!(topic.tagging, Tagging::Sole(_));
    }

    /// When the next tick is written. A tick is written as it begins, so that readers are never a tick
    /// behind.
    pub fn due(&self) -> Time {
        if self.from < self.until { self.from } else { Time::NEVER }
    }

    pub fn end_of_tick(&self) -> Time {
        (self.from + self.length).min(self.until)
    }

    #[inline(always)]
    pub fn add(&mut self, partition: usize, tag: Tag, count: u64) {
        if count == 0 {
            return;
        }
        if self.counts[partition] == 0 {
            self.filled.push(partition);
        }
        self.counts[partition] += count;
        if self.is_tagged {
            self.tags[partition].push((tag, count));
        }
    }

    /// Appends the added messages, spread evenly from the tick's start to `to`. The next tick begins at `to`.
    pub fn write(&mut self, to: Time, topic: &mut Topic) {
        let from = self.from;
        for partition in self.filled.drain(..) {
            let count = std::mem::take(&mut self.counts[partition]);
            let margin = (to - from).times(0.5 / count as i64 as f64);
            let tags = &mut self.tags[partition];
            topic.touch(partition).push_chunk(count, from + margin, to - margin, tags);
            topic.count(count);
            tags.clear();
        }
        self.from = to;
    }
}
