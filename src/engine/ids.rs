//! Numbers that name things. Each is a type of its own, so that swapping two fails to compile.

use std::fmt;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
        pub struct $name(u32);

        impl From<usize> for $name {
            #[inline(always)]
            fn from(index: usize) -> $name {
                $name(index as u32)
            }
        }

        impl From<$name> for usize {
            #[inline(always)]
            fn from(id: $name) -> usize {
                id.0 as usize
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(out)
            }
        }
    )*};
}

ids! {
    /// A partition, numbered among all that one group reads.
    Slot,
    /// A member of one group. Once it has gone and its session has ended, another may take its id.
    MemberId,
    /// A pod's ordinal in its group.
    PodId,
    /// A job of one member, while it waits for a connection or a permit.
    JobId,
}

/// A member's place in the assignor's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    pub pod: PodId,
    /// Which of the pod's members it is.
    pub thread: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TopicPartition {
    pub topic: usize,
    pub partition: usize,
}
