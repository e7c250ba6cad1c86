//! A service level objective: a share of the messages is to be finished within a time.

use crate::scenario::form::{Form, of, table};
use crate::scenario::ids::GroupId;
use crate::scenario::values::{Amount, PERIOD, TIME};
use crate::units::{Time, Unit, rounded};

table! {
    pub struct Objective {
        /// The group that the objective judges. A message's time is counted end to end: from its first topic
        /// until this group has finished it.
        group: GroupId = of::<GroupId>().required(),
        /// The time in which a message must be finished. A message is late if it takes longer, or is lost,
        /// skipped or never finished.
        within: Time = PERIOD.required(),
        /// The percentage of the messages that must be on time.
        share: f64 = Amount(Unit::Share, 0.01, 1.0).or("99%"),
        /// The `share` must be met in each window of this length. By default, the whole run is one window.
        window: Option<Time> = PERIOD.optional(),
        /// Messages sent before this time are not judged. At `0s`, the initial backlog is judged too, in the
        /// first window.
        from: Time = TIME.or("0s"),
    }
}

impl Objective {
    /// The share that must be on time. It is rounded, so that 999 of 1,000 messages are exactly 99.9%.
    pub fn target(&self) -> f64 {
        rounded(self.share, 12)
    }

    /// The target as a percentage, with all the decimals that the user wrote.
    pub fn percent(&self) -> String {
        format!("{}%", rounded(self.share * 100.0, 12))
    }
}
