//! One cause, with its evidence.

use serde::Serialize;

use crate::scenario::path::Path;

/// One run cannot tell what a setting should be, so every finding has the same advice.
const ADVICE: &str = "run `lagsim advise` for remedies that have been simulated";

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub kind: Kind,
    pub title: String,
    pub evidence: String,
    /// The path of the setting that has most to do with the finding.
    pub setting: Option<String>,
    pub advice: Option<&'static str>,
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
    Assignor,
    SlowRebalance,
    SlowPod,
    Restore,
    Quota,
    Fetch,
    Order,
    RecordLocks,
    Downstream,
    Flapping,
    RebalanceStorm,
    Eviction,
    PoisonMessage,
    Failing,
    PodMemory,
    BrokerMemory,
    BrokerFailure,
    Stopped,
    Loss,
    Refused,
    MissedGoal,
    Undecided,
}

impl Finding {
    pub fn without_a_setting(kind: Kind, title: &str, evidence: String) -> Finding {
        let advice = (!matches!(kind, Kind::Healthy | Kind::Undecided)).then_some(ADVICE);
        Finding { kind, title: title.to_owned(), evidence, setting: None, advice }
    }

    pub fn new(kind: Kind, title: String, evidence: String, setting: &[&str]) -> Finding {
        let setting = Some(Path::of(setting).to_string());
        Finding { kind, title, evidence, setting, advice: Some(ADVICE) }
    }
}
