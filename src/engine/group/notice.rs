//! What a running member tells its group.

use super::work::task::Task;
use crate::engine::ids::{MemberId, PartitionId};
use crate::units::Time;

/// The group acts on each notice before any member goes further.
#[derive(Clone)]
pub enum Notice {
    Left(MemberId),
    /// A member has rejoined, or has answered a rebalance. The member must not run on until the group has
    /// acted on that.
    Answered,
    /// The member's whole process is killed.
    Dies(MemberId, Death),
    /// From this time on, a share group's partition has released records, or room for more locks.
    Freed(PartitionId, Time),
}

#[derive(Clone, Copy)]
pub enum Death {
    /// The member's queue is over `queue.memory_limit`.
    FullQueue,
    /// The pod's messages are over the group's `memory_limit`.
    FullPod,
    /// This task has failed, under `errors.retry = "crash"`.
    Failure(Task),
}
