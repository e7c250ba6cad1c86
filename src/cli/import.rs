//! `lagsim import`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use super::args;
use super::terminal::{Verdict, print, tell};
use crate::error::{Problem, printable};
use crate::import::{self, Given};
use crate::series::{Hints, MOST_BYTES};
use crate::text;

pub fn import(args: &args::Import) -> Verdict {
    if args.files.is_empty() && std::io::stdin().is_terminal() {
        return Err(Problem::new(
            "there is nothing to import",
            "name some files, pipe one in, or give - to paste",
        )
        .at("import"));
    }
    let read = |path: &PathBuf| match path == Path::new("-") {
        true => text::read(std::io::stdin(), MOST_BYTES)
            .map(|text| ("standard input".to_owned(), text))
            .map_err(|problem| problem.at("standard input")),
        false => text::read_file(path, MOST_BYTES).map(|text| (path.display().to_string(), text)),
    };
    let stdin = [PathBuf::from("-")];
    let files: Vec<_> = if args.files.is_empty() { &stdin[..] } else { &args.files }
        .iter()
        .map(read)
        .collect::<Result<_, _>>()?;
    let args::Import { rate, service, consumers, partitions, interval, per, .. } = *args;
    let given = Given {
        group: args.group.clone(),
        profile: args.profile.clone(),
        labels: args.label.clone(),
        replays: args.replay,
        hints: Hints { per, ..args.table.hints() },
        rate,
        service,
        consumers,
        partitions,
        interval,
        per,
    };
    let imported = import::import(files, &given)?;
    print(&imported.scenario)?;
    imported.notes.iter().for_each(|note| tell(&format!("note: {}", printable(note))));
    Ok(true)
}
