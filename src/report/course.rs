//! Which way a backlog is heading.

use super::finished::FinishedRun;
use super::story::Story;
use crate::engine::EntryKind;
use crate::scenario::ids::GroupId;
use crate::scenario::measure::{Measure, Probe};

/// A group's rates over the last stretch in which it was behind.
pub struct Course {
    pub rate_in: f64,
    pub rate_out: f64,
    /// The start and the end of the stretch, in seconds.
    pub from: f64,
    pub to: f64,
    /// The measured change of the backlog, in messages a second.
    growth: f64,
}

impl Course {
    pub fn of(run: &FinishedRun, group: GroupId) -> Course {
        let settings = run.settings();
        let times = &run.outcome.times;
        let backlog = run.gauge(Measure::WorkBacklog.of(group));
        let story = Story::worst(run, group);
        let began_at = story.map_or(0.0, |story| story.episode.began_at.seconds());
        // The stretch ends at the first loss, the drain or the end of the run. It starts no earlier than the
        // last event before that, so that the rates come from one set of settings.
        let lost_at = run.moment(Measure::FirstLossAt.of(group)).filter(|&at| at > began_at);
        let drained_at = story.and_then(|story| story.drained_at);
        let end = lost_at.into_iter().chain(drained_at).fold(settings.duration.seconds(), f64::min);
        let changes = run
            .outcome
            .journal
            .iter()
            .filter(|entry| matches!(entry.kind, EntryKind::Event | EntryKind::Undo));
        let changed = changes
            .map(|entry| entry.at.seconds())
            .filter(|&at| at < end * 0.98)
            .fold(0.0, f64::max);
        let peak_at = story.map_or(0.0, |story| story.peak_at);
        let has_fallen = peak_at - began_at < 0.9 * (end - began_at);
        let from = if has_fallen { peak_at } else { (began_at + end) / 2.0 }.max(changed);
        let last = times.partition_point(|&time| time <= end).max(1);
        let rows = times.partition_point(|&time| time <= from).min(last - 1)..last;
        let mean = |probe: Probe| {
            run.gauge(probe).means[rows.clone()].iter().filter(|rate| !rate.is_nan()).sum::<f64>()
                / rows.len() as f64
        };
        let rate_in: f64 = settings.group[group]
            .topic
            .iter()
            .map(|&topic| mean(Measure::WriteRate.of(topic)))
            .sum();
        let first = rows.start.saturating_sub(1);
        let seconds = times[last - 1] - times[rows.start.saturating_sub(1)];
        let growth = (backlog.means[last - 1] - backlog.means[first]) / seconds;
        let rate_out = if run.is_helped(group) && growth.is_finite() {
            rate_in - growth
        } else {
            mean(Measure::Throughput.of(group))
        };
        Course { rate_in: rate_in.max(0.0), rate_out: rate_out.max(0.0), from, to: end, growth }
    }

    /// Whether more messages come in than go out. One stuck partition of 240 is too small a share of the
    /// traffic to tell by the rates, so a backlog that rises by more than chance explains counts too.
    pub fn is_growing(&self) -> bool {
        const SHARE_OF_NOISE: f64 = 0.005;
        const DEVIATIONS: f64 = 3.0;
        let by_chance = DEVIATIONS * (self.rate_in / (self.to - self.from)).sqrt();
        let excess = self.rate_in - self.rate_out;
        excess > SHARE_OF_NOISE * self.rate_out || excess.min(self.growth) > by_chance
    }
}
