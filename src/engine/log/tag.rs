//! What a log remembers of a message, beside its time.

use crate::engine::ids::ProducerId;
use crate::units::Time;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tag {
    pub source: Source,
    /// The key's hash, or [`Tag::NO_KEY`].
    pub key: u32,
    /// The time from the producer's offer to this append: held by the producer, or spent in earlier stages.
    pub transit: Time,
}

impl Tag {
    pub const NO_KEY: u32 = u32::MAX;

    pub fn from(source: Source) -> Tag {
        Tag { source, key: Tag::NO_KEY, transit: Time::ZERO }
    }
}

/// Where a message came from: the initial backlog, or a producer. Two bytes, since a log may keep a source
/// for each message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Source(u16);

impl Source {
    pub const BACKLOG: Source = Source(0);

    pub fn producer(producer: ProducerId) -> Source {
        Source(usize::from(producer) as u16 + 1)
    }

    /// The source's index in a list that has the backlog first, and then each producer.
    #[inline(always)]
    pub fn place(self) -> usize {
        usize::from(self.0)
    }
}
