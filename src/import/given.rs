//! What the user states in flags, where the files do not say it.

use crate::error::Problem;
use crate::series::Hints;
use crate::units::{self, Unit};

const MOST: u64 = 100_000;

/// Times are in seconds, and rates are in messages a second.
#[derive(Default)]
pub struct Given {
    pub group: Option<String>,
    pub rate: Option<f64>,
    pub service: Option<f64>,
    pub consumers: Option<u64>,
    pub partitions: Option<u64>,
    pub interval: Option<f64>,
    pub per: Option<f64>,
    pub profile: Option<String>,
    /// The values of `--label`. A series is left out if it has one of these labels with another value.
    pub labels: Vec<(String, String)>,
    pub replays: bool,
    pub hints: Hints,
}

pub fn time(text: &str) -> Result<f64, Problem> {
    let seconds = units::parse(text, Unit::Time)?;
    if seconds > 0.0 {
        Ok(seconds)
    } else {
        Err(Problem::new("the time must be more than zero", "give a time such as 10ms or 1m"))
    }
}

pub fn members(text: &str) -> Result<u64, Problem> {
    count(text, 0)
}

pub fn partitions(text: &str) -> Result<u64, Problem> {
    count(text, 1)
}

fn count(text: &str, least: u64) -> Result<u64, Problem> {
    let count = text.parse().ok().filter(|count| (least..=MOST).contains(count));
    count.ok_or_else(|| {
        Problem::new(
            format!("`{text}` is not allowed"),
            format!("give a whole number from {least} to {MOST}"),
        )
    })
}

pub fn label(text: &str) -> Result<(String, String), Problem> {
    let problem = || Problem::new("this is not NAME=VALUE", "write it like cluster_name=prod");
    let (name, value) = text.split_once('=').ok_or_else(problem)?;
    Ok((name.to_owned(), value.to_owned()))
}
