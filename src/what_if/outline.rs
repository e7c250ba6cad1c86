//! Applies the controls' changes to a scenario's text,
//! and gives the text's mistakes and the controls to show.

use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::host::Host;
use super::source::Source;
use super::{controls, mistakes};
use crate::error::{Error, Problem};
use crate::scenario::Scenario;
use crate::scenario::path::{Path, free_name};
use crate::scenario::tree::{Node, Origin};
use crate::scenario::write::editor::Editor;

const MOST_EDITS: usize = 1_000;

/// One change, like `--set PATH=VALUE`. An empty value unsets the setting.
#[derive(Deserialize)]
pub struct Edit {
    path: String,
    value: String,
}

/// Applies the `edits` and describes the result. `also` has the paths of further settings that need controls.
pub fn of(
    mut source: Source,
    edits: &[Edit],
    also: &[String],
    host: &Host<'_>,
) -> Result<Json, Error> {
    if !edits.is_empty() {
        source.text = edited(&source, edits, host)?;
    }
    let found = source.scenario(host).err().map_or(json!([]), |error| mistakes(&error));
    let form = source.outline(host).ok().map(|scenario| form(&scenario, also));
    Ok(json!({ "text": source.text, "mistakes": found, "form": form }))
}

fn edited(source: &Source, edits: &[Edit], host: &Host<'_>) -> Result<String, Error> {
    let mut editor =
        Editor::of(&source.document(host)?.text).map_err(|problem| problem.at(&source.name))?;
    if edits.len() > MOST_EDITS {
        let what = format!("there are more than {MOST_EDITS} changes at once");
        return Err(Problem::new(what, "change the scenario's text").at(""));
    }
    for Edit { path, value } in edits {
        let path = Path::parse(path).map_err(|problem| problem.at(""))?;
        if value.trim().is_empty() {
            editor.remove(&source.variant, &path);
            // A variant can still inherit the setting, and only `none` undoes that.
            let without = Source { text: editor.text(), ..source.clone() }.outline(host)?;
            if without.as_written().at(&path.0).is_none() {
                continue;
            }
        }
        let value = if value.trim().is_empty() { "none" } else { value };
        editor.set(&source.variant, &path, &Node::typed(value, &Origin::Default));
    }
    Ok(editor.text())
}

fn form(scenario: &Scenario, also: &[String]) -> Json {
    let groups = scenario.tree.get("group").into_iter().flat_map(Node::named_tables);
    // A new event needs a name that no variant uses,
    // since a baseline's event merges with any event of the same name.
    let is_taken = |name: &str| scenario.document.text.contains(name);
    json!({
        "variants": scenario.document.variants(),
        "groups": groups.map(|(name, _)| name).collect::<Vec<_>>(),
        "controls": controls::main(scenario, also),
        "next_event": free_name("what-if", is_taken),
    })
}
