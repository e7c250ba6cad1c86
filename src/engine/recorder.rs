//! Records the readings at each step, and builds the `Outcome` of a run.

use super::detail::Detail;
use std::sync::Arc;

use typed_index_collections::{TiVec, ti_vec};

use super::ageing::Marks;
use super::episodes::Episodes;
use super::group::OwningPod;
use super::group::ledger::Pass;
use super::group::tally::{Overrun, Rebalance};
use super::histogram::Histogram;
use super::ids::{GroupId, ObjectiveId, ProducerId, TopicId, TopicPartition};
use super::journal::Entry;
use super::objectives::{ObjectiveOutcome, UnfinishedAges};
use super::profile::Profile;
use super::readings::Readings;
use super::replication::Outage;
use crate::scenario::expr::Values;
use crate::scenario::measure::{Measure, Nature, Probe, Reading};
use crate::scenario::settings::Settings;
use crate::scenario::values::Grain;
use crate::units::Time;

const MOST_ROWS: u64 = 10_000;
const OUTLINE_ROWS: u64 = 240;
/// A flow reads its gauges at least once for each row, so more rows would slow it.
const FLOW_ROWS: u64 = 120;
/// Under traffic that varies, a long flow has a row for each such period, to show each day's peak.
const FLOW_ROW_PERIOD: Time = Time::secs(300);
const MOST_PROFILE_STRETCHES: u64 = 1_000;
/// Bounds the memory of the rows when there are many partitions or groups.
const MOST_CELLS: u64 = 2_000_000;

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The time of each row, in seconds.
    pub times: Vec<f64>,
    pub gauges: Vec<Gauge>,
    /// The final value of every counter, and of every result that is a moment in time.
    pub totals: Vec<(Probe, Option<f64>)>,
    pub latencies: Vec<(Probe, Histogram)>,
    pub groups: TiVec<GroupId, GroupOutcome>,
    pub objectives: TiVec<ObjectiveId, ObjectiveOutcome>,
    pub journal: Vec<Entry>,
    /// What failed brokers have made unavailable, in order.
    pub outages: Vec<Outage>,
    /// See [`Simulation::effort`](super::Simulation::effort).
    pub effort: u64,
    /// The settings in force at the end.
    pub last_settings: Arc<Settings>,
}

#[derive(Clone, Debug)]
pub struct Gauge {
    pub probe: Probe,
    /// Each row holds the highest reading since the row before, or NaN if there was no reading.
    pub rows: Vec<f64>,
    /// The mean and the lowest of each row's readings.
    pub means: Vec<f64>,
    pub lows: Vec<f64>,
    /// The highest reading, and when it was first made.
    pub peak: Option<(f64, f64)>,
    pub end: Option<f64>,
    /// The area under the readings, and the seconds that it covers.
    area: (f64, f64),
    row: OpenRow,
}

/// The readings so far in a gauge's current row. `low` and `high` are NaN until the first reading.
#[derive(Clone, Copy, Debug)]
struct OpenRow {
    low: f64,
    high: f64,
    sum: f64,
    count: f64,
}

impl OpenRow {
    const EMPTY: OpenRow = OpenRow { low: f64::NAN, high: f64::NAN, sum: 0.0, count: 0.0 };

    fn add(&mut self, value: f64) {
        self.low = self.low.min(value);
        self.high = self.high.max(value);
        self.sum += value;
        self.count += 1.0;
    }
}

#[derive(Clone, Debug, Default)]
pub struct GroupOutcome {
    pub partitions: Vec<PartitionOutcome>,
    pub by_producer: TiVec<ProducerId, Option<Histogram>>,
    /// The end time and the p50 and p99 latency of each stretch in which a message was finished.
    pub latency_rows: Vec<(f64, f64, f64)>,
    /// The group's own episodes. `work_episodes` are those of the group and its helpers taken together.
    pub episodes: Episodes,
    pub work_episodes: Episodes,
    /// Where the group's time went. Empty under `Detail::Outline`.
    pub profile: Profile,
    /// The ages of the messages left unfinished. Kept only for a group whose latency a check reads.
    pub unfinished: Option<Box<UnfinishedAges>>,
    pub passes: Vec<Pass>,
    pub most_failures: u64,
    /// The partition of the record that has killed the most processes, and how many it has killed.
    pub most_fatal_record: Option<(TopicPartition, u64)>,
    pub first_overrun: Option<Overrun>,
    pub longest_rebalance: Option<Rebalance>,
}

#[derive(Clone, Debug, Default)]
pub struct PartitionOutcome {
    pub topic: TopicId,
    pub partition: usize,
    /// The partition's highest lag in each row. Empty under `Detail::Outline`.
    pub lag: Vec<f64>,
    /// The pod that owned the partition when its lag was highest, if any. Under `Detail::Outline`, the pod
    /// that owns it at the end.
    pub owner: Option<OwningPod>,
    pub given: u64,
    /// Whether the group was given any message from before the run.
    pub has_initial_backlog: bool,
    pub backlog: u64,
    /// The time from the end of the run until retention reaches an unread message. None if it never would,
    /// and under `Detail::Outline`.
    pub seconds_to_retention: Option<f64>,
}

