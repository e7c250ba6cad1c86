//! Random scenarios with crashes, deploys and scaling. The engine itself asserts that each message is
//! accounted for, that a partition has one owner at most, and that only a reset moves a commit back.

use lagsim::Scenario;
use rayon::prelude::*;

use crate::help::{Desk, run, summary, value};
use crate::random::{Dice, cases, for_each_case, scenario, with_faults, with_more_of_the_model};

fn for_each_scenario(is_safe: bool, judge: fn(&lagsim::Report)) {
    for make in [scenario, with_more_of_the_model, with_faults] {
        for_each_case(600, |seed| make(seed, is_safe), |_, text| judge(&run(text, &[])));
    }
}

#[test]
fn every_message_is_accounted_for() {
    for_each_scenario(false, accounts_for_all);
}

fn accounts_for_all(report: &lagsim::Report) {
    let parts = ["processed", "dead_lettered", "skipped", "handed_over", "lost", "backlog.end"];
    assert_eq!(
        parts.map(|part| value(report, &format!("group.g.{part}"))).iter().sum::<f64>(),
        value(report, "group.g.given")
    );
    assert_eq!(value(report, "group.g.lost") > 0.0, value(report, "group.g.first_loss_at") >= 0.0);
    let all = summary(report);
    assert!(all["diagnosis"].is_array());
    for objective in all["slo"].as_object().into_iter().flat_map(|named| named.values()) {
        let [worst, share] =
            ["worst", "share"].map(|result| objective[result].as_f64().unwrap_or(0.0));
        assert!(0.0 <= worst && worst <= share + 1e-9 && share <= 1.0, "{objective}");
        assert_eq!(objective["breaches"] == 0, objective["first_breach_at"].is_null());
    }
    if let Some(misses) = all["event"]["page"]["misses"].as_u64() {
        assert!(misses <= all["slo"]["s"]["breaches"].as_u64().unwrap());
    }
}

/// Each setting under `path` that an event may change, with the words that it takes.
fn changeable(schema: &serde_json::Value, path: &str, found: &mut Vec<(String, Vec<String>)>) {
    let Some(keys) = schema["properties"].as_object() else {
        let words = schema["enum"].as_array().into_iter().flatten();
        return found.push((path.to_owned(), words.map(ToString::to_string).collect()));
    };
    for (key, inner) in keys {
        if inner["additionalProperties"].is_object() {
            let name = [("topic", "t"), ("producer", "p"), ("group", "g")]
                .into_iter()
                .find(|kind| kind.0 == key);
            let name = name.map_or("db", |kind| kind.1);
            changeable(&inner["additionalProperties"], &format!("{path}.{key}.{name}"), found);
        } else if !inner["description"].as_str().is_none_or(|doc| doc.contains("cannot change")) {
            changeable(inner, &format!("{path}.{key}"), found);
        }
    }
}

#[test]
fn any_setting_may_change_mid_run_and_back() {
    const VALUES: [&str; 17] = [
        "0", "1", "3", "40", "true", "false", "'0s'", "'30ms'", "'4s'", "'5/s'", "'200/s'",
        "'4kB'", "'1MB'", "'30%'", "'100%'", "'out'", "'none'",
    ];
    let mut settings = Vec::new();
    let mut schema = Desk::with(&[]).json("schema");
    schema["properties"].as_object_mut().unwrap().retain(|key, _| key != "variant");
    changeable(&schema, "set", &mut settings);
    assert!(settings.len() > 80);
    (0..cases(600) / 6).into_par_iter().for_each(|seed| {
        let (dice, mut text) = (&mut Dice::new(!seed), scenario(seed, false));
        for _ in 0..8 {
            let (path, words) = &settings[dice.below(settings.len())];
            let when =
                format!("at = '{}ms'\n{}", dice.below(100) * 500, dice.pick(&["", "lasts = '6s'"]));
            let values: Vec<_> = if words.is_empty() {
                VALUES.into()
            } else {
                words.iter().map(String::as_str).collect()
            };
            let tries = (0..12)
                .map(|_| format!("{text}[[event]]\n{when}\n{path} = {}\n", dice.pick(&values)));
            text = { tries }.find(|text| Scenario::parse(text).is_ok()).unwrap_or(text.clone());
        }
        // Events that are each valid may contradict one another.
        let run =
            || Scenario::parse(&text).unwrap().simulate().map(|report| accounts_for_all(&report));
        assert!(std::panic::catch_unwind(run).is_ok(), "{}", text.replace("\n\n", "\n"));
    });
}

