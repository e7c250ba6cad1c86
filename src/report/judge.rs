//! Whether a run meets its checks, for `run`, sweeps, `plan` and `advise` alike.
//!
//! No goal is met by leaving messages out. A check must hold twice: on the plain results, and on results in
//! which each latency counts the unfinished messages and a drain that dropped messages does not count.

use super::results::{Judgement, Results, latency_parts};
use crate::engine::{Dropped, Histogram, Outcome};
use crate::scenario::expr::{Condition, Values};
use crate::scenario::ids::{GroupId, TopicId};
use crate::scenario::measure::{LATENCY_PARTS, Measure, Nature, Owner, Reading};
use crate::scenario::settings::Settings;
use crate::units::show;

/// A run's results, with unfinished and dropped messages counted against the run.
pub struct WholeResults<'a> {
    pub settings: &'a Settings,
    pub outcome: &'a Outcome,
    pub results: &'a Results,
}

impl Values for WholeResults<'_> {
    fn value(&self, reading: &Reading) -> Option<f64> {
        let value = self.results.value(reading);
        if self.dropped_in_drain(reading).is_some()
            || self.topic_skipped_in_drain(reading).is_some()
        {
            return None;
        }
        // Take the higher latency, because young messages in flight would pull a percentile down.
        value.into_iter().chain(self.latency_with_unfinished(reading)).reduce(f64::max)
    }
}

impl WholeResults<'_> {
    pub fn of(&self, check: &Condition) -> Judgement {
        let (plain, whole) = (Judgement::of(check, self.results), Judgement::of(check, self));
        if whole.has_passed || !plain.has_passed {
            return plain;
        }
        let mut readings = check.expr.inputs().into_iter().map(|input| input.0);
        Judgement { left_out: readings.find_map(|reading| self.left_out_of(reading)), ..whole }
    }

    /// A sentence on what the plain result leaves out, if anything.
    fn left_out_of(&self, reading: &Reading) -> Option<String> {
        if self.value(reading) == self.results.value(reading) {
            return None;
        }
        if let Some((measure, count)) = self.dropped_in_drain(reading) {
            return Some(format!(
                "The backlog goes away, but {} {} on the way. To accept that, add a check that puts a limit on `{}`.",
                show::counted(count as f64, "message"),
                if count == 1 {
                    format!("is {}", measure.name())
                } else {
                    format!("are {}", measure.name())
                },
                self.settings.path_of(measure.of(reading.probe.owner)),
            ));
        }
        if let Some(topic) = self.topic_skipped_in_drain(reading) {
            return Some(format!(
                "No group reads the backlog of {}. To read it, set `start_from = \"earliest\"`.",
                self.settings.topic[topic].name
            ));
        }
        let (_, unfinished) = self.latencies(reading)?;
        Some(format!(
            "That latency includes {} still unfinished when the run ends.",
            show::counted(unfinished.count() as f64, "message")
        ))
    }

    fn latency_with_unfinished(&self, reading: &Reading) -> Option<f64> {
        let (finished, unfinished) = self.latencies(reading)?;
        let mut all = unfinished.clone();
        finished.into_iter().for_each(|finished| all.add(finished));
        let part =
            LATENCY_PARTS.iter().position(|part| reading.path.parts().last() == Some(part))?;
        latency_parts(&all)[part]
    }

    /// The latencies of the finished messages behind a reading, and the ages of the unfinished ones.
    fn latencies(&self, reading: &Reading) -> Option<(Option<&Histogram>, &Histogram)> {
        let probe = reading.probe;
        if probe.measure.nature() != Nature::Latency {
            return None;
        }
        let group = &self.outcome.groups[probe.owner.group()];
        let ages = group.unfinished.as_deref()?;
        if let [_, _, "by_producer", name, ..] = reading.path.parts()[..] {
            let producer = self.settings.producer.position(|producer| producer.name == name)?;
            return Some((group.by_producer[producer].as_ref(), ages.of_producer(producer)?));
        }
        let finished = self.outcome.latencies.iter().find(|entry| entry.0 == probe);
        let unfinished = match probe.measure {
            Measure::EndToEnd => &ages.end_to_end,
            Measure::WorkLatency => &ages.work,
            _ => &ages.latency,
        };
        Some((finished.map(|entry| &entry.1), unfinished))
    }

    /// For a reading of `drained_at`: whether the backlog's messages were lost or skipped, and how many. None
    /// if no message was dropped, or if a check allows that many.
    fn dropped_in_drain(&self, reading: &Reading) -> Option<(Measure, u64)> {
        let Owner::Group(index) = reading.probe.owner else { return None };
        let group = &self.outcome.groups[index];
        let (episodes, [lost, skipped]) = match reading.probe.measure {
            Measure::DrainedAt => (&group.episodes, [Measure::Lost, Measure::Skipped]),
            Measure::WorkDrainedAt => {
                (&group.work_episodes, [Measure::WorkLost, Measure::WorkSkipped])
            }
            _ => return None,
        };
        let in_episodes = |measure: Measure, part: fn(&Dropped) -> u64| {
            let dropped: u64 = episodes.all.iter().map(|episode| part(&episode.dropped)).sum();
            // A reset or a helper may have done some of them since.
            let at_the_end = self.results.get(&self.settings.path_of(measure.of(index)));
            (measure, dropped.min(at_the_end.unwrap_or(0.0) as u64))
        };
        [in_episodes(lost, |dropped| dropped.lost), in_episodes(skipped, |dropped| dropped.skipped)]
            .into_iter()
            .find(|&(measure, count)| count > 0 && !self.is_allowed(measure, index))
    }

    /// For a reading of `drained_at`: a topic of the group whose initial backlog is never read, because every
    /// group starts after that backlog.
    fn topic_skipped_in_drain(&self, reading: &Reading) -> Option<TopicId> {
        let Owner::Group(index) = reading.probe.owner else { return None };
        let is_a_drain =
            matches!(reading.probe.measure, Measure::DrainedAt | Measure::WorkDrainedAt);
        let is_skipped = |&topic: &TopicId| {
            let mut partitions = self.outcome.groups.iter().flat_map(|group| &group.partitions);
            self.settings.topic[topic].total_backlog() > 0
                && !partitions.any(|one| one.topic == topic && one.has_initial_backlog)
        };
        self.settings.group[index].topic.iter().copied().filter(|_| is_a_drain).find(is_skipped)
    }

    /// Whether a check puts a bound on `count`, for the group or any that shares its work, and the run keeps
    /// within every such bound.
    fn is_allowed(&self, count: Measure, group: GroupId) -> bool {
        let main = self.settings.main_of(group);
        let is_the_count = |reading: &Reading| {
            reading.probe.measure.name() == count.name()
                && matches!(reading.probe.owner, Owner::Group(other) if self.settings.main_of(other) == main)
        };
        let comparisons = self.settings.checks.iter().flat_map(|check| check.expr.comparisons());
        let mut bounds = comparisons
            .filter(|one| one.inputs().iter().any(|input| is_the_count(input.0)))
            .peekable();
        bounds.peek().is_some() && bounds.all(|bound| bound.eval(self.results) > 0.0)
    }
}
