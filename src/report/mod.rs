//! A run's results by path, and what they say.

mod diagnosis;
mod headline;
mod observed;
mod story;
pub mod unfinished;

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

pub use diagnosis::Finding;
pub use observed::{Fit, Observed};
pub use story::Story;

use self::unfinished::Unfinished;
use crate::engine::{Detail, Gauge, Histogram, Outcome, Simulation};
use crate::error::{Error, Problem};
use crate::scenario::Scenario;
use crate::scenario::describe::put;
use crate::scenario::expr::{Condition, Values};
use crate::scenario::ids::GroupId;
use crate::scenario::measure::{GAUGE_PARTS, LATENCY_PARTS, Measure, Nature, Probe, Reading};
use crate::scenario::path::Path;
use crate::scenario::settings::Settings;
use crate::scenario::values::Grain;
use crate::units::json_number;
use crate::units::{Unit, show};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// What happened in one run. Times are in seconds and sizes in bytes.
#[derive(Clone, Debug)]
pub struct Report {
    pub(crate) scenario: Scenario,
    pub(crate) outcome: Outcome,
    pub(crate) results: Results,
    pub(crate) checks: Vec<Judgement>,
    pub(crate) expect: Vec<Judgement>,
}

/// Every result by path, in the order of the catalogue.
#[derive(Clone, Debug, Default)]
pub struct Results {
    pub paths: Vec<Path>,
    values: BTreeMap<Path, Option<f64>>,
}

#[derive(Clone, Debug)]
pub struct Judgement {
    pub text: String,
    pub has_passed: bool,
    /// Infinite for a moment that never came, and NaN for any other absent value.
    pub value: f64,
    pub unit: Unit,
}

pub const PROGRESS_PARTS: u32 = 1_000;

impl Scenario {
    /// Runs the scenario. The same scenario and seed always give the same report.
    ///
    /// It fails only if events that are each valid contradict one another once both have fired.
    pub fn simulate(&self) -> Result<Report, Error> {
        Report::of(self, Detail::Full, &mut |_| {})
    }
}

impl Report {
    /// `progress` hears the share of the run that is done, as each of its parts ends.
    pub(crate) fn of(
        scenario: &Scenario,
        detail: Detail,
        progress: &mut dyn FnMut(f64),
    ) -> Result<Report, Error> {
        let mut simulation = Simulation::new(scenario, detail);
        for share in (1..PROGRESS_PARTS).map(|part| f64::from(part) / f64::from(PROGRESS_PARTS)) {
            simulation.run_until(scenario.settings.duration.times(share))?;
            progress(share);
        }
        let outcome = simulation.finish()?;
        let results = Results::of(&scenario.settings, &outcome);
        let (checks, expect) =
            (results.judge(&scenario.settings.checks), results.judge(&scenario.settings.expect));
        Ok(Report { scenario: scenario.clone(), outcome, results, checks, expect })
    }

    /// The result at a path such as `group.billing.lag.peak`, or `None` for what never happened.
    pub fn value(&self, path: &str) -> Result<Option<f64>, Error> {
        let parsed = Path::parse(path).map_err(|problem| problem.at(path))?;
        self.results.values.get(&parsed).copied().ok_or_else(|| {
            let known: Vec<_> = self.results.paths.iter().map(Path::to_string).collect();
            Problem::unknown("result", path, &known).at(&self.scenario.document.file)
        })
    }

    /// A gauge such as `group.billing.lag` as pairs of time and value, as in `timeseries.csv`.
    pub fn series(&self, path: &str) -> Result<Vec<(f64, f64)>, Error> {
        let wanted = Path::parse(path).map_err(|problem| problem.at(path))?;
        let columns = self.columns();
        let Some((_, rows)) = columns.iter().find(|(path, _)| *path == wanted) else {
            let known: Vec<_> = columns.iter().map(|(path, _)| path.to_string()).collect();
            return Err(Problem::unknown("gauge", path, &known).at(&self.scenario.document.file));
        };
        Ok(self.over_time(rows).into_iter().filter(|(_, value)| !value.is_nan()).collect())
    }

    /// Whether every line of `checks` and `expect` holds.
    pub fn passed(&self) -> bool {
        self.checks.iter().chain(&self.expect).all(|judgement| judgement.has_passed)
    }

