//! `lagsim status`.

use super::args;
use super::source::Facts;
use super::terminal::{Verdict, print};
use crate::error::printable;
use crate::status::Status;

pub fn status(args: &args::Status) -> Verdict {
    let source = args.files.source(&Facts::default())?;
    let status = Status::of(source.conditions()?, source.notes().cloned().collect());
    if args.json {
        print(format!("{:#}\n", status.to_json()))?;
        return Ok(status.is_well());
    }
    let mut text = status.to_text();
    if let Some(worst) = status.worst() {
        let lead = match args.files.has_stdin() {
            true => "For the cause and tested remedies, save the snapshots as FILE, and run:",
            false => "For the cause and tested remedies:",
        };
        text += &format!(
            "\n{lead}\n    lagsim advise{}\n",
            printable(&args.files.as_typed(worst.group.as_deref()))
        );
    }
    print(text)?;
    Ok(status.is_well())
}
