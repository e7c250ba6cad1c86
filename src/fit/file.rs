//! `fitted.toml`: the text of the user's scenario, with the fitted values and their ranges written in.

use serde_json::json;

use super::render::shown;
use super::{Fitted, Value};
use crate::error::{Error, printable};
use crate::scenario::path::Path;
use crate::scenario::write::editor::Editor;
use crate::scenario::{BASELINE, Scenario, uncertain};
use crate::units::write;

/// The file keeps the variants and the comments of its source. A fit of a variant changes that variant.
pub fn text(fitted: &Fitted) -> Result<String, Error> {
    let mut scenario = with_caveats(with_ranges(fitted), fitted)?;
    // The scenario's `unexplained` describes the values before the fit, so it is dropped.
    if scenario.settings.unexplained.is_some() {
        scenario = scenario.set("unexplained", "none")?;
    }
    let document = &scenario.document;
    let mut editor = Editor::of(&document.text).map_err(|problem| problem.at(&document.file))?;
    editor.write_overrides(&scenario);
    editor.locate_files(document);
    let variant = match scenario.variant.as_str() {
        BASELINE => String::new(),
        name => format!(" The fitted values are in the variant {}.", Path::of(&[name])),
    };
    let heading = format!("# Made by `lagsim fit` from {}.{variant}", document.file_name());
    Ok(format!("{}\n{}", printable(&heading), editor.text()))
}

/// The fitted scenario, with each value's range under `uncertain`.
/// A range that the setting cannot take is left out.
fn with_ranges(fitted: &Fitted) -> Scenario {
    let with_range = |scenario: Scenario, value: &Value| {
        let path = uncertain::in_table(&value.unknown.path).to_string();
        let ends =
            [value.low, value.high].map(|end| write::quantity(end, value.unknown.range.unit));
        let range = if value.low < value.high { ends.join("..") } else { "none".to_owned() };
        scenario.set(&path, &range).unwrap_or(scenario)
    };
    fitted.values.iter().fold(fitted.run.scenario.clone(), with_range)
}

/// Adds a caveat for each value that is not determined.
fn with_caveats(scenario: Scenario, fitted: &Fitted) -> Result<Scenario, Error> {
    let caveat = |value: &Value| {
        let (low, high) = (shown(value, value.low), shown(value, value.high));
        let path = &value.unknown.path;
        format!(
            "The measured lag does not determine `{path}`: values from {low} to {high} fit about equally well."
        )
    };
    let new: Vec<_> =
        fitted.values.iter().filter(|value| !value.is_determined()).map(caveat).collect();
    if new.is_empty() {
        return Ok(scenario);
    }
    scenario.set("caveats", &json!([scenario.settings.caveats.clone(), new].concat()).to_string())
}
