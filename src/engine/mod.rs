//! The model: a pure function from a scenario to what happened. It does no I/O.
//!
//! The agenda holds only the moments at which the rules change. The time between two such moments is a
//! window. In a window, producers append their arrivals and each consumer works through its own partitions.

mod accounts;
mod ageing;
mod agenda;
mod audit;
mod autoscale;
mod bill;
mod broker;
mod capacity;
mod cluster;
mod conditions;
mod detail;
mod downstream;
mod episodes;
mod excess;
mod exp;
mod grain;
mod group;
mod histogram;
mod ids;
mod inbox;
mod journal;
mod key_hash;
mod keys;
mod log;
mod meters;
mod min_heap;
mod objectives;
#[cfg(test)]
mod oracle;
mod pipeline;
mod producer;
mod profile;
mod random;
mod ranges;
mod readings;
mod recorder;
mod replication;
mod resource;
mod schedule;
mod script;
mod shared;
mod shortcut_log;
mod simulation;
mod stride;
mod timers;
mod topic;
mod turns;
mod watches;
mod window;
mod wiring;
mod work;

pub use self::detail::Detail;
pub use episodes::{Dropped, Episode, Episodes, Overload};
pub use group::ledger::PassCause;
pub use group::{Hold, Obstacle};
pub use histogram::Histogram;
pub use journal::{Entry, EntryKind};
pub use key_hash::named_keys;
pub use objectives::stages_up_to;
pub use profile::{Barred, Held, Spent, ThreadTime};
pub use recorder::{Gauge, Outcome, PartitionOutcome};
pub use replication::{Outage, Place, Trouble};
pub use simulation::Simulation;
