//! Everything that a user's files say about real groups,
//! from which a scenario or each group's condition is made.

use super::condition::Condition;
use super::given::Given;
use super::infer::{self, ObservedGroup, choice};
use super::observed::Observed;
use super::{check, files, paste, settings, write};
use crate::error::{Error, Problem};
use crate::scenario::Scenario;
use crate::scenario::ids::GroupId;
use crate::scenario::settings::Settings;
use crate::series::Stamp;

pub struct Source {
    names: Vec<String>,
    observed: Observed,
    given: Given,
}

pub struct Imported {
    pub group: String,
    pub scenario: String,
    /// How well a replay of the scenario agrees with the files.
    agreement: Option<String>,
    caveats: Vec<String>,
    /// The notes that are not in the scenario: the flags that would replace its assumptions,
    /// and the unused input.
    pub asides: Vec<String>,
}

impl Imported {
    pub fn notes(&self) -> Vec<&String> {
        self.agreement.iter().chain(&self.caveats).chain(&self.asides).collect()
    }
}

impl Source {
    /// Each of the `files` is a name and a text.
    pub fn read(files: Vec<(String, String)>, given: Given) -> Result<Source, Error> {
        let names: Vec<_> = files.iter().map(|file| file.0.clone()).collect();
        let mut observed = Observed::default();
        let errors = files.into_iter().filter_map(|(name, text)| {
            let read = files::read(&name, &paste::cleaned(&text), &given, &mut observed);
            read.err().map(|problem| problem.at(name))
        });
        if let Some(error) = Error::all_of(errors) {
            return Err(error);
        }
        settings::resolve(&given, &mut observed).map_err(|problem| problem.at(names.join(", ")))?;
        Ok(Source { names, observed, given })
    }

    /// Makes an error of a problem that lies in no single file.
    pub fn error(&self, problem: Problem) -> Error {
        problem.at(self.names.join(", "))
    }

    /// What was left out of the files, whichever group is asked about.
    pub fn notes(&self) -> impl Iterator<Item = &String> {
        self.observed.caveats.0.iter().chain(&self.observed.notes)
    }

    /// Whether part of a live cluster did not answer, so that a group in trouble may be missing.
    pub fn is_partial(&self) -> bool {
        self.observed.is_partial
    }

    /// One of the files' timestamps as it was written, which shows what clock the files use.
    pub fn stamp(&self) -> Option<Stamp> {
        self.observed.stamp
    }

    /// The scenario of the chosen group, or of the only one.
    pub fn import(&self) -> Result<Imported, Error> {
        let Source { names, observed, given } = self;
        let model =
            choice::group(observed, given).and_then(|name| infer::model(name, observed, given));
        let mut model = model.map_err(|problem| self.error(problem))?;
        check::against_the_files(&mut model);
        let scenario = write::file(&model, names);
        Scenario::parse(&scenario).map_err(|mut error| {
            let place = format!("as read from {}", names.join(", "));
            error.mistakes.iter_mut().for_each(|mistake| mistake.place.clone_from(&place));
            error
        })?;
        let asides = [model.hints, observed.notes.clone()].concat();
        Ok(Imported {
            group: model.group,
            scenario,
            agreement: model.agreement,
            caveats: model.caveats.0,
            asides,
        })
    }

    /// The condition of the chosen group, or else of every group.
    pub fn conditions(&self) -> Result<Vec<Condition>, Error> {
        let names = choice::every_group(&self.observed, &self.given);
        let conditions =
            names.and_then(|names| names.into_iter().map(|name| self.condition(name)).collect());
        conditions.map_err(|problem| self.error(problem))
    }

    /// The group that the files and a scenario both have, and its condition.
    pub fn condition_in(&self, settings: &Settings) -> Result<(GroupId, Condition), Error> {
        let found = choice::in_scenario(settings, &self.observed, &self.given);
        let (id, condition) = found
            .and_then(|(id, name)| Ok((id, self.condition(name)?)))
            .map_err(|problem| self.error(problem))?;
        if condition.lag_over_time.is_empty() {
            let fix = "take the snapshots again, with `date` before each";
            return Err(self.error(Problem::new(
                "the snapshots have no times, so they cannot be placed in the run",
                fix,
            )));
        }
        Ok((id, condition))
    }

    fn condition(&self, name: Option<String>) -> Result<Condition, Problem> {
        Condition::of(
            ObservedGroup::with_columns(name, &self.observed, &self.given)?,
            &self.observed,
        )
    }
}
