//! One run, as the page shows it and downloads it.

use serde_json::{Value as Json, json};

use super::host::Host;
use super::pin::Pin;
use super::source::Source;
use crate::engine::Detail;
use crate::error::Error;
use crate::render::chart::{Chart, Look, hover, to_svg};
use crate::render::{self, table::Table};
use crate::report::{self, FinishedRun};
use crate::trial::runner;
use crate::units::{show, write};

/// The charts that the page shows without a click, after `lag`.
const FIRST_CHARTS: [&str; 2] = ["pipeline", "objective"];
const MOMENTS: u32 = 100;

pub fn of(source: &Source, host: &Host<'_>) -> Result<FinishedRun, Error> {
    runner::run(&source.scenario(host)?, Detail::Full, &mut |share| {
        host.tell(share);
        (host.check_cancelled)()
    })
}

pub fn report(run: &FinishedRun) -> String {
    render::run::page(run).to_html(&render::run::charts(run), &Look::default())
}

pub fn summary(run: &FinishedRun) -> String {
    format!("{:#}\n", report::summary(run))
}

/// `width` is that of the charts, in points.
fn look(is_dark: bool, width: u32) -> Look {
    let width = width.clamp(400, 1_400);
    Look { is_dark, size: (width, (width / 2).clamp(380, 540)) }
}

pub fn view(run: &FinishedRun, is_dark: bool, width: u32, pinned: Option<&Pin>) -> Json {
    let look = look(is_dark, width);
    let page = render::run::page(run);
    let mut charts = render::run::charts(run);
    let lag = charts.extract_if(.., |chart| chart.name == "lag").next().unwrap_or_default();
    let pin = Pin::of(run, &lag);
    let lag = pinned.map_or(lag.clone(), |pinned| pinned.under(lag));
    let (first, more): (Vec<_>, Vec<_>) =
        charts.iter().partition(|chart| FIRST_CHARTS.contains(&chart.name.as_str()));
    let pictures = |charts: Vec<&Chart>| {
        charts.into_iter().map(|chart| picture(chart, &look)).collect::<Json>()
    };
    // The page has the verdict right above the chart, so only the download repeats it.
    let mut lag_picture = picture(&Chart { title: String::new(), ..lag.clone() }, &look);
    lag_picture["download"] = to_svg(&lag, &Look { is_dark, ..Look::default() }).svg.into();
    lag_picture["moments"] = moments(&lag).into();
    json!({
        "title": page.title,
        "setup": page.setup,
        "verdict": page.verdict,
        "answer": page.answer,
        "findings": page.findings,
        "tables": page.tables.iter().filter(|table| !table.rows.is_empty()).collect::<Vec<&Table>>(),
        "notes": page.notes.into_iter().chain(unmet_expectations(run)).chain(broken_variants(run)).collect::<Json>(),
        "lag": lag_picture,
        "charts": pictures(first),
        "more_charts": pictures(more),
        "differences": pinned.map(|pinned| pin.against(pinned, run.settings())),
        "pin": pin,
    })
}

/// Draws a chart in the light and the dark theme, for results that are too slow to compute again. The chart's
/// title is dropped, since the page shows it as text.
pub fn in_both_themes(chart: Chart, width: u32) -> [Json; 2] {
    let chart = Chart { title: String::new(), ..chart };
    [false, true].map(|is_dark| picture(&chart, &look(is_dark, width)))
}

fn picture(chart: &Chart, look: &Look) -> Json {
    let drawn = to_svg(chart, look);
    json!({
        "name": chart.name,
        "title": format!("{}. {}", chart.title, chart.subtitle).trim_start_matches(". "),
        "svg": drawn.svg,
        "frame": drawn.frame,
        "spots": hover(chart),
        "moments": [],
    })
}

/// Evenly spaced, rounded times across the chart, written as a scenario would write them.
fn moments(chart: &Chart) -> Vec<String> {
    let apart = chart.x.end.unwrap_or(0.0) / f64::from(MOMENTS);
    let grid =
        [3_600.0, 600.0, 60.0, 10.0, 1.0].into_iter().find(|&grid| grid <= apart).unwrap_or(0.001);
    let moment = |nth| {
        let seconds = (f64::from(nth) * apart / grid).round() * grid;
        let on_the_clock = chart
            .x
            .clock
            .as_ref()
            .filter(|clock| grid >= 1.0 && clock.seconds_into_the_day() + seconds < 86_400.0);
        on_the_clock.map_or_else(|| write::time(seconds), |clock| clock.at(seconds))
    };
    (0..=MOMENTS).map(moment).collect()
}

fn unmet_expectations(run: &FinishedRun) -> Option<String> {
    let unmet = run.expect.iter().filter(|line| !line.has_passed).count();
    (unmet > 0).then(|| {
        let lines = show::counted(unmet as f64, "line");
        format!("This run fails {lines} of `expect`, so `lagsim run` would exit 1. Remove those lines from a changed scenario.")
    })
}

/// A change to the baseline can make another variant wrong.
fn broken_variants(run: &FinishedRun) -> impl Iterator<Item = String> {
    run.scenario.document.variants().into_iter().filter_map(|name| {
        let mistake = run.scenario.variant(name).err()?.mistakes.into_iter().next()?;
        Some(format!("The variant `{name}` has a mistake, so `lagsim run` would refuse this text: {}. Choose that variant to fix the mistake.", mistake.problem.what))
    })
}
