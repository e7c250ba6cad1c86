//! How far a partition's owner has read it. Unlike the commit, this is lost when the partition moves.

use typed_index_collections::TiVec;

use super::barrier::{Barriers, Obstacle};
use crate::engine::group::records::{Epoch, OffsetRange};
use crate::engine::ids::{MemberId, PartitionId};
use crate::engine::ranges::Ranges;

pub type Positions = TiVec<PartitionId, Position>;

#[derive(Clone)]
pub struct Position {
    owner: Option<MemberId>,
    epoch: Epoch,
    /// The next offset that a poll returns, and the next that a fetch asks for.
    delivered: u64,
    fetched: u64,
    /// Offsets that are polled and unfinished. Kept for a worker pool, and where offsets are stored after the
    /// work.
    in_hand: Ranges,
    /// The partition's place in the owner's fetch order.
    fetch_turn: u64,
    /// Whether the partition is on its owner's list of partitions to fetch, and on its list to commit.
    is_listed: bool,
    is_uncommitted: bool,
    /// Whether a rebalance has refused the partition's commit. The owner commits again after the rebalance.
    pub has_refused_commit: bool,
    barriers: Barriers,
    /// The partition was added during the run, and the group has no offset in it yet.
    is_new: bool,
}

impl Position {
    pub fn at(offset: u64) -> Position {
        Position {
            owner: None,
            epoch: Epoch::FIRST,
            delivered: offset,
            fetched: offset,
            in_hand: Ranges::default(),
            fetch_turn: 0,
            is_listed: false,
            is_uncommitted: false,
            has_refused_commit: false,
            barriers: Barriers::default(),
            is_new: false,
        }
    }

    pub fn of_added_partition() -> Position {
        Position { is_new: true, ..Position::at(0) }
    }

    #[inline(always)]
    pub fn owner(&self) -> Option<MemberId> {
        self.owner
    }

    pub fn assign(&mut self, member: MemberId) {
        assert!(self.owner.replace(member).is_none(), "a partition has one owner at most");
        self.fetch_turn = 0;
    }

    pub fn revoke(&mut self, member: MemberId, committed: u64) {
        assert_eq!(self.owner.take(), Some(member), "only an owner gives up a partition");
        self.is_uncommitted = false;
        self.barriers.set(Obstacle::StalledPod, None);
        self.restart(committed);
    }

    /// Moves the position to `offset`, and begins a new epoch.
    pub fn seek(&mut self, offset: u64) {
        self.is_new = false;
        self.restart(offset);
    }

    fn restart(&mut self, offset: u64) {
        self.epoch = self.epoch.next();
        self.skip_to(offset);
        self.is_listed = false;
        self.barriers.set(Obstacle::NoOffset, None);
        self.in_hand = Ranges::default();
    }

    pub fn epoch(&self) -> Epoch {
        self.epoch
    }

    /// Whether the records were fetched since the partition last moved or was reset.
    #[inline(always)]
    pub fn is_source_of(&self, range: &OffsetRange) -> bool {
        range.epoch == Some(self.epoch)
    }

    pub fn is_new(&self) -> bool {
        self.is_new
    }

    /// Whether these fetched records are still valid, so that a poll may return them.
    pub fn awaits(&self, range: &OffsetRange) -> bool {
        self.is_source_of(range) && range.to <= self.fetched
    }

    /// `end`, or the lowest barrier if that comes first.
    #[inline(always)]
    pub fn readable_until(&self, end: u64) -> u64 {
        self.barriers.lowest(self.fetched).map_or(end, |(_, offset)| offset.min(end))
    }

    /// The obstacle whose barrier the partition's reader has reached.
    pub fn obstacle(&self) -> Option<Obstacle> {
        let (obstacle, offset) = self.barriers.lowest(self.fetched)?;
        (self.delivered >= offset).then_some(obstacle)
    }

    pub fn barrier(&self, obstacle: Obstacle) -> Option<u64> {
        self.barriers.offset_of(obstacle)
    }

    /// Raises or lifts a barrier. If the partition has an owner, the caller must offer it to that owner again.
    pub fn set_barrier(&mut self, obstacle: Obstacle, offset: Option<u64>) {
        self.barriers.set(obstacle, offset);
        if obstacle.stops_fetched_records() && offset.is_some_and(|offset| offset < self.fetched) {
            self.fetched = self.delivered;
        }
    }

    #[inline(always)]
    pub fn fetched(&self) -> u64 {
        self.fetched
    }

    #[inline(always)]
    pub fn delivered(&self) -> u64 {
        self.delivered
    }

    #[inline(always)]
    pub fn fetch_turn(&self) -> u64 {
        self.fetch_turn
    }

    /// Marks the records up to `to` as fetched, which sends the partition to the back of the fetch order.
    #[inline(always)]
    pub fn fetch(&mut self, partition: PartitionId, to: u64, turn: u64) -> OffsetRange {
        let from = std::mem::replace(&mut self.fetched, to);
        self.fetch_turn = turn;
        OffsetRange { partition, from, to, epoch: Some(self.epoch), attempt: 0 }
    }

    /// Moves the fetch position back, so that records which were dropped before any poll are fetched again.
    pub fn unfetch(&mut self, range: &OffsetRange) {
        self.fetched = self.fetched.min(range.from);
    }

    #[inline(always)]
    pub fn deliver(&mut self, up_to: u64) {
        self.delivered = up_to;
    }

    /// Forgets all the records of the partition that the client had fetched ahead or held unfinished.
    pub fn drop_fetched(&mut self) {
        self.fetched = self.delivered;
        self.is_listed = false;
        self.in_hand = Ranges::default();
    }

    /// Marks the next `count` records as fetched and delivered, and returns them.
    pub fn pass(&mut self, partition: PartitionId, count: u64) -> OffsetRange {
        let range = self.fetch(partition, self.fetched + count, self.fetch_turn);
        self.delivered = range.to;
        range
    }

    pub fn skip_to(&mut self, offset: u64) {
        self.fetched = offset;
        self.delivered = offset;
    }

    #[inline(always)]
    pub fn hold(&mut self, range: &OffsetRange) {
        self.in_hand.insert(range.offsets());
    }

    #[inline(always)]
    pub fn release(&mut self, range: &OffsetRange) {
        self.in_hand.remove(range.offsets());
    }

    /// The lowest offset that a worker pool has yet to finish.
    #[inline(always)]
    pub fn first_in_hand(&self) -> Option<u64> {
        self.in_hand.first()
    }

    /// How many records are fetched and unfinished.
    pub fn cached(&self) -> u64 {
        self.in_hand.count() + self.fetched - self.delivered
    }

    #[inline(always)]
    pub fn is_listed(&self) -> bool {
        self.is_listed
    }

    #[inline(always)]
    pub fn set_listed(&mut self, is_listed: bool) {
        self.is_listed = is_listed;
    }

    #[inline(always)]
    pub fn is_uncommitted(&self) -> bool {
        self.is_uncommitted
    }

    #[inline(always)]
    pub fn set_uncommitted(&mut self, is_uncommitted: bool) {
        self.is_uncommitted = is_uncommitted;
    }
}
