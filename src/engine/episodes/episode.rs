//! The stretches of time in which a group was behind.

use crate::units::Time;

/// A stretch of time in which a group was behind.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Episode {
    pub began_at: Time,
    /// The highest backlog of the episode.
    pub peak: u64,
    pub peak_at: Time,
    /// The greatest age that an unfinished message reached during the episode.
    pub oldest: Time,
    /// The messages that left the backlog during the episode without being processed.
    pub dropped: Dropped,
    /// When the backlog had drained. None while the episode lasts.
    pub drained_at: Option<Time>,
}

/// Counts of messages, with the same meaning as the results `lost` and `skipped`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Dropped {
    pub lost: u64,
    pub skipped: u64,
}

impl Episode {
    pub fn holds(&self, time: Time) -> bool {
        (self.began_at..=self.drained_at.unwrap_or(Time::NEVER)).contains(&time)
    }
}
