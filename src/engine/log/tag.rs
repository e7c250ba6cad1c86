//! What a log remembers of a message, beside its time.

use crate::engine::ids::ProducerId;
use crate::units::Time;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tag {
    pub source: Source,
    /// The key's hash, or [`Tag::NO_KEY`].
    pub key: u32,
    /// The time since its producer offered it: held by the producer, and in the earlier stages of a pipeline.
    pub transit: Time,
}

impl Tag {
    pub const NO_KEY: u32 = u32::MAX;

    pub fn from(source: Source) -> Tag {
        Tag { source, key: Tag::NO_KEY, transit: Time::ZERO }
    }
}

/// The initial backlog, or a producer. It takes two bytes, since a log may keep one for each message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Source(u16);

impl Source {
    pub const BACKLOG: Source = Source(0);

    pub fn producer(producer: ProducerId) -> Source {
        Source(usize::from(producer) as u16 + 1)
    }

    /// Its place in a list of the backlog and then the producers.
    #[inline(always)]
    pub fn place(self) -> usize {
        usize::from(self.0)
    }
}
