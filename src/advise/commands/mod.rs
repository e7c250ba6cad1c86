//! The commands and properties that an operator types. lagsim prints them, and never runs them.

pub mod kafka;
pub mod keda;
pub mod kubectl;

use std::fmt::Display;

use crate::error::printable;
use crate::render::table::broken;
use crate::scenario::settings::{Framework, Group};
use crate::text::shell_word;

/// The longest line of a command, so that it fits a terminal with its indent and its backslash.
const WIDTH: usize = 92;

#[derive(Clone, PartialEq)]
pub enum Line {
    /// The parts are quoted for the shell. A line may break between any two.
    Command(Vec<String>),
    /// A line of a client's configuration.
    Property(String, String),
    Note(String),
}

impl Line {
    /// A consumer's property, by Kafka's name, under the prefix that the group's framework needs.
    pub fn property(group: &Group, name: &str, value: impl Display) -> Line {
        let usual = group.framework.map_or("", |framework| match framework {
            Framework::Spring => "spring.kafka.consumer.properties.",
            Framework::CloudStream => "spring.cloud.stream.kafka.default.consumer.configuration.",
            Framework::Quarkus => "mp.messaging.connector.smallrye-kafka.",
            Framework::Streams => "main.consumer.",
            Framework::Connect => "consumer.override.",
        });
        Line::plain_property(
            &format!("{}{name}", group.property_prefix.as_deref().unwrap_or(usual)),
            value,
        )
    }

    pub fn plain_property(name: &str, value: impl Display) -> Line {
        Line::Property(printable(name), value.to_string())
    }

    pub fn note(text: impl Into<String>) -> Line {
        Line::Note(text.into())
    }

    pub fn text(&self) -> String {
        match self {
            Line::Command(parts) => parts.join(" "),
            Line::Property(name, value) => format!("{name}={value}"),
            Line::Note(text) => format!("# {}", printable(text)),
        }
    }

    /// The same, in lines that fit a terminal.
    pub fn wrapped(&self) -> Vec<String> {
        match self {
            Line::Command(parts) => continued(parts),
            Line::Property(..) => vec![self.text()],
            Line::Note(text) => {
                broken(text, WIDTH).iter().map(|line| format!("# {line}")).collect()
            }
        }
    }
}

fn continued(parts: &[String]) -> Vec<String> {
    let mut lines = Vec::new();
    let mut line = parts[0].clone();
    for part in &parts[1..] {
        if line.chars().count() + part.chars().count() >= WIDTH {
            lines.push(std::mem::replace(&mut line, " ".to_owned()) + " \\");
        }
        line += &format!(" {part}");
    }
    lines.push(line);
    lines
}

fn command(parts: &[&str]) -> Line {
    Line::Command(parts.iter().map(|&part| part.to_owned()).collect())
}

/// A name is joined to its flag or kind, so that one which starts with a dash is no flag itself.
fn joined(start: &str, name: &str) -> String {
    shell_word(&format!("{start}{name}"))
}

pub fn millis(seconds: f64) -> f64 {
    (seconds * 1e3).round()
}
