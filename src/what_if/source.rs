//! A scenario as the page holds it, and the limits on what a page may run.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::host::Host;
use crate::error::{Error, Problem};
use crate::scenario::files::Files;
use crate::scenario::path::Path;
use crate::scenario::settings::Settings;
use crate::scenario::{BASELINE, Document, Scenario, builtin, effort};
use crate::units::show;

/// The most messages or bundles, plus readings of gauges, in one run. This many take about a minute.
const MOST_WORK: f64 = 1e9;
/// The most partitions and workers, added together, in one run.
const MOST_PARTS: f64 = 2e5;

#[derive(Clone, Deserialize, Serialize)]
pub struct Source {
    pub name: String,
    pub text: String,
    pub variant: String,
}

impl Source {
    pub fn baseline(name: &str, text: &str) -> Source {
        Source { name: name.to_owned(), text: text.to_owned(), variant: BASELINE.to_owned() }
    }

    pub fn document(&self, host: &Host<'_>) -> Result<Arc<Document>, Error> {
        let files = host.served.map_or_else(Files::none, |served| served.files.only_these());
        Document::with_files(&self.text, &self.name, files)
    }

    /// The scenario as far as it can be read, even if it has mistakes.
    /// If the variant is gone, the baseline is used.
    pub fn outline(&self, host: &Host<'_>) -> Result<Scenario, Error> {
        let document = self.document(host)?;
        let variant = document.variants().into_iter().find(|name| *name == self.variant);
        Ok(Scenario::outline(&document, variant.unwrap_or(BASELINE), Vec::new())?.0)
    }

    /// Adds `.toml` to the name of a changed built-in scenario,
    /// since the bare name means the unchanged scenario.
    pub fn named_as_a_file(mut self) -> Source {
        if builtin::find(&self.name).is_some_and(|text| text != self.text) {
            self.name += ".toml";
        }
        self
    }

    /// The chosen variant, if it is valid and small enough to run. Other variants may have mistakes.
    pub fn scenario(&self, host: &Host<'_>) -> Result<Scenario, Error> {
        let scenario = Scenario::checked_alone(&self.document(host)?, &self.variant)?;
        check_size(&scenario)
            .map_err(|problem| scenario.error_at(&Path::of(&["duration"]), problem))?;
        Ok(scenario)
    }
}

fn check_size(scenario: &Scenario) -> Result<(), Problem> {
    let settings = &*scenario.settings;
    let phases = || scenario.phases.iter().chain([settings]);
    if phases().map(parts).any(|count| count > MOST_PARTS) {
        let most = show::count(MOST_PARTS);
        let what = format!(
            "the page runs up to {most} partitions and workers, and this scenario has more"
        );
        return Err(Problem::new(what, "model a part of the system, or use `lagsim run`"));
    }
    let steps = settings.duration.seconds() / settings.step.seconds();
    let readings = steps * phases().map(effort::step_cost).fold(0.0, f64::max);
    let work = scenario.size_at_grain(settings.grain).moves + readings;
    if work > MOST_WORK {
        let what = format!(
            "the run has about {} messages and readings, and the page takes up to {}",
            show::short(work),
            show::short(MOST_WORK)
        );
        return Err(Problem::new(
            what,
            "shorten the run, raise `grain` or `step`, or use `lagsim run`",
        ));
    }
    Ok(())
}

fn parts(settings: &Settings) -> f64 {
    let read =
        settings.group.iter().flat_map(|group| &group.topic).map(|&topic| &settings.topic[topic]);
    let partitions = settings.topic.iter().chain(read).map(|topic| topic.partitions);
    let workers = settings.group.iter().map(|group| group.most_threads());
    partitions.chain(workers).map(|count| count as f64).sum()
}

/// The served scenario, and the built-in ones.
pub fn choices(host: &Host<'_>) -> Result<Json, Error> {
    let choice = |source: Source| {
        let scenario = source.outline(host)?;
        let description = &scenario.settings.description;
        Ok(json!({ "source": source, "title": scenario.title(), "description": description }))
    };
    let built_in = |name| choice(Source::baseline(name, builtin::find(name).unwrap_or_default()));
    let served =
        host.served.map(|served| choice(Source::baseline(&served.file_name(), &served.text)));
    Ok(json!({
        "served": served.transpose()?,
        "built_ins": builtin::names().into_iter().map(built_in).collect::<Result<Json, Error>>()?,
    }))
}
