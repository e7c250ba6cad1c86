//! What the user says that the files do not.

use crate::series::Hints;

/// Times are in seconds and rates a second.
#[derive(Default)]
pub struct Given {
    pub group: Option<String>,
    pub rate: Option<f64>,
    pub service: Option<f64>,
    pub consumers: Option<u64>,
    pub partitions: Option<u64>,
    pub interval: Option<f64>,
    pub per: Option<f64>,
    pub profile: Option<String>,
    /// Labels that a series must have, if it has them at all.
    pub labels: Vec<(String, String)>,
    pub replays: bool,
    pub hints: Hints,
}
