//! Bundles against single messages, on random scenarios that are busy enough to be bundled.

use std::collections::BTreeSet;

use lagsim::{Report, Scenario};

use crate::help::{check, run, summary, value};
use crate::random::{Dice, cases, for_each_seed};

/// A pod can finish about 1,000 messages a second in most of these ways of working.
fn scenario(seed: u64) -> String {
    let dice = &mut Dice::new(seed);
    let mut text = format!("seed = {seed}\nduration = '200s'\n");
    text += &dice.lines(&[
        &["downstream.db = { connections = 8, service = '10ms' }\ntopic.out.partitions = 3"],
        &["[topic.t]"],
        &["partitions = 4", "partitions = 6", "partitions = 12"],
        &["", "backlog = '30k'", "backlog = '90k'\nbacklog_age = '1m'"],
        &["", "", "retention = '30s'\nsegment_time = '3s'\nretention_check = '5s'"],
        &["[producer.p]\ntopic = 't'"],
        &[
            "rate = '700/s'",
            "rate = '1300/s'\narrivals = 'even'",
            "rate = [['0s', '500/s'], ['30s', '6000/s'], ['60s', '500/s']]",
        ],
        &["", "", "keys = 'round-robin'", "keys = { zipf = 0.5, count = 500 }"],
        &["", "", "", "limit = '1100/s'", "max_backlog = '20k'\nover_limit = 'wait'"],
        &["[group.g]\ntopic = 't'"],
        &["consumers = 2", "consumers = 3", "consumers = 4"],
        &[
            "service = '1ms'",
            "service = { exponential = '400us' }",
            "service = { exponential = '1ms' }",
            "service = { p50 = '700us', p99 = '5ms' }",
            "service = '900us'\nbatch_service = '40ms'",
            "service = '900us'\ncall.db.per = 'batch'",
            "service = '900us'\npoll_time = '5ms'\nmax_poll_records = 50",
            "service = { exponential = '8ms' }\nqueue = { workers = 8, pause_above = 600 }",
            "service = '20ms'\nclient = 'rocketmq'",
        ],
        &["", "", "commit = 'record'", "commit = '5s'"],
        &["", "auto_offset_reset = 'earliest'"],
        &["", "", "", "idempotent = true", "limit = '1700/s'", "errors.transient = '1%'"],
        &[
            "",
            "",
            "autoscale = { min = 2, max = 8, lag_threshold = 100 }",
            "autoscale = { min = 2, max = 8, lag_threshold = 5000, scale_down_stabilization = '30s' }",
        ],
        &["", "", "output = 'out'\n[group.next]\ntopic = 'out'\nconsumers = 3\nservice = '400us'"],
        &["[[event]]\nname = 'alert'\nwhen = 'group.g.backlog > 600'"],
    ]);
    for _ in 0..dice.below(3) {
        let action = dice.pick(&[
            "crash.group = 'g'",
            "deploy.group = 'g'",
            "lasts = '25s'\nset.group.g.paused = true",
            "lasts = '15s'\nset.broker.up = false",
            "lasts = '20s'\nset.group.g.service = '30ms'",
            "reset = { group = 'g', to = 'latest' }",
            "reset = { group = 'g', to = '20s ago' }",
        ]);
        text += &format!("[[event]]\nat = '{}ms'\n{action}\n", 5_250 + dice.below(160) * 500);
    }
    text
}

/// A result, and how far it may be from its value at grain 1: a share of that value, plus a fixed amount.
type Tolerance = (&'static str, f64, f64);

const AT_ANY_GRAIN: [Tolerance; 5] = [
    ("group.g.drained_at", 0.02, 2.0),
    ("group.g.lost", 0.02, 500.0),
    ("group.g.consumers.peak", 0.0, 0.0),
    ("group.g.consumer_seconds", 0.02, 0.0),
    ("group.g.backlog.peak", 0.02, 200.0),
];
const UNDER_AUTO: [Tolerance; 5] = [
    ("event.alert.at", 0.0, 1.0),
    ("group.g.lag.peak", 0.01, 0.0),
    ("group.g.lag.mean", 0.01, 0.0),
    ("group.g.latency.p50", 0.02, 0.0),
    ("group.g.latency.p99", 0.02, 0.0),
];
/// How many runs at grain 1 show the spread of a result.
const SEEDS: u64 = 12;

/// The same scenario with another seed, its traffic within 0.5%, and its events within 50 ms. With even
/// traffic and constant times, a seed alone would move nothing.
fn neighbour(text: &str, seed: u64, nth: u64) -> Report {
    let text = text.replace("50ms'\n", &format!("{:02}ms'\n", nth * 37 % 100));
    let scale = 0.995 + (nth * 7 % 11) as f64 / 1_000.0;
    let scenario = Scenario::parse(&text).unwrap();
    let scenario = scenario.set("seed", &(seed + nth * 1_000_000).to_string()).unwrap();
    scenario.set("producer.p.scale", &scale.to_string()).unwrap().simulate().unwrap()
}

/// A result of a bundled run that lies outside the spread of runs at grain 1.
struct Difference {
    grain: &'static str,
    path: &'static str,
    found: f64,
    /// The nearer end of that spread.
    nearest: f64,
}

fn differences(seed: u64, text: &str) -> Vec<Difference> {
    let scenario = Scenario::parse(text).unwrap();
    let run = |key: &str, value: &str| scenario.set(key, value).unwrap().simulate().unwrap();
    // What has not happened by the end of the run is taken to happen then.
    let value = |report: &Report, path: &str| report.value(path).unwrap().unwrap_or(200.0);
    let mut exact = vec![run("grain", "1")];
    let mut differences = Vec::new();
    for (grain, more) in [("auto", &UNDER_AUTO[..]), ("1000", &[])] {
        let bundled = run("grain", grain);
        // Bundles hide small backlogs, so they can delay an alert. They must never cause an alert.
        let alert = [("event.alert.at", 0.0, 1.0)];
        let is_early = value(&bundled, alert[0].0) < value(&exact[0], alert[0].0);
        let more = more.iter().chain(alert.iter().filter(|_| is_early));
        for &(path, share, slack) in AT_ANY_GRAIN.iter().chain(more) {
            let found = value(&bundled, path);
            loop {
                let values = exact.iter().map(|report| value(report, path));
                let low = values.clone().fold(f64::MAX, f64::min);
                let high = values.fold(0.0, f64::max);
                let margin = share * high + slack + (high - low);
                if (low - margin..=high + margin).contains(&found) {
                    break;
                }
                let seeds = exact.len() as u64;
                if seeds == SEEDS {
                    differences.push(Difference {
                        grain,
                        path,
                        found,
                        nearest: found.clamp(low, high),
                    });
                    break;
                }
                exact.push(neighbour(text, seed, seeds));
            }
        }
    }
    differences
}

/// Each line of `grain-misses.txt`: a seed, a grain, a result, and the most percent that it may be off.
fn known_misses() -> Vec<(u64, &'static str, &'static str, f64)> {
    let lines = include_str!("../cases/grain-misses.txt").lines();
    let miss = |line: &'static str| {
        let [seed, grain, path, cap] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            panic!("{line} is not four words")
        };
        (seed.parse().unwrap(), grain, path, cap.trim_end_matches('%').parse().unwrap())
    };
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(miss).collect()
}

