//! The files and flags by which a command learns about a real group.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use clap::Args;

use super::args::{plainly, quantity};
use super::live::{self, Purpose};
use crate::error::{Error, Problem};
use crate::import::{Given, Source, given, is_a_sheet};
use crate::report::ObservedLag;
use crate::scenario::Scenario;
use crate::series::{Hints, MOST_BYTES, Start};
use crate::text::{self, shell_word};
use crate::units::{Unit, write};

const STDIN: &str = "-";

#[derive(Args)]
pub struct Files {
    /// Tables of kafka-consumer-groups, kafka-share-groups, kafka-topics, rpk, kaf or RocketMQ's
    /// consumerProgress; Prometheus or Burrow JSON; /metrics text; Grafana, k6 or plain CSV; a
    /// consumer's or a Connect sink's settings; Kubernetes, Helm or Compose YAML. With no file, or
    /// with -, lagsim reads standard input
    #[arg(value_name = "FILE")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub cluster: live::Cluster,
    #[command(flatten)]
    pub history: live::History,
}

/// How to read the files.
#[derive(Args)]
#[group(id = "reading", multiple = true)]
#[command(about = None, long_about = None)]
pub struct Reading {
    /// The consumer group, where the files show several
    #[arg(long, value_name = "NAME")]
    pub group: Option<String>,
    /// The time between snapshots that carry no times, or between the samples of a live source
    #[arg(long, value_name = "TIME", value_parser = time)]
    pub interval: Option<f64>,
    /// The period that traffic figures with no unit cover: 1s for a rate per second, 5m for five-minute totals
    #[arg(long, value_name = "TIME", value_parser = time)]
    per: Option<f64>,
    /// Leave out the metric series in which this label has a different value
    #[arg(long, value_name = "NAME=VALUE", value_parser = |text: &str| given::label(text).map_err(plainly))]
    label: Vec<(String, String)>,
    /// The Spring or Quarkus profile whose settings apply
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// The column to read, where a CSV file has several
    #[arg(long, value_name = "NAME")]
    column: Option<String>,
    /// The order of dates such as 01/02/2026
    #[arg(long, value_name = "ORDER", value_parser = ["day-first", "month-first"])]
    dates: Option<String>,
    /// The decimal mark of numbers such as 1,234 in a CSV file
    #[arg(long, value_name = "MARK", value_parser = [".", ","])]
    decimal: Option<String>,
}

/// What a scenario needs, and the files may not show.
#[derive(Args, Default)]
#[command(about = None, long_about = None)]
pub struct Facts {
    /// The rate at which messages come in, as in 1600/s
    #[arg(long, value_parser = |text: &str| quantity(text, Unit::Rate))]
    rate: Option<f64>,
    /// The time to process one message, as in 5ms
    #[arg(long, value_name = "TIME", value_parser = time)]
    service: Option<f64>,
    /// How many members the group has
    #[arg(long, value_name = "N", value_parser = |text: &str| given::members(text).map_err(plainly))]
    consumers: Option<u64>,
    /// How many partitions the topic has, where the files do not show them
    #[arg(long, value_name = "N", value_parser = |text: &str| given::partitions(text).map_err(plainly))]
    partitions: Option<u64>,
    /// Replay the recording from its first row, in place of a forecast from its last row
    #[arg(long)]
    replay: bool,
}

/// Each input file's name and text.
pub type Texts = Vec<(String, String)>;

impl Files {
    /// Reads the live source, if the flags name one, and adds its saved file to the others.
    pub fn record(&mut self, purpose: &Purpose<'_>) -> Result<(), Error> {
        // Read the files first, so that a mistyped name fails before minutes of sampling.
        let is_live = self.live_flags().is_some();
        let files: Vec<_> = self
            .paths
            .iter()
            .filter(|path| is_live && *path != Path::new(STDIN))
            .cloned()
            .collect();
        texts(&files)?;
        self.paths
            .splice(..0, live::record(Some(&self.cluster), &self.history, &self.reading, purpose)?);
        Ok(())
    }

    /// The flags that read the same live source again.
    pub fn live_flags(&self) -> Option<String> {
        self.cluster.for_lagsim().or(self.history.for_lagsim())
    }

    pub fn texts(&self) -> Result<Texts, Error> {
        match &self.paths[..] {
            [] if std::io::stdin().is_terminal() => Err(Problem::new(
                "there is nothing to read",
                "name some files, pipe one in, give - to paste, or give --bootstrap-server",
            )
            .at("lagsim")),
            [] => texts(&[STDIN.into()]),
            paths => texts(paths),
        }
    }

    pub fn source(&self, facts: &Facts) -> Result<Source, Error> {
        Source::read(self.texts()?, self.reading.given(facts))
    }

    pub fn has_stdin(&self) -> bool {
        self.paths.is_empty() || self.paths.iter().any(|path| path == Path::new(STDIN))
    }

