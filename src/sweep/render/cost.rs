//! The chart of each row's cost, against its time to drain, its share on time, or the share of cases that it
//! passes.

use super::labels::{Labels, label};
use super::lines::{MOST_LINES, colour_of, marked};
use crate::render::chart::{Axis, Chart, Marker, Series, Stroke, Style};
use crate::report::metric::Metric;
use crate::sweep::rank::{Ranking, Row};
use crate::units::{Unit, show};

const MOST_DOTS: usize = 300;
/// Rows that do not drain are drawn at this multiple of the slowest drain time.
const ABOVE: f64 = 1.3;

pub fn cost(ranking: &Ranking<'_>) -> Option<Chart> {
    if ranking.rows.len() < 2 {
        return None;
    }
    if ranking.draws.cases.is_some() && ranking.rows[0].checks.1 > 0 {
        let wanted = ranking.draws.confidence;
        let level = (wanted, format!("{} of the cases", show::percent(wanted)));
        let chart =
            against_a_share(ranking, "The share of the cases that pass", |row| row.pass_share());
        return Some(Chart { levels: vec![level], ..chart });
    }
    if let (Metric::OnTime, name, _) = ranking.main_metric() {
        return Some(against_a_share(ranking, &name, |row| row.get(Metric::OnTime).mean));
    }
    let drained_at = |row: &Row<'_>| row.get(Metric::Drain).mean;
    let slowest =
        ranking.rows.iter().map(drained_at).filter(|at| at.is_finite()).fold(0.0, f64::max);
    let duration = ranking.rows[0].runs[0].duration;
    let never = if slowest > 0.0 { ABOVE * slowest } else { duration };
    let place = |row: &Row<'_>| (row.price(), drained_at(row).min(never));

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
    let labels = Labels::among(&named, ranking);
    let note = |row: &&Row<'_>| (place(row).0, place(row).1, marked(labels.short(row), row));
    let has_checks = ranking.rows.iter().any(|row| row.checks.1 > 0);
    let marks = if has_checks { "; a dot passes every check, and a cross fails one" } else { "" };
    let has_undrained = ranking.rows.iter().any(|row| drained_at(row).is_infinite());
    Some(Chart {
        name: "cost".to_owned(),
        title: title(&front, ranking),
        subtitle: format!("Time to drain against cost{marks}{}", labels.key()),
        x: price_axis(ranking),
        y: Axis::of(Unit::Time),
        series,
        notes: named.iter().map(note).collect(),
        levels: Vec::from_iter(has_undrained.then(|| (never, "does not drain".to_owned()))),
        ..Chart::default()
    })
}

fn against_a_share(ranking: &Ranking<'_>, name: &str, share: fn(&Row<'_>) -> f64) -> Chart {
    let mut rows: Vec<_> = ranking.rows.iter().collect();
    rows.sort_by(|a, b| a.price().total_cmp(&b.price()).then(share(b).total_cmp(&share(a))));
    let mut surest = 0.0;
    let mut front = rows.clone();
    front.retain(|row| {
        let is_surer = share(row) > surest;
        surest = share(row).max(surest);
        is_surer
    });
    let labels = Labels::among(&rows, ranking);
    let dots = |passes: bool, label: &str, style: Style| {
        let own = rows.iter().filter(|row| row.passes() == passes);
        let shown =
            own.step_by(rows.len().div_ceil(MOST_DOTS)).map(|row| (row.price(), share(row)));
        Series::line(label, shown.collect()).drawn_as(Stroke::Dots).styled(style)
    };
    let title = match rows.iter().find(|row| row.passes()) {
        Some(row) => format!(
            "The cheapest row that passes is {}, for {}",
            label(row, ranking),
            price(row, ranking)
        ),
        None => {
            format!("No row passes in {} of the cases", show::percent(ranking.draws.confidence))
        }
    };
    let note = |row: &&Row<'_>| (row.price(), share(row), marked(labels.short(row), row));
    Chart {
        name: "cost".to_owned(),
        title,
        subtitle: format!("{name}, against cost{}", labels.key()),
        x: price_axis(ranking),
        y: Axis::of(Unit::Share),
        series: vec![
            dots(true, "passes", Style::nth(0)),
            dots(false, "fails", Style { marker: Marker::Cross, ..Style::GREY }),
        ],
        notes: front.iter().rev().take(MOST_LINES).map(note).collect(),
        ..Chart::default()
    }
}

fn price_axis(ranking: &Ranking<'_>) -> Axis {
    let title = match &ranking.settings.currency {
        _ if ranking.rows[0].get(Metric::Cost).mean.is_nan() => "consumer-hours".to_owned(),
        Some(currency) => format!("{currency} an hour"),
        None => "cost an hour".to_owned(),
    };
    Axis::of(Unit::Count).titled(title)
}

fn price(row: &Row<'_>, ranking: &Ranking<'_>) -> String {
    match row.get(Metric::Cost).mean {
        money @ 0.0.. => format!("{} an hour", ranking.settings.money(money)),
        _ => format!("{} consumer-hours", show::figures(row.price())),
    }
}

/// The rows that no other row beats on both cost and time to drain, the cheapest first. Only rows of the best
/// class compete, since a row that drains by losing messages is no bargain.
fn pareto_front<'a>(ranking: &'a Ranking<'_>) -> Vec<&'a Row<'a>> {
    let place = |row: &Row<'_>| (row.price(), row.get(Metric::Drain).mean);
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
            at => format!("has drained by {}", ranking.settings.moment(at)),
        };
        format!("{course} for {}", price(row, ranking))
    };
    match front {
        [] => "None of the safest rows drains".to_owned(),
        [first, ..] if !first.passes() => "Each of the safest rows fails a check".to_owned(),
        [only] => format!(
            "{} {}; nothing as safe is quicker or cheaper",
            label(only, ranking),
            terms(only)
        ),
        [cheapest, .., quickest] => {
            format!("The cheapest row {}, and the quickest {}", terms(cheapest), terms(quickest))
        }
    }
}
