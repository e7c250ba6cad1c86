//! Cases for `advise`, `import`, `status`, `verify`, `fit` and `plan`, whose comments state the answer. `#>` begins a command, `#=` is a
//! claim on its JSON, and `#?` has words with which a refusal is right too.

use std::path::Path;

use serde_json::Value;

use crate::advice_holds::{advised, meets_its_goals};
use crate::help::{Desk, files_in, project};

/// A key may hold dots, and `*` is the first key.
fn look_up<'a>(value: &'a Value, parts: &[&str]) -> Option<&'a Value> {
    let Some(first) = parts.first() else { return Some(value) };
    match value {
        Value::Array(items) => look_up(items.get(first.parse::<usize>().ok()?)?, &parts[1..]),
        Value::Object(table) if *first == "*" => look_up(table.values().next()?, &parts[1..]),
        _ => (1..=parts.len())
            .find_map(|length| look_up(value.get(parts[..length].join("."))?, &parts[length..])),
    }
}

fn mentions(text: &str, words: &str) -> bool {
    words.split('|').any(|word| text.to_lowercase().contains(&word.to_lowercase()))
}

/// `has A|B`, `lacks A|B`, `is JSON`, `null`, `LOW..HIGH` or `VALUE PERCENT`.
fn agrees(found: &Value, wanted: &str) -> bool {
    let (verb, rest) = wanted.split_once(' ').unwrap_or((wanted, ""));
    let number = |text: &str| text.trim_end_matches('%').parse::<f64>().unwrap_or(0.0);
    match (verb, verb.split_once(".."), found.as_f64()) {
        ("has" | "lacks", ..) => mentions(&found.to_string(), rest) == (verb == "has"),
        ("is", ..) => *found == serde_json::from_str::<Value>(rest).unwrap(),
        ("null", ..) => found.is_null(),
        (_, Some((low, high)), Some(found)) => (number(low)..=number(high)).contains(&found),
        (_, _, found) => found.is_some_and(|found| {
            (found - number(verb)).abs() <= number(verb) * number(rest) / 100.0
        }),
    }
}

pub fn holds(result: &Value, claim: &str) -> bool {
    let (path, wanted) = claim.split_once(' ').unwrap();
    let holds_in = |root: &Value, path: &str| {
        look_up(root, &path.split('.').collect::<Vec<_>>())
            .is_some_and(|found| agrees(found, wanted))
    };
    match path.strip_prefix("each.") {
        Some(path) => result["each"].as_array().unwrap().iter().all(|run| holds_in(run, path)),
        None => holds_in(result, path),
    }
}

/// The command's JSON, or its refusal.
fn result_of(line: &str, desk: &Desk) -> Result<Value, String> {
    let json = |line: &str| {
        let done = desk.lagsim(&format!("{line} --json"));
        let mut result = serde_json::from_str::<Value>(&done.out).unwrap();
        result["exit"] = done.code.into();
        result
    };
    let (command, rest) = line.split_once(' ').unwrap_or((line, ""));
    Ok(match command {
        "advise" => {
            let names_its_files =
                rest.split(' ').next().is_some_and(|first| !first.is_empty() && desk.has(first));
            let mut advice =
                advised(desk, &format!("{} {rest}", if names_its_files { "" } else { "s.toml" }));
            if let Some(mut first) = advice["each"].get(0).cloned() {
                first["exit"] = u8::from(!meets_its_goals(&first)).into();
                advice["followed"] = first;
            }
            advice
        }
        "import" => {
            let done = desk.lagsim(line);
            let text = Some(&done.out).filter(|_| done.code == 0).ok_or(done.err)?;
            desk.write("imported.toml", text);
            let report = crate::help::run(text, &[]);
            let mut run = crate::help::summary(&report);
            run["exit"] = u8::from(!report.passed()).into();
            run["settings"] = json("check imported.toml");
            run
        }
        "status" => json(line),
        "sweep" | "fit" | "plan" | "verify" => json(&format!("{command} s.toml {rest}")),
        _ => json(&format!("run s.toml {line}")),
    })
}

fn hold(file: &Path, desk: &Desk) {
    let text = std::fs::read_to_string(file).unwrap();
    desk.write("s.toml", &text);
    for part in
        format!("\n{text}").split("\n#>").filter(|part| part.contains("#=") || part.contains("#?"))
    {
        let line = part.lines().next().unwrap().trim();
        let marked =
            |mark: &'static str| part.lines().filter_map(move |line| line.strip_prefix(mark));
        match result_of(line, desk) {
            Err(refusal) => {
                assert!(marked("#? ").any(|words| mentions(&refusal, words)), "{line}: {refusal}")
            }
            Ok(result) => {
                assert!(marked("#= ").count() > 0, "{line} is not refused");
                for claim in marked("#= ") {
                    assert!(
                        claim.split(" or ").any(|claim| holds(&result, claim)),
                        "{}, {line}: {claim}",
                        file.display()
                    );
                }
            }
        }
    }
}

/// A desk with all the files of the import cases.
pub fn with_import_cases() -> Desk {
    with_cases("imports")
}

/// A desk with all the files of one folder of cases.
pub fn with_cases(folder: &str) -> Desk {
    let desk = Desk::with(&[]);
    for file in files_in(&project().join("tests/cases").join(folder)) {
        desk.write(file.file_name().unwrap().to_str().unwrap(), std::fs::read(&file).unwrap());
    }
    desk
}

#[test]
#[ignore = "long, so left to .ci/run"]
fn incidents_get_their_cause_and_their_cure() {
    files_in(&project().join("tests/cases/advice"))
        .iter()
        .for_each(|file| hold(file, &Desk::with(&[])));
}

#[test]
fn no_remedy_acts_before_its_time_and_every_group_gets_one() {
    files_in(&project().join("tests/cases/changes"))
        .iter()
        .for_each(|file| hold(file, &Desk::with(&[])));
}

#[test]
fn reviews_get_the_answers_that_arithmetic_gives() {
    files_in(&project().join("tests/cases/review"))
        .iter()
        .for_each(|file| hold(file, &Desk::with(&[])));
}

#[test]
fn no_failing_pipeline_passes_and_no_sound_one_fails() {
    files_in(&project().join("tests/cases/verdicts"))
        .iter()
        .for_each(|file| hold(file, &Desk::with(&[])));
}

#[test]
fn files_are_read_rightly_or_refused_with_the_cause() {
    let desk = with_import_cases();
    for name in ["incidents.case", "metrics.case", "settings.case", "tables.case"] {
        hold(&project().join("tests/cases/imports").join(name), &desk);
    }
}

#[test]
fn a_fit_finds_the_values_that_a_history_was_made_with() {
    hold(&project().join("tests/cases/imports/fit.toml"), &with_import_cases());
}

fn hold_the_folder(folder: &str) {
    let is_a_case = |file: &&std::path::PathBuf| {
        file.extension().is_some_and(|end| end == "case" || end == "toml")
    };
    files_in(&project().join("tests/cases").join(folder))
        .iter()
        .filter(is_a_case)
        .for_each(|file| hold(file, &with_cases(folder)));
}

#[test]
fn snapshots_show_their_cause_to_status_import_and_verify() {
    hold_the_folder("sources");
}

#[test]
#[ignore = "long, so left to .ci/run"]
fn the_first_playbook_is_safe_and_can_be_typed() {
    hold_the_folder("playbook");
}
