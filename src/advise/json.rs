//! `advice.json`.

use serde_json::{Value as Json, json};

use super::advice::Advice;
use super::assessment::Assessment;
use super::commands::Line;
use super::confirm::{Advised, Conclusion};
use super::playbook::Part;
use super::proposal::Proposal;
use super::render::{self, capitalised, notes, verdict, why_rejected};
use super::schedule::{Step, When};
use crate::report::metric::Metric;
use crate::report::{self, VERSION};
use crate::scenario::change::{self, Change};
use crate::scenario::path::Path;
use crate::scenario::tree::{Node, Value};
use crate::units::json_number;

/// `file` is the path of `advice.toml`.
pub fn of(advice: &Advice, file: &str) -> Json {
    let text = |lines: Vec<Line>| Vec::from_iter(lines.iter().map(Line::text)).join("\n");
    let remedy = |Advised { playbook, trial, has_headroom, steps }: &Advised| {
        let step = |step: &Step| {
            let proposal = step.part.proposal();
            let check = step.check.map(|check| {
                let command = render::verify_command(playbook, step, advice, file).text();
                json!({ "at": json_number(check.at), "lag": json_number(check.lag), "do": command })
            });
            json!({
                "when": step.when.word(),
                "at": json_number(step.at.unwrap_or(0.0)),
                "effort": proposal.effort.word(),
                "title": capitalised(&proposal.title),
                "set": settings_of([proposal].into_iter()),
                "do": text(render::to_do(step, advice)),
                "check": check,
                "undo": text(render::to_undo(step, advice)),
            })
        };
        let until_the_drain = steps.iter().filter(|step| step.when != When::Afterwards);
        json!({
            "name": playbook.name(),
            "title": capitalised(&playbook.title()),
            "set": settings_of(playbook.cures().map(Part::proposal)),
            "passed": trial.passes(),
            "pass_share": trial.cases.map(|cases| json_number(cases.passed as f64 / cases.run as f64)),
            "cases_run": trial.cases.map(|cases| cases.run),
            "has_headroom": has_headroom,
            "risks": trial.risks.keys().map(|risk| risk.word()).collect::<Vec<_>>(),
            "needs": trial.needs.iter().map(|risk| risk.word()).collect::<Vec<_>>(),
            "load": trial.load.map(|load| json_number((load.multiple() * 100.0).round() / 100.0)),
            "do": text(until_the_drain.flat_map(|step| render::to_do(step, advice)).collect()),
            "steps": steps.iter().map(step).collect::<Json>(),
            "results": results(trial),
        })
    };
    let rejected =
        advice.rejected.iter().map(|one| json!({ "name": one.name, "why": why_rejected(one) }));
    let headroom = match advice.answer {
        Conclusion::NothingToDo(headroom) => json_number(headroom.holds_at),
        _ => Json::Null,
    };
    json!({
        "format": 1,
        "version": VERSION,
        "verdict": verdict(advice),
        "at": advice.terms.timing.first().map(|at| json_number(at.seconds())),
        "seeds": advice.draws.seeds,
        "cases": advice.draws.cases,
        "grain": report::grain_json(advice.baseline.settings().grain),
        "headroom": headroom,
        "diagnosis": report::findings(&advice.baseline),
        "baseline": results(&advice.nothing),
        "remedies": advice.remedies().iter().map(remedy).collect::<Json>(),
        "rejected": rejected.collect::<Json>(),
        "caveats": notes(advice),
    })
}

fn results(trial: &Assessment) -> Json {
    let mut results = json!({ "verdict": trial.headline });
    for (metric, name, ..) in Metric::ALL {
        results[name] = json_number(trial.figure(metric));
    }
    results
}

/// What some proposals change, by path, whether by an event or from the start.
fn settings_of<'a>(proposals: impl Iterator<Item = &'a Proposal> + Clone) -> Json {
    let mut set = json!({});
    let mut put = |path: &Path, value: &Node| {
        let whole = value.clone().nested(&path.0);
        let leaves = Some(whole.leaves()).filter(|leaves| !leaves.is_empty());
        for (path, leaf) in leaves.unwrap_or_else(|| vec![(path.clone(), value)]) {
            set[path.to_string()] = match leaf.value {
                Value::Bool(flag) => json!(flag),
                Value::Integer(number) => json_number(number as f64),
                _ => json!(leaf.plain()),
            };
        }
    };
    for proposal in proposals.clone() {
        proposal.settings().into_iter().for_each(|(path, value)| put(&path, value));
    }
    for change in proposals.flat_map(|proposal| &proposal.changes) {
        match change {
            Change::Set(path, value) | Change::Declare(path, value) => put(path, value),
            Change::ReplacePod { group, pod, is_killed } => {
                let action =
                    Node::table([("group", group.as_str().into()), ("pod", pod.as_str().into())]);
                put(&Path::of(&[if *is_killed { "crash" } else { "deploy" }]), &action);
            }
            Change::SkipToEnd(group) => put(
                &Path::of(&["reset"]),
                &Node::table([("group", group.as_str().into()), ("to", "latest".into())]),
            ),
            Change::PassRecord { group, partitions } => {
                put(&Path::of(&["reset"]), &change::past_one_record(group, partitions))
            }
            Change::AddShadow { main, name: helper, set } => {
                put(&Path::of(&["group", helper, "helps"]), &main.as_str().into());
                put(&Path::of(&["group", helper]), set);
            }
            Change::Deploy { .. } => {}
        }
    }
    set
}
