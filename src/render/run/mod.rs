//! What one run shows and writes.

mod charts;
mod context;
mod objectives;
mod partitions;
mod pipeline;

pub use charts::{charts, overlay};
pub use context::backdrop;

use super::File;
use super::chart::{self, Chart, Look};
use super::csv::Csv;
use super::page::{Check, Page, Ruling, command};
use super::table::Table;
use crate::report::{self, FinishedRun, Kind, Story, goals};
use crate::scenario::measure::Measure;
use crate::scenario::{BASELINE, Scenario};
use crate::units::show;

const TIMELINE_ROWS: usize = 60;

pub fn files(run: &FinishedRun, page: &Page, charts: &[Chart], look: &Look) -> Vec<File> {
    let texts = || {
        let named = [
            ("timeseries.csv", timeseries(run)),
            ("events.csv", events(run)),
            ("report.md", page.to_markdown(charts).into_bytes()),
            ("report.html", page.to_html(charts, look).into_bytes()),
        ];
        named.map(|(name, bytes)| (name.to_owned(), bytes))
    };
    let (texts, mut files) = rayon::join(texts, || chart::files(charts, look));
    files.extend(texts);
    files
}

pub fn page(run: &FinishedRun) -> Page {
    let scenario = &run.scenario;
    let settings = run.settings();
    let mut page = Page::about(scenario, "run");
    let variant = if scenario.variant == BASELINE {
        String::new()
    } else {
        format!("{}, ", scenario.variant)
    };
    let from =
        settings.starts_at.as_ref().map_or(String::new(), |clock| format!(" from {}", clock.text));
    page.setup = format!(
        "{variant}{} simulated{from}, seed {}",
        show::time(settings.duration.seconds()),
        settings.seed
    );
    page.verdict = report::headline(run);
    page.findings = report::findings(run);
    let is_well = run.passed() && page.findings.iter().all(|finding| finding.kind == Kind::Healthy);
    page.next = (!is_well).then(|| command("advise", &scenario.document.file_name(), scenario));
    page.answer = goals::answer(run).map(|text| Ruling {
        text,
        sureness: sureness(scenario),
        goals: goals::goals(run),
        table: None,
    });
    page.checks.extend(run.checks.iter().map(|check| Check::of("check", check)));
    page.checks.extend(run.expect.iter().map(|check| Check::of("expect", check)));
    page.tables = vec![groups(run), producers(run), alerts(run)];
    page.notes = report::caveats(run);
    page.timeline = timeline(run);
    if scenario.open_question().is_some() {
        page.lead = Some(
            "The figures below only show the scenario as it is written, and are not a forecast. Do not act on them.".to_owned(),
        );
        (page.answer, page.next) = (None, None);
        page.checks.clear();
    }
    page
}

fn sureness(scenario: &Scenario) -> String {
    match scenario.uncertain.len() as f64 {
        0.0 => "lagsim simulated one run, with one random seed.".to_owned(),
        doubts => format!(
            "lagsim simulated one run, with {} fixed as written. To try the ranges, use `lagsim sweep`.",
            show::counted(doubts, "uncertain setting")
        ),
    }
}

fn groups(run: &FinishedRun) -> Table {
    const COUNTS: [(&str, Measure); 6] = [
        ("processed", Measure::Processed),
        ("lost", Measure::Lost),
        ("skipped", Measure::Skipped),
        ("dead-lettered", Measure::DeadLettered),
        ("handed over", Measure::HandedOver),
        ("duplicates", Measure::Duplicates),
    ];
    let head = [
        &["group", "peak lag", "drained at", "episodes", "p99", "oldest", "left", "busy"][..],
        &COUNTS.map(|count| count.0),
    ]
    .concat();
    let mut table = Table::new(&head, 1);
    let has_repeats = run.outcome.groups.iter().any(|group| group.episodes.all.len() > 1);
    for (index, group) in run.settings().group.iter_enumerated() {
        let shown =
            |value: Option<f64>, show: fn(f64) -> String| value.map_or("-".to_owned(), show);
        let peak = |measure: Measure| run.gauge(measure.of(index)).peak.map(|peak| peak.0);
        let works_alone = group.helps.is_none() && !run.is_helped(index);
        let story = if works_alone { Story::worst(run, index) } else { None };
        let own = run.moment(Measure::DrainedAt.of(index));
        let drained = match story.map_or(own, |story| story.drained_at) {
            Some(0.0) => "keeps up".to_owned(),
            None if peak(Measure::Lag).is_some() => "not yet".to_owned(),
            None => "-".to_owned(),
            Some(at) => run.settings().moment(at),
        };
        let mut row = vec![group.name.clone(), shown(peak(Measure::Lag), show::count), drained];
        row.push(match run.count(Measure::Episodes.of(index)) {
            count if has_repeats => show::count(count),
            _ => "-".to_owned(),
        });
        row.push(shown(run.histogram(Measure::Latency.of(index)).quantile(0.99), show::time));
        row.push(shown(peak(Measure::Age), show::time));
        row.push(shown(run.gauge(Measure::Backlog.of(index)).end, show::count));
        row.push(shown(run.moment(Measure::Utilisation.of(index)), show::percent));
        row.extend(COUNTS.map(|(_, measure)| show::count(run.count(measure.of(index)))));
        table.rows.push(row);
    }
    table.without_empty(&["episodes", "skipped", "dead-lettered", "handed over", "duplicates"])
}

