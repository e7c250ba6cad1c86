//! Relations between runs, and between the results of one run, over random scenarios.

use std::collections::BTreeSet;
use std::sync::Mutex;

use lagsim::{Report, Scenario};
use serde_json::Value;

use crate::help::{run, summary, value};
use crate::random::{Dice, cases, for_each_seed, scenario, with_faults, with_more_of_the_model};

/// Seeds from here on give scenarios with faults.
const WITH_FAULTS: u64 = 1 << 32;

/// Scenarios at `grain = 1`. Half of them have safe settings, and half use more of the model.
fn any_scenario(seed: u64) -> String {
    let make = match seed {
        WITH_FAULTS.. => with_faults,
        _ if (seed / 2).is_multiple_of(2) => scenario,
        _ => with_more_of_the_model,
    };
    let text = make(seed, seed.is_multiple_of(2)).replace("grain = 'auto'", "");
    text.replace("grain = 20", "").replace("step = '3s'", "").replace("'10m'", "'200s'")
}

/// The first seeds without and with faults, and those that once broke a relation: share groups whose members were woken at
/// other times, members that ran ahead of a rebalance, the forgotten times of lost messages, and bursts
/// that passed for chance.
fn seeds(usual: u64) -> Vec<u64> {
    const ONCE_BROKEN: [u64; 29] = [
        774, 1966, 1989, 2197, 2566, 2972, 3702, 3731, 3958, 4211, 4252, 4291, 4431, 4463, 4723,
        5398, 5937, 5987, 6336, 7698, 7928, 7943, 8553, 9047, 9231, 9240, 9530, 9630, 18922,
    ];
    const ONCE_BROKEN_WITH_FAULTS: [u64; 19] = [
        1063, 1527, 3067, 3843, 5572, 5883, 6909, 7406, 8906, 9521, 10086, 12191, 12942, 15000,
        15160, 16721, 17273, 17512, 19235,
    ];
    let first = 0..cases(usual);
    let once_broken = ONCE_BROKEN.into_iter().filter(|seed| !first.contains(seed));
    // With faults, sends that could not be written counted as load, a peak was missed behind a stalled high
    // watermark, two members had requeued one record, and a commit came late.
    let once_broken = once_broken.chain(ONCE_BROKEN_WITH_FAULTS.map(|seed| WITH_FAULTS + seed));
    let with_faults = first.clone().map(|seed| WITH_FAULTS + seed);
    first.clone().chain(with_faults).chain(once_broken).collect()
}

/// Asserts that every result of the groups, works and downstreams in `first` is the same in `second`.
#[track_caller]
fn assert_same(first: &Report, second: &Report, why: &str) {
    fn compare(first: &Value, second: &Value, path: &str) {
        match (first.as_object(), first.as_f64().zip(second.as_f64())) {
            (Some(table), _) => {
                for (key, inner) in table {
                    compare(inner, &second[key], &format!("{path}.{key}"));
                }
            }
            // Sums of floats depend on their order.
            (_, Some((a, b))) => assert!((a - b).abs() <= 1e-9 * a.abs(), "{path}: {a}, {b}"),
            _ => assert_eq!(first, second, "{path}"),
        }
    }
    let (first, second) = (summary(first), summary(second));
    for scope in ["group", "work", "downstream", "producer"] {
        compare(&first[scope], &second[scope], &format!("{why}: {scope}"));
    }
}

/// The engine leaves out a limit that the threads cannot reach. It has to keep the limit of an idempotent
/// group, whose repeats may take no time, so here every attempt asks for its permit.
#[test]
fn a_limit_that_is_kept_and_never_binds_changes_nothing() {
    for_each_seed(&seeds(100), any_scenario, |seed, text| {
        let (key, own) =
            [("limit", "limit = '80/s'"), ("limit_per_consumer", "limit_per_consumer")]
                [Dice::new(!seed).below(2)];
        let (keeps, limit) = ("group.g.idempotent=true", format!("group.g.{key}=1G/s"));
        if !text.contains(own) {
            assert_same(&run(text, &[keeps]), &run(text, &[keeps, &limit]), &limit);
        }
    });
}

