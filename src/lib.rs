//! A deterministic simulator of Kafka-style pipelines: how high lag goes, when it drains, and what
//! is lost.
//!
//! Parse a [`Scenario`], override it by path, simulate it, and read the [`Report`] by path. The
//! settings and results are those of the command line, listed in `docs/reference.md`.
//!
//! ```
//! use lagsim::Scenario;
//!
//! let scenario = Scenario::parse(r#"
//!     duration = "10m"
//!     topic.orders = { partitions = 4, backlog = "40k" }
//!     group.billing = { topic = "orders", service = "10ms" }
//! "#)?;
//!
//! // Four consumers clear 100 messages a second each.
//! let report = scenario.set("group.billing.consumers", "4")?.simulate()?;
//! let seconds = report.value("group.billing.drained_at")?.expect("it drains");
//! assert_eq!(seconds, 100.0);
//! # Ok::<(), lagsim::Error>(())
//! ```

mod cli;
mod engine;
mod error;
mod import;
mod render;
mod report;
mod scenario;
mod series;
mod sweep;
mod text;
mod units;

#[doc(hidden)]
pub use cli::main as __main;
pub use error::Error;
pub use report::Report;
pub use scenario::Scenario;
