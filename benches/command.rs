//! What a user of the command sees: whole processes, charts and files included, against floors that are
//! measured in the same run. A process with one thread takes its CPU time.

#[expect(dead_code, reason = "the engine's benchmark uses the other floors")]
#[path = "engine/floors.rs"]
mod floors;

use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const ROUNDS: usize = 5;
const INCIDENTS: [&str; 5] = ["large", "medium", "database", "three-groups", "waves"];

type Floor = fn(&mut floors::Run);

struct Process {
    seconds: f64,
    /// The time until the command wrote anything to stderr, or ended.
    seconds_to_a_word: f64,
    /// The peak memory is known only on Linux.
    peak_mebibytes: Option<f64>,
}

fn best(rounds: usize, seconds: impl Fn() -> f64) -> f64 {
    (0..rounds).map(|_| seconds()).fold(f64::MAX, f64::min)
}

/// The seconds that a floor takes, and how many messages it moves.
fn floor(floor: Floor) -> (f64, f64) {
    let began = Instant::now();
    let (messages, _) = floors::measure(floor);
    (began.elapsed().as_secs_f64(), messages)
}

fn lagsim(verb: &str, scenario: &Path, threads: &str) -> Process {
    let out = tempfile::tempdir().expect("there is a folder for the output");
    let mut command = Command::new(env!("CARGO_BIN_EXE_lagsim"));
    command.arg(verb).arg(scenario).arg("--out").arg(out.path()).env("RAYON_NUM_THREADS", threads);
    command.args(["--jobs", threads].iter().filter(|_| verb == "advise"));
    let began = Instant::now();
    let mut child =
        command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().expect("lagsim starts");
    let mut stderr = child.stderr.take().expect("stderr is piped");
    let listener = std::thread::spawn(move || {
        stderr.read_exact(&mut [0]).ok();
        let seconds = began.elapsed().as_secs_f64();
        std::io::copy(&mut stderr, &mut std::io::sink()).ok();
        (seconds, began.elapsed().as_secs_f64())
    });
    let mut peak_mebibytes = None;
    while !listener.is_finished() {
        peak_mebibytes = peak_memory(child.id()).or(peak_mebibytes);
        std::thread::sleep(Duration::from_millis(10));
    }
    assert!(child.wait().is_ok_and(|status| status.success()), "{verb} {}", scenario.display());
    let (seconds_to_a_word, seconds) = listener.join().expect("stderr is read");
    Process { seconds, seconds_to_a_word, peak_mebibytes }
}

fn peak_memory(process: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.split_whitespace().next()?.parse::<f64>().ok()? / 1_024.0)
}

/// A scenario of groups that share nothing, each behind on a topic of its own.
fn independent_groups(count: usize) -> String {
    let part = |nth| {
        format!(
            "topic.t{nth} = {{ partitions = 24, backlog = '3M' }}\nproducer.p{nth} = {{ topic = 't{nth}', rate = '1900/s' }}\n\
             group.g{nth} = {{ topic = 't{nth}', consumers = 6, service = '4ms' }}\n"
        )
    };
    format!("duration = '3h'\n{}", (0..count).map(part).collect::<String>())
}

fn main() {
    let workload = |name: &str| Path::new("benches/workloads").join(name).with_extension("toml");
    println!("{:<28}{:>10}{:>10}{:>14}", "lagsim run", "threads", "seconds", "of the floor");
    let floors: [(&str, Floor); 2] = [
        ("several-partitions", floors::several_partitions),
        ("shared-database", floors::shared_database),
    ];
    for (name, own) in floors {
        let text = std::fs::read_to_string(workload(name)).expect("the workload is there");
        let report = lagsim::Scenario::parse(&text)
            .and_then(|scenario| scenario.simulate())
            .expect("the workload runs");
        let messages = report.value("group.g.processed").ok().flatten().expect("g is its group");
        let for_as_many = best(ROUNDS, || {
            let (seconds, moved) = floor(own);
            seconds * messages / moved
        });
        for threads in ["1", "2"] {
            let seconds = best(ROUNDS, || lagsim("run", &workload(name), threads).seconds);
            println!(
                "{name:<28}{threads:>10}{seconds:>10.2}{:>13.0}%",
                100.0 * for_as_many / seconds
            );
        }
    }

    let one_floor = best(ROUNDS, || floor(floors::several_partitions).0);
    println!("\nOne floor is {one_floor:.2} s.");
    println!(
        "{:<28}{:>10}{:>10}{:>16}{:>8}",
        "lagsim advise", "seconds", "floors", "first word, s", "MiB"
    );
    let folder = tempfile::tempdir().expect("there is a folder for scenarios");
    let generated = [1, 10].map(|count| {
        let path = folder.path().join(format!("independent-{count}.toml"));
        std::fs::write(&path, independent_groups(count)).expect("the scenario is written");
        path
    });
    for path in
        INCIDENTS.map(|name| workload(&format!("incident-{name}"))).into_iter().chain(generated)
    {
        let Process { seconds, seconds_to_a_word, peak_mebibytes } = lagsim("advise", &path, "1");
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let memory = peak_mebibytes.map_or("-".to_owned(), |peak| format!("{peak:.0}"));
        println!(
            "{name:<28}{seconds:>10.2}{:>10.1}{seconds_to_a_word:>16.2}{memory:>8}",
            seconds / one_floor
        );
    }
}
