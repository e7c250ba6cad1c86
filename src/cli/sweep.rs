//! `lagsim sweep` and `lagsim merge`.

use std::fs::File;
use std::io::{BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::args::{self, Format};
use super::folder::{self, Folder, unwritable};
use super::long_run::LongRun;
use super::progress::Progress;
use super::terminal::{Verdict, has_colour, print, tell};
use crate::error::{Error, Problem};
use crate::render::{chart, junit::junit};
use crate::scenario::expr::Expr;
use crate::sweep::rank::Ranking;
use crate::sweep::record::{FILE, PREVIOUS, Records, Shard};
use crate::sweep::{Design, Request, Sweep, render};
use crate::trial::runner;
use crate::units::Unit;

/// How many progress reports pass between readings of the clock. Short runs report too often to read it each
/// time.
const PARTS_BETWEEN_LOOKS: u64 = 16;

pub fn sweep(args: &args::Sweep) -> Verdict {
    args.parallel.jobs.start_threads();
    let request = Request {
        sets: &args.source.set,
        vary: &args.vary,
        variants: &args.variant,
        seeds: args.parallel.seeds,
        cases: args.parallel.cases,
    };
    let sweep = Sweep::new(&args.source.document()?, &request)?;
    rank_by(&sweep.design, &args.ranking)?;
    let shard = args.shard.unwrap_or(Shard::WHOLE);
    let mut records = Records::new(sweep.design.clone(), shard);
    let total = records.missing().len();
    if args.dry_run {
        return print(format!("{total} run{}\n", if total == 1 { "" } else { "s" })).map(|()| true);
    }
    let mut path = Path::new("output").join(format!("{}-sweep", sweep.baseline.document.name));
    path.extend(args.shard.map(|shard| format!("shard-{}", shard.index)));
    let mut folder =
        Folder::open(args.out.clone().unwrap_or(path), &sweep.baseline.document.inputs())?;
    check_outputs(&folder, &args.ranking)?;
    let path = folder.path.join(FILE);
    if let Some(earlier) = take_over(&mut folder, &records)? {
        records = earlier;
        tell(&format!("Resuming: {} of {total} runs are done.", total - records.missing().len()));
    }
    folder.replace(&[(FILE.to_owned(), records.whole_file().into_bytes())], &[PREVIOUS])?;
    let records = run_missing(&sweep, records, &path)?;
    if args.shard.is_some() {
        tell(&format!(
            "Shard {}/{} is in {}. When all shards are done, join them with `lagsim merge`.",
            shard.index,
            shard.count,
            folder.path.display()
        ));
        return Ok(true);
    }
    conclude(records, &mut folder, &args.ranking)
}

/// Each run is appended to the file as it ends, so that a kill loses only those under way.
fn run_missing(sweep: &Sweep, records: Records, path: &Path) -> Result<Records, Error> {
    let missing = records.missing();
    let file = File::options().append(true).open(path).map_err(|error| unwritable(path, &error))?;
    let bar = Progress::new(missing.len() as u64, "{pos}/{len} runs");
    let state = Mutex::new((records, file, 0));
    let long_run = LongRun::watch(&sweep.baseline);
    let all_parts = missing.len() as f64 * f64::from(runner::PROGRESS_PARTS);
    let parts_done = AtomicU64::new(0);
    missing.into_iter().par_bridge().try_for_each(|index| {
        let run = sweep.run(index, &mut |_| {
            let done = parts_done.fetch_add(1, Ordering::Relaxed) + 1;
            if done.is_multiple_of(PARTS_BETWEEN_LOOKS) {
                long_run.hear(done as f64 / all_parts);
            }
        })?;
        let (records, file, done) = &mut *state.lock().unwrap_or_else(PoisonError::into_inner);
        records.add(run);
        *done += 1;
        bar.set(*done);
        file.write_all(records.lines_of(index).as_bytes()).map_err(|error| unwritable(path, &error))
    })?;
    Ok(state.into_inner().unwrap_or_else(PoisonError::into_inner).0)
}

pub fn merge(args: &args::Merge) -> Verdict {
    let shard = |dir: &PathBuf| Ok((dir.display().to_string(), read(&dir.join(FILE))?));
    let records = crate::sweep::merge(args.shards.iter().map(shard))?;
    rank_by(&records.design, &args.ranking)?;
    if args.shards.iter().any(|dir| dir.canonicalize().ok() == args.out.canonicalize().ok()) {
        return Err(Problem::new("this folder holds one of the shards", "choose another --out")
            .at(args.out.display()));
    }
    let mut folder = Folder::open(args.out.clone(), &[])?;
    check_outputs(&folder, &args.ranking)?;
    take_over(&mut folder, &records)?;
    conclude(records, &mut folder, &args.ranking)
}

/// Fails before the runs if an output could not be written after them.
fn check_outputs(folder: &Folder, args: &args::Ranking) -> Result<(), Error> {
    args.output.junit.as_deref().map(folder::check_junit).transpose()?;
    folder.check_free(&[
        FILE,
        "results.csv",
        "ranking.csv",
        "ranking.json",
        "report.md",
        "report.html",
    ])
}

/// Returns the folder's finished runs of this sweep. The runs of another sweep are moved to `PREVIOUS`.
fn take_over(folder: &mut Folder, wanted: &Records) -> Result<Option<Records>, Error> {
    let path = folder.path.join(FILE);
    let previous = folder.path.join(PREVIOUS);
    let is_wanted =
        |found: &Records| (&found.design, found.shard) == (&wanted.design, wanted.shard);
    let Some(found) = path.exists().then(|| read(&path)).transpose()? else { return Ok(None) };
    if is_wanted(&found) {
        return Ok(Some(found));
    }
    let Shard { index, count } = found.shard;
    if found.design == wanted.design && found.shard != Shard::WHOLE {
        return Err(Problem::new(
            format!("this folder holds shard {index}/{count} of the same sweep"),
            "choose another --out",
        )
        .at(folder.path.display()));
    }
    let earlier = read(&previous).ok().filter(is_wanted);
    folder.rename(FILE, PREVIOUS)?;
    tell(&format!("note: the runs of the last sweep here are kept in {}", previous.display()));
    Ok(earlier)
}

fn read(path: &Path) -> Result<Records, Error> {
    let absent = |error| {
        Problem::new(
            format!("cannot read the shard: {error}"),
            "name the folders that `lagsim sweep --shard` wrote",
        )
    };
    File::open(path)
        .map_err(absent)
        .and_then(|file| Records::read(BufReader::new(file)))
        .map_err(|problem| problem.at(path.display()))
}

/// Parses `--rank-by`, which need only be valid in one variant. A row in which it has no value ranks last.
fn rank_by<'a>(
    design: &Design,
    args: &'a args::Ranking,
) -> Result<Option<(&'a str, Expr, Unit)>, Error> {
    let Some(text) = &args.rank_by else { return Ok(None) };
    let attempts = design
        .variants
        .iter()
        .map(|(variant, _)| design.outline(variant)?.formula("--rank-by", text));
    attempts
        .min_by_key(Result::is_err)
        .transpose()
        .map(|formula| formula.map(|(expr, unit)| (text.as_str(), expr, unit)))
}

