//! `lagsim plan`.

use super::args;
use super::progress::Progress;
use super::terminal::{Verdict, print};
use crate::render::table::wrapped;
use crate::sweep::plan::bound::Search;
use crate::sweep::render::plan::{as_json, as_text};

pub fn plan(args: &args::Plan) -> Verdict {
    args.parallel.jobs.start_threads();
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