fn producers(run: &FinishedRun) -> Table {
    let mut table = Table::new(
        &["producer", "offered", "accepted", "rejected", "failed", "blocked for", "p99"],
        1,
    );
    let producers = &run.settings().producer;
    for (index, producer) in producers.iter_enumerated() {
        let counts = [Measure::Offered, Measure::Accepted, Measure::Rejected, Measure::Failed]
            .map(|measure| show::count(run.count(measure.of(index))));
        let blocked =
            Some(run.count(Measure::BlockedSeconds.of(index))).filter(|&seconds| seconds > 0.0);
        let by_group = run
            .outcome
            .groups
            .iter()
            .filter_map(|group| group.by_producer[index].as_ref()?.quantile(0.99));
        let p99 = if producers.len() > 1 { by_group.reduce(f64::max) } else { None };
        let times = [blocked, p99].map(|time| time.map_or("-".to_owned(), show::time));
        table.rows.push([&[producer.name.clone()][..], &counts, &times].concat());
    }
    table.without_empty(&["blocked for", "p99"])
}

/// The table of events that have a `when` condition, with the time at which each fires.
fn alerts(run: &FinishedRun) -> Table {
    let mut table = Table::new(&["event", "when", "fires at", "lead", "false alarms", "misses"], 2);
    let settings = run.settings();
    for (index, event) in settings.event.iter_enumerated() {
        let Some(when) = &event.when else { continue };
        let at = run
            .moment(Measure::FiredAt.of(index))
            .map_or("never".to_owned(), |at| settings.moment(at));
        let scores = [Measure::Lead, Measure::FalseAlarms, Measure::Misses].map(|measure| {
            run.moment(measure.of(index))
                .map_or("-".to_owned(), |score| show::quantity(score, measure.unit()))
        });
        table.rows.push([&[event.name.clone(), when.text.clone(), at][..], &scores].concat());
    }
    let is_scored = settings.event.iter().any(|event| event.warns_of.is_some());
    table.without_empty(if is_scored { &[] } else { &["lead", "false alarms", "misses"] })
}

fn timeline(run: &FinishedRun) -> Table {
    let mut table = Table::new(&["at", "what", "who", "detail"], 4);
    let journal = &run.outcome.journal;
    // In a long journal, show only the first few entries of each kind and subject.
    let most = if journal.len() > TIMELINE_ROWS { 8 } else { TIMELINE_ROWS };
    let mut seen = std::collections::BTreeMap::new();
    for entry in journal {
        let count = seen.entry((entry.kind.name(), &entry.subject)).or_insert(0);
        *count += 1;
        if *count <= most && table.rows.len() < 4 * TIMELINE_ROWS {
            table.rows.push(vec![
                run.settings().moment(entry.at.seconds()),
                entry.kind.name().to_owned(),
                entry.subject.clone(),
                entry.detail.replace('`', ""),
            ]);
        }
    }
    let more = journal.len() - table.rows.len();
    if more > 0 {
        table.rows.push(
            ["", "", "", &format!("and {more} more in events.csv")].map(str::to_owned).to_vec(),
        );
    }
    table
}

fn timeseries(run: &FinishedRun) -> Vec<u8> {
    let columns = run.columns();
    let mut csv = Csv::new(
        ["time".to_owned()].into_iter().chain(columns.iter().map(|(path, _)| path.to_string())),
    );
    for (row, &time) in run.outcome.times.iter().enumerate() {
        csv.number(time);
        columns.iter().for_each(|(_, values)| csv.number(values[row]));
        csv.end_row();
    }
    csv.into_bytes()
}

fn events(run: &FinishedRun) -> Vec<u8> {
    let mut csv = Csv::new(["time", "kind", "name", "detail"]);
    for entry in &run.outcome.journal {
        csv.number(entry.at.seconds());
        [entry.kind.name(), &entry.subject, &entry.detail]
            .into_iter()
            .for_each(|text| csv.text(text));
        csv.end_row();
    }
    csv.into_bytes()
}
