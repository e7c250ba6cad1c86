//! What each release offered keeps working, and the files that it wrote keep opening.
//!
//! A release's folder in `tests/stored` holds its new scenarios, some command lines with their exit
//! status, and `offered.txt`: each flag, setting, default, file, column and JSON path that its docs
//! showed. `written/` holds files that the release wrote, and how it read the scenarios among them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use lagsim::{Error, Report, Scenario};
use serde_json::Value;

use crate::help::{Desk, files_in, project};
use crate::shipped::meets_its_expectations;

fn releases() -> Vec<PathBuf> {
    let mut folders = files_in(&project().join("tests/stored"));
    folders.retain(|folder| name_of(folder).starts_with("release-"));
    assert!(!folders.is_empty());
    folders
}

fn name_of(path: &Path) -> &str {
    path.file_name().unwrap().to_str().unwrap()
}

/// Each command, and each of its flags.
fn flags(desk: &Desk) -> Vec<String> {
    let help = desk.ok("--help");
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands = listed.map_while(|line| line.split_whitespace().next());
    let mut found = Vec::new();
    for command in commands.filter(|command| *command != "help") {
        let help = desk.ok(&format!("help {command}"));
        for line in help.lines() {
            let words = line.split_whitespace().take_while(|word| word.starts_with('-'));
            found.extend(words.map(|flag| format!("{command} {}", flag.trim_end_matches(','))));
        }
    }
    found
}

/// Each setting's path, with its default and the words that it takes.
fn settings(schema: &Value, path: &str, found: &mut Vec<String>) {
    found.push(format!("setting {path}"));
    found.extend(schema.get("default").map(|default| format!("setting {path} is {default}")));
    for word in schema["enum"].as_array().into_iter().flatten() {
        found.push(format!("setting {path} takes {word}"));
    }
    for (key, inner) in schema["properties"].as_object().into_iter().flatten() {
        // A variant repeats the whole schema.
        if key != "variant" {
            settings(inner, format!("{path}.{key}").trim_start_matches('.'), found);
        }
    }
    if schema["additionalProperties"].is_object() {
        settings(&schema["additionalProperties"], &format!("{path}.NAME"), found);
    }
    for form in schema["anyOf"].as_array().into_iter().flatten().chain(schema.get("items")) {
        settings(form, path, found);
    }
}

fn json_paths(value: &Value, path: &str, found: &mut Vec<String>) {
    found.push(path.to_owned());
    for (key, inner) in value.as_object().into_iter().flatten() {
        json_paths(inner, &format!("{path}.{key}"), found);
    }
    for item in value.as_array().into_iter().flatten() {
        json_paths(item, &format!("{path}[]"), found);
    }
}

/// Each file below `folder`, with its columns or JSON paths.
fn written(desk: &Desk, folder: &Path, found: &mut Vec<String>) {
    for path in files_in(folder) {
        if path.is_dir() {
            written(desk, &path, found);
            continue;
        }
        let name = path.strip_prefix(desk.0.path()).unwrap().to_str().unwrap().replace('\\', "/");
        let text = desk.read(&name);
        let own = format!("{} ", name_of(&path));
        found.push(format!("file {name}"));
        match path.extension().and_then(|ending| ending.to_str()) {
            Some("csv") => {
                let columns = text.lines().next().unwrap().split(',');
                found.extend(columns.map(|column| format!("{own}column {column}")));
            }
            Some("json" | "jsonl") => {
                for value in serde_json::Deserializer::from_str(&text).into_iter() {
                    json_paths(&value.unwrap(), &own, found);
                }
            }
            _ => {}
        }
    }
}

/// Runs a release's command lines, and returns all that this build offers them.
fn offered(release: &Path) -> BTreeSet<String> {
    let desk = Desk::with(&[]);
    for input in files_in(&release.join("inputs")) {
        desk.write(name_of(&input), std::fs::read(&input).unwrap());
    }
    let mut found = flags(&desk);
    settings(&desk.json("schema"), "", &mut found);
    for line in std::fs::read_to_string(release.join("commands.txt")).unwrap().lines() {
        let (status, command) = line.split_once(' ').unwrap();
        let done = desk.lagsim(command);
        assert_eq!(done.code.to_string(), status, "lagsim {command}\n{}{}", done.out, done.err);
        if let Ok(printed) = serde_json::from_str(&done.out) {
            let verb = command.split(' ').next().unwrap();
            json_paths(&printed, &format!("{verb} prints "), &mut found);
        }
    }
    written(&desk, desk.0.path(), &mut found);
    found.iter().map(|line| line.trim_end().to_owned()).collect()
}

/// Keeps the flags, which `lagsim help` shows, and each line whose last name is in the docs as code.
fn shown_in_the_docs(offered: &BTreeSet<String>) -> String {
    let pages = files_in(&project().join("docs")).into_iter().chain([project().join("README.md")]);
    let docs: String = pages.map(|page| std::fs::read_to_string(page).unwrap()).collect();
    let parts_names = |letter: char| !letter.is_alphanumeric() && !"_-".contains(letter);
    let code = docs.split('`').skip(1).step_by(2);
    let shown: BTreeSet<_> = code.flat_map(|code| code.split(parts_names)).collect();
    let is_shown = |line: &&String| {
        let path = line.split(" is ").next().unwrap();
        let path = if line.starts_with("file ") { path.rsplit_once('.').unwrap().0 } else { path };
        let name = path.rsplit(parts_names).find(|name| !name.is_empty()).unwrap();
        name.starts_with('-') || shown.contains(name)
    };
    offered.iter().filter(is_shown).map(|line| format!("{line}\n")).collect()
}

