//! `lagsim import`.

use super::args;
use super::live::Purpose;
use super::terminal::{Verdict, print, tell};
use crate::error::printable;

pub fn import(mut args: args::Import) -> Verdict {
    args.files.record(&Purpose::Scenario)?;
    let imported = args.files.source(&args.facts)?.import()?;
    print(&imported.scenario)?;
    imported.notes().iter().for_each(|note| tell(&format!("note: {}", printable(note))));
    Ok(true)
}
