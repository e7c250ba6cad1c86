//! The state of one pass over a scenario's tree: the current path, and the mistakes so far.

use super::files::Files;
use super::ids::TableId;
use super::path::Path;
use super::tree::{Node, Origin};
use crate::error::{Problem, closest, listed};
use crate::units::{Time, Unit, WallClock, parse, show};

pub struct Reader<'a> {
    pub root: &'a Node,
    pub files: &'a Files,
    pub path: Path,
    pub faults: Vec<Fault>,
    /// The tree at the start of the run, if `root` holds the settings under an event. Such a `root` has no
    /// events.
    pub start: Option<&'a Node>,
    /// Settings that are misspelt or wrong. Further mistakes about these settings are not reported.
    spoilt: Vec<Path>,
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub origin: Origin,
    pub path: Path,
    pub problem: Problem,
}

impl<'a> Reader<'a> {
    pub fn new(root: &'a Node, files: &'a Files) -> Reader<'a> {
        Reader {
            root,
            files,
            path: Path::default(),
            faults: Vec::new(),
            start: None,
            spoilt: Vec::new(),
        }
    }

    /// The names of the scenario's topics, groups and so on, in order.
    pub fn names(&self, kind: &str) -> Vec<&'a str> {
        let root = if kind == "event" { self.start.unwrap_or(self.root) } else { self.root };
        root.get(kind)
            .into_iter()
            .flat_map(Node::named_tables)
            .map(|entry| entry.0.as_str())
            .collect()
    }

    pub fn id_of<Id: TableId>(&self, name: &str) -> Result<Id, Problem> {
        let kind = Id::KIND;
        let names = self.names(kind);
        names.iter().position(|&known| known == name).map(Id::from).ok_or_else(|| {
            let mut problem = Problem::unknown(kind, name, &names);
            if closest(name, &names).is_none() && kind != "event" {
                problem.fix = format!("add a table [{}]", Path::of(&[kind, name]));
                if !names.is_empty() {
                    problem.fix += &format!(", or choose from {}", listed(&names));
                }
            }
            problem
        })
    }

    pub fn under<T>(&mut self, key: &str, read: impl FnOnce(&mut Self) -> T) -> T {
        self.path.0.push(key.to_owned());
        let value = read(self);
        self.path.0.pop();
        value
    }

    pub fn fail<T>(
        &mut self,
        node: &Node,
        what: impl Into<String>,
        fix: impl Into<String>,
    ) -> Option<T> {
        self.check(node, Err(Problem::new(what, fix)))
    }

    pub fn check<T>(&mut self, node: &Node, result: Result<T, Problem>) -> Option<T> {
        let note = |problem| {
            self.spoilt.push(self.path.clone());
            self.faults.push(Fault {
                origin: node.origin.clone(),
                path: self.path.clone(),
                problem,
            });
        };
        result.map_err(note).ok()
    }

    /// Reports the keys of `table` that are not `known`, up to a hundred.
    pub fn only(&mut self, table: &Node, known: &[&str]) {
        let unknown = table.entries().iter().filter(|(key, _)| !known.contains(&key.as_str()));
        for (key, node) in unknown.take(100) {
            // TOML reads Kafka's `max.poll.records = 5` as three nested tables.
            let dotted: Vec<_> = (node.leaves().into_iter().take(100))
                .map(|(rest, leaf)| ([vec![key.clone()], rest.0].concat().join("."), leaf))
                .collect();
            let is_dotted = !known.iter().any(|name| strsim::osa_distance(name, key) <= 2)
                && dotted.iter().any(|(word, _)| meant(word, known).is_some());
            for (word, node) in if is_dotted { dotted } else { vec![(key.clone(), node)] } {
                let mut problem = Problem::unknown("key", &word, known);
                if let Some(name) = meant(&word, known) {
                    self.spoil(name);
                    problem.fix = format!("did you mean `{name}`?");
                    if word.ends_with(".ms") {
                        problem.fix += &format!(" It takes a unit: \"{}ms\"", node.plain());
                    }
                }
                self.faults.push(Fault {
                    origin: node.origin.clone(),
                    path: self.path.clone(),
                    problem,
                });
            }
        }
    }

    /// Finds which of several `forms` a table is written in, and returns that form's first key. Each form is
    /// a list of keys, such as `["p50", "p99"]`.
    pub fn form_of(
        &mut self,
        table: &Node,
        forms: &[&[&'static str]],
        fix: &str,
    ) -> Option<&'static str> {
        if let Some(form) = forms.iter().find(|form| table.get(form[0]).is_some()) {
            self.only(table, form);
            return Some(form[0]);
        }
        let faults = self.faults.len();
        self.only(table, &forms.concat());
        if self.faults.len() > faults {
            self.spoilt.push(self.path.clone());
            return None;
        }
        self.fail(table, format!("{table} is incomplete"), fix)
    }

    /// Reports a conflict between settings at `path`, unless `path` or one of the `others` already has a
    /// mistake.
    pub fn conflict(
        &mut self,
        path: &Path,
        others: &[&Path],
        what: impl Into<String>,
        fix: impl Into<String>,
    ) {
        let is_spoilt = |path: &Path| self.spoilt.iter().any(|bad| path.0.starts_with(&bad.0));
        if is_spoilt(path) || others.iter().any(|other| is_spoilt(other)) {
            return;
        }
        let written = (0..=path.0.len()).rev().filter_map(|depth| self.root.at(&path.0[..depth]));
        let origin = written.map(|node| &node.origin).find(|origin| **origin != Origin::Default);
        let origin = origin.cloned().unwrap_or_default();
        let problem = Problem::new(what, fix);
        self.faults.push(Fault { origin, path: path.clone(), problem });
    }

    pub fn spoil(&mut self, key: &str) {
        self.spoilt.push(self.path.join(key));
    }

    /// When the run's clock first shows a time of day such as `09:30`.
    pub fn on_the_clock(&self, text: &str) -> Result<Time, Problem> {
        let start = self.root.get("starts_at");
        let Some(clock) = start.and_then(|start| WallClock::parse(&start.plain()).ok()) else {
            return Err(Problem::new(
                format!("`{text}` is not a time from the start"),
                r#"write it like "10m", or add `starts_at` for clock times"#,
            ));
        };
        match clock.seconds_until(text) {
            Some(seconds) if text.trim().len() <= "18:00:00".len() => {
                Ok(Time::from_seconds(seconds))
            }
            _ => Err(Problem::new(
                format!("`{text}` is not a time of day"),
                r#"write it like "09:30", or as a time from the start"#,
            )),
        }
    }

    /// Like `on_the_clock`, for a time that results are compared with. In a short run from 03:30, `03:20` is
    /// a deadline that has passed. Reading it as tomorrow's 03:20 would pass any check, so it is refused.
    pub fn deadline_on_the_clock(&self, text: &str) -> Result<Time, Problem> {
        let ahead = self.on_the_clock(text)?;
        let ago = Time::secs(86_400) - ahead;
        let duration =
            self.root.get("duration").and_then(|node| parse(&node.plain(), Unit::Time).ok());
        if duration.is_some_and(|duration| (ahead - ago).seconds() > duration) {
            return Err(Problem::new(
                format!("`{text}` is {} before the run starts", show::time(ago.seconds())),
                format!("give a later time, or for the next day, write {}s", ahead.seconds()),
            ));
        }
        Ok(ahead)
    }

    /// Whether the user wrote this setting.
    pub fn is_given(&self, path: &Path) -> bool {
        self.root
            .at(&path.0)
            .is_some_and(|node| !node.is_word("none") && node.origin != Origin::Default)
    }
}

fn meant<'k>(word: &str, known: &'k [&'k str]) -> Option<&'k str> {
    const OTHER_NAMES: [(&str, &str); 14] = [
        ("enable.auto.commit", "commit"),
        ("auto.commit.interval.ms", "commit"),
        ("partition.assignment.strategy", "assignor"),
        ("group.protocol", "assignor"),
        ("group.instance.id", "static_membership"),
        ("segment.ms", "segment_time"),
        ("num.partitions", "partitions"),
        ("log.retention.check.interval.ms", "retention_check"),
        ("log.retention.hours", "retention"),
        ("replication.factor", "replicas"),
        ("min.insync.replicas", "min_insync_replicas"),
        ("replicas", "consumers"),
        ("pods", "consumers"),
        ("name", "title"),
    ];
    let other = OTHER_NAMES.iter().find(|(other, name)| *other == word && known.contains(name));
    other.map(|(_, name)| *name).or_else(|| closest(word, known))
}
