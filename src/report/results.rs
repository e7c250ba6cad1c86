//! A run's results by path, and the checks on them.

use std::collections::BTreeMap;

use crate::engine::{Histogram, Outcome};
use crate::scenario::expr::{Condition, Values};
use crate::scenario::measure::{GAUGE_PARTS, LATENCY_PARTS, Measure, Nature, Reading};
use crate::scenario::path::Path;
use crate::scenario::settings::Settings;
use crate::units::{Unit, show};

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
    /// A sentence on the unfinished or dropped messages that make the check fail, where the plain result
    /// would pass.
    pub left_out: Option<String>,
}

impl Results {
    pub fn of(settings: &Settings, outcome: &Outcome) -> Results {
        let mut results = Results::default();
        let mut gauges = outcome.gauges.iter();
        let mut totals = outcome.totals.iter();
        let mut latencies = outcome.latencies.iter();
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
        let values = histogram.map_or([None; 6], latency_parts);
        LATENCY_PARTS
            .iter()
            .zip(values)
            .for_each(|(part, value)| self.insert(path.join(part), value));
    }

    pub fn insert(&mut self, path: Path, value: Option<f64>) {
        self.paths.push(path.clone());
        self.values.insert(path, value);
    }

    pub fn has(&self, path: &Path) -> bool {
        self.values.contains_key(path)
    }

    pub fn get(&self, path: &Path) -> Option<f64> {
        self.values.get(path).copied().flatten()
    }
}

/// The mean, the percentiles and the maximum, in the order of [`LATENCY_PARTS`].
pub fn latency_parts(histogram: &Histogram) -> [Option<f64>; 6] {
    let [p50, p95, p99, p999] = [0.5, 0.95, 0.99, 0.999].map(|share| histogram.quantile(share));
    [histogram.mean(), p50, p95, p99, p999, histogram.max()]
}

impl Values for Results {
    fn value(&self, reading: &Reading) -> Option<f64> {
        self.get(&reading.path)
    }
}

impl Judgement {
    pub fn of(condition: &Condition, values: &dyn Values) -> Judgement {
        let (value, unit) = condition.value(values);
        let has_passed = condition.holds(values);
        Judgement { text: condition.text.clone(), has_passed, value, unit, left_out: None }
    }

    /// [`Judgement::left_out`] after a space, to append to another sentence. Empty if there is none.
    pub fn remark(&self) -> String {
        self.left_out.as_ref().map_or(String::new(), |sentence| format!(" {sentence}"))
    }

    pub fn shown(&self) -> String {
        match self.value {
            f64::INFINITY if self.unit == Unit::Time => "never".to_owned(),
            value if !value.is_finite() => "no value".to_owned(),
            value => show::quantity(value, self.unit),
        }
    }
}
