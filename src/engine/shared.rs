//! What the members of any group can touch.

use super::cluster::Cluster;
use super::downstream::Downstream;
use super::excess::Excess;
use super::journal::Journal;
use super::work::Work;

#[derive(Clone)]
pub struct Shared {
    pub cluster: Cluster,
    pub downstreams: Vec<Downstream>,
    /// By main group. None for a group that nobody helps.
    pub works: Vec<Option<Work>>,
    pub journal: Journal,
    /// Once set, no member does any more.
    pub excess: Option<Excess>,
}
