//! Remedies for a scenario that misses its goals. Each is simulated before it is recommended.
//!
//! The catalogue in [`remedies`] offers what fits a group's measured [`situation`]. [`sizing`] finds the
//! least of one remedy that is enough, and [`search`] combines remedies into playbooks. [`confirm`] then runs
//! the best playbooks against the [`baselines`] of all seeds or cases.

mod advice;
mod assessment;
mod baseline;
mod baselines;
mod commands;
mod confirm;
mod harm;
pub mod json;
mod playbook;
mod progress;
mod proposal;
mod remedies;
pub mod render;
mod search;
mod situation;
mod sizing;
pub mod variants;

pub use self::advice::{Advice, check_time, usual_seeds};
pub use self::confirm::Advised;
pub use self::progress::Listener;
