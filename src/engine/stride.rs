//! How many steps a flow may take at once.
//!
//! Deep in a backlog, and again once a group has caught up, nothing needs a close look until something
//! changes. So the stride grows while all is steady, and starts again from one step after each change.

use typed_index_collections::TiVec;

use super::autoscale::Autoscaler;
use super::ids::GroupId;
use super::pipeline::Pipeline;
use crate::units::Time;

/// A stride is at most this many times as long as the one before.
const GROWTH: f64 = 5.0;
/// Within a stride, traffic stays this close to its rate at the start, as a share of that rate.
const STEADY: f64 = 0.05;
/// A stride takes no more than this share of the time in which a falling backlog would be gone.
const OF_THE_DRAIN: f64 = 0.4;
/// A stride takes no more than this share of an objective's window.
const OF_AN_OBJECTIVE: f64 = 0.25;

#[derive(Clone, Default)]
pub struct Stride {
    /// The length of the last stride. Zero if something has changed since it began.
    length: Time,
    /// Each group's backlog and count of passed-over messages, when the last stride began.
    groups: Vec<(u64, u64)>,
    /// Each producer's rate when the last stride began.
    rates: Vec<f64>,
    began_at: Time,
}

impl Stride {
    pub fn start_again(&mut self) {
        self.length = Time::ZERO;
    }

    /// The end of the stride that begins at the step `now`. A stride is a whole number of steps, and at least
    /// one. A stride of several steps ends by `latest`.
    pub fn next(
        &mut self,
        pipeline: &Pipeline,
        autoscalers: &TiVec<GroupId, Autoscaler>,
        now: Time,
        latest: Time,
    ) -> Time {
        let settings = &*pipeline.settings;
        let step = settings.step;
        let mut end = latest.min(now + self.length.times(GROWTH).max(step));
        for downstream in &pipeline.shared.downstreams {
            end = end.min(downstream.next_change());
        }
        for window in settings.slo.iter().filter_map(|objective| objective.window) {
            end = end.min(now + window.times(OF_AN_OBJECTIVE));
        }
        for (group, autoscaler) in pipeline.groups.iter().zip(autoscalers) {
            let looks_at = if autoscaler.is_pinned(group) { Time::NEVER } else { autoscaler.due() };
            end = end.min(looks_at).min(group.control_due() - Time::TICK);
        }
        end = end
            .min(self.while_backlogs_last(pipeline, now))
            .min(self.while_traffic_is_steady(pipeline, now, end));
        let is_steady = |group: GroupId| {
            pipeline.groups[group].stands_still(end) || pipeline.can_flow(group, now, end)
        };
        let is_watched = settings.broker.memory_limit.is_some() || !pipeline.shared.cluster.is_up();
        let is_calm = end > now + step && !is_watched && pipeline.groups.keys().all(is_steady);
        self.length = Time(step.0 * if is_calm { (end - now).0 / step.0 } else { 1 });
        self.began_at = now;
        now + self.length
    }

    fn while_backlogs_last(&mut self, pipeline: &Pipeline, now: Time) -> Time {
        self.groups.resize(pipeline.groups.len(), (0, 0));
        let mut end = Time::NEVER;
        for (group, last) in pipeline.groups.iter().zip(&mut self.groups) {
            let ledger = group.ledger();
            let (backlog, passed) = (
                ledger.gauges().backlog.unfinished.count,
                ledger.passes().iter().map(|pass| pass.count).sum::<u64>(),
            );
            let (before, passed_before) = std::mem::replace(last, (backlog, passed));
            if passed > passed_before {
                end = now;
            } else if backlog < before {
                end = end.min(
                    now + (now - self.began_at)
                        .times(OF_THE_DRAIN * backlog as f64 / (before - backlog) as f64),
                );
            }
        }
        end
    }

    fn while_traffic_is_steady(&mut self, pipeline: &Pipeline, now: Time, mut end: Time) -> Time {
        self.rates.resize(pipeline.settings.producer.len(), 0.0);
        for (producer, last) in pipeline.producers().zip(&mut self.rates) {
            let (rate, until) = producer.steady_rate(now, STEADY, end);
            let before = std::mem::replace(last, rate);
            let has_jumped =
                (rate - before).abs() > 4.0 * STEADY * rate.max(0.1 * producer.peak_rate());
            end = if has_jumped { now } else { end.min(until) };
        }
        end
    }
}
