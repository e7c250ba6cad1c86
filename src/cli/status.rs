//! `lagsim status`.

use std::io::IsTerminal;

use super::args;
use super::live::Purpose;
use super::source::Facts;
use super::terminal::{Verdict, print};
use crate::error::{Error, printable};
use crate::import::Source;
use crate::status::Status;

/// Moves a terminal's cursor to the top, and clears the screen.
const CLEAR: &str = "\x1b[H\x1b[2J";

pub fn status(mut args: args::Status) -> Verdict {
    let (is_json, is_redrawn) =
        (args.json, args.watch && !args.json && std::io::stdout().is_terminal());
    let clear = if is_redrawn { CLEAR } else { "" };
    let show = |source: &Source| {
        let status = status_of(source)?;
        match is_json {
            true => print(format!("{}\n", status.to_json())),
            false => print(format!(
                "{clear}At {} UTC. Ctrl-C ends the watch.\n\n{}\n",
                jiff::Timestamp::now().strftime("%T"),
                status.to_text()
            )),
        }
    };
    args.files.record(&if args.watch { Purpose::Watch(&show) } else { Purpose::Status })?;
    let source = args.files.source(&Facts::default())?;
    let status = status_of(&source)?;
    let text = match (is_json, args.watch) {
        (true, true) => format!("{}\n", status.to_json()),
        (true, false) => format!("{:#}\n", status.to_json()),
        (false, _) => format!(
            "{clear}{}{}",
            status.to_text(),
            next_command(&status, &args).unwrap_or_default()
        ),
    };
    print(text)?;
    Ok(status.is_well() && !source.is_partial())
}

fn status_of(source: &Source) -> Result<Status, Error> {
    Ok(Status::of(source.conditions()?, source.notes().cloned().collect()))
}

/// The `advise` command for the most urgent group. After a live cluster, the command reads that cluster
/// again, so that the advice can print the cluster's address.
fn next_command(status: &Status, args: &args::Status) -> Option<String> {
    let group = status.worst()?.group.as_deref();
    let lead = match args.files.has_stdin() {
        true => "For the cause and tested remedies, save the snapshots as FILE, and run:",
        false => "For the cause and tested remedies:",
    };
    let live = args
        .files
        .cluster
        .for_lagsim()
        .map(|flags| format!(" {flags}{}", args.files.reading.as_flags(group)));
    Some(format!(
        "\n{lead}\n    lagsim advise{}\n",
        printable(&live.unwrap_or_else(|| args.files.as_typed(group)))
    ))
}
