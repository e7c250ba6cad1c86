//! The chart of each objective, and a closer look at a short spike in a long run.

use crate::render::chart::{Axis, Chart, Series};
use crate::report::{FinishedRun, Story, goals};
use crate::scenario::ids::ObjectiveId;
use crate::units::{Unit, show};

const MOST_CHARTS: usize = 4;
/// Trouble that lasts less than this share of the run gets a chart of its own.
const SHORT: f64 = 0.125;
/// With fewer points in view, a closer look shows nothing more.
const LEAST_POINTS: usize = 8;

/// The charts of the objectives, with missed objectives first.
pub fn charts(run: &FinishedRun, backdrop: &Chart) -> Vec<Chart> {
    let mut objectives: Vec<_> = run.settings().slo.keys().collect();
    objectives.sort_by_key(|&index| run.outcome.objectives[index].standing.breached_windows() == 0);
    let mut charts = Vec::new();
    for (nth, index) in objectives.into_iter().take(MOST_CHARTS).enumerate() {
        let name = if nth == 0 { "objective".to_owned() } else { format!("objective-{}", nth + 1) };
        let chart = Chart { name, ..chart(run, index, backdrop) };
        let breaches = &chart.breaches;
        let span = breaches.first().zip(breaches.last()).map(|(first, last)| (first.0, last.1));
        let closer = span.and_then(|(from, to)| closer(&chart, from, to, run));
        charts.extend([chart].into_iter().chain(closer));
    }
    charts
}

fn chart(run: &FinishedRun, index: ObjectiveId, backdrop: &Chart) -> Chart {
    let rules = &run.settings().slo[index];
    let outcome = &run.outcome.objectives[index];
    let within = rules.within.seconds();
    let breaches = outcome.standing.breaches();
    let breaches: Vec<_> = match rules.window {
        Some(_) => {
            breaches.iter().map(|breach| (breach.from.seconds(), breach.to.seconds())).collect()
        }
        None if breaches.is_empty() => Vec::new(),
        None => stretches_above(within, &outcome.waits),
    };
    let shading = match rules.window {
        _ if breaches.is_empty() => "",
        Some(_) => "; breached windows are shaded",
        None => "; times above the objective are shaded",
    };
    let percentile = format!("p{}", rules.percent().trim_end_matches('%'));
    Chart {
        title: format!("{} {}", rules.name, goals::standing(run, index)),
        subtitle: format!(
            "End-to-end {percentile} latency at {}, by the time of sending; unfinished messages count at their age when the run ends{shading}",
            run.settings().group[rules.group].name
        ),
        y: Axis::log(Unit::Time),
        series: vec![Series::line(percentile, outcome.waits.clone())],
        levels: vec![(within, format!("objective: {}", show::time(within)))],
        breaches,
        ..backdrop.clone()
    }
}

/// The stretches in which `points` lie above `level`. Each stretch extends to the neighbouring point on
/// either side.
fn stretches_above(level: f64, points: &[(f64, f64)]) -> Vec<(f64, f64)> {
    let mut stretches: Vec<(f64, f64)> = Vec::new();
    for pair in points.windows(2).filter(|pair| pair.iter().any(|point| point.1 > level)) {
        match stretches.last_mut() {
            Some(last) if last.1 == pair[0].0 => last.1 = pair[1].0,
            _ => stretches.push((pair[0].0, pair[1].0)),
        }
    }
    stretches
}

/// A zoom of the `lag` chart on its worst episode, if that episode is short.
pub fn closer_lag(lag: &Chart, run: &FinishedRun) -> Option<Chart> {
    let episode = Story::worst(run, *run.main_groups().first()?)?.episode;
    let ended_at = episode.drained_at.unwrap_or(run.settings().duration);
    closer(lag, episode.began_at.seconds(), ended_at.seconds(), run)
}

fn closer(chart: &Chart, from: f64, to: f64, run: &FinishedRun) -> Option<Chart> {
    let duration = run.settings().duration.seconds();
    let margin = ((to - from) / 4.0).max(5.0 * run.settings().step.seconds());
    let (start, end) = ((from - margin).max(0.0), (to + margin).min(duration));
    let part = chart.zoomed(start, end);
    let is_worth_it = to - from < SHORT * duration
        && end - start < duration / 2.0
        && part.series.first()?.points.len() >= LEAST_POINTS;
    is_worth_it.then(|| Chart {
        name: format!("{}-zoom", chart.name),
        title: format!(
            "A closer look at those {}",
            show::time(crate::units::rounded(to - from, 2))
        ),
        ..part
    })
}
