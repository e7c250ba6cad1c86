//! The records that groups have sent to a topic, held until the topic's intake appends them.

use std::collections::VecDeque;

use super::log::Tag;
use super::min_heap::MinHeap;
use crate::units::Time;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Record {
    pub at: Time,
    pub tag: Tag,
    /// The number of messages, which is more than one for a bundle.
    pub count: u64,
}

/// Members that run ahead send their records out of time order, so the inbox sorts them. Only the order
/// within a partition matters.
#[derive(Clone, Default)]
pub struct Inbox {
    /// One queue for each partition.
    queues: Vec<Queue>,
    /// Each partition that has records, ordered by the time of its earliest record. An entry whose time
    /// differs from its queue's `first_at` is stale.
    firsts: MinHeap<(Time, usize)>,
    len: usize,
    sorter: Sorter,
}

#[derive(Clone, Default)]
struct Queue {
    records: VecDeque<Record>,
    first_at: Option<Time>,
    is_unsorted: bool,
}

impl Inbox {
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn push(&mut self, partition: usize, record: Record) {
        if partition >= self.queues.len() {
            self.queues.resize_with(partition + 1, Queue::default);
        }
        let queue = &mut self.queues[partition];
        queue.is_unsorted |= queue.records.back().is_some_and(|last| last.at >= record.at);
        queue.records.push_back(record);
        if queue.first_at.is_none_or(|first_at| record.at < first_at) {
            queue.first_at = Some(record.at);
            self.firsts.push((record.at, partition));
        }
        self.len += 1;
    }

    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.queues.iter().flat_map(|queue| &queue.records)
    }

    /// When the earliest record in the inbox was sent.
    #[inline]
    pub fn due(&self) -> Time {
        self.firsts.first().map_or(Time::NEVER, |first| first.0)
    }

    /// Takes out the records that were sent by `time`, a partition at a time and in order.
    #[inline(always)]
    pub fn take_by(&mut self, time: Time, mut take: impl FnMut(usize, &[Record])) {
        while let Some(&(at, partition)) = self.firsts.first() {
            let queue = &mut self.queues[partition];
            let is_stale = queue.first_at != Some(at);
            if at > time && !is_stale {
                return;
            }
            self.firsts.pop();
            if is_stale {
                continue;
            }
            let records = queue.records.make_contiguous();
            if std::mem::take(&mut queue.is_unsorted) {
                self.sorter.sort(records);
            }
            let count = records.partition_point(|record| record.at <= time);
            take(partition, &records[..count]);
            queue.records.drain(..count);
            self.len -= count;
            queue.first_at = queue.records.front().map(|record| record.at);
            if let Some(first_at) = queue.first_at {
                self.firsts.push((first_at, partition));
            }
        }
    }
}

/// A bucket sort. Records are spread about evenly in time, so dealing them into bins almost sorts them. The
/// lists are kept between sorts to save allocations.
#[derive(Clone, Default)]
struct Sorter {
    unsorted: Vec<Record>,
    /// Where the next record of each bin goes.
    places: Vec<u32>,
}

impl Sorter {
    /// Sorts by time. Ties are broken by the other fields, so the order does not depend on which member ran
    /// first.
    fn sort(&mut self, records: &mut [Record]) {
        let times = records.iter().map(|record| record.at.0);
        let first = times.clone().min().unwrap_or(0);
        let span = times.max().unwrap_or(0) - first;
        // From two to four bins for each record.
        let shift = (span / (2 * records.len() as i64)).max(1).ilog2();
        let bin = |record: &Record| ((record.at.0 - first) >> shift) as usize;
        self.places.clear();
        self.places.resize((span >> shift) as usize + 1, 0);
        records.iter().for_each(|record| self.places[bin(record)] += 1);
        let mut before = 0;
        for place in &mut self.places {
            before += std::mem::replace(place, before);
        }
        self.unsorted.clear();
        self.unsorted.extend_from_slice(records);
        for record in &self.unsorted {
            let place = &mut self.places[bin(record)];
            records[*place as usize] = *record;
            *place += 1;
        }
        for shared_bin in records.chunk_by_mut(|a, b| bin(a) == bin(b)) {
            shared_bin.sort_unstable();
        }
    }
}