#[derive(Clone)]
pub struct Recorder {
    outcome: Outcome,
    detail: Detail,
    /// The number of steps in one row of the gauges, in one row of latencies, and in one stretch of a
    /// profile.
    row_steps: u64,
    latency_steps: u64,
    profile_steps: u64,
    /// By group: each partition's highest lag in the current row.
    lags: Vec<Vec<u64>>,
    /// By group: the latencies recorded before the current row of latencies began.
    latencies: TiVec<GroupId, Histogram>,
    /// By group: each partition's highest lag while it had an owner, and that owner.
    peaks: Vec<Vec<(u64, Option<OwningPod>)>>,
    /// Where each partition stood as the last stretch of the run began.
    marks: Marks,
}

impl Gauge {
    pub fn mean(&self) -> Option<f64> {
        if self.area.1 > 0.0 { Some(self.area.0 / self.area.1) } else { self.end }
    }
}

/// The peak of each gauge so far.
impl Values for Recorder {
    fn value(&self, reading: &Reading) -> Option<f64> {
        let gauge = self.outcome.gauges.iter().find(|gauge| gauge.probe == reading.probe)?;
        if reading.is_a_peak() { gauge.peak.map(|peak| peak.0) } else { None }
    }
}

/// The scenario's results that have one of these `natures`.
fn probes(settings: &Settings, natures: &[Nature]) -> Vec<Probe> {
    settings
        .probes()
        .into_iter()
        .filter(|probe| natures.contains(&probe.measure.nature()))
        .collect()
}

/// How many rows a flow needs to follow its traffic. Steady traffic needs none.
fn rows_for_traffic(settings: &Settings) -> u64 {
    let mut curves = settings.producer.iter().filter_map(|producer| producer.traffic());
    let varies = curves.any(|(curve, _)| curve.slice(Time::ZERO).0 < settings.duration);
    if varies { (settings.duration.0 / FLOW_ROW_PERIOD.0) as u64 } else { 0 }
}

impl Recorder {
    pub fn new(settings: &Settings, detail: Detail) -> Recorder {
        let gauge = |probe| Gauge {
            probe,
            rows: Vec::new(),
            means: Vec::new(),
            lows: Vec::new(),
            peak: None,
            end: None,
            area: (0.0, 0.0),
            row: OpenRow::EMPTY,
        };
        let gauges: Vec<_> = probes(settings, &[Nature::Gauge]).into_iter().map(gauge).collect();
        let partitions: u64 = settings
            .group
            .iter()
            .flat_map(|group| &group.topic)
            .map(|&topic| settings.topic[topic].partitions)
            .sum();
        let most_rows = (MOST_CELLS / (partitions + gauges.len() as u64)).clamp(10, MOST_ROWS);
        let rows = match detail {
            _ if settings.grain == Grain::Flow => {
                rows_for_traffic(settings).min(most_rows).max(FLOW_ROWS)
            }
            Detail::Full => most_rows,
            Detail::Outline => OUTLINE_ROWS,
        };
        let steps = (settings.duration.0 as u64).div_ceil(settings.step.0 as u64);
        let groups = settings.group.len();
        Recorder {
            outcome: Outcome {
                gauges,
                groups: ti_vec![GroupOutcome::default(); groups],
                ..Outcome::default()
            },
            detail,
            row_steps: steps.div_ceil(rows),
            latency_steps: steps.div_ceil(if settings.grain == Grain::Flow {
                rows
            } else {
                OUTLINE_ROWS
            }),
            profile_steps: steps.div_ceil(rows.min(MOST_PROFILE_STRETCHES)),
            lags: vec![Vec::new(); groups],
            peaks: vec![Vec::new(); groups],
            marks: Marks::default(),
            latencies: if detail == Detail::Full {
                ti_vec![Histogram::default(); groups]
            } else {
                TiVec::new()
            },
        }
    }

