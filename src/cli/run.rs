//! `lagsim run`.

use std::path::Path;

use super::folder::{self, Folder};
use super::progress::Progress;
use super::{Outcome, args, has_colour, print, tell};
use crate::engine::Detail;
use crate::render::{self, junit::junit};
use crate::report::{Observed, Report};
use crate::scenario::{self, Scenario};
use crate::units::show;
use crate::{series, text};

/// About this many messages take ten seconds or more.
const LONG_RUN: f64 = 5e8;

pub fn run(args: &args::Run) -> Outcome {
    let scenario = args.choice.scenario()?;
    let observed = args.observed.as_ref().map(|path| {
        let text = text::read_file(path, series::MOST_BYTES)?;
        Observed::read(&text, &scenario.settings, &args.table.hints())
            .map_err(|problem| problem.at(path.display()))
    });
    let observed = observed.transpose()?;
    let mut folder = Folder::open(
        args.out.clone().unwrap_or_else(|| Path::new("output").join(&scenario.document.name)),
    )?;
    warn_if_long(&scenario, 1);
    let (bar, mut shown) = (Progress::new(1_000, "{percent}%"), 0);
    let report = Report::of(&scenario, Detail::Full, &mut |share| {
        if std::mem::replace(&mut shown, (share * 1e3) as u64) != shown {
            bar.set(shown);
        }
    })?;
    drop(bar);

    let (mut page, mut charts, mut summary) =
        (render::run::page(&report), render::run::charts(&report), report.summary());
    if let Some(observed) = &observed {
        let fit = observed.fit(&report);
        page.notes.insert(0, format!("{}. {}", fit.title(), fit.details()));
        charts.insert(0, render::run::overlay(&report, observed, &fit));
        summary["observed"] = fit.to_json();
    }
    let summary = format!("{summary:#}\n");
    let mut files = render::run::files(&report, &page, &charts, &args.output.look());
    files.push(("summary.json".to_owned(), summary.clone().into_bytes()));
    folder.replace(&files, &[])?;
    if let Some(path) = &args.output.junit {
        folder::write_junit(
            path,
            &junit(&[(
                scenario.document.name.clone(),
                [&report.checks[..], &report.expect].concat(),
            )]),
        )?;
    }
    if args.json {
        print(summary)?;
    } else {
        print(format!(
            "{}\nCharts and report: {}\n",
            page.to_text(has_colour()),
            folder.path.join("report.html").display()
        ))?;
    }
    Ok(report.passed())
}

pub fn warn_if_long(scenario: &Scenario, runs: usize) {
    let (work, grain) =
        (scenario::expected_work(&scenario.settings) * runs as f64, scenario.settings.grain);
    if work > LONG_RUN && grain < 1_000 {
        let messages = show::short(work * grain as f64);
        tell(&format!(
            "note: moving about {messages} messages will take a while; --set grain=1000 is far quicker, with coarser latencies"
        ));
    }
}
