//! Ways of working: which of the records that a member has polled may start next.

mod batch;
mod inline;
mod ordered;
mod pool;
pub mod seam;

use enum_dispatch::enum_dispatch;

use self::batch::Batch;
use self::inline::Inline;
use self::ordered::Ordered;
use self::pool::Pool;
use self::seam::{Lanes, Lookup};
use super::pod_spec::PodSpec;
use super::records::{OffsetRange, RecordQueue};
use super::tally::Tally;
use super::work::task::Task;
use crate::scenario::settings::Order;

#[enum_dispatch(Lanes)]
#[derive(Clone)]
pub enum AnyLanes {
    Inline,
    Batch,
    Pool,
    Ordered,
}

impl AnyLanes {
    pub fn new(spec: &PodSpec) -> AnyLanes {
        match spec.queue {
            Some(_) if spec.order() != Order::Unordered => Ordered::default().into(),
            Some(_) => Pool::default().into(),
            None if spec.in_batches => Batch::default().into(),
            None => Inline::default().into(),
        }
    }

    /// Switches between `Inline` and `Batch` after an event has turned batches on or off. A batch that is
    /// under way must end first, so this is also called after each batch.
    pub fn follow(&mut self, spec: &PodSpec) {
        match self {
            AnyLanes::Inline(thread) if spec.in_batches => {
                *self = Batch::after(std::mem::take(thread)).into();
            }
            AnyLanes::Batch(batch) if !spec.in_batches => {
                if let Some(thread) = batch.take_thread() {
                    *self = thread.into();
                }
            }
            _ => {}
        }
    }
}
