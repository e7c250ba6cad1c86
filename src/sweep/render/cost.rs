//! The chart of time to drain against cost.

use super::charts::{MOST_LINES, colour_of, marked};
use crate::render::chart::{Axis, Chart, Marker, Series, Stroke, Style};
use crate::sweep::rank::{Metric, Ranking, Row};
use crate::units::{Unit, show};

const MOST_DOTS: usize = 300;
/// Rows that do not drain lie on a line this far above the slowest that does.
const ABOVE: f64 = 1.3;

pub fn cost(ranking: &Ranking<'_>) -> Option<Chart> {
    if ranking.rows.len() < 2 {
        return None;
    }
    let drained_at = |row: &Row<'_>| row.get(Metric::Drain).mean;
    let slowest =
        ranking.rows.iter().map(drained_at).filter(|at| at.is_finite()).fold(0.0, f64::max);
    let duration = ranking.rows[0].runs[0].duration;
    let never = if slowest > 0.0 { ABOVE * slowest } else { duration };
    let place = |row: &Row<'_>| (row.get(Metric::ConsumerHours).mean, drained_at(row).min(never));

    let front = pareto_front(ranking);
    let line = Series::line(
        "nothing as safe is both quicker and cheaper",
        front.iter().map(|row| place(row)).collect(),
    );
    let mut series = Vec::from_iter(
        (front.len() > 1).then(|| line.drawn_as(Stroke::LineAndDots).styled(Style::GREY)),
    );
    let shown = || ranking.rows.iter().step_by(ranking.rows.len().div_ceil(MOST_DOTS));
    for (variant, _) in &ranking.records.design.variants {
        for (passes, marker) in [(true, Marker::Shape(0)), (false, Marker::Cross)] {
            let own = shown().filter(|row| row.point.variant == *variant && row.passes() == passes);
            let dots = Series::line(variant, own.map(place).collect()).drawn_as(Stroke::Dots);
            series.push(dots.styled(Style { colour: colour_of(variant, ranking), marker }));
        }
    }
    series.retain(|series| !series.points.is_empty());

    let others = shown().filter(|row| front.iter().all(|best| best.point != row.point));
    let named: Vec<_> = front.iter().copied().chain(others).take(MOST_LINES).collect();
    let note = |row: &&Row<'_>| {
        (place(row).0, place(row).1, marked(ranking.label_among(row, &named), row))
    };
    let has_checks = ranking.rows.iter().any(|row| row.checks.1 > 0);
    let marks = if has_checks { "; a dot passes every check, and a cross fails one" } else { "" };
    let has_undrained = ranking.rows.iter().any(|row| drained_at(row).is_infinite());
    Some(Chart {
        name: "cost".to_owned(),
        title: title(&front, ranking),
        subtitle: format!("Time to drain against cost{marks}"),
        x: Axis::of(Unit::Count).titled("consumer-hours"),
        y: Axis::of(Unit::Time),
        series,
        notes: named.iter().map(note).collect(),
        levels: Vec::from_iter(has_undrained.then(|| (never, "does not drain".to_owned()))),
        ..Chart::default()
    })
}

/// From the cheapest to the quickest. Only the safest rows compete: draining by loss is no bargain.
fn pareto_front<'a>(ranking: &'a Ranking<'_>) -> Vec<&'a Row<'a>> {
    let place = |row: &Row<'_>| (row.get(Metric::ConsumerHours).mean, row.get(Metric::Drain).mean);
    let safest = ranking.rows.iter().map(Row::class).min();
    let mut rows: Vec<_> = ranking.rows.iter().filter(|row| Some(row.class()) == safest).collect();
    rows.sort_by(|a, b| place(a).partial_cmp(&place(b)).unwrap_or(std::cmp::Ordering::Equal));
    let mut quickest = f64::INFINITY;
    rows.retain(|row| {
        let is_quicker = place(row).1 < quickest;
        quickest = quickest.min(place(row).1);
        is_quicker
    });
    rows
}

fn title(front: &[&Row<'_>], ranking: &Ranking<'_>) -> String {
    let terms = |row: &Row<'_>| {
        let course = match row.get(Metric::Drain).mean {
            0.0 => "keeps up".to_owned(),
            at => format!("drains in {}", show::time(at)),
        };
        format!(
            "{course} for {} consumer-hours",
            show::figures(row.get(Metric::ConsumerHours).mean)
        )
    };
    match front {
        [] => "None of the safest rows drains".to_owned(),
        [first, ..] if !first.passes() => "Each of the safest rows fails a check".to_owned(),
        [only] => format!(
            "{} {}; nothing as safe is quicker or cheaper",
            ranking.label(only),
            terms(only)
        ),
        [cheapest, .., quickest] => {
            format!("The cheapest {}, and the quickest {}", terms(cheapest), terms(quickest))
        }
    }
}
