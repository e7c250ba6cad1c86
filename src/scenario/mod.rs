//! From a scenario's text to validated settings.

pub mod assignor;
pub mod assumed;
pub mod builtin;
mod caveats;
#[cfg(feature = "what-if")]
pub mod change;
mod consistency;
pub mod describe;
mod document;
pub mod draws;
pub mod effort;
pub mod expr;
pub mod files;
mod form;
pub mod ids;
mod limits;
mod literal;
pub mod load;
pub mod measure;
mod open_question;
mod overrides;
#[cfg(feature = "what-if")]
pub mod parts;
pub mod path;
mod phase;
mod reader;
pub mod scaling;
pub mod schema;
pub mod settings;
pub mod shape;
mod timeline;
pub mod tree;
pub mod uncertain;
pub mod values;
pub mod write;

use std::path::Path as FilePath;
use std::sync::Arc;

pub use document::{BASELINE, Document};
pub use open_question::OpenQuestion;
pub use overrides::Override;
pub use phase::Layer;

use crate::error::{Error, Problem};
use crate::secrets;
use crate::units::Unit;
use caveats::Written;
use describe::Assumption;
use effort::RunSize;
use expr::Expr;
use reader::{Fault, Reader};
use settings::Settings;
use tree::Node;
use uncertain::UncertainSetting;

/// A pipeline to simulate, known to be valid.
///
/// Deriving one scenario from another is cheap, and leaves the original unchanged.
#[derive(Clone, Debug)]
pub struct Scenario {
    pub(crate) document: Arc<Document>,
    pub(crate) variant: String,
    pub(crate) overrides: Vec<Override>,
    /// The document's tree with the variant and the overrides applied.
    pub(crate) tree: Arc<Node>,
    pub(crate) settings: Arc<Settings>,
    /// The settings in force under each event that changes settings, in the order of the events.
    pub(crate) phases: Arc<[Settings]>,
    pub(crate) uncertain: Arc<[UncertainSetting]>,
}

impl Scenario {
    /// Reads a scenario from TOML. Data files that the scenario names are looked for in the current folder.
    pub fn parse(toml: &str) -> Result<Scenario, Error> {
        let document = Document::parse(toml, "scenario", FilePath::new(""))?;
        Scenario::checked(&document, BASELINE, Vec::new())
    }

    /// Reads a scenario file, or the built-in scenario of this name if there is no such file.
    pub fn open(file: impl AsRef<FilePath>) -> Result<Scenario, Error> {
        Scenario::checked(&Document::open(file.as_ref())?, BASELINE, Vec::new())
    }

    /// The variant of this name, with the overrides made so far. `baseline` is the plain scenario.
    pub fn variant(&self, name: &str) -> Result<Scenario, Error> {
        Scenario::of(&self.document, name, self.overrides.clone())
    }

    /// This scenario with one setting changed, as by `--set PATH=VALUE`.
    ///
    /// The result must be valid, so add a topic before the group that reads it.
    pub fn set(&self, path: &str, value: &str) -> Result<Scenario, Error> {
        self.with([Override::parse("set", &format!("{path}={value}"))?])
    }

    pub(crate) fn with(&self, more: impl IntoIterator<Item = Override>) -> Result<Scenario, Error> {
        let overrides = self.overrides.iter().cloned().chain(more).collect();
        Scenario::of(&self.document, &self.variant, overrides)
    }

    /// This scenario with `more` overrides, keeping its present seed.
    pub(crate) fn on_the_same_seed(
        &self,
        more: impl IntoIterator<Item = Override>,
    ) -> Result<Scenario, Error> {
        self.with(more.into_iter().chain([Override::seed(self.settings.seed)]))
    }

