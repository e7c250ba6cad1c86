//! Where a record goes once a thread is done with it.

pub mod finish;
pub mod forward;
pub mod retry_queue;
