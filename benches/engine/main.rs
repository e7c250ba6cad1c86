//! The engine's speed, as a share of the speed of a floor that is measured in the same run.
//! `cargo bench --bench engine -- peers` adds simcore and SimPy, which `python3` must have.

mod floors;

use std::process::Command;
use std::time::Instant;

use lagsim::Scenario;

const ROUNDS: usize = 5;
const PEERS: [(&str, &str); 2] = [
    (
        "queues on simcore",
        "cargo run -q --release --example queues --manifest-path benches/peers/simcore/Cargo.toml",
    ),
    ("queues on SimPy", "python3 benches/peers/simpy_queues.py"),
];

type Overrides = &'static [(&'static str, &'static str)];

/// Changes to `queues` that add next to no work, and leave its latency as it is.
const SMALL_CHANGES: [(&str, Overrides); 8] = [
    (
        "queues, 1,000 of them",
        &[
            ("topic.t.partitions", "1000"),
            ("group.g.consumers", "1000"),
            ("producer.p.rate", "800k/s"),
            ("duration", "15s"),
        ],
    ),
    (
        "queues, 9,988 idle members",
        &[
            ("topic.idle.partitions", "9988"),
            ("group.idle", "{ topic = 'idle', consumers = 9988, service = '1ms' }"),
        ],
    ),
    ("queues, a quiet producer", &[("producer.quiet", "{ topic = 't', rate = '1/s' }")]),
    ("queues, poll_time", &[("group.g.poll_time", "1us")]),
    ("queues, an output", &[("topic.out", "{}"), ("group.g.output", "out")]),
    ("queues, named keys", &[("producer.p.keys", "{ zipf = 0, count = 100000 }")]),
    ("queues, a loose limit", &[("group.g.limit", "100k/s")]),
    ("queues, rare errors", &[("group.g.errors", "{ transient = '0.01%', backoff = '1ms' }")]),
];

#[derive(Clone, Copy)]
struct Measured {
    nanos_a_message: f64,
    mean_latency: f64,
}

struct Row {
    name: String,
    run: Box<dyn Fn() -> Measured>,
    /// Whether the run must give the mean latency of its floor.
    is_checked: bool,
}

/// `run` returns how many messages it moved, and their mean latency.
fn timed(name: &str, run: impl Fn() -> (f64, f64) + 'static) -> Row {
    let run = move || {
        let began = Instant::now();
        let (messages, mean_latency) = run();
        Measured { nanos_a_message: began.elapsed().as_secs_f64() * 1e9 / messages, mean_latency }
    };
    Row { name: name.into(), run: Box::new(run), is_checked: true }
}

fn floor(name: &str, floor: fn(&mut floors::Run)) -> Row {
    timed(&format!("the floor of {name}"), move || floors::measure(floor))
}

/// Counts a message once for each stage that processes it.
fn lagsim(name: &str, file: &str, overrides: Overrides) -> Row {
    let path = format!("benches/workloads/{file}.toml");
    let text = std::fs::read_to_string(path).expect("the workload is there");
    let mut scenario = Scenario::parse(&text).expect("the workload is valid");
    for (path, value) in overrides {
        scenario = scenario.set(path, value).expect("the override is valid");
    }
    timed(name, move || {
        let report = scenario.simulate().expect("the workload runs");
        let value = |path: &str| report.value(path).ok().flatten();
        let stages = ["g", "parse", "enrich", "write"];
        let processed =
            stages.iter().filter_map(|group| value(&format!("group.{group}.processed")));
        (processed.sum(), value("group.g.latency.mean").unwrap_or(f64::NAN))
    })
}

fn workload(file: &str) -> Row {
    lagsim(file, file, &[])
}

/// Runs a program that prints its nanoseconds a message and its mean latency.
fn peer(name: &str, command: &'static str) -> Row {
    let run = move || {
        let mut words = command.split(' ');
        let program = words.next().unwrap_or_default();
        let output = Command::new(program).args(words).output().expect("the peer starts");
        let printed = String::from_utf8_lossy(&output.stdout);
        let numbers: Vec<f64> = printed.split_whitespace().flat_map(str::parse).collect();
        assert_eq!(numbers.len(), 2, "{command}: {}", String::from_utf8_lossy(&output.stderr));
        Measured { nanos_a_message: numbers[0], mean_latency: numbers[1] }
    };
    Row { name: name.into(), run: Box::new(run), is_checked: true }
}

/// Each table begins with its floor.
fn tables() -> Vec<Vec<Row>> {
    let mut queues = vec![floor("queues", floors::queues), workload("queues")];
    for (name, overrides) in SMALL_CHANGES {
        queues.push(lagsim(name, "queues", overrides));
    }
    if std::env::args().any(|word| word == "peers") {
        queues.extend(PEERS.map(|(name, command)| peer(name, command)));
    }
    let mut ordinary = vec![
        floor("several-partitions", floors::several_partitions),
        workload("several-partitions"),
    ];
    for file in ["keyed-wave", "retries", "three-stages", "keda"] {
        ordinary.push(Row { is_checked: false, ..workload(file) });
    }
    let pool = vec![floor("worker-pool", floors::worker_pool), workload("worker-pool")];
    let database =
        vec![floor("shared-database", floors::shared_database), workload("shared-database")];
    vec![queues, ordinary, pool, database]
}

/// Rounds are interleaved and the best is kept, so that a busy moment skews no ratio.
fn best_of_rounds(rows: &[Row]) -> Vec<Measured> {
    let mut best: Vec<Measured> = rows.iter().map(|row| (row.run)()).collect();
    for _ in 1..ROUNDS {
        for (row, best) in rows.iter().zip(&mut best) {
            best.nanos_a_message = best.nanos_a_message.min((row.run)().nanos_a_message);
        }
    }
    best
}

fn main() {
    println!("{:<34}{:>14}{:>14}", "workload", "ns a message", "of the floor");
    for rows in tables() {
        let best = best_of_rounds(&rows);
        let floor = best[0];
        for (row, measured) in rows.iter().zip(best) {
            let share = floor.nanos_a_message / measured.nanos_a_message * 100.0;
            println!("{:<34}{:>14.1}{share:>13.1}%", row.name, measured.nanos_a_message);
            if row.is_checked {
                let (own, expected) = (measured.mean_latency, floor.mean_latency);
                assert!(
                    (own / expected - 1.0).abs() < 0.03,
                    "a latency of {own} s, not {expected} s"
                );
            }
        }
    }
}
