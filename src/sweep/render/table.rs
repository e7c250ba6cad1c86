//! The ranking as a table for people.

use super::labels::Labels;
use crate::render::table::Table;
use crate::report::metric::Metric;
use crate::sweep::rank::{Ranking, Row};
use crate::sweep::{Estimate, Spread};
use crate::units::{Unit, show};

pub const SHOWN_ROWS: usize = 30;
/// The widest table that a page shows, in characters.
const PAGE_WIDTH: usize = 120;
/// The columns that are dropped if the table is too wide, the least useful first.
const SPARE: [&str; 11] = [
    "peak lag",
    "vs baseline",
    "downstream",
    "duplicates",
    "p99",
    "dead letters",
    "peak backlog",
    "consumer-h",
    "left",
    "worst window",
    "drained at",
];
const OF_ALERTS: [&str; 3] = ["false alarms", "lead", "misses"];

/// Returns the table, and the columns that it leaves out because every row has the same value.
pub fn of(ranking: &Ranking<'_>) -> (Table, Vec<String>) {
    let design = &ranking.records.design;
    let labels = Labels::of_all(ranking);
    let mut head = vec!["#", "variant"];
    head.extend((0..design.axes.len()).map(|axis| labels.name(axis)));
    head.extend(ranking.is_over_faults.then_some("survives"));
    let words = head.len();
    let telling = ranking.main_metric().1;
    head.extend(ranking.chosen.iter().map(|_| telling.as_str()));
    head.push(if design.cases.is_some() { "passes in" } else { "checks" });
    head.extend(Metric::ALL.map(|entry| entry.2));
    head.push("vs baseline");
    let of_alerts = if ranking.tunes_an_alert() { &[][..] } else { &OF_ALERTS };
    let mut table = Table { spare: [of_alerts, &SPARE].concat(), ..Table::new(&head, words) };
    for (index, row) in ranking.rows.iter().enumerate().take(SHOWN_ROWS) {
        let rank = format!("{}{}", index + 1, if row.is_tied { "≈" } else { "" });
        table.rows.push([rank].into_iter().chain(cells(ranking, row)).collect());
    }
    let mut optional = vec!["checks", "passes in", "duplicates", "dead letters", "downstream"];
    let is_absent = |metric| ranking.rows.iter().all(|row| row.spread(metric).is_none());
    optional.extend(Metric::ALL.iter().filter(|entry| is_absent(entry.0)).map(|entry| entry.2));
    let mut table = table.without_empty(&optional);
    let mut common = table.take_common();
    common.retain(|(head, cell)| head != "vs baseline" && cell != "-");
    let table = table.narrowed_until(|table| page_width(table) <= PAGE_WIDTH);
    (table, common.into_iter().map(|(head, cell)| format!("{head} ({cell})")).collect())
}

/// The table's width on a page, where a heading can wrap between its words.
fn page_width(table: &Table) -> usize {
    let width = |(column, head): (usize, &String)| {
        let cells = table.rows.iter().map(|row| row[column].as_str());
        cells.chain(head.split(' ')).map(|text| text.chars().count() + 2).max().unwrap_or(0)
    };
    table.head.iter().enumerate().map(width).sum()
}

fn cells(ranking: &Ranking<'_>, row: &Row<'_>) -> Vec<String> {
    let has_cases = ranking.draws.cases.is_some();
    let mut cells = vec![row.point.variant.clone()];
    let values = ranking.records.design.values_at(&row.point);
    cells.extend(values.map(|value| if value.is_empty() { "-" } else { value }.to_owned()));
    cells.extend(
        ranking.is_over_faults.then(|| if row.survives() { "yes" } else { "no" }.to_owned()),
    );
    let chosen = ranking.shown(row, Metric::Chosen);
    cells.extend(ranking.chosen.iter().map(|(_, unit)| estimate(chosen, *unit)));
    cells.push(match row.checks {
        (_, 0) => "-".to_owned(),
        _ if has_cases => show::percent(row.pass_share()),
        (passed, all) => format!("{passed}/{all}"),
    });
    let figure = |metric| if has_cases { in_a_hard_case(row, metric) } else { row.get(metric) };
    cells.extend(Metric::ALL.map(|(metric, .., unit)| match metric {
        Metric::Drain => drain(row, ranking, figure(metric)),
        Metric::Cost if row.spread(metric).is_some() => ranking.settings.money(row.price()),
        // A margin in percent beside a percentage would be misread as percentage points.
        Metric::OnTime => estimate(Estimate { margin: 0.0, ..figure(metric) }, unit),
        // A row that has drained has only messages in flight left.
        Metric::Left if has_drained(row) => "-".to_owned(),
        _ => estimate(figure(metric), unit),
    }));
    cells.push(versus(row));
    cells
}

/// The worst-case figure: 19 cases in 20 are no worse.
fn in_a_hard_case(row: &Row<'_>, metric: Metric) -> Estimate {
    let more_is_better = matches!(metric, Metric::OnTime | Metric::Lead);
    let worst = |spread: Spread| if more_is_better { spread.low } else { spread.high };
    Estimate { mean: row.spread(metric).map_or(f64::NAN, worst), margin: 0.0 }
}

pub fn estimate(Estimate { mean, margin }: Estimate, unit: Unit) -> String {
    let text = match unit {
        _ if mean.is_nan() => return "-".to_owned(),
        _ if mean.is_infinite() => return "never".to_owned(),
        Unit::Count => show::short(mean),
        unit => show::quantity(mean, unit),
    };
    match margin / mean.abs() * 100.0 {
        100.0.. => format!("~{text}"),
        percent @ 0.5.. => format!("{text} ±{percent:.0}%"),
        _ => text,
    }
}

pub fn spread(spread: Option<Spread>, unit: Unit) -> String {
    let Some(Spread { low, high, .. }) = spread else { return "-".to_owned() };
    let [low, high] = [low, high].map(|mean| estimate(Estimate { mean, margin: 0.0 }, unit));
    if low == high { low } else { format!("{low} to {high}") }
}

fn has_drained(row: &Row<'_>) -> bool {
    row.get(Metric::Drain).mean.is_finite()
}

fn drain(row: &Row<'_>, ranking: &Ranking<'_>, time: Estimate) -> String {
    match row.runs_drained() {
        0 if row.runs.iter().all(|run| run.has_relapsed) => "falls behind again".to_owned(),
        0 => format!("not in {}", show::time(row.runs[0].duration)),
        some if some < row.runs.len() => format!("in {}", ranking.draws.out_of_all(some)),
        _ if time.mean == 0.0 => "keeps up".to_owned(),
        _ if ranking.settings.starts_at.is_some() => ranking.settings.moment(time.mean),
        _ => estimate(time, Unit::Time),
    }
}

fn versus(row: &Row<'_>) -> String {
    let (noun, ratio) = match row.versus {
        None => return "-".to_owned(),
        Some((Metric::Left, _)) if has_drained(row) => return "drains".to_owned(),
        Some((Metric::Drain, 0.0)) => return "keeps up".to_owned(),
        Some((Metric::Drain, ratio)) => (" time", ratio),
        Some((Metric::Left, ratio)) => (" left", ratio),
        Some((Metric::PeakBacklog, ratio)) => (" peak backlog", ratio),
        Some((_, ratio)) => ("", ratio),
    };
    if (0.0..0.01).contains(&ratio) {
        format!("<0.01×{noun}")
    } else {
        format!("{ratio:.2}×{noun}")
    }
}
