//! `lagsim run`.

use std::path::Path;

use super::folder::{self, Folder};
use super::progress::Progress;
use super::{Outcome, args, has_colour, print, tell};
use crate::engine::Detail;
use crate::render::{self, junit::junit};
use crate::report::{Observed, Report};
use crate::scenario::values::Grain;
use crate::scenario::{Scenario, effort};
use crate::sweep::record;
use crate::units::show;
use crate::{series, text};

/// About this much effort takes ten seconds.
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
        &[scenario.document.inputs(), Vec::from_iter(args.observed.clone())].concat(),
    )?;
    folder.check_free(&[
        "summary.json",
        "timeseries.csv",
        "events.csv",
        "report.md",
        "report.html",
    ])?;
    args.output.junit.as_deref().map(folder::check_junit).transpose()?;
    warn_if_long(&scenario, 1);
    let bar = Progress::new(1_000, "{percent}%");
    let report = Report::of(&scenario, Detail::Full, &mut |share| bar.set((share * 1e3) as u64))?;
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
    folder.replace(&files, &[record::FILE, record::PREVIOUS])?;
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
    let (settings, effort) = (&scenario.settings, scenario.effort());
    let steps = settings.duration.seconds() / settings.step.seconds();
    let reading = steps * effort::step_cost(settings);
    if effort.cost.max(reading) * (runs as f64) < LONG_RUN {
        return;
    }
    let messages = show::short(effort.messages * runs as f64);
    tell(&if reading > effort.cost {
        format!(
            "note: {} steps will take a while; a longer `step` is quicker",
            show::short(steps * runs as f64)
        )
    } else if settings.grain.bundle() < 1_000
        && scenario.effort_at_grain(Grain::Bundles(1_000)).cost > effort.cost / 2.0
    {
        format!("note: moving about {messages} messages one by one will take a while")
    } else if settings.grain.bundle() < 1_000 {
        format!(
            "note: moving about {messages} messages will take a while; --set grain=1000 is far quicker, but overstates short latencies and small lags"
        )
    } else {
        format!(
            "note: moving about {messages} messages will take a while; a larger `grain` with a longer `step` is quicker"
        )
    });
}
