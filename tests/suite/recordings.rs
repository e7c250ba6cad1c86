//! The model is held to recordings of a real Kafka broker. No Java is needed.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use lagsim::{Report, Scenario};
use serde_json::Value;

use crate::help::{Desk, files_in, keep_current, keep_section_current, project, run, value};

/// A mean error above this, and above the difference between the real runs, is a miss.
const GOAL: f64 = 0.03;
/// The known misses, and the most that each may be. `docs/validation.md` has the causes.
const MISSES: &[(&str, f64)] = &[
    ("ordered-keys", 0.055),
    ("unaligned/autocommit-crash", 0.075),
    ("unaligned/librdkafka-burst", 0.035),
    ("unaligned/librdkafka-crash", 0.045),
    ("unaligned/size-retention", 0.045),
    ("unaligned/slow-pod-scale-out", 0.055),
];
/// A simulated result may lie outside the range of the real runs by this share of the greater real value, or by this much.
const TOLERANCES: [(&str, f64, f64); 4] = [
    ("group.g.duplicates", 0.1, 10.0),
    ("group.g.lost", 0.03, 0.0),
    ("producer.p.failed", 0.03, 0.0),
    ("group.g.latency.p99", 0.05, 0.5),
];
/// The results that are known to miss that tolerance, and the most that each may be off. `docs/validation.md` has the causes.
const COUNT_MISSES: &[(&str, &str, f64)] = &[
    ("below-min-isr", "producer.p.failed", 140.0),
    ("broker-hang", "group.g.latency.p99", 11.0),
    ("ordered-keys", "group.g.latency.p99", 4.5),
    ("unaligned/ordered-partitions", "group.g.latency.p99", 2.2),
    ("unaligned/size-retention", "group.g.lost", 1_000.0),
    ("unaligned/size-retention", "group.g.latency.p99", 4.5),
];
const SHOWN: [&str; 4] = ["slow-pod", "scale-out-cooperative", "crash", "quota"];

fn lab(path: &str) -> PathBuf {
    project().join("benches/kafka-lab").join(path)
}

fn total(recording: &Path, path: &str) -> Option<f64> {
    let text = std::fs::read_to_string(recording.join("totals.csv")).unwrap();
    text.lines().find_map(|line| line.strip_prefix(&format!("{path},"))?.parse().ok())
}

fn real_lag(recording: &Path) -> Vec<f64> {
    let text = std::fs::read_to_string(recording.join("observed.csv")).unwrap();
    text.lines().skip(1).map(|line| line.split(',').nth(1).unwrap().parse().unwrap()).collect()
}

/// The mean absolute difference, as a share of the real peak.
fn error(real: &[f64], other: &[f64]) -> f64 {
    let sum: f64 = real.iter().zip(other).map(|(a, b)| (a - b).abs()).sum();
    sum / real.len() as f64 / real.iter().copied().fold(0.0, f64::max)
}

fn percent(shares: impl IntoIterator<Item = f64>) -> String {
    span(&shares.into_iter().map(|share| Some(share * 100.0)).collect::<Vec<_>>(), 1)
}

/// One scenario, and its real runs.
struct Experiment {
    name: String,
    file: PathBuf,
    recordings: Vec<PathBuf>,
    lags: Vec<Vec<f64>>,
}

impl Experiment {
    fn all_in(folder: &str) -> Vec<Experiment> {
        files_in(&lab(folder)).iter().map(|folder| Experiment::at(folder)).collect()
    }

    fn at(folder: &Path) -> Experiment {
        let recordings: Vec<_> =
            files_in(folder).into_iter().filter(|path| path.is_dir()).collect();
        assert!(recordings.len() >= 2, "{} has been repeated", folder.display());
        Experiment {
            name: folder.file_name().unwrap().to_str().unwrap().to_owned(),
            file: folder.join("scenario.toml"),
            lags: recordings.iter().map(|recording| real_lag(recording)).collect(),
            recordings,
        }
    }

    /// The mean error against each real run.
    fn errors(&self, lag: &[f64]) -> Vec<f64> {
        self.lags.iter().map(|real| error(real, lag)).collect()
    }

    fn errors_of(&self, scenario: &Scenario) -> Vec<f64> {
        let rows = scenario.simulate().unwrap().series("group.g.lag").unwrap();
        self.errors(&rows.iter().map(|row| row.1).collect::<Vec<_>>())
    }

