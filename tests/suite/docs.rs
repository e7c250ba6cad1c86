//! The docs are held to the product. `LAGSIM_UPDATE=1` writes their generated parts again.

use serde_json::Value;

use crate::help::{Desk, keep_current, keep_section_current, project};

fn settings_tables(schema: &Value, path: &str, text: &mut String) {
    let mut inner = Vec::new();
    let heading = if path.is_empty() { "The top level".to_owned() } else { format!("`{path}`") };
    *text += &format!("## {heading}\n\n| Key | Default | Meaning |\n|---|---|---|\n");
    for (key, entry) in schema["properties"]
        .as_object()
        .unwrap()
        .iter()
        .filter(|(key, _)| !["variant", "sweep"].contains(&key.as_str()))
    {
        let (entry, here) = (
            entry["anyOf"].get(1).filter(|_| key == "event").unwrap_or(entry),
            format!("{path}.{key}"),
        );
        let doc = entry["description"].as_str().unwrap();
        let (doc, mark) =
            doc.strip_suffix(" Events cannot change it.").map_or((doc, ""), |doc| (doc, " †"));
        let default = entry
            .get("default")
            .map_or(String::new(), |value| format!("`{}`", value.to_string().trim_matches('"')));
        let words = entry["enum"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|word| *word != "none" || key == "auto_offset_reset" || key == "order");
        let words: Vec<_> = words.map(|word| format!("`{}`", word.as_str().unwrap())).collect();
        let choices =
            if words.is_empty() { String::new() } else { format!(" One of {}.", words.join(", ")) };
        *text += &format!("| `{key}`{mark} | {default} | {doc}{choices} |\n");
        inner.extend(entry.get("properties").map(|_| (entry, here.clone())));
        inner.extend(
            entry["additionalProperties"]
                .get("properties")
                .map(|_| (&entry["additionalProperties"], here + ".NAME")),
        );
    }
    *text += "\n";
    inner
        .into_iter()
        .for_each(|(table, path)| settings_tables(table, path.trim_start_matches('.'), text));
}

#[test]
fn the_reference_lists_every_setting_and_result() {
    let (desk, mut tables) = (Desk::with(&[]), String::new());
    settings_tables(&desk.json("schema"), "", &mut tables);
    keep_section_current("docs/settings.md", "settings", &tables);

    let reference = std::fs::read_to_string(project().join("docs/reference.md")).unwrap();
    let summary = desk.json("run black-friday --json");
    for scope in
        ["group", "work", "producer", "topic", "downstream", "event", "slo", "broker", "cost"]
    {
        let named = summary[scope].as_object().unwrap();
        let (results, letter) = match scope {
            "broker" | "cost" => (named, String::new()),
            _ => (
                named.values().next().unwrap().as_object().unwrap(),
                scope.replace("work", "g")[..1].to_uppercase() + ".",
            ),
        };
        for name in results.keys() {
            let path = format!("`{scope}.{letter}{name}");
            assert!(
                reference.contains(&format!("{path}`")) || reference.contains(&format!("{path}.")),
                "{path}` is not in the reference"
            );
        }
    }
}

/// Blocks marked `sh` are run, and those marked `toml` are checked. Those marked `bash` need other tools.
#[test]
#[ignore = "long, so left to .ci/run"]
fn commands_and_scenarios_in_the_docs_work() {
    let pages = project().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut tried = 0;
    for page in pages.chain([project().join("README.md")]) {
        let (text, desk) = (std::fs::read_to_string(&page).unwrap(), Desk::with(&[]));
        for (language, block) in
            text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
        {
            if language == "toml" {
                lagsim::Scenario::parse(block)
                    .unwrap_or_else(|error| panic!("{}: {error}", page.display()));
            }
            for line in block.lines().filter(|_| language == "sh") {
                let Some(line) =
                    line.strip_prefix("lagsim ").or(line.strip_prefix("cargo run --release -- "))
                else {
                    continue;
                };
                let line = line.replace("tests/", &format!("'{}'/tests/", project().display()));
                // A `>` in quotes is part of a condition.
                match line.rsplit_once(" > ").filter(|(_, file)| !file.contains('\'')) {
                    Some((command, file)) => desk.write(file, desk.ok(command)),
                    None => drop(desk.ok(&line)),
                }
                tried += 1;
            }
        }
    }
    assert!(tried >= 15);
}

#[test]
fn the_gallery_and_the_readmes_output_are_current() {
    let desk = Desk::with(&[]);
    for (name, command) in [("burst-67k", "run"), ("drain-strategies", "compare")] {
        let printed = desk.ok(&format!("{command} {name} --out o"));
        keep_current(&format!("output/gallery/{name}.svg"), &desk.read("o/lag.svg"));
        let paragraphs: Vec<_> = printed
            .split("\n\n")
            .skip(1)
            .filter(|part| !part.contains("producer  "))
            .take(if command == "run" { 3 } else { 2 })
            .collect();
        keep_section_current(
            "README.md",
            name,
            &format!("```text\n{}\n```\n", paragraphs.join("\n\n")),
        );
    }
}

#[test]
fn the_readmes_advice_is_current() {
    let desk = Desk::with(&[]);
    let sample = project().join("tests/samples/kafka-describe-repeated-with-date.txt");
    let printed = desk.ok(&format!("advise '{}'", sample.display()));
    let paragraphs: Vec<_> =
        printed.split("\n\n").skip(1).take_while(|part| !part.starts_with("Summary")).collect();
    keep_section_current(
        "README.md",
        "advice",
        &format!("```text\n{}\n```\n", paragraphs.join("\n\n")),
    );
}

#[test]
fn the_incident_pages_output_is_current() {
    let desk = crate::command_cases::with_cases("sources");
    for (mark, line) in [
        ("status", "status five-groups.txt"),
        ("verify", "verify verify.toml --variant more-pods after-bad.txt"),
    ] {
        keep_section_current(
            "docs/incident.md",
            mark,
            &format!("```text\n$ lagsim {line}\n{}```\n", desk.lagsim(line).out),
        );
    }
}

#[test]
fn the_readmes_figures_are_those_of_the_docs() {
    let [readme, validation, performance] =
        ["README.md", "docs/validation.md", "docs/performance.md"]
            .map(|page| std::fs::read_to_string(project().join(page)).unwrap());
    let median = validation.lines().find_map(|line| line.strip_prefix("The median of the "));
    let (experiments, median) = median.unwrap().split_once(" mean errors is ").unwrap();
    // The first number in each row of performance.md that begins with `start`.
    let figures = |start: &'static str| {
        let rows = performance.lines().filter(move |row| row.starts_with(start));
        rows.filter_map(|row| row.split('|').find_map(|cell| cell.trim().parse::<f64>().ok()))
    };
    let millions = |start| (1e3 / figures(start).next().unwrap()).round();
    let slowest = figures("| `incident-").reduce(f64::max).unwrap().ceil();
    for words in [
        format!("median of {} over {experiments} experiments", median.trim_end_matches('.')),
        format!("{}M messages a second", millions("| `several-partitions`")),
        format!("{}M with a database call", millions("| `shared-database`")),
        format!("real size within {slowest} s"),
    ] {
        assert!(readme.contains(&words), "the README should say: {words}");
    }
}

#[test]
fn each_link_between_pages_leads_to_a_page_and_a_heading() {
    let pages = project().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
    };
    for page in pages.chain([project().join("README.md")]) {
        let text = std::fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.starts_with("http")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = || {
                let text = std::fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            assert!(
                target.exists() && (heading.is_empty() || has_heading()),
                "{}: {link}",
                page.display()
            );
        }
    }
}
