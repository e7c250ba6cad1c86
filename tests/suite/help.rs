//! What the tests share. Every simulation checks that each message is accounted for.

use std::path::{Path, PathBuf};

use lagsim::{Report, Scenario};
use tempfile::TempDir;

pub fn run(text: &str, sets: &[&str]) -> Report {
    let scenario = Scenario::parse(text).unwrap_or_else(|error| panic!("{error}"));
    let set = |scenario: Scenario, pair: &&str| {
        let (path, value) = pair.split_once('=').unwrap();
        scenario.set(path, value).unwrap_or_else(|error| panic!("{error}"))
    };
    sets.iter().fold(scenario, set).simulate().unwrap()
}

pub fn value(report: &Report, path: &str) -> f64 {
    report.value(path).unwrap().unwrap_or(f64::NAN)
}

pub fn summary(report: &Report) -> serde_json::Value {
    serde_json::from_str(&report.to_json()).unwrap()
}

/// Claims are `PATH VALUE`, `PATH VALUE 2%`, `PATH LOW..HIGH` or `PATH null`, parted by `;`.
#[track_caller]
pub fn claim(report: &Report, claims: &str) {
    for claim in claims.split(';') {
        let words: Vec<_> = claim.split_whitespace().collect();
        let (found, number) = (value(report, words[0]), |text: &str| text.parse::<f64>().unwrap());
        let holds = match (words[1], words[1].split_once("..")) {
            ("null", _) => found.is_nan(),
            (_, Some((low, high))) => (number(low)..=number(high)).contains(&found),
            (wanted, None) => {
                let percent =
                    words.get(2).map_or(0.0, |within| number(within.trim_end_matches('%')));
                (found - number(wanted)).abs() <= number(wanted) * percent / 100.0
            }
        };
        assert!(holds, "{} is {found}", claim.trim());
    }
}

/// Runs a scenario with overrides, and holds it to claims.
#[track_caller]
pub fn check(text: &str, sets: &[&str], claims: &str) {
    claim(&run(text, sets), claims);
}

pub fn refusal(text: &str) -> String {
    Scenario::parse(text).expect_err("the scenario is refused").to_string()
}

pub fn project() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The files in a folder, in the order of their names.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// An empty folder in which to run the command.
pub struct Desk(pub TempDir);

pub struct Done {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Desk {
    pub fn with(files: &[(&str, &str)]) -> Desk {
        let desk = Desk(TempDir::new().unwrap());
        files.iter().for_each(|(name, text)| desk.write(name, text));
        desk
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.0.path().join(name)).unwrap()).into_owned()
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.path().join(name).exists()
    }

    pub fn command(&self, line: &str) -> std::process::Command {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_lagsim"));
        command.args(shlex::split(line).unwrap()).current_dir(self.0.path());
        command
    }

    /// The command, limited to `megabytes` of address space and two minutes of processor time.
    #[cfg(target_os = "linux")]
    pub fn capped(&self, megabytes: u64, line: &str) -> std::process::Command {
        let caps = format!("ulimit -v {} && ulimit -t 120 && exec \"$0\" \"$@\"", megabytes << 10);
        let mut command = std::process::Command::new("sh");
        command.args(["-c", &caps, env!("CARGO_BIN_EXE_lagsim")]).args(shlex::split(line).unwrap());
        // Each thread reserves address space.
        command.current_dir(self.0.path()).env("RAYON_NUM_THREADS", "1");
        command
    }

    pub fn lagsim(&self, line: &str) -> Done {
        Desk::done(self.command(line))
    }

    /// The command, with this text as its standard input.
    pub fn piped(&self, input: &str, line: &str) -> Done {
        self.write("standard-input", input);
        let mut command = self.command(line);
        command.stdin(std::fs::File::open(self.0.path().join("standard-input")).unwrap());
        Desk::done(command)
    }

    fn done(mut command: std::process::Command) -> Done {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Done {
            code: output.status.code().unwrap(),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }

    /// The standard output of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let done = self.lagsim(line);
        assert_eq!(done.code, 0, "lagsim {line}\n{}{}", done.out, done.err);
        done.out
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> serde_json::Value {
        serde_json::from_str(&self.ok(line)).unwrap()
    }

    /// Asserts that a command exits 2, with these words in its message.
    #[track_caller]
    pub fn refuses(&self, line: &str, words: &str) {
        let done = self.lagsim(line);
        assert!(
            done.code == 2 && done.err.contains(words),
            "lagsim {line} exits {}\n{}",
            done.code,
            done.err
        );
    }
}

/// Asserts that a file of the project holds `text`, or with `LAGSIM_UPDATE` set, makes it so.
pub fn keep_current(name: &str, text: &str) {
    let path = project().join(name);
    if std::env::var_os("LAGSIM_UPDATE").is_some() {
        std::fs::write(&path, text).unwrap();
    }
    let is_current = std::fs::read_to_string(path).is_ok_and(|old| old == text);
    assert!(is_current, "{name} is stale; run: LAGSIM_UPDATE=1 cargo test");
}

/// As [`keep_current`], for the part of a page between `<!-- MARK -->` and `<!-- end -->`.
pub fn keep_section_current(name: &str, mark: &str, text: &str) {
    static ONE_AT_A_TIME: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    let (page, opening) =
        (std::fs::read_to_string(project().join(name)).unwrap(), format!("<!-- {mark} -->\n"));
    let (before, rest) = page.split_once(&opening).unwrap();
    keep_current(
        name,
        &format!("{before}{opening}{text}{}", &rest[rest.find("<!-- end -->").unwrap()..]),
    );
}