    /// The real and the simulated range of each result that has a tolerance, as the cells of a table.
    fn judge_counts(&self, reports: &[Report], key: &str, unexpected: &mut Vec<String>) -> String {
        let cells = TOLERANCES.map(|(path, share, least)| {
            let real: Vec<_> =
                self.recordings.iter().map(|recording| total(recording, path)).collect();
            // The lab times a message from its send, so a wait in the producer counts. With no producer, no send fails.
            let simulated: Vec<_> = reports
                .iter()
                .map(|report| {
                    report
                        .value(&path.replace("latency", "end_to_end"))
                        .unwrap_or_default()
                        .or(Some(0.0))
                })
                .collect();
            // Some recordings have no count of failed sends, and no latency of a librdkafka consumer.
            if real.contains(&None) {
                return "- | -".to_owned();
            }
            let range = |values: &[Option<f64>]| {
                values
                    .iter()
                    .flatten()
                    .fold((f64::MAX, 0.0), |(low, high), &one| (one.min(low), one.max(high)))
            };
            let ((real_low, real_high), (low, high)) = (range(&real), range(&simulated));
            let (gap, goal) =
                ((low - real_high).max(real_low - high).max(0.0), least.max(share * real_high));
            let known = COUNT_MISSES.iter().find(|miss| (miss.0, miss.1) == (key, path));
            if !known.map_or(0.0..=goal, |miss| goal..=miss.2).contains(&gap) {
                unexpected.push(format!("{key}: {path} is off by {gap}"));
            }
            let digits = usize::from(path.contains("latency"));
            let mark = if gap > goal { " **miss**" } else { "" };
            format!("{} | {}{mark}", span(&real, digits), span(&simulated, digits))
        });
        format!("| {key} | {} |\n", cells.join(" | "))
    }

    fn between_runs(&self) -> f64 {
        error(&self.lags[0], &self.lags[1])
    }

    /// The mean error, and its mark in a table. A miss must be a known one, and a known one still a miss.
    fn judge(
        &self,
        errors: &[f64],
        key: &str,
        unexpected: &mut Vec<String>,
    ) -> (f64, &'static str) {
        let mean = errors.iter().sum::<f64>() / errors.len() as f64;
        let goal = GOAL.max(self.between_runs());
        let allowed =
            MISSES.iter().find(|miss| miss.0 == key).map_or(0.0..=goal, |miss| goal..=miss.1);
        if !allowed.contains(&mean) {
            unexpected.push(format!("{key}: {mean}"));
        }
        (mean, if mean > goal { "**miss**" } else { "" })
    }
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
    let topics = settings["topic"].as_object().unwrap().values();
    let mut lag: f64 = topics.map(|topic| number(&topic["backlog"])).sum();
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
    let mut lag = "| Experiment | Mean error, % | Between real runs, % | Napkin's, % | Peak: real | simulated | Drain, s: real | simulated | |\n|---|--:|--:|--:|--:|--:|--:|--:|---|\n".to_owned();
    let mut unexpected = Vec::new();
    let mut means = Vec::new();
    for experiment in Experiment::all_in("experiments") {
        let Experiment { name, file, recordings, .. } = &experiment;
        let file = file.display();
        let compared = |recording: &PathBuf| {
            desk.json(&format!(
                "run '{file}' --observed '{}/observed.csv' --json --out o",
                recording.display()
            ))
        };
        let runs: Vec<_> = recordings.iter().rev().map(compared).collect();
        if SHOWN.contains(&name.as_str()) {
            keep_current(&format!("output/gallery/real-{name}.svg"), &desk.read("o/observed.svg"));
        }
        let all = |pointer: &str| {
            runs.iter().map(|run| run.pointer(pointer).unwrap().as_f64()).collect::<Vec<_>>()
        };
        let errors: Vec<_> = all("/observed/error").into_iter().flatten().collect();
        let (mean, mark) = experiment.judge(&errors, name, &mut unexpected);
        means.push(mean);
        let guess = napkin(&desk.json(&format!("check '{file}' --json")));
        let errors = [
            percent(errors),
            percent([experiment.between_runs()]),
            percent(experiment.errors(&guess)),
        ]
        .join(" | ");
        let figures =
            ["peak/measured", "peak/simulated", "drained_at/measured", "drained_at/simulated"]
                .map(|path| span(&all(&format!("/observed/{path}")), 0));
        writeln!(lag, "| {name} | {errors} | {} | {mark} |", figures.join(" | ")).unwrap();
    }
    means.sort_by(f64::total_cmp);
    let median = (means[(means.len() - 1) / 2] + means[means.len() / 2]) / 2.0;
    writeln!(lag, "\nThe median of the {} mean errors is {}%.", means.len(), percent([median]))
        .unwrap();
    keep_section_current("docs/validation.md", "lag", &lag);
    let readme = std::fs::read_to_string(project().join("README.md")).unwrap();
    let headline = format!("a median of {}% over {} experiments", percent([median]), means.len());
    assert!(readme.contains(&headline), "the README must say: {headline}");
    assert!(
        means.len() >= 35 && median < 0.02 && unexpected.is_empty(),
        "{median}, {unexpected:?}"
    );
}

