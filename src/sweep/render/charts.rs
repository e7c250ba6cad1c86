//! The charts of a sweep.

use super::cost::cost;
use super::doubt;
use super::labels::{Labels, label};
use super::lines::{MOST_LINES, colour_of, marked};
use crate::render::chart::{Axis, Chart, Heat, Marker, Series, Stroke, Style};
use crate::report::VERSION;
use crate::report::metric::Metric;
use crate::scenario::BASELINE;
use crate::scenario::describe::quantity_at;
use crate::scenario::measure::Measure;
use crate::scenario::path::Path;
use crate::sweep::Estimate;
use crate::sweep::rank::{Ranking, Row};
use crate::units::{Unit, show};

/// The most rows to draw with bands over cases. More bands would hide each other.
const MOST_BANDS: usize = 3;

pub fn charts(ranking: &Ranking<'_>, title: &str) -> Vec<Chart> {
    let design = &ranking.records.design;
    let name: String = design.file.trim_end_matches(".toml").chars().take(40).collect();
    let first = ranking.rows[0].runs[0].seed;
    let runs = ranking.draws.count();
    let seeds = if runs > 1 {
        format!("seeds {first} to {}", first.wrapping_add(runs as u64 - 1))
    } else {
        format!("seed {first}")
    };
    let best = &ranking.rows[0];
    let doubts = doubt::chart(&best.runs, &label(best, ranking));
    let charts = if ranking.tunes_an_alert() {
        vec![Some(alerts(ranking, title))]
    } else if ranking.is_over_faults {
        vec![Some(Chart { notes: Vec::new(), ..lag(ranking, title) })]
    } else {
        let lag = Some(lag(ranking, title));
        vec![lag, against_one_path(ranking), heat_map(ranking), cost(ranking), doubts]
    };
    charts
        .into_iter()
        .flatten()
        .map(|chart| Chart { footer: format!("{name} · {seeds} · lagsim {VERSION}"), ..chart })
        .collect()
}

fn lag(ranking: &Ranking<'_>, title: &str) -> Chart {
    let most = if ranking.draws.cases.is_some() { MOST_BANDS } else { MOST_LINES };
    let mut rows: Vec<_> = ranking.rows.iter().take(most).collect();
    if let Some(baseline) = ranking.rows.iter().find(|row| row.point.variant == BASELINE)
        && !rows.iter().any(|row| row.point.variant == BASELINE)
    {
        rows[most - 1] = baseline;
    }
    let labels = Labels::among(&rows, ranking);
    let line = |(place, row): (usize, &&Row<'_>)| {
        let line = doubt::backlog(marked(labels.short(row), row), &row.runs);
        if ranking.records.design.variants.len() == 1 {
            return line;
        }
        // The rows of one variant differ by their markers.
        let colour = colour_of(&row.point.variant, ranking);
        let above = rows[..place].iter().filter(|other| other.point.variant == row.point.variant);
        line.styled(Style { colour, marker: Marker::Shape(colour + above.count()) })
    };
    let best = rows[0];
    let drained = Some(best.get(Metric::Drain).mean)
        .filter(|at| at.is_finite() && *at > 0.0 && ranking.draws.cases.is_none());
    let bands = match ranking.draws.cases {
        Some(_) => "; each line is the median case, in a band that holds nine cases in ten",
        None if best.runs.len() > 1 => "; bands span the seeds",
        None => "",
    };
    let some = if rows.len() < ranking.rows.len() {
        format!("; {} of {} are shown", rows.len(), show::count(ranking.rows.len() as f64))
    } else {
        String::new()
    };
    let order = if ranking.is_over_faults { "" } else { ", in order of rank" };
    Chart {
        name: "lag".to_owned(),
        title: super::headline(ranking),
        subtitle: format!("{title} · unfinished messages{order}{bands}{some}{}", labels.key()),
        x: Axis {
            end: rows.iter().map(|row| row.runs[0].duration).reduce(f64::max),
            ..Axis::clock(&ranking.settings)
        },
        series: rows.iter().enumerate().map(line).collect(),
        notes: drained
            .iter()
            .map(|&at| {
                (
                    at,
                    0.0,
                    format!("{} drains at {}", labels.short(best), ranking.settings.moment(at)),
                )
            })
            .collect(),
        ..Chart::default()
    }
}

