//! What the what-if page can ask. [`answer`] serves both `lagsim serve` and the WebAssembly worker.
//!
//! Requests and replies are JSON, as typed in `page/types.d.ts`. Nothing is kept between them.

mod advice;
mod controls;
mod host;
mod outline;
mod paste;
mod pin;
mod run;
mod source;
mod verify;

pub use self::host::Host;

use serde::Deserialize;
use serde_json::{Value as Json, json};

use self::source::Source;
use crate::error::{Error, Mistake, Problem};

#[derive(Deserialize)]
#[serde(tag = "ask", rename_all = "kebab-case")]
enum Request {
    Start,
    Outline { source: Source, edits: Vec<outline::Edit>, also: Vec<String> },
    Search { source: Source, words: String },
    Run { source: Source, is_dark: bool, width: u32, pin: Option<pin::Pin> },
    Advise { source: Source, terms: paste::Flags, width: u32 },
    Verify { source: Source, text: String, width: u32 },
    Import { files: Vec<paste::File>, flags: paste::Flags },
    Report { source: Source },
    Summary { source: Source },
}

/// Answers one JSON request. The reply is one line, with either an `answer` or `mistakes`.
pub fn answer(request: &str, host: &Host<'_>) -> String {
    let request = serde_json::from_str(request).map_err(|error| {
        Problem::new(format!("the request cannot be read: {error}"), "open the page in a new tab")
            .at("")
    });
    let reply = match request.and_then(|request| work(request, host)) {
        Ok(answer) => json!({ "answer": answer }),
        Err(error) => json!({ "mistakes": mistakes(&error) }),
    };
    reply.to_string()
}

/// Answers one JSON request with no server, and so with no data files. Not part of the library's API.
pub fn answer_alone(request: &str, on_progress: fn(u32)) -> String {
    answer(request, &Host::new(None, &on_progress, &|| Ok(())))
}

fn work(request: Request, host: &Host<'_>) -> Result<Json, Error> {
    (host.check_cancelled)()?;
    match request {
        Request::Start => source::choices(host),
        Request::Outline { source, edits, also } => outline::of(source, &edits, &also, host),
        Request::Search { source, words } => {
            Ok(json!(controls::search(&source.outline(host)?, &words)))
        }
        Request::Run { source, is_dark, width, pin } => {
            Ok(run::view(&run::of(&source, host)?, is_dark, width, pin.as_ref()))
        }
        Request::Advise { source, terms, width } => advice::on(&source, &terms, width, host),
        Request::Verify { source, text, width } => verify::against(&source, text, width, host),
        Request::Import { files, flags } => paste::import(&files, &flags),
        Request::Report { source } => {
            Ok(run::report(&run::of(&source.named_as_a_file(), host)?).into())
        }
        Request::Summary { source } => Ok(run::summary(&run::of(&source, host)?).into()),
    }
}

fn mistakes(error: &Error) -> Json {
    let one = |Mistake { place, line, key, problem, .. }: &Mistake| {
        let place = if line.is_some() || !key.is_empty() { "" } else { place };
        let parts: Vec<_> =
            [place, key, &problem.what].into_iter().filter(|part| !part.is_empty()).collect();
        json!({ "line": line, "what": parts.join(": "), "fix": problem.fix })
    };
    error.mistakes.iter().map(one).collect()
}
