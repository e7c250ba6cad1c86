//! What `plan` shows.

use serde_json::json;

use crate::render::table::wrapped;
use crate::sweep::plan::bound::{Answer, Search};
use crate::units::{json_number, rounded, show};

pub fn as_json(search: &Search<'_>, answer: &Answer, seeds: u64) -> String {
    let number = |value: f64| json_number(rounded(value * search.range.factor, 12));
    let nearest = answer.nearest.as_ref().map(|failure| {
        json!({ "value": number(failure.value), "seed": failure.seed, "check": failure.check.text, "found": json_number(failure.check.value) })
    });
    let all = json!({
        "path": search.path.to_string(),
        "value": answer.value.map(number),
        "text": answer.value.map(|value| search.range.text(value)),
        "nearest_failing": nearest,
        "seeds": seeds,
        "tried": answer.tried,
        "exhaustive": answer.is_exhaustive,
        "caveats": answer.caveats,
    });
    format!("{all:#}\n")
}

pub fn as_text(search: &Search<'_>, answer: &Answer, seeds: u64) -> String {
    let path = &search.path;
    let range = &search.range;
    let seeds = show::counted(seeds as f64, "seed");
    let mut lines = vec![match answer.value {
        Some(value) => format!(
            "{path} = {} is the {} that passes every check, on {seeds}.",
            range.text(value),
            if search.is_least { "least" } else { "most" }
        ),
        None => format!(
            "Nothing passes: no {path} from {} to {} meets every check, on {seeds}.",
            range.text(range.low),
            range.text(range.high)
        ),
    }];
    lines.push(match &answer.nearest {
        Some(failure) => format!(
            "At {}, `{}` fails with {} (seed {}).",
            range.text(failure.value),
            failure.check.text,
            failure.check.shown(),
            failure.seed
        ),
        None => "That is the end of the range, so a value beyond it may pass too.".to_owned(),
    });
    if !answer.is_exhaustive {
        lines.push(format!("{} were tried. A narrow band that passes could lie between two; to try each, give a step: A..B:STEP.", show::counted(answer.tried as f64, "value")));
    }
    lines.extend(answer.caveats.iter().cloned());
    lines.iter().map(|line| wrapped(line, "")).collect()
}
