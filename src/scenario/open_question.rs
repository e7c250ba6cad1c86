//! Why a scenario gives no forecast: a guess decides the answer, or the scenario contradicts a measurement.

use super::path::Path;
use super::settings::{Settings, Topic};
use crate::units::show;

pub enum OpenQuestion {
    /// The paths in `unknown` that nothing has replaced.
    Unknown(Vec<Path>),
    /// The text of `unexplained`.
    Unexplained(String),
}

impl OpenQuestion {
    /// A sentence on what is known and what is missing, which takes the place of a run's headline.
    pub fn verdict(&self, settings: &Settings) -> String {
        let backlog: u64 = settings.topic.iter().map(|topic| Topic::total_backlog(topic)).sum();
        let known = match backlog {
            0 => String::new(),
            backlog => format!("Lag is {}. ", show::count(backlog as f64)),
        };
        match self {
            OpenQuestion::Unknown(paths) => {
                let mut missing: Vec<_> = paths.iter().map(in_words).collect();
                missing.dedup();
                format!("{known}There is no forecast without {}", missing.join(" and "))
            }
            OpenQuestion::Unexplained(_) => {
                format!(
                    "{known}There is no forecast, because the scenario does not explain what was measured"
                )
            }
        }
    }

    /// What the user can do to get a forecast.
    pub fn request(&self) -> String {
        let paths = match self {
            OpenQuestion::Unknown(paths) => paths,
            OpenQuestion::Unexplained(text) => {
                return format!(
                    "{text} Take new snapshots, or correct the scenario and delete its `unexplained`. To see the forecast as it stands, add --set unexplained=none."
                );
            }
        };
        let mut requests: Vec<_> = paths.iter().map(how_to_supply).collect();
        requests.dedup();
        format!(
            "{} If you write a value into the scenario, take its path out of `unknown`.",
            requests.join(" ")
        )
    }
}

fn in_words(path: &Path) -> String {
    match path.parts()[..] {
        ["producer", _, "rate"] => "the rate at which messages come in".to_owned(),
        ["group", _, "service"] => "the time that one message takes".to_owned(),
        _ => format!("`{path}`"),
    }
}

fn how_to_supply(path: &Path) -> String {
    match path.parts()[..] {
        ["producer", _, "rate"] => {
            "For the incoming rate, import two snapshots or more with `date` before each, or import with a flag such as --rate 1600/s.".to_owned()
        }
        ["group", _, "service"] => {
            "For the time that one message takes, import snapshots between which the group commits, or import with a flag such as --service 5ms.".to_owned()
        }
        _ => format!("Give `{path}` with --set."),
    }
}