/// The backlog that all rows share, and when the alert of each first fires.
fn alerts(ranking: &Ranking<'_>, title: &str) -> Chart {
    let rows: Vec<_> = ranking.rows.iter().take(MOST_LINES).collect();
    let alerts = || ranking.settings.event.iter().filter(|event| event.warns_of.is_some());
    let mark = |(rank, row): (usize, &&Row<'_>)| {
        let fired = alerts()
            .filter_map(|alert| row.runs[0].get(&Measure::FiredAt.path(&alert.name).to_string()));
        Some((fired.reduce(f64::min)?, format!("row {rank}")))
    };
    let mut marks: Vec<_> = (1..).zip(&rows).filter_map(mark).collect();
    marks.sort_by(|a, b| a.0.total_cmp(&b.0));
    Chart {
        subtitle: format!(
            "{title} · unfinished messages, and when each row's alert first fires in its first run"
        ),
        series: vec![doubt::backlog("unfinished".to_owned(), &rows[0].runs)],
        notes: Vec::new(),
        marks,
        ..lag(ranking, title)
    }
}

fn against_one_path(ranking: &Ranking<'_>) -> Option<Chart> {
    let design = &ranking.records.design;
    let [axis] = &design.axes[..] else { return None };
    let (metric, name, unit) = ranking.main_metric();
    let path = Path::parse(&axis.path).ok()?;
    let numbers: Option<Vec<_>> =
        axis.values.iter().map(|value| quantity_at(&path, value)).collect();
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
        let mut found: Vec<_> =
            own.filter_map(|row| Some((places[row.point.values[0]?], row))).collect();
        found.sort_by(|a, b| a.0.total_cmp(&b.0));
        let band = found.iter().filter_map(|&(x, row)| {
            let Estimate { mean, margin } = ranking.shown(row, metric);
            let has_cases = ranking.draws.cases.is_some() && metric != Metric::Chosen;
            let over_cases = if has_cases { row.spread(metric) } else { None };
            let (low, high) = over_cases
                .map_or((mean - margin, mean + margin), |spread| (spread.low, spread.high));
            mean.is_finite().then_some((x, low, high))
        });
        let stroke = if found.len() <= 40 { Stroke::LineAndDots } else { Stroke::Line };
        Series {
            band: band.collect(),
            ..Series::line(
                variant,
                found.iter().map(|&(x, row)| (x, ranking.shown(row, metric).mean)).collect(),
            )
            .drawn_as(stroke)
            .styled(Style::nth(colour_of(variant, ranking)))
        }
    };
    let has_gaps = ranking.rows.iter().any(|row| !row.get(metric).mean.is_finite());
    Some(Chart {
        name: "varied".to_owned(),
        title: best(ranking, ranking.rows.iter().filter(|row| row.point.values[0].is_some()))?,
        subtitle: format!(
            "{name} against {}{}",
            Labels::of_all(ranking).name(0),
            if has_gaps {
                "; rows with no value, such as those that never drain, are left out"
            } else {
                ""
            }
        ),
        x: x.titled(&axis.path),
        y: if unit == Unit::Share { Axis::of(unit) } else { Axis::log(unit) },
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
    let (metric, name, unit) = ranking.main_metric();
    let rows: Vec<_> = rows.filter(|row| row.get(metric).mean.is_finite()).collect();
    let sign = if metric == Metric::OnTime { -1.0 } else { 1.0 };
    let least = |a: &&&Row<'_>, b: &&&Row<'_>| {
        (sign * a.get(metric).mean).total_cmp(&(sign * b.get(metric).mean))
    };
    let overall = rows.iter().min_by(least)?;
    let (best, among) = match rows.iter().filter(|row| row.passes()).min_by(least) {
        Some(_) if overall.passes() => (overall, ""),
        Some(best) => (best, ", of the rows that pass every check"),
        None => (overall, ", but each row here fails a check"),
    };
    Some(format!(
        "{name} is {} with {}: {}{among}",
        ranking.best_end(),
        marked(label(best, ranking), best),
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
    let (metric, name, unit) = ranking.main_metric();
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
        subtitle: format!("{name} for {variant}, with {} on the vertical axis", up.path),
        x: Axis::named(across.values.iter().step_by(wide).cloned().collect()).titled(&across.path),
        y: Axis::named(up.values.iter().step_by(tall).cloned().collect()),
        heat: Some(Heat { cells, unit, blank: "never".to_owned() }),
        ..Chart::default()
    })
}
