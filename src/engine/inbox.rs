//! What groups have sent to a topic, until its intake appends it in time order.

use std::collections::VecDeque;

use super::log::Tag;
use crate::units::Time;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Record {
    pub at: Time,
    pub partition: usize,
    pub tag: Tag,
    /// More than one in a bundle.
    pub count: u64,
}

/// Members that run ahead send out of order. Sorting a window's records once is quicker than a heap.
#[derive(Clone, Default)]
pub struct Inbox {
    sorted: VecDeque<Record>,
    /// Those sent since it was last sorted.
    recent: Vec<Record>,
    first_recent_at: Option<Time>,
}

impl Inbox {
    #[inline]
    pub fn len(&self) -> usize {
        self.sorted.len() + self.recent.len()
    }

    #[inline]
    pub fn push(&mut self, record: Record) {
        self.recent.push(record);
        self.first_recent_at = Some(self.first_recent_at.map_or(record.at, |at| at.min(record.at)));
    }

    /// When the first record was sent.
    #[inline]
    pub fn due(&self) -> Time {
        let first = self.sorted.front().map_or(Time::NEVER, |record| record.at);
        first.min(self.first_recent_at.unwrap_or(Time::NEVER))
    }

    /// Takes the first record, if it was sent by `time`.
    #[inline]
    pub fn pop_by(&mut self, time: Time) -> Option<Record> {
        if self.first_recent_at.is_some_and(|at| at <= time) {
            self.sort();
        }
        self.sorted.pop_front_if(|record| record.at <= time)
    }

    fn sort(&mut self) {
        let first_at = self.first_recent_at.take().unwrap_or(Time::NEVER);
        let earlier = self.sorted.partition_point(|record| record.at < first_at);
        self.recent.extend(self.sorted.drain(earlier..));
        self.recent.sort_unstable_by_key(|record| record.at);
        for ties in self.recent.chunk_by_mut(|a, b| a.at == b.at) {
            ties.sort_unstable();
        }
        if self.sorted.is_empty() {
            // The two swap their memory, so a large inbox is not held twice.
            let spare = std::mem::take(&mut self.sorted).into();
            self.sorted = std::mem::replace(&mut self.recent, spare).into();
        } else {
            self.sorted.extend(self.recent.drain(..));
        }
    }
}
