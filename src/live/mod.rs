//! Reads a Kafka cluster or a Prometheus over the network. No other module opens a connection.
//!
//! Each reader gives the text of a file that `import` reads,
//! so a live answer and one from the saved file are the same.

pub mod kafka;
pub mod prometheus;
mod tls;

use std::time::SystemTime;

/// Seconds since 1970, to the millisecond.
pub fn now() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as f64 / 1e3
}