#[test]
fn what_never_binds_or_is_never_read_changes_nothing() {
    // Each idle setting comes with a word that shows that the scenario has the setting already.
    const IDLE: [(&str, &[&str]); 12] = [
        ("memory_limit", &["group.g.memory_limit=1000GB"]),
        (
            "broker.count",
            &["broker.count=3", "topic.t.replicas=3", "topic.t.min_insync_replicas=2"],
        ),
        ("limit = '80/s'", &["group.g.limit=1G/s"]),
        ("limit_per_consumer", &["group.g.limit_per_consumer=1G/s"]),
        ("limit = '40/s'", &["topic.t.limit=1G/s"]),
        ("limit = '30/s'", &["producer.p.limit=1G/s"]),
        ("max_backlog", &["producer.p.max_backlog=1G"]),
        ("producer.idle", &["producer.idle={ topic = 't', rate = '0/s' }"]),
        ("topic.unread", &["topic.unread={}", "producer.a={ topic = 'unread', rate = '30/s' }"]),
        ("slo.idle", &["slo.idle={ group = 'g', within = '1s', share = '50%', window = '7s' }"]),
        ("price", &["group.g.price=1/h", "topic.t.price=1/h"]),
        ("event.idle", &["event.idle={ at = '7250ms', set.broker.memory_base = '1MB' }"]),
    ];
    for_each_seed(&seeds(200), any_scenario, |seed, text| {
        let (dice, plain) = (&mut Dice::new(!seed), run(text, &[]));
        for _ in 0..2 {
            let (word, sets) = IDLE[dice.below(IDLE.len())];
            if !text.contains(word) {
                assert_same(&plain, &run(text, sets), sets[0]);
            }
        }
    });
}

/// A group that always has work, and calls a database. Constant times would let members keep in step.
fn busy_scenario(seed: u64) -> String {
    format!("seed = {seed}\nduration = '200s'\n")
        + &Dice::new(seed).lines(&[
            &["topic.t = { partitions = 6, backlog = '10M' }\ntopic.out = {}"],
            &["producer.p = { topic = 't', rate = '20/s' }"],
            &["[downstream.db]\nservice = { exponential = '20ms' }"],
            &["connections = 1", "connections = 3", ""],
            &["[group.g]\ntopic = 't'\nmax_poll_records = 20"],
            &["consumers = 1", "consumers = 2"],
            &["service = '10ms'", "service = { uniform = ['5ms', '35ms'] }"],
            &["", "limit = '15/s'", "limit_per_consumer = '10/s'"],
            &["", "poll_time = '100ms'", "commit = 'record'", "commit = '3s'"],
            &["", "assignor = 'cooperative-sticky'", "assignor = 'uniform'"],
            &["", "queue = { workers = 4, capacity = 40 }"],
            &["call.db = {}", "call.db = { timeout = '2s', optional = true }"],
        ])
}

/// Changes to how fast a busy group goes, which need no pod to start.
const PACE: [&str; 15] = [
    "group.g.service='70ms'",
    "group.g.limit='4/s'",
    "group.g.limit='none'",
    "group.g.limit_per_consumer='3/s'",
    "group.g.limit_per_consumer='none'",
    "group.g.poll_time='900ms'",
    "group.g.max_poll_records=1",
    "group.g.paused=true",
    "group.g.errors.transient='30%'",
    "group.g.call.db.enabled=false",
    "group.g.queue.workers=1",
    "downstream.db.connections=40",
    "downstream.db.service='90ms'",
    "downstream.db.slowdown='100%'",
    "downstream.db.failures='30%'",
];

/// A run with the change from the start, and one that gets it by an event. None if it does not apply.
fn with_change(text: &str, change: &str, at: &str) -> Option<(Report, Report)> {
    let (path, new) = change.split_once('=').unwrap();
    let scenario = Scenario::parse(text).unwrap();
    let by_event = scenario.set("event.change", &format!("{{ at = '{at}', set.{path} = {new} }}"));
    let both = (scenario.set(path, new).ok()?, by_event.ok()?);
    Some((both.0.simulate().unwrap(), both.1.simulate().unwrap()))
}

/// Holds random changes to `judge`, which says whether each had an effect. All must, somewhere.
fn for_each_change(
    changes: &[&str],
    make: fn(u64) -> String,
    judge: impl Fn(&str, &str) -> Option<bool> + Sync,
) {
    let without_effect = Mutex::new(changes.iter().collect::<BTreeSet<_>>());
    for_each_seed(&seeds(20 * changes.len() as u64), make, |seed, text| {
        let change = changes[seed as usize / 2 % changes.len()];
        if judge(text, change) == Some(true) {
            without_effect.lock().unwrap().remove(&change);
        }
    });
    assert_eq!(without_effect.into_inner().unwrap(), BTreeSet::new());
}

