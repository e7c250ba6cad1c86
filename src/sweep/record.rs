//! What is kept of each run, and `runs.jsonl`, the file that holds it. The format is in `docs/sweeps.md`.

use std::collections::BTreeSet;
use std::io::BufRead;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::design::{Design, MOST_RUNS};
use crate::error::Problem;
use crate::report::{self, FinishedRun, unfinished};
use crate::scenario::Scenario;
use crate::scenario::doubt::Doubt;
use crate::scenario::draws::Draws;
use crate::scenario::expr::Values;
use crate::scenario::measure::{Measure, Reading};

pub const FILE: &str = "runs.jsonl";
/// Where the runs of another sweep in the same folder are moved to.
pub const PREVIOUS: &str = "runs.previous.jsonl";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub run: usize,
    pub seed: u64,
    pub duration: f64,
    /// The path of each value. Runs of one variant share it, in memory and in the file.
    #[serde(skip)]
    pub paths: Arc<[String]>,
    pub values: Vec<Option<f64>>,
    /// Whether each check passed.
    pub checks: Vec<bool>,
    /// The most messages of a topic that none of its groups was given.
    pub unread: f64,
    /// The largest backlog of any work, at a few hundred times. The last is at `duration`.
    pub backlog: Vec<u64>,
    pub row_seconds: f64,
    /// Whether a work that had drained is behind again at the end.
    #[serde(default)]
    pub has_relapsed: bool,
    /// Whether a check on a latency passes only because unfinished messages are left out.
    #[serde(default)]
    pub hides_unfinished: bool,
    /// Where each uncertain setting lay.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub case: Vec<Case>,
}

/// One uncertain setting in one run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Case {
    pub path: String,
    /// In its range, from 0 to 1.
    pub place: f64,
    pub size: f64,
}

impl Case {
    /// Those of the nth run of a scenario.
    pub fn of(scenario: &Scenario, draws: &Draws, nth: usize) -> Vec<Case> {
        let one = |doubt: &Doubt| {
            let place = draws.place(doubt, nth);
            Case { path: doubt.path.to_string(), place, size: doubt.size_at(place) }
        };
        scenario.doubts.iter().map(one).collect()
    }
}

/// The part of a sweep that holds the runs whose number leaves `index` when divided by `count`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

#[derive(Serialize, Deserialize)]
struct Head {
    #[serde(flatten)]
    design: Design,
    shard: Shard,
}

/// A sweep's finished runs, and the lines of its file.
pub struct Records {
    pub design: Design,
    pub shard: Shard,
    /// By number.
    pub runs: Vec<Option<Run>>,
    known_paths: BTreeSet<Arc<[String]>>,
    /// The paths that the lines made so far leave in force.
    last_paths: Arc<[String]>,
}

impl Run {
    pub fn of(run: usize, finished: &FinishedRun) -> Run {
        let times = &finished.outcome.times;
        let mains = finished.main_groups();
        let largest = |row: usize| {
            mains
                .iter()
                .map(|&group| finished.gauge(Measure::WorkBacklog.of(group)).rows[row])
                .fold(0.0, f64::max)
        };
        Run {
            run,
            seed: finished.settings().seed,
            duration: finished.settings().duration.seconds(),
            paths: finished.results.paths.iter().map(ToString::to_string).collect(),
            values: finished.results.paths.iter().map(|path| finished.results.get(path)).collect(),
            checks: finished.checks.iter().map(|check| check.has_passed).collect(),
            unread: report::most_unread(finished).map_or(0.0, |unread| unread.1),
            backlog: (0..times.len()).map(|row| largest(row) as u64).collect(),
            row_seconds: times[1],
            has_relapsed: mains.iter().any(|&group| finished.has_relapsed(group)),
            hides_unfinished: !unfinished::find(finished).is_empty(),
            case: Vec::new(),
        }
    }

    pub fn passes(&self) -> bool {
        self.checks.iter().all(|&has_passed| has_passed)
    }

    pub fn get(&self, path: &str) -> Option<f64> {
        self.values[self.paths.iter().position(|known| known == path)?]
    }