    /// Like [`Scenario::of`], but also reports the mistakes of the other variants.
    pub(crate) fn checked(
        document: &Arc<Document>,
        variant: &str,
        overrides: Vec<Override>,
    ) -> Result<Scenario, Error> {
        // Overrides may complete a file that is not valid alone.
        let is_plain = overrides.is_empty();
        let stands_alone = is_plain || Scenario::of(document, BASELINE, Vec::new()).is_ok();
        let chosen = Scenario::of(document, variant, overrides);
        let chosen = chosen.and_then(|chosen| chosen.check_ranges().map(|()| chosen));

        let mut faults = document.faults().to_vec();
        for other in document.variants() {
            let is_read_already = other == variant && is_plain;
            if stands_alone && !is_read_already {
                match document.read(other, &[]) {
                    Ok(draft) => faults.extend(draft.faults),
                    Err(found) => faults.extend(found),
                }
            }
        }
        let errors = [document.error(faults)].into_iter().chain(chosen.as_ref().err().cloned());
        Error::all_of(errors).map_or(chosen, Err)
    }

    /// Like [`Scenario::checked`], but the other variants may have mistakes.
    pub(crate) fn checked_alone(
        document: &Arc<Document>,
        variant: &str,
    ) -> Result<Scenario, Error> {
        let chosen = Scenario::of(document, variant, Vec::new());
        let chosen = chosen.and_then(|chosen| chosen.check_ranges().map(|()| chosen));
        let errors = [document.error(document.faults().to_vec())]
            .into_iter()
            .chain(chosen.as_ref().err().cloned());
        Error::all_of(errors).map_or(chosen, Err)
    }

    pub(crate) fn of(
        document: &Arc<Document>,
        variant: &str,
        overrides: Vec<Override>,
    ) -> Result<Scenario, Error> {
        if !document.variants().contains(&variant) {
            return Err(
                Problem::unknown("variant", variant, &document.variants()).at(&document.file)
            );
        }
        let (scenario, faults) = Scenario::outline(document, variant, overrides)?;
        if faults.is_empty() { Ok(scenario) } else { Err(document.error(faults)) }
    }

    /// The scenario as far as it can be read, and its mistakes. A scenario with mistakes must not be
    /// simulated.
    pub(crate) fn outline(
        document: &Arc<Document>,
        variant: &str,
        overrides: Vec<Override>,
    ) -> Result<(Scenario, Vec<Fault>), Error> {
        let mut draft =
            document.read(variant, &overrides).map_err(|faults| document.error(faults))?;
        if draft.faults.is_empty() && draft.tree.get("step").is_none() {
            draft.settings.step = draft.settings.default_step(&draft.phases);
        }
        let scenario = Scenario {
            document: Arc::clone(document),
            variant: variant.to_owned(),
            overrides,
            tree: Arc::new(draft.tree),
            settings: Arc::new(draft.settings),
            phases: draft.phases.into(),
            uncertain: draft.uncertain.into(),
        };
        Ok((scenario, draft.faults))
    }

    /// Every setting that has a value, defaults included.
    pub(crate) fn assumptions(&self) -> Vec<Assumption> {
        describe::assumptions(&self.tree)
    }

    pub(crate) fn to_json(&self) -> serde_json::Value {
        describe::to_json(&self.tree)
    }

    /// The scenario's settings as the user gave them, without the defaults of the groups' clients.
    pub(crate) fn as_written(&self) -> Node {
        self.tree.without_defaults()
    }

