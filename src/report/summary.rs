//! `summary.json`, and the caveats that every view of a run repeats.

use serde_json::{Value as Json, json};

use super::diagnosis::findings;
use super::finished::FinishedRun;
use super::headline::headline;
use super::results::Judgement;
use super::story::Story;
use crate::engine::EntryKind;
use crate::scenario::describe::put;
use crate::scenario::measure::Measure;
use crate::scenario::values::Grain;
use crate::units::{json_number, show};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The most events without effect that the caveats name. The journal has all of them.
const MOST_IDLE_EVENTS: usize = 3;

pub fn summary(run: &FinishedRun) -> Json {
    let settings = run.settings();
    let judgements = |list: &[Judgement]| -> Json {
        list.iter().map(|one| json!({ "expression": one.text, "value": json_number(one.value), "passed": one.has_passed })).collect()
    };
    let mut root = json!({
        "format": 1,
        "version": VERSION,
        "scenario": run.scenario.document.name,
        "variant": run.scenario.variant,
        "title": run.scenario.title(),
        "seed": settings.seed,
        "duration": json_number(settings.duration.seconds()),
        "grain": grain_json(settings.grain),
        "verdict": headline(run),
        "diagnosis": findings(run),
        "caveats": caveats(run),
        "checks": judgements(&run.checks),
        "expect": judgements(&run.expect),
    });
    for path in &run.results.paths {
        put(&mut root, path, run.results.get(path).map_or(Json::Null, json_number));
    }
    root
}

/// What a reader should know before trusting these results.
pub fn caveats(run: &FinishedRun) -> Vec<String> {
    let mut caveats = Vec::new();
    for group in run.main_groups() {
        let (Some(story), Some(worst)) = (Story::worst(run, group), run.episodes(group).worst())
        else {
            continue;
        };
        if story.episode != *worst {
            caveats.push(format!(
                "`{}` belongs to another episode of falling behind, the one with the largest backlog. Messages that are read again after an offset reset count as lag, but not as backlog.",
                run.settings().path_of(Measure::DrainedAt.of(group))
            ));
        } else if let Some((peak, at)) = story.brief_peak(run, group) {
            caveats.push(format!(
                "The backlog of {} is higher at {}, with {}. The group does not count as behind then, because none of those messages waits long.",
                run.settings().group[group].name,
                run.settings().moment(at),
                show::counted(peak, "message")
            ));
        }
    }
    for entry in run
        .outcome
        .journal
        .iter()
        .filter(|entry| entry.kind == EntryKind::NoEffect)
        .take(MOST_IDLE_EVENTS)
    {
        caveats.push(format!(
            "At {} in {}, {}.",
            run.settings().moment(entry.at.seconds()),
            entry.subject,
            entry.detail
        ));
    }
    caveats.extend(run.scenario.caveats());
    caveats
}

/// The grain as JSON: `auto`, `flow`, or the number of messages in a bundle.
pub fn grain_json(grain: Grain) -> serde_json::Value {
    match grain {
        Grain::Auto | Grain::Flow => json!(grain.to_string()),
        Grain::One | Grain::Bundles(_) => json!(grain.bundle()),
    }
}
