//! An autoscaler that flaps, or is late.

use super::case::Case;
use super::finding::{Finding, Kind};
use super::outlook::Outlook;
use crate::scenario::measure::Measure;
use crate::units::show;

/// Traffic that stays above this share of its earlier level gives no reason to scale down.
const LEVEL_TRAFFIC: f64 = 0.8;

/// A stretch in which the group shrinks and then grows again. Each field is the index of a row of the gauges.
#[derive(Clone, Copy)]
struct Dip {
    high_from: usize,
    falls_at: usize,
    rises_at: usize,
}

pub fn flapping(case: &Case<'_>) -> Option<Finding> {
    case.rules.autoscale.as_ref()?;
    let pods = &case.run.gauge(Measure::Consumers.of(case.index)).rows;
    let traffic = |from: usize, to: usize| {
        let of_topic = |&topic| &case.run.gauge(Measure::WriteRate.of(topic)).means[from..to];
        let rates = case.rules.topic.iter().flat_map(of_topic).filter(|rate| !rate.is_nan());
        rates.sum::<f64>() / (to - from) as f64
    };
    let is_needless = |dip: &Dip| {
        traffic(dip.falls_at, dip.rises_at) >= LEVEL_TRAFFIC * traffic(dip.high_from, dip.falls_at)
    };
    let needless: Vec<_> = dips(pods).into_iter().filter(is_needless).collect();
    let [first, .., last] = needless[..] else { return None };
    let sizes = |dip: &Dip| (pods[dip.high_from], pods[dip.rises_at - 1]);
    let (high, low) =
        needless.iter().map(sizes).max_by(|a, b| (a.0 - a.1).total_cmp(&(b.0 - b.1)))?;
    let times = &case.run.outcome.times;
    let evidence = format!(
        "From {} to {} the group shrinks and grows again {} times, though traffic has not fallen. \
         The deepest such fall is from {} to {}. The run has {}.",
        case.settings.moment(times[first.falls_at]),
        case.settings.moment(times[last.rises_at]),
        needless.len(),
        show::counted(high, "pod"),
        show::count(low),
        show::counted(case.count(Measure::Rebalances), "rebalance"),
    );
    let title = "has an autoscaler that is flapping";
    Some(case.finding(Kind::Flapping, title, evidence, &["autoscale", "min"]))
}

fn dips(pods: &[f64]) -> Vec<Dip> {
    let mut dips = Vec::new();
    let mut high_from = 0;
    let mut falls_at = None;
    for row in 1..pods.len() {
        if pods[row] < pods[row - 1] {
            falls_at.get_or_insert(row);
        } else if pods[row] > pods[row - 1] {
            dips.extend(falls_at.take().map(|falls_at| Dip { high_from, falls_at, rises_at: row }));
            high_from = row;
        }
    }
    dips
}

/// A finding, if the group catches up with pods that came only after it had fallen behind.
pub fn late(case: &Case<'_>, outlook: &Outlook) -> Option<Finding> {
    case.rules.autoscale.as_ref()?;
    let episode = case.story?.episode;
    let during = episode.began_at.seconds()..=episode.drained_at?.seconds();
    let pods = case.run.over_time(&case.run.gauge(Measure::Consumers.of(case.index)).rows);
    let pods: Vec<_> = pods.into_iter().filter(|(at, _)| during.contains(at)).collect();
    let (_, at_first) = *pods.first()?;
    let (there_at, most) = pods.iter().copied().rev().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let evidence = format!(
        "{} The group has {} when it falls behind at {}, and reaches {most} only at {}.",
        outlook.evidence,
        show::counted(at_first, "pod"),
        case.settings.moment(*during.start()),
        case.settings.moment(there_at)
    );
    let title = "falls behind before its autoscaler acts";
    (most > at_first).then(|| case.finding(outlook.kind, title, evidence, &["autoscale", "min"]))
}
