//! A read-only view of every place where a message can be, for the code that counts unfinished messages.

use typed_index_collections::{TiSlice, TiVec};

use super::cluster::Cluster;
use super::group::ledger::Ledger;
use super::ids::{GroupId, TopicId};
use super::producer::Intake;
use super::wiring::Wiring;
use super::work::Work;
use crate::scenario::settings::Settings;

pub struct Accounts<'a> {
    pub settings: &'a Settings,
    pub wiring: &'a Wiring,
    pub intakes: &'a TiSlice<TopicId, Intake>,
    pub cluster: &'a Cluster,
    pub ledgers: TiVec<GroupId, &'a Ledger>,
    pub works: &'a TiSlice<GroupId, Option<Work>>,
}