fn conclude(mut records: Records, folder: &mut Folder, args: &args::Ranking) -> Verdict {
    folder.replace(&[(FILE.to_owned(), records.whole_file().into_bytes())], &[PREVIOUS])?;
    let ranking = Ranking::new(&records, rank_by(&records.design, args)?);
    let look = args.output.looks.look();
    let page = render::page(&ranking)?;
    let charts = render::charts(&ranking, &page.title);
    let csv = render::ranking_csv(&ranking);
    let json = render::ranking_json(&ranking).into_bytes();
    let shown = match if args.json { Format::Json } else { args.format } {
        Format::Table => format!(
            "{}\nCharts and report: {}\n",
            page.to_text(has_colour()),
            folder.path.join("report.html").display()
        )
        .into_bytes(),
        Format::Markdown => page.to_short_markdown().into_bytes(),
        Format::Csv => csv.clone(),
        Format::Json => json.clone(),
    };
    let texts = [
        ("results.csv", render::results_csv(&records)),
        ("ranking.csv", csv),
        ("ranking.json", json),
        ("report.md", page.to_markdown(&charts).into_bytes()),
        ("report.html", page.to_html(&charts, &look).into_bytes()),
    ];
    let mut files = chart::files(&charts, &look);
    files.extend(texts.map(|(name, bytes)| (name.to_owned(), bytes)));
    folder.replace(&files, &[FILE, PREVIOUS])?;
    if let Some(path) = &args.output.junit {
        folder::write_junit(path, &junit(&render::suites(&ranking)?))?;
    }
    print(shown).map(|()| true)
}
