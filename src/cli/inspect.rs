//! The commands that simulate nothing.

use std::io::Write;

use clap::CommandFactory;

use super::terminal::{Verdict, print, tell};
use super::{args, folder};
use crate::error::Problem;
use crate::render::table::wrapped;
use crate::scenario::{BASELINE, Document, Scenario, builtin, schema};
use crate::sweep::{Request, Sweep};
use crate::text::shell_word;
use crate::units::show;

pub fn check(args: &args::Check) -> Verdict {
    let scenario = args.choice.scenario()?;
    if !scenario.document.vary.is_empty() {
        let request = Request {
            sets: &args.choice.changes.set,
            vary: &[],
            variants: &[],
            seeds: None,
            cases: None,
        };
        Sweep::new(&scenario.document, &request)?;
    }
    if args.json {
        print(format!("{:#}\n", scenario.to_json()))?;
    } else {
        let settings = &scenario.settings;
        let counts = [
            (settings.topic.len(), "topic"),
            (settings.producer.len(), "producer"),
            (settings.group.len(), "group"),
            (settings.event.len(), "event"),
            (scenario.document.variants().len() - 1, "variant"),
        ];
        print(format!(
            "{} is valid: {}\n",
            scenario.document.file,
            counts.map(|(count, noun)| show::counted(count as f64, noun)).join(", ")
        ))?;
    }
    Ok(true)
}

pub fn list() -> Verdict {
    let mut text = String::new();
    for name in builtin::names() {
        let document = Document::parse(builtin::find(name).unwrap_or_default(), name, "".as_ref())?;
        text += &format!("{name:<21}{}\n", Scenario::of(&document, BASELINE, Vec::new())?.title());
        text += &wrapped(
            &format!("variants: {}", document.variants()[1..].join(", ")),
            &" ".repeat(23),
        );
    }
    print(text + "\nRun one with `lagsim run NAME`, or copy it with `lagsim new mine.toml --from NAME`.\n").map(|()| true)
}

pub fn new(args: &args::New) -> Verdict {
    let text = match &args.from {
        None => include_str!("starter.toml"),
        Some(name) => builtin::find(name).ok_or_else(|| {
            Problem::unknown("built-in scenario", name, &builtin::names()).at("--from")
        })?,
    };
    let Some(path) = &args.file else { return print(text).map(|()| true) };
    if path.symlink_metadata().is_ok() {
        return Err(Problem::new(
            "the file exists, and will not be replaced",
            "choose another name",
        )
        .at(path.display()));
    }
    std::fs::File::create_new(path)
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .map_err(|error| folder::unwritable(path, &error))?;
    tell(&format!("Edit the file, then: lagsim run {}", shell_word(&path.to_string_lossy())));
    Ok(true)
}

pub fn schema() -> Verdict {
    print(format!("{:#}\n", schema::schema())).map(|()| true)
}

pub fn completions(shell: clap_complete::Shell) -> Verdict {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut args::Cli::command(), "lagsim", &mut script);
    print(script).map(|()| true)
}
