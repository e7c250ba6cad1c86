//! Pasted snapshots, held against the forecast of a scenario.

use serde_json::{Value as Json, json};

use super::host::Host;
use super::run::in_both_themes;
use super::source::Source;
use crate::error::Error;
use crate::import::{self, Given};
use crate::verify::{Verification, render};

pub fn against(
    source: &Source,
    snapshots: String,
    width: u32,
    host: &Host<'_>,
) -> Result<Json, Error> {
    let scenario = source.scenario(host)?;
    let seen = import::Source::read(vec![("the paste".to_owned(), snapshots)], Given::default())?;
    let verification = Verification::of(&scenario, &seen)?;
    let page = render::page(&verification, &scenario);
    Ok(json!({
        "is_on_track": verification.is_on_track(),
        "verdict": page.verdict,
        "notes": Vec::from_iter(page.lead.into_iter().chain(page.notes)),
        "chart": in_both_themes(render::chart(&verification), width),
    }))
}