    /// The text of `summary.json`.
    pub fn to_json(&self) -> String {
        format!("{:#}\n", self.summary())
    }

    pub(crate) fn summary(&self) -> Json {
        let settings = self.settings();
        let judgements = |list: &[Judgement]| -> Json {
            list.iter().map(|one| json!({ "expression": one.text, "value": json_number(one.value), "passed": one.has_passed })).collect()
        };
        let mut root = json!({
            "format": 1,
            "version": VERSION,
            "scenario": self.scenario.document.name,
            "variant": self.scenario.variant,
            "title": self.scenario.title(),
            "seed": settings.seed,
            "duration": json_number(settings.duration.seconds()),
            "grain": match settings.grain {
                Grain::Auto => json!("auto"),
                grain => json!(grain.bundle()),
            },
            "verdict": self.headline(),
            "diagnosis": self.findings(),
            "caveats": self.caveats(),
            "checks": judgements(&self.checks),
            "expect": judgements(&self.expect),
        });
        for path in &self.results.paths {
            put(&mut root, path, self.results.get(path).map_or(Json::Null, json_number));
        }
        root
    }

    /// What a reader should know before trusting these results.
    pub(crate) fn caveats(&self) -> Vec<String> {
        let mut caveats: Vec<_> = unfinished::find(self).iter().map(Unfinished::caveat).collect();
        for group in self.main_groups() {
            let (Some(story), Some(worst)) = (self.story(group), self.episodes(group).worst())
            else {
                continue;
            };
            if story.episode != *worst {
                caveats.push(format!(
                    "`{}` belongs to another episode, the one with the largest backlog: messages that are read again count as lag alone.",
                    self.settings().path_of(Measure::DrainedAt.of(group))
                ));
            } else if let Some((peak, at)) = self.brief_peak(group, &story) {
                caveats.push(format!(
                    "The backlog of {} is higher at {}, with {}. It is not behind then, because they wait no longer than its way of working allows.",
                    self.settings().group[group].name,
                    show::time(at),
                    show::counted(peak, "message")
                ));
            }
        }
        caveats.extend(self.scenario.caveats());
        caveats
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.scenario.settings
    }

    /// Every gauge's path and rows, and then each partition's lag.
    pub(crate) fn columns(&self) -> Vec<(Path, &[f64])> {
        let settings = self.settings();
        let mut columns: Vec<_> = self
            .outcome
            .gauges
            .iter()
            .map(|gauge| (settings.path_of(gauge.probe), &gauge.rows[..]))
            .collect();
        for (group, outcome) in settings.group.iter().zip(&self.outcome.groups) {
            columns.extend(outcome.partitions.iter().map(|one| {
                let (topic, number) = (&settings.topic[one.topic].name, one.partition.to_string());
                (
                    Path::of(&["group", &group.name, "by_partition", topic, &number, "lag"]),
                    &one.lag[..],
                )
            }));
        }
        columns
    }

    pub(crate) fn over_time(&self, rows: &[f64]) -> Vec<(f64, f64)> {
        self.outcome.times.iter().copied().zip(rows.iter().copied()).collect()
    }

    pub(crate) fn gauge(&self, probe: Probe) -> &Gauge {
        self.outcome
            .gauges
            .iter()
            .find(|gauge| gauge.probe == probe)
            .expect("every gauge is recorded")
    }

    /// A gauge's highest reading, or 0 if it has none.
    pub(crate) fn peak(&self, probe: Probe) -> f64 {
        self.gauge(probe).peak.map_or(0.0, |peak| peak.0)
    }

    pub(crate) fn histogram(&self, probe: Probe) -> &Histogram {
        &self
            .outcome
            .latencies
            .iter()
            .find(|entry| entry.0 == probe)
            .expect("every latency is recorded")
            .1
    }

    pub(crate) fn moment(&self, probe: Probe) -> Option<f64> {
        self.outcome.totals.iter().find(|entry| entry.0 == probe).and_then(|entry| entry.1)
    }

    pub(crate) fn count(&self, probe: Probe) -> f64 {
        self.moment(probe).unwrap_or(0.0)
    }

