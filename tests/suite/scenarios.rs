//! Paths, overrides, variants, events and expressions.

use lagsim::Scenario;

use crate::help::{check, claim, run};

const BASE: &str = r#"
    duration = "100s"
    checks = ["group.g.lost == 0"]
    expect = ["group.g.processed == 0"]
    topic."parcel.scans" = {}
    producer.p = { topic = "parcel.scans", rate = { mean = "100/s", swing = "0%", period = "1m" }, arrivals = "even" }
    group.g = { topic = "parcel.scans", service = "20ms", commit = "record", paused = true }
    event = [{ name = "alert", when = "group.g.lag > 1k" }]

    [variant.awake]
    checks = ["group.g.processed > 1"]
    group.g.paused = "none"

    [variant.quick]
    extends = "awake"
    group.g.service = "1ms"
    event = [{ at = "50s", set.producer.p.rate = "0/s" }]
"#;

fn summary(scenario: &Scenario) -> serde_json::Value {
    serde_json::from_str(&scenario.simulate().unwrap().to_json()).unwrap()
}

#[test]
fn variants_extend_add_checks_and_leave_expectations_behind() {
    let base = Scenario::parse(BASE).unwrap();
    let quick = summary(&base.variant("quick").unwrap());
    assert_eq!(
        (quick["checks"].as_array().unwrap().len(), &quick["expect"]),
        (2, &serde_json::json!([]))
    );
    assert_eq!(
        (&quick["topic"]["parcel.scans"]["written"], &quick["event"]["alert"]["at"]),
        (&5000.into(), &().into())
    );
    assert_eq!(summary(&base)["expect"][0]["passed"], true);
    assert_eq!(summary(&base.set("seed", "2").unwrap())["expect"], serde_json::json!([]));
}

#[test]
fn overrides_reach_events_quoted_names_and_parts_of_values() {
    check(BASE, &["event.alert.for=5s"], "event.alert.at 16");
    check(BASE, &["topic.\"parcel.scans\".backlog=5k"], "group.g.lag.end 15000");
    check(BASE, &["producer.p.rate.mean=10/s"], "group.g.lag.end 1000");
}

#[test]
fn events_repeat_follow_and_undo() {
    let drain = "event.alert={ repeat = true, reset = { group = 'g', to = 'latest' } }";
    check(BASE, &[drain], "event.alert.count 9; event.alert.at 11; group.g.lost 9900");
    let wake = "event.wake={ at = ['event.alert.at + 9s', '60s'], lasts = '10s', set.group.g.paused = false }";
    check(
        BASE,
        &[wake, "group.g.max_poll_records=1"],
        "event.wake.at 20; event.wake.count 2; group.g.processed 1000..1002",
    );
    check(
        BASE,
        &["event.alert.when=rate(group.g.lag, 30s) > 99/s and group.g.age > 10s"],
        "event.alert.at 30",
    );
    check(BASE, &["event.alert.when=rate(group.g.lag, 30s) > 101/s"], "event.alert.at null");
}

#[test]
fn expressions_know_units_precedence_and_never() {
    for (condition, holds) in [
        ("group.g.lag.end == 2 * 4k + 2,000", true),
        ("group.g.lag.end / 100s == 6k/min", true),
        ("(group.g.lag.end - 5k) * 50% == 2500", true),
        ("group.g.lost == 1 and group.g.lost == 1 or group.g.lag.peak_at == 1m40s", true),
        ("broker.oom_at == never and group.g.drained_at > 1000d", true),
        (
            "group.g.latency.p99 < 1s or group.g.latency.p99 >= 1s or group.g.latency.p99 != 1s",
            false,
        ),
        ("topic.\"parcel.scans\".bytes.end < 9.6MiB", true),
    ] {
        assert_eq!(run(BASE, &[&format!("checks={condition}")]).passed(), holds, "{condition}");
    }
}

#[test]
fn a_byte_order_mark_crlf_and_capitals_change_nothing() {
    let saved = format!(
        "\u{feff}{}",
        BASE.replace('\n', "\r\n").replace("100s", "100 S").replace("1k", "1K")
    );
    assert_eq!(run(&saved, &[]).to_json(), run(BASE, &[]).to_json());
}

#[test]
fn thinned_rows_keep_the_peak() {
    let report =
        run(BASE, &["duration=30d", "producer.p.stop=7s", "group.g.paused=false", "step=7s"]);
    let rows = report.series("group.g.lag").unwrap();
    claim(&report, "group.g.lag.peak 351");
    assert!(rows.len() <= 10_002 && rows.iter().any(|row| row.1 == 351.0));
}
