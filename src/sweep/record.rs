//! `runs.jsonl`, the file of a sweep's runs. The format is in `docs/sweeps.md`.

use std::collections::BTreeSet;
use std::io::BufRead;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::design::{Design, MOST_RUNS};
use crate::error::Problem;
use crate::report::record::{LeftOut, Run};
use crate::scenario::measure::Nature;

pub const FILE: &str = "runs.jsonl";
/// Where the runs of another sweep in the same folder are moved to.
pub const PREVIOUS: &str = "runs.previous.jsonl";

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
    /// The runs, indexed by run number. None for a run that has not finished.
    pub runs: Vec<Option<Run>>,
    known_paths: BTreeSet<Arc<[String]>>,
    /// The last list of paths that was written. A run with the same paths does not repeat the list.
    last_paths: Arc<[String]>,
}

impl Shard {
    pub const WHOLE: Shard = Shard { index: 0, count: 1 };
}

/// Release 0.2.0 let a latency check pass by leaving unfinished messages out, and put this mark on the run.
const HIDES_UNFINISHED: &str = r#""hides_unfinished":true"#;

/// Fails every latency check of a run that has the `HIDES_UNFINISHED` mark. The file does not say which check
/// was at fault.
fn fail_latency_checks(run: &mut Run, design: &Design) {
    let point = &design.points()[run.run / design.runs_of_a_point()];
    let Ok(scenario) = design.outline(&point.variant) else { return };
    for (check, (condition, has_passed)) in
        scenario.settings.checks.iter().zip(&mut run.checks).enumerate()
    {
        let inputs = condition.expr.inputs();
        if *has_passed
            && inputs.iter().any(|input| input.0.probe.measure.nature() == Nature::Latency)
        {
            *has_passed = false;
            let why = "The check held only for the messages that were finished.".to_owned();
            run.left_out.push(LeftOut { check, value: None, why });
        }
    }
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
                Some(mut run) => {
                    if text.contains(HIDES_UNFINISHED) {
                        fail_latency_checks(&mut run, &records.design);
                    }
                    records.add(Run { paths: Arc::clone(&paths), ..run })
                }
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
