//! `lagsim fit`.

use std::path::Path;

use super::args;
use super::folder::Folder;
use super::live::{self, Purpose};
use super::progress::Progress;
use super::terminal::{Verdict, has_colour, print};
use crate::fit::{self, render};
use crate::scenario::BASELINE;
use crate::text::shell_word;

const FILES: [&str; 4] = ["fitted.toml", "fit.json", "report.md", "report.html"];

pub fn fit(mut args: args::Fit) -> Verdict {
    args.jobs.start_threads();
    let scenario = args.choice.scenario()?;
    args.observed.extend(live::record(
        None,
        &args.history,
        &args.reading,
        &Purpose::of_checking(&scenario),
    )?);
    let observed = args.reading.observed_lag(&args.observed, &scenario)?;
    let usual = Path::new("output").join(format!("{}-fit", scenario.document.name));
    let inputs = [scenario.document.inputs(), args.observed.clone()].concat();
    let mut folder = Folder::open(args.out.clone().unwrap_or(usual), &inputs)?;
    folder.check_free(&FILES)?;

    let bar = Progress::counter("runs");
    let fitted = fit::fit(&scenario, &observed, &args.vary, &|runs| bar.set(runs as u64))?;
    drop(bar);

    let look = args.looks.look();
    let mut page = render::page(&fitted, &observed, &scenario);
    let names =
        args.observed.iter().map(|file| file.file_name().unwrap_or_default().to_string_lossy());
    page.command.extend(names.map(|name| format!(" --observed {}", shell_word(&name))));
    page.command += &args.reading.as_flags(None);
    page.command.extend(args.vary.iter().map(|range| format!(" --vary {}", shell_word(range))));
    let charts = [render::chart(&fitted, &observed)];
    let json = format!("{:#}\n", render::json(&fitted, &observed));
    let toml = fit::file::text(&fitted)?;
    folder.write_report(&page, &charts, &look, &[("fitted.toml", &toml), ("fit.json", &json)])?;
    if args.json {
        return print(json).map(|()| true);
    }
    let variant = match scenario.variant.as_str() {
        BASELINE => String::new(),
        name => format!(" --variant {}", shell_word(name)),
    };
    let [scenario, report] = ["fitted.toml", "report.html"].map(|name| folder.path.join(name));
    let text = page.to_text(has_colour());
    print(format!(
        "{text}\nFitted scenario: {}{variant}\nChart and report: {}\n",
        scenario.display(),
        report.display()
    ))
    .map(|()| true)
}
