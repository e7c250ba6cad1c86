//! The state that all groups share, and that any member may change.

use typed_index_collections::TiVec;

use super::cluster::Cluster;
use super::downstream::Downstream;
use super::excess::Excess;
use super::ids::{DownstreamId, GroupId};
use super::journal::Journal;
use super::objectives::Objectives;
use super::shortcut_log::ShortcutLog;
use super::window::Window;
use super::work::Work;
use crate::units::Time;

#[derive(Clone)]
pub struct Shared {
    pub cluster: Cluster,
    pub downstreams: TiVec<DownstreamId, Downstream>,
    /// Each work, indexed by its main group. None for a group that nobody helps.
    pub works: TiVec<GroupId, Option<Work>>,
    pub objectives: Objectives,
    pub journal: Journal,
    pub window: Window,
    /// A measure of the computing that the run has cost so far, in which a single message counts as 1.
    pub effort: u64,
    pub shortcuts: ShortcutLog,
    /// The moment up to which the running member has the downstreams and the limits to itself.
    pub turn_end: Time,
    /// The memory cap that the run has hit, if any. Once this is set, no member does any more work.
    pub excess: Option<Excess>,
}
