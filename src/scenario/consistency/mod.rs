//! Settings that are each valid, but contradict one another or would do nothing together.

mod brokers;
mod clients;
mod faults;
mod objectives;
mod partitions;
mod pods;
mod table_check;

use typed_index_collections::ti_vec;

use self::table_check::TableCheck;
use super::form::Named;
use super::ids::{DownstreamId, GroupId, TopicId};
use super::path::Path;
use super::reader::Reader;
use super::settings::{Backlog, Group, OffsetReset, Policy, Producer, Settings, StopAt};
use super::values::{Keys, Position};

pub fn check(settings: &Settings, reader: &mut Reader<'_>) {
    let mut rules = TableCheck { table: Path::default(), reader };
    rules.refuse(
        settings.topic.is_empty(),
        &["topic"],
        "the scenario has no topic",
        "add a table [topic.NAME]",
    );
    rules.needs("broker.shed_above", "broker.memory_limit");
    objectives::check(settings, &mut rules);
    for downstream in &settings.downstream {
        rules.table = Path::of(&["downstream", &downstream.name]);
        rules.refuse(
            downstream.price.is_some() && downstream.connections == u64::MAX,
            &["price", "connections"],
            "the price is for each connection, and `connections` is unlimited",
            "give `connections` a number",
        );
    }
    for topic in &settings.topic {
        rules.table = Path::of(&["topic", &topic.name]);
        if let Backlog::ByPartition(counts) = &topic.backlog {
            let what = format!(
                "`backlog` lists {} partitions, and `partitions` is {}",
                counts.len(),
                topic.partitions
            );
            let is_added_later =
                rules.reader.start.is_some() && counts.len() < topic.partitions as usize;
            let is_broken = counts.len() != topic.partitions as usize && !is_added_later;
            rules.refuse(
                is_broken,
                &["backlog", "partitions"],
                &what,
                "give one number for each partition, or a total",
            );
        }
        brokers::check_topic(topic, settings, &mut rules);
        rules.needs("cold_after", "cold_read_rate");
        rules.needs("cold_read_rate", "cold_after");
        let what = "`segment_bytes` is smaller than `message_size`";
        rules.refuse(
            topic.segment_bytes < topic.message_size,
            &["segment_bytes", "message_size"],
            what,
            "raise `segment_bytes`",
        );
    }
    for producer in &settings.producer {
        rules.table = Path::of(&["producer", &producer.name]);
        check_producer(producer, settings, &mut rules);
    }
    for group in &settings.group {
        rules.table = Path::of(&["group", &group.name]);
        check_group(group, &mut rules);
        clients::check(group, &mut rules);
        pods::check_group(group, settings, &mut rules);
        faults::check(group, settings, &mut rules);
        check_queue(group, &mut rules);
        check_autoscale(group, &mut rules);
        check_sharing(group, settings, &mut rules);
        check_calls(group, &mut rules);
    }
    for event in &settings.event {
        rules.table = Path::of(&["event", &event.name]);
        pods::check_event(event, settings, &mut rules);
        if let Some(reset) = &event.reset {
            check_position(reset.to, reset.group, "reset.to", settings, &mut rules);
            if let Some(group) = settings.group.get(reset.group) {
                partitions::check(
                    "reset.partitions",
                    &reset.partitions,
                    (group, None),
                    settings,
                    &mut rules,
                );
            }
        }
        if let Some(fail) = &event.fail {
            brokers::check_fail(fail, settings, &mut rules);
        }
    }
}

fn check_producer(producer: &Producer, settings: &Settings, rules: &mut TableCheck<'_, '_>) {
    let is_silent = !rules.has("rate") && !rules.has("users");
    rules.refuse(
        is_silent,
        &["rate", "users"],
        "the producer sends nothing",
        r#"add `rate = "100/s"`, or `users` and `request_time`"#,
    );
    rules.excludes(
        "rate",
        "users",
        "a producer sends at a fixed rate (an open loop) or for its users (a closed loop)",
    );
    rules.excludes("arrivals", "users", "users send when their last request is done");
    rules.needs("users", "request_time");
    rules.needs("request_time", "users");
    let is_instant = producer.request_time.as_ref().is_some_and(|time| time.mean_seconds() < 1e-6);
    rules.refuse(
        is_instant,
        &["request_time"],
        "`request_time` is so short that users would send without end",
        "make it at least 1us",
    );
    let what = "`salt` splits named keys, and `keys` has none";
    rules.refuse(
        producer.salt > 1 && producer.keys.named().is_none(),
        &["salt", "keys"],
        what,
        "set `keys` to `shares` or `zipf`",
    );
    let is_vast = producer.keys.named().is_some_and(|keys| keys * producer.salt > 10_000_000);
    rules.refuse(
        is_vast,
        &["salt", "keys"],
        "`keys` and `salt` make more than 10M keys",
        "lower `salt` or the number of keys, or use `random` keys",
    );
    let is_backward = producer.stop.is_some_and(|stop| {
        stop.after == producer.start.after && stop.delay < producer.start.delay
    });
    rules.refuse(
        is_backward,
        &["stop", "start"],
        "`stop` is before `start`",
        "make `stop` later than `start`; both count from the start of the run",
    );
    let Some(topic) = settings.topic.get(producer.topic) else { return };
    if let Keys::Weights(weights) = &producer.keys {
        let is_added_later =
            rules.reader.start.is_some() && weights.len() < topic.partitions as usize;
        if weights.len() != topic.partitions as usize && !is_added_later {
            let partitions = Path::of(&["topic", &topic.name, "partitions"]);
            let what = format!(
                "there are {} weights, and `{partitions}` is {}",
                weights.len(),
                topic.partitions
            );
            let others = [&partitions, &rules.path("topic")];
            rules.reader.conflict(
                &rules.path("keys"),
                &others,
                what,
                "give one weight for each partition",
            );
        }
    }
}

