//! RocketMQ's classic push consumer, 5.3. It always has a worker pool.

use super::committer::Committer;
use super::fetcher::{Fetcher, FlowControl};
use super::link::Link;
use super::position::Position;
use super::seam::Client;
use crate::engine::group::pod_spec::PodSpec;
use crate::engine::group::records::{OffsetRange, RecordQueue};
use crate::engine::ids::PartitionId;
use crate::units::Time;

/// The consumer stops pulling from a queue that has more cached messages, or a wider span of offsets, than
/// this.
const MOST_CACHED: u64 = 1_000;
const WIDEST_SPAN: u64 = 2_000;

#[derive(Clone, Default)]
pub struct RocketMq {
    fetcher: Fetcher<PullThresholds>,
}

#[derive(Clone, Default)]
struct PullThresholds;

impl FlowControl for PullThresholds {
    fn most_records(spec: &PodSpec) -> u64 {
        spec.max_poll_records
    }

    fn may_fetch(position: &Position) -> bool {
        let span = position.fetched() - position.first_in_hand().unwrap_or(position.delivered());
        span <= WIDEST_SPAN && position.cached() <= MOST_CACHED
    }
}

impl Client for RocketMq {
    #[inline(always)]
    fn due(&self) -> Time {
        self.fetcher.due()
    }

    fn offer(&mut self, partition: PartitionId, link: &mut Link<'_>) {
        self.fetcher.offer(partition, link);
    }

    fn poll(
        &mut self,
        room: u64,
        records: &mut RecordQueue,
        committer: &mut Committer,
        now: Time,
        link: &mut Link<'_>,
    ) {
        self.fetcher.poll(room, records, committer, now, link);
    }

    fn acknowledge(
        &mut self,
        range: &OffsetRange,
        committer: &mut Committer,
        now: Time,
        link: &mut Link<'_>,
    ) {
        committer.release(range, now, link);
        // The records' queue may be back under the pull thresholds.
        if link.positions[range.partition].is_source_of(range) {
            self.fetcher.offer(range.partition, link);
        }
    }

    fn bytes_ahead(&self, link: &Link<'_>) -> f64 {
        self.fetcher.buffered_bytes(link)
    }

    fn forget_stale(&mut self, link: &Link<'_>) {
        self.fetcher.forget_stale(link);
    }

    fn poll_deadline(&self, _: &PodSpec) -> Time {
        Time::NEVER
    }

    fn revokes_between_polls(&self) -> bool {
        true
    }
}
