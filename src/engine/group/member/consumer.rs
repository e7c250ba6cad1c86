//! A member's side of Kafka: what it fetches, requeues and commits, and of which partitions.

use crate::engine::group::client::AnyClient;
use crate::engine::group::client::committer::Committer;
use crate::engine::group::client::link::Link;
use crate::engine::group::client::round_trip::bytes_of;
use crate::engine::group::client::seam::Client;
use crate::engine::group::ledger::End;
use crate::engine::group::pod_spec::PodSpec;
use crate::engine::group::records::{OffsetRange, RecordQueue};
use crate::engine::group::route::finish::finish;
use crate::engine::group::route::retry_queue::{Requeued, RetryQueue};
use crate::engine::group::shortcut::{Reached, Shortcut};
use crate::engine::group::state::Context;
use crate::engine::group::work::handler::Handler;
use crate::engine::ids::{MemberId, PartitionId};
use crate::units::Time;

#[derive(Clone)]
pub struct Consumer {
    member: MemberId,
    client: AnyClient,
    committer: Committer,
    retries: RetryQueue,
    /// The records of the poll under way.
    polled: RecordQueue,
    partitions: usize,
}

impl Consumer {
    pub fn new(member: MemberId, spec: &PodSpec, now: Time) -> Consumer {
        Consumer {
            member,
            client: AnyClient::new(spec.client, member),
            committer: Committer::new(member, spec, now),
            retries: RetryQueue::default(),
            polled: RecordQueue::default(),
            partitions: 0,
        }
    }

    #[inline(always)]
    pub fn client(&self) -> &AnyClient {
        &self.client
    }

    #[inline(always)]
    pub fn committer(&self) -> &Committer {
        &self.committer
    }

    #[inline(always)]
    pub fn committer_mut(&mut self) -> &mut Committer {
        &mut self.committer
    }

    #[inline(always)]
    pub fn polled(&self) -> &RecordQueue {
        &self.polled
    }

    #[inline(always)]
    pub fn polled_mut(&mut self) -> &mut RecordQueue {
        &mut self.polled
    }

    pub fn requeued(&self) -> impl Iterator<Item = &OffsetRange> {
        self.retries.iter()
    }

    /// The bytes that the client has fetched ahead, and those of the poll under way.
    pub fn bytes(&self, link: &Link<'_>) -> f64 {
        self.client.bytes_ahead(link) + bytes_of(&self.polled, link)
    }

    pub fn has_partitions(&self) -> bool {
        self.partitions > 0
    }

    /// The earliest moment at which a poll may return a record.
    #[inline(always)]
    pub fn due(&self) -> Time {
        self.retries.due().min(self.client.due())
    }

    /// Whether the consumer has nothing left to fetch, and holds records that wait for a retry.
    pub fn awaits_only_retries(&self) -> bool {
        self.client.due() == Time::NEVER && self.retries.due() < Time::NEVER
    }

    /// Takes on the requeued records of members that have gone.
    #[inline(always)]
    pub fn adopt_orphans(&mut self, requeued: &mut Requeued) {
        if requeued.has_orphans() {
            self.retries.adopt_orphans(requeued);
        }
    }

    #[inline(always)]
    pub fn begin_poll(&mut self, now: Time, cx: &mut Context<'_>) {
        for range in self.client.begin_poll(&mut self.committer, now, &mut cx.link()) {
            finish(range, End::Skipped, now, cx);
        }
    }

    pub fn pause(&mut self, link: &mut Link<'_>) {
        self.client.pause(link);
    }

    /// Adds up to `room` records to the poll under way, requeued ones first.
    #[inline(always)]
    pub fn poll(&mut self, mut room: u64, now: Time, cx: &mut Context<'_>) {
        if room == 0 {
            // A full poll, and a pool that waits for `demand`, also have no room. Neither pauses the client.
            let spec = cx.spec;
            let waits_for_demand =
                !spec.paused && spec.queue.as_ref().is_some_and(|queue| queue.demand);
            if self.polled.is_empty() && !waits_for_demand {
                self.client.pause(&mut cx.link());
            }
            return;
        }
        if cx.shared.cluster.is_up() {
            room = self.retries.poll(room, &mut self.polled, now, &mut cx.group.requeued);
        }
        self.client.poll(room, &mut self.polled, &mut self.committer, now, &mut cx.link());
    }

    /// Lets the client take a shortcut from `now`.
    pub fn take_shortcut(
        &mut self,
        now: Time,
        horizon: Time,
        is_fresh: bool,
        handler: &mut Handler,
        cx: &mut Context<'_>,
    ) -> Option<Reached> {
        let shortcut = Shortcut {
            now,
            horizon: horizon.min(self.retries.due() - Time::TICK),
            is_fresh,
            partitions: self.partitions,
            handler,
            committer: &mut self.committer,
        };
        shortcut.run(self.client.java_fetcher()?, cx)
    }

    #[inline(always)]
    pub fn acknowledge(&mut self, range: &OffsetRange, now: Time, link: &mut Link<'_>) {
        self.client.acknowledge(range, &mut self.committer, now, link);
    }

    /// Requeues records that have failed `attempts` times. A poll may return them again from time `at`. A
    /// share consumer releases them to the broker instead.
    pub fn requeue(
        &mut self,
        range: OffsetRange,
        attempts: u64,
        at: Time,
        requeued: &mut Requeued,
    ) {
        if !self.client.release(&range) {
            self.retries.push(range, attempts, at, requeued);
        }
    }

    #[inline]
    pub fn offer(&mut self, partition: PartitionId, link: &mut Link<'_>) {
        self.client.offer(partition, link);
    }

    pub fn assign(&mut self, partition: PartitionId, link: &mut Link<'_>) {
        link.positions[partition].assign(self.member);
        self.partitions += 1;
    }

    /// Sets how many partitions a share group's member reads.
    pub fn share(&mut self, partitions: usize) {
        self.partitions = partitions;
    }

    /// Replaces the client with a new one that has fetched and polled nothing.
    pub fn reconnect(&mut self, link: &mut Link<'_>) {
        self.polled = RecordQueue::default();
        self.client = AnyClient::new(link.spec.client, self.member);
        self.client.pause(link);
    }

    /// Drops the poll under way and closes the client, when the member leaves or its process is killed.
    pub fn disconnect(&mut self, now: Time, link: &mut Link<'_>) {
        self.polled = RecordQueue::default();
        self.client.disconnect(now, link);
    }

    pub fn revoke(&mut self, partitions: &[PartitionId], link: &mut Link<'_>) {
        for &partition in partitions {
            link.positions[partition]
                .revoke(self.member, link.ledger.cursor(partition).committed());
        }
        self.partitions -= partitions.len();
        self.client.forget_stale(link);
        self.committer.forget_revoked(link);
    }

    /// Drops what the client has fetched from before a reset, or from past a barrier.
    pub fn forget_stale(&mut self, link: &Link<'_>) {
        self.client.forget_stale(link);
    }

    /// Leaves the requeued records to other members, when the member's process has ended.
    pub fn close(&mut self, requeued: &mut Requeued) {
        self.retries.abandon(requeued);
    }
}
