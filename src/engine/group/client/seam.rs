//! What a member asks of its client library.

use enum_dispatch::enum_dispatch;

use super::committer::Committer;
use super::link::Link;
use crate::engine::group::pod_spec::PodSpec;
use crate::engine::group::records::{OffsetRange, RecordQueue};
use crate::engine::ids::PartitionId;
use crate::units::Time;

#[enum_dispatch]
pub trait Client {
    /// The earliest moment at which a poll may return a record.
    fn due(&self) -> Time;

    /// Tells the client that the partition has just been assigned to it, or has new records.
    fn offer(&mut self, partition: PartitionId, link: &mut Link<'_>);

    /// Begins a poll, which means that the application is done with the last poll's records. Returns the
    /// records that the broker gives up on, because they have failed too often.
    fn begin_poll(
        &mut self,
        _committer: &mut Committer,
        _now: Time,
        _link: &mut Link<'_>,
    ) -> Vec<OffsetRange> {
        Vec::new()
    }

    /// The member takes no records for now: it is paused, or takes part in a rebalance.
    fn pause(&mut self, _link: &mut Link<'_>) {}

    /// Adds up to `room` records to those of this poll.
    fn poll(
        &mut self,
        room: u64,
        records: &mut RecordQueue,
        committer: &mut Committer,
        now: Time,
        link: &mut Link<'_>,
    );

    /// The application is done with these records, one way or another.
    fn acknowledge(
        &mut self,
        range: &OffsetRange,
        committer: &mut Committer,
        now: Time,
        link: &mut Link<'_>,
    );

    /// Hands back failed records for a later retry. Returns whether the client arranges that retry itself.
    fn release(&mut self, _range: &OffsetRange) -> bool {
        false
    }

    /// The member leaves, or its process is killed.
    fn disconnect(&mut self, _now: Time, _link: &mut Link<'_>) {}

    /// The bytes that the client has fetched, and that no poll has returned yet.
    fn bytes_ahead(&self, link: &Link<'_>) -> f64;

    /// Drops what the client holds of the partitions that have moved, been reset or got a barrier.
    fn forget_stale(&mut self, link: &Link<'_>);

    /// How long the member may go without a poll before it is evicted.
    fn poll_deadline(&self, spec: &PodSpec) -> Time;

    /// Whether the client gives up a partition without waiting for a poll. Such a client commits, and drops
    /// the partition's records that wait for a worker.
    fn revokes_between_polls(&self) -> bool;
}
