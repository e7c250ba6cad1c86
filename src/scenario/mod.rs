//! From a scenario's text to validated settings.

pub mod builtin;
mod caveats;
mod consistency;
pub mod describe;
mod document;
pub mod effort;
pub mod expr;
mod files;
mod form;
mod limits;
pub mod measure;
pub mod path;
mod phase;
mod reader;
pub mod schema;
pub mod settings;
mod shape;
mod timeline;
pub mod tree;
pub mod values;

use std::path::Path as FilePath;
use std::sync::Arc;

pub use caveats::ASSUMED;
pub use document::{BASELINE, Document, Override};

use crate::error::{Error, Problem};
use crate::units::Unit;
use expr::Expr;
use reader::Reader;
use settings::Settings;
use tree::Node;

/// A pipeline to simulate, known to be valid.
///
/// It is cheap to derive one scenario from another, and the first is left as it was.
#[derive(Clone, Debug)]
pub struct Scenario {
    pub(crate) document: Arc<Document>,
    pub(crate) variant: String,
    pub(crate) overrides: Vec<Override>,
    /// The document's tree with the variant and the overrides laid on.
    tree: Arc<Node>,
    pub(crate) settings: Arc<Settings>,
    /// The settings under each event that has a `set`.
    pub(crate) phases: Arc<[Settings]>,
}

impl Scenario {
    /// Reads a scenario from TOML. Files that it names are looked for in the current folder.
    pub fn parse(toml: &str) -> Result<Scenario, Error> {
        Document::parse(toml, "scenario", FilePath::new(""))?.checked(BASELINE, Vec::new())
    }

    /// Reads a scenario file, or the built-in scenario of this name if there is no such file.
    pub fn open(file: impl AsRef<FilePath>) -> Result<Scenario, Error> {
        Document::open(file.as_ref())?.checked(BASELINE, Vec::new())
    }

    /// The variant of this name, with the overrides made so far. `baseline` is the plain scenario.
    pub fn variant(&self, name: &str) -> Result<Scenario, Error> {
        self.document.scenario(name, self.overrides.clone())
    }

    /// This scenario with one setting changed, as by `--set PATH=VALUE`.
    ///
    /// The result must be valid, so add a topic before the group that reads it.
    pub fn set(&self, path: &str, value: &str) -> Result<Scenario, Error> {
        self.with([Override::parse("set", &format!("{path}={value}"))?])
    }

    pub(crate) fn with(&self, more: impl IntoIterator<Item = Override>) -> Result<Scenario, Error> {
        self.document.scenario(&self.variant, self.overrides.iter().cloned().chain(more).collect())
    }

    /// The settings while the `set` of these events is in force, laid on in this order.
    /// `before` are the settings that they replace.
    pub(crate) fn settings_under(
        &self,
        events: &[usize],
        before: &Settings,
    ) -> Result<Settings, Error> {
        let seed = self.settings.seed;
        phase::under(events, (&self.tree, &self.settings), before, &self.document.files)
            .map(|settings| Settings { seed, ..settings })
            .map_err(|faults| {
                let names: Vec<_> =
                    events.iter().map(|&event| &self.settings.event[event].name).collect();
                let mut error = self.document.error(faults);
                for mistake in &mut error.mistakes {
                    mistake.problem.what +=
                        &format!(", under the events {}", crate::error::listed(&names));
                }
                error
            })
    }

    /// A mistake in the table at `path` that only running the scenario shows.
    pub(crate) fn error_at(&self, path: &path::Path, problem: Problem) -> Error {
        let origin = self.tree.at(&path.0).map_or(&tree::Origin::Default, |node| &node.origin);
        self.document.error_at(origin, path, problem)
    }

    /// Reads an amount worked out from this scenario's results, as given after `flag`.
    pub(crate) fn formula(&self, flag: &str, text: &str) -> Result<(Expr, Unit), Error> {
        let reader = Reader::new(&self.tree, &self.document.files);
        expr::parse_number(text, &reader).map_err(|problem| problem.at(format!("{flag} {text}")))
    }

    /// How many of the tables that `path` lies in this scenario has, from the outermost.
    pub(crate) fn tables_along(&self, path: &path::Path) -> usize {
        let parents = &path.0[..path.0.len() - 1];
        let filled = self.to_json();
        parents
            .iter()
            .scan(&filled, |table, key| table.get(key).map(|inner| *table = inner))
            .count()
    }

    /// The same scenario with the nth seed after its own.
    pub(crate) fn with_nth_seed(&self, nth: usize) -> Scenario {
        let settings = Settings {
            seed: self.settings.seed.wrapping_add(nth as u64),
            ..Settings::clone(&self.settings)
        };
        Scenario { settings: Arc::new(settings), ..self.clone() }
    }

    pub(crate) fn title(&self) -> &str {
        self.settings.title.as_deref().unwrap_or(&self.document.name)
    }
}
