//! A model as a commented scenario.

use super::model::{Model, Pod, Topic};
use super::observed::Settings;
use crate::error::printable;
use crate::scenario::path::{Path, quoted};
use crate::series::Series;
use crate::units::{rounded, write};

const MOST_STEPS: usize = 1_000;
/// An objective is written only where it has so many messages to judge.
const LEAST_JUDGED: f64 = 20.0;
/// A run of more messages than this moves them in bundles.
const LARGE: f64 = 5e7;

fn line(key: &str, value: impl std::fmt::Display, how: &str) -> String {
    format!("{:<34}  # {}\n", format!("{key} = {value}"), printable(how))
}

fn list(values: &[f64]) -> String {
    format!(
        "[{}]",
        values.iter().map(|&value| rounded(value, 15).to_string()).collect::<Vec<_>>().join(", ")
    )
}

pub fn time(seconds: f64) -> String {
    quoted(&write::time(seconds))
}

pub fn rate(rate: f64) -> String {
    quoted(&write::rate(rate))
}

fn lines(settings: &Settings) -> String {
    settings.0.iter().map(|(key, known)| line(key, &known.value, &known.comment())).collect()
}

pub fn heading(model: &Model, files: &[String]) -> String {
    let names: Vec<_> = files
        .iter()
        .map(|file| printable(file.rsplit(['/', '\\']).next().unwrap_or(file)))
        .collect();
    let mut text = format!("# Made by `lagsim import` from {}.\n", names.join(", "));
    text.extend(model.agreement.iter().map(|agreement| format!("# {}\n", printable(agreement))));
    text + "# Each value is read, inferred or assumed. Once you have measured an assumed one, remove its comment.\n"
}

pub fn scenario(model: &Model) -> String {
    let group = Path::of(&["group", &model.group]);
    let duration = model.duration();
    let when = if model.trace.is_some() {
        "under the recorded traffic"
    } else {
        "from the last observation on"
    };
    let mut text = format!(
        "title = {}\nduration = {}\n",
        quoted(&format!("{}, {when}", model.group)),
        time(duration)
    );
    if let Some(start) = &model.starts_at {
        text += &line("starts_at", quoted(start), "read");
    }
    let traced = model.trace.as_ref().map(|trace| {
        trace.points.iter().map(|point| point.1).sum::<f64>() / trace.points.len() as f64
    });
    if traced.unwrap_or(model.rate_in()) * duration
        + model.topics.iter().map(Topic::total_backlog).sum::<f64>()
        > LARGE
    {
        text += &line("grain", 200, "messages move in bundles, since the run is large");
    }
    let checks =
        ["lost == 0", "drained_at != never"].map(|check| quoted(&format!("{group}.{check}")));
    text += &format!("checks = [{}]\n", checks.join(", "));
    if !model.caveats.0.is_empty() {
        let caveats: String =
            model.caveats.0.iter().map(|caveat| format!("    {},\n", quoted(caveat))).collect();
        text += &format!("caveats = [\n{caveats}]\n");
    }
    text.extend(model.topics.iter().map(|topic| topic_and_producer(topic, model)));

    text += &format!("\n[{group}]\ntopic = {}\n", topic_names(model.topics.iter()));
    let concurrency = model.concurrency();
    let each = if concurrency > 1 { format!(", {concurrency} to a pod") } else { String::new() };
    text += &line(
        "consumers",
        model.members.value.div_ceil(concurrency),
        &(model.members.comment() + &each),
    );
    text += &line("service", time(rounded(model.service.value, 4)), &model.service.comment());
    text += &lines(&model.settings);
    text.extend(model.pods.iter().map(|one| pod(one, &group, model)));
    text + &slowdowns(model, &group)
}

/// The objective, and the ranges of what the files leave open.
pub fn goals_and_doubts(model: &Model) -> String {
    let group = Path::of(&["group", &model.group]);
    let mut text = String::new();
    if let Some((within, from)) = objective(model) {
        text += &format!(
            "\n# A first objective. Put your own in its place.\n[slo.fresh]\ngroup = {}\n",
            quoted(&model.group)
        );
        text += &format!("within = {}\nshare = \"99%\"\n", time(within));
        text.extend(
            from.map(|from| line("from", time(from), "by then, the backlog is to be gone")),
        );
    }
    if let Some(range) = model.service_range {
        let range = quoted(&range.map(|end| write::time(rounded(end, 4))).join(".."));
        text += "\n[uncertain]\n";
        text += &line(&group.join("service").to_string(), range, "inferred: what the files allow");
    }
    text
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

fn topic_names<'a>(topics: impl Iterator<Item = &'a Topic>) -> String {
    match &topics.map(|topic| quoted(&topic.name)).collect::<Vec<_>>()[..] {
        [only] => only.clone(),
        several => format!("[{}]", several.join(", ")),
    }
}