    /// The values at `SCOPE.NAME.RESULT`, for each name in turn.
    pub fn all(&self, scope: &str, result: &str) -> Vec<Option<f64>> {
        let is_named = |path: &str| {
            let name = path
                .strip_prefix(scope)?
                .strip_suffix(result)?
                .strip_prefix('.')?
                .strip_suffix('.')?;
            (name.starts_with('"') || !name.contains('.')).then_some(())
        };
        self.paths
            .iter()
            .zip(&self.values)
            .filter_map(|(path, value)| is_named(path).map(|()| *value))
            .collect()
    }
}

impl Values for Run {
    fn value(&self, reading: &Reading) -> Option<f64> {
        self.get(&reading.path.to_string())
    }
}

impl Shard {
    pub const WHOLE: Shard = Shard { index: 0, count: 1 };
}

fn line(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("plain data is valid JSON") + "\n"
}

impl Records {
    pub fn new(design: Design, shard: Shard) -> Records {
        Records {
            runs: vec![None; design.runs()],
            design,
            shard,
            known_paths: BTreeSet::new(),
            last_paths: Arc::default(),
        }
    }

    /// Reads a file of runs. A last line that a kill cut short is left out.
    pub fn read(file: impl BufRead) -> Result<Records, Problem> {
        let damaged = |number: usize| {
            Problem::new(
                format!("line {number} is damaged"),
                "remove the file, and run its sweep again",
            )
        };
        let mut lines = file.lines().map(Result::unwrap_or_default).enumerate().peekable();
        let first: serde_json::Value =
            serde_json::from_str(&lines.next().unwrap_or_default().1).map_err(|_| damaged(1))?;
        if first["format"].as_u64().is_some_and(|format| format > 1) {
            return Err(Problem::new("a newer lagsim wrote this file", "upgrade lagsim"));
        }
        let is_sound = |Head { design, shard }: &Head| {
            let fits =
                design.variants.iter().all(|(_, applies)| applies.len() == design.axes.len());
            fits && (1..=MOST_RUNS).contains(&design.runs())
                && shard.index < shard.count
                && shard.count <= MOST_RUNS
        };
        let head = serde_json::from_value(first).ok().filter(is_sound).ok_or_else(|| damaged(1))?;
        let mut records = Records::new(head.design, head.shard);
        let mut paths = Arc::<[String]>::default();
        while let Some((index, text)) = lines.next() {
            if let Ok(names) = serde_json::from_str::<Vec<String>>(&text) {
                paths = names.into();
                continue;
            }
            let is_own = |run: &Run| {
                run.values.len() == paths.len()
                    && run.run < records.runs.len()
                    && run.run % head.shard.count == head.shard.index
            };
            match serde_json::from_str(&text).ok().filter(is_own) {
                Some(run) => records.add(Run { paths: Arc::clone(&paths), ..run }),
                None if lines.peek().is_none() => {}
                None => return Err(damaged(index + 1)),
            }
        }
        Ok(records)
    }

    pub fn add(&mut self, mut run: Run) {
        self.known_paths.insert(Arc::clone(&run.paths));
        run.paths = self.known_paths.get(&run.paths).cloned().unwrap_or(run.paths);
        let index = run.run;
        self.runs[index] = Some(run);
    }

    /// The numbers of this shard's runs that have yet to finish.
    pub fn missing(&self) -> Vec<usize> {
        (self.shard.index..self.runs.len())
            .step_by(self.shard.count)
            .filter(|&index| self.runs[index].is_none())
            .collect()
    }

    /// The whole file, with the runs in order.
    pub fn whole_file(&mut self) -> String {
        self.last_paths = Arc::default();
        let head = line(&Head { design: self.design.clone(), shard: self.shard });
        (0..self.runs.len()).fold(head, |text, index| text + &self.lines_of(index))
    }

    /// What to append to the file for one run.
    pub fn lines_of(&mut self, index: usize) -> String {
        let Some(run) = &self.runs[index] else { return String::new() };
        let is_new = std::mem::replace(&mut self.last_paths, Arc::clone(&run.paths)) != run.paths;
        (if is_new { line(&&run.paths[..]) } else { String::new() }) + &line(run)
    }
}