/// Calls that take no time change nothing, but they take a group off the engine's shortcuts. Likewise a
/// slowdown that is too small to count makes each call wait in its downstream's queue.
#[test]
fn the_shortcuts_give_what_the_full_poll_loop_does() {
    (0..cases(300)).into_par_iter().for_each(|seed| {
        let dice = &mut Dice::new(seed);
        let rate = [300, 900, 1_100][dice.below(3)];
        let text = format!("seed = {seed}\nduration = '40s'\ndownstream.free.service = '0s'\ndownstream.gratis.service = '0s'\n")
            + &format!("producer.p = {{ topic = 't', rate = '{rate}/s', stop = '30s' }}\n")
            + &dice.lines(&[
                &["", "step = '3s'", "step = '20ms'"],
                &["broker.count = 4"],
                &["", "", "producer.q = { topic = 't', rate = '70/s', keys = 'sticky' }"],
                &["[downstream.db]"],
                &["service = { exponential = '500us' }", "service = '400us'"],
                &["", "connections = 1", "connections = 2"],
                &["", "", "failures = '0.3%'"],
                &["[topic.t]\npartitions = 2", "[topic.t]\npartitions = 5"],
                &["", "backlog = 3000"],
                &["", "replicas = 2"],
                &["", "retention = '3s'\nsegment_time = '1s'"],
                &["[group.g]\ntopic = 't'"],
                &["consumers = 1", "consumers = 2", "consumers = 3"],
                &["service = { exponential = '2ms' }", "service = { uniform = ['1ms', '2ms'] }",
"service = { exponential = '9ms' }\nqueue = { workers = 6, pause_above = 12 }",
"service = { p50 = '4ms', p99 = '30ms' }\nqueue = { workers = 9, capacity = 5 }",
"service = '7ms'\nqueue = { workers = 8, capacity = 3, demand = true, commit_on = 'poll' }"],
                &["", "", "call.db = {}", "call.db.timeout = '4ms'\nerrors.backoff = '1ms'"],
                &["", "", "poll_time = { exponential = '100us' }"],
                &["", "commit = 'record'", "commit = '1300ms'"],
                &["", "max_poll_records = 7", "max_poll_records = 120"],
                &["", "max_partition_fetch_bytes = '90kB'"],
                &["", "max_poll_interval = '700ms'"],
                &["", "assignor = 'uniform'", "session_timeout = '6s'"],
                &["[[event]]\nat = '11500ms'"],
                &[
                    "crash.group = 'g'",
                    "set.group.g.consumers = 2",
                    "lasts = '2s'\nset.broker.up = false",
                    "reset = { group = 'g', to = '5s ago' }",
                    "lasts = '4s'\nset.group.g.stuck_on = ['t/1']",
                    "fail = { brokers = [0], down_for = '12s' }",
                    "fail = { brokers = [1], how = 'hang', down_for = '3s' }",
                ],
            ]);
        // Calls may be retried, which would lengthen the wait that counts as keeping up.
        let retries = if text.contains("call.db") { "9" } else { "0" };
        let short = Scenario::parse(&text).unwrap().set("group.g.errors.retries", retries).unwrap();
        let changes = [
            ("group.g.call", "{ free = {}, gratis = {} }"),
            ("downstream.db.slowdown", "1e-18%"),
            ("topic.t.limit", "1G/s"),
        ];
        let full = changes.iter().fold(short.clone(), |full, (path, to)| full.set(path, to).unwrap());
        let [short, full] = [short, full].map(|scenario| scenario.simulate().unwrap());
        for result in [
            "lag.mean",
            "backlog.mean",
            "processed",
            "duplicates",
            "lost",
            "evictions",
            "drained_at",
            "latency.max",
            "latency.p50",
            "latency.mean",
            "pauses",
            "utilisation",
        ] {
            let path = format!("group.g.{result}");
            let [short, full] =
                [&short, &full].map(|report| report.value(&path).unwrap().unwrap_or(-1.0));
            assert!(short == full, "{path} is {short}, not {full}, in\n{text}");
        }
    });
}

#[test]
#[ignore = "long, so left to .ci/run"]
fn safe_settings_lose_nothing_and_drain() {
    for_each_scenario(true, |report| {
        assert_eq!(
            ["lost", "backlog.end", "lag.end"]
                .map(|part| value(report, &format!("group.g.{part}"))),
            [0.0; 3]
        );
        assert!(value(report, "group.g.drained_at") < 600.0);
    });
}
