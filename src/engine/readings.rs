//! The value of each measure at this moment.

use super::World;
use super::group::{End, Finishes, Group};
use super::histogram::Histogram;
use crate::scenario::measure::{Measure, Probe, Scope};
use crate::units::Time;

/// A counter, and its rate over the last step.
#[derive(Clone, Copy, Default)]
pub struct Meter {
    count: u64,
    pub rate: f64,
}

impl Meter {
    pub fn update(&mut self, count: u64, elapsed: Time) {
        let added = count - std::mem::replace(&mut self.count, count);
        self.rate = if elapsed > Time::ZERO { added as f64 / elapsed.seconds() } else { 0.0 };
    }
}

impl World<'_> {
    /// Gauges are as of the last step. `None` is for what has not started or not happened.
    pub(super) fn read(&self, Probe { measure, owner }: Probe) -> Option<f64> {
        let count = |count: u64| Some(count as f64);
        let moment = |time: Option<Time>| time.map(Time::seconds);
        let producer = || self.producer(owner);
        match measure {
            Measure::Offered => count(producer().counts.offered),
            Measure::Accepted => count(producer().counts.accepted),
            Measure::Rejected => count(producer().counts.rejected),
            Measure::Failed => count(producer().counts.failed),
            Measure::Waiting => count(producer().waiting()),
            Measure::BlockedSeconds => Some(producer().blocked_time(self.now).seconds()),
            Measure::Written => count(self.shared.topics[owner].written),
            Measure::WriteRate => Some(self.write_rates[owner].rate),
            Measure::Bytes => Some(
                self.shared.topics[owner].retained as f64
                    * self.shared.topics[owner].rules.message_size,
            ),
            Measure::Memory => Some(self.broker.memory),
            Measure::OomAt => moment(self.broker.oom_at),
            Measure::Restarts => count(self.broker.restarts),
            Measure::CallRate => Some(self.call_rates[owner].rate),
            Measure::Calls => count(self.shared.downstreams[owner].served),
            Measure::FailedCalls => count(self.shared.downstreams[owner].failed),
            Measure::CollapsedAt => moment(self.shared.downstreams[owner].collapsed_at),
            Measure::CallUtilisation => self.shared.downstreams[owner].utilisation(self.now),
            Measure::FiredAt => moment(self.script.states[owner].first_at),
            Measure::Fired => count(self.script.states[owner].count),
            _ if measure.scope() == Scope::Work && !self.shared.works[owner].groups.is_empty() => {
                self.read_work(measure, owner)
            }
            _ => self.read_group(measure, owner),
        }
    }

    fn read_work(&self, measure: Measure, owner: usize) -> Option<f64> {
        let work = &self.shared.works[owner];
        let has_started = work.groups.iter().any(|&group| self.groups[group].has_started);
        match measure {
            Measure::WorkBacklog => has_started.then_some(work.backlog.unfinished.count as f64),
            Measure::WorkAge => {
                has_started.then_some(work.backlog.unfinished.age(self.now).seconds())
            }
            Measure::WorkDrainedAt => {
                self.watches.of_work(owner).drained_at().filter(|_| has_started).map(Time::seconds)
            }
            Measure::WorkLost => Some(work.lost as f64),
            _ => read_finishes(measure, &work.finishes),
        }
    }

    fn read_group(&self, measure: Measure, owner: usize) -> Option<f64> {
        let group: &Group = &self.groups[owner];
        let (tally, gauges) = (&group.core.tally, &group.gauges);
        let count = |count: u64| Some(count as f64);
        let gauge = |value: f64| group.has_started.then_some(value);
        match measure {
            Measure::Lag => gauge(gauges.lag as f64),
            Measure::Backlog | Measure::WorkBacklog => {
                gauge(gauges.backlog.unfinished.count as f64)
            }
            Measure::Age | Measure::WorkAge => {
                gauge(gauges.backlog.unfinished.age(self.now).seconds())
            }
            Measure::Throughput => gauge(self.throughputs[owner].rate),
            Measure::Consumers => gauge(group.core.pods.running as f64),
            Measure::Idle => gauge(group.idle_members() as f64),
            Measure::Queue => gauge(group.queued() as f64),
            Measure::DrainedAt | Measure::WorkDrainedAt => {
                gauge(self.watches.of_group(owner).drained_at()?.seconds())
            }
            Measure::Episodes => count(self.watches.of_group(owner).all.len() as u64),
            Measure::Utilisation => group.utilisation(self.now),
            Measure::Given => count(group.given(&self.shared)),
            Measure::HandedOver => count(gauges.handed_over),
            Measure::Lost | Measure::WorkLost => count(gauges.lost),
            Measure::FirstLossAt => {
                tally.first_pass_at.filter(|_| gauges.lost > 0).map(Time::seconds)
            }
            Measure::Retries => count(tally.retries),
            Measure::Deferred => count(tally.deferred),
            Measure::Rebalances => count(tally.rebalances),
            Measure::Evictions => count(tally.evictions),
            Measure::Crashes => count(tally.crashes),
            Measure::Pauses => count(tally.pauses),
            Measure::ConsumerSeconds => Some(group.core.pods.seconds_paid(self.now)),
            _ => read_finishes(measure, &tally.finishes),
        }
    }

    pub(super) fn histogram(&self, Probe { measure, owner }: Probe) -> Histogram {
        let (work, tally) = (&self.shared.works[owner], &self.groups[owner].core.tally);
        match (measure, &tally.end_to_end) {
            (Measure::WorkLatency, _) if !work.groups.is_empty() => {
                work.latency.clone().unwrap_or_default()
            }
            (Measure::EndToEnd, Some(histogram)) => histogram.clone(),
            _ => tally.all_latency(),
        }
    }
}

fn read_finishes(measure: Measure, finishes: &Finishes) -> Option<f64> {
    let count = match measure {
        Measure::Processed | Measure::WorkProcessed => finishes.of(End::Processed),
        Measure::DeadLettered | Measure::WorkDeadLettered => finishes.of(End::DeadLettered),
        Measure::Skipped | Measure::WorkSkipped => finishes.of(End::Skipped),
        Measure::Duplicates | Measure::WorkDuplicates => finishes.duplicates,
        Measure::DoubleEffects | Measure::WorkDoubleEffects => finishes.double_effects,
        _ => return None,
    };
    Some(count as f64)
}
