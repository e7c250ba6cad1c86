//! The one episode that the headline, the diagnosis and the charts all tell of.

use super::Report;
use crate::engine::{Entry, Episode, Episodes, Happening};
use crate::scenario::ids::GroupId;
use crate::scenario::measure::Measure;
use crate::units::Time;

/// A gauge tells of an episode if it shows at least this share of the backlog.
const SHOWS: f64 = 0.9;
/// A group that has drained is behind again if it ends with more than this share of its peak.
const RELAPSE: f64 = 0.02;

/// Times are in seconds.
#[derive(Clone, Copy)]
pub struct Story {
    pub episode: Episode,
    /// The gauge that the figures are of: lag where that shows the episode, and else the backlog.
    pub measure: Measure,
    pub peak: f64,
    pub peak_at: f64,
    pub drained_at: Option<f64>,
    /// The gauge at the end of the run.
    pub end: f64,
}

impl Story {
    pub fn noun(&self) -> &'static str {
        if self.measure == Measure::Lag { "lag" } else { "backlog" }
    }

    /// The noun, to begin a sentence with.
    pub fn subject(&self) -> &'static str {
        if self.measure == Measure::Lag { "Lag" } else { "The backlog" }
    }
}

impl Report {
    /// Those of the work whose main group this is.
    pub(crate) fn episodes(&self, group: GroupId) -> &Episodes {
        &self.outcome.groups[group].work_episodes
    }

    pub(crate) fn keeps_up(&self, group: GroupId) -> bool {
        self.episodes(group).all.is_empty()
    }

    /// Whether the worst episode ended, but the run ends in another that is more than a ripple.
    pub(crate) fn has_relapsed(&self, group: GroupId) -> bool {
        let episodes = self.episodes(group);
        let left = self.gauge(Measure::WorkBacklog.of(group)).end.unwrap_or(0.0);
        let is_over =
            |worst: &Episode| worst.drained_at.is_some() && left > RELAPSE * worst.peak as f64;
        episodes.ongoing().is_some() && episodes.worst().is_some_and(is_over)
    }

    /// The worst episode of a work. None if it never fell behind.
    pub(crate) fn story(&self, group: GroupId) -> Option<Story> {
        let worst = self.episodes(group).worst()?;
        let replay = self.replay(group).filter(|_| worst.drained_at.is_some());
        Some(self.story_of(replay.unwrap_or(worst), group))
    }

    pub(crate) fn story_of(&self, episode: &Episode, group: GroupId) -> Story {
        let end_of = |measure: Measure| self.gauge(measure.of(group)).end.unwrap_or(0.0);
        let left = end_of(Measure::WorkBacklog);
        let drained_at = episode.drained_at.map(Time::seconds);
        let by_gauge = |measure: Measure| {
            let (peak, peak_at) = self.gauge(measure.of(group)).peak?;
            let end = end_of(measure);
            let shows_it = episode.holds(Time::from_seconds(peak_at))
                && peak >= SHOWS * episode.peak as f64
                && (drained_at.is_some() || end >= SHOWS * left);
            shows_it.then_some(Story { episode: *episode, measure, peak, peak_at, drained_at, end })
        };
        // A helper does not lower the main group's lag, so there the work's backlog tells the story.
        let by_lag = if self.is_helped(group) { None } else { by_gauge(Measure::Lag) };
        by_lag.or_else(|| by_gauge(Measure::WorkBacklog)).unwrap_or(Story {
            episode: *episode,
            measure: Measure::WorkBacklog,
            peak: episode.peak as f64,
            peak_at: episode.peak_at.seconds(),
            drained_at,
            end: left,
        })
    }

    /// The backlog's peak and its time, where that is well above the worst episode's: the group was
    /// within its allowance then.
    pub(crate) fn brief_peak(&self, group: GroupId, story: &Story) -> Option<(f64, f64)> {
        let (peak, peak_at) = self.gauge(Measure::WorkBacklog.of(group)).peak?;
        let is_outside = !story.episode.holds(Time::from_seconds(peak_at));
        let is_higher = story.peak < SHOWS * peak;
        (is_outside && is_higher && !self.episodes(group).is_stuck).then_some((peak, peak_at))
    }

    /// The episode in which a reset takes lag to its peak. Its backlog may be small, since messages
    /// that were finished before are no part of that.
    fn replay(&self, group: GroupId) -> Option<&Episode> {
        let peak_at = Time::from_seconds(self.gauge(Measure::Lag.of(group)).peak?.1);
        let episode = self.episodes(group).all.iter().find(|episode| episode.holds(peak_at))?;
        let just_before = peak_at - self.settings().step..=peak_at;
        let is_its_reset = |entry: &Entry| {
            entry.kind == Happening::Reset
                && entry.subject == self.settings().group[group].name
                && (episode.holds(entry.at) || just_before.contains(&entry.at))
        };
        (!self.is_helped(group) && self.outcome.journal.iter().any(is_its_reset)).then_some(episode)
    }
}
