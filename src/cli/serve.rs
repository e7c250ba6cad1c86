//! `lagsim serve`.

use super::args;
use super::terminal::{Verdict, print, tell};
use crate::scenario::{BASELINE, Scenario};
use crate::server::Server;

pub fn serve(args: &args::Serve) -> Verdict {
    let served = args.scenario.as_deref().map(args::document).transpose()?;
    if let Some(document) = &served {
        // This reads the data files of every variant, which the page may then read too.
        Scenario::checked(document, BASELINE, Vec::new())?;
    }
    let server = Server::bind(args.port, served)?;
    print(format!("{}\n", server.address()))?;
    tell("Open that address in a browser. The page changes no file. Ctrl-C stops the server.");
    server.run().map(|()| true)
}
