//! Kafka's Java client, 4.x.

use super::committer::Committer;
use super::fetcher::{Fetcher, FlowControl};
use super::position::Position;
use super::seam::Client;
use crate::engine::cluster::Cluster;
use crate::engine::group::records::{OffsetRange, RecordQueue};
use crate::engine::group::rules::Rules;
use crate::engine::group::skip::{Skip, Skipped};
use crate::engine::group::state::{Context, GroupState};
use crate::engine::ids::Slot;
use crate::scenario::settings::Commit;
use crate::units::Time;

#[derive(Clone, Default)]
pub struct Java {
    fetcher: Fetcher<BytesOnly>,
}

/// `max.poll.records` does not bear on a fetch.
#[derive(Clone, Default)]
struct BytesOnly;

impl FlowControl for BytesOnly {
    #[inline(always)]
    fn most_records(_: &Rules) -> u64 {
        u64::MAX
    }

    #[inline(always)]
    fn may_fetch(_: &Position) -> bool {
        true
    }
}

impl Client for Java {
    #[inline(always)]
    fn due(&self) -> Time {
        self.fetcher.due()
    }

    #[inline]
    fn offer(&mut self, slot: Slot, group: &mut GroupState, cluster: &Cluster) {
        self.fetcher.offer(slot, group, cluster);
    }

    #[inline]
    fn poll(
        &mut self,
        room: u64,
        records: &mut RecordQueue,
        committer: &mut Committer,
        now: Time,
        cx: &mut Context<'_>,
    ) {
        self.fetcher.poll(room, records, committer, now, cx);
    }

    #[inline(always)]
    fn acknowledge(
        &mut self,
        range: &OffsetRange,
        committer: &mut Committer,
        now: Time,
        cx: &mut Context<'_>,
    ) {
        if cx.group.rules.queue.is_some() {
            committer.release(range, now, cx);
        } else if cx.group.rules.commit == Commit::Record {
            committer.commit_through(range, now, cx);
        }
    }

    fn forget_stale(&mut self, group: &GroupState) {
        self.fetcher.forget_stale(group);
    }

    fn poll_deadline(&self, rules: &Rules) -> Time {
        rules.max_poll_interval
    }

    fn revokes_between_polls(&self) -> bool {
        false
    }

    fn skip(&mut self, skip: Skip<'_>, cx: &mut Context<'_>) -> Option<Skipped> {
        skip.run(&mut self.fetcher, cx)
    }
}
