//! What to type or edit in life. lagsim prints these, and never runs them.

use std::fmt::Display;

use crate::error::printable;
use crate::render::table::broken;
use crate::scenario::settings::{Group, Named};
use crate::text::shell_word;

/// The longest line of a command, so that it fits a terminal with its indent and its backslash.
const WIDTH: usize = 92;
const KAFKA: &str = "--bootstrap-server \"$BROKER\"";
const ROCKETMQ: &str = "-n \"$NAMESRV\"";

#[derive(Clone, PartialEq)]
pub enum Line {
    /// Its parts are quoted for the shell. A line may break between any two.
    Command(Vec<String>),
    /// A line of a client's configuration.
    Property(&'static str, String),
    Note(String),
}

impl Line {
    pub fn property(name: &'static str, value: impl Display) -> Line {
        Line::Property(name, value.to_string())
    }

    pub fn millis(name: &'static str, seconds: f64) -> Line {
        Line::property(name, (seconds * 1e3).round())
    }

    pub fn line(&self) -> String {
        match self {
            Line::Command(parts) => parts.join(" "),
            Line::Property(name, value) => format!("{name}={value}"),
            Line::Note(text) => format!("# {}", printable(text)),
        }
    }

    /// The same, in lines that fit a terminal.
    pub fn lines(&self) -> Vec<String> {
        match self {
            Line::Command(parts) => continued(parts),
            Line::Property(..) => vec![self.line()],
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

/// `kubectl VERB TARGET`, in the group's namespace, with the `rest` after it.
fn kubectl(verb: &str, target: &str, group: &Group, rest: &[&str]) -> Line {
    let namespace = group.kubernetes.as_ref().and_then(|names| names.namespace.as_ref());
    let namespace = namespace.map(|name| joined("--namespace=", name));
    let verb = format!("kubectl {verb}");
    let start = [verb.as_str(), target].into_iter().chain(namespace.as_deref());
    command(&start.chain(rest.iter().copied()).collect::<Vec<_>>())
}

fn workload(group: &Named<Group>) -> String {
    match group.kubernetes.as_ref().and_then(|names| names.workload.as_deref()) {
        Some(workload) if workload.contains('/') && !workload.starts_with('-') => {
            shell_word(workload)
        }
        name => joined("deployment/", name.unwrap_or(&group.name)),
    }
}

fn scaled_object(group: &Named<Group>) -> String {
    let name = group.kubernetes.as_ref().and_then(|names| names.scaled_object.as_ref());
    joined("scaledobject/", name.unwrap_or(&group.name))
}

pub fn scale(group: &Named<Group>, pods: u64) -> Line {
    kubectl("scale", &workload(group), group, &[&format!("--replicas={pods}")])
}

pub fn delete_pod(group: &Group, pod: &str) -> Line {
    // Kafka knows a pod only by its address, so an imported pod has that address for its name.
    if pod.parse::<std::net::IpAddr>().is_ok() {
        return kubectl("delete pod", &joined("--field-selector=status.podIP=", pod), group, &[]);
    }
    kubectl("delete", &joined("pod/", pod), group, &[])
}

pub fn set_cpu_limit(group: &Named<Group>, cores: f64) -> Line {
    let limit = format!("--limits=cpu={}m", (cores * 1e3).round());
    kubectl("set resources", &workload(group), group, &[&limit])
}

/// Moves the group past one record in each of these partitions of a topic.
pub fn pass_one_record(group: &str, topic: &str, partitions: &[usize]) -> Line {
    let numbers: Vec<_> = partitions.iter().map(usize::to_string).collect();
    let partitions = joined("--topic=", &format!("{topic}:{}", numbers.join(",")));
    reset_offsets("kafka-consumer-groups.sh", group, &[&partitions, "--shift-by 1", "--execute"])
}

/// Moves the group to just past the record at this offset. Typed twice, the command passes no second record.
pub fn pass_record_at(group: &str, topic: &str, partition: usize, offset: u64) -> Line {
    let partition = joined("--topic=", &format!("{topic}:{partition}"));
    let to = format!("--to-offset {}", offset + 1);
    reset_offsets("kafka-consumer-groups.sh", group, &[&partition, &to, "--execute"])
}

/// `spec` is JSON.
pub fn patch_scaled_object(group: &Named<Group>, spec: &serde_json::Value) -> Line {
    let patch = shell_word(&serde_json::json!({ "spec": spec }).to_string());
    kubectl("patch", &scaled_object(group), group, &["--type=merge -p", &patch])
}

pub fn edit_scaled_object(group: &Named<Group>) -> Line {
    kubectl("edit", &scaled_object(group), group, &[])
}

/// `kind` is `topics`, `clients` or `groups`.
pub fn alter_config(kind: &str, name: &str, config: &str) -> Line {
    command(&[
        "kafka-configs.sh",
        KAFKA,
        "--alter",
        &format!("--entity-type={kind}"),
        &joined("--entity-name=", name),
        &format!("--add-config {config}"),
    ])
}

pub fn add_partitions(topic: &str, partitions: u64) -> Line {
    let partitions = format!("--partitions={partitions}");
    command(&["kafka-topics.sh", KAFKA, "--alter", &joined("--topic=", topic), &partitions])
}

pub fn create_topic(topic: &str) -> Line {
    command(&["kafka-topics.sh", KAFKA, "--create", &joined("--topic=", topic)])
}

/// `tool` is `kafka-consumer-groups.sh` or `kafka-share-groups.sh`.
pub fn reset_offsets(tool: &str, group: &str, how: &[&str]) -> Line {
    command(&[&[tool, KAFKA, &joined("--group=", group), "--reset-offsets"], how].concat())
}

pub fn add_queues(topic: &str, queues: u64) -> Line {
    let counts = format!("-r {queues} -w {queues}");
    command(&[
        "mqadmin updateTopic",
        ROCKETMQ,
        "-c \"$CLUSTER\"",
        &joined("--topic=", topic),
        &counts,
    ])
}

pub fn skip_accumulated(group: &str, topic: &str) -> Line {
    let (group, topic) = (joined("--group=", group), joined("--topic=", topic));
    command(&["mqadmin skipAccumulatedMessage", ROCKETMQ, &group, &topic])
}
