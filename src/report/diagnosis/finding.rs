//! One cause, with its evidence.

use serde::Serialize;

use crate::scenario::path::Path;

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub kind: Kind,
    pub title: String,
    pub evidence: String,
    /// The path of the setting to try next, and what to do with it.
    pub setting: Option<String>,
    pub advice: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Healthy,
    Burst,
    StillDraining,
    StructuralImbalance,
    HotPartition,
    PartitionCap,
    SlowPod,
    Quota,
    Fetch,
    Order,
    RecordLocks,
    Downstream,
    RebalanceStorm,
    Eviction,
    PoisonMessage,
    Failing,
    PodMemory,
    BrokerMemory,
    Stopped,
    Loss,
    Refused,
}

impl Finding {
    pub fn new(
        kind: Kind,
        title: String,
        evidence: String,
        setting: &[&str],
        advice: impl Into<String>,
    ) -> Finding {
        Finding {
            kind,
            title,
            evidence,
            setting: Some(Path::of(setting).to_string()),
            advice: Some(advice.into()),
        }
    }
}
