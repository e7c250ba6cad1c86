//! What a backlog can wait for other than a free thread.

use super::barriers;
use super::case::Case;
use super::finding::Kind;
use crate::engine::{EntryKind, Hold};
use crate::report::hot_key::HotKey;
use crate::scenario::measure::Measure;
use crate::scenario::path::Path;
use crate::scenario::settings::{Client, Event, Order};
use crate::units::{Time, show};

pub struct Stall {
    /// None if the finding takes its kind from the backlog's outlook.
    pub kind: Option<Kind>,
    pub title: &'static str,
    pub why: String,
    pub setting: Path,
}

pub fn explain(case: &Case<'_>, hold: Hold) -> Stall {
    let stall = |title, why: &str, key: &[&str]| Stall {
        kind: None,
        title,
        why: why.to_owned(),
        setting: own(case, key),
    };
    match hold {
        Hold::BrokerDown => barriers::failed_broker(case).unwrap_or_else(|| broker_down(case)),
        Hold::Paused => stopped(case, "is paused", "paused"),
        Hold::NoPods => stopped(case, "has no pods", "consumers"),
        Hold::Barrier(obstacle) => barriers::explain(case, obstacle),
        Hold::Unnoticed => stall(
            "is slow to notice new partitions",
            "The added partitions have no owner until the group's metadata is refreshed.",
            &["metadata_max_age"],
        ),
        Hold::DeadMember => dead_member(case),
        Hold::Rebalance => rebalance(case),
        Hold::Pod(ordinal) => slow_pod(case, ordinal),
        Hold::Order => order(case),
        Hold::PollThread => {
            let why = format!(
                "The workers sit idle while the poll thread polls and commits. {}",
                case.time_spent()
            );
            stall("is limited by its poll thread", &why, &["max_poll_records"])
        }
        Hold::Linger => {
            let why = format!(
                "Each poll lingers for up to {} until it has {}. {}",
                show::time(case.rules.linger.seconds()),
                show::counted(case.rules.max_poll_records as f64, "message"),
                case.time_spent()
            );
            stall("waits to fill its polls", &why, &["linger"])
        }
        Hold::Locks => {
            let why = format!(
                "The members already hold as many record locks as a partition allows, so they can fetch no more. {}",
                case.time_spent()
            );
            Stall {
                kind: Some(Kind::RecordLocks),
                ..stall("is limited by its record locks", &why, &["partition_max_record_locks"])
            }
        }
        Hold::Requeued => stall(
            "waits to retry",
            "The remaining messages have failed, and wait out a back-off before their next attempt.",
            &["errors", "backoff"],
        ),
        Hold::Fetch => fetches(case),
        Hold::Threads => stall("is busy", &case.time_spent(), &["service"]),
    }
}

pub fn own(case: &Case<'_>, key: &[&str]) -> Path {
    Path::of(&[&["group", case.name], key].concat())
}

pub fn peak_at(case: &Case<'_>) -> Time {
    case.story.map_or(Time::NEVER, |story| story.episode.peak_at)
}

/// A clause that names the event that set `path` before the backlog's peak. Empty if no event did.
pub fn set_by(case: &Case<'_>, path: &Path) -> String {
    let sets_it = |event: &Event| event.set.as_ref().is_some_and(|set| set.0.at(&path.0).is_some());
    case.run.last_event(peak_at(case) - Time::TICK, sets_it).map_or(String::new(), |entry| {
        format!(
            ", from the event `{}` at {} on",
            entry.subject,
            case.settings.moment(entry.at.seconds())
        )
    })
}

pub fn broker_down(case: &Case<'_>) -> Stall {
    let setting = Path::of(&["broker", "up"]);
    let why =
        format!("The group can fetch nothing while the broker is down{}.", set_by(case, &setting));
    Stall { kind: None, title: "waits for the broker", why, setting }
}

fn stopped(case: &Case<'_>, state: &'static str, key: &str) -> Stall {
    let autoscale = case.rules.autoscale.as_ref().filter(|_| key == "consumers");
    let unheard = autoscale
        .map(|rules| rules.activation_lag_threshold)
        .filter(|&lag| case.run.peak(Measure::Lag.of(case.index)) <= lag as f64);
    let setting = match (autoscale, unheard) {
        (_, Some(_)) => own(case, &["autoscale", "activation_lag_threshold"]),
        (Some(_), None) => own(case, &["autoscale", "min"]),
        (None, None) => own(case, &[key]),
    };
    let mut why = format!("The backlog waits while the group {state}{}.", set_by(case, &setting));
    why.extend(unheard.map(|lag| {
        format!(
            " Lag never passes the activation threshold of {lag}, so KEDA does not wake the group."
        )
    }));
    let is_over = !case.is_behind_at_the_end() || case.run.is_helped(case.index);
    if is_over {
        return Stall { kind: None, title: state, why, setting };
    }
    Stall { kind: Some(Kind::Stopped), title: "is not reading", why, setting }
}

