//! A model as a scenario, in which each value says where it comes from.

use super::known::Known;
use super::model::{Model, Place, Pod, Topic};
use super::observed::Settings;
use super::traffic::Traffic;
use crate::error::printable;
use crate::scenario::path::Path;
use crate::scenario::tree::{Node, Origin, Value};
use crate::scenario::write::{Comments, tables};
use crate::scenario::{assumed, uncertain};
use crate::trial::grain;
use crate::units::{rounded, write};

/// A scenario as it is being put together.
#[derive(Default)]
struct Draft {
    tree: Node,
    comments: Comments,
    assumed: Vec<Path>,
    /// The guesses that decide the answer.
    unknown: Vec<Path>,
}

/// The text of the whole scenario. `files` are the names of the files that it was made from.
pub fn file(model: &Model, files: &[String]) -> String {
    let names: Vec<_> = files
        .iter()
        .map(|file| printable(file.rsplit(['/', '\\']).next().unwrap_or(file)))
        .collect();
    let mut text = format!("# Made by `lagsim import` from {}.\n", names.join(", "));
    text.extend(model.agreement.iter().map(|agreement| format!("# {}\n", printable(agreement))));
    text += "# Each value is read, inferred or assumed. Once you have measured an assumed value, take its path out of `assumed` or `unknown`.\n";
    let mut draft = Draft::of(model);
    draft.add_doubts(model);
    text + &draft.text()
}

/// The scenario without its ranges and open questions, to replay against the files.
pub fn replay(model: &Model) -> String {
    Draft::of(model).text()
}

fn time(seconds: f64) -> Node {
    write::time(seconds).into()
}

fn list(items: impl IntoIterator<Item = Node>) -> Node {
    Value::List(items.into_iter().collect()).into()
}

fn topic_names<'a>(topics: impl Iterator<Item = &'a Topic>) -> Node {
    let mut names: Vec<Node> = topics.map(|topic| topic.name.as_str().into()).collect();
    if names.len() == 1 { names.remove(0) } else { list(names) }
}

impl Draft {
    fn of(model: &Model) -> Draft {
        let mut draft = Draft::default();
        let group = Path::of(&["group", &model.group]);
        draft.add_heading(model, &group);
        if let Some(count) = model.brokers {
            draft.add(Path::of(&["broker", "count"]), count.into(), "read");
        }
        model.topics.iter().for_each(|topic| draft.add_topic_and_producer(topic, model));
        draft.tree.put(&group.join("topic"), topic_names(model.topics.iter()));
        let (concurrency, consumers) = (model.concurrency(), group.join("consumers"));
        draft.add_known(
            consumers.clone(),
            model.members.value.div_ceil(concurrency).into(),
            &model.members,
        );
        if concurrency > 1 {
            *draft.comments.entry(consumers).or_default() += &format!(", {concurrency} to a pod");
        }
        draft.add_known(
            group.join("service"),
            time(rounded(model.service.value, 4)),
            &model.service,
        );
        draft.add_settings(&group, &model.settings);
        if let Some(stuck) = &model.stuck_on {
            let name = |&(place, offset): &(Place, u64)| {
                format!("{}@{offset}", partition_name(place, model)).into()
            };
            draft.add_known(group.join("stuck_on"), list(stuck.value.iter().map(name)), stuck);
        }
        model.pods.iter().for_each(|pod| draft.add_pod(pod, &group, model));
        draft.add_slowdowns(model, &group);
        draft.add_scalings(model, &group);
        draft
    }

    fn text(mut self) -> String {
        self.tree.insert(assumed::KEY, assumed::list(&self.assumed));
        if !self.unknown.is_empty() {
            self.tree.insert(assumed::UNKNOWN, assumed::list(&self.unknown));
        }
        tables(&self.tree, &Path::default(), &self.comments)
    }

    fn add(&mut self, path: Path, value: Node, comment: impl Into<String>) {
        self.tree.put(&path, value);
        self.comments.insert(path, comment.into());
    }

    fn add_known<T>(&mut self, path: Path, value: Node, known: &Known<T>) {
        self.assumed.extend(known.is_assumed().then(|| path.clone()));
        self.add(path, value, known.comment());
    }

    fn add_settings(&mut self, table: &Path, settings: &Settings) {
        for (key, known) in &settings.0 {
            let path = key.split('.').fold(table.clone(), |path, part| path.join(part));
            self.add_known(path, Node::typed(&known.value, &Origin::Default), known);
        }
    }

    fn add_heading(&mut self, model: &Model, group: &Path) {
        let when = if model.trace.is_some() {
            "under the recorded traffic"
        } else {
            "from the last observation on"
        };
        self.tree.insert("title", format!("{}, {when}", model.group).into());
        self.tree.insert("duration", time(model.duration()));
        if let Some(start) = &model.starts_at {
            self.add(Path::of(&["starts_at"]), start.as_str().into(), "read");
        }
        let sent =
            model.trace.as_ref().map_or(model.rate_in() * model.duration(), Traffic::messages);
        let backlog: f64 = model.topics.iter().map(Topic::total_backlog).sum();
        if let Some(grain) = grain::for_a_new_file(sent + backlog) {
            self.add(
                Path::of(&["grain"]),
                grain.bundle().into(),
                "messages move in bundles, since the run is large",
            );
        }
        let as_when_calm = model.most_lag.map(|lag| format!("lag.peak <= {lag}"));
        let checks =
            ["lost == 0", "drained_at != never"].into_iter().chain(as_when_calm.as_deref());
        let checks = list(checks.map(|check| format!("{group}.{check}").into()));
        match as_when_calm {
            Some(_) => self.add(
                Path::of(&["checks"]),
                checks,
                "inferred: lag stays well under this bound while the group keeps up",
            ),
            None => self.tree.insert("checks", checks),
        }
        if !model.caveats.0.is_empty() {
            self.tree.insert(
                "caveats",
                list(model.caveats.0.iter().map(|caveat| caveat.as_str().into())),
            );
        }
    }

