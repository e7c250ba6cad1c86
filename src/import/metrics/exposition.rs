//! An exporter's own `/metrics` text: one scrape, or several with the time above each.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex_lite::Regex;

use super::names::{self, Reading};
use super::track::Labels;
use super::{Metrics, nothing_usable};
use crate::error::Problem;
use crate::import::given::Given;
use crate::import::observed::Observed;
use crate::import::paste::time_in;
use crate::import::snapshot::Snapshot;
use crate::series;

/// The seconds assumed between scrapes that have no time.
/// The made-up times only keep the scrapes in order, and the resulting snapshots have no time.
const APART: f64 = 100.0;

/// One line of a scrape: the metric's name with its labels, the value, and the line's own timestamp, if any.
struct Sample<'a> {
    series: &'a str,
    value: f64,
    time: Option<f64>,
}

/// One point of a series: its own timestamp, if any, the index of its scrape, and its value.
type Scraped = (Option<f64>, usize, f64);

fn sample(line: &str) -> Option<Sample<'_>> {
    let (series, rest) = line.trim().split_at(line.trim().rfind('}')? + 1);
    let (name, _) = series.split_once('{')?;
    let is_a_name = !name.is_empty()
        && name.chars().all(|letter| letter.is_alphanumeric() || "_:.".contains(letter));
    let mut numbers = rest.split_whitespace().map(|number| number.parse::<f64>().ok());
    if !is_a_name {
        return None;
    }
    let value = numbers.next()??;
    let time =
        numbers.next().flatten().filter(|millis| millis.is_finite()).map(|millis| millis / 1e3);
    Some(Sample { series, value: if value.is_finite() { value } else { f64::NAN }, time })
}

fn labels(series: &str) -> Labels {
    static LABEL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(\w+)\s*=\s*"((?:[^"\\]|\\.)*)""#).expect("it is a valid pattern")
    });
    let (name, rest) = series.split_once('{').unwrap_or((series, ""));
    let pairs = LABEL.captures_iter(rest).map(|found| (found[1].to_owned(), found[2].to_owned()));
    pairs.chain([("__name__".to_owned(), name.to_owned())]).collect()
}

pub fn recognises(head: &str) -> bool {
    head.lines().any(|line| line.starts_with("# TYPE ") || sample(line).is_some())
}

pub fn read(text: &str, given: &Given, observed: &mut Observed) -> Result<(), Problem> {
    let mut stamps = Vec::new();
    let mut all: BTreeMap<&str, Vec<Scraped>> = BTreeMap::new();
    for (number, line) in (1..).zip(text.lines()) {
        let Some(Sample { series, value, time }) = sample(line) else {
            let words: Vec<_> = line.split_whitespace().collect();
            // A metric without labels can end in what looks like a time.
            let is_a_metric = line.starts_with('#') || words.len() == 2 && line.contains('_');
            if !is_a_metric {
                stamps.extend(time_in(&words).map(|stamp| (number, stamp)));
            }
            continue;
        };
        let name = series.split('{').next().unwrap_or(series);
        if names::reading(name, None) != Reading::Other {
            let points = all.entry(series).or_default();
            points.push((time, stamps.len().checked_sub(1).unwrap_or(points.len()), value));
        }
    }
    let times = series::seconds(&stamps, "", &given.hints)?;
    let has_times = !times.is_empty() || all.values().flatten().all(|point| point.0.is_some());
    let mut untimed = Metrics::default();
    let metrics = if has_times { &mut observed.metrics } else { &mut untimed };
    let mut readings = BTreeSet::new();
    for (series, points) in all {
        let at = |own: Option<f64>, scrape: usize| match has_times {
            true => own.or(times.get(scrape).copied()),
            false => Some(scrape as f64 * APART),
        };
        let points =
            points.into_iter().filter_map(|(own, scrape, value)| Some((at(own, scrape)?, value)));
        readings.insert(metrics.add(labels(series), points.collect(), given));
    }
    add_without_times(&untimed, given, observed)?;
    nothing_usable(&readings).map_or(Ok(()), Err)
}

/// Adds scrapes that have no times as untimed snapshots, which are later ordered by their offsets.
fn add_without_times(
    metrics: &Metrics,
    given: &Given,
    observed: &mut Observed,
) -> Result<(), Problem> {
    let mut groups: Vec<_> = metrics.groups().cloned().map(Some).collect();
    if groups.is_empty() {
        groups.push(None);
    } else if groups.contains(&given.group) {
        groups.retain(|group| *group == given.group);
    }
    for group in groups {
        let snapshots = metrics.snapshots(&group, &mut observed.caveats)?;
        observed
            .snapshots
            .extend(snapshots.into_iter().map(|snapshot| Snapshot { time: None, ..snapshot }));
        if let Some(members) = metrics.members(&group) {
            observed.groups.entry(group).or_default().members = Some(members);
        }
    }
    for (topic, partitions) in metrics.partitions() {
        observed.topics.entry(topic.clone()).or_default().partitions = Some(partitions);
    }
    Ok(())
}
