//! What a thread does with a record: it waits for a permit, serves it, makes its calls, and retries.

pub mod breaker;
mod calls;
pub mod handler;
pub mod limits;
pub mod lindley;
pub mod retry;
mod service;