    /// A counter, summed over everything that has it.
    pub(crate) fn total(&self, measure: Measure) -> f64 {
        self.outcome
            .totals
            .iter()
            .filter(|entry| entry.0.measure == measure)
            .filter_map(|entry| entry.1)
            .fold(0.0, |a, b| a + b)
    }

    /// The groups that own a work. Those that fall behind come first; among equals, those that run
    /// from the start, and then those with the largest backlog.
    pub(crate) fn main_groups(&self) -> Vec<GroupId> {
        let groups = &self.settings().group;
        let mut mains: Vec<_> =
            groups.keys().filter(|&group| groups[group].helps.is_none()).collect();
        mains.sort_by(|&a, &b| {
            self.peak(Measure::WorkBacklog.of(b)).total_cmp(&self.peak(Measure::WorkBacklog.of(a)))
        });
        mains.sort_by_key(|&group| (self.keeps_up(group), !groups[group].runs_from_the_start()));
        mains
    }

    pub(crate) fn is_helped(&self, group: GroupId) -> bool {
        self.settings().group.iter().any(|other| other.helps == Some(group))
    }
}

impl Results {
    fn of(settings: &Settings, outcome: &Outcome) -> Results {
        let mut results = Results::default();
        let (mut gauges, mut totals, mut latencies) =
            (outcome.gauges.iter(), outcome.totals.iter(), outcome.latencies.iter());
        for probe in settings.probes() {
            let path = settings.path_of(probe);
            match probe.measure.nature() {
                Nature::Counter | Nature::Moment => {
                    results.insert(path, totals.next().and_then(|total| total.1))
                }
                Nature::Latency => {
                    results.insert_latency(&path, latencies.next().map(|entry| &entry.1))
                }
                Nature::Gauge => {
                    let Some(gauge) = gauges.next() else { continue };
                    let values = [
                        gauge.peak.map(|peak| peak.0),
                        gauge.peak.map(|peak| peak.1),
                        gauge.mean(),
                        gauge.end,
                    ];
                    GAUGE_PARTS
                        .iter()
                        .zip(values)
                        .for_each(|(part, value)| results.insert(path.join(part), value));
                }
            }
            if probe.measure == Measure::EndToEnd {
                let group = &settings.group[probe.owner.group()];
                for (producer, histogram) in
                    settings.producer.iter().zip(&outcome.groups[probe.owner.group()].by_producer)
                {
                    if histogram.is_some() || group.topic.contains(&producer.topic) {
                        let path = Path::of(&[
                            "group",
                            &group.name,
                            "by_producer",
                            &producer.name,
                            "latency",
                        ]);
                        results.insert_latency(&path, histogram.as_ref());
                    }
                }
            }
        }
        results
    }

    fn insert_latency(&mut self, path: &Path, histogram: Option<&Histogram>) {
        let values = histogram.map_or([None; 6], |histogram| {
            let [p50, p95, p99, p999] =
                [0.5, 0.95, 0.99, 0.999].map(|share| histogram.quantile(share));
            [histogram.mean(), p50, p95, p99, p999, histogram.max()]
        });
        LATENCY_PARTS
            .iter()
            .zip(values)
            .for_each(|(part, value)| self.insert(path.join(part), value));
    }

    pub fn insert(&mut self, path: Path, value: Option<f64>) {
        self.paths.push(path.clone());
        self.values.insert(path, value);
    }

    pub fn get(&self, path: &Path) -> Option<f64> {
        self.values.get(path).copied().flatten()
    }

    pub fn judge(&self, conditions: &[Condition]) -> Vec<Judgement> {
        conditions.iter().map(|condition| Judgement::of(condition, self)).collect()
    }
}

impl Values for Results {
    fn value(&self, reading: &Reading) -> Option<f64> {
        self.get(&reading.path)
    }
}

impl Judgement {
    pub fn of(condition: &Condition, values: &dyn Values) -> Judgement {
        let (value, unit) = condition.value(values);
        Judgement { text: condition.text.clone(), has_passed: condition.holds(values), value, unit }
    }

    pub fn shown(&self) -> String {
        match self.value {
            f64::INFINITY if self.unit == Unit::Time => "never".to_owned(),
            value if !value.is_finite() => "no value".to_owned(),
            value => show::quantity(value, self.unit),
        }
    }
}
