//! What a sweep shows and writes.

mod charts;
mod cost;
mod doubt;
mod headline;
mod labels;
mod lines;
pub mod plan;
mod table;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value as Json, json};

pub use charts::charts;

use self::doubt::Influence;
use self::headline::headline;
use self::labels::label;
use self::table::SHOWN_ROWS;
use super::rank::{Ranking, Row};
use super::record::Records;
use crate::error::Error;
use crate::render::csv::Csv;
use crate::render::page::Page;
use crate::report::metric::Metric;
use crate::report::{Judgement, VERSION};
use crate::scenario::BASELINE;
use crate::text::shell_word;
use crate::units::{json_number, show};

pub fn page(ranking: &Ranking<'_>) -> Result<Page, Error> {
    let design = &ranking.records.design;
    let baseline = design.outline(BASELINE)?;
    let mut page = Page::about(&baseline, "sweep");
    for axis in &design.axes {
        page.command += &format!(
            " --vary {}",
            shell_word(&format!("{}={}", axis.path, axis.values.join(", ")))
        );
    }
    if design.variants.len() < baseline.document.variants().len() {
        design
            .variants
            .iter()
            .for_each(|(name, _)| page.command += &format!(" --variant {}", shell_word(name)));
    }
    page.command += &ranking.draws.as_flags();
    page.command
        .extend(ranking.chosen.iter().map(|(text, _)| format!(" --rank-by={}", shell_word(text))));
    page.setup = format!(
        "{}, {}",
        show::counted(design.runs() as f64, "run"),
        show::counted(ranking.draws.count() as f64, ranking.draws.noun())
    );
    page.verdict = headline(ranking);
    let (table, common) = table::of(ranking);
    page.tables = vec![table];
    page.notes.push(match &ranking.chosen {
        Some(_) => format!("Ranked by {}, the {} first.", ranking.main_metric().1, ranking.best_end()),
        None if ranking.is_over_faults => "The rows simulate different faults, so they have no rank. A row survives if it passes the checks, or with no checks, if it keeps every message and drains.".to_owned(),
        None if ranking.tunes_an_alert() => "Ranked by the fewest missed breaches, then the fewest false alarms, then the earliest warning (lead).".to_owned(),
        None => "Rows that lose no messages rank first. Ties go to the most checks passed, then no refused sends, then rows that drain, then the smaller loss, then the quickest drain or least backlog left, then the lowest cost.".to_owned(),
    });
    page.notes[0] += if design.cases.is_some() {
        " A case is one draw of the uncertain settings. A row passes if nine in ten of its cases do. Its figures are near the worst case: 19 cases in 20 do at least as well."
    } else if design.seeds > 1 {
        " ± is the 95% confidence interval over seeds, shown if it is 0.5% or more. ~ marks a figure whose interval is 100% or more."
    } else {
        " Each row is one run. To see how much is chance, add --seeds 5."
    };
    if ranking.rows.iter().take(SHOWN_ROWS).any(|row| row.is_tied) {
        page.notes[0] += " ≈ marks a row that cannot be told apart from the row above on the figure that ranks them.";
    }
    if !common.is_empty() {
        page.notes.insert(0, format!("Every row above has the same {}.", common.join(", ")));
    }
    let more = ranking.rows.len().saturating_sub(SHOWN_ROWS);
    if more > 0 {
        page.notes.push(format!("{} more rows are in ranking.csv.", show::count(more as f64)));
    }
    let influences = Influence::of_each(&ranking.rows[0].runs);
    page.lead = doubt::advice(&influences).map(|advice| advice + ".");
    page.notes.extend(baseline.caveats());
    Ok(page)
}

/// A row's figures by their names in CSV and JSON.
fn figures(ranking: &Ranking<'_>, row: &Row<'_>) -> Vec<(String, f64)> {
    let mut figures = vec![
        ("checks_passed".to_owned(), row.checks.0 as f64),
        ("checks".to_owned(), row.checks.1 as f64),
    ];
    for (metric, name) in Metric::ALL
        .iter()
        .map(|entry| (entry.0, entry.1))
        .chain(ranking.chosen.iter().map(|_| (Metric::Chosen, "rank_by")))
    {
        figures.extend([
            (name.to_owned(), row.get(metric).mean),
            (format!("{name}_margin"), row.get(metric).margin),
        ]);
    }
    figures.push(("pass_share".to_owned(), row.pass_share()));
    figures.push(("ratio".to_owned(), row.versus.map_or(f64::NAN, |versus| versus.1)));
    figures
}

