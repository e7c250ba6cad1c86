//! What can stop a write to a topic: a broker that is down or sheds load, the backlog, and the topic's
//! `limit`.

use super::bucket::Bucket;

#[derive(Clone)]
pub struct Gate {
    pub is_up: bool,
    pub is_shedding: bool,
    /// The slowest group's backlog. Kept current only where a producer has `max_backlog`.
    pub backlog: u64,
    pub(super) bucket: Option<Bucket>,
}