/// Bundles draw other random numbers, so a result that differs is held to the spread of runs at grain 1.
fn hold_to_grain_1(seeds: &[u64]) {
    let known = known_misses();
    for_each_seed(seeds, scenario, |seed, text| {
        let too_far = |Difference { grain, path, found, nearest }| {
            let listed = known.iter().find(|miss| (miss.0, miss.1, miss.2) == (seed, grain, path));
            let percent = 100.0 * (found / nearest - 1.0).abs();
            listed.is_none_or(|miss| percent > miss.3).then(|| {
                format!("{seed} {grain} {path} is {percent:.1}% off: {found}, not {nearest}")
            })
        };
        let wrong: Vec<_> = differences(seed, text).into_iter().filter_map(too_far).collect();
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    });
}

#[test]
fn every_grain_agrees_on_drain_time_loss_and_scaling() {
    hold_to_grain_1(&Vec::from_iter(0..cases(50)));
}

#[test]
#[ignore = "long, so left to .ci/run"]
fn the_known_misses_of_bundles_stay_under_their_caps() {
    let seeds: BTreeSet<_> = known_misses().iter().map(|miss| miss.0).collect();
    hold_to_grain_1(&Vec::from_iter(seeds));
}

const BEHIND: &str = "duration = '30m'
topic.t = { partitions = 6, backlog = '2M', backlog_age = '20m' }
producer.p = { topic = 't', rate = '1500/s' }
group.slow = { topic = 't', consumers = 3, service = { exponential = '2.5ms' } }";

#[test]
fn under_auto_a_group_that_keeps_up_is_untouched_by_one_that_is_far_behind() {
    let quick =
        "group.quick={ topic = 't', start_from = 'latest', consumers = 3, service = '1ms' }";
    let [exact, auto] = ["grain=1", "grain=auto"].map(|grain| run(BEHIND, &[quick, grain]));
    for result in ["latency.mean", "latency.max", "lag.mean", "processed"] {
        let path = format!("group.quick.{result}");
        assert_eq!(value(&auto, &path), value(&exact, &path), "{path}");
    }
    // Bundles draw other random numbers, so a different result shows that the run used bundles.
    assert_ne!(value(&auto, "group.slow.processed"), value(&exact, "group.slow.processed"));
}

#[test]
fn deep_in_a_backlog_auto_keeps_the_arithmetic() {
    // 1,200 a second go out, and the last of them were written 160,000 messages into the run.
    let claims = "group.slow.backlog.end 2540000 0.3%; group.slow.latency.max 1693 0.5%";
    check(BEHIND, &["grain=auto"], claims);
    // Each call takes 2 ms of the 2.5, and is counted.
    let calls = [
        "grain=auto",
        "downstream.db.service={ exponential = '2ms' }",
        "group.slow={ service = '500us', call.db = {} }",
    ];
    check(BEHIND, &calls, &format!("{claims}; downstream.db.calls 2160000 0.3%"));
}

#[test]
fn a_wide_run_is_read_less_often_unless_it_has_a_step_or_something_acts_on_it() {
    let text = "duration = '20000s'\ngrain = 1000\ntopic.t.partitions = 1000
        group.g = { topic = 't', service = '1ms' }";
    let blur = |sets: &[&str]| summary(&run(text, sets))["caveats"][0].to_string();
    assert!(blur(&[]).contains("about 2 s"), "{}", blur(&[]));
    for sets in ["step=1s", "event.alert={ when = 'group.g.lag > 5' }"] {
        assert!(blur(&[sets]).contains("about 1 s"), "{}", blur(&[sets]));
    }
}

#[test]
fn negative_draws_of_a_normal_time_count_as_zero_at_every_grain() {
    // The mean is 1 ms × Φ(0.1) + 10 ms × φ(0.1) = 4.509 ms, so 400 s finish 88,700 messages.
    let text = "duration = '400s'\ntopic.t.backlog = '1M'
        group.g = { topic = 't', service = { normal = '1ms', sd = '10ms' } }";
    for grain in ["grain=1", "grain=100", "grain=flow"] {
        check(text, &[grain], "group.g.processed 88700 2%");
    }
}
