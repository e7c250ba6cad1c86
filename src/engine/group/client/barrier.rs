//! An offset past which a group cannot read a partition for now.
//!
//! A group that is stuck on record 70 has a barrier at 70. A partition whose leader is dead has one at 0, since
//! nothing can be fetched. A fetch takes only what lies before the partition's lowest barrier.

/// Why a partition cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    /// The position is invalid, and `auto_offset_reset` is `none`.
    NoOffset,
    /// No consumer can get past one record.
    StuckRecord,
    /// The partition's owner holds it, and does not read it.
    StalledPod,
    /// The partition has moved, and its new owner restores its state.
    Restore,
    /// A broker has failed, so the high watermark stands still or the leader cannot be reached.
    Broker,
}

#[derive(Clone, Default)]
pub struct Barriers(Vec<(Obstacle, u64)>);

impl Obstacle {
    /// Whether the obstacle is in the application, and so also blocks records that are fetched already.
    pub fn stops_fetched_records(self) -> bool {
        matches!(self, Obstacle::StuckRecord | Obstacle::StalledPod)
    }
}

impl Barriers {
    pub fn offset_of(&self, obstacle: Obstacle) -> Option<u64> {
        self.0.iter().find(|barrier| barrier.0 == obstacle).map(|barrier| barrier.1)
    }

    /// With no `offset`, the obstacle's barrier is lifted.
    pub fn set(&mut self, obstacle: Obstacle, offset: Option<u64>) {
        self.0.retain(|barrier| barrier.0 != obstacle);
        self.0.extend(offset.map(|offset| (obstacle, offset)));
    }

    /// The lowest barrier for a reader that has got to `position`.
    #[inline(always)]
    pub fn lowest(&self, position: u64) -> Option<(Obstacle, u64)> {
        if self.0.is_empty() { None } else { self.lowest_of_several(position) }
    }

    #[cold]
    fn lowest_of_several(&self, position: u64) -> Option<(Obstacle, u64)> {
        // A reset can take a reader past a stuck record.
        let applies = |&(obstacle, offset): &(Obstacle, u64)| {
            obstacle != Obstacle::StuckRecord || position <= offset
        };
        self.0
            .iter()
            .copied()
            .filter(applies)
            .min_by_key(|&(obstacle, offset)| (offset.max(position), obstacle))
    }
}
