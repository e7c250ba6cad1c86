//! `lagsim fit`, on lag that a run with known values made.

use crate::help::{Desk, run, value};

const TRUE: &str = "
    duration = '20m'
    topic.t = { partitions = 12 }
    producer.p = { topic = 't', rate = [['2m', '40/s'], ['2m', '200/s'], ['7m', '200/s'], ['7m', '40/s']] }
    group.g = { topic = 't', consumers = 3, service = '27ms', max_poll_records = 20 }
";

fn desk() -> Desk {
    let lag = run(TRUE, &["seed=9"]).series("group.g.lag").unwrap();
    let rows: String = lag.iter().step_by(15).map(|(at, lag)| format!("{at},{lag}\n")).collect();
    Desk::with(&[
        ("s.toml", &TRUE.replace("27ms", "5ms")),
        ("lag.csv", &format!("time,lag\n{rows}")),
    ])
}

#[test]
fn the_fitted_scenario_has_the_value_and_predicts_the_rest() {
    let desk = desk();
    let line = "fit s.toml --observed lag.csv --vary group.g.service=1ms..100ms --json --out o";
    let fit = desk.json(line);
    let found = &fit["values"]["group.g.service"];
    let [low, best, high] = ["low", "value", "high"].map(|key| found[key].as_f64().unwrap());
    assert!(
        low < 0.027
            && 0.027 < high
            && (best / 0.027 - 1.0).abs() < 0.02
            && found["determined"] == true,
        "{found}"
    );
    assert!(fit["error_on_the_rest"].as_f64().unwrap() < 0.03 && desk.has("o/observed.png"));
    assert!(!desk.read("o/report.md").contains("| 5ms |"), "the report shows the guess");
    let drain = |text: &str| value(&run(text, &[]), "group.g.drained_at");
    assert!((drain(&desk.read("o/fitted.toml")) / drain(TRUE) - 1.0).abs() < 0.03);
    assert_eq!(desk.json(&format!("{line} --jobs 1")), fit);
}

#[test]
fn two_values_of_which_only_the_ratio_shows_are_not_determined() {
    let desk = desk();
    let ranges = "--vary group.g.service=5ms..100ms --vary group.g.consumers=1..4";
    let fit = desk.json(&format!("fit s.toml --observed lag.csv {ranges} --json --out o"));
    assert!(
        fit["values"].as_object().unwrap().values().all(|value| value["determined"] == false),
        "{fit}"
    );
    assert!(desk.read("o/fitted.toml").contains("does not determine"));
}

#[test]
fn a_model_that_cannot_explain_the_lag_says_so() {
    let printed = desk().ok("fit s.toml --observed lag.csv --vary group.g.service=1ms..10ms");
    assert!(printed.contains("No values explain") && printed.contains("or more"), "{printed}");
}

#[test]
fn rows_past_the_run_are_owned_up_to() {
    let summary = desk().json("run s.toml --observed lag.csv --set duration=10m --json");
    assert!(summary["caveats"].to_string().contains("Only 41 of the 81 rows"));
}

#[test]
fn a_range_that_cannot_be_fitted_is_refused() {
    let desk = desk();
    for (ranges, words) in [
        ("group.g.service=5ms", "not a range"),
        ("group.g.service=1ms..9ms:1ms", "no step"),
        ("group.g.servise=1ms..9ms", "service"),
        ("duration=1m..9m", "--set"),
        ("group.g.consumers=1..2 --vary group.g.consumers=1..3", "twice"),
        ("a=1..2 --vary b=1..2 --vary c=1..2 --vary d=1..2 --vary e=1..2", "more than 4"),
    ] {
        desk.refuses(&format!("fit s.toml --observed lag.csv --vary {ranges}"), words);
    }
}

#[test]
fn an_objective_that_needs_the_whole_run_does_not_stop_a_fit() {
    let scenario = "duration = '10m'\ntopic.t.backlog = '30k'\ngroup.g = { topic = 't', service = '5ms' }\n\
        slo.fresh = { group = 'g', within = '9m', share = '99%' }\n\
        event.page = { when = 'group.g.lag > 5', warns_of = 'fresh' }";
    let lag: String =
        (0..=10).map(|minute| format!("{},{}\n", 60 * minute, 30_000 - 2_400 * minute)).collect();
    let desk = Desk::with(&[("s.toml", scenario), ("lag.csv", &format!("time,lag\n{lag}"))]);
    let fitted = desk.json("fit s.toml --observed lag.csv --vary group.g.service=5ms..50ms --json");
    let service = fitted["values"]["group.g.service"]["value"].as_f64().unwrap();
    assert!((service / 0.025 - 1.0).abs() < 0.04, "{service}");
}
