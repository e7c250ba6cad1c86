//! Kafka's Java client, 4.x.

use super::committer::Committer;
use super::fetcher::{BytesOnly, Fetcher};
use super::link::Link;
use super::seam::Client;
use crate::engine::group::pod_spec::PodSpec;
use crate::engine::group::records::{OffsetRange, RecordQueue};
use crate::engine::ids::PartitionId;
use crate::units::Time;

#[derive(Clone, Default)]
pub struct Java {
    pub fetcher: Fetcher<BytesOnly>,
}

impl Client for Java {
    #[inline(always)]
    fn due(&self) -> Time {
        self.fetcher.due()
    }

    #[inline]
    fn offer(&mut self, partition: PartitionId, link: &mut Link<'_>) {
        self.fetcher.offer(partition, link);
    }

    #[inline]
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

    #[inline(always)]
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
        self.fetcher.buffered_bytes(link)
    }

    fn forget_stale(&mut self, link: &Link<'_>) {
        self.fetcher.forget_stale(link);
    }

    fn poll_deadline(&self, spec: &PodSpec) -> Time {
        spec.max_poll_interval
    }

    fn revokes_between_polls(&self) -> bool {
        false
    }
}
