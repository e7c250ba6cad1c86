//! Advice does what it says: each remedy is run again from `advice.toml`, beside doing nothing.

use lagsim::{Report, Scenario};
use serde_json::Value;

use crate::help::{Desk, summary};
use crate::random::{Dice, for_each_case, with_more_of_the_model};

/// The advice in `o/`, with the summary of each remedy's run.
pub fn advised(desk: &Desk, arguments: &str) -> Value {
    let done = desk.lagsim(&format!("advise {arguments} --json --out o"));
    assert!(done.code < 2, "{}", done.err);
    let mut advice: Value = serde_json::from_str(&done.out).unwrap();
    let scenario = Scenario::open(desk.0.path().join("o/advice.toml")).unwrap();
    let scenario = scenario.set("grain", advice["grain"].to_string().trim_matches('"')).unwrap();
    let run = |name: &str| scenario.variant(name).unwrap().simulate().unwrap();
    let nothing = run("baseline");
    let baseline = summary(&nothing);
    let remedies = advice["remedies"].as_array().unwrap().clone();
    let follow = |remedy: &Value| {
        let report = run(remedy["name"].as_str().unwrap());
        if advice["grain"] == 1 {
            hold_the_same_until(
                number(&remedy["steps"][0]["at"]),
                &report,
                &nothing,
                &remedy["name"],
            );
        }
        summary(&report)
    };
    let each: Vec<_> = remedies.iter().map(follow).collect();
    assert!(remedies.len() <= 5);
    remedies.iter().zip(&each).for_each(|(remedy, run)| hold(remedy, run, &baseline));
    let is_safe = |remedy: &Value| remedy["needs"] == serde_json::json!([]);
    assert!(remedies.is_sorted_by_key(|remedy| !is_safe(remedy)));
    assert!(
        remedies
            .first()
            .is_none_or(|first| (is_safe(first) && first["passed"] == true) == (done.code == 0))
    );
    if remedies.is_empty() && done.code == 0 {
        assert!(meets_its_goals(&baseline));
    }
    advice["exit"] = done.code.into();
    advice["each"] = each.into();
    advice
}

/// Nothing that a remedy does may change a run before the remedy acts.
fn hold_the_same_until(seconds: f64, remedy: &Report, nothing: &Report, name: &Value) {
    for (group, _) in named(&summary(nothing), "group") {
        for gauge in ["lag", "backlog", "throughput", "consumers", "queue"] {
            let path = format!("group.{}.{gauge}", Value::from(group.as_str()));
            let early = |report: &Report| {
                let rows = report.series(&path).unwrap().into_iter();
                format!("{:?}", Vec::from_iter(rows.filter(|row| row.0 < seconds)))
            };
            assert_eq!(early(remedy), early(nothing), "{name} changes {path} before it acts");
        }
    }
}

fn named<'a>(run: &'a Value, scope: &str) -> impl Iterator<Item = (&'a String, &'a Value)> {
    run[scope].as_object().into_iter().flatten()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or(0.0)
}

fn total(run: &Value, scope: &str, keys: &[&str]) -> f64 {
    named(run, scope).flat_map(|(_, one)| keys.iter().map(|key| number(&one[key]))).sum()
}

pub fn meets_its_goals(run: &Value) -> bool {
    let checks = run["checks"].as_array().unwrap();
    let drains = |work: &Value| !work["drained_at"].is_null() || work["backlog"]["peak"].is_null();
    match checks.len() {
        0 => {
            total(run, "work", &["lost", "skipped"]) == 0.0
                && named(run, "work").all(|work| drains(work.1))
        }
        _ => checks.iter().all(|check| check["passed"] == true),
    }
}