/// Pods and partitions are left out: by an event they pay for start-up and a rebalance, even at 0s.
#[test]
#[ignore = "long, so left to .ci/run"]
fn an_event_at_the_start_is_the_plain_setting() {
    let others = [
        "group.g.commit='5s'",
        "group.g.linger='700ms'",
        "group.g.batch_service='200ms'",
        "group.g.max_partition_fetch_bytes='3kB'",
        "group.g.output='out'",
        "producer.p.scale=2",
        "producer.p.keys='round-robin'",
        "producer.p.salt=4",
        "group.g.fetch_min_bytes='5kB'",
        "producer.p.limit='7/s'",
        "topic.t.limit='9/s'",
    ];
    for_each_change(&[&PACE[..], &others].concat(), any_scenario, |text, change| {
        // The scenario's own event at 0s wins over a plain setting, but not over a later event.
        let (path, _) = change.split_once('=').unwrap();
        let is_rival = |event: &str| event.contains("at = '0ms'") && event.contains(path);
        if text.split("[[event]]").any(is_rival) {
            return None;
        }
        let (plain, by_event) = with_change(text, change, "0s")?;
        assert_same(&plain, &by_event, change);
        let [before, after] = [&run(text, &[]), &plain].map(summary);
        Some(before["group"] != after["group"])
    });
}

#[test]
fn after_a_change_throughput_tends_to_that_of_a_run_begun_with_it() {
    let pods = ["group.g.consumers=6", "group.g.concurrency=3"];
    let late_rate = |report: &Report| {
        let rates = report.series("group.g.throughput").unwrap();
        rates[61..].iter().map(|row| row.1).sum::<f64>() / 140.0
    };
    for_each_change(&[&PACE[..], &pods].concat(), busy_scenario, |text, change| {
        let (plain, by_event) = with_change(text, change, "20s")?;
        let [before, wanted, found] = [&run(text, &[]), &plain, &by_event].map(late_rate);
        // Two random counts differ by about the root of their size.
        let allowed = 0.02 * wanted + 6.0 * (wanted / 140.0).sqrt();
        assert!((found - wanted).abs() <= allowed, "{change}: {found}/s, not {wanted}/s");
        Some((before - wanted).abs() > 2.0 * allowed)
    });
}

#[test]
fn step_moves_neither_the_drain_nor_the_episodes() {
    // Autoscalers and `stop_at` act at steps, so they would make the runs themselves differ.
    let make = |seed| {
        let text = any_scenario(seed);
        let is_kept = |line: &&str| !line.starts_with("autoscale") && !line.starts_with("stop_at");
        text.lines().filter(is_kept).collect::<Vec<_>>().join("\n")
    };
    for_each_seed(&seeds(200), make, |seed, text| {
        let step = Dice::new(!seed).pick(&["step=170ms", "step=7s", "step=90s"]);
        let (usual, other) = (run(text, &[]), run(text, &[step]));
        for path in ["group.g.drained_at", "work.g.drained_at", "group.g.episodes"] {
            assert_eq!(usual.value(path), other.value(path), "{path} at {step}");
        }
        // A group whose pods all die as they start has no utilisation.
        let [usual, other] = [usual, other]
            .map(|report| report.value("group.g.utilisation").unwrap().unwrap_or(-1.0));
        assert!((usual - other).abs() < 1e-9, "utilisation at {step}: {usual}, {other}");
    });
}

#[test]
fn the_drain_agrees_with_the_backlog_curve() {
    for_each_seed(&seeds(400), any_scenario, |_, text| {
        let report = run(text, &[]);
        let [backlog, age, done] = ["backlog", "age", "throughput"].map(|gauge| {
            let rows = report.series(&format!("group.g.{gauge}")).unwrap();
            rows.into_iter().map(|row| row.1).collect::<Vec<_>>()
        });
        let [peak, peak_at, oldest] = ["backlog.peak", "backlog.peak_at", "age.peak"]
            .map(|path| value(&report, &format!("group.g.{path}")));
        // No scenario here gets more than 125 messages a second, or has a use for holding them long.
        let (usual_level, usual_age) = (600.0, if text.contains("errors") { 60.0 } else { 30.0 });
        let retries_for_hours = text.contains("rocketmq");
        // What a producer has held through an outage can come and go within the allowance, which back-offs lengthen.
        let allowance = if text.contains("errors") { 10 } else { 5 };
        let soon_after = backlog.get(peak_at as usize + allowance).copied().unwrap_or(peak);
        let is_large = peak > usual_level && soon_after > peak / 4.0;
        match report.value("group.g.drained_at").unwrap() {
            None => assert!(backlog[backlog.len() - 1] > 0.0 || backlog[backlog.len() - 2] > 0.0),
            Some(0.0) => {
                assert_eq!((backlog[0], value(&report, "group.g.episodes")), (0.0, 0.0));
                assert!(!is_large && (oldest < usual_age || retries_for_hours));
            }
            Some(at) => {
                let (before, after) = (at.floor() as usize, at.ceil() as usize);
                let next = (after + 1).min(backlog.len() - 1);
                assert!(backlog[after].min(backlog[next]) <= usual_level, "not yet at {at}");
                if is_large {
                    assert!(at >= peak_at, "{at} is before the peak");
                    let has_passed_the_peak = |row: usize| row as f64 - age[row] > peak_at;
                    assert!([after, next].into_iter().any(has_passed_the_peak), "it waits at {at}");
                    // A group that loses its backlog is still behind, if it is offered more than it can do.
                    let is_worked_off =
                        |row: usize| backlog[row] == 0.0 && done[row] >= backlog[row - 1];
                    assert!(!(peak_at as usize..before).any(is_worked_off), "empty before {at}");
                }
            }
        }
    });
}

