//! What every chart of a run's course shares: the clock, the events, the outages and the footer.

use crate::engine::{Entry, EntryKind};
use crate::render::chart::{Axis, Chart};
use crate::report::{FinishedRun, VERSION};
use crate::scenario::BASELINE;
use crate::scenario::values::Grain;

const MOST_MARKS: usize = 24;

/// A chart over the run's time, with nothing drawn on it yet.
pub fn backdrop(run: &FinishedRun) -> Chart {
    let scenario = &run.scenario;
    let settings = run.settings();
    let variant = if scenario.variant == BASELINE {
        String::new()
    } else {
        format!(" · {}", scenario.variant)
    };
    let grain = if settings.grain != Grain::One {
        format!(" · grain {}", settings.grain)
    } else {
        String::new()
    };
    let name: String = scenario.document.name.chars().take(40).collect();
    Chart {
        footer: format!("{name}{variant} · seed {}{grain} · lagsim {VERSION}", settings.seed),
        x: Axis::clock(settings),
        marks: marks(run),
        shades: outages(run),
        ..Chart::default()
    }
}

fn marks(run: &FinishedRun) -> Vec<(f64, String)> {
    let text = |entry: &Entry| match entry.kind {
        EntryKind::Event => Some(entry.subject.clone()),
        EntryKind::OomKill => Some("broker OOM kill".to_owned()),
        EntryKind::FullQueue | EntryKind::FullPod => Some("pod OOM kill".to_owned()),
        EntryKind::FatalFailure => Some("fatal failure".to_owned()),
        EntryKind::Eviction => Some("eviction".to_owned()),
        EntryKind::Shedding => Some("shedding".to_owned()),
        EntryKind::Collapse => Some(format!("{} collapses", entry.subject)),
        _ => None,
    };
    let all: Vec<_> = run
        .outcome
        .journal
        .iter()
        .filter_map(|entry| Some((entry.at.seconds(), text(entry)?)))
        .collect();
    let mut counts = std::collections::BTreeMap::new();
    all.iter().for_each(|(_, text)| *counts.entry(text).or_insert(0) += 1);
    let mut marks: Vec<(f64, String)> = Vec::new();
    for (at, text) in &all {
        // Something that keeps happening is marked once.
        match counts.get(text).copied() {
            Some(..=2) => marks.push((*at, text.clone())),
            Some(count) => marks
                .extend(counts.remove(text).map(|_| (*at, format!("{text} (first of {count})")))),
            None => {}
        }
    }
    marks.truncate(MOST_MARKS);
    marks
}

/// From when and until when the chart is shaded, and the label.
type Span = (f64, f64, String);

fn outages(run: &FinishedRun) -> Vec<Span> {
    let settings = run.settings();
    let journal = &run.outcome.journal;
    let end = |from: usize, kind: EntryKind, subject: &str| {
        let closing =
            journal[from..].iter().find(|entry| entry.kind == kind && entry.subject == subject);
        closing.map_or(settings.duration, |entry| entry.at).seconds()
    };
    let is_temporary =
        |name: &str| settings.event.iter().any(|event| event.name == name && event.lasts.is_some());
    let spans = journal.iter().enumerate().filter_map(|(index, entry)| {
        let (closing, text) = match entry.kind {
            EntryKind::BrokerDown => (EntryKind::BrokerUp, format!("{} down", entry.subject)),
            EntryKind::Collapse => (EntryKind::Recovery, format!("{} down", entry.subject)),
            EntryKind::Event if is_temporary(&entry.subject) => (EntryKind::Undo, String::new()),
            _ => return None,
        };
        Some((entry.at.seconds(), end(index, closing, &entry.subject), text))
    });
    let from_the_start = (!settings.broker.up)
        .then(|| (0.0, end(0, EntryKind::BrokerUp, "broker"), "broker down".to_owned()));
    let spans: Vec<_> = from_the_start.into_iter().chain(spans).collect();
    // The brokers of one zone fail together, and share a label.
    let is_of_a_broker = |span: &Span| span.2.starts_with("broker ");
    let together =
        spans.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1) && is_of_a_broker(a) && is_of_a_broker(b));
    let as_one = |spans: &[Span]| match spans {
        [only] => only.clone(),
        _ => (spans[0].0, spans[0].1, format!("{} brokers down", spans.len())),
    };
    together.map(as_one).take(100).collect()
}
