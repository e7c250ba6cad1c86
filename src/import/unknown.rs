//! The error for a file that lagsim cannot read.
//! Of the file's text, it repeats only headings or a tool's error.

use crate::error::{Problem, listed};

const SEE_HELP: &str = "see `lagsim import --help` for what it reads";
const ERRORS: [&str; 5] = ["Error", "error:", "Exception in thread", "curl: (", "unable to "];

pub fn refusal(head: &str) -> Problem {
    let lines = || head.lines().map(str::trim).filter(|line| !line.is_empty());
    let first = lines().next().unwrap_or("");
    if let Some(line) = lines().find(|line| ERRORS.iter().any(|start| line.starts_with(start))) {
        let line: String = line.chars().take(200).collect();
        return Problem::new(
            format!("this is a tool's error: {line}"),
            "fix the command, and save its output again",
        );
    }
    if head.contains("is rebalancing") || head.contains("has no active members") {
        return Problem::new(
            "the tool printed its warning, but no table",
            "run it again, and save all its output",
        );
    }
    if let Some(headings) = lines().take(20).find_map(headings) {
        let what = format!(
            "the table with the headings {} has no lag by topic or by partition",
            listed(&headings)
        );
        return Problem::new(what, "give the output of kafka-consumer-groups --describe");
    }
    let what = match first.chars().next() {
        Some('<') => "this is a web page or XML, such as a login page",
        _ if is_json(head) => "this JSON is no answer of Prometheus, Burrow or Kafka Connect",
        _ if head.contains("apiVersion:") => {
            "this manifest is not a Deployment, StatefulSet, ScaledObject, KafkaTopic or KafkaConnector"
        }
        _ => "this is none of the layouts that lagsim reads",
    };
    Problem::new(what, SEE_HELP)
}

fn headings(line: &str) -> Option<Vec<&str>> {
    let words: Vec<_> = line.split([' ', '\t', '|']).filter(|word| !word.is_empty()).collect();
    let is_heading = |word: &&str| {
        word.chars().all(|letter| letter.is_ascii_uppercase() || "-_#".contains(letter))
    };
    (words.len() >= 2 && words.iter().all(is_heading) && line.contains(char::is_alphabetic))
        .then_some(words)
}

/// JSON that is cut short counts too.
fn is_json(head: &str) -> bool {
    let mut values = serde_json::Deserializer::from_str(head).into_iter::<serde::de::IgnoredAny>();
    head.trim_start().starts_with(['{', '['])
        && values.next().is_some_and(|value| value.err().is_none_or(|error| error.is_eof()))
}
