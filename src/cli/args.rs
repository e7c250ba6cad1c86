//! The commands and their flags.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::builder::PossibleValuesParser;
use clap::{ArgGroup, Args, Parser, Subcommand, ValueEnum};

use super::live;
use super::source::{Facts, Files, Reading};
use crate::advise::Risk;
use crate::advise::terms::{self, Access, GRAVE, MaxLoad, Request};
use crate::error::{Error, Problem};
use crate::render::chart::Look;
use crate::scenario::draws::Replications;
use crate::scenario::{BASELINE, Document, Override, Scenario};
use crate::sweep::record::Shard;
use crate::sweep::{MOST_RUNS, check_size};
use crate::units::{self, Time, Unit};

/// Simulates Kafka-style pipelines: how high lag goes, when it drains, and what is lost.
#[derive(Parser)]
#[command(
    name = "lagsim",
    version,
    after_help = "Start with `lagsim run burst-67k`, or `lagsim list`."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// List the consumer groups of a cluster, or of saved snapshots or metrics, the most urgent first
    Status(Status),
    /// Run a scenario once, print the verdict, and write charts and a report
    Run(Run),
    /// Find remedies for a real group or a scenario, and simulate each remedy before recommending it
    Advise(Box<Advise>),
    /// Compare new snapshots or metrics with a forecast, to see whether a remedy is working
    Verify(Verify),
    /// Run a scenario's variants over a grid of values and several seeds, and rank the results
    #[command(visible_alias = "compare")]
    Sweep(Sweep),
    /// Join the shards of a sweep into the result that one machine would have written
    Merge(Merge),
    /// Find the cheapest design, or the least or greatest value of a setting, that meets the goals
    Plan(Plan),
    /// Print a scenario made from your own cluster's output and settings
    Import(Import),
    /// Find the values of up to four settings that best explain measured lag
    Fit(Fit),
    /// Serve a page on 127.0.0.1 where you can change a scenario and see the results
    Serve(Serve),
    /// Validate a scenario and all its variants without running them
    Check(Check),
    /// List the built-in scenarios
    List,
    /// Print a commented scenario to start from
    New(New),
    /// Print the JSON Schema of scenario files, for editors
    Schema,
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Base {
    /// A scenario file, the name of a built-in scenario, or - for standard input
    pub scenario: PathBuf,
    /// Change a setting, as in group.billing.consumers=6
    #[arg(long, value_name = "PATH=VALUE")]
    pub set: Vec<String>,
}

#[derive(Args)]
pub struct Choice {
    /// A scenario file, the name of a built-in scenario, or - for standard input
    pub scenario: PathBuf,
    #[command(flatten)]
    pub changes: Changes,
}

#[derive(Args)]
pub struct Changes {
    /// Change a setting, as in group.billing.consumers=6
    #[arg(long, value_name = "PATH=VALUE")]
    pub set: Vec<String>,
    /// Use one of the scenario's variants
    #[arg(long, value_name = "NAME", default_value = BASELINE)]
    pub variant: String,
    /// Use this random seed in place of the scenario's
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
}

#[derive(Args)]
pub struct Looks {
    /// The charts' colours
    #[arg(long, value_enum, default_value = "light")]
    theme: Theme,
    /// The charts' size in points; a PNG has twice the pixels each way
    #[arg(long, value_name = "WxH", default_value = "960x540", value_parser = size)]
    size: (u32, u32),
}

#[derive(Args)]
pub struct Output {
    #[command(flatten)]
    pub looks: Looks,
    /// Also write the checks to this file as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Theme {
    Light,
    Dark,
}

#[derive(Args)]
pub struct Import {
    #[command(flatten)]
    pub files: Files,
    #[command(flatten)]
    pub facts: Facts,
}

#[derive(Args)]
pub struct Status {
    #[command(flatten)]
    pub files: Files,
    /// Print every group as JSON
    #[arg(long)]
    pub json: bool,
    /// Redraw the table after each sample, until Ctrl-C
    #[arg(long, requires = "bootstrap_server")]
    pub watch: bool,
}

#[derive(Args)]
pub struct Verify {
    #[command(flatten)]
    pub choice: Choice,
    #[command(flatten)]
    pub files: Files,
    /// The folder to write to [default: output/NAME-verify]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Print the verdict as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub looks: Looks,
}

