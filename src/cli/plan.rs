//! `lagsim plan`.

use super::args;
use super::folder::Folder;
use super::progress::Progress;
use super::terminal::{Verdict, print};
use crate::engine::Detail;
use crate::error::Error;
use crate::render::page::command;
use crate::report::FinishedRun;
use crate::scenario::Scenario;
use crate::scenario::draws::Replications;
use crate::scenario::path::Path;
use crate::sweep::plan::Judge;
use crate::sweep::plan::bound::Search;
use crate::sweep::plan::cheapest::Grid;
use crate::sweep::render::plan::{Shown, bound, cheapest, handover};
use crate::text::shell_word;
use crate::units::{Unit, write};

const FILES: [&str; 3] = ["plan.json", "report.md", "report.html"];
const SOMETHING_IS_RUN: &str = "a plan has at least one value";

pub fn plan(args: &args::Plan) -> Verdict {
    args.parallel.jobs.start_threads();
    let scenario = args.choice.scenario()?;
    let mut draws = args.parallel.draws(&scenario, scenario.document.seeds.unwrap_or(1))?;
    draws.confidence = args.confidence.unwrap_or(draws.confidence);
    let judge = Judge::new(draws);
    let Some(range) = args.least.as_ref().or(args.most.as_ref()) else {
        let grid = Grid::new(&scenario, &args.vary, &judge)?;
        let folder = open_folder(args, &scenario)?;
        let bar = Progress::counter("designs tried");
        let found = grid.search(&judge, &|tried| bar.set(tried as u64))?;
        drop(bar);
        let shown = cheapest::shown(&grid, &found, &judge.draws).expect(SOMETHING_IS_RUN);
        return conclude(&shown, found.winner.is_some(), folder, args, &scenario, &judge.draws);
    };
    let search = Search::new(&scenario, args.least.is_some(), range, &judge)?;
    let folder = open_folder(args, &scenario)?;
    let bar = Progress::counter("values tried");
    let answer = search.run(&|tried| bar.set(tried as u64))?;
    drop(bar);
    let shown = bound::shown(&search, &answer, &judge.draws).expect(SOMETHING_IS_RUN);
    conclude(&shown, answer.passing.is_some(), folder, args, &scenario, &judge.draws)
}

fn open_folder(args: &args::Plan, scenario: &Scenario) -> Result<Option<Folder>, Error> {
    let Some(path) = &args.out else { return Ok(None) };
    let folder = Folder::open(path.clone(), &scenario.document.inputs())?;
    folder.check_free(&FILES)?;
    Ok(Some(folder))
}

fn conclude(
    shown: &Shown<'_>,
    is_found: bool,
    folder: Option<Folder>,
    args: &args::Plan,
    scenario: &Scenario,
    draws: &Replications,
) -> Verdict {
    let ranges = args.least.iter().chain(&args.most).chain(&args.vary);
    let varied: Vec<_> = ranges
        .filter(|_| is_found)
        .filter_map(|range| Some(Path::split(range.trim())?.0))
        .collect();
    let files = handover::files(&varied, &scenario.settings, &shown.subject.scenario.settings);
    let names = Vec::from_iter(files.iter().map(|file| file.0)).join(" and ");
    let json = format!("{:#}\n", shown.json);
    let mut text = shown.to_text(args.cheapest);
    if let Some(mut folder) = folder {
        let as_written = FinishedRun::of(&shown.subject.scenario, Detail::Full)?;
        let page = shown.page(&as_written, command_line(args, scenario, draws), draws);
        let charts = shown.charts(&as_written, draws);
        let look = args.looks.look();
        let texts = files.iter().map(|(name, text)| (*name, text.as_str()));
        folder.write_report(
            &page,
            &charts,
            &look,
            &Vec::from_iter(texts.chain([("plan.json", json.as_str())])),
        )?;
        text += &format!("\nCharts and report: {}\n", folder.path.join("report.html").display());
        text.extend(
            (!files.is_empty())
                .then(|| format!("To apply this design, use {names} in that folder.\n")),
        );
    } else if !files.is_empty() {
        text += &format!("With --out DIR, lagsim also writes {names}.\n");
    }
    print(if args.json { json } else { text }).map(|()| is_found)
}

fn command_line(args: &args::Plan, scenario: &Scenario, draws: &Replications) -> String {
    let mut line = command("plan", &scenario.document.file_name(), scenario);
    line.extend(args.cheapest.then_some(" --cheapest"));
    line.extend(args.least.iter().map(|range| format!(" --least {}", shell_word(range))));
    line.extend(args.most.iter().map(|range| format!(" --most {}", shell_word(range))));
    line.extend(args.vary.iter().map(|values| format!(" --vary {}", shell_word(values))));
    line + &draws.as_flags() + " --confidence " + &write::quantity(draws.confidence, Unit::Share)
}
