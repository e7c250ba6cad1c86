//! How much faster a sweep is on two threads than on one.

use std::process::{Command, Stdio};
use std::time::Instant;

fn seconds(jobs: &str) -> f64 {
    let out = tempfile::tempdir().expect("there is a temporary folder");
    let mut command = Command::new(env!("CARGO_BIN_EXE_lagsim"));
    command
        .args(["sweep", "benches/workloads/queues.toml", "--seeds", "24", "--jobs", jobs, "--out"])
        .arg(out.path());
    let began = Instant::now();
    assert!(
        command.stdout(Stdio::null()).status().is_ok_and(|status| status.success()),
        "the sweep runs"
    );
    began.elapsed().as_secs_f64()
}

fn main() {
    let (one, two) = (0..3).fold((f64::INFINITY, f64::INFINITY), |best, _| {
        (best.0.min(seconds("1")), best.1.min(seconds("2")))
    });
    println!("one thread {one:.2} s, two threads {two:.2} s: {:.2} times as fast", one / two);
}
