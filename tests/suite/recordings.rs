//! The model is held to recordings of a real Kafka broker. No Java is needed.

use std::fmt::Write;

use serde_json::Value;

use crate::help::{Desk, keep_current, keep_section_current, project, run, value};

/// What is known to be outside 5%, and the most that any of its errors may be. `docs/validation.md` has the causes.
const MISSES: &[(&str, f64)] = &[("batched", 0.10), ("retention-latest", 0.12)];
const SHOWN: [&str; 4] = ["burst", "scale-out-cooperative", "crash", "retention-latest"];

fn lab(path: &str) -> String {
    project().join("benches/kafka-lab").join(path).display().to_string()
}

fn experiments() -> Vec<String> {
    let mut names: Vec<_> = std::fs::read_dir(lab("experiments"))
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

fn totals(folder: &str, path: &str) -> f64 {
    let text = std::fs::read_to_string(format!("{folder}/totals.csv")).unwrap();
    text.lines().find_map(|line| line.strip_prefix(&format!("{path},"))?.parse().ok()).unwrap()
}

/// The napkin: lag changes by the rate in less consumers / service time, and stays above zero.
fn napkin(settings: &Value) -> Vec<f64> {
    let (number, group, producer) = (
        |json: &Value| json.as_f64().unwrap_or(0.0),
        &settings["group"]["g"],
        &settings["producer"]["p"],
    );
    let each = number(&group["service"])
        + number(&group["batch_service"]) / number(&group["max_poll_records"]);
    let event = settings["event"]
        .as_object()
        .and_then(|events| events.values().next())
        .unwrap_or(&Value::Null);
    let mut lag = number(&settings["topic"]["t"]["backlog"]);
    let step = |second: u64| {
        let scaled = event["set"]["group"]["g"]["consumers"]
            .as_f64()
            .filter(|_| second as f64 >= number(&event["at"]));
        let capacity = scaled.unwrap_or(number(&group["consumers"]))
            * number(&group["queue"]["workers"]).max(1.0)
            / each;
        let rate = if producer["stop"].as_u64().is_some_and(|stop| second >= stop) {
            0.0
        } else {
            number(&producer["rate"])
        };
        let next = (lag + rate - capacity).max(0.0);
        std::mem::replace(&mut lag, next)
    };
    (0..=settings["duration"].as_u64().unwrap()).map(step).collect()
}

/// How far a simulated figure is from the real ones: 0 within their spread, else from the nearest.
fn miss(real: &[Option<f64>], simulated: Option<f64>) -> f64 {
    let Some(simulated) = simulated else {
        return if real.contains(&None) { 0.0 } else { f64::INFINITY };
    };
    let (low, high) = (
        real.iter().flatten().copied().fold(f64::INFINITY, f64::min),
        real.iter().flatten().copied().fold(0.0, f64::max),
    );
    (simulated / simulated.max(low).min(high) - 1.0).abs()
}

fn span(values: &[Option<f64>], digits: usize) -> String {
    let known = || values.iter().flatten().copied();
    match known().reduce(f64::min).zip(known().reduce(f64::max)) {
        None => "never".to_owned(),
        Some((low, high)) if format!("{low:.digits$}") == format!("{high:.digits$}") => {
            format!("{low:.digits$}")
        }
        Some((low, high)) => format!("{low:.digits$} to {high:.digits$}"),
    }
}

#[test]
fn docs_show_how_close_the_model_is() {
    let desk = Desk::with(&[]);
    let mut lag = "| Experiment | Runs | Mean error, % | Napkin's, % | Peak: real | simulated | Drain, s: real | simulated | |\n|---|--:|--:|--:|--:|--:|--:|--:|---|\n".to_owned();
    let mut counts = "| Experiment | Duplicates: real | simulated | Lost: real | simulated | p99 latency, s: real | simulated |\n|---|--:|--:|--:|--:|--:|--:|\n".to_owned();
    let mut unexpected = Vec::new();
    for name in experiments() {
        let folder = lab(&format!("experiments/{name}"));
        let mut takes =
            vec![format!("{folder}/repeat-3"), format!("{folder}/repeat-2"), folder.clone()];
        takes.retain(|take| std::path::Path::new(take).exists());
        let runs: Vec<_> = takes
            .iter()
            .map(|take| {
                desk.json(&format!(
                    "run '{folder}/scenario.toml' --observed '{take}/observed.csv' --json --out o"
                ))
            })
            .collect();
        if SHOWN.contains(&name.as_str()) {
            keep_current(&format!("output/gallery/real-{name}.svg"), &desk.read("o/observed.svg"));
        }
        let all = |pointer: &str, factor: f64| {
            runs.iter()
                .map(|run| run.pointer(pointer).unwrap().as_f64().map(|value| value * factor))
                .collect::<Vec<_>>()
        };
        let guess = napkin(&desk.json(&format!("check '{folder}/scenario.toml' --json")));
        let napkin_error = |take: &String| {
            let text = std::fs::read_to_string(format!("{take}/observed.csv")).unwrap();
            let real: Vec<f64> = text
                .lines()
                .skip(1)
                .map(|line| line.split(',').nth(1).unwrap().parse().unwrap())
                .collect();
            Some(
                real.iter().zip(&guess).map(|(a, b)| (a - b).abs()).sum::<f64>()
                    / real.len() as f64
                    / real.iter().copied().fold(0.0, f64::max)
                    * 100.0,
            )
        };
        let [peaks, own_peak, drains, own_drain] =
            ["peak/measured", "peak/simulated", "drained_at/measured", "drained_at/simulated"]
                .map(|path| all(&format!("/observed/{path}"), 1.0));
        let error = all("/observed/error", 1.0).iter().flatten().sum::<f64>() / runs.len() as f64;
        let worst = error.max(miss(&peaks, own_peak[0])).max(miss(&drains, own_drain[0]));
        let allowed =
            MISSES.iter().find(|entry| entry.0 == name).map_or(0.0..=0.05, |entry| 0.05..=entry.1);
        unexpected.extend((!allowed.contains(&worst)).then(|| format!("{name}: {worst}")));
        let errors = [all("/observed/error", 100.0), takes.iter().map(napkin_error).collect()]
            .map(|values| span(&values, 1))
            .join(" | ");
        let figures =
            [peaks, own_peak, drains, own_drain].map(|values| span(&values, 0)).join(" | ");
        writeln!(
            lag,
            "| {name} | {} | {errors} | {figures} | {} |",
            runs.len(),
            if worst > 0.05 { "**miss**" } else { "" }
        )
        .unwrap();
        let pair = |(path, digits): (&str, usize)| {
            let real: Vec<_> =
                takes.iter().map(|take| Some(totals(take, &format!("group.g.{path}")))).collect();
            format!(
                "{} | {}",
                span(&real, digits),
                span(&all(&format!("/group/g/{}", path.replace('.', "/")), 1.0), digits)
            )
        };
        writeln!(
            counts,
            "| {name} | {} |",
            [("duplicates", 0), ("lost", 0), ("latency.p99", 1)].map(pair).join(" | ")
        )
        .unwrap();
    }
    keep_section_current("docs/validation.md", "lag", &lag);
    keep_section_current("docs/validation.md", "counts", &counts);
    assert!(experiments().len() >= 10 && unexpected.is_empty(), "{unexpected:?}");
}

#[test]
fn every_experiment_pays_the_one_measured_overhead() {
    let measured = 60.0 / totals(&lab("calibration"), "group.g.processed") - 0.050;
    for name in experiments() {
        let text =
            std::fs::read_to_string(lab(&format!("experiments/{name}/scenario.toml"))).unwrap();
        assert!(
            text.contains(&format!("poll_time = \"{:.1}ms\"", measured * 1e3)),
            "{name}: {measured}"
        );
    }
}

#[test]
fn real_describe_output_predicts_the_rest_of_its_run() {
    let (desk, folder) = (Desk::with(&[]), lab("experiments/burst"));
    let report = run(&desk.ok(&format!("import '{folder}/describe.txt'")), &[]);
    // The last capture was at 36 s.
    let observed = std::fs::read_to_string(format!("{folder}/observed.csv")).unwrap();
    let real =
        observed.lines().skip(37).position(|line| line.split(',').nth(1) == Some("0")).unwrap()
            as f64;
    let predicted = value(&report, "group.g.drained_at");
    keep_section_current(
        "docs/validation.md",
        "prediction",
        &format!(
            "The imported scenario drains in {predicted:.0} s, and the real group drained {real} s after the last capture.\n"
        ),
    );
    assert!((predicted / real - 1.0).abs() < 0.1, "{predicted} against {real}");
}
