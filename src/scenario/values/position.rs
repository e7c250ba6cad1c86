//! Points in time and in the log that may depend on how the run goes.

use super::{MESSAGES, TIME};
use crate::error::Problem;
use crate::scenario::form::{Form, Setting};
use crate::scenario::ids::{EventId, GroupId};
use crate::scenario::path::Path;
use crate::scenario::reader::Reader;
use crate::scenario::tree::{Node, Value};
use crate::units::Time;

/// A delay after the start of the run, or after an event first fires.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Moment {
    pub after: Option<EventId>,
    pub delay: Time,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Position {
    Earliest,
    #[default]
    Latest,
    Ago(Time),
    /// A group's committed offsets.
    Committed(GroupId),
    /// The offsets at which a group stops.
    StopOf(GroupId),
    /// A count of records from the group's committed offset: `+1` passes one record, and `-500` reads 500 again.
    Shift(i64),
}

impl Position {
    /// Whether the position depends on another group.
    pub fn is_relative(self) -> bool {
        matches!(self, Position::Committed(_) | Position::StopOf(_))
    }
}

/// A part of the `node`'s text, as a value of its own.
fn part(text: &str, node: &Node) -> Node {
    Node { value: Value::Text(text.to_owned()), origin: node.origin.clone() }
}

fn time_in(text: &str, node: &Node, reader: &mut Reader<'_>) -> Option<Time> {
    TIME.read(&part(text, node), reader)
}

impl Setting for Moment {
    fn read(node: &Node, reader: &mut Reader<'_>) -> Option<Moment> {
        let text = node.plain();
        if !text.trim_start().starts_with("event") {
            if text.contains(':') {
                let delay = reader.on_the_clock(&text);
                return Some(Moment { after: None, delay: reader.check(node, delay)? });
            }
            return Some(Moment { after: None, delay: TIME.read(node, reader)? });
        }
        if let Some((path, rest)) = Path::split(text.trim())
            && let ["event", name, "at"] = path.parts()[..]
            && let Some(delay) =
                if rest.is_empty() { Some("0s") } else { rest.trim().strip_prefix('+') }
        {
            let event = reader.id_of(name);
            let after = Some(reader.check(node, event)?);
            return Some(Moment { after, delay: time_in(delay, node, reader)? });
        }
        reader.fail(
            node,
            format!("`{text}` is not a moment"),
            r#"write "10m" or "event.NAME.at + 2m""#,
        )
    }
}

impl Setting for Position {
    fn read(node: &Node, reader: &mut Reader<'_>) -> Option<Position> {
        let text = node.plain();
        if let Some(time) = text.trim().strip_suffix("ago") {
            return time_in(time, node, reader).map(Position::Ago);
        }
        if let Some(count) = text.trim().strip_prefix(['+', '-']) {
            let count = MESSAGES.read(&part(count, node), reader)? as i64;
            return Some(Position::Shift(if text.trim().starts_with('-') {
                -count
            } else {
                count
            }));
        }
        let path = Path::parse(&text).unwrap_or_default();
        let position = match path.parts()[..] {
            _ if node.is_word("earliest") => Ok(Position::Earliest),
            _ if node.is_word("latest") => Ok(Position::Latest),
            ["group", name] => reader.id_of(name).map(Position::Committed),
            ["group", name, "stop_at"] => reader.id_of(name).map(Position::StopOf),
            _ => Err(Problem::new(
                format!("`{text}` is not a position"),
                r#"write "earliest", "latest", "10m ago", "+1" (in quotes), "group.NAME" or "group.NAME.stop_at""#,
            )),
        };
        reader.check(node, position)
    }
}
