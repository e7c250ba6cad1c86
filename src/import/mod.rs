//! From what a user already has to a scenario, or to each group's condition.
//!
//! Small readers fill one [`observed::Observed`]. For a scenario, `infer` works out what the observations
//! imply, `check` replays that against the files, and `write` makes the text. `condition` says what the
//! observations show with no run.

mod caveats;
mod check;
mod condition;
mod connect;
mod csv;
mod files;
pub mod given;
mod infer;
mod k6;
mod keda;
mod known;
mod manifests;
mod metrics;
mod model;
mod observed;
mod paste;
pub mod recording;
mod settings;
mod snapshot;
mod source;
mod tables;
mod thinning;
mod traffic;
mod unknown;
mod workload;
mod write;
mod yaml;

pub use self::condition::{Condition, State};
pub use self::files::{is_a_scenario, is_a_sheet};
pub use self::given::Given;
pub use self::infer::upsets::SLOWED;
pub use self::source::Source;