#[test]
fn every_command_setting_result_and_file_is_still_offered() {
    for release in releases() {
        let (now, list) = (offered(&release), release.join("offered.txt"));
        let Ok(then) = std::fs::read_to_string(&list) else {
            std::fs::write(&list, shown_in_the_docs(&now)).unwrap();
            panic!("{} is pinned now; commit it", list.display());
        };
        // The search no longer lists a throttle for that scenario. The path is a result, and no name of the format.
        let is_gone =
            |line: &&str| !now.contains(*line) && !line.ends_with(".set.producer.p.limit");
        let gone: Vec<_> = then.lines().filter(is_gone).collect();
        assert!(gone.is_empty(), "{} offered {gone:#?}", release.display());
    }
}

#[test]
fn released_scenarios_still_show_what_they_expect() {
    for file in releases().iter().flat_map(|release| files_in(&release.join("scenarios"))) {
        let name = name_of(&file).trim_end_matches(".toml");
        assert!(Scenario::open(name).is_ok(), "{name} is still built in");
        // A file that has not changed is run with the shipped ones.
        let shipped = project().join("scenarios").join(name_of(&file));
        if std::fs::read(&file).unwrap() != std::fs::read(shipped).unwrap() {
            meets_its_expectations(&file);
        }
    }
}

fn written_by_0_2_0(name: &str) -> PathBuf {
    project().join("tests/stored/release-0.2.0/written").join(name)
}

/// Asserts that every value in `then` is still in `now`, which may have more.
fn assert_kept(then: &Value, now: &Value, path: &str) {
    match then.as_object() {
        Some(table) => table
            .iter()
            .for_each(|(key, then)| assert_kept(then, &now[key], &format!("{path}.{key}"))),
        None => assert_eq!(then, now, "{path}"),
    }
}

#[test]
fn scenarios_that_a_release_wrote_are_read_as_it_read_them() {
    let desk = Desk::with(&[]);
    for name in ["imported", "advice", "fitted"] {
        desk.write("s.toml", std::fs::read(written_by_0_2_0(&format!("{name}.toml"))).unwrap());
        let then = std::fs::read(written_by_0_2_0(&format!("{name}.read.json"))).unwrap();
        for (variant, then) in serde_json::from_slice::<Value>(&then).unwrap().as_object().unwrap()
        {
            let now = desk.json(&format!("check s.toml --variant {variant} --json"));
            assert_kept(then, &now, &format!("{name}, {variant}"));
        }
    }
    desk.write("s.toml", std::fs::read(written_by_0_2_0("imported.toml")).unwrap());
    let summary = desk.lagsim("run s.toml --json").out;
    assert!(summary.contains("rests on assumed values"), "{summary}");
}

#[test]
fn shards_with_cases_that_a_release_wrote_merge_to_the_same_results() {
    let desk = Desk::with(&[]);
    let [first, second] = ["shard-0", "shard-1"].map(written_by_0_2_0);
    desk.ok(&format!("merge '{}' '{}' --out m", first.display(), second.display()));
    let then = std::fs::read_to_string(written_by_0_2_0("results.csv")).unwrap();
    assert_eq!(desk.read("m/results.csv"), then);
}

#[test]
fn a_stored_run_that_passed_by_leaving_messages_out_fails_its_latency_check() {
    let desk = Desk::with(&[]);
    let runs = std::fs::read_to_string(written_by_0_2_0("hides-unfinished/runs.jsonl")).unwrap();
    assert!(
        runs.contains(r#""checks":[true,true]"#) && runs.contains(r#""hides_unfinished":true"#)
    );
    desk.write("old/runs.jsonl", runs);
    desk.ok("merge old --out m");
    desk.ok("merge m --out again");
    for folder in ["m", "again"] {
        let ranking: Value =
            serde_json::from_str(&desk.read(&format!("{folder}/ranking.json"))).unwrap();
        let row = &ranking["ranking"][0];
        assert_eq!((&row["checks_passed"], row["pass_share"].as_f64()), (&1.into(), Some(0.0)));
    }
}

#[test]
fn the_library_keeps_its_calls_and_traits() {
    type Series = Vec<(f64, f64)>;
    fn is_plain_data<T: Clone + std::fmt::Debug + Send + Sync + 'static>() {}
    fn is_error<T: std::error::Error + PartialEq>() {}
    is_plain_data::<(Scenario, Report, Error)>();
    is_error::<Error>();

    let parse: fn(&str) -> Result<Scenario, Error> = Scenario::parse;
    let open: fn(PathBuf) -> Result<Scenario, Error> = Scenario::open;
    let variant: fn(&Scenario, &str) -> Result<Scenario, Error> = Scenario::variant;
    let set: fn(&Scenario, &str, &str) -> Result<Scenario, Error> = Scenario::set;
    let simulate: fn(&Scenario) -> Result<Report, Error> = Scenario::simulate;
    let value: fn(&Report, &str) -> Result<Option<f64>, Error> = Report::value;
    let series: fn(&Report, &str) -> Result<Series, Error> = Report::series;
    let passed: fn(&Report) -> bool = Report::passed;
    let to_json: fn(&Report) -> String = Report::to_json;

    let scenario = open(releases()[0].join("inputs/all.toml")).unwrap();
    let quiet = set(&variant(&scenario, "quick").unwrap(), "producer.p.rate", "0/s").unwrap();
    let report = simulate(&quiet).unwrap();
    assert_eq!(value(&report, "group.g.processed"), Ok(Some(600.0)));
    assert_eq!(value(&report, "group.g.first_loss_at"), Ok(None));
    assert_eq!(series(&report, "group.g.lag").unwrap()[0], (0.0, 600.0));
    assert!(passed(&report) && to_json(&report).contains("\"format\": 1"));
    assert!(parse("").is_err() && value(&report, "group.g.nonsense").is_err());
}
