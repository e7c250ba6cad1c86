//! A model as a scenario, in which each value says where it comes from.

use super::known::Known;
use super::model::{Model, Place, Pod, Topic};
use super::observed::Settings;
use crate::error::printable;
use crate::scenario::path::Path;
use crate::scenario::tree::{Node, Origin, Value};
use crate::scenario::write::{Comments, tables};
use crate::scenario::{assumed, uncertain};
use crate::series::Series;
use crate::trial::grain;
use crate::units::{rounded, write};

const MOST_STEPS: usize = 1_000;
/// An objective is written only where it has so many messages to judge.
const LEAST_JUDGED: f64 = 20.0;

/// A scenario as it is being put together.
#[derive(Default)]
struct Draft {
    tree: Node,
    comments: Comments,
    assumed: Vec<Path>,
}

/// The whole scenario, made from the `files` of these names.
pub fn file(model: &Model, files: &[String]) -> String {
    let names: Vec<_> = files
        .iter()
        .map(|file| printable(file.rsplit(['/', '\\']).next().unwrap_or(file)))
        .collect();
    let mut text = format!("# Made by `lagsim import` from {}.\n", names.join(", "));
    text.extend(model.agreement.iter().map(|agreement| format!("# {}\n", printable(agreement))));
    text += "# Each value is read, inferred or assumed. Once you have measured an assumed one, take it out of `assumed`.\n";
    let mut draft = Draft::of(model);
    draft.add_objective_and_ranges(model);
    text + &draft.text()
}

/// The pipeline alone, to replay against the files.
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
            draft.add_known(group.join("stuck_on"), partition_names(&stuck.value, model), stuck);
        }
        model.pods.iter().for_each(|pod| draft.add_pod(pod, &group, model));
        draft.add_slowdowns(model, &group);
        draft
    }

    fn text(mut self) -> String {
        self.tree.insert(assumed::KEY, assumed::list(&self.assumed));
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
        let traced = model.trace.as_ref().map(|trace| {
            trace.points.iter().map(|point| point.1).sum::<f64>() / trace.points.len() as f64
        });
        let backlog: f64 = model.topics.iter().map(Topic::total_backlog).sum();
        if let Some(grain) =
            grain::for_a_new_file(traced.unwrap_or(model.rate_in()) * model.duration() + backlog)
        {
            self.add(
                Path::of(&["grain"]),
                grain.bundle().into(),
                "messages move in bundles, since the run is large",
            );
        }
        self.tree.insert(
            "checks",
            list(
                ["lost == 0", "drained_at != never"].map(|check| format!("{group}.{check}").into()),
            ),
        );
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
        if pod.speed.value != 1.0 {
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
        self.add(table.join("partitions"), partition_names(&pod.places, model), "read");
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

    fn add_objective_and_ranges(&mut self, model: &Model) {
        if let Some((within, from)) = objective(model) {
            let table = Path::of(&["slo", "fresh"]);
            let objective = Node::table([
                ("group", model.group.as_str().into()),
                ("within", time(within)),
                ("share", "99%".into()),
            ]);
            self.add(table.clone(), objective, "A first objective. Put your own in its place.");
            if let Some(from) = from {
                self.add(table.join("from"), time(from), "by then, the backlog is to be gone");
            }
        }
        if let Some(range) = model.service_range {
            let range = range.map(|end| write::time(rounded(end, 4))).join("..");
            self.add(
                uncertain::in_table(&Path::of(&["group", &model.group, "service"])),
                range.into(),
                "inferred: what the files allow",
            );
        }
    }
}

/// `within` and `from`, such that a group which recovers meets them. None if there is nothing to judge.
fn objective(model: &Model) -> Option<(f64, Option<f64>)> {
    let duration = model.duration();
    let tenth = (duration / 10.0).ceil();
    let is_busy = model.trace.is_some() || model.rate_in() * tenth >= LEAST_JUDGED;
    let has_backlog = model.topics.iter().any(|topic| topic.total_backlog() >= 1.0);
    let ages = model.topics.iter().filter_map(|topic| topic.settings.amount("backlog_age"));
    match (has_backlog, is_busy && 10.0 * model.service.value < tenth) {
        (true, true) if model.trace.is_none() => Some((tenth, Some(8.0 * tenth))),
        (true, _) => Some((9.0 * tenth + ages.fold(0.0, f64::max).floor(), None)),
        (false, true) => Some(((5.0 * tenth).min(300.0), None)),
        (false, false) => None,
    }
}

/// A trace as level steps, averaged if there are many, with nothing sent in its gaps or after it.
fn steps(trace: &Series, share: f64) -> Node {
    let step = trace.usual_step().unwrap_or(1.0);
    let start = trace.points.first().map_or(0.0, |point| point.0);
    let end_of =
        |index: usize| trace.next_time(index, step).unwrap_or(trace.points[index].0 + step);
    let mut levels: Vec<(f64, f64, String)> = Vec::new();
    let mut from = start;
    let stride = trace.points.len().div_ceil(MOST_STEPS).max(1);
    let mut level = |to: f64, messages: f64| {
        let shown = write::rate(share * messages.max(0.0) / (to - from));
        match levels.last_mut() {
            Some((_, end, last)) if *last == shown => *end = to,
            _ => levels.push((from, to, shown)),
        }
        from = to;
    };
    for first in (0..trace.points.len()).step_by(stride) {
        let last = (first + stride).min(trace.points.len()) - 1;
        level(
            end_of(last),
            (first..=last)
                .map(|index| trace.points[index].1 * (end_of(index) - trace.points[index].0))
                .sum(),
        );
        let next = trace.points.get(last + 1).map_or(end_of(last) + step, |next| next.0);
        if next > end_of(last) {
            level(next, 0.0);
        }
    }
    let point = |at: f64, rate: &str| {
        list([format!("{}s", ((at - start) * 1e3).round() / 1e3).into(), rate.into()])
    };
    list(levels.iter().flat_map(|(from, to, rate)| [point(*from, rate), point(*to, rate)]))
}

fn partition_names(places: &[Place], model: &Model) -> Node {
    list(
        places
            .iter()
            .map(|&(topic, partition)| format!("{}/{partition}", model.topics[topic].name).into()),
    )
}
