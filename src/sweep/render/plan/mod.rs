//! What `plan` shows and writes.

pub mod bound;
pub mod cheapest;
pub mod handover;

use serde_json::{Value as Json, json};

use super::doubt::{self, Influence};
use crate::render;
use crate::render::chart::{Axis, Chart};
use crate::render::page::{Page, Ruling};
use crate::render::table::{Table, wrapped};
use crate::report::FinishedRun;
use crate::report::goals::{self, Goal};
use crate::scenario::draws::Replications;
use crate::sweep::plan::Record;
use crate::units::{json_number, show};

/// The answer of either kind of plan.
pub struct Shown<'a> {
    /// The answer for a terminal, with the paths of the settings to change.
    verdict: String,
    /// The same answer for the report, with no paths: a heading, and a sentence for each setting that the
    /// heading does not name.
    heading: String,
    choices: Vec<String>,
    lines: Vec<String>,
    table: Table,
    /// The design that passes, or else the last that was tried.
    pub subject: &'a Record,
    pub json: Json,
}

impl Shown<'_> {
    pub fn to_text(&self, has_table: bool) -> String {
        let mut text = wrapped(&format!("{}.", self.verdict), "");
        if has_table {
            text += &format!("\n{}\n", self.table.to_text());
        }
        let caveats = self.subject.scenario.caveats();
        text.extend(
            self.lines
                .iter()
                .cloned()
                .chain(self.doubt())
                .chain(caveats)
                .map(|line| wrapped(&line, "")),
        );
        text
    }

    fn doubt(&self) -> Option<String> {
        let runs: Vec<_> = self.subject.runs.iter().collect();
        doubt::advice(&Influence::of_each(&runs)).map(|advice| advice + ".")
    }

    /// `as_written` is a run of the subject. `command` makes the plan again.
    pub fn page(&self, as_written: &FinishedRun, command: String, draws: &Replications) -> Page {
        let mut page = render::run::page(as_written);
        let record = self.subject;
        let settings = as_written.settings();
        let goal = |index: usize| {
            let failures = record.failures_of(index).count();
            Goal {
                is_met: failures <= draws.failures_allowed(),
                text: goals::in_words(&settings.checks[index], settings),
                found: format!(
                    "This goal is met in {}.",
                    draws.out_of_all(draws.count() - failures)
                ),
            }
        };
        let sureness = [&self.choices[..], &self.lines].concat();
        page.answer = Some(Ruling {
            text: self.heading.clone(),
            sureness: sureness.join(" "),
            goals: goals::in_order(settings).map(goal).collect(),
            table: Some(self.table.clone()),
        });
        page.lead = self.doubt();
        page.verdict = format!(
            "One run of that design, with every value as written, gives the diagram, the findings and the tables below. {}",
            page.verdict
        );
        page.setup = format!(
            "{} simulated, {}",
            show::time(settings.duration.seconds()),
            show::counted(draws.count() as f64, draws.noun())
        );
        page.next = None;
        page.command = command;
        page
    }

    pub fn charts(&self, as_written: &FinishedRun, draws: &Replications) -> Vec<Chart> {
        let mut charts = render::run::charts(as_written);
        if draws.cases.is_none() {
            return charts;
        }
        charts.iter_mut().for_each(|chart| chart.footer.insert_str(0, "values as written · "));
        let runs: Vec<_> = self.subject.runs.iter().collect();
        let backlog = doubt::backlog("median case".to_owned(), &runs);
        let peaks = [
            backlog.points.iter().map(|point| point.1).fold(0.0, f64::max),
            backlog.band.iter().map(|band| band.2).fold(0.0, f64::max),
        ];
        let [usual, high] = peaks.map(show::count);
        let cases = Chart {
            name: "cases".to_owned(),
            title: format!(
                "The backlog peaks at {usual} in the median case, and at {high} at the 95th percentile of the cases"
            ),
            subtitle: "The largest backlog of any group, in a band that holds nine cases in ten"
                .to_owned(),
            x: Axis::clock(as_written.settings()),
            series: vec![backlog],
            ..Chart::default()
        };
        let footer = format!(
            "{} · {} · lagsim {}",
            as_written.scenario.document.name,
            show::counted(runs.len() as f64, draws.noun()),
            crate::report::VERSION
        );
        let over_cases = [Some(cases), doubt::chart(&runs, "this design")].into_iter().flatten();
        charts.splice(0..0, over_cases.map(|chart| Chart { footer: footer.clone(), ..chart }));
        charts
    }
}

/// What passing takes, as in "on 3 seeds".
fn terms(draws: &Replications) -> String {
    let runs = show::counted(draws.count() as f64, draws.noun());
    match draws.cases {
        _ if draws.confidence < 1.0 => format!("in {} of {runs}", show::percent(draws.confidence)),
        Some(_) => format!("in each of {runs}"),
        None => format!("on {runs}"),
    }
}

fn cost_json(record: &Record) -> Json {
    if !record.scenario.settings.has_prices() {
        return Json::Null;
    }
    json!({ "total": json_number(record.mean("cost.total")), "per_hour": json_number(record.hourly_cost()) })
}

/// Each row is a design's role, its values under these `names`, and its runs.
fn rivals(
    names: &[String],
    rows: Vec<(&str, Vec<String>, &Record)>,
    draws: &Replications,
) -> Table {
    let mut head = vec!["design"];
    head.extend(names.iter().map(String::as_str));
    head.extend(["an hour", "passes in", "goal that it misses"]);
    let mut table = Table { spare: vec!["goal that it misses"], ..Table::new(&head, head.len()) };
    for (role, values, record) in rows {
        let settings = &record.scenario.settings;
        let cost = if settings.has_prices() {
            settings.money(record.hourly_cost())
        } else {
            "-".to_owned()
        };
        let passed = format!("{} of {}", record.runs_passed(), draws.count());
        let fails = draws.count() - record.runs_passed() > draws.failures_allowed();
        let missed = (if fails { record.failure() } else { None })
            .map_or("-".to_owned(), |failure| goals::in_brief(failure.check, settings));
        table.rows.push([vec![role.to_owned()], values, vec![cost, passed, missed]].concat());
    }
    table.without_empty(&["an hour", "goal that it misses"])
}
