//! YAML documents. No message repeats their text, which may hold secrets.

use serde_json::Value as Json;

use crate::error::Problem;
use crate::series::on_line;

const MOST_BYTES: usize = 1 << 20;
const MOST_DEPTH: usize = 80;

pub fn documents(text: &str) -> Result<Vec<Json>, Problem> {
    if text.len() > MOST_BYTES {
        return Err(Problem::new(
            "the YAML is too large",
            "give just the part with Kafka's settings",
        ));
    }
    // A chart may use one anchor hundreds of times, so only the size that aliases expand to is limited.
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_depth: MOST_DEPTH,
            max_documents: MOST_BYTES,
            enforce_alias_anchor_ratio: false,
        },
    };
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| {
        let line = error.location().map_or(1, |place| place.line() as usize);
        if text.lines().any(|line| line.contains("{{") && line.contains(".Values")) {
            return on_line(
                line,
                "this is a Helm template",
                "give its values file, or the output of `helm template`",
            );
        }
        let what = "this is not valid YAML, or is too deep or has too many aliases";
        on_line(line, what, "check its indentation and quotes")
    })
}

/// A number, flag or text as it was written.
pub fn scalar(value: &Json) -> Option<String> {
    match value {
        Json::String(text) => Some(text.trim().to_owned()),
        Json::Number(_) | Json::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}