/// Describes the pods that the last `crash` before the backlog's peak keeps down, if that crash has a
/// `down_for`.
pub fn pods_away(case: &Case<'_>) -> Option<Stall> {
    let keeps_away = |event: &Event| {
        event
            .crash
            .as_ref()
            .is_some_and(|crash| crash.group == case.index && crash.down_for > Time::ZERO)
    };
    let fired = case.run.last_event(peak_at(case), keeps_away)?;
    let event = case.settings.event.iter().find(|event| event.name == fired.subject)?;
    let back_at = fired.at + event.crash.as_ref()?.down_for;
    if case.story.is_none_or(|story| back_at < story.episode.began_at) {
        return None;
    }
    let pods = case.entries(EntryKind::Crash).filter(|crash| crash.at == fired.at).count();
    let until = match back_at < case.settings.duration {
        true => format!("until {}", case.settings.moment(back_at.seconds())),
        false => "for the rest of the run".to_owned(),
    };
    let why = format!(
        "At {}, the event `{}` takes {} away {until}. The other pods take the partitions over once the session timeout of {} has passed.",
        case.settings.moment(fired.at.seconds()),
        fired.subject,
        show::counted(pods as f64, "pod"),
        show::time(case.rules.session_timeout.seconds())
    );
    Some(Stall { kind: None, title: "is short of pods", why, setting: own(case, &["consumers"]) })
}

fn dead_member(case: &Case<'_>) -> Stall {
    let crash = case.entries(EntryKind::Crash).filter(|crash| crash.at <= peak_at(case)).last();
    let first = crash.map_or(String::new(), |crash| {
        format!("At {}, {}. ", case.settings.moment(crash.at.seconds()), crash.detail)
    });
    let why = format!(
        "{first}The member's partitions are not read until it is back, or its session times out."
    );
    let key = if case.rules.static_membership { "startup" } else { "session_timeout" };
    Stall { kind: None, title: "waits for a member that is gone", why, setting: own(case, &[key]) }
}

fn rebalance(case: &Case<'_>) -> Stall {
    let count = show::counted(case.count(Measure::Rebalances), "rebalance");
    let mut why =
        format!("Partitions are not read while they wait for a new owner. The run has {count}.");
    let longest = case.run.outcome.groups[case.index].longest_rebalance;
    if let Some(longest) = longest.filter(|longest| longest.length > Time::ZERO) {
        let slowest = longest.slowest.map_or(String::new(), |ordinal| {
            format!(", and pod {} is the last to rejoin", case.rules.pod_name(ordinal))
        });
        why += &format!(
            " The longest rebalance takes {}, starting at {}{slowest}.",
            show::time(longest.length.seconds()),
            case.settings.moment(longest.began_at.seconds())
        );
    }
    let has_assignor = matches!(case.rules.client, Client::Kafka | Client::Librdkafka);
    let setting = own(case, &[if has_assignor { "assignor" } else { "startup" }]);
    Stall { kind: None, title: "loses time to rebalances", why, setting }
}

fn slow_pod(case: &Case<'_>, ordinal: usize) -> Stall {
    let name = case.rules.pod_name(ordinal);
    let has_own_service =
        case.rules.pod.get(ordinal).is_some_and(|pod| pod.service.is_some() && pod.speed == 1.0);
    let setting = own(case, &["pod", &name, if has_own_service { "service" } else { "speed" }]);
    let owners = case.partitions().iter().filter_map(|partition| partition.owner);
    let speeds = owners.filter(|owner| owner.ordinal == ordinal).map(|owner| owner.speed);
    let (title, pace) = match speeds.fold(case.rules.speed_of(ordinal), f64::min) {
        0.0 => ("has a stuck pod", "polls, but finishes nothing".to_owned()),
        speed if has_own_service => {
            let usual = case.rules.service.mean_seconds();
            let [own, usual] = [usual / speed, usual].map(show::time);
            ("has a slow pod", format!("takes {own} for a message, against the group's {usual}"))
        }
        speed => ("has a slow pod", format!("works at {} of full speed", show::percent(speed))),
    };
    let why = format!(
        "Pod {name} {pace}{}. That pod's partitions account for {} of the time that messages wait.",
        set_by(case, &setting),
        show::percent(case.measured.share_waiting(Hold::Pod(ordinal)))
    );
    Stall { kind: Some(Kind::SlowPod), title, why, setting }
}