/// The figure that follows `words`, in seconds if it is a time.
fn figure_after(text: &str, words: &str) -> Option<f64> {
    let mut rest = text.split_once(words)?.1.split(' ');
    let number: f64 = rest.next()?.replace([',', ':', ';'], "").parse().unwrap();
    let unit = match rest.next().map(|unit| unit.trim_end_matches([',', '.', ';'])) {
        Some("ms") => 1e-3,
        Some("min") => 60.0,
        _ => 1.0,
    };
    Some(number * unit)
}

#[test]
fn no_headline_contradicts_its_summary() {
    // The scenario has one work, so the headline is about that work.
    let make = |seed| {
        let text = any_scenario(seed).replace("slo.whole", "# slo.whole");
        let text = text.replace("[group.tail]\ntopic = 'out'\nservice = '1ms'", "");
        let text = text.replace("[group.tail]\ntopic = ['out', 't']\ncall.db = {}", "");
        text.replace("helps = 'g'", "").replace("[group.h]", "[group.h]\nhelps = 'g'")
    };
    for_each_seed(&seeds(400), make, |_, text| {
        let report = run(text, &[]);
        let all = summary(&report);
        let (verdict, diagnosis) = (all["verdict"].as_str().unwrap(), all["diagnosis"].to_string());
        let drained_at = report.value("work.g.drained_at").unwrap();
        let keeps_up = verdict.contains("keeps up") || verdict.contains("zero at every step");
        assert_eq!(keeps_up, drained_at == Some(0.0), "{verdict}");
        assert!(keeps_up || !diagnosis.contains("healthy"), "{diagnosis}");

        let is_replay = all["caveats"].to_string().contains("belongs to another episode");
        let told = figure_after(verdict, "drained by ");
        if let Some(told) = told.filter(|_| !is_replay) {
            assert!((told / drained_at.unwrap() - 1.0).abs() < 0.006, "{verdict}");
        }
        assert!(
            told.is_some()
                || drained_at.is_none()
                || keeps_up
                || is_replay
                || verdict.contains("because messages are dropped")
        );
        let gauge = if verdict.starts_with("Lag") { "group.g.lag" } else { "work.g.backlog" };
        let peak = figure_after(verdict, "peaks at ").or(figure_after(verdict, "starts at "));
        let highest = value(&report, &format!("{gauge}.peak"));
        let is_told_apart = figure_after(&all["caveats"].to_string(), ", with ") == Some(highest);
        if let Some(peak) =
            peak.filter(|_| highest > 600.0 && drained_at.is_some() && !is_told_apart)
        {
            assert!((peak / highest - 1.0).abs() < 0.1, "{verdict}, for a peak of {highest}");
        }
        if let Some(end) = figure_after(verdict, "reaches ") {
            assert_eq!(end, value(&report, &format!("{gauge}.end")), "{verdict}");
        }
        if let (Some(peak), Some(again)) = (peak, figure_after(&diagnosis, "peaks at ")) {
            assert_eq!(peak, again, "{verdict}: {diagnosis}");
        }
        if let (Some(told), Some(again)) = (told, figure_after(&diagnosis, "worked off by ")) {
            assert_eq!(told, again, "{verdict}: {diagnosis}");
        }
        if !text.contains("[group.h]") {
            let episodes = value(&report, "group.g.episodes");
            assert_eq!(verdict.contains(&format!("of {episodes} episodes")), episodes > 1.0);
        }
    });
}