fn check_group(group: &Group, rules: &mut TableCheck<'_, '_>) {
    let work = ["service", "batch_service", "call"];
    let is_idle = !work.iter().any(|key| rules.has(key));
    rules.refuse(
        is_idle,
        &work,
        "the group has no `service` time",
        r#"add `service = "5ms"`, the time to process one message"#,
    );
    let is_repeated =
        (1..group.topic.len()).any(|index| group.topic[..index].contains(&group.topic[index]));
    rules.refuse(
        group.topic.is_empty() || is_repeated,
        &["topic"],
        "list one topic or more, each once",
        r#"write ["a", "b"]"#,
    );
    let is_late = group.start != Default::default() && group.start_from.is_none();
    let what = "a new group has no offsets, and `auto_offset_reset` is `none`";
    rules.refuse(
        is_late && group.auto_offset_reset == OffsetReset::Stop,
        &["start", "start_from"],
        what,
        "add `start_from`",
    );
    let (errors, keys) = (&group.errors, ["errors.slow", "errors.slow_service"]);
    rules.refuse(
        errors.slow > 0.0 && errors.slow_service.is_none(),
        &keys,
        "`slow` needs `slow_service`",
        "add how long a slow message takes",
    );
    rules.refuse(
        errors.backoff.is_empty() && rules.has("errors.backoff"),
        &["errors.backoff"],
        "the list is empty",
        r#"write "0s""#,
    );
    let what = "`poison` and `slow` add up to more than 100%";
    rules.refuse(
        errors.poison + errors.slow > 1.0 + 1e-9,
        &["errors.poison", "errors.slow"],
        what,
        "lower `poison` or `slow`",
    );
}

fn check_queue(group: &Group, rules: &mut TableCheck<'_, '_>) {
    let Some(queue) = &group.queue else { return };
    let what = "workers behind a `queue` take single messages, but `batch_service` and calls `per = \"batch\"` need a whole poll";
    rules.refuse(
        group.works_in_batches(),
        &["queue"],
        what,
        "remove `queue`, or remove `batch_service` and the calls for each batch",
    );
    let what = "`demand` limits a poll to the room in the queue, but `capacity` is unbounded";
    rules.refuse(
        queue.demand && queue.capacity == u64::MAX,
        &["queue.demand", "queue.capacity"],
        what,
        "set `capacity`",
    );
    let Some(pause) = queue.pause_above else { return };
    let what = "`pause_above` is not below `capacity`, so the member would never pause";
    rules.refuse(
        pause >= queue.capacity,
        &["queue.pause_above", "queue.capacity"],
        what,
        "lower `pause_above`",
    );
    let is_crossed = queue.resume_below.is_some_and(|resume| resume > pause + 1);
    rules.refuse(
        is_crossed,
        &["queue.resume_below", "queue.pause_above"],
        "`resume_below` is above `pause_above`",
        "swap them",
    );
}

fn check_autoscale(group: &Group, rules: &mut TableCheck<'_, '_>) {
    let Some(autoscale) = &group.autoscale else { return };
    rules.refuse(
        autoscale.min > autoscale.max,
        &["autoscale.min", "autoscale.max"],
        "`min` is above `max`",
        "swap them",
    );
    rules.refuse(
        autoscale.idle_replica_count.is_some_and(|count| count > 0),
        &["autoscale.idle_replica_count"],
        "KEDA supports no other value than 0",
        "write 0, or raise `min`",
    );
    rules.refuse(
        autoscale.idle_replica_count.is_some() && autoscale.min == 0,
        &["autoscale.idle_replica_count", "autoscale.min"],
        "`idle_replica_count` is not below `min`",
        "raise `min`, or remove `idle_replica_count`",
    );
    let (foreign, policy): (&[&str], _) = match autoscale.policy {
        Policy::Keda => (&["window", "drain_within"], "trend"),
        Policy::Trend => (
            &[
                "idle_replica_count",
                "activation_lag_threshold",
                "polling_interval",
                "cooldown_period",
                "exclude_persistent_lag",
                "limit_to_partitions_with_lag",
            ],
            "keda",
        ),
    };
    for key in foreign {
        let path = format!("autoscale.{key}");
        let what = format!("`{key}` belongs to `policy = \"{policy}\"`");
        rules.refuse(
            rules.has(&path),
            &[&path, "autoscale.policy"],
            &what,
            "remove it, or change `policy`",
        );
    }
}

