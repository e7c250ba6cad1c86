//! Tests the engine on random scenarios against two references: the [`plain`] simulator, and the engine with
//! its shortcuts switched off.

mod plain;

use rand::RngExt;

use super::random;
use super::{Detail, Simulation};
use crate::Scenario;
use crate::scenario::Layer;

/// Enough partitions and messages for a producer to fill its staging buffers.
const WIDE: &str = r#"
    duration = "3s"
    topic.t.partitions = 150
    producer.p = { topic = "t", rate = "20k/s" }
    group.g = { topic = "t", consumers = 150, service = { exponential = "5ms" } }
"#;

fn random_scenario(seed: u64) -> String {
    let mut stream = random::stream(seed, &["oracle"]);
    let mut pick = |options: &[&'static str]| options[stream.random_range(0..options.len())];
    let partitions = pick(&["1", "2", "3", "7"]);
    let mut text = format!(
        "seed = {seed}\nduration = '21s'\nstep = '{}'\ntopic.t = {{ partitions = {partitions}, backlog = {} }}\n\
         topic.u.partitions = {partitions}\nproducer.p = {{ topic = 't', rate = '{}/s' }}\n\
         downstream.d = {{ connections = {}, service = {{ exponential = '2ms' }} }}\n",
        pick(&["1s", "7s", "100ms"]),
        pick(&["0", "0", "900"]),
        pick(&["1", "90", "250", "700"]),
        pick(&["1", "3"]),
    );
    let second = pick(&["", "", "[group.h]\ntopic = 't'", "output = 'u'\n[group.h]\ntopic = 'u'"]);
    for heading in
        ["[group.g]\ntopic = 't'", second].into_iter().filter(|heading| !heading.is_empty())
    {
        let lines = [
            heading,
            pick(&["consumers = 1", "consumers = 2", "consumers = 3", "consumers = 7"]),
            pick(&[
                "service.exponential = '3ms'",
                "service = { p50 = '2ms', p99 = '30ms' }",
                "service.uniform = ['1ms', '9ms']",
            ]),
            pick(&["max_poll_records = 1", "max_poll_records = 20", ""]),
            pick(&["max_partition_fetch_bytes = '5kB'", ""]),
            pick(&["commit = 'batch'", "commit = 'record'", "commit = '1300ms'"]),
            pick(&["", "", "batch_service.exponential = '20ms'", "queue.workers = 3"]),
            pick(&["", "", "", "limit = '333/s'", "call.d = {}"]),
            pick(&[
                "",
                "",
                "",
                "errors = { transient = '30%', retries = 2, backoff = ['3ms', '11ms'] }",
            ]),
        ];
        text += &(lines.join("\n") + "\n");
    }
    text + pick(&[
        "",
        "",
        "[[event]]\nat = '8250ms'\nset.group.g.service.exponential = '6ms'",
        "[[event]]\nat = '5250ms'\nset.group.g.paused = true\n[[event]]\nat = '9750ms'\nset.group.g.paused = false",
    ])
}

#[test]
fn the_engine_agrees_with_an_event_for_each_message() {
    for text in (0..400).map(random_scenario).chain([WIDE.to_owned()]) {
        let scenario = Scenario::parse(&text).unwrap();
        let report = scenario.simulate().unwrap();
        let settings = &scenario.settings;
        let layers: Vec<_> = settings.event.keys().map(Layer::Set).collect();
        let phases: Vec<_> = (1..=layers.len())
            .map(|count| scenario.settings_under(&layers[..count], settings).unwrap())
            .collect();
        for (group, plain) in settings.group.iter().zip(plain::simulate(settings, &phases)) {
            let path = |key: &str| format!("group.{}.{key}", group.name);
            let value = |key: &str| report.value(&path(key)).unwrap().unwrap_or(0.0);
            let lags: Vec<_> =
                report.series(&path("lag")).unwrap()[1..].iter().map(|row| row.1).collect();
            assert_eq!(lags, plain.lags, "{}\n{text}", group.name);
            let counts = [plain.latencies.len() as u64, plain.retries, plain.skipped];
            assert_eq!(
                ["processed", "retries", "skipped"].map(value),
                counts.map(|count| count as f64),
                "{text}"
            );
            assert_eq!(
                value("latency.max"),
                plain.latencies.iter().max().map_or(0.0, |max| max.seconds()),
                "{text}"
            );
            let total: i64 = plain.latencies.iter().map(|latency| latency.0).sum();
            assert!(
                (value("latency.mean") * 1e9 - total as f64 / counts[0].max(1) as f64).abs() < 0.01,
                "{text}"
            );
        }
    }
}

#[test]
fn each_exact_shortcut_is_taken_and_changes_no_result() {
    let mut taken = [0; 4];
    for text in (400..600).map(random_scenario) {
        let scenario = Scenario::parse(&text).unwrap();
        let [with, without] = [false, true].map(|is_switched_off| {
            let mut simulation = Simulation::new(&scenario, Detail::Outline);
            simulation.shortcuts().is_switched_off = is_switched_off;
            simulation.run_until(scenario.settings.duration).unwrap();
            let counts = simulation.shortcuts().taken;
            assert!(!is_switched_off || counts == [0; 5]);
            taken.iter_mut().zip(counts).for_each(|(all, own)| *all += own);
            let outcome = simulation.finish().unwrap();
            format!("{:?}", (outcome.gauges, outcome.totals, outcome.latencies))
        });
        assert!(with == without, "{text}");
    }
    assert!(taken.iter().all(|&count| count > 100), "{taken:?}");
}

#[test]
fn a_long_poll_is_taken_and_drains_when_the_poll_loop_does() {
    let text = "duration = '5m'\ngrain = 1000\ntopic.t = { partitions = 8, backlog = '1M' }\n\
                producer.p = { topic = 't', rate = '8k/s' }\ngroup.g = { topic = 't', consumers = 4, service = '250us' }";
    let scenario = Scenario::parse(text).unwrap();
    for is_switched_off in [false, true] {
        let mut simulation = Simulation::new(&scenario, Detail::Outline);
        simulation.shortcuts().is_switched_off = is_switched_off;
        simulation.run_until(scenario.settings.duration).unwrap();
        assert_eq!(simulation.shortcuts().taken[4] == 0, is_switched_off);
        // 16,000 a second go out and 8,000 come in, so a million take 125 s.
        let drained_at = simulation.finish().unwrap().groups.raw[0].episodes.drained_at().unwrap();
        assert!((drained_at.seconds() - 125.0).abs() < 2.5, "{drained_at:?}");
    }
}

#[test]
fn a_flow_of_a_hundred_times_the_messages_costs_under_three_times_as_much() {
    for extra in [
        "",
        "client = 'librdkafka'",
        "errors.transient = '1%'",
        "call.d = {}",
        "queue = { workers = 2, pause_above = 1000 }",
    ] {
        let effort = |hours: u64, rate: u64| {
            let text = format!(
                "duration = '{hours}h'\ngrain = 'flow'\ntopic.t = {{ partitions = 20, backlog = {} }}\n\
                 producer.p = {{ topic = 't', rate = '{rate}/s' }}\ndownstream.d.service = '10us'\n\
                 [group.g]\ntopic = 't'\nconsumers = 10\nservice = '{}us'\n{extra}",
                hours * rate * 600,
                5_000_000 / rate
            );
            Simulation::new(&Scenario::parse(&text).unwrap(), Detail::Outline)
                .finish()
                .unwrap()
                .effort
        };
        let (small, large) = (effort(1, 1_000), effort(10, 10_000));
        assert!(large < 3 * small && small < 20_000, "{extra}: {small} and {large}");
    }
}
