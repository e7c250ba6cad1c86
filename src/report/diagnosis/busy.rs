//! What limits a group whose backlog waits for a free thread.

use super::case::Case;
use super::finding::{Finding, Kind};
use super::outlook::Outlook;
use super::{idle, scaling};
use crate::engine::{PartitionOutcome, Spent};
use crate::report::hot_key::HotKey;
use crate::scenario::settings::Client;
use crate::scenario::values::Keys;
use crate::units::{Unit, show};

/// A limit, a pool or the CPU is the cause if waiting for it takes this share of the threads' busy time. Less
/// waiting than that comes from chance.
const QUEUEING: f64 = 0.2;

pub fn finding(case: &Case<'_>, outlook: Outlook) -> Finding {
    let outlook =
        Outlook { evidence: format!("{} {}", outlook.evidence, case.time_spent()), ..outlook };
    queueing(case, &outlook)
        .or_else(|| idle::by_the_assignor(case, &outlook))
        .or_else(|| hot_partition(case, &outlook))
        .or_else(|| scaling::late(case, &outlook))
        .or_else(|| slow_calls(case, &outlook))
        .or_else(|| idle::past_the_partitions(case, &outlook))
        .unwrap_or_else(|| {
            case.finding(
                outlook.kind,
                outlook.title,
                outlook.evidence
                    + &uneven_shares(case)
                    + &beyond_one_member(case).unwrap_or_default(),
                &key(case),
            )
        })
}

/// A sentence to append, if threads are idle because the partitions do not divide evenly among a fixed number
/// of members.
fn uneven_shares(case: &Case<'_>) -> String {
    let members = case.members() as usize;
    let partitions = case.partitions().len();
    let is_fixed = case.rules.autoscale.is_none()
        && case.rules.consumers == case.run.settings().group[case.index].consumers;
    let has_idle_time = case.measured.occupied() <= 0.95 && case.rules.client != Client::Share;
    if !is_fixed || !has_idle_time || members == 0 || partitions.is_multiple_of(members) {
        return String::new();
    }
    match partitions / members {
        0 => format!(" Of the group's {members} members, only {partitions} can have a partition."),
        least => format!(
            " The group's {partitions} partitions do not divide evenly among {members} members, so at best some members have {} and others {least}.",
            least + 1
        ),
    }
}

/// A sentence to append, if one partition gets more than a member can process, so that more members would not
/// be enough.
fn beyond_one_member(case: &Case<'_>) -> Option<String> {
    let seconds = case.settings.duration.seconds();
    let rate = |one: &PartitionOutcome| {
        one.given
            .saturating_sub(case.run.settings().topic[one.topic].backlog_of(one.partition as u64))
            as f64
            / seconds
    };
    let hot = case.partitions().iter().max_by(|a, b| rate(a).total_cmp(&rate(b)))?;
    let pace = case.course.rate_out / (case.members() * case.measured.occupied());
    let has_room =
        case.members() < case.partitions().len() as f64 && case.rules.client != Client::Share;
    (has_room && case.is_behind_at_the_end() && rate(hot) > pace).then(|| {
        let topic = &case.settings.topic[hot.topic].name;
        format!(
            " Partition {} of {topic} alone gets {}, which is more than one member can process ({}).",
            hot.partition,
            show::rate(rate(hot)),
            show::rate(pace)
        )
    })
}

/// A finding, if the threads wait for a rate limit, a connection or the CPU.
fn queueing(case: &Case<'_>, outlook: &Outlook) -> Option<Finding> {
    let evidence = outlook.evidence.clone();
    let at_a_limit = |key| {
        case.finding(outlook.kind, "is held back by its rate limit", evidence.clone(), &[key])
    };
    let is_at = |limit: Option<f64>| limit.is_some_and(|limit| case.course.rate_out > 0.95 * limit);
    let pods = case.pods().min(case.partitions().len() as f64);
    let of_all_pods = case.rules.limit_per_consumer.map(|limit| limit * pods);
    case.measured.work().into_iter().find_map(|(what, share)| match what {
        Spent::GroupLimit if share > QUEUEING || is_at(case.rules.limit) => {
            Some(at_a_limit("limit"))
        }
        Spent::PodLimit if share > QUEUEING || is_at(of_all_pods) => {
            Some(at_a_limit("limit_per_consumer"))
        }
        Spent::Cpu if share > QUEUEING || is_at(case.rules.cpu_rate().map(|rate| rate * pods)) => {
            let evidence = format!("{evidence} {}", cpu_of_a_pod(case)?);
            Some(case.finding(
                outlook.kind,
                "is limited by the CPU of its pods",
                evidence,
                &["cpu_limit"],
            ))
        }
        Spent::Connection(index) if share > QUEUEING => {
            let name = &case.settings.downstream[index].name;
            let title = format!("is limited by {name}, whose connections are all in use");
            let path = ["downstream", name, "connections"];
            Some(case.finding_on(Kind::Downstream, &title, evidence.clone(), &path))
        }
        _ => None,
    })
}

fn cpu_of_a_pod(case: &Case<'_>) -> Option<String> {
    Some(format!(
        "With a `cpu_limit` of {} and {} of CPU for each message, a pod can do {}, however many threads it has.",
        show::quantity(case.rules.cpu_limit?, Unit::Cores),
        show::time(case.rules.cpu?.seconds()),
        show::rate(case.rules.cpu_rate()?)
    ))
}

