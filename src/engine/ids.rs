//! The engine's id types. Each is a type of its own, so that swapping two ids fails to compile.

use crate::scenario::ids::ids;
pub use crate::scenario::ids::{DownstreamId, EventId, GroupId, ObjectiveId, ProducerId, TopicId};

ids! {
    /// A partition, numbered among all the partitions that one group reads, across its topics.
    PartitionId,
    /// A member of one group. The id may be reused once the member has gone and its session has ended.
    MemberId,
    /// A pod of one group. The id may be reused once the pod has gone.
    PodId,
    /// A job of one member, while it waits for a connection or a permit.
    JobId,
    /// One version of the settings that a group's pods start with, as a Deployment has revisions.
    RevisionId,
}

/// A member's place in the assignor's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    pub pod: PodId,
    /// The member's number within its pod.
    pub thread: usize,
    /// The pod's position among the pods that the group wants. A replacement pod keeps the same ordinal.
    pub ordinal: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TopicPartition {
    pub topic: TopicId,
    pub partition: usize,
}