#[derive(Args)]
#[command(mut_group("reading", |group| group.requires("observed")))]
pub struct Run {
    #[command(flatten)]
    pub choice: Choice,
    /// The folder to write to [default: output/NAME]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Compare the measured lag in this file with the simulated lag, and report the error. The file may be of any kind that `import` reads
    #[arg(long, value_name = "FILE")]
    pub observed: Vec<PathBuf>,
    #[command(flatten)]
    pub reading: Reading,
    /// Print the summary as JSON in place of the verdict
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
#[command(mut_arg("seeds", |arg| arg.help("How many seeds each remedy must pass on [default: 3; 2 for a large scenario; 1 for each case if a setting is uncertain]")))]
#[command(mut_arg("paths", |arg| arg.help("A scenario file, the name of a built-in scenario, or any files that `import` reads. With no file, or with -, lagsim reads standard input")))]
pub struct Advise {
    #[command(flatten)]
    pub files: Files,
    #[command(flatten)]
    pub facts: Facts,
    #[command(flatten)]
    pub changes: Changes,
    /// The time by which lag must be gone, as in 45m or 04:10
    #[arg(long, value_name = "TIME")]
    by: Option<String>,
    /// The highest throughput that a remedy may give the group: a multiple of today's throughput such as 2x, or a rate such as 1500/s
    #[arg(long, value_name = "LOAD", value_parser = |text: &str| MaxLoad::parse(text).map_err(plainly))]
    max_load: Option<MaxLoad>,
    /// Allow remedies that break the order of a key's messages, lose messages, or refuse sends
    #[arg(long, value_name = "WHAT", value_delimiter = ',', value_parser = PossibleValuesParser::new(GRAVE.map(Risk::word)))]
    allow: Vec<String>,
    /// How long a change of settings takes to reach the pods [default: 15m]
    #[arg(long, value_name = "TIME", value_parser = delay)]
    deploy_time: Option<Time>,
    /// How long new code takes to reach the pods [default: 4h]
    #[arg(long, value_name = "TIME", value_parser = delay)]
    code_time: Option<Time>,
    /// Make every change take effect at this time [default: after the time that each change needs if the scenario starts with a backlog, else from the start]
    #[arg(long, value_name = "TIME", value_parser = delay, conflicts_with_all = ["deploy_time", "code_time"])]
    at: Option<Time>,
    /// The folder to write to [default: output/NAME-advice]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub parallel: Parallel,
    /// Print the advice as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub struct Parallel {
    /// How many random seeds to run, counting up from the scenario's seed [default: as in [sweep], or 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=100_000))]
    pub seeds: Option<u64>,
    /// How many sets of values to draw from the ranges in the scenario's [uncertain] table [default: 50]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=10_000))]
    pub cases: Option<u64>,
    #[command(flatten)]
    pub jobs: Jobs,
}

#[derive(Args)]
pub struct Jobs {
    /// How many runs to do at once [default: one for each core]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1_024))]
    jobs: Option<u16>,
}

#[derive(Args)]
pub struct Ranking {
    /// Rank by this result or expression, the least first; negate it for the greatest first
    #[arg(long, value_name = "PATH", allow_hyphen_values = true)]
    pub rank_by: Option<String>,
    /// How to print the ranking
    #[arg(long, value_enum, default_value = "table")]
    pub format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    pub json: bool,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Table,
    Markdown,
    Csv,
    Json,
}

#[derive(Args)]
pub struct Sweep {
    #[command(flatten)]
    pub source: Base,
    /// Try these values of a setting: a list such as 2,4,8 or a range such as 1h..6h:30m
    #[arg(long, value_name = "PATH=VALUES")]
    pub vary: Vec<String>,
    /// Run only the baseline and the variants named
    #[arg(long, value_name = "NAME")]
    pub variant: Vec<String>,
    #[command(flatten)]
    pub parallel: Parallel,
    /// Run only shard I of N, counting from 0. `lagsim merge` then joins and ranks the shards
    #[arg(long, value_name = "I/N", value_parser = shard, conflicts_with_all = ["rank_by", "format", "json", "theme", "size", "junit"])]
    pub shard: Option<Shard>,
    /// The folder to write to [default: output/NAME-sweep]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Validate every combination of values and print the number of runs, without running them
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub ranking: Ranking,
}

#[derive(Args)]
pub struct Merge {
    /// The folder of each shard
    #[arg(value_name = "DIR", required = true)]
    pub shards: Vec<PathBuf>,
    /// The folder to write to
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    #[command(flatten)]
    pub ranking: Ranking,
}

#[derive(Args)]
#[command(group(ArgGroup::new("question").required(true)))]
#[command(mut_arg("theme", |arg| arg.requires("out")), mut_arg("size", |arg| arg.requires("out")))]
pub struct Plan {
    #[command(flatten)]
    pub choice: Choice,
    /// Find the least value in a range that meets the goals, as in group.billing.consumers=1..24
    #[arg(long, value_name = "PATH=A..B", group = "question")]
    pub least: Option<String>,
    /// Find the greatest value in a range that meets the goals, as in producer.checkout.rate=100/s..5000/s
    #[arg(long, value_name = "PATH=A..B", group = "question")]
    pub most: Option<String>,
    /// Find the cheapest combination of the --vary values that meets the goals
    #[arg(long, group = "question")]
    pub cheapest: bool,
    /// Try these values of a setting: a list such as 2,4,8 or a range such as 1..12
    #[arg(long, value_name = "PATH=VALUES", conflicts_with_all = ["least", "most"])]
    pub vary: Vec<String>,
    /// The share of the runs that must pass [default: 90% if a setting is uncertain, else all]
    #[arg(long, value_name = "SHARE", value_parser = share)]
    pub confidence: Option<f64>,
    #[command(flatten)]
    pub parallel: Parallel,
    /// Write a report and charts to this folder
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Print the answer as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub looks: Looks,
}

#[derive(Args)]
pub struct Fit {
    #[command(flatten)]
    pub choice: Choice,
    /// A file of measured lag, of any kind that `import` reads
    #[arg(long, value_name = "FILE", required_unless_present = "prometheus")]
    pub observed: Vec<PathBuf>,
    /// A setting to fit, and the range to search, as in group.billing.service=2ms..20ms
    #[arg(long, value_name = "PATH=A..B", required = true)]
    pub vary: Vec<String>,
    #[command(flatten)]
    pub reading: Reading,
    /// The folder to write to [default: output/NAME-fit]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub jobs: Jobs,
    /// Print the values as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub looks: Looks,
    #[command(flatten)]
    pub history: live::History,
}

#[derive(Args)]
pub struct Serve {
    /// A scenario file, the name of a built-in scenario, or - for standard input [default: a choice of the built-in ones]
    pub scenario: Option<PathBuf>,
    /// The port to listen on; 0 takes any free port
    #[arg(long, value_name = "N", default_value = "8092")]
    pub port: u16,
}

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    pub choice: Choice,
    /// Print the settings as JSON, with defaults filled in
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct New {
    /// Write the scenario to this file, which must not exist yet
    pub file: Option<PathBuf>,
    /// Copy a built-in scenario in place of the starter scenario
    #[arg(long, value_name = "NAME")]
    pub from: Option<String>,
}

impl Advise {
    pub fn request(&self) -> Request {
        let Advise { at, deploy_time, code_time, max_load, .. } = *self;
        let allowed = GRAVE
            .into_iter()
            .filter(|risk| self.allow.iter().any(|word| word == risk.word()))
            .collect();
        let access = Access {
            for_kafkas_tools: self.files.cluster.for_kafkas_tools(),
            for_lagsim: self.files.live_flags(),
        };
        Request { at, deploy_time, code_time, by: self.by.clone(), max_load, allowed, access }
    }
}

impl Parallel {
    /// The runs to make of each design that is compared. Without `--seeds`, there are `usual_seeds` seeds.
    pub fn draws(&self, scenario: &Scenario, usual_seeds: u64) -> Result<Replications, Error> {
        let seeds = self.seeds.unwrap_or(usual_seeds) as usize;
        let cases = Replications::cases_for(!scenario.uncertain.is_empty(), self.cases)?;
        check_size("command", seeds.saturating_mul(cases.unwrap_or(1)), cases)
            .map_err(|problem| problem.at("--seeds"))?;
        Ok(Replications::new(seeds, cases))
    }
}

impl Jobs {
    pub fn start_threads(&self) {
        // If the pool cannot be built, rayon's default pool does the same work.
        let _ = rayon::ThreadPoolBuilder::new()
            .num_threads(self.jobs.map_or(0, usize::from))
            .build_global();
    }
}

impl Base {
    pub fn document(&self) -> Result<Arc<Document>, Error> {
        document(&self.scenario)
    }
}

pub fn document(scenario: &Path) -> Result<Arc<Document>, Error> {
    if scenario == Path::new("-") {
        return Document::from_stream(std::io::stdin(), "stdin");
    }
    Document::open(scenario)
}

impl Choice {
    pub fn scenario(&self) -> Result<Scenario, Error> {
        self.changes.made_to(&document(&self.scenario)?)
    }
}

impl Changes {
    pub fn made_to(&self, document: &Arc<Document>) -> Result<Scenario, Error> {
        let mut overrides = Override::parse_all(&self.set)?;
        overrides.extend(self.seed.map(Override::seed));
        Scenario::checked(document, &self.variant, overrides)
    }
}

impl Looks {
    pub fn look(&self) -> Look {
        Look { is_dark: self.theme == Theme::Dark, size: self.size }
    }
}

/// A problem as clap shows it.
pub fn plainly(problem: Problem) -> String {
    format!("{}; {}", problem.what, problem.fix)
}

pub fn quantity(text: &str, unit: Unit) -> Result<f64, String> {
    units::parse(text, unit).map_err(plainly)
}

fn delay(text: &str) -> Result<Time, String> {
    terms::time(text).map_err(plainly)
}

fn share(text: &str) -> Result<f64, String> {
    Some(quantity(text, Unit::Share)?)
        .filter(|&share| share > 0.0 && share <= 1.0)
        .ok_or("make it more than 0%, and 100% at most".to_owned())
}

fn size(text: &str) -> Result<(u32, u32), String> {
    let (width, height) = text.split_once(['x', 'X', '×']).unwrap_or_default();
    match (width.trim().parse(), height.trim().parse()) {
        (Ok(width @ 400..=4_000), Ok(height @ 300..=4_000)) => Ok((width, height)),
        _ => Err("write it like 1280x720, from 400x300 to 4000x4000".to_owned()),
    }
}

fn shard(text: &str) -> Result<Shard, String> {
    let (index, count) = text.split_once('/').unwrap_or_default();
    match (index.parse(), count.parse()) {
        (Ok(index), Ok(count @ 1..=MOST_RUNS)) if index < count => Ok(Shard { index, count }),
        _ => {
            Err("write it like 0/4: the first number is from 0 to one less than the second"
                .to_owned())
        }
    }
}