    /// The keys `assumed` and `unknown`, each with the listed settings that still have the file's guessed
    /// values.
    pub(crate) fn guesses(&self) -> [(&'static str, Vec<path::Path>); 2] {
        let still = |listed: &[String]| assumed::still(listed, &self.tree, self.document.base());
        [
            (assumed::KEY, still(&self.settings.assumed)),
            (assumed::UNKNOWN, still(&self.settings.unknown)),
        ]
    }

    /// What keeps the scenario from giving a forecast, if anything does.
    pub(crate) fn open_question(&self) -> Option<OpenQuestion> {
        let [_, (_, unknown)] = self.guesses();
        match &self.settings.unexplained {
            Some(text) => Some(OpenQuestion::Unexplained(secrets::hidden(text))),
            None => (!unknown.is_empty()).then_some(OpenQuestion::Unknown(unknown)),
        }
    }

    pub(crate) fn caveats(&self) -> Vec<String> {
        let Scenario { tree, settings, phases, .. } = self;
        let assumed = self.guesses().into_iter().flat_map(|(_, paths)| paths).collect();
        Written { assumed, tree, settings, phases }.caveats()
    }

    pub(crate) fn size_at_grain(&self, grain: values::Grain) -> RunSize {
        let at_grain = |settings: &Settings| Settings { grain, ..settings.clone() };
        RunSize::of(
            &at_grain(&self.settings),
            &self.phases.iter().map(at_grain).collect::<Vec<_>>(),
        )
    }

    /// The settings with `layers` applied in order. `before` are the settings that were in force until then.
    pub(crate) fn settings_under(
        &self,
        layers: &[Layer],
        before: &Settings,
    ) -> Result<Settings, Error> {
        let Settings { seed, step, .. } = *self.settings;
        phase::under(layers, (&self.tree, &self.settings), before, &self.document.files)
            .map(|settings| Settings { seed, step, ..settings })
            .map_err(|faults| {
                let mut names: Vec<_> =
                    layers.iter().map(|layer| &self.settings.event[layer.event()].name).collect();
                names.dedup();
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

    /// How many of the tables that enclose `path` exist in this scenario, counted from the outermost. For
    /// `group.g.queue.workers`, a group `g` with no `queue` gives 2.
    pub(crate) fn tables_along(&self, path: &path::Path) -> usize {
        let parents = &path.0[..path.0.len() - 1];
        let filled = self.to_json();
        parents
            .iter()
            .scan(&filled, |table, key| table.get(key).map(|inner| *table = inner))
            .count()
    }

    /// This scenario with each uncertain setting fixed at a quantile of its range, from 0 to 1. A setting for
    /// which `quantile` returns `None` keeps its written value. The result has no uncertain settings.
    pub(crate) fn at_quantiles(
        &self,
        quantile: impl Fn(&UncertainSetting) -> Option<f64>,
    ) -> Result<Scenario, Error> {
        if self.uncertain.is_empty() {
            return Ok(self.clone());
        }
        let mut overrides = vec![Override::parse("set", &format!("{}=none", uncertain::KEY))?];
        for setting in self.uncertain.iter() {
            let own = quantile(setting)
                .map(|quantile| setting.overrides(quantile, &self.tree, &self.settings));
            overrides.extend(own.unwrap_or_default());
        }
        overrides.push(Override::seed(self.settings.seed));
        self.with(overrides)
    }

    /// Refuses an uncertain setting's range if the scenario is invalid at either end of that range.
    pub(crate) fn check_ranges(&self) -> Result<(), Error> {
        let mut errors = Vec::new();
        for setting in self.uncertain.iter() {
            for (quantile, end) in [(0.0, "low"), (1.0, "high")] {
                let at_end =
                    self.at_quantiles(|other| (other.path == setting.path).then_some(quantile));
                let Some(mistake) =
                    at_end.err().and_then(|error| error.mistakes.into_iter().next())
                else {
                    continue;
                };
                let what = format!("at the {end} end of its range, {}", mistake.problem.what);
                let fix = format!("narrow the range, or {}", mistake.problem.fix);
                let path = uncertain::in_table(&setting.path);
                errors.push(self.document.error_at(
                    &setting.origin,
                    &path,
                    Problem::new(what, fix),
                ));
            }
        }
        Error::all_of(errors).map_or(Ok(()), Err)
    }

    /// The same scenario with the nth seed after its own.
    pub(crate) fn with_nth_seed(&self, nth: usize) -> Scenario {
        let settings = Settings {
            seed: self.settings.seed.wrapping_add(nth as u64),
            ..Settings::clone(&self.settings)
        };
        Scenario { settings: Arc::new(settings), ..self.clone() }
    }

    pub(crate) fn title(&self) -> String {
        secrets::hidden(self.settings.title.as_deref().unwrap_or(&self.document.name))
    }
}