fn order(case: &Case<'_>) -> Stall {
    let keys =
        case.rules.topic.iter().filter_map(|&topic| HotKey::find(topic, None, case.settings));
    let rule = match (case.rules.order(), keys.max_by(|a, b| a.share.total_cmp(&b.share))) {
        (Order::Key, Some(key)) => format!(
            "Only one message of a key is processed at a time, and the key `{}` has {} of the messages.",
            key.name,
            show::percent(key.share)
        ),
        (Order::Key, None) => "Only one message of a key is processed at a time.".to_owned(),
        _ => "Only one message of a partition is processed at a time.".to_owned(),
    };
    Stall {
        kind: Some(Kind::Order),
        title: "is limited by keeping messages in order",
        why: format!("{rule} {}", case.time_spent()),
        setting: own(case, &["queue", "order"]),
    }
}

fn fetches(case: &Case<'_>) -> Stall {
    let rules = case.rules;
    let oldest = case.story.map_or(Time::ZERO, |story| story.episode.oldest);
    let mut topics = rules.topic.iter().map(|&topic| &case.settings.topic[topic]);
    let cold = topics.find(|topic| topic.cold_after.is_some_and(|age| oldest > age));
    // With a backlog the broker has `fetch_min_bytes` to send, unless one fetch may not take that much.
    let is_held = rules.fetch_min_bytes > 1.0
        && cold.is_none()
        && (rules.fetch_time == Time::ZERO
            || case.story.is_none() && rules.fetch_max_wait > rules.fetch_time);
    let (kind, title, why, key) = if case.measured.throttled() > 0 {
        let refused = show::count(case.measured.throttled() as f64);
        let why = format!("The broker throttles {refused} of the group's fetches.");
        (Kind::Quota, "is held back by its quota", why, "quota")
    } else if is_held {
        let why = format!(
            "The broker holds each fetch until it has {} to send (`fetch_min_bytes`), or for {} (`fetch_max_wait`).",
            show::size(rules.fetch_min_bytes),
            show::time(rules.fetch_max_wait.seconds())
        );
        (Kind::Fetch, "waits for fetches that the broker holds", why, "fetch_min_bytes")
    } else if let Some((backoff, kbytes)) = waits_out_a_full_queue(case).filter(|_| cold.is_none())
    {
        let why = format!(
            "Once librdkafka holds {kbytes} kB (`queued_max_messages_kbytes`) or `queued_min_messages`, it waits {} before it fetches again.",
            show::time(backoff)
        );
        (Kind::Fetch, "waits out librdkafka's back-off", why, "fetch_queue_backoff")
    } else {
        let why = cold.map_or("The members wait for their fetches to return.".to_owned(), |topic| {
            format!("The members wait for their fetches to return. The oldest records of {} are past `cold_after`, so they are no longer in the page cache.", topic.name)
        });
        let key = match rules.client {
            _ if rules.fetch_time == Time::ZERO && cold.is_some() => "consumers",
            Client::Share | Client::RocketMq => "max_poll_records",
            Client::Kafka | Client::Librdkafka => "max_partition_fetch_bytes",
        };
        (Kind::Fetch, "is limited by its fetches", why, key)
    };
    let why = format!("{why} {}", case.time_spent());
    Stall { kind: Some(kind), title, why, setting: own(case, &[key]) }
}

/// librdkafka's fetch back-off in seconds and its queue's size in kB, if a member empties a full queue before
/// the back-off ends.
fn waits_out_a_full_queue(case: &Case<'_>) -> Option<(f64, u64)> {
    let rules = case.rules;
    let (backoff, kbytes) = rules.fetch_queue_backoff.zip(rules.queued_max_messages_kbytes)?;
    let held = (kbytes as f64 * 1e3 / case.settings.topic[rules.topic[0]].message_size)
        .min(rules.queued_min_messages? as f64);
    (held * rules.service.mean_seconds() < backoff.seconds() && rules.fetch_time < backoff)
        .then_some((backoff.seconds(), kbytes))
}
