//! From what a user already has to a scenario. Small readers fill one [`Observed`], `infer` works
//! out what it implies, and `write` makes the file.

mod client;
mod describe;
mod given;
mod history;
mod infer;
mod keda;
mod known;
mod model;
mod observed;
mod prometheus;
mod table;
mod write;
mod yaml;

use std::sync::LazyLock;

use regex_lite::Regex;

pub use self::given::Given;
use self::observed::Observed;
use crate::error::{Error, Problem};
use crate::scenario::Scenario;

pub struct Imported {
    pub scenario: String,
    /// What could not be known, and what was left out.
    pub notes: Vec<String>,
}

/// `files` are names and texts.
pub fn import(files: &[(String, String)], given: &Given) -> Result<Imported, Error> {
    let mut observed = Observed::default();
    let errors = files.iter().filter_map(|(name, text)| {
        read(&unpasted(text), given, &mut observed).err().map(|problem| problem.at(name))
    });
    if let Some(error) = Error::all_of(errors) {
        return Err(error);
    }
    let names: Vec<_> = files.iter().map(|file| file.0.as_str()).collect();
    let model = infer::model(observed, given).map_err(|problem| problem.at(names.join(", ")))?;
    let scenario = write::scenario(&model, &names);
    Scenario::parse(&scenario).map_err(|mut error| {
        error
            .mistakes
            .iter_mut()
            .for_each(|mistake| mistake.place = format!("as read from {}", names.join(", ")));
        error
    })?;
    Ok(Imported { scenario, notes: model.notes })
}

/// Text without what terminals, chats and web pages add: colours, quote marks, fences, hard spaces.
fn unpasted(text: &str) -> String {
    static NOISE: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?m)\x1b\[[0-9;]*[A-Za-z]|^(> ?)+|^```\w*").ok());
    let is_noisy = text.contains(['\x1b', '`', '>']);
    let quiet = match NOISE.as_ref() {
        Some(noise) if is_noisy => noise.replace_all(text, ""),
        _ => text.into(),
    };
    quiet.replace('\u{a0}', " ")
}

/// Files are told apart by their content.
fn read(text: &str, given: &Given, observed: &mut Observed) -> Result<(), Problem> {
    if text.trim().is_empty() {
        Err(Problem::new("the file is empty", "check that the command that made it worked"))
    } else if prometheus::recognises(text) {
        prometheus::read(text, observed)
    } else if describe::recognises(text) {
        describe::read(text, given, observed)
    } else if keda::recognises(text) {
        keda::read(text, observed)
    } else if client::recognises(text) {
        client::read(text, given, observed)
    } else {
        table::read(text, given, observed)
    }
}