fn hold(remedy: &Value, run: &Value, baseline: &Value) {
    let name = &remedy["name"];
    assert_eq!(remedy["results"]["verdict"], run["verdict"], "{name}");
    // A variant keeps the baseline's checks, so the one that passes a record still fails `lost == 0`.
    let passes_a_record = name.as_str().unwrap().contains("pass-record");
    assert!(
        remedy["passed"] == false || passes_a_record || meets_its_goals(run),
        "{name} does not pass"
    );
    assert!(
        remedy["steps"]
            .as_array()
            .unwrap()
            .iter()
            .all(|step| step["do"] != "" && step["undo"] != ""),
        "{name}"
    );
    assert!(!remedy["do"].as_str().unwrap().is_empty() && remedy["set"] != serde_json::json!({}));
    let names = |risk: &str| remedy["risks"].as_array().unwrap().contains(&risk.into());
    for (risk, scope, keys) in [
        ("loss", "work", &["lost", "skipped"][..]),
        ("duplicates", "work", &["duplicates"]),
        ("downstream", "downstream", &["failed"]),
    ] {
        assert!(
            total(run, scope, keys) <= total(baseline, scope, keys) || names(risk),
            "{name}: {risk}"
        );
    }
    let refused = |run| {
        let waiting: f64 = named(run, "producer").map(|one| number(&one.1["waiting"]["end"])).sum();
        total(run, "producer", &["rejected", "failed"]) + waiting
    };
    assert!(refused(run) <= refused(baseline) || names("refusals"), "{name} refuses");
    for (downstream, before) in named(baseline, "downstream") {
        let now = &run["downstream"][downstream];
        assert!(now["collapsed_at"].is_null() || !before["collapsed_at"].is_null(), "{name}");
        let is_busier = number(&now["rate"]["peak"]) > 1.1 * number(&before["rate"]["peak"]);
        assert!(!is_busier || names("downstream"), "{name} loads {downstream}");
    }
    for (work, before) in named(baseline, "work").filter(|work| work.1["drained_at"] == 0) {
        let now = &run["work"][work];
        let left = number(&now["backlog"]["end"]) - 1.1 * number(&before["backlog"]["end"]);
        assert!(!now["drained_at"].is_null() || left <= 20.0, "{name} leaves {work} behind");
    }
}

/// A pipeline in lasting trouble of one kind or several.
fn incident(seed: u64) -> String {
    let dice = &mut Dice::new(seed);
    let text = dice.lines(&[
        &["duration = '6m'", "duration = '10m'"],
        &[
            "",
            "",
            "checks = ['group.g.drained_at < 4m', 'work.g.lost == 0']",
            "checks = 'group.g.backlog.end < 200'",
            "checks = 'group.g.age.peak < 90s'",
        ],
        &["topic.out.partitions = 2"],
        &["", "group.next = { topic = 'out', service = '12ms' }"],
        &["", "", "group.other = { topic = 't', consumers = 2, call.db = {} }"],
        &[
            "[downstream.db]\nservice = '8ms'",
            "[downstream.db]\nservice = { p50 = '2ms', p99 = '90ms' }",
        ],
        &["", "connections = 1", "collapse = { above = '250/s', after = '10s', down_for = '2m' }"],
        &["[topic.t]"],
        &["partitions = 2", "partitions = 6", "partitions = 12"],
        &["", "backlog = 6000\nbacklog_age = '1m'"],
        &["", "", "", "retention = '2m'\nsegment_time = '20s'\nretention_check = '20s'"],
        &["[producer.p]\ntopic = 't'"],
        &[
            "rate = '40/s'",
            "rate = '100/s'",
            "rate = [['1m', '20/s'], ['2m', '200/s'], ['3m', '20/s']]",
        ],
        &["", "", "keys = { shares = { big = 6, a = 1, b = 1, c = 1 } }"],
        &["[group.g]\ntopic = 't'\nconsumers = 2"],
        &["service = '5ms'", "service = '25ms'", "service = { exponential = '60ms' }"],
        &[
            "",
            "",
            "",
            "client = 'librdkafka'",
            "client = 'share'",
            "client = 'rocketmq'\nqueue.workers = 2",
            "queue.order = 'key'",
        ],
        &["", "call.db = {}"],
        &["", "output = 'out'"],
        &["", "startup = '10s'"],
        &[
            "",
            "",
            "pod.a.speed = '0%'",
            "limit = '50/s'",
            "autoscale = { min = 1, max = 3 }",
            "errors = { poison = '0.1%', retries = 'forever', backoff = '1s' }",
            "errors = { transient = '20%', backoff = '200ms' }",
            "fetch_time = '200ms'\nfetch_max_bytes = '8kB'",
        ],
        &[
            "",
            "",
            "[[event]]\nat = '100s'\ncrash.group = 'g'",
            "[[event]]\nat = '30s'\nset.group.g.paused = true",
            "[[event]]\nat = '2m'\nlasts = '1m'\nset.downstream.db.service = '300ms'",
        ],
    ]);
    format!("seed = {seed}\n{text}")
}

#[test]
#[ignore = "long, so left to .ci/run"]
fn each_remedy_does_what_was_said_and_harms_nothing_that_it_did_not_name() {
    let make =
        |seed| if seed % 2 == 0 { incident(seed) } else { with_more_of_the_model(seed, false) };
    for_each_case(12, make, |_, text| {
        advised(&Desk::with(&[("s.toml", text)]), "s.toml --jobs 1 --size 400x300");
    });
}
