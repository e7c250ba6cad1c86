//! The command line. It only wires the other layers together.

mod args;
mod folder;
mod import;
mod inspect;
mod lock;
mod long_run;
mod plan;
mod progress;
mod run;
mod sweep;

use std::io::{IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;

use self::args::{Cli, Command};
use crate::error::Error;

/// Whether a command that ran found what the user hoped for.
type Outcome = Result<bool, Error>;

/// Runs the command given to this process. Not part of the library's API.
pub fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Run(args) => run::run(&args),
        Command::Sweep(args) => sweep::sweep(&args),
        Command::Merge(args) => sweep::merge(&args),
        Command::Plan(args) => plan::plan(&args),
        Command::Import(args) => import::import(&args),
        Command::Check(args) => inspect::check(&args),
        Command::List => inspect::list(),
        Command::New(args) => inspect::new(&args),
        Command::Schema => inspect::schema(),
        Command::Completions { shell } => inspect::completions(shell),
    };
    match outcome {
        Ok(is_good) => ExitCode::from(u8::from(!is_good)),
        Err(error) => {
            tell(&error.to_string());
            ExitCode::from(2)
        }
    }
}

/// Writes a result to stdout.
fn print(text: impl AsRef<[u8]>) -> Result<(), Error> {
    let mut stdout = std::io::stdout().lock();
    let written = stdout.write_all(text.as_ref()).and_then(|()| stdout.flush());
    folder::unless_pipe_closed(written)
        .map_err(|error| folder::unwritable(Path::new("standard output"), &error))
}

/// Writes a line to stderr. If that is closed too, there is nobody left to tell.
fn tell(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

fn has_colour() -> bool {
    std::io::stdout().is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}
