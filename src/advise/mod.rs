//! Remedies for a scenario that misses its goals. Each is simulated before it is recommended.
//!
//! The catalogue in [`remedies`] offers what fits a group's measured [`situation`]. [`sizing`] finds the
//! least of one remedy that is enough, and [`search`] combines remedies into playbooks. [`confirm`] then runs
//! the best playbooks against the [`baselines`] of all seeds or cases. [`way_back`] takes extra pods back, and [`schedule`] lays
//! each playbook out as steps with their checks.

mod advice;
mod assessment;
mod baseline;
mod baselines;
pub mod commands;
mod confirm;
mod harm;
mod horizon;
pub mod json;
mod load;
mod playbook;
mod progress;
mod proposal;
mod remedies;
pub mod render;
mod schedule;
mod search;
mod situation;
mod sizing;
pub mod terms;
pub mod variants;
mod way_back;

pub use self::advice::{Advice, usual_seeds};
pub use self::confirm::Advised;
pub use self::progress::Listener;
pub use self::proposal::Risk;