fn slow_calls(case: &Case<'_>, outlook: &Outlook) -> Option<Finding> {
    let (Spent::Call(index), 0.6..) = *case.measured.work().first()? else { return None };
    let name = &case.settings.downstream[index].name;
    let title = format!("is limited by its calls to {name}");
    (outlook.kind != Kind::Burst)
        .then(|| case.finding(Kind::Downstream, &title, outlook.evidence.clone(), &["call", name]))
}

fn hot_partition(case: &Case<'_>, outlook: &Outlook) -> Option<Finding> {
    // If every thread is busy, an even spread would be no faster.
    if case.rules.client == Client::Share || case.measured.occupied() > 0.95 {
        return None;
    }
    let partitions = case.partitions();
    let waiting = |one: &PartitionOutcome| match case.is_behind_at_the_end() {
        true => one.backlog as f64,
        false => one.lag.iter().copied().fold(0.0, f64::max),
    };
    let hot = partitions.iter().max_by(|a, b| waiting(a).total_cmp(&waiting(b)))?;
    let traffic = hot.given as f64 / partitions.iter().map(|one| one.given as f64).sum::<f64>();
    let backlog = waiting(hot) / partitions.iter().map(waiting).sum::<f64>();
    // A burst with no keys fills a batch for one partition before it goes on to the next.
    let mut writers = case.settings.producer.iter().filter(|producer| producer.topic == hot.topic);
    let is_sticky = writers.any(|producer| producer.keys == Keys::Sticky)
        && traffic > 2.0 / partitions.len() as f64;
    let is_hot = is_sticky
        || traffic > 1.2 / partitions.len() as f64 && backlog > (1.15 * traffic).clamp(0.3, 0.95);
    // Rule out chance: of a dozen messages with random keys, one partition often gets half.
    let even = partitions.iter().map(|one| one.given as f64).sum::<f64>() / partitions.len() as f64;
    if !is_hot || (hot.given as f64) < even + 3.0 * even.sqrt() {
        return None;
    }
    let topic = &case.settings.topic[hot.topic].name;
    let initial = |one: &PartitionOutcome| {
        case.run.settings().topic[one.topic].backlog_of(one.partition as u64)
    };
    let written = |one: &PartitionOutcome| one.given.saturating_sub(initial(one)) as f64;
    if written(hot) <= 1.2 * partitions.iter().map(written).sum::<f64>() / partitions.len() as f64 {
        let evidence = format!(
            "{} Partition {} of {topic} holds {} of the backlog. That partition starts with {}, which is more than an even share.",
            outlook.evidence,
            hot.partition,
            show::percent(backlog),
            show::counted(initial(hot) as f64, "message")
        );
        return Some(case.finding_on(
            Kind::HotPartition,
            "has an uneven backlog",
            evidence,
            &["topic", topic, "backlog"],
        ));
    }
    let mut evidence = format!(
        "{} Partition {} of {topic} gets {} of the messages and holds {} of the backlog.",
        outlook.evidence,
        hot.partition,
        show::percent(traffic),
        show::percent(backlog),
    );
    evidence.extend(is_sticky.then_some(" The sticky partitioner fills a whole batch for one partition before it goes on to the next."));
    let writers = case.settings.producer.iter().filter(|producer| producer.topic == hot.topic);
    let busiest = writers.max_by(|a, b| a.peak_rate().total_cmp(&b.peak_rate()));
    let path = match (HotKey::find(hot.topic, Some(hot.partition), case.settings), busiest) {
        (Some(key), _) => {
            let producer = &case.settings.producer[key.producer].name;
            let share = show::percent(key.share);
            evidence += &format!(
                " The partition's key `{}` is {share} of what {producer} sends.",
                key.name
            );
            ["producer", producer, "salt"]
        }
        (None, Some(producer)) => ["producer", &producer.name, "keys"],
        (None, None) => ["topic", topic, "backlog"],
    };
    Some(case.finding_on(Kind::HotPartition, "has a hot partition", evidence, &path))
}

/// The setting to name for a group that keeps up but is slow. Threads that are over half busy make messages
/// queue, so [`key`] chooses. Otherwise the setting is that of the threads' main activity.
pub fn key_of_waits<'a>(case: &Case<'a>) -> Vec<&'a str> {
    match case.measured.work().first() {
        _ if case.measured.occupied() > 0.5 => key(case),
        Some(&(Spent::Call(index), _)) => vec!["call", &case.settings.downstream[index].name],
        Some((Spent::Batches, _)) => vec!["batch_service"],
        Some((Spent::Backoff, _)) => vec!["errors", "backoff"],
        _ => vec!["service"],
    }
}

/// The setting to name for a busy group. The first choice is an overhead that takes most of the time, then
/// the number of threads if that can grow, and then the threads' main activity.
fn key<'a>(case: &Case<'a>) -> Vec<&'a str> {
    let rules = case.rules;
    let has_room = rules.client == Client::Share || case.members() < case.partitions().len() as f64;
    let (most, share) = case.measured.work().first().copied().unwrap_or((Spent::Service, 1.0));
    match (most, &rules.autoscale) {
        (Spent::Batches | Spent::Polls, _) if share > 0.5 => vec!["max_poll_records"],
        (Spent::Commits, _) if share > 0.5 => vec!["commit"],
        (Spent::Backoff, _) if share > 0.5 => vec!["errors", "backoff"],
        (_, Some(autoscale)) if has_room && case.pods() >= autoscale.max as f64 => {
            vec!["autoscale", "max"]
        }
        (_, Some(_)) if has_room => vec!["autoscale", "lag_threshold"],
        _ if has_room => vec!["consumers"],
        _ if rules.queue.is_some() => vec!["queue", "workers"],
        (Spent::Call(index), _) => vec!["call", &case.settings.downstream[index].name],
        _ => vec!["service"],
    }
}
