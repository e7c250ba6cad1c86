//! The value of each measure at one moment.

use super::episodes::Backlog;
use super::group::ledger::{End, Finishes};
use super::group::tally::Count;
use super::histogram::Histogram;
use super::ids::{EventId, GroupId};
use super::meters::Meters;
use super::objectives::Score;
use super::pipeline::Pipeline;
use super::script::Script;
use super::watches::Watches;
use crate::scenario::measure::{Measure, Probe};
use crate::units::{Time, rounded};

pub struct Readings<'a> {
    pub now: Time,
    pub pipeline: &'a Pipeline,
    pub watches: &'a Watches,
    pub meters: &'a Meters,
    pub script: &'a Script,
}

/// The figures of a work: a main group with its helpers, or the main group alone if it has none.
struct WorkReading<'a> {
    has_started: bool,
    backlog: &'a Backlog,
    finishes: &'a Finishes,
    lost: u64,
}

impl Readings<'_> {
    /// The value of one measure. Gauges are as of the last step. Returns `None` for what has not started or
    /// not happened, and for a latency, which [`Readings::histogram`] gives.
    pub fn read(&self, Probe { measure, owner }: Probe) -> Option<f64> {
        let cluster = &self.pipeline.shared.cluster;
        let group = || &self.pipeline.groups[owner.group()];
        let ledger = || group().ledger();
        let tally = || group().tally();
        let work = || self.work(owner.group());
        let sender = || self.pipeline.producer(owner.producer()).sender();
        let topic = || &cluster.topics[owner.topic()];
        let downstream = || &self.pipeline.shared.downstreams[owner.downstream()];
        let standing = || self.pipeline.shared.objectives.standing(owner.objective());
        let score = || self.score(owner.event());
        let count = |count: u64| Some(count as f64);
        let moment = |time: Option<Time>| time.map(Time::seconds);
        let age = |backlog: &Backlog| backlog.unfinished.age(self.now).seconds();
        let of_group = |value: f64| group().has_started().then_some(value);
        let of_work = |value: f64| work().has_started.then_some(value);
        match measure {
            Measure::Latency | Measure::EndToEnd | Measure::WorkLatency => None,

            Measure::Lag => of_group(ledger().gauges().lag as f64),
            Measure::Backlog => of_group(ledger().gauges().backlog.unfinished.count as f64),
            Measure::Age => of_group(age(&ledger().gauges().backlog)),
            Measure::Throughput => of_group(self.meters.throughput(owner.group())),
            Measure::Consumers => of_group(group().fleet().running() as f64),
            Measure::Idle => of_group(group().roster().idle() as f64),
            Measure::Queue => of_group(group().roster().queued() as f64),
            Measure::DrainedAt => {
                of_group(self.watches.of_group(owner.group()).drained_at()?.seconds())
            }
            Measure::Episodes => count(self.watches.of_group(owner.group()).all.len() as u64),
            Measure::Given => count(ledger().given(cluster)),
            Measure::Processed => count(ledger().finishes().of(End::Processed)),
            Measure::DeadLettered => count(ledger().finishes().of(End::DeadLettered)),
            Measure::Skipped => count(ledger().finishes().of(End::Skipped)),
            Measure::HandedOver => count(ledger().gauges().losses.handed_over),
            Measure::Lost => count(ledger().gauges().losses.lost),
            Measure::FirstLossAt => moment(ledger().first_loss_at()),
            Measure::Duplicates => count(ledger().finishes().duplicates()),
            Measure::DoubleEffects => count(ledger().finishes().double_effects()),
            Measure::Retries => count(tally().of(Count::Retries)),
            Measure::Deferred => count(tally().of(Count::Deferred)),
            Measure::Rebalances => count(tally().of(Count::Rebalances)),
            Measure::Evictions => count(tally().of(Count::Evictions)),
            Measure::Crashes => count(tally().of(Count::Crashes)),
            Measure::Pauses => count(tally().of(Count::Pauses)),
            Measure::ConsumerSeconds => Some(group().fleet().seconds_paid(self.now)),
            Measure::Utilisation => {
                group().roster().threads().utilisation(group().busy_time(self.now), self.now)
            }

            Measure::WorkBacklog => of_work(work().backlog.unfinished.count as f64),
            Measure::WorkAge => of_work(age(work().backlog)),
            Measure::WorkDrainedAt => {
                of_work(self.watches.of_work(owner.group()).drained_at()?.seconds())
            }
            Measure::WorkProcessed => count(work().finishes.of(End::Processed)),
            Measure::WorkDeadLettered => count(work().finishes.of(End::DeadLettered)),
            Measure::WorkSkipped => count(work().finishes.of(End::Skipped)),
            Measure::WorkLost => count(work().lost),
            Measure::WorkDuplicates => count(work().finishes.duplicates()),
            Measure::WorkDoubleEffects => count(work().finishes.double_effects()),

            Measure::Offered => count(sender().counts().offered),
            Measure::Accepted => count(sender().counts().accepted),
            Measure::Rejected => count(sender().counts().rejected),
            Measure::Failed => count(sender().counts().failed),
            Measure::Waiting => count(sender().waiting()),
            Measure::BlockedSeconds => Some(sender().blocked_time(self.now).seconds()),

            Measure::Written => count(topic().written),
            Measure::WriteRate => Some(self.meters.write_rate(owner.topic())),
            Measure::Bytes => Some(topic().retained as f64 * topic().rules.message_size),

            Measure::Memory => Some(cluster.broker.memory),
            Measure::OomAt => moment(cluster.broker.oom_at),
            Measure::Restarts => count(cluster.broker.restarts),

            Measure::CallRate => Some(self.meters.call_rate(owner.downstream())),
            Measure::Calls => count(downstream().served),
            Measure::FailedCalls => count(downstream().failed),
            Measure::CollapsedAt => moment(downstream().collapsed_at),
            Measure::CallUtilisation => downstream().utilisation(self.now),

            Measure::FiredAt => moment(self.script.first_fired_at(owner.event())),
            Measure::Fired => count(self.script.times_fired(owner.event())),
            Measure::Lead => moment(score()?.lead),
            Measure::FalseAlarms => Some(score()?.false_alarms as f64),
            Measure::Misses => Some(score()?.misses as f64),

            // Rounded, so that designs of equal price compare equal.
            Measure::TotalCost => Some(rounded(self.pipeline.cost(self.now), 12)),
            Measure::HourlyCost if self.now == Time::ZERO => None,
            Measure::HourlyCost => {
                Some(rounded(self.pipeline.cost(self.now) / self.now.seconds() * 3_600.0, 12))
            }

            Measure::OnTime => standing().share(),
            Measure::WorstWindow => standing().worst(),
            Measure::Breaches => Some(standing().breached_windows() as f64),
            Measure::FirstBreachAt => {
                moment(standing().breaches().first().map(|breach| breach.from))
            }
        }
    }

    pub fn histogram(&self, Probe { measure, owner }: Probe) -> Histogram {
        let ledger = self.pipeline.groups[owner.group()].ledger();
        match (measure, &self.pipeline.shared.works[owner.group()]) {
            (Measure::WorkLatency, Some(work)) => work.latency().clone(),
            (Measure::EndToEnd, _) => ledger.end_to_end(),
            _ => ledger.latency(),
        }
    }

    fn score(&self, alert: EventId) -> Option<Score> {
        let objective = self.script.warns_of(alert)?;
        let objectives = &self.pipeline.shared.objectives;
        let stages =
            self.pipeline.groups.keys().filter(|&group| objectives.depends_on(objective, group));
        let episodes: Vec<_> =
            stages.flat_map(|group| &self.watches.of_work(group).all).copied().collect();
        Some(Score::of(
            self.script.spells(alert),
            &objectives.standing(objective).incidents(),
            &episodes,
        ))
    }

    fn work(&self, main: GroupId) -> WorkReading<'_> {
        let groups = &self.pipeline.groups;
        let ledger = groups[main].ledger();
        match &self.pipeline.shared.works[main] {
            Some(work) => WorkReading {
                has_started: work.groups().iter().any(|&group| groups[group].has_started()),
                backlog: work.backlog(),
                finishes: work.finishes(),
                lost: work.lost(),
            },
            None => WorkReading {
                has_started: groups[main].has_started(),
                backlog: &ledger.gauges().backlog,
                finishes: ledger.finishes(),
                lost: ledger.gauges().losses.lost,
            },
        }
    }
}
