//! Random scenarios with crashes, deploys and scaling. The engine itself asserts that each message is
//! accounted for, that a partition has one owner at most, and that only a reset moves a commit back.
//!
//! `LAGSIM_CASES` runs many more; see `docs/performance.md`.

use lagsim::Scenario;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use crate::help::{Desk, value};

pub struct Dice(rand_xoshiro::Xoshiro256PlusPlus);

impl Dice {
    pub fn new(seed: u64) -> Dice {
        Dice(SeedableRng::seed_from_u64(seed))
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.0.random_range(0..count)
    }

    pub fn pick<'a>(&mut self, options: &[&'a str]) -> &'a str {
        options[self.below(options.len())]
    }

    /// One option from each list, a line each. An empty option leaves the key out.
    fn lines(&mut self, lists: &[&[&str]]) -> String {
        lists.iter().map(|options| format!("{}\n", self.pick(options))).collect()
    }
}

pub fn cases(usual: u64) -> u64 {
    std::env::var("LAGSIM_CASES").map_or(usual, |count| count.parse().unwrap())
}

fn group(dice: &mut Dice, is_safe: bool) -> String {
    let client = dice.lines(&[&[
        "assignor = 'range'",
        "assignor = 'round-robin'",
        "assignor = 'sticky'",
        "assignor = 'cooperative-sticky'",
        "assignor = 'uniform'",
        "client = 'rocketmq'",
    ]]);
    let is_kafka = !client.contains("rocketmq");
    let kafka: &[&[&str]] = &[
        &["", "static_membership = true"],
        if is_safe {
            &["", "max_poll_interval = '20s'"]
        } else {
            &["", "max_poll_interval = '2s'"]
        },
        &[
            "",
            "",
            "batch_service = '30ms'",
            "queue = { workers = 3 }",
            "queue = { workers = 2, capacity = 20, demand = true }",
            "queue = { capacity = 90, pause_above = 30 }",
        ],
    ];
    let risky: &[&[&str]] = &[
        &["", "auto_offset_reset = 'earliest'", "auto_offset_reset = 'none'"],
        &[
            "",
            "",
            "autoscale = { max = 5, cooldown_period = '5s' }",
            "autoscale = { policy = 'trend', window = '10s' }",
        ],
    ];
    client
        + &dice.lines(if is_kafka { kafka } else { &[] })
        + &dice.lines(if is_safe { &[&["auto_offset_reset = 'earliest'"]] } else { risky })
        + &dice.lines(&[
            &["consumers = 1", "consumers = 2", "consumers = 4"],
            &["", "concurrency = 2"],
            &["service = '0s'", "service = '10ms'", "service = { exponential = '20ms' }", "service = { p50 = '5ms', p99 = '100ms' }"],
            &["", "commit = 'record'", "commit = '2s'"],
            &["", "max_poll_records = 7"],
            &["", "", "linger = '200ms'", "poll_time = '3ms'"],
            &["", "", "limit = '80/s'", "limit_per_consumer = '60/s'"],
            &["", "startup = '4s'"],
            &["", "session_timeout = '6s'"],
            &["", "idempotent = true"],
            &["", "", "errors = { transient = '10%', retry = 'requeue', backoff = '1s' }", "errors = { poison = '5%', retries = 1, backoff = '10ms', dead_letter = 'out' }"],
            &["", "", "", "call.db = {}", "call.db = { timeout = '5ms', defer_to = 'out', breaker = { sliding_window_size = 5, wait_duration_in_open_state = '2s' } }"],
            &["", "", "output = 'out'"],
        ])
}

