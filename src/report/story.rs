//! The episode that the headline, the diagnosis and the charts all describe.

use super::finished::FinishedRun;
use crate::engine::{Entry, EntryKind, Episode};
use crate::scenario::ids::GroupId;
use crate::scenario::measure::Measure;
use crate::units::Time;

/// A gauge can stand for an episode if its peak is at least this share of the episode's peak backlog.
const SHOWS: f64 = 0.9;

/// An episode and the figures that are reported for it. Times are in seconds.
#[derive(Clone, Copy)]
pub struct Story {
    pub episode: Episode,
    /// The gauge that the figures come from: lag if that shows the episode, and otherwise the backlog.
    pub measure: Measure,
    pub peak: f64,
    pub peak_at: f64,
    pub drained_at: Option<f64>,
    /// The gauge at the end of the run.
    pub end: f64,
}

impl Story {
    /// The episode that is still open when the run ends, or else the largest. None if the group never fell
    /// behind.
    pub fn worst(run: &FinishedRun, group: GroupId) -> Option<Story> {
        let worst = run.episodes(group).worst()?;
        let replay = if worst.drained_at.is_some() { replay(run, group) } else { None };
        Some(Story::of(run, replay.unwrap_or(worst), group))
    }

    fn of(run: &FinishedRun, episode: &Episode, group: GroupId) -> Story {
        let end_of = |measure: Measure| run.gauge(measure.of(group)).end.unwrap_or(0.0);
        let left = end_of(Measure::WorkBacklog);
        let drained_at = episode.drained_at.map(Time::seconds);
        let by_gauge = |measure: Measure| {
            let (peak, peak_at) = run.gauge(measure.of(group)).peak?;
            let end = end_of(measure);
            let shows_it = episode.holds(Time::from_seconds(peak_at))
                && peak >= SHOWS * episode.peak as f64
                && (drained_at.is_some() || end >= SHOWS * left);
            shows_it.then_some(Story { episode: *episode, measure, peak, peak_at, drained_at, end })
        };
        // A helper does not lower the main group's lag, so a group with helpers is reported by their shared
        // backlog.
        let by_lag = if run.is_helped(group) { None } else { by_gauge(Measure::Lag) };
        by_lag.or_else(|| by_gauge(Measure::WorkBacklog)).unwrap_or(Story {
            episode: *episode,
            measure: Measure::WorkBacklog,
            peak: episode.peak as f64,
            peak_at: episode.peak_at.seconds(),
            drained_at,
            end: left,
        })
    }

    /// The backlog's highest reading and its time, if that is well above this story's peak and lies in no
    /// episode. The group was not behind then, since none of those messages waited long.
    pub fn brief_peak(&self, run: &FinishedRun, group: GroupId) -> Option<(f64, f64)> {
        let (peak, peak_at) = run.gauge(Measure::WorkBacklog.of(group)).peak?;
        let is_in_an_episode = run
            .episodes(group)
            .all
            .iter()
            .any(|episode| episode.holds(Time::from_seconds(peak_at)));
        let is_higher = self.peak < SHOWS * peak;
        (is_higher && !is_in_an_episode).then_some((peak, peak_at))
    }

    pub fn noun(&self) -> &'static str {
        if self.measure == Measure::Lag { "lag" } else { "backlog" }
    }

    /// [`Story::noun`] as the start of a sentence.
    pub fn subject(&self) -> &'static str {
        if self.measure == Measure::Lag { "Lag" } else { "The backlog" }
    }
}

/// The episode in which an offset reset takes lag to its peak. The episode's backlog may be small, since
/// replayed messages that were finished before count as lag but not as backlog.
fn replay(run: &FinishedRun, group: GroupId) -> Option<&Episode> {
    let peak_at = Time::from_seconds(run.gauge(Measure::Lag.of(group)).peak?.1);
    let episode = run.episodes(group).all.iter().find(|episode| episode.holds(peak_at))?;
    let just_before = peak_at - run.settings().step..=peak_at;
    let is_its_reset = |entry: &Entry| {
        entry.kind == EntryKind::Reset
            && entry.subject == run.settings().group[group].name
            && (episode.holds(entry.at) || just_before.contains(&entry.at))
    };
    (!run.is_helped(group) && run.outcome.journal.iter().any(is_its_reset)).then_some(episode)
}
