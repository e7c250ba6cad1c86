//! Which reader a file goes to. Files are told apart by their content.

use super::given::Given;
use super::metrics::{burrow, exposition, prometheus};
use super::observed::Observed;
use super::{connect, csv, manifests, paste, recording, settings, tables, unknown};
use crate::error::Problem;
use crate::units::show;

enum Layout {
    Recording,
    Prometheus,
    Burrow,
    Manifests,
    OtherJson,
    Tables,
    Exposition,
    Settings,
    Sheet,
}

impl Layout {
    fn of(text: &str) -> Layout {
        let head = paste::head(text);
        let is_json = head.trim_start().starts_with('{');
        if is_json && recording::recognises(head) {
            Layout::Recording
        } else if is_json && prometheus::recognises(head) {
            Layout::Prometheus
        } else if is_json && burrow::recognises(head) {
            Layout::Burrow
        } else if is_json && (manifests::recognises(head) || connect::recognises(head)) {
            Layout::Manifests
        } else if is_json {
            Layout::OtherJson
        } else if tables::recognises(head) {
            Layout::Tables
        } else if manifests::recognises(head) {
            Layout::Manifests
        } else if exposition::recognises(head) {
            Layout::Exposition
        } else if settings::files::recognises(head) {
            Layout::Settings
        } else {
            Layout::Sheet
        }
    }
}

/// Whether a file is meant as a scenario, even if it has mistakes.
pub fn is_a_scenario(name: &str, text: &str) -> bool {
    const TABLES: [&str; 3] = ["[topic.", "[producer.", "[group."];
    let begins_one = |line: &str| {
        let key = line.split_once('=').map(|(key, _)| key.trim());
        key == Some("duration") || TABLES.iter().any(|table| line.starts_with(table))
    };
    name.ends_with(".toml") || paste::head(text).lines().map(str::trim_start).any(begins_one)
}

/// Whether a file has no tool's layout, and so is read as a CSV time series.
pub fn is_a_sheet(text: &str) -> bool {
    matches!(Layout::of(&paste::cleaned(text)), Layout::Sheet)
}

pub fn read(name: &str, text: &str, given: &Given, observed: &mut Observed) -> Result<(), Problem> {
    if text.trim().is_empty() {
        return Err(Problem::new(
            "the file is empty",
            "check that the command that made it worked",
        ));
    }
    if is_a_scenario(name, text) {
        let fix = "give a scenario alone to `lagsim run` or `lagsim advise`, or compare it with new snapshots by `lagsim verify`";
        return Err(Problem::new("this is a scenario, and not a tool's output", fix));
    }
    match Layout::of(text) {
        Layout::Recording => recording::read(text, observed),
        Layout::Prometheus => prometheus::read(text, given, observed),
        Layout::Burrow => burrow::read(text, observed),
        Layout::Manifests => manifests::read(text, given, observed),
        Layout::OtherJson => Err(unknown::refusal(paste::head(text))),
        Layout::Tables => read_tables(name, text, given, observed),
        Layout::Exposition => exposition::read(text, given, observed),
        Layout::Settings => settings::files::read(text, given, observed),
        Layout::Sheet => csv::read(text, given, observed),
    }
}

/// Settings and manifests may be pasted above, between or under the tables.
/// Each such block is read as a file.
fn read_tables(
    name: &str,
    text: &str,
    given: &Given,
    observed: &mut Observed,
) -> Result<(), Problem> {
    let mut lines = Vec::new();
    let mut blocks: Vec<String> = Vec::new();
    let mut is_in_a_block = false;
    for (number, line) in paste::lines(text) {
        if is_in_a_block {
            is_in_a_block = !tables::begins_at(&line);
        } else if settings::files::begins_at(&line) || manifests::begins_at(&line) {
            is_in_a_block = true;
            // Leading empty lines make an error's line number count from the top of the whole file.
            blocks.push("\n".repeat(number - 1));
        }
        match blocks.last_mut().filter(|_| is_in_a_block) {
            Some(block) => block.extend([&line, "\n"]),
            None => lines.push((number, line)),
        }
    }
    let unused = tables::read(&lines, given, observed)?;
    report(name, &unused, observed);
    blocks.iter().try_for_each(|block| match manifests::recognises(block) {
        true => manifests::read(block, given, observed),
        false => settings::files::read(block, given, observed),
    })
}

/// Tells the user which lines were not used, by number alone, since a line may hold a secret. A line with a
/// digit could affect the answer, so it gets a caveat. Other lines get a note.
fn report(name: &str, unused: &[&(usize, String)], observed: &mut Observed) {
    let (figures, words): (Vec<&(usize, String)>, Vec<_>) =
        unused.iter().partition(|line| line.1.contains(|letter: char| letter.is_ascii_digit()));
    let sentence = |lines: Vec<&(usize, String)>| {
        let numbers: Vec<_> = lines.iter().map(|line| line.0).collect();
        let name = name.rsplit(['/', '\\']).next().unwrap_or(name);
        let lines = show::numbered("line", &numbers);
        (!numbers.is_empty()).then(|| format!("lagsim does not use {lines} of {name}."))
    };
    sentence(figures).into_iter().for_each(|caveat| observed.caveats.add(caveat));
    observed.notes.extend(sentence(words));
}
