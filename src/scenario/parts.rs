//! The parts of a scenario that cannot affect each other.
//!
//! Two groups that only read the same topic are two parts. Two groups that call one database are one part.

use super::ids::{GroupId, TopicId};
use super::measure::Owner;
use super::path::Path;
use super::settings::{Group, Settings};
use super::tree::{Node, Value};
use super::values::Position;
use super::{Override, Scenario};
use crate::error::Error;

/// The groups of each part. `phases` are the settings under the scenario's events.
pub fn independent(settings: &Settings, phases: &[Settings]) -> Vec<Vec<GroupId>> {
    let all = || phases.iter().chain([settings]);
    let mut links: Vec<Vec<GroupId>> = settings
        .checks
        .iter()
        .map(|check| {
            let of_each = check
                .expr
                .inputs()
                .into_iter()
                .map(|(reading, _)| groups_behind(reading.probe.owner, settings));
            of_each.flatten().collect()
        })
        .collect();
    if all().any(links_everything) {
        links.push(settings.group.keys().collect());
    }
    for (index, group) in settings.group.iter_enumerated() {
        let resets = settings
            .event
            .iter()
            .filter_map(|event| event.reset.as_ref())
            .filter(|reset| reset.group == index);
        let places = group.start_from.into_iter().chain(resets.map(|reset| reset.to));
        let leaders = places.filter_map(|place| match place {
            Position::Committed(other) | Position::StopOf(other) => Some(other),
            _ => None,
        });
        let is_affected =
            |&other: &GroupId| all().any(|phase| affects(&phase.group[index], &phase.group[other]));
        links.push(
            settings
                .group
                .keys()
                .filter(is_affected)
                .chain(leaders)
                .chain(group.helps)
                .chain([index])
                .collect(),
        );
    }
    let mut parts: Vec<Vec<GroupId>> = Vec::new();
    for mut link in links.into_iter().filter(|link| !link.is_empty()) {
        let touched: Vec<_> = parts
            .extract_if(.., |part| part.iter().any(|group| link.contains(group)))
            .flatten()
            .collect();
        link.extend(touched);
        link.sort_unstable();
        link.dedup();
        parts.push(link);
    }
    parts.sort_unstable();
    parts
}

/// The scenario with only the groups of one `part`. The topics that only other groups read are left out too,
/// with their producers. So is each goal and each event action that names a table that is left out.
pub fn alone(part: &[GroupId], scenario: &Scenario) -> Result<Scenario, Error> {
    let settings = &*scenario.settings;
    let is_gone = |group: GroupId| !part.contains(&group);
    let is_unused = |topic: TopicId| {
        let mut readers = settings
            .group
            .keys()
            .filter(|&group| settings.group[group].topic.contains(&topic))
            .peekable();
        readers.peek().is_some() && readers.all(is_gone)
    };
    let groups = settings
        .group
        .keys()
        .filter(|&group| is_gone(group))
        .map(|group| ["group", &settings.group[group].name]);
    let topics = settings
        .topic
        .keys()
        .filter(|&topic| is_unused(topic))
        .map(|topic| ["topic", &settings.topic[topic].name]);
    let producers = settings
        .producer
        .iter()
        .filter(|one| is_unused(one.topic))
        .map(|one| ["producer", &one.name]);
    let objectives =
        settings.slo.iter().filter(|one| is_gone(one.group)).map(|one| ["slo", &one.name]);
    let gone: Vec<_> = groups
        .chain(topics)
        .chain(producers)
        .chain(objectives)
        .map(|path| Path::of(&path))
        .collect();

    let mut events = scenario.tree.get("event").cloned().unwrap_or_default();
    for event in &settings.event {
        let Some(table) = events.at_mut(std::slice::from_ref(&event.name)) else { continue };
        for path in &gone {
            table
                .at_mut(&["set".to_owned(), path.0[0].clone()])
                .and_then(|tables| tables.remove(&path.0[1]));
        }
        let (crash, deploy, reset) =
            (event.crash.as_ref(), event.deploy.as_ref(), event.reset.as_ref());
        for (action, group) in [
            ("crash", crash.map(|one| one.group)),
            ("deploy", deploy.map(|one| one.group)),
            ("reset", reset.map(|one| one.group)),
        ] {
            if group.is_some_and(is_gone) {
                table.remove(action);
            }
        }
    }
    let of_objectives = settings.objectives_as_checks();
    let checks =
        settings.checks.iter().filter(|check| !of_objectives.contains(check)).filter(|check| {
            !check
                .expr
                .inputs()
                .iter()
                .flat_map(|(reading, _)| groups_behind(reading.probe.owner, settings))
                .any(is_gone)
        });
    let checks = Value::List(checks.map(|check| check.text.as_str().into()).collect());
    // An override merges into an existing table, so `event` is unset first and then set again.
    let whole = [
        ("expect", Node::from("none")),
        ("checks", checks.into()),
        ("event", "none".into()),
        ("event", events),
    ];
    let whole = whole.map(|(key, value)| (Path::of(&[key]), value));
    let all = gone.into_iter().map(|path| (path, "none".into())).chain(whole);
    scenario.on_the_same_seed(all.map(|(path, value)| Override { path, value }))
}

/// The groups on which a result can depend.
fn groups_behind(owner: Owner, settings: &Settings) -> Vec<GroupId> {
    match owner {
        Owner::Group(group) => vec![group],
        Owner::Objective(objective) => vec![settings.slo[objective].group],
        Owner::Downstream(downstream) => {
            let calls_it = |&group: &GroupId| {
                settings.group[group]
                    .calls()
                    .any(|call| call.name == settings.downstream[downstream].name)
            };
            settings.group.keys().filter(calls_it).collect()
        }
        _ => settings.group.keys().collect(),
    }
}

/// Whether any group's backlog can affect any other group: through the broker's memory, a producer's
/// `max_backlog` or an event's `when`.
fn links_everything(settings: &Settings) -> bool {
    settings.broker.memory_limit.is_some()
        || settings.producer.iter().any(|producer| producer.max_backlog.is_some())
        || settings.event.iter().any(|event| event.when.is_some())
}

fn affects(group: &Group, other: &Group) -> bool {
    group.writes().iter().any(|(output, _)| other.topic.contains(&output.topic))
        || group.calls().any(|call| other.calls().any(|own| own.name == call.name))
}
