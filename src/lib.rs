//! A deterministic simulator of Kafka-style pipelines: how high lag goes, when it drains, and what
//! is lost.
//!
//! Parse a [`Scenario`], override it by path, simulate it, and read the [`Report`] by path. The
//! settings and results are those of the command line, listed in `docs/settings.md` and `docs/reference.md`.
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
//!
//! With `default-features = false` the crate is the model alone, which uses no files or threads and
//! builds for `wasm32-unknown-unknown`. The feature `files` lets it read scenarios and their data.

// Only the full command uses much of the model's code, so smaller builds would warn of dead code.
#![cfg_attr(not(feature = "live"), allow(dead_code, unused_imports))]

#[cfg(feature = "what-if")]
mod advise;
#[cfg(feature = "cli")]
mod cli;
mod engine;
mod error;
#[cfg(feature = "cli")]
mod fit;
#[cfg(feature = "what-if")]
mod import;
#[cfg(feature = "live")]
mod live;
#[cfg(feature = "what-if")]
mod render;
mod report;
mod scenario;
mod secrets;
mod series;
#[cfg(feature = "cli")]
mod server;
#[cfg(feature = "what-if")]
mod status;
#[cfg(feature = "cli")]
mod sweep;
mod text;
#[cfg(feature = "what-if")]
mod trial;
mod units;
#[cfg(feature = "what-if")]
mod verify;
#[cfg(feature = "what-if")]
mod what_if;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main as __main;
pub use error::Error;
pub use report::Report;
pub use scenario::Scenario;
#[cfg(feature = "what-if")]
#[doc(hidden)]
pub use what_if::answer_alone as __answer;