fn check_sharing(group: &Named<Group>, settings: &Settings, rules: &mut TableCheck<'_, '_>) {
    let index = settings.group.position(|other| other.name == group.name).unwrap_or_default();
    if let Some(position) = group.start_from {
        check_position(position, index, "start_from", settings, rules);
        rules.refuse(
            matches!(position, Position::Shift(_)),
            &["start_from"],
            "a new group has no commit from which to count records",
            r#"write "earliest", "latest", "10m ago" or "group.NAME""#,
        );
    }
    let Some(main) = group.helps.map(|main| &settings.group[main]) else { return };
    let what = format!("`{}` helps `{}`, which is itself a helper", group.name, main.name);
    rules.refuse(
        main.helps.is_some(),
        &["helps"],
        &what,
        "name the main group, which helps no other group",
    );
    let what = format!("`{}` reads a topic that `{}` does not", group.name, main.name);
    let is_apart =
        !main.topic.is_empty() && group.topic.iter().any(|topic| !main.topic.contains(topic));
    rules.refuse(
        is_apart,
        &["helps", "topic"],
        &what,
        "give the helper only topics that the main group reads",
    );
}

fn check_position(
    position: Position,
    group: GroupId,
    key: &str,
    settings: &Settings,
    rules: &mut TableCheck<'_, '_>,
) {
    let (Position::Committed(other) | Position::StopOf(other)) = position else { return };
    let (Some(group), other) = (settings.group.get(group), &settings.group[other]) else { return };
    let is_apart =
        !other.topic.is_empty() && !group.topic.iter().any(|topic| other.topic.contains(topic));
    let what = format!("`{}` and `{}` have no topic in common", group.name, other.name);
    rules.refuse(is_apart, &[key], &what, "name a group that reads the same topic");
    let never_stops = matches!(position, Position::StopOf(_)) && other.stop_at == StopAt::Never;
    let fix = format!("set `{}`", Path::of(&["group", &other.name, "stop_at"]));
    rules.refuse(never_stops, &[key], &format!("`{}` never stops", other.name), &fix);
}

fn check_calls(group: &Named<Group>, rules: &mut TableCheck<'_, '_>) {
    for call in &group.call {
        rules.table = Path::of(&["group", &group.name, "call", &call.name]);
        if let Err(problem) = rules.reader.id_of::<DownstreamId>(&call.name) {
            rules.reader.conflict(&rules.table, &[], problem.what, problem.fix);
        }
        let what = "with `defer_to`, a message goes on after a failed call, which `optional = false` forbids";
        rules.refuse(
            call.defer_to.is_some() && rules.has("optional") && !call.optional,
            &["optional"],
            what,
            "remove `optional`",
        );
    }
}

/// Refuses topics that feed themselves, whichever events are in force.
pub fn check_pipelines(settings: &Settings, phases: &[Settings], reader: &mut Reader<'_>) {
    let mut links: Vec<(TopicId, TopicId, Path)> = Vec::new();
    for group in phases.iter().flat_map(|phase| &phase.group).chain(&settings.group) {
        for (to, key) in group.writes() {
            let key = Path::of(&[&["group", &group.name], &key[..]].concat());
            links.extend(group.topic.iter().map(|&from| (from, to.topic, key.clone())));
        }
    }
    links.sort();
    links.dedup();
    // Remove each link whose source nothing writes to, or whose target leads nowhere. Only a cycle leaves
    // links.
    loop {
        let mut feeds = ti_vec![false; settings.topic.len()];
        let mut is_fed = feeds.clone();
        for &(from, to, _) in &links {
            feeds[from] = true;
            is_fed[to] = true;
        }
        let before = links.len();
        links.retain(|&(from, to, _)| is_fed[from] && feeds[to]);
        if links.len() == before {
            break;
        }
    }
    let Some((_, to, key)) = links.first() else { return };
    let name = |topic: TopicId| &settings.topic[topic].name;
    let steps: Vec<_> = links
        .iter()
        .take(8)
        .map(|(from, to, key)| format!("`{key}` leads from `{}` to `{}`", name(*from), name(*to)))
        .collect();
    let what = format!("messages would return to `{}`: {}", name(*to), steps.join(", and "));
    reader.conflict(
        key,
        &[],
        what,
        "write to another topic; for retries, use `errors.retry = \"requeue\"`",
    );
}
