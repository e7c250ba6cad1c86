//! `lagsim import`.

use super::args;
use super::terminal::{Verdict, print, tell};
use crate::error::printable;

pub fn import(args: &args::Import) -> Verdict {
    let imported = args.files.source(&args.facts)?.import()?;
    print(&imported.scenario)?;
    imported.notes().iter().for_each(|note| tell(&format!("note: {}", printable(note))));
    Ok(true)
}
