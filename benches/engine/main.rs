//! The engine's speed, as ratios to a floor that is measured in the same run.
//! `cargo bench --bench engine -- peers` adds simcore and SimPy, which `python3` must have.

use std::hint::black_box;
use std::process::Command;
use std::time::Instant;

use lagsim::Scenario;
use rand::SeedableRng;
use rand_distr::{Distribution, Exp1};
use rand_xoshiro::Xoshiro256PlusPlus;

/// Twelve M/M/1 queues at 80% load, whose mean latency is 5 ms.
const QUEUES: &str = include_str!("../workloads/queues.toml");
const PEERS: [(&str, &str); 2] = [
    (
        "12 queues on simcore",
        "cargo run -q --release --manifest-path benches/peers/simcore/Cargo.toml",
    ),
    ("12 queues on SimPy", "python3 benches/peers/simpy_queues.py"),
];
const ROUNDS: usize = 9;

/// A workload returns its nanoseconds a message, and their mean latency in seconds.
type Workload = Box<dyn Fn() -> (f64, f64)>;

/// `run` returns how many messages it moved, and their mean latency.
fn timed(run: impl Fn() -> (f64, f64) + 'static) -> Workload {
    Box::new(move || {
        let began = Instant::now();
        let (messages, latency) = run();
        (began.elapsed().as_secs_f64() * 1e9 / messages, latency)
    })
}

/// Lindley's recursion, with each latency put in a histogram: the same answer with no simulator.
fn floor() -> (f64, f64) {
    let mut stream = Xoshiro256PlusPlus::seed_from_u64(1);
    let (mut histogram, mut count, mut sum) = (vec![0u64; 4_096], 0u64, 0u64);
    for _ in 0..12 {
        let (mut arrival, mut finish) = (0i64, 0i64);
        while arrival < 1_200_000_000_000 {
            let (gap, service): (f64, f64) = (Exp1.sample(&mut stream), Exp1.sample(&mut stream));
            arrival += (gap * 1.25e6) as i64;
            finish = finish.max(arrival) + (service * 1e6) as i64;
            histogram[(((finish - arrival) as f64).to_bits() >> 46) as usize % 4_096] += 1;
            (count, sum) = (count + 1, sum + (finish - arrival) as u64);
        }
    }
    black_box(histogram);
    (count as f64, sum as f64 / count as f64 / 1e9)
}

fn lagsim(sets: &[(&str, &str)]) -> Workload {
    let base = Scenario::parse(QUEUES).expect("the workload is valid");
    let scenario = sets.iter().fold(base, |scenario, (path, value)| {
        scenario.set(path, value).expect("the override is valid")
    });
    timed(move || {
        let report = scenario.simulate().expect("it has no events");
        let value = |path| report.value(path).ok().flatten().unwrap_or(f64::NAN);
        (value("topic.t.written"), value("group.g.latency.mean"))
    })
}

/// Runs a program that prints its nanoseconds a message and its mean latency.
fn peer(command: &str) -> (f64, f64) {
    let mut words = command.split(' ');
    let output = Command::new(words.next().unwrap_or_default())
        .args(words)
        .output()
        .expect("the peer starts");
    let numbers: Vec<f64> =
        String::from_utf8_lossy(&output.stdout).split_whitespace().flat_map(str::parse).collect();
    assert_eq!(numbers.len(), 2, "{command}: {}", String::from_utf8_lossy(&output.stderr));
    (numbers[0], numbers[1])
}

fn main() {
    let day = [
        ("duration", "24h"),
        ("producer.p.rate", "2000/s"),
        ("topic.t.partitions", "6"),
        ("group.g.consumers", "3"),
        ("group.g.service", "{ p50 = '2ms', p99 = '9ms' }"),
    ];
    let wide = [
        ("topic.t.partitions", "1000"),
        ("group.g.consumers", "1000"),
        ("producer.p.rate", "800k/s"),
        ("duration", "30s"),
    ];
    let mut workloads: Vec<(&str, Workload)> = vec![
        ("the floor", timed(floor)),
        ("12 queues", lagsim(&[])),
        ("1,000 queues", lagsim(&wide)),
        (
            "12 queues among 10,000 partitions",
            lagsim(&[
                ("topic.idle.partitions", "9988"),
                ("group.idle", "{ topic = 'idle', consumers = 9988, service = '1ms' }"),
            ]),
        ),
        (
            "12 queues, shared downstream",
            lagsim(&[
                ("duration", "5m"),
                ("downstream.db", "{ connections = 12, service = { exponential = '1ms' } }"),
                ("group.g", "{ service = '0s', call.db = {} }"),
            ]),
        ),
        ("12 queues, worker pools", lagsim(&[("duration", "5m"), ("group.g.queue.workers", "1")])),
        (
            "12 queues, of 4 partitions each",
            lagsim(&[("duration", "5m"), ("topic.t.partitions", "48")]),
        ),
        ("a day at 2,000/s", lagsim(&day)),
        ("that day at grain 1,000", lagsim(&[&day[..], &[("grain", "1000")]].concat())),
    ];
    for (name, command) in
        PEERS.into_iter().filter(|_| std::env::args().any(|word| word == "peers"))
    {
        workloads.push((name, Box::new(move || peer(command))));
    }
    // Rounds are interleaved and the best is kept, so that a busy moment skews no ratio.
    let mut rows: Vec<_> =
        workloads.iter().map(|workload| (workload.0, (f64::INFINITY, 0.0))).collect();
    for _ in 0..ROUNDS {
        for ((_, workload), (_, best)) in workloads.iter().zip(&mut rows) {
            let (nanos, latency) = workload();
            *best = (nanos.min(best.0), latency);
        }
    }
    println!(
        "{:<36}{:>14}{:>14}{:>16}",
        "workload", "ns a message", "of the floor", "mean latency"
    );
    for &(name, (nanos, latency)) in &rows {
        let share = rows[0].1.0 / nanos * 100.0;
        let shown = if latency < 1.0 {
            format!("{:.3} ms", latency * 1e3)
        } else {
            format!("{latency:.0} s")
        };
        println!("{name:<36}{nanos:>14.2}{share:>13.1}%{shown:>16}");
        assert!(name.contains("day") || (latency / 0.005 - 1.0).abs() < 0.03, "theory says 5 ms");
    }
}
