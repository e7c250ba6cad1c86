//! A model as a commented scenario.

use super::model::{Model, Topic, threads_of_a_member};
use super::observed::Setting;
use crate::error::printable;
use crate::scenario::path::{Path, quoted};
use crate::series::Series;
use crate::units::{rounded, write};

const MOST_STEPS: usize = 1_000;

fn line(key: &str, value: impl std::fmt::Display, how: &str) -> String {
    format!("{:<34}  # {}\n", format!("{key} = {value}"), printable(how))
}

fn list(values: &[f64]) -> String {
    format!(
        "[{}]",
        values.iter().map(|&value| rounded(value, 15).to_string()).collect::<Vec<_>>().join(", ")
    )
}

fn time(seconds: f64) -> String {
    quoted(&write::time(seconds))
}

fn rate(rate: f64) -> String {
    quoted(&write::rate(rate))
}

pub fn scenario(model: &Model, files: &[&str]) -> String {
    let group = Path::of(&["group", &model.group]);
    let duration = model.duration();
    let names: Vec<_> = files
        .iter()
        .map(|file| printable(file.rsplit(['/', '\\']).next().unwrap_or(file)))
        .collect();
    let mut text = format!("# Made by `lagsim import` from {}.\n", names.join(", "));
    text += "# Each value is read, inferred or assumed. Once you have measured an assumed one, remove its comment.\n";
    text += &format!(
        "title = {}\n",
        quoted(&format!(
            "{}, {}",
            model.group,
            if model.trace.is_some() {
                "under the recorded traffic"
            } else {
                "from the last observation on"
            }
        ))
    );
    text += &format!("duration = {}\n", time(duration));
    if model.rate_in() * duration
        + model.topics.iter().flat_map(|topic| &topic.backlog.value).sum::<f64>()
        > 5e7
    {
        text += &line("grain", 200, "messages move in bundles, since the run is large");
    }
    text += &format!(
        "checks = [{}, {}]\n",
        quoted(&format!("{group}.lost == 0")),
        quoted(&format!("{group}.drained_at != never"))
    );
    model.topics.iter().for_each(|topic| text += &topic_and_producer(topic, model));

    let topics: Vec<_> = model.topics.iter().map(|topic| quoted(&topic.name)).collect();
    text += &format!(
        "\n[{group}]\ntopic = {}\n",
        if let [only] = &topics[..] { only.clone() } else { format!("[{}]", topics.join(", ")) }
    );
    let concurrency = model.setting("concurrency").unwrap_or(1).max(1);
    let each = if concurrency > 1 { format!(", {concurrency} to a pod") } else { String::new() };
    text += &line(
        "consumers",
        model.members.value.div_ceil(concurrency),
        &format!("{}{each}", model.members.comment()),
    );
    text += &line("service", time(rounded(model.service.value, 4)), &model.service.comment());
    model.settings.iter().for_each(|Setting { key, value, source }| {
        text += &line(key, value, &format!("read: {source}"))
    });
    text + &variants(model, &group, concurrency)
}

fn topic_and_producer(topic: &Topic, model: &Model) -> String {
    let backlog = &topic.backlog.value;
    let rates = &topic.rates.value;
    let mut text = format!("\n[{}]\n", Path::of(&["topic", &topic.name]));
    text += &line("partitions", topic.partitions.value, &topic.partitions.comment());
    let counts: Vec<_> = backlog.iter().map(|count| count.round()).collect();
    text += &line(
        "backlog",
        if let [total] = counts[..] { total.to_string() } else { list(&counts) },
        &topic.backlog.comment(),
    );
    text +=
        &format!("\n[{}]\ntopic = {}\n", Path::of(&["producer", &topic.name]), quoted(&topic.name));
    if let Some(trace) = &model.trace {
        return text
            + &format!("rate = [  # read: `{}`\n{}]\n", printable(&trace.name), steps(trace));
    }
    text += &line("rate", rate(rates.iter().sum()), &topic.rates.comment());
    if rates.len() > 1 && rates.iter().sum::<f64>() > 1e-4 {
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
fn steps(trace: &Series) -> String {
    let step = trace.usual_step().unwrap_or(1.0);
    let start = trace.points.first().map_or(0.0, |point| point.0);
    let end_of =
        |index: usize| trace.next_time(index, step).unwrap_or(trace.points[index].0 + step);
    let mut text = String::new();
    let mut from = start;
    let stride = trace.points.len().div_ceil(MOST_STEPS).max(1);
    let mut level = |to: f64, messages: f64| {
        let shown = rate(messages.max(0.0) / (to - from));
        let at = |time: f64| format!("\"{}s\"", ((time - start) * 1e3).round() / 1e3);
        text += &format!("    [{}, {shown}], [{}, {shown}],\n", at(from), at(to));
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
    text
}

fn variants(model: &Model, group: &Path, concurrency: u64) -> String {
    let remedy = |name: &str, set: String| {
        format!("\n[variant.{name}]\nevent = [{{ name = \"{name}\", at = \"1m\", set.{set} }}]\n")
    };
    let mut text =
        "\n# Remedies, each taking effect a minute in. Rank them with: lagsim compare THIS_FILE\n"
            .to_owned();
    let pods = model.partitions().div_ceil(concurrency);
    if model.members.value < model.partitions() {
        let has_autoscaler = model.settings.iter().any(|setting| setting.key == "autoscale.policy");
        text += &remedy(
            "scale-out",
            format!(
                "{group} = {{ consumers = {pods}{} }}",
                if has_autoscaler { ", autoscale = \"none\"" } else { "" }
            ),
        );
    }
    text += &remedy(
        "twice-as-fast",
        format!("{group}.service = {}", time(rounded(model.service.value / 2.0, 4))),
    );
    let total = |topic: &Topic| topic.rates.value.iter().sum::<f64>();
    if let Some(topic) = model
        .topics
        .iter()
        .max_by(|a, b| total(a).total_cmp(&total(b)))
        .filter(|topic| total(topic) > 1.0 && model.trace.is_none())
    {
        text += &remedy(
            "throttle",
            format!(
                "{}.limit = {}",
                Path::of(&["producer", &topic.name]),
                rate(rounded(total(topic) / 2.0, 2))
            ),
        );
    }
    let workers = if threads_of_a_member(&model.settings) > 1.0 {
        "64 }"
    } else {
        "4, capacity = 2000, pause_above = 1000 }"
    };
    text + &format!(
        "\n# As if it had always had more threads, which gives up order within a partition.\n[variant.worker-pool]\n{group}.queue = {{ workers = {workers}\n"
    )
}
