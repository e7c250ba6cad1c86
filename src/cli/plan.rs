//! `lagsim plan`.

use serde_json::json;

use super::progress::Progress;
use super::{Outcome, args, print};
use crate::render::table::wrapped;
use crate::scenario::describe::json_number;
use crate::sweep::plan::{Answer, Search};
use crate::units::{rounded, show};

pub fn plan(args: &args::Plan) -> Outcome {
    args.parallel.start_threads();
    let scenario = args.choice.scenario()?;
    let seeds = args.parallel.seeds.or(scenario.document.seeds).unwrap_or(1);
    let text = args.least.as_ref().or(args.most.as_ref()).map_or("", String::as_str);
    let search = Search::new(&scenario, args.least.is_some(), text, seeds as usize)?;
    let bar = Progress::counter("values tried");
    let answer = search.run(&|tried| bar.set(tried as u64))?;
    drop(bar);
    let caveats: String = scenario.caveats().iter().map(|caveat| wrapped(caveat, "")).collect();
    print(if args.json {
        as_json(&search, &answer, seeds)
    } else {
        as_text(&search, &answer, seeds) + &caveats
    })?;
    Ok(answer.value.is_some())
}

fn as_json(search: &Search<'_>, answer: &Answer, seeds: u64) -> String {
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
    });
    format!("{all:#}\n")
}

fn as_text(search: &Search<'_>, answer: &Answer, seeds: u64) -> String {
    let (path, range, seeds) = (&search.path, &search.range, show::counted(seeds as f64, "seed"));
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
    lines.iter().map(|line| wrapped(line, "")).collect()
}
