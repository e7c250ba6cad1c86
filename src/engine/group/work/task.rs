//! What a thread is given to do.

use crate::engine::group::records::OffsetRange;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Task {
    /// One record, or a bundle.
    Records(OffsetRange),
    /// The work that a batch does once, after its records: `batch_service` and the per-batch calls.
    BatchEnd { attempt: u64 },
}

impl Task {
    /// How many attempts on the task have failed.
    pub fn attempt(&self) -> u64 {
        match *self {
            Task::Records(range) => range.attempt,
            Task::BatchEnd { attempt } => attempt,
        }
    }

    pub fn again(self) -> Task {
        let attempt = self.attempt() + 1;
        match self {
            Task::Records(range) => Task::Records(OffsetRange { attempt, ..range }),
            Task::BatchEnd { .. } => Task::BatchEnd { attempt },
        }
    }
}
