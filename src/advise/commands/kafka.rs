//! Commands for the brokers: topics, quotas and offsets.

use serde_json::{Value as Json, json};

use super::kubectl::{self, kubectl};
use super::{Line, command, joined};
use crate::scenario::settings::{Client, Group, Named, Topic};
use crate::text::shell_word;

/// With `:?`, the shell refuses to run the command while the variable is unset.
const KAFKA: &str = "--bootstrap-server \"${BROKER:?}\"";
const ROCKETMQ: &str = "-n \"${NAMESRV:?}\"";
const SAVED_OFFSETS: &str = "offsets-before.csv";

/// The line with a known cluster's `flags` in place of the variable `BROKER`.
pub fn on_cluster(line: Line, flags: Option<&String>) -> Line {
    match (line, flags) {
        (Line::Command(parts), Some(flags)) => Line::Command(
            parts
                .into_iter()
                .map(|part| if part == KAFKA { flags.clone() } else { part })
                .collect(),
        ),
        (line, _) => line,
    }
}

/// Sets one of a topic's settings, by Kafka's name.
pub fn configure(topic: &Named<Topic>, name: &str, value: f64) -> Line {
    let value = value.round() as i64;
    in_strimzi(topic, json!({ "config": { name: value } }))
        .unwrap_or_else(|| alter("topics", &topic.name, &format!("{name}={value}")))
}

pub fn add_partitions(topic: &Named<Topic>, partitions: u64) -> Line {
    let by_tool = || {
        command(&[
            "kafka-topics.sh",
            KAFKA,
            "--alter",
            &joined("--topic=", &topic.name),
            &format!("--partitions={partitions}"),
        ])
    };
    in_strimzi(topic, json!({ "partitions": partitions })).unwrap_or_else(by_tool)
}

/// Strimzi's operator undoes a change that is made outside the KafkaTopic.
fn in_strimzi(topic: &Named<Topic>, spec: Json) -> Option<Line> {
    let names = topic.strimzi.as_ref()?;
    let target = joined("kafkatopic/", names.name.as_ref().unwrap_or(&topic.name));
    let patch = shell_word(&json!({ "spec": spec }).to_string());
    Some(kubectl("patch", &target, names.namespace.as_ref(), &["--type=merge -p", &patch]))
}

pub fn create_topic(topic: &str) -> Line {
    command(&["kafka-topics.sh", KAFKA, "--create", &joined("--topic=", topic)])
}

/// `kind` is `topics` or `groups`.
pub fn alter(kind: &str, name: &str, config: &str) -> Line {
    let entity = [format!("--entity-type={kind}"), joined("--entity-name=", name)];
    command(&[
        "kafka-configs.sh",
        KAFKA,
        "--alter",
        &entity[0],
        &entity[1],
        &format!("--add-config {config}"),
    ])
}

/// A quota belongs to a user or a client id, never to a group, so the operator must look it up first.
pub fn find_quota() -> [Line; 3] {
    let describe = |kind: &str| {
        command(&["kafka-configs.sh", KAFKA, "--describe", &format!("--entity-type={kind}")])
    };
    let note = "In the output above, find the quota that applies to the consumers. A user quota overrides a client quota. Put its flags in QUOTA, as in \
                QUOTA='--entity-type=users --entity-name=NAME'. The quota applies to each broker separately.";
    [describe("users"), describe("clients"), Line::note(note)]
}

/// zsh splits the output of a command into words, but not a variable.
pub fn set_quota(bytes: f64) -> Line {
    command(&[
        "kafka-configs.sh",
        KAFKA,
        "--alter",
        "$(echo \"${QUOTA:?}\")",
        &format!("--add-config consumer_byte_rate={}", bytes.round()),
    ])
}

/// Stops the group, makes these `moves` of its offsets, and starts the group again.
///
/// Kafka's tool moves the offsets only of an empty group. For any other group it prints an error, and still exits 0.
pub fn while_stopped(group: &Named<Group>, moves: Vec<Line>) -> Vec<Line> {
    let describe = [
        &format!("until {}", tool(group)),
        KAFKA,
        &joined("--group=", &group.name),
        "--describe --state",
    ];
    let wait = command(&[&describe[..], &["| grep -qw Empty; do sleep 5; done"]].concat());
    [vec![kubectl::scale(group, 0), wait], moves, vec![kubectl::start_again(group)]].concat()
}

/// `targets` are topics, or partitions as in `orders:7`.
pub fn save_offsets(group: &Named<Group>, targets: &[String]) -> Line {
    reset(
        group,
        &group.name,
        targets,
        &["--to-current --dry-run --export", &format!("> {SAVED_OFFSETS}")],
    )
}

/// Gives the group that is `named` the offsets that [`save_offsets`] wrote.
pub fn load_offsets(group: &Group, named: &str) -> Line {
    reset(group, named, &[], &[&format!("--from-file {SAVED_OFFSETS}"), "--execute"])
}

/// `to` is a flag such as `--to-latest`.
pub fn move_offsets(group: &Named<Group>, targets: &[String], to: &str) -> Line {
    reset(group, &group.name, targets, &[to, "--execute"])
}

fn reset(group: &Group, name: &str, targets: &[String], how: &[&str]) -> Line {
    let names = [joined("--group=", name), "--reset-offsets".to_owned()]
        .into_iter()
        .chain(targets.iter().map(|target| joined("--topic=", target)));
    let names: Vec<_> = names.collect();
    command(
        &[&[tool(group), KAFKA][..], &Vec::from_iter(names.iter().map(String::as_str)), how]
            .concat(),
    )
}

fn tool(group: &Group) -> &'static str {
    if group.client == Client::Share { "kafka-share-groups.sh" } else { "kafka-consumer-groups.sh" }
}

pub fn skip_accumulated(group: &str, topic: &str) -> Line {
    let (group, topic) = (joined("--group=", group), joined("--topic=", topic));
    command(&["mqadmin skipAccumulatedMessage", ROCKETMQ, &group, &topic])
}
