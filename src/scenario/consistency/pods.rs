//! Checks a group's named pods, and the events that crash or deploy pods.

use super::partitions;
use super::table_check::TableCheck;
use crate::error::Problem;
use crate::scenario::form::Named;
use crate::scenario::ids::GroupId;
use crate::scenario::path::Path;
use crate::scenario::settings::{Event, Group, Pods, Settings};

pub fn check_group(group: &Named<Group>, settings: &Settings, rules: &mut TableCheck<'_, '_>) {
    // An event may scale the group down, past its named pods.
    let is_the_start = rules.reader.start.is_none();
    let most = group.most_members() / group.concurrency.max(1);
    let what =
        format!("{} pods are named, and `consumers` is {}", group.pod.len(), group.consumers);
    rules.refuse(
        is_the_start && group.pod.len() as u64 > most,
        &["pod", "consumers"],
        &what,
        "raise `consumers`",
    );
    let mut owned = Vec::new();
    for (ordinal, pod) in group.pod.iter().enumerate() {
        rules.table = Path::of(&["group", &group.name, "pod", &pod.name]);
        let stalled =
            partitions::check("stalled", &pod.stalled, (group, Some(pod)), settings, rules);
        if !is_the_start {
            continue;
        }
        rules.refuse(
            pod.topic.iter().any(|topic| !group.topic.contains(topic)),
            &["topic"],
            "the pod reads a topic that its group does not",
            "add that topic to the group's `topic`",
        );
        let is_there = group.runs_from_the_start() && (ordinal as u64) < group.consumers;
        rules.refuse(
            !pod.partitions.is_empty() && !is_there,
            &["partitions"],
            "the pod does not run from the start, so the assignor gives it its partitions",
            "remove `partitions`",
        );
        let listed =
            partitions::check("partitions", &pod.partitions, (group, Some(pod)), settings, rules);
        if let Some(name) = stalled.iter().find(|name| !listed.is_empty() && !listed.contains(name))
        {
            let what =
                format!("the pod cannot stall on `{name}`, which is not among its `partitions`");
            rules.refuse(true, &["stalled", "partitions"], &what, "add it to `partitions`");
        }
        let (key, held) =
            if listed.is_empty() { ("stalled", stalled) } else { ("partitions", listed) };
        for name in held {
            rules.refuse(
                owned.contains(&name),
                &[key],
                &format!("`{name}` is listed twice"),
                "give it to one pod",
            );
            owned.push(name);
        }
    }
    rules.table = Path::of(&["group", &group.name]);
}

pub fn check_event(event: &Event, settings: &Settings, rules: &mut TableCheck<'_, '_>) {
    if let Some(crash) = &event.crash {
        rules.excludes("crash.consumers", "crash.pod", "`crash.pod` names exactly one pod to kill");
        check_name(crash.pod.as_deref(), crash.group, "crash", settings, rules);
    }
    if let Some(deploy) = &event.deploy {
        check_name(deploy.pod.as_deref(), deploy.group, "deploy", settings, rules);
        let is_static =
            settings.group.get(deploy.group).is_some_and(|group| group.static_membership);
        let key =
            if deploy.max_surge.is_some() { "deploy.max_surge" } else { "deploy.max_unavailable" };
        rules.refuse(
            is_static && deploy.is_rolling_update(),
            &[key, "deploy.group"],
            "a static member keeps its name, so its pod is replaced in place, and not by a rolling update",
            "remove `max_surge` and `max_unavailable`, or `static_membership`",
        );
        let is_zero = |pods: Option<Pods>| pods.is_some_and(|pods| pods.of(100) == 0.0);
        rules.refuse(
            is_zero(deploy.max_surge) && is_zero(deploy.max_unavailable),
            &["deploy.max_unavailable", "deploy.max_surge"],
            "with `max_surge` and `max_unavailable` both 0, no pod could be replaced",
            "raise one of them",
        );
    }
}

fn check_name(
    pod: Option<&str>,
    group: GroupId,
    action: &str,
    settings: &Settings,
    rules: &mut TableCheck<'_, '_>,
) {
    let (Some(pod), Some(group)) = (pod, settings.group.get(group)) else { return };
    let names: Vec<_> = group.pod.iter().map(|pod| pod.name.as_str()).collect();
    let mut problem = Problem::unknown("pod", pod, &names);
    if names.is_empty() {
        problem.fix = format!("add a table [{}]", Path::of(&["group", &group.name, "pod", pod]));
    }
    let keys = [&format!("{action}.pod")[..], &format!("{action}.group")];
    rules.refuse(!names.contains(&pod), &keys, &problem.what, &problem.fix);
}
