//! What is pasted or dropped on the page, as a scenario, or as a table of groups to choose from.

use std::collections::BTreeMap;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::source::Source;
use crate::error::{Error, Problem};
use crate::import::{self, Given, given, is_a_scenario};
use crate::series::{Hints, MOST_BYTES};
use crate::status::Status;
use crate::text;
use crate::units::{self, Unit};

#[derive(Deserialize)]
pub struct File {
    name: String,
    base64: String,
}

/// The flags of `lagsim import` or `lagsim advise` by name, as they were typed.
#[derive(Deserialize)]
pub struct Flags(BTreeMap<String, String>);

pub fn import(files: &[File], flags: &Flags) -> Result<Json, Error> {
    let files: Vec<_> = files.iter().map(File::read).collect::<Result<_, _>>()?;
    match &files[..] {
        [] => {
            Err(Problem::new("there is nothing to import", "paste some text, or choose a file")
                .at(""))
        }
        [(name, text)] if is_a_scenario(name, text) => {
            let name = if name.ends_with(".toml") { name } else { "pasted.toml" };
            Ok(json!({ "source": Source::baseline(name, text), "notes": [] }))
        }
        _ => {
            let source = import::Source::read(files, flags.given()?)?;
            let imported = match (source.import(), source.conditions()) {
                (Err(_), Ok(groups)) if groups.len() > 1 => {
                    let status = Status::of(groups, source.notes().cloned().collect());
                    return Ok(
                        json!({ "groups": status.to_table(), "notes": Json::from_iter(status.footnotes()) }),
                    );
                }
                (imported, _) => imported?,
            };
            Ok(
                json!({ "source": Source::baseline("imported.toml", &imported.scenario), "notes": imported.notes() }),
            )
        }
    }
}

impl File {
    fn read(&self) -> Result<(String, String), Error> {
        let bytes = BASE64_STANDARD.decode(&self.base64);
        let bytes =
            bytes.map_err(|_| Problem::new("the file did not arrive whole", "choose it again"));
        let text = bytes.and_then(|bytes| text::read(&bytes[..], MOST_BYTES));
        Ok((self.name.clone(), text.map_err(|problem| problem.at(&self.name))?))
    }
}

impl Flags {
    fn given(&self) -> Result<Given, Error> {
        let per = self.read("per", given::time)?;
        Ok(Given {
            group: self.word("group"),
            rate: self.read("rate", |text| units::parse(text, Unit::Rate))?,
            service: self.read("service", given::time)?,
            consumers: self.read("consumers", given::members)?,
            partitions: self.read("partitions", given::partitions)?,
            interval: self.read("interval", given::time)?,
            per,
            profile: self.word("profile"),
            labels: Vec::from_iter(self.read("label", given::label)?),
            replays: self.word("replay").is_some(),
            hints: Hints {
                column: self.word("column"),
                dates: self.word("dates"),
                decimal: self.word("decimal"),
                per,
                are_flags: true,
            },
        })
    }

    pub fn word(&self, name: &str) -> Option<String> {
        self.0.get(name).map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    pub fn read<T>(
        &self,
        name: &str,
        parse: impl Fn(&str) -> Result<T, Problem>,
    ) -> Result<Option<T>, Error> {
        self.word(name)
            .map(|text| parse(&text).map_err(|problem| problem.at(format!("--{name}"))))
            .transpose()
    }
}