    /// The files and their flags as they can be typed again, each after a space. `FILE` stands for standard input.
    pub fn as_typed(&self, group: Option<&str>) -> String {
        let saved = self.has_stdin().then(|| " FILE".to_owned());
        let named = self
            .paths
            .iter()
            .filter(|path| *path != Path::new(STDIN))
            .map(|path| format!(" {}", path_word(path)));
        saved.into_iter().chain(named).collect::<String>() + &self.reading.as_flags(group)
    }
}

impl Reading {
    pub fn given(&self, facts: &Facts) -> Given {
        let Facts { rate, service, consumers, partitions, replay } = *facts;
        Given {
            group: self.group.clone(),
            interval: self.interval,
            per: self.per,
            labels: self.label.clone(),
            profile: self.profile.clone(),
            hints: self.hints(),
            replays: replay,
            rate,
            service,
            consumers,
            partitions,
        }
    }

    /// The flags as they were given, each after a space. `group` replaces the value of `--group`.
    pub fn as_flags(&self, group: Option<&str>) -> String {
        let labels =
            self.label.iter().map(|(name, value)| ("label", Some(format!("{name}={value}"))));
        let others = [
            ("interval", self.interval.map(write::time)),
            ("per", self.per.map(write::time)),
            ("profile", self.profile.clone()),
            ("column", self.column.clone()),
            ("dates", self.dates.clone()),
            ("decimal", self.decimal.clone()),
            ("group", group.or(self.group.as_deref()).map(str::to_owned)),
        ];
        flags(labels.chain(others))
    }

    /// The lag that the files show, placed in the scenario's run. A sheet's column may also be named by a result's path.
    pub fn observed_lag(
        &self,
        paths: &[PathBuf],
        scenario: &Scenario,
    ) -> Result<ObservedLag, Error> {
        let (texts, settings) = (texts(paths)?, &scenario.settings);
        let as_a_sheet = match &texts[..] {
            [(name, text)] if is_a_sheet(text) => Some(
                ObservedLag::read(text, settings, &self.hints())
                    .map_err(|problem| problem.at(name)),
            ),
            _ => None,
        };
        let as_a_source = || {
            // A replay keeps every spike of a long history.
            let source =
                Source::read(texts, self.given(&Facts { replay: true, ..Facts::default() }))?;
            let (group, condition) = source.condition_in(settings)?;
            let points = &condition.lag_over_time;
            let start = Start::among(
                points,
                source.stamp(),
                settings.starts_at.as_ref(),
                settings.duration.seconds(),
            );
            ObservedLag::placed(group, points, &start, settings)
                .map_err(|problem| source.error(problem))
        };
        match as_a_sheet {
            // A dashboard's export has a column for each partition, and only `Source` adds such columns up.
            Some(sheet) => sheet.or_else(|error| as_a_source().map_err(|_| error)),
            None => as_a_source(),
        }
    }

    fn hints(&self) -> Hints {
        Hints {
            column: self.column.clone(),
            dates: self.dates.clone(),
            decimal: self.decimal.clone(),
            per: self.per,
            are_flags: true,
        }
    }
}

impl Facts {
    /// The flags as they were given, each after a space.
    pub fn as_flags(&self) -> String {
        let count = |count: Option<u64>| count.map(|count| count.to_string());
        let given = [
            ("rate", self.rate.map(write::rate)),
            ("service", self.service.map(write::time)),
            ("consumers", count(self.consumers)),
            ("partitions", count(self.partitions)),
        ];
        flags(given.into_iter()) + if self.replay { " --replay" } else { "" }
    }
}

fn texts(paths: &[PathBuf]) -> Result<Texts, Error> {
    let read = |path: &PathBuf| match path == Path::new(STDIN) {
        true => text::read(std::io::stdin(), MOST_BYTES)
            .map(|text| ("stdin".to_owned(), text))
            .map_err(|problem| problem.at("stdin")),
        false => text::read_file(path, MOST_BYTES).map(|text| (path.display().to_string(), text)),
    };
    paths.iter().map(read).collect()
}

/// A value that begins with a dash is joined to its flag, so that it is not taken for a flag itself.
fn flags<'a>(given: impl Iterator<Item = (&'a str, Option<String>)>) -> String {
    let flag = |(name, value): (&str, Option<String>)| {
        value.map(|value| {
            format!(
                " --{name}{}{}",
                if value.starts_with('-') { "=" } else { " " },
                shell_word(&value)
            )
        })
    };
    given.filter_map(flag).collect()
}

fn path_word(path: &Path) -> String {
    let name = path.to_string_lossy();
    shell_word(&if name.starts_with('-') { format!("./{name}") } else { name.into_owned() })
}

pub fn time(text: &str) -> Result<f64, String> {
    given::time(text).map_err(plainly)
}
