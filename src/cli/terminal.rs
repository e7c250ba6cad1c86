//! What a command says to whoever started it.

use std::io::{IsTerminal, Write};
use std::path::Path;

use super::folder;
use crate::error::Error;

/// A command's outcome: `Ok(true)` exits with 0, `Ok(false)` with 1, as for a missed goal, and an error with
/// 2.
pub type Verdict = Result<bool, Error>;

/// Writes a result to stdout.
pub fn print(text: impl AsRef<[u8]>) -> Result<(), Error> {
    let mut stdout = std::io::stdout().lock();
    let written = stdout.write_all(text.as_ref()).and_then(|()| stdout.flush());
    folder::unless_pipe_closed(written)
        .map_err(|error| folder::unwritable(Path::new("standard output"), &error))
}

/// Writes a line to stderr. If that is closed too, there is nobody left to tell.
pub fn tell(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

pub fn has_colour() -> bool {
    std::io::stdout().is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}
