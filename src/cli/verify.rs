//! `lagsim verify`.

use std::path::Path;

use super::args;
use super::folder::Folder;
use super::live::Purpose;
use super::source::Facts;
use super::terminal::{Verdict, has_colour, print};
use crate::verify::{Verification, render};

pub fn verify(mut args: args::Verify) -> Verdict {
    let scenario = args.choice.scenario()?;
    args.files.record(&Purpose::of_checking(&scenario))?;
    let source = args.files.source(&Facts::default())?;
    let verification = Verification::of(&scenario, &source)?;
    let usual = Path::new("output").join(format!("{}-verify", scenario.document.name));
    let inputs = [scenario.document.inputs(), args.files.paths.clone()].concat();
    let mut folder = Folder::open(args.out.clone().unwrap_or(usual), &inputs)?;

    let mut page = render::page(&verification, &scenario);
    page.command += &args.files.as_typed(None);
    let json = format!("{:#}\n", render::json(&verification));
    folder.write_report(
        &page,
        &[render::chart(&verification)],
        &args.looks.look(),
        &[("verify.json", &json)],
    )?;
    if args.json {
        print(json)?;
    } else {
        let report = folder.path.join("report.html");
        print(format!("{}\nChart and report: {}\n", page.to_text(has_colour()), report.display()))?;
    }
    Ok(verification.is_on_track())
}
