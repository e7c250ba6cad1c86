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

#[test]
fn one_straight_line_does_not_separate_traffic_from_service_time() {
    // Lag grows by 300 × scale - 2 / service = 100 a second, which is one equation in two unknowns.
    let scenario = "duration = '4m'\ntopic.t = { partitions = 6, backlog = '30k' }\n\
        producer.p = { topic = 't', rate = '300/s' }\n\
        group.g = { topic = 't', consumers = 2, service = '10ms' }";
    let lag: String =
        (0..=16).map(|row| format!("{},{}\n", 15 * row, 30_000 + 1_500 * row)).collect();
    let desk = Desk::with(&[("s.toml", scenario), ("lag.csv", &format!("time,lag\n{lag}"))]);
    for (services, highest_scale) in [("2ms..40ms", 2.9), ("9ms..11ms", 1.05)] {
        let ranges = format!("--vary group.g.service={services} --vary producer.p.scale=0.3..3");
        let fit = desk.json(&format!("fit s.toml --observed lag.csv {ranges} --json"));
        let scale = &fit["values"]["producer.p.scale"];
        assert!(scale["determined"] == false, "{fit}");
        assert!(scale["high"].as_f64().unwrap() > highest_scale, "{fit}");
    }
}

#[test]
fn the_fitted_scenario_keeps_the_comments_variants_and_data_of_its_source() {
    let source = "# Our billing service.
duration = '20m'
expect = ['group.g.lag.peak < 5']
sweep.seeds = 2

[topic.t]
partitions = 12  # as on staging

[producer.p]
topic = 't'
rate = { trace = 'traffic.csv', per = '1s' }

[group.g]
topic = 't'
service = '5ms'  # assumed: a guess
max_poll_records = 20

# What we would try first.
[variant.more]
group.g.consumers = 6

[variant.three]
group.g.consumers = 3
";
    let desk = desk();
    desk.write("in/s.toml", source);
    let rate = |minute| if (2..7).contains(&minute) { 200 } else { 40 };
    let rows: String =
        (0..20).map(|minute| format!("{},{}\n", 60 * minute, rate(minute))).collect();
    desk.write("in/traffic.csv", format!("time,rate\n{rows}"));
    let fit = "fit in/s.toml --observed lag.csv --vary group.g.service=1ms..100ms --json";
    for (flags, variant) in
        [("--set group.g.consumers=3", "baseline"), ("--variant three", "three")]
    {
        let found = desk.json(&format!("{fit} {flags} --out {variant}"));
        let text = desk.read(&format!("{variant}/fitted.toml"));
        for kept in ["# Our billing", "# as on staging", "# What we would", "sweep.seeds = 2"] {
            assert!(text.contains(kept), "{kept} in\n{text}");
        }
        let group = |variant: &str, file: &str| {
            desk.json(&format!("check {file}/fitted.toml --variant {variant} --json"))["group"]["g"]
                .clone()
        };
        let fitted = group(variant, variant);
        assert_eq!(fitted["service"], found["values"]["group.g.service"]["value"]);
        assert_eq!(
            (&fitted["consumers"], &group("more", variant)["consumers"]),
            (&3.into(), &6.into())
        );
        let printed = desk.ok(&format!("run {variant}/fitted.toml --variant {variant}"));
        assert!(!printed.contains("assumed values"), "{printed}");
    }
}