fn pod(pod: &Pod, group: &Path, model: &Model) -> String {
    let mut text = format!("\n[{}]\n", group.join("pod").join(&pod.name));
    if pod.speed.value != 1.0 {
        text += &line(
            "speed",
            format!("\"{}%\"", rounded(pod.speed.value * 100.0, 3)),
            &pod.speed.comment(),
        );
    }
    if pod.has_own_topics {
        let own = model
            .topics
            .iter()
            .enumerate()
            .filter(|(index, _)| pod.places.iter().any(|place| place.0 == *index));
        text += &line(
            "topic",
            topic_names(own.map(|entry| entry.1)),
            "inferred: no other member reads it",
        );
    }
    let name = |&(topic, partition): &(usize, usize)| {
        quoted(&format!("{}/{partition}", model.topics[topic].name))
    };
    text + &format!(
        "partitions = [{}]\n",
        pod.places.iter().map(name).collect::<Vec<_>>().join(", ")
    )
}

fn slowdowns(model: &Model, group: &Path) -> String {
    let mut text = String::new();
    for (nth, slowdown) in (1..).zip(&model.slowdowns) {
        let (kind, change) = match slowdown.speed {
            0.0 => ("stop", "paused = true".to_owned()),
            speed => {
                ("slowdown", format!("service = {}", time(rounded(model.service.value / speed, 4))))
            }
        };
        let (at, lasts) = (time(slowdown.at), time(slowdown.lasts));
        text += &format!(
            "\n[[event]]\nname = \"{kind} {nth}\"\nat = {at}\nlasts = {lasts}\nset.{group}.{change}\n"
        );
    }
    text
}

fn topic_and_producer(topic: &Topic, model: &Model) -> String {
    let rates = &topic.rates.value;
    let mut text = format!("\n[{}]\n", Path::of(&["topic", &topic.name]));
    text += &line("partitions", topic.partitions.value, &topic.partitions.comment());
    let counts: Vec<_> = topic.backlog.value.iter().map(|count| count.round()).collect();
    let backlog = if let [total] = counts[..] { total.to_string() } else { list(&counts) };
    text += &line("backlog", backlog, &topic.backlog.comment());
    text += &lines(&topic.settings);
    text +=
        &format!("\n[{}]\ntopic = {}\n", Path::of(&["producer", &topic.name]), quoted(&topic.name));
    text += &match &model.trace {
        Some(trace) => {
            let share = if model.topics.len() > 1 { topic.rate() / model.rate_in() } else { 1.0 };
            format!("rate = [  # read: {}\n{}]\n", printable(&trace.name), steps(trace, share))
        }
        None => line("rate", rate(topic.rate()), &topic.rates.comment()),
    };
    if rates.len() > 1 && topic.rate() > 1e-4 {
        let weights: Vec<_> = rates.iter().map(|&rate| rounded(rate, 4)).collect();
        text += &line(
            "keys",
            format!("{{ weights = {} }}", list(&weights)),
            "inferred: each partition's share",
        );
    }
    text
}

/// A trace as level steps, averaged if there are many, with nothing sent in its gaps or after it.
fn steps(trace: &Series, share: f64) -> String {
    let step = trace.usual_step().unwrap_or(1.0);
    let start = trace.points.first().map_or(0.0, |point| point.0);
    let end_of =
        |index: usize| trace.next_time(index, step).unwrap_or(trace.points[index].0 + step);
    let mut levels: Vec<(f64, f64, String)> = Vec::new();
    let mut from = start;
    let stride = trace.points.len().div_ceil(MOST_STEPS).max(1);
    let mut level = |to: f64, messages: f64| {
        let shown = rate(share * messages.max(0.0) / (to - from));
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
    let at = |time: f64| format!("\"{}s\"", ((time - start) * 1e3).round() / 1e3);
    levels
        .iter()
        .map(|(from, to, shown)| format!("    [{}, {shown}], [{}, {shown}],\n", at(*from), at(*to)))
        .collect()
}
