//! The flags of a live source. What lagsim reads from the source is saved to a file, which the command then
//! reads.

#[cfg(feature = "live")]
mod history;
#[cfg(feature = "live")]
mod sampling;

use std::path::PathBuf;

use clap::Args;

use super::source::{Reading, time};
use crate::error::{Error, Problem};
use crate::import::Source;
use crate::scenario::Scenario;
use crate::text::shell_word;

#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct Cluster {
    /// Read the groups from this Kafka cluster. lagsim only sends read-only requests, and changes nothing
    #[arg(long, value_name = "HOST:PORT", conflicts_with = "prometheus")]
    bootstrap_server: Option<String>,
    /// The client.properties with TLS and SASL settings, as for Kafka's tools
    #[arg(long, value_name = "FILE", requires = "bootstrap_server")]
    command_config: Option<PathBuf>,
    /// A shell command that prints an OAUTHBEARER token
    #[arg(long, value_name = "COMMAND", requires = "bootstrap_server")]
    token_command: Option<String>,
    /// How long to take samples [default: until the groups' rates are steady, which takes 40 s to 3 min]
    #[arg(long = "for", value_name = "TIME", value_parser = span, requires = "bootstrap_server")]
    lasts: Option<f64>,
}

#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct History {
    /// Read the groups from this Prometheus. A login comes from PROMETHEUS_TOKEN, PROMETHEUS_HEADER, or PROMETHEUS_USER and PROMETHEUS_PASSWORD
    #[arg(long, value_name = "URL")]
    prometheus: Option<String>,
    /// The start of the period to read from Prometheus: a time before --to such as 6h, or a date such as "2026-12-28 21:00 UTC" [default: 15m]
    #[arg(long, value_name = "TIME", requires = "prometheus")]
    from: Option<String>,
    /// The end of the period to read from Prometheus: a time ago such as 1h, or a date [default: now]
    #[arg(long, value_name = "TIME", requires = "prometheus")]
    to: Option<String>,
    /// A new file in which to save the data from the cluster or Prometheus [default: output/recording-TIME.json]
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
}

/// What a command wants of a live source.
pub enum Purpose<'a> {
    /// The state of every group.
    Status,
    /// The state of every group, shown after each sample until Ctrl-C.
    Watch(&'a dyn Fn(&Source) -> Result<(), Error>),
    /// All that a scenario of one group needs.
    Scenario,
    /// One group's lag over time. `--group` overrides the group that is named here.
    Check(Option<&'a str>),
}

impl Purpose<'_> {
    pub fn of_checking(scenario: &Scenario) -> Purpose<'_> {
        let mains: Vec<_> =
            scenario.settings.group.iter().filter(|group| group.helps.is_none()).collect();
        Purpose::Check(if let [only] = mains[..] { Some(&only.name) } else { None })
    }
}

impl Cluster {
    /// The flags with which Kafka's own tools reach this cluster.
    pub fn for_kafkas_tools(&self) -> Option<String> {
        let config = self
            .command_config
            .as_ref()
            .map(|file| format!(" --command-config {}", shell_word(&file.to_string_lossy())));
        Some(format!(
            "--bootstrap-server {}{}",
            shell_word(self.bootstrap_server.as_ref()?),
            config.unwrap_or_default()
        ))
    }

    /// The flags with which lagsim reads this cluster again. The token's command may hold a secret, so it is not repeated.
    pub fn for_lagsim(&self) -> Option<String> {
        let token = if self.token_command.is_some() {
            " --token-command \"${TOKEN_COMMAND:?}\""
        } else {
            ""
        };
        Some(self.for_kafkas_tools()? + token)
    }
}

impl History {
    pub fn for_lagsim(&self) -> Option<String> {
        Some(format!("--prometheus {} --from 5m", shell_word(self.prometheus.as_ref()?)))
    }
}

/// Reads the live source that the flags name, if any, and returns the file in which that is saved.
pub fn record(
    cluster: Option<&Cluster>,
    history: &History,
    reading: &Reading,
    purpose: &Purpose<'_>,
) -> Result<Option<PathBuf>, Error> {
    let cluster = cluster.filter(|cluster| cluster.bootstrap_server.is_some());
    match (cluster, &history.prometheus, &history.save) {
        (None, None, None) => Ok(None),
        (None, None, Some(_)) => Err(Problem::new(
            "there is no live source to save",
            "add --bootstrap-server or --prometheus",
        )
        .at("--save")),
        (_, _, Some(file)) if file.exists() => Err(Problem::new(
            "this file exists, and lagsim will not replace it",
            "give --save a new name",
        )
        .at(file.display())),
        _ => read_and_save(cluster, history, reading, purpose).map(Some),
    }
}

#[cfg(feature = "live")]
fn read_and_save(
    cluster: Option<&Cluster>,
    history: &History,
    reading: &Reading,
    purpose: &Purpose<'_>,
) -> Result<PathBuf, Error> {
    let usual = || {
        let name = format!("output/recording-{}", jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S"));
        let names = std::iter::once(format!("{name}.json"))
            .chain((2..).map(|nth| format!("{name}-{nth}.json")));
        names.map(PathBuf::from).find(|file| !file.exists()).expect("the names never end")
    };
    let file = history.save.clone().unwrap_or_else(usual);
    let group = reading.group.as_deref().or(if let Purpose::Check(group) = purpose {
        *group
    } else {
        None
    });
    match cluster {
        Some(cluster) => sampling::record(cluster, group, reading.interval, purpose, &file)?,
        None => history::record(history, group, reading.interval, &file)?,
    }
    super::terminal::tell(&format!(
        "The data that lagsim read is saved as {}. You can give that file to other lagsim commands.",
        crate::error::printable(&file.to_string_lossy())
    ));
    Ok(file)
}

#[cfg(not(feature = "live"))]
fn read_and_save(
    _: Option<&Cluster>,
    _: &History,
    _: &Reading,
    _: &Purpose<'_>,
) -> Result<PathBuf, Error> {
    Err(Problem::new(
        "this build of lagsim cannot connect to a cluster or to Prometheus",
        "build lagsim with its `live` feature, or give it files",
    )
    .at("lagsim"))
}

/// Parses `--for`, where `0s` means a single sample.
fn span(text: &str) -> Result<f64, String> {
    if ["0", "0s"].contains(&text) { Ok(0.0) } else { time(text) }
}
