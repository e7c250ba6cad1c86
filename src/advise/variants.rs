//! `advice.toml`: the scenario as it was advised on, with a variant for each remedy.

use super::advice::Advice;
use crate::error::printable;
use crate::scenario::write;

pub fn text(advice: &Advice) -> String {
    let scenario = &advice.scenario;
    let mut text = format!(
        "# Made by `lagsim advise` from {}. Rank its variants with: lagsim compare THIS_FILE\n",
        printable(&scenario.document.file_name())
    );
    text += &write::baseline(scenario);
    for remedy in advice.remedies() {
        text += &format!("\n# To {}.", printable(&remedy.playbook.title()));
        text += &write::variant(
            &remedy.playbook.name(),
            remedy.playbook.overrides(scenario, advice.terms.timing),
            scenario,
        );
    }
    text
}
