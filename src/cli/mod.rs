//! The command line. It only wires the other layers together.

mod advise;
mod args;
mod fit;
mod folder;
mod import;
mod inspect;
mod live;
mod lock;
mod long_run;
mod manifest;
mod plan;
mod progress;
mod run;
mod serve;
mod source;
mod status;
mod sweep;
mod terminal;
mod verify;
mod waiting;

use std::process::ExitCode;

use clap::Parser;

use self::args::{Cli, Command};
use self::terminal::tell;

/// Runs the command given to this process. Not part of the library's API.
pub fn main() -> ExitCode {
    let verdict = match Cli::parse().command {
        Command::Status(args) => status::status(args),
        Command::Verify(args) => verify::verify(args),
        Command::Run(args) => run::run(&args),
        Command::Advise(args) => advise::advise(*args),
        Command::Sweep(args) => sweep::sweep(&args),
        Command::Merge(args) => sweep::merge(&args),
        Command::Plan(args) => plan::plan(&args),
        Command::Import(args) => import::import(args),
        Command::Fit(args) => fit::fit(args),
        Command::Serve(args) => serve::serve(&args),
        Command::Check(args) => inspect::check(&args),
        Command::List => inspect::list(),
        Command::New(args) => inspect::new(&args),
        Command::Schema => inspect::schema(),
        Command::Completions { shell } => inspect::completions(shell),
    };
    match verdict {
        Ok(is_good) => ExitCode::from(u8::from(!is_good)),
        Err(error) => {
            tell(&error.to_string());
            ExitCode::from(2)
        }
    }
}
