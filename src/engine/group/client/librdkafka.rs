//! librdkafka 2.15, which the Python, Go and .NET clients wrap.
//!
//! A background thread fetches into one queue for all partitions. That queue only grows between polls, so
//! each poll first works out what the thread has fetched since the last poll.

use std::collections::BTreeMap;

use super::committer::Committer;
use super::fetcher::{self, BytesOnly, Fetcher};
use super::link::Link;
use super::seam::Client;
use crate::engine::group::pod_spec::PodSpec;
use crate::engine::group::records::{OffsetRange, RecordQueue};
use crate::engine::ids::{PartitionId, TopicId};
use crate::scenario::settings::MOST_QUEUED_KBYTES;
use crate::units::Time;

#[derive(Clone, Default)]
pub struct Librdkafka {
    fetcher: Fetcher<BytesOnly>,
    queue: RecordQueue,
    /// How many records of each topic are in `queue`.
    queued: BTreeMap<TopicId, u64>,
    /// The time that the fetch thread has reached.
    clock: Time,
    /// Whether a pause, a rebalance or an outage has stopped the fetch thread. The next poll restarts the
    /// thread.
    is_halted: bool,
    /// The last poll's records, if the application stores their offsets after its work.
    unstored: RecordQueue,
}

impl Librdkafka {
    fn prefetch(&mut self, committer: &mut Committer, now: Time, link: &mut Link<'_>) {
        if std::mem::replace(&mut self.is_halted, !link.cluster.is_up()) {
            self.clock = self.clock.max(now);
        }
        while !self.is_halted && self.fetcher.due().max(self.clock) <= now {
            self.clock = self.fetcher.due().max(self.clock);
            if !self.fetcher.has_buffered() && self.is_full(link) {
                // The fetch thread sleeps for the whole back-off, even if the queue empties meanwhile.
                let backoff = link.spec.fetch_queue_backoff.unwrap_or(Time::TICK);
                self.clock = (now + Time::TICK).next_beat(self.clock, backoff);
                self.fetcher.take_answer(self.clock);
            } else if self.fetcher.await_answer(committer, self.clock, link) {
                for &range in self.fetcher.take_answer(self.clock).iter() {
                    *self.queued_of(&range, link) += range.len();
                    self.queue.push(range);
                }
            }
        }
    }

    fn is_full(&self, link: &Link<'_>) -> bool {
        let spec = link.spec;
        let most_kbytes = spec.queued_max_messages_kbytes.unwrap_or(MOST_QUEUED_KBYTES);
        self.queued_bytes(link) >= most_kbytes as f64 * 1_000.0
            || spec.queued_min_messages.is_some_and(|most| self.queue.len() >= most)
    }

    fn queued_bytes(&self, link: &Link<'_>) -> f64 {
        let size = |topic: TopicId| link.cluster.topics[topic].rules.message_size;
        self.queued.iter().map(|(&topic, &count)| count as f64 * size(topic)).sum()
    }

    fn queued_of(&mut self, range: &OffsetRange, link: &Link<'_>) -> &mut u64 {
        self.queued.entry(link.ledger.cursor(range.partition).at().topic).or_default()
    }
}

impl Client for Librdkafka {
    fn due(&self) -> Time {
        if self.queue.is_empty() { self.fetcher.due().max(self.clock) } else { Time::ZERO }
    }

    fn offer(&mut self, partition: PartitionId, link: &mut Link<'_>) {
        self.fetcher.offer(partition, link);
    }

    fn begin_poll(
        &mut self,
        committer: &mut Committer,
        now: Time,
        link: &mut Link<'_>,
    ) -> Vec<OffsetRange> {
        while let Some(range) = self.unstored.pop() {
            committer.release(&range, now, link);
        }
        Vec::new()
    }

    fn poll(
        &mut self,
        mut room: u64,
        records: &mut RecordQueue,
        committer: &mut Committer,
        now: Time,
        link: &mut Link<'_>,
    ) {
        self.prefetch(committer, now, link);
        while let Some(range) = self.queue.take(room) {
            room -= range.len();
            *self.queued_of(&range, link) -= range.len();
            fetcher::deliver(&range, committer, link);
            if link.spec.stores_after_work() {
                link.positions[range.partition].hold(&range);
                self.unstored.push(range);
            }
            records.push(range);
        }
    }

    /// A paused partition loses what is queued, and is fetched again from the application's position.
    fn pause(&mut self, link: &mut Link<'_>) {
        if !std::mem::replace(&mut self.is_halted, true) || !self.queue.is_empty() {
            self.fetcher.give_back(&std::mem::take(&mut self.queue), link);
            self.queued.clear();
        }
    }

    fn acknowledge(
        &mut self,
        range: &OffsetRange,
        committer: &mut Committer,
        now: Time,
        link: &mut Link<'_>,
    ) {
        committer.acknowledge(range, now, link);
    }

    fn bytes_ahead(&self, link: &Link<'_>) -> f64 {
        self.queued_bytes(link) + self.fetcher.buffered_bytes(link)
    }

    fn forget_stale(&mut self, link: &Link<'_>) {
        self.fetcher.forget_stale(link);
        for range in self.queue.extract(&|range| !link.positions[range.partition].awaits(range)) {
            *self.queued_of(&range, link) -= range.len();
        }
        // The fetch thread starts on the member's new assignment only at the next poll.
        self.is_halted = true;
    }

    fn poll_deadline(&self, spec: &PodSpec) -> Time {
        spec.max_poll_interval
    }

    fn revokes_between_polls(&self) -> bool {
        false
    }
}
