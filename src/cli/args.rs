//! The commands and their flags.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::error::Error;
use crate::render::chart::Look;
use crate::scenario::{BASELINE, Document, Override, Scenario};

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
    /// Run a scenario once, print the verdict, and write charts and a report
    Run(Run),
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
pub struct Source {
    /// A scenario file, or the name of a built-in scenario
    pub scenario: PathBuf,
    /// Change a setting, as in group.billing.consumers=6
    #[arg(long, value_name = "PATH=VALUE")]
    pub set: Vec<String>,
}

#[derive(Args)]
pub struct Choice {
    #[command(flatten)]
    pub source: Source,
    /// Use one of the scenario's variants
    #[arg(long, value_name = "NAME", default_value = BASELINE)]
    pub variant: String,
    /// Use another seed
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
}

#[derive(Args)]
pub struct Output {
    /// The charts' colours
    #[arg(long, value_enum, default_value = "light")]
    theme: Theme,
    /// The charts' size in points; a PNG has twice the pixels each way
    #[arg(long, value_name = "WxH", default_value = "960x540", value_parser = size)]
    size: (u32, u32),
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
pub struct Run {
    #[command(flatten)]
    pub choice: Choice,
    /// The folder to write to [default: output/NAME]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Print the summary as JSON in place of the verdict
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub output: Output,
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
    /// Write it to this file, which must not exist yet
    pub file: Option<PathBuf>,
    /// Copy a built-in scenario in place of the starter
    #[arg(long, value_name = "NAME")]
    pub from: Option<String>,
}

impl Source {
    pub fn overrides(&self) -> Result<Vec<Override>, Error> {
        self.set.iter().map(|text| Override::parse("--set", text)).collect()
    }
}

impl Choice {
    pub fn scenario(&self) -> Result<Scenario, Error> {
        let mut overrides = self.source.overrides()?;
        overrides.extend(self.seed.map(Override::seed));
        Document::open(&self.source.scenario)?.checked(&self.variant, overrides)
    }
}

impl Output {
    pub fn look(&self) -> Look {
        Look { is_dark: self.theme == Theme::Dark, size: self.size }
    }
}

fn size(text: &str) -> Result<(u32, u32), String> {
    let (width, height) = text.split_once(['x', 'X', '×']).unwrap_or_default();
    match (width.trim().parse(), height.trim().parse()) {
        (Ok(width @ 400..=4_000), Ok(height @ 300..=4_000)) => Ok((width, height)),
        _ => Err("write it like 1280x720, from 400x300 to 4000x4000".to_owned()),
    }
}