/// Timers that were not aligned decide what a crash repeats, so those runs are held to the range of 20 seeds.
#[test]
fn docs_show_how_close_duplicates_loss_and_latency_are() {
    let mut table = "| Experiment | Duplicates: real | simulated | Lost: real | simulated | Failed sends: real | simulated | p99 latency, s: real | simulated |\n|---|--:|--:|--:|--:|--:|--:|--:|--:|\n".to_owned();
    let mut unexpected = Vec::new();
    for experiment in Experiment::all_in("experiments") {
        let report = Scenario::open(&experiment.file).unwrap().simulate().unwrap();
        table += &experiment.judge_counts(&[report], &experiment.name, &mut unexpected);
    }
    for experiment in Experiment::all_in("unaligned") {
        let random = Scenario::open(&experiment.file).unwrap().set("phases", "random").unwrap();
        let reports: Vec<_> = (1..=20)
            .map(|seed: u64| random.set("seed", &seed.to_string()).unwrap().simulate().unwrap())
            .collect();
        table += &experiment.judge_counts(
            &reports,
            &format!("unaligned/{}", experiment.name),
            &mut unexpected,
        );
    }
    keep_section_current("docs/validation.md", "counts", &table);
    assert!(unexpected.is_empty(), "{unexpected:?}");
}

#[test]
fn docs_show_what_unknown_phases_cost() {
    let mut table = "| Experiment | Mean error, % | Between real runs, % | With `phases = \"random\"`, over 20 seeds, % | |\n|---|--:|--:|--:|---|\n".to_owned();
    let mut unexpected = Vec::new();
    for experiment in Experiment::all_in("unaligned") {
        let scenario = Scenario::open(&experiment.file).unwrap();
        let errors = experiment.errors_of(&scenario);
        let (_, mark) =
            experiment.judge(&errors, &format!("unaligned/{}", experiment.name), &mut unexpected);
        let random = scenario.set("phases", "random").unwrap();
        let of_seed =
            |seed: u64| experiment.errors_of(&random.set("seed", &seed.to_string()).unwrap());
        let figures = [
            percent(errors),
            percent([experiment.between_runs()]),
            percent((1..=20).flat_map(of_seed)),
        ];
        writeln!(table, "| {} | {} | {mark} |", experiment.name, figures.join(" | ")).unwrap();
    }
    keep_section_current("docs/validation.md", "unaligned", &table);
    assert!(unexpected.is_empty(), "{unexpected:?}");
}

#[test]
fn every_experiment_pays_the_measured_costs_or_none() {
    let calibration = Experiment::at(&lab("calibration"));
    for setting in ["poll_time", "commit_time"] {
        let path = format!("group.g.{setting}");
        let sum: f64 =
            calibration.recordings.iter().filter_map(|recording| total(recording, &path)).sum();
        let measured =
            format!("{setting} = \"{:.1}ms\"", sum / calibration.recordings.len() as f64 * 1e3);
        for experiment in Experiment::all_in("experiments") {
            let text = std::fs::read_to_string(experiment.file).unwrap();
            assert_eq!(
                text.contains(setting),
                text.contains(&measured),
                "{}: {measured}",
                experiment.name
            );
        }
    }
}

#[test]
fn real_captures_predict_the_real_drain() {
    let mut table = "| Capture | Real drain, s | Forecast, s |\n|---|--:|--:|\n".to_owned();
    for (folder, last_capture) in [
        ("experiments/burst", 36),
        ("captures/slow-pod", 70),
        ("captures/stuck-pod", 70),
        ("captures/rebalance", 85),
    ] {
        let recording = lab(folder).join("run-1");
        let imported =
            Desk::with(&[]).ok(&format!("import '{}/describe.txt'", recording.display()));
        let predicted = value(&run(&imported, &[]), "group.g.drained_at");
        // A group that keeps up has a few messages in flight.
        let real = real_lag(&recording)[last_capture..]
            .iter()
            .position(|&lag| lag < 30.0)
            .map_or(f64::NAN, |at| at as f64);
        let [real_text, text] = [real, predicted]
            .map(|at| if at.is_nan() { "never".to_owned() } else { format!("{at:.0}") });
        table += &format!("| `{folder}` | {real_text} | {text} |\n");
        assert!(
            (predicted / real - 1.0).abs() < 0.1 || real.is_nan() && predicted.is_nan(),
            "{folder}: {predicted} against {real}"
        );
    }
    keep_section_current("docs/validation.md", "prediction", &table);
}
