//! The charts of a sweep.

use crate::render::chart::{Axis, Chart, Heat, Series, Stroke};
use crate::report::VERSION;
use crate::scenario::BASELINE;
use crate::sweep::rank::{Metric, Ranking, Row};
use crate::units::{self, Unit, show};

const MOST_LINES: usize = 12;

pub fn charts(ranking: &Ranking<'_>, title: &str) -> Vec<Chart> {
    let design = &ranking.records.design;
    let name: String = design.file.trim_end_matches(".toml").chars().take(40).collect();
    let first = ranking.rows[0].runs[0].seed;
    let seeds = if design.seeds > 1 {
        format!("seeds {first} to {}", first.wrapping_add(design.seeds as u64 - 1))
    } else {
        format!("seed {first}")
    };
    let charts =
        [Some(lag(ranking, title)), against_one_path(ranking), heat_map(ranking), cost(ranking)];
    charts
        .into_iter()
        .flatten()
        .map(|chart| Chart { footer: format!("{name} · {seeds} · lagsim {VERSION}"), ..chart })
        .collect()
}

fn marked(ranking: &Ranking<'_>, row: &Row<'_>) -> String {
    ranking.label(row) + ["", " (refuses)", " (loses)"][usize::from(row.harm())]
}

fn lag(ranking: &Ranking<'_>, title: &str) -> Chart {
    let mut rows: Vec<_> = ranking.rows.iter().take(MOST_LINES).collect();
    if let Some(baseline) = ranking.rows.iter().find(|row| row.point.variant == BASELINE)
        && !rows.iter().any(|row| row.point.variant == BASELINE)
    {
        rows[MOST_LINES - 1] = baseline;
    }
    let line = |row: &&Row<'_>| {
        let first = row.runs[0];
        let spread = |index: usize| {
            let values = || {
                row.runs.iter().filter_map(|run| run.backlog.get(index)).map(|&value| value as f64)
            };
            let at = (index as f64 * first.row_seconds).min(first.duration);
            (
                (at, values().sum::<f64>() / row.runs.len() as f64),
                (at, values().fold(f64::INFINITY, f64::min), values().fold(0.0, f64::max)),
            )
        };
        let (points, band) = (0..first.backlog.len()).map(spread).unzip();
        Series { band, ..Series::line(marked(ranking, row), points) }
    };
    let best = rows[0];
    let drained = Some(best.get(Metric::Drain).mean).filter(|at| at.is_finite() && *at > 0.0);
    let bands = if best.runs.len() > 1 { "; bands span the seeds" } else { "" };
    let some = if rows.len() < ranking.rows.len() {
        format!("; {} of {} are shown", rows.len(), show::count(ranking.rows.len() as f64))
    } else {
        String::new()
    };
    Chart {
        name: "lag".to_owned(),
        title: super::headline(ranking),
        subtitle: format!("{title} · unfinished messages, in order of rank{bands}{some}"),
        x: Axis::clock(rows.iter().map(|row| row.runs[0].duration).fold(0.0, f64::max)),
        series: rows.iter().map(line).collect(),
        notes: drained
            .iter()
            .map(|&at| (at, 0.0, format!("{} drains at {}", ranking.label(best), show::time(at))))
            .collect(),
        ..Chart::default()
    }
}

fn against_one_path(ranking: &Ranking<'_>) -> Option<Chart> {
    let design = &ranking.records.design;
    let [axis] = &design.axes[..] else { return None };
    let (metric, name, unit) = ranking.telling();
    let numbers: Option<Vec<_>> = axis.values.iter().map(|value| units::parse_any(value)).collect();
    let (x, places): (_, Vec<_>) = match numbers
        .filter(|numbers| numbers.iter().all(|number| number.1 == numbers[0].1))
    {
        Some(numbers) => (Axis::log(numbers[0].1), numbers.iter().map(|number| number.0).collect()),
        None => (
            Axis::named(axis.values.clone()),
            (0..axis.values.len()).map(|index| index as f64 + 0.5).collect(),
        ),
    };
    let line = |(variant, _): &(String, Vec<bool>)| {
        let own = ranking.rows.iter().filter(|row| row.point.variant == *variant);
        let mut found: Vec<_> = own
            .filter_map(|row| Some((places[row.point.values[0]?], ranking.shown(row, metric))))
            .collect();
        found.sort_by(|a, b| a.0.total_cmp(&b.0));
        let band = found
            .iter()
            .filter(|(_, value)| value.mean.is_finite())
            .map(|(x, value)| (*x, value.mean - value.margin, value.mean + value.margin))
            .collect();
        let stroke = if found.len() <= 40 { Stroke::LineAndDots } else { Stroke::Line };
        Series {
            band,
            ..Series::line(variant, found.iter().map(|(x, value)| (*x, value.mean)).collect())
                .drawn_as(stroke)
        }
    };
    let has_gaps = ranking.rows.iter().any(|row| !row.get(metric).mean.is_finite());
    Some(Chart {
        name: "varied".to_owned(),
        title: best(ranking, ranking.rows.iter().filter(|row| row.point.values[0].is_some()))?,
        subtitle: format!(
            "{name} against {}{}",
            ranking.short_name(&axis.path),
            if has_gaps { "; runs that never get there are left out" } else { "" }
        ),
        x: x.titled(&axis.path),
        y: Axis::log(unit),
        series: design
            .variants
            .iter()
            .filter(|(_, applies)| applies[0])
            .take(MOST_LINES)
            .map(line)
            .collect(),
        ..Chart::default()
    })
}

