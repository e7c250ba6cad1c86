//! What one run shows and writes.

mod charts;
mod context;

pub use charts::{charts, overlay};

use super::File;
use super::chart::{self, Chart, Look};
use super::csv::Csv;
use super::page::{Check, Page};
use super::table::Table;
use crate::report::Report;
use crate::scenario::BASELINE;
use crate::scenario::measure::Measure;
use crate::units::show;

const TIMELINE_ROWS: usize = 60;

pub fn files(report: &Report, page: &Page, charts: &[Chart], look: &Look) -> Vec<File> {
    let texts = || {
        let named = [
            ("timeseries.csv", timeseries(report)),
            ("events.csv", events(report)),
            ("report.md", page.to_markdown(charts).into_bytes()),
            ("report.html", page.to_html(charts, look).into_bytes()),
        ];
        named.map(|(name, bytes)| (name.to_owned(), bytes))
    };
    let (texts, mut files) = rayon::join(texts, || chart::files(charts, look));
    files.extend(texts);
    files
}

pub fn page(report: &Report) -> Page {
    let (scenario, settings) = (&report.scenario, report.settings());
    let mut page = Page::about(scenario, "run");
    let variant = if scenario.variant == BASELINE {
        String::new()
    } else {
        format!("{}, ", scenario.variant)
    };
    page.setup = format!(
        "{variant}{} simulated, seed {}",
        show::time(settings.duration.seconds()),
        settings.seed
    );
    page.verdict = report.headline();
    page.findings = report.findings();
    page.checks.extend(report.checks.iter().map(|check| Check::of("check", check)));
    page.checks.extend(report.expect.iter().map(|check| Check::of("expect", check)));
    page.tables = vec![groups(report), producers(report), alerts(report)];
    page.notes = report.caveats();
    page.timeline = timeline(report);
    page
}

fn groups(report: &Report) -> Table {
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
    let has_repeats = report.outcome.groups.iter().any(|group| group.episodes.all.len() > 1);
    for (index, group) in report.settings().group.iter_enumerated() {
        let shown =
            |value: Option<f64>, show: fn(f64) -> String| value.map_or("-".to_owned(), show);
        let peak = |measure: Measure| report.gauge(measure.of(index)).peak.map(|peak| peak.0);
        let works_alone = group.helps.is_none() && !report.is_helped(index);
        let story = if works_alone { report.story(index) } else { None };
        let own = report.moment(Measure::DrainedAt.of(index));
        let drained = match story.map_or(own, |story| story.drained_at) {
            Some(0.0) => "keeps up".to_owned(),
            None if peak(Measure::Lag).is_some() => "not yet".to_owned(),
            at => shown(at, show::time),
        };
        let mut row = vec![group.name.clone(), shown(peak(Measure::Lag), show::count), drained];
        row.push(match report.count(Measure::Episodes.of(index)) {
            count if has_repeats => show::count(count),
            _ => "-".to_owned(),
        });
        row.push(shown(report.histogram(Measure::Latency.of(index)).quantile(0.99), show::time));
        row.push(shown(peak(Measure::Age), show::time));
        row.push(shown(report.gauge(Measure::Backlog.of(index)).end, show::count));
        row.push(shown(report.moment(Measure::Utilisation.of(index)), |share| {
            format!("{:.0}%", share * 100.0)
        }));
        row.extend(COUNTS.map(|(_, measure)| show::count(report.count(measure.of(index)))));
        table.rows.push(row);
    }
    table.without_empty(&["episodes", "skipped", "dead-lettered", "handed over", "duplicates"])
}

fn producers(report: &Report) -> Table {
    let mut table = Table::new(
        &["producer", "offered", "accepted", "rejected", "failed", "blocked for", "p99"],
        1,
    );
    let producers = &report.settings().producer;
    for (index, producer) in producers.iter_enumerated() {
        let counts = [Measure::Offered, Measure::Accepted, Measure::Rejected, Measure::Failed]
            .map(|measure| show::count(report.count(measure.of(index))));
        let blocked =
            Some(report.count(Measure::BlockedSeconds.of(index))).filter(|&seconds| seconds > 0.0);
        let by_group = report
            .outcome
            .groups
            .iter()
            .filter_map(|group| group.by_producer[index].as_ref()?.quantile(0.99));
        let p99 = by_group.reduce(f64::max).filter(|_| producers.len() > 1);
        let times = [blocked, p99].map(|time| time.map_or("-".to_owned(), show::time));
        table.rows.push([&[producer.name.clone()][..], &counts, &times].concat());
    }
    table.without_empty(&["blocked for", "p99"])
}

/// The events that wait for a condition, whose times are results.
fn alerts(report: &Report) -> Table {
    let mut table = Table::new(&["event", "when", "fires at"], 2);
    for (index, event) in report.settings().event.iter_enumerated() {
        let at = report.moment(Measure::FiredAt.of(index)).map_or("never".to_owned(), show::time);
        table.rows.extend(
            event.when.iter().map(|when| vec![event.name.clone(), when.text.clone(), at.clone()]),
        );
    }
    table
}

fn timeline(report: &Report) -> Table {
    let (mut table, journal) =
        (Table::new(&["at", "what", "who", "detail"], 4), &report.outcome.journal);
    // Of a kind that keeps recurring, the first few stand for the rest.
    let most = if journal.len() > TIMELINE_ROWS { 8 } else { TIMELINE_ROWS };
    let mut seen = std::collections::BTreeMap::new();
    for entry in journal {
        let count = seen.entry((entry.kind.name(), &entry.subject)).or_insert(0);
        *count += 1;
        if *count <= most && table.rows.len() < 4 * TIMELINE_ROWS {
            table.rows.push(vec![
                show::time(entry.at.seconds()),
                entry.kind.name().to_owned(),
                entry.subject.clone(),
                entry.detail.replace('`', ""),
            ]);
        }
    }
    let more = journal.len() - table.rows.len();
    table.rows.extend((more > 0).then(|| {
        ["", "", "", &format!("and {more} more in events.csv")].map(str::to_owned).to_vec()
    }));
    table
}

fn timeseries(report: &Report) -> Vec<u8> {
    let columns = report.columns();
    let mut csv = Csv::new(
        ["time".to_owned()].into_iter().chain(columns.iter().map(|(path, _)| path.to_string())),
    );
    for (row, &time) in report.outcome.times.iter().enumerate() {
        csv.number(time);
        columns.iter().for_each(|(_, values)| csv.number(values[row]));
        csv.end_row();
    }
    csv.into_bytes()
}

fn events(report: &Report) -> Vec<u8> {
    let mut csv = Csv::new(["time", "kind", "name", "detail"]);
    for entry in &report.outcome.journal {
        csv.number(entry.at.seconds());
        [entry.kind.name(), &entry.subject, &entry.detail]
            .into_iter()
            .for_each(|text| csv.text(text));
        csv.end_row();
    }
    csv.into_bytes()
}