/// A safe scenario commits only finished work, keeps its messages, and calms down in time to drain.
fn scenario(seed: u64, is_safe: bool) -> String {
    let dice = &mut Dice::new(seed);
    let mut text = format!(
        "seed = {seed}\nduration = '{}'\ndownstream.db = {{ service = '4ms', connections = 2 }}\n",
        if is_safe { "10m" } else { "90s" }
    );
    text += &dice.lines(&[
        &["", "step = '3s'"],
        &["", "", "", "grain = 20"],
        &["topic.out.partitions = 3"],
        &["[topic.t]"],
        &["partitions = 1", "partitions = 3", "partitions = 5"],
        &["", "backlog = 400"],
    ]);
    if !is_safe {
        text += &dice.lines(&[
            &["", "retention = '10s'", "retention_bytes = '50kB'"],
            &["segment_time = '4s'\nretention_check = '5s'"],
            &["", "limit = '40/s'"],
        ]);
    }
    text += &dice.lines(&[
        &["[producer.p]\ntopic = 't'\nstop = '50s'"],
        &[
            "rate = '20/s'",
            "rate = '90/s'\narrivals = 'even'",
            "rate = [['0s', '0/s'], ['20s', '120/s'], ['30s', '5/s']]",
            "users = 5\nrequest_time = '100ms'",
        ],
        &["", "keys = 'sticky'", "keys = { zipf = 1.1, count = 20 }"],
        &[
            "",
            "",
            "max_backlog = 50",
            "limit = '30/s'\nover_limit = 'wait'",
            "on_outage = 'buffer'",
        ],
        &["metadata_max_age = '7s'"],
        &["", "[producer.q]\ntopic = 't'\nrate = '5/s'\nstop = '40s'"],
        &[
            "",
            "[group.tail]\ntopic = 'out'\nservice = '1ms'",
            "[group.tail]\ntopic = ['out', 't']\ncall.db = {}",
        ],
    ]);
    text += &format!("[group.g]\ntopic = 't'\n{}", group(dice, is_safe));
    // Under a limit, a full poll outlasts a short deadline every time.
    if is_safe && (text.contains("80/s") || text.contains("60/s")) {
        text = text.replace("max_poll_interval = '20s'", "");
    }
    let mut actions = vec![
        "crash.group = 'g'",
        "crash = { group = 'g', consumers = 9 }",
        "deploy.group = 'g'",
        "set.group.g.consumers = 1",
        "set.group.g.consumers = 5",
        "set.topic.t.partitions = 6",
        "set.group.g.concurrency = 3",
    ];
    actions.extend([
        "lasts = '9s'\nset.group.g.paused = true",
        "lasts = '7s'\nset.broker.up = false",
        "lasts = '8s'\nset.group.g.consumers = 0",
        "lasts = '5s'\nset.group.g.service = '1s'",
    ]);
    if !is_safe {
        actions.extend([
            "reset = { group = 'g', to = 'latest' }",
            "reset = { group = 'g', to = 'earliest' }",
            "reset = { group = 'g', to = '5s ago' }",
            "set.group.g.commit = '3s'",
        ]);
        if text.contains("queue =") {
            actions.extend([
                "set.group.g.queue.commit_on = 'poll'",
                "set.group.g.queue.memory_limit = '15kB'",
                "set.group.g.queue.workers = 5",
            ]);
        }
        if dice.below(2) == 0 {
            text += &dice.lines(&[
                &["[group.h]\ntopic = 't'"],
                &["", "helps = 'g'"],
                &["", "start = '12s'"],
                &["start_from = 'group.g'", "start_from = 'earliest'", "start_from = 'latest'"],
                &["", "stop_at = 'snapshot'", "stop_at = 'caught-up'"],
            ]);
            text += &group(dice, is_safe);
            actions.extend([
                "reset = { group = 'g', to = 'group.h' }",
                "reset = { group = 'h', to = 'latest' }",
                "crash.group = 'h'",
            ]);
        }
    }
    for _ in 0..dice.below(7) {
        text +=
            &format!("[[event]]\nat = '{}ms'\n{}\n", dice.below(120) * 500, dice.pick(&actions));
    }
    text
}

fn for_each_scenario(is_safe: bool, judge: fn(&lagsim::Report)) {
    let failed: Vec<_> = (0..cases(600))
        .into_par_iter()
        .filter(|&seed| {
            let scenario = Scenario::parse(&scenario(seed, is_safe))
                .unwrap_or_else(|error| panic!("seed {seed}: {error}"));
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                judge(&scenario.simulate().unwrap())
            }))
            .is_err()
        })
        .collect();
    let shortest = failed.iter().map(|&seed| scenario(seed, is_safe)).min_by_key(String::len);
    assert!(
        failed.is_empty(),
        "{} fail, such as:\n{}",
        failed.len(),
        shortest.unwrap().replace("\n\n", "\n")
    );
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
    assert!(report.to_json().contains("\"diagnosis\""));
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

/// A limit that never binds changes nothing, but it takes a group off the engine's tight loops.
#[test]
fn the_tight_loops_give_what_the_full_poll_loop_does() {
    (0..cases(300)).into_par_iter().for_each(|seed| {
        let dice = &mut Dice::new(seed);
        let (grain, rate) = [(1, 900), (1, 300), (50, 1_100), (1_000, 800)][dice.below(4)];
        let text = format!("seed = {seed}\nduration = '40s'\ngrain = {grain}\n")
            + &format!("producer.p = {{ topic = 't', rate = '{rate}/s', stop = '30s' }}\n")
            + &dice.lines(&[
                &["", "step = '3s'", "step = '20ms'"],
                &["", "", "producer.q = { topic = 't', rate = '70/s', keys = 'sticky' }"],
                &["[topic.t]\npartitions = 2"],
                &["", "backlog = 3000"],
                &["", "retention = '3s'\nsegment_time = '1s'"],
                &["[group.g]\ntopic = 't'"],
                &["consumers = 1", "consumers = 2", "consumers = 3"],
                &["service = { exponential = '2ms' }", "service = { uniform = ['1ms', '2ms'] }"],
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
                ],
            ]);
        let tight = Scenario::parse(&text).unwrap();
        let full = tight.set("group.g.limit_per_consumer", "1G/s").unwrap();
        let full = if grain == 1 { full.set("topic.t.limit", "1G/s").unwrap() } else { full };
        let [tight, full] = [tight, full].map(|scenario| scenario.simulate().unwrap());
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
        ] {
            let path = format!("group.g.{result}");
            // The limits do space attempts by a nanosecond.
            let [tight, full] =
                [&tight, &full].map(|report| report.value(&path).unwrap().unwrap_or(-1.0));
            assert!((tight - full).abs() < 1e-7, "{path} is {tight}, not {full}, in\n{text}");
        }
    });
}

#[test]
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