fn best<'a>(ranking: &Ranking<'_>, rows: impl Iterator<Item = &'a Row<'a>>) -> Option<String> {
    let (metric, name, unit) = ranking.telling();
    let best = rows
        .filter(|row| row.get(metric).mean.is_finite())
        .min_by(|a, b| a.get(metric).mean.total_cmp(&b.get(metric).mean))?;
    Some(format!(
        "{name} is {} with {}: {}",
        ranking.best_end(),
        marked(ranking, best),
        show::quantity(ranking.shown(best, metric).mean, unit)
    ))
}

fn heat_map(ranking: &Ranking<'_>) -> Option<Chart> {
    let [across, up] = &ranking.records.design.axes[..] else { return None };
    let variant = &ranking
        .rows
        .iter()
        .find(|row| row.point.values.iter().all(Option::is_some))?
        .point
        .variant;
    let rows = ranking.rows.iter().filter(|row| row.point.variant == *variant);
    let (metric, name, unit) = ranking.telling();
    // A very fine grid is sampled, to keep the page small.
    let [wide, tall] =
        [(across, 50), (up, 32)].map(|(axis, most)| axis.values.len().div_ceil(most));
    let mut cells =
        vec![vec![f64::NAN; across.values.len().div_ceil(wide)]; up.values.len().div_ceil(tall)];
    for row in rows.clone().filter(|row| row.get(metric).mean.is_finite()) {
        if let [Some(x), Some(y)] = row.point.values[..]
            && x % wide == 0
            && y % tall == 0
        {
            cells[y / tall][x / wide] = ranking.shown(row, metric).mean;
        }
    }
    Some(Chart {
        name: "heat-map".to_owned(),
        title: best(ranking, rows)?,
        subtitle: format!("{name} for {variant}, with {} going up", up.path),
        x: Axis::named(across.values.iter().step_by(wide).cloned().collect()).titled(&across.path),
        y: Axis::named(up.values.iter().step_by(tall).cloned().collect()),
        heat: Some(Heat { cells, unit, blank: "never".to_owned() }),
        ..Chart::default()
    })
}

fn cost(ranking: &Ranking<'_>) -> Option<Chart> {
    let place = |row: &Row<'_>| (row.get(Metric::ConsumerHours).mean, row.get(Metric::Drain).mean);
    let mut rows: Vec<_> = ranking.rows.iter().filter(|row| place(row).1.is_finite()).collect();
    rows.sort_by(|a, b| place(a).partial_cmp(&place(b)).unwrap_or(std::cmp::Ordering::Equal));
    if rows.len() < 2 {
        return None;
    }
    // Only the least harmful rows compete: draining by loss is no bargain.
    let harm = rows.iter().map(|row| row.harm()).min()?;
    let mut quickest = f64::INFINITY;
    let (front, rest): (Vec<_>, Vec<_>) = rows.iter().copied().partition(|row| {
        let is_front = row.harm() == harm && place(row).1 < quickest;
        quickest = if is_front { place(row).1 } else { quickest };
        is_front
    });
    let dots = |label: &str, rows: &[&Row<'_>]| {
        Series::line(
            label,
            rows.iter().step_by(rows.len().div_ceil(300).max(1)).map(|row| place(row)).collect(),
        )
    };
    let cheapest = front[0];
    let fastest = front[front.len() - 1];
    let terms = |row: &Row<'_>| {
        format!("{} for {} consumer-hours", show::time(place(row).1), show::figures(place(row).0))
    };
    let title = match front.len() {
        1 => format!(
            "{} drains in {}; nothing as safe is quicker or cheaper",
            ranking.label(cheapest),
            terms(cheapest)
        ),
        _ => format!(
            "The cheapest drains in {}, and the fastest in {}",
            terms(cheapest),
            terms(fastest)
        ),
    };
    let never = ranking.rows.len() - rows.len();
    let others = if rest.is_empty() {
        None
    } else {
        Some(dots("beaten, or less safe", &rest).drawn_as(Stroke::Dots))
    };
    Some(Chart {
        name: "cost".to_owned(),
        title,
        subtitle: format!(
            "Time to drain against cost{}",
            if never > 0 {
                format!("; {never} that do not drain are left out")
            } else {
                String::new()
            }
        ),
        x: Axis::of(Unit::Count).titled("consumer-hours"),
        y: Axis::of(Unit::Time),
        series: [dots("Pareto front", &front).drawn_as(Stroke::LineAndDots)]
            .into_iter()
            .chain(others)
            .collect(),
        notes: front
            .iter()
            .chain(&rest)
            .take(MOST_LINES)
            .map(|row| (place(row).0, place(row).1, marked(ranking, row)))
            .collect(),
        ..Chart::default()
    })
}