    fn add_topic_and_producer(&mut self, topic: &Topic, model: &Model) {
        let [table, producer] = ["topic", "producer"].map(|kind| Path::of(&[kind, &topic.name]));
        self.add_known(table.join("partitions"), topic.partitions.value.into(), &topic.partitions);
        let mut counts: Vec<Node> =
            topic.backlog.value.iter().map(|count| (count.round() as u64).into()).collect();
        self.add_known(
            table.join("backlog"),
            if counts.len() == 1 { counts.remove(0) } else { list(counts) },
            &topic.backlog,
        );
        self.add_settings(&table, &topic.settings);
        self.tree.put(&producer.join("topic"), topic.name.as_str().into());
        if let Some(trace) = &model.trace {
            let share = if model.topics.len() > 1 { topic.rate() / model.rate_in() } else { 1.0 };
            self.add(producer.join("rate"), steps(trace, share), format!("read: {}", trace.name));
        } else {
            self.add_known(producer.join("rate"), write::rate(topic.rate()).into(), &topic.rates);
        }
        if topic.rates.value.len() > 1 && topic.rate() > 1e-4 {
            let weights =
                list(topic.rates.value.iter().map(|&rate| Value::Float(rounded(rate, 4)).into()));
            self.add(
                producer.join("keys"),
                Node::table([("weights", weights)]),
                "inferred: each partition's share",
            );
        }
    }

    fn add_pod(&mut self, pod: &Pod, group: &Path, model: &Model) {
        let table = group.join("pod").join(&pod.name);
        // A pod's `speed` is relative to the group's service time, and would change with a guess, so the pod
        // gets a `service` of its own.
        if model.service.is_assumed() && pod.speed.value > 0.0 && pod.speed.value != 1.0 {
            self.add_known(
                table.join("service"),
                time(rounded(model.service.value / pod.speed.value, 3)),
                &pod.speed,
            );
        } else if pod.speed.value != 1.0 {
            self.add_known(
                table.join("speed"),
                format!("{}%", rounded(pod.speed.value * 100.0, 3)).into(),
                &pod.speed,
            );
        }
        if pod.has_own_topics {
            let own = model
                .topics
                .iter()
                .enumerate()
                .filter(|(index, _)| pod.places.iter().any(|place| place.0 == *index));
            self.add(
                table.join("topic"),
                topic_names(own.map(|entry| entry.1)),
                "inferred: no other member reads it",
            );
        }
        self.add(
            table.join("partitions"),
            list(pod.places.iter().map(|&place| partition_name(place, model).into())),
            "read",
        );
    }

    fn add_slowdowns(&mut self, model: &Model, group: &Path) {
        for (nth, slowdown) in (1..).zip(&model.slowdowns) {
            let (kind, key, value) = match slowdown.speed {
                0.0 => ("stop", "paused", true.into()),
                speed => ("slowdown", "service", time(rounded(model.service.value / speed, 4))),
            };
            let event = [
                ("at", time(slowdown.at)),
                ("lasts", time(slowdown.lasts)),
                ("set", value.nested(&group.join(key).0)),
            ];
            self.tree.put(&Path::of(&["event", &format!("{kind} {nth}")]), Node::table(event));
        }
    }

    fn add_scalings(&mut self, model: &Model, group: &Path) {
        for (nth, scaling) in (1..).zip(&model.scalings) {
            let pods = Node::from(scaling.members.div_ceil(model.concurrency()));
            let event =
                [("at", time(scaling.at)), ("set", pods.nested(&group.join("consumers").0))];
            self.tree.put(&Path::of(&["event", &format!("scaling {nth}")]), Node::table(event));
        }
    }

    /// Writes what the model leaves open: the guesses that decide the answer,
    /// what it cannot explain, and its ranges.
    fn add_doubts(&mut self, model: &Model) {
        let decides = |path: &mut Path| match path.parts()[..] {
            ["producer", _, "rate"] => model.needs_the_rate,
            ["group", _, "service"] => model.needs_the_service,
            _ => false,
        };
        self.unknown = self.assumed.extract_if(.., decides).collect();
        if let Some(text) = &model.unexplained {
            self.tree.insert("unexplained", text.as_str().into());
        }
        if let Some(range) = model.service_range {
            let range = range.map(|end| write::time(rounded(end, 4))).join("..");
            self.add(
                uncertain::in_table(&Path::of(&["group", &model.group, "service"])),
                range.into(),
                "inferred: the range that fits the files",
            );
        }
    }
}

/// A `share` of the traffic as the points of a stepped rate, which is 0 after the last step.
fn steps(traffic: &Traffic, share: f64) -> Node {
    let mut levels: Vec<(f64, f64, String)> = Vec::new();
    let mut from = 0.0;
    for &(to, rate) in traffic.steps.iter().chain([&(traffic.seconds() + 1.0, 0.0)]) {
        let shown = write::rate(share * rate);
        match levels.last_mut() {
            Some((_, end, last)) if *last == shown => *end = to,
            _ => levels.push((from, to, shown)),
        }
        from = to;
    }
    let point =
        |at: f64, rate: &str| list([format!("{}s", (at * 1e3).round() / 1e3).into(), rate.into()]);
    list(levels.iter().flat_map(|(from, to, rate)| [point(*from, rate), point(*to, rate)]))
}

fn partition_name((topic, partition): Place, model: &Model) -> String {
    format!("{}/{partition}", model.topics[topic].name)
}
