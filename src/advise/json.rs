//! `advice.json`.

use serde_json::{Value as Json, json};

use super::advice::Advice;
use super::assessment::Assessment;
use super::commands::Line;
use super::confirm::{Advised, Conclusion};
use super::playbook::Playbook;
use super::render::{capitalised, notes, steps, verdict, why_rejected};
use crate::report::metric::Metric;
use crate::report::{self, VERSION};
use crate::scenario::Scenario;
use crate::scenario::change::{self, Change};
use crate::scenario::path::Path;
use crate::scenario::tree::{Node, Value};
use crate::units::json_number;

pub fn of(advice: &Advice, scenario: &Scenario) -> Json {
    let remedy = |Advised { playbook, trial, has_headroom }: &Advised| {
        let steps: Vec<_> = steps(playbook, advice).iter().map(Line::line).collect();
        json!({
            "name": playbook.name(),
            "title": capitalised(&playbook.title()),
            "set": settings_of(playbook),
            "passed": trial.passes(),
            "pass_share": trial.cases.map(|cases| json_number(cases.passed as f64 / cases.run as f64)),
            "cases_run": trial.cases.map(|cases| cases.run),
            "has_headroom": has_headroom,
            "risks": trial.risks.keys().map(|risk| risk.word()).collect::<Vec<_>>(),
            "do": steps.join("\n"),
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
        "at": advice.at.map(|at| json_number(at.seconds())),
        "seeds": advice.draws.seeds,
        "cases": advice.draws.cases,
        "grain": report::grain_json(advice.baseline.settings().grain),
        "headroom": headroom,
        "diagnosis": report::findings(&advice.baseline),
        "baseline": results(&advice.nothing),
        "remedies": advice.remedies().iter().map(remedy).collect::<Json>(),
        "rejected": rejected.collect::<Json>(),
        "caveats": notes(advice, scenario),
    })
}

fn results(trial: &Assessment) -> Json {
    let mut results = json!({ "verdict": trial.headline });
    for (metric, name, ..) in Metric::ALL {
        results[name] = json_number(trial.figure(metric));
    }
    results
}

/// What a playbook changes, by path, whether it does so by an event or from the start.
fn settings_of(playbook: &Playbook) -> Json {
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
    for proposal in playbook.proposals() {
        proposal.settings().into_iter().for_each(|(path, value)| put(&path, value));
    }
    for change in playbook.changes() {
        match if let Change::At(_, timed) = change { timed } else { change } {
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
            Change::AddHelper { main, name: helper, set, .. } => {
                put(&Path::of(&["group", helper, "helps"]), &main.as_str().into());
                put(&Path::of(&["group", helper]), set);
            }
            Change::Deploy { .. } | Change::At(..) => {}
        }
    }
    set
}
