//! `lagsim advise`.

use std::path::Path;
use std::sync::Arc;

use super::args;
use super::folder::{self, Folder};
use super::live::Purpose;
use super::terminal::{Verdict, has_colour, print, tell};
use super::waiting::Waiting;
use crate::advise::{self, Advice, render};
use crate::error::{Error, Problem, printable};
use crate::import::{Source, is_a_scenario};
use crate::render::junit::junit;
use crate::scenario::Document;
use crate::text::shell_word;

const FILES: [&str; 4] = ["advice.toml", "advice.json", "report.md", "report.html"];

pub fn advise(mut args: args::Advise) -> Verdict {
    args.files.record(&Purpose::Scenario)?;
    args.parallel.jobs.start_threads();
    let (document, is_imported) = document(&args)?;
    let scenario = args.changes.made_to(&document)?;
    let request = args.request();
    request.terms_for(&scenario)?;
    let draws = args.parallel.draws(&scenario, advise::usual_seeds(&scenario))?;
    let usual = Path::new("output").join(format!("{}-advice", scenario.document.name));
    let inputs = [scenario.document.inputs(), args.files.paths.clone()].concat();
    let mut folder = Folder::open(args.out.clone().unwrap_or(usual), &inputs)?;
    folder.check_free(&FILES)?;
    args.output.junit.as_deref().map(folder::check_junit).transpose()?;

    let waiting = Waiting::new();
    let advice = Advice::on(&scenario, &request, draws, &waiting)?;
    drop(waiting);
    let file = folder.path.join("advice.toml").display().to_string();
    let look = args.output.looks.look();
    let mut page = render::page(&advice, &scenario, &request.as_flags(), &file);
    if is_imported {
        let name = shell_word(&document.file_name());
        let source = args.files.as_typed(None) + &args.facts.as_flags();
        page.command = format!("lagsim import{source} > {name}\n{}", page.command);
    }
    let charts = [render::chart(&advice)];
    let json = format!("{:#}\n", advise::json::of(&advice, &file));
    let toml = advise::variants::text(&advice);
    let proposals = advice
        .answer
        .first()
        .into_iter()
        .flat_map(|first| first.playbook.cures())
        .map(|part| part.proposal());
    let patches: Vec<_> = proposals
        .filter_map(|proposal| proposal.patch.as_ref())
        .take(1)
        .flat_map(|patch| patch.files())
        .collect();
    let mut texts = vec![("advice.toml", toml.as_str()), ("advice.json", &json)];
    texts.extend(patches.iter().map(|(name, text)| (*name, text.as_str())));
    folder.write_report(&page, &charts, &look, &texts)?;
    if let Some(path) = &args.output.junit {
        folder::write_junit(path, &junit(&render::suites(&advice)))?;
    }
    if args.json {
        print(json)?;
    } else {
        let report = folder.path.join("report.html");
        print(format!("{}\nChart and report: {}\n", page.to_text(has_colour()), report.display()))?;
    }
    Ok(advice.meets_the_goals())
}

/// Returns the scenario that was named, or else one that is imported from the files, and whether it was
/// imported.
fn document(args: &args::Advise) -> Result<(Arc<Document>, bool), Error> {
    let as_it_is = |document: Result<Arc<Document>, Error>| {
        let flags = args.files.reading.as_flags(None) + &args.facts.as_flags();
        let document = document?;
        match flags.split(' ').nth(1) {
            Some(flag) => Err(Problem::new(
                "this flag applies only to files that lagsim imports, and not to a scenario",
                "change a scenario with --set PATH=VALUE",
            )
            .at(flag)),
            None => Ok((document, false)),
        }
    };
    if let [only] = &args.files.paths[..]
        && !args.files.has_stdin()
        && (!only.exists() || only.is_dir())
    {
        return as_it_is(Document::open(only));
    }
    let texts = args.files.texts()?;
    if let [(name, text)] = &texts[..]
        && is_a_scenario(name, text)
    {
        return as_it_is(Document::parse(
            text,
            name,
            Path::new(name).parent().unwrap_or(Path::new("")),
        ));
    }
    let imported = Source::read(texts, args.files.reading.given(&args.facts))?.import()?;
    imported.asides.iter().for_each(|note| tell(&format!("note: {}", printable(note))));
    // A group's name may hold any letters, and here it names a folder.
    let is_plain = |letter: char| letter.is_alphanumeric() || "-_".contains(letter);
    let name: String = imported
        .group
        .trim_start_matches('-')
        .chars()
        .take(60)
        .map(|letter| if is_plain(letter) { letter } else { '_' })
        .collect();
    Ok((Document::parse(&imported.scenario, &format!("{name}.toml"), Path::new(""))?, true))
}
