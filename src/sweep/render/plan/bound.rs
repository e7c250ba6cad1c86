//! What `plan --least` and `plan --most` show.

use serde_json::json;

use super::{Shown, cost_json, rivals, terms};
use crate::report::{goals, setting_words};
use crate::scenario::draws::Replications;
use crate::sweep::plan::Record;
use crate::sweep::plan::bound::{Bound, Search};
use crate::units::{json_number, rounded, show};

pub fn shown<'a>(
    search: &Search<'_>,
    answer: &'a Bound,
    draws: &Replications,
) -> Option<Shown<'a>> {
    let rows = [("passes", &answer.passing), ("fails", &answer.nearest)].into_iter();
    let rows = rows.filter_map(|(role, row)| {
        row.as_ref().map(|(value, record)| (role, vec![search.range.text(*value)], record))
    });
    Some(Shown {
        verdict: verdict(search, answer, draws),
        heading: heading(search, answer, draws),
        choices: Vec::new(),
        lines: lines(search, answer, draws),
        table: rivals(&[search.path.to_string()], rows.collect(), draws),
        subject: &answer.passing.as_ref().or(answer.nearest.as_ref())?.1,
        json: json(search, answer, draws),
    })
}

fn json(search: &Search<'_>, answer: &Bound, draws: &Replications) -> serde_json::Value {
    let number = |value: f64| json_number(rounded(value * search.range.factor, 12));
    let nearest = |(value, record): &(f64, Record)| {
        let failure = record.failure()?;
        Some(json!({
            "value": number(*value),
            "seed": failure.seed,
            "check": failure.check.text,
            "found": json_number(failure.judgement.value),
            "pass_share": json_number(record.pass_share()),
        }))
    };
    let value = answer.passing.as_ref().map(|passing| passing.0);
    let record = answer.passing.as_ref().map(|passing| &passing.1);
    json!({
        "path": search.path.to_string(),
        "value": value.map(number),
        "text": value.map(|value| search.range.text(value)),
        "pass_share": record.map(|record| json_number(record.pass_share())),
        "cost": record.map(cost_json),
        "nearest_failing": answer.nearest.as_ref().and_then(nearest),
        "seeds": draws.seeds,
        "cases": draws.cases,
        "confidence": json_number(draws.confidence),
        "tried": answer.tried,
        "exhaustive": answer.is_exhaustive,
        "caveats": record.map_or(Vec::new(), |record| record.scenario.caveats()),
    })
}

fn verdict(search: &Search<'_>, answer: &Bound, draws: &Replications) -> String {
    let Search { path, range, .. } = search;
    let terms = terms(draws);
    match &answer.passing {
        Some((value, _)) => {
            let end = if search.is_least { "least" } else { "most" };
            format!("{path} = {} is the {end} that passes every check, {terms}", range.text(*value))
        }
        None => {
            let [low, high] = [range.low, range.high].map(|end| range.text(end));
            format!("Nothing passes: no {path} from {low} to {high} meets every check, {terms}")
        }
    }
}

fn heading(search: &Search<'_>, answer: &Bound, draws: &Replications) -> String {
    let (setting, range) = (setting_words::in_words(&search.path), &search.range);
    match &answer.passing {
        Some((value, _)) => {
            let end = if search.is_least { "least" } else { "most" };
            format!(
                "Set {setting} to {}, the {end} that meets every goal {}",
                range.text(*value),
                terms(draws)
            )
        }
        None => {
            let [low, high] = [range.low, range.high].map(|end| range.text(end));
            format!("Nothing passes, with {setting} anywhere from {low} to {high}")
        }
    }
}

fn lines(search: &Search<'_>, answer: &Bound, draws: &Replications) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some((_, record)) = &answer.passing
        && draws.confidence < 1.0
    {
        lines.push(format!("This design passes in {}.", draws.out_of_all(record.runs_passed())));
    }
    let nearest = answer
        .nearest
        .as_ref()
        .and_then(|(value, record)| Some((search.range.text(*value), record, record.failure()?)));
    lines.push(match nearest {
        Some((value, record, failure)) if draws.confidence < 1.0 => format!(
            "At {value}, the design passes in only {}. The goal that it misses most often is: {}.",
            draws.out_of_all(record.runs_passed()),
            goals::in_words(failure.check, &record.scenario.settings)
        ),
        Some((value, _, failure)) => format!(
            "At {value}, the check `{}` fails, with a result of {} on seed {}.{}",
            failure.check.text,
            failure.judgement.shown(),
            failure.seed,
            failure.judgement.remark()
        ),
        None => "The answer is at the end of the range, so a value beyond the range may pass too."
            .to_owned(),
    });
    if !answer.is_exhaustive {
        let tried = show::counted(answer.tried as f64, "value");
        lines.push(format!("{tried} were tried. A value between two of those could pass too. To try every value, give a step: A..B:STEP."));
    }
    lines
}
