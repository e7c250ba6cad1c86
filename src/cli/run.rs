//! `lagsim run`.

use std::path::Path;

use super::args;
use super::folder::{self, Folder};
use super::long_run::LongRun;
use super::progress::Progress;
use super::terminal::{Verdict, has_colour, print};
use crate::engine::Detail;
use crate::render::{self, junit::junit};
use crate::report;
use crate::sweep::record;
use crate::trial::runner;

pub fn run(args: &args::Run) -> Verdict {
    let scenario = args.choice.scenario()?;
    let observed =
        (!args.observed.is_empty()).then(|| args.reading.observed_lag(&args.observed, &scenario));
    let observed = observed.transpose()?;
    let mut folder = Folder::open(
        args.out.clone().unwrap_or_else(|| Path::new("output").join(&scenario.document.name)),
        &[scenario.document.inputs(), args.observed.clone()].concat(),
    )?;
    folder.check_free(&[
        "summary.json",
        "timeseries.csv",
        "events.csv",
        "report.md",
        "report.html",
    ])?;
    args.output.junit.as_deref().map(folder::check_junit).transpose()?;
    let long_run = LongRun::watch(&scenario);
    let bar = Progress::new(1_000, "{percent}%");
    let finished = runner::run(&scenario, Detail::Full, &mut |share| {
        long_run.hear(share);
        bar.set((share * 1e3) as u64);
        Ok(())
    })?;
    drop(bar);

    let mut page = render::run::page(&finished);
    let mut charts = render::run::charts(&finished);
    let mut summary = report::summary(&finished);
    if let Some(observed) = &observed {
        let fit = observed.fit(&finished);
        page.notes.insert(0, format!("{}. {}", fit.title(), fit.details()));
        charts.insert(0, render::run::overlay(&finished, observed, &fit));
        summary["observed"] = fit.to_json();
        page.notes.splice(1..1, observed.caveats());
        let caveats = [report::caveats(&finished), observed.caveats()].concat();
        summary["caveats"] = caveats.into();
    }
    let summary = format!("{summary:#}\n");
    let mut files = render::run::files(&finished, &page, &charts, &args.output.looks.look());
    files.push(("summary.json".to_owned(), summary.clone().into_bytes()));
    folder.replace(&files, &[record::FILE, record::PREVIOUS])?;
    if let Some(path) = &args.output.junit {
        folder::write_junit(
            path,
            &junit(&[(
                scenario.document.name.clone(),
                [&finished.checks[..], &finished.expect].concat(),
            )]),
        )?;
    }
    if args.json {
        print(summary)?;
    } else {
        // The saved report names the scenario by its file name. The terminal repeats the path as it was
        // typed.
        let typed = args.choice.scenario.to_string_lossy();
        page.next = page.next.map(|_| render::page::command("advise", &typed, &scenario));
        print(format!(
            "{}\nCharts and report: {}\n",
            page.to_text(has_colour()),
            folder.path.join("report.html").display()
        ))?;
    }
    Ok(finished.passed())
}