fn ratio_of(row: &Row<'_>) -> &'static str {
    row.versus.map_or("", |(metric, _)| {
        Metric::ALL.iter().find(|entry| entry.0 == metric).map_or("rank_by", |entry| entry.1)
    })
}

pub fn ranking_csv(ranking: &Ranking<'_>) -> Vec<u8> {
    let design = &ranking.records.design;
    let names = figures(ranking, &ranking.rows[0]);
    let axes = design.axes.iter().map(|axis| axis.path.as_str());
    let mut csv = Csv::new(
        ["rank", "variant"]
            .into_iter()
            .chain(axes)
            .chain(names.iter().map(|name| name.0.as_str()))
            .chain(["ratio_of", "tied_with_above"])
            .chain(ranking.is_over_faults.then_some("survives")),
    );
    for (index, row) in ranking.rows.iter().enumerate() {
        csv.number(if ranking.is_over_faults { f64::NAN } else { index as f64 + 1.0 });
        [row.point.variant.as_str()]
            .into_iter()
            .chain(design.values_at(&row.point))
            .for_each(|text| csv.text(text));
        figures(ranking, row).into_iter().for_each(|(_, value)| csv.number(value));
        csv.text(ratio_of(row));
        csv.text(&row.is_tied.to_string());
        if ranking.is_over_faults {
            csv.text(&row.survives().to_string());
        }
        csv.end_row();
    }
    csv.into_bytes()
}

pub fn ranking_json(ranking: &Ranking<'_>) -> String {
    let design = &ranking.records.design;
    let rows = ranking.rows.iter().enumerate().map(|(index, row)| {
        let values = design.axes.iter().map(|axis| &axis.path).zip(design.values_at(&row.point));
        let values: Json = values.filter(|(_, value)| !value.is_empty()).collect();
        let mut object =
            json!({ "rank": index + 1, "variant": row.point.variant, "values": values });
        figures(ranking, row)
            .into_iter()
            .for_each(|(name, value)| object[name] = json_number(value));
        object["ratio_of"] = json!(ratio_of(row));
        object["tied_with_above"] = json!(row.is_tied);
        if ranking.is_over_faults {
            object["rank"] = Json::Null;
            object["survives"] = json!(row.survives());
        }
        format!("    {object}")
    });
    let rows = rows.collect::<Vec<_>>().join(",\n");
    let verdict = json!(headline(ranking));
    let seeds = design.seeds;
    let cases = json!(design.cases);
    format!(
        "{{\n  \"format\": 1,\n  \"version\": \"{VERSION}\",\n  \"verdict\": {verdict},\n  \"seeds\": {seeds},\n  \"cases\": {cases},\n  \"ranking\": [\n{rows}\n  ]\n}}\n"
    )
}

/// A row for each run, and a column for each result that any run has.
pub fn results_csv(records: &Records) -> Vec<u8> {
    let design = &records.design;
    let points = records.design.points();
    let mut columns = Vec::new();
    let mut places = BTreeMap::new();
    for path in records.runs.iter().flatten().flat_map(|run| run.paths.iter()) {
        places.entry(path.as_str()).or_insert_with(|| {
            columns.push(path.as_str());
            columns.len() - 1
        });
    }
    let axes = design.axes.iter().map(|axis| axis.path.as_str());
    let cases = records.runs.iter().flatten().flat_map(|run| &run.case);
    let doubts: BTreeSet<_> = cases.map(|case| case.path.as_str()).collect();
    let of_doubts: Vec<_> = doubts.iter().map(|path| format!("uncertain.{path}")).collect();
    let head = ["variant"].into_iter().chain(axes).chain(["seed"]).chain(columns.iter().copied());
    let mut csv = Csv::new(head.chain(of_doubts.iter().map(String::as_str)));
    for run in records.runs.iter().flatten() {
        let point = &points[run.run / design.runs_of_a_point()];
        [point.variant.as_str()]
            .into_iter()
            .chain(design.values_at(point))
            .for_each(|text| csv.text(text));
        csv.text(&run.seed.to_string());
        let mut cells = vec![f64::NAN; columns.len()];
        run.paths
            .iter()
            .zip(&run.values)
            .for_each(|(path, value)| cells[places[path.as_str()]] = value.unwrap_or(f64::NAN));
        let size = |&path: &&str| {
            run.case.iter().find(|case| case.path == path).map_or(f64::NAN, |case| case.size)
        };
        cells.extend(doubts.iter().map(size));
        cells.into_iter().for_each(|value| csv.number(value));
        csv.end_row();
    }
    csv.into_bytes()
}

/// Each row's checks, for JUnit. A check fails only if it fails in more runs than are allowed, and then shows
/// the first failure beyond that allowance.
pub fn suites(ranking: &Ranking<'_>) -> Result<Vec<(String, Vec<Judgement>)>, Error> {
    let mut suites = Vec::new();
    for (variant, _) in &ranking.records.design.variants {
        let scenario = ranking.records.design.outline(variant)?;
        for row in ranking.rows.iter().filter(|row| row.point.variant == *variant) {
            let judge = |(place, check)| {
                let mut all: Vec<_> =
                    row.runs.iter().map(|run| run.judgement(place, check)).collect();
                all.sort_by_key(|judgement| judgement.has_passed);
                all.into_iter().nth(ranking.draws.failures_allowed())
            };
            suites.push((
                label(row, ranking),
                scenario.settings.checks.iter().enumerate().filter_map(judge).collect(),
            ));
        }
    }
    Ok(suites)
}