    pub fn record(&mut self, readings: &Readings<'_>, elapsed: Time) {
        let now = readings.now.seconds();
        let seconds = elapsed.seconds();
        for gauge in &mut self.outcome.gauges {
            gauge.end = readings.read(gauge.probe);
            let Some(value) = gauge.end else { continue };
            if gauge.peak.is_none_or(|(peak, _)| value > peak) {
                gauge.peak = Some((value, now));
            }
            gauge.area = (gauge.area.0 + value * seconds, gauge.area.1 + seconds);
            gauge.row.add(value);
        }
        if self.detail == Detail::Full {
            for ((group, lags), peaks) in
                readings.pipeline.groups.iter().zip(&mut self.lags).zip(&mut self.peaks)
            {
                lags.resize(group.ledger().cursors().len(), 0);
                peaks.resize(lags.len(), (0, None));
                for &(partition, lag) in &group.ledger().gauges().lags {
                    let highest = &mut lags[usize::from(partition)];
                    *highest = lag.max(*highest);
                    let peak = &mut peaks[usize::from(partition)];
                    if lag > peak.0
                        && let Some(owner) = group.owner_of(partition)
                    {
                        *peak = (lag, Some(owner));
                    }
                }
            }
        }
        let steps = (readings.now.0 / readings.pipeline.settings.step.0) as u64;
        let is_last = readings.now == readings.pipeline.settings.duration;
        if self.detail == Detail::Full {
            let pipeline = readings.pipeline;
            self.marks.note(pipeline, readings.now);
            for (own, group) in self.outcome.groups.iter_mut().zip(&pipeline.groups) {
                own.profile.sample(group, &pipeline.shared, elapsed);
                if steps.is_multiple_of(self.profile_steps) || is_last {
                    own.profile.end_stretch(group, &pipeline.shared, readings.now);
                }
            }
        }
        if steps.is_multiple_of(self.row_steps) || is_last {
            self.end_row(now);
        }
        if steps.is_multiple_of(self.latency_steps) || is_last {
            for (index, before) in self.latencies.iter_mut_enumerated() {
                let total = readings.histogram(Measure::Latency.of(index));
                let recent = total.since(&std::mem::replace(before, total.clone()));
                let row = recent.quantile(0.5).zip(recent.quantile(0.99));
                self.outcome.groups[index]
                    .latency_rows
                    .extend(row.map(|(p50, p99)| (now, p50, p99)));
            }
        }
    }

    /// The time of the first step after `now` at which a row ends.
    pub fn row_ends_at(&self, now: Time, step: Time) -> Time {
        (now + Time::TICK).next_beat(Time::ZERO, Time(step.0 * self.row_steps as i64))
    }

    fn end_row(&mut self, now: f64) {
        for gauge in &mut self.outcome.gauges {
            let OpenRow { low, high, sum, count } =
                std::mem::replace(&mut gauge.row, OpenRow::EMPTY);
            gauge.lows.push(low);
            gauge.rows.push(high);
            gauge.means.push(sum / count);
        }
        for (group, lags) in self.outcome.groups.iter_mut().zip(&mut self.lags) {
            let absent = || PartitionOutcome {
                lag: vec![f64::NAN; self.outcome.times.len()],
                ..Default::default()
            };
            group.partitions.resize_with(lags.len(), absent);
            group
                .partitions
                .iter_mut()
                .zip(lags)
                .for_each(|(partition, lag)| partition.lag.push(std::mem::take(lag) as f64));
        }
        self.outcome.times.push(now);
    }

    pub fn finish(self, settings: &Settings, readings: &Readings<'_>) -> Outcome {
        let mut outcome = self.outcome;
        let pipeline = readings.pipeline;
        let totals = probes(settings, &[Nature::Counter, Nature::Moment]);
        outcome.totals = totals.into_iter().map(|probe| (probe, readings.read(probe))).collect();
        let latencies = probes(settings, &[Nature::Latency]);
        outcome.latencies =
            latencies.into_iter().map(|probe| (probe, readings.histogram(probe))).collect();
        for ((index, own), group) in outcome.groups.iter_mut_enumerated().zip(&pipeline.groups) {
            let ledger = group.ledger();
            let tally = group.tally();
            own.partitions.resize_with(ledger.cursors().len(), PartitionOutcome::default);
            let seconds_to_retention =
                self.marks.seconds_to_retention(index, pipeline, readings.now);
            for (reported, (partition, cursor)) in
                own.partitions.iter_mut().zip(ledger.cursors().iter_enumerated())
            {
                let peak = self.peaks[usize::from(index)].get(usize::from(partition));
                reported.owner = peak.and_then(|peak| peak.1).or(group.owner_of(partition));
                let log = pipeline.shared.cluster.log(cursor.at());
                reported.topic = cursor.at().topic;
                reported.partition = cursor.at().partition;
                reported.given = cursor.given(log);
                reported.has_initial_backlog = cursor.first() < log.initial;
                reported.backlog = cursor.backlog(log);
                reported.seconds_to_retention = seconds_to_retention[partition];
            }
            let mut inputs = settings.checks.iter().flat_map(|check| check.expr.inputs());
            let is_checked = inputs.any(|(Reading { probe, .. }, _)| {
                probe.measure.nature() == Nature::Latency && probe.owner == index.into()
            });
            own.unfinished = is_checked
                .then(|| UnfinishedAges::of(index, &pipeline.accounts(), readings.now).into());
            own.episodes = readings.watches.of_group(index).clone();
            own.work_episodes = readings.watches.of_work(index).clone();
            own.by_producer = ledger.latency_by_producer().to_vec().into();
            own.passes = ledger.passes().to_vec();
            own.first_overrun = tally.first_overrun();
            own.longest_rebalance = tally.longest_rebalance();
            own.most_failures = tally.most_failures();
            own.most_fatal_record = tally.most_fatal_record();
        }
        outcome.objectives = pipeline.shared.objectives.outcomes(&pipeline.accounts());
        if let Some(replication) = &pipeline.shared.cluster.replication {
            outcome.outages = replication.outages().to_vec();
        }
        outcome.effort = pipeline.shared.effort;
        outcome.last_settings = Arc::clone(&pipeline.settings);
        outcome.journal = pipeline.shared.journal.in_time_order();
        outcome
    }
}
