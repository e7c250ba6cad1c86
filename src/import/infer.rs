//! From observations to a model of the pipeline as of the last of them.

use super::given::Given;
use super::history::{BEHIND_MESSAGES, BEHIND_SECONDS, History};
use super::known::{Basis, Known};
use super::model::{Model, Topic, threads_of_a_member};
use super::observed::{Observed, Row};
use crate::error::{Problem, listed};
use crate::series::Series;
use crate::units::show;

const ASSUMED_SERVICE: f64 = 0.010;
const ASSUMED_PARTITIONS: u64 = 6;

pub fn model(mut observed: Observed, given: &Given) -> Result<Model, Problem> {
    let history = History::of(&mut observed, given)?;
    let mut notes = std::mem::take(&mut observed.notes);
    let mut topics = topics(&history, &observed, given, &mut notes)?;
    let partitions: u64 = topics.iter().map(|topic| topic.partitions.value).max().unwrap_or(1);
    let members = match (
        given.consumers,
        history.snapshots.iter().rev().find_map(|snapshot| snapshot.members),
    ) {
        (Some(count), _) => Known::read(count, "--consumers"),
        (None, Some(count)) => Known::read(count, "the group's members"),
        (None, None) => {
            notes.push(format!("The number of consumers is unknown, so {partitions} are assumed. Give it with --consumers N."));
            Known::assumed(partitions, "one for each partition; --consumers gives it")
        }
    };
    let busy = members.value.clamp(1, partitions);
    let threads = busy as f64 * threads_of_a_member(&observed.settings);
    let growth = growth(&history, &observed);
    let rate_in = given.rate.or(topics
        .iter()
        .filter(|topic| !topic.rates.is_assumed())
        .map(|topic| topic.rates.value.iter().sum::<f64>())
        .reduce(|a, b| a + b));
    let service = match given.service {
        Some(seconds) => Known::read(seconds, "--service"),
        None => service(&history, &observed, (busy, threads), rate_in.zip(growth)).unwrap_or_else(
            || {
                // Lag cannot fall faster than the group works.
                let seconds = growth
                    .filter(|growth| *growth < 0.0)
                    .map_or(ASSUMED_SERVICE, |growth| ASSUMED_SERVICE.min(threads / -growth));
                Known::assumed(seconds, "nothing shows it; --service gives it")
            },
        ),
    };
    if service.is_assumed() {
        let why = if service.basis == Basis::UpperBound {
            "is only an upper bound"
        } else {
            "is unknown"
        };
        notes.push(format!(
            "The service time {why}, so {} is assumed. Give it with --service TIME.",
            show::time(service.value)
        ));
    }
    if let Some(rate) = given.rate {
        spread(&mut topics, Known::read(rate, "--rate"));
    } else if let (None, Some(growth)) = (rate_in, growth) {
        let basis = if service.is_assumed() { Basis::Assumed } else { Basis::Inferred };
        let value = (threads / service.value + growth).max(0.0);
        let reason = format!(
            "what the group does at that service time, and lag's change of {}",
            show::rate(growth)
        );
        spread(&mut topics, Known { value, basis, reason });
    }
    let is_stuck = |&row: &usize| {
        history.slope(row, |row| row.committed) == Some(0.0)
            && history.rows[row].backlog().is_some_and(|lag| lag > 0.0)
    };
    let name = |row: &Row| {
        format!("{}/{}", row.topic, row.partition.as_ref().map_or(0, |partition| partition.1))
    };
    let stuck: Vec<_> =
        (0..history.rows.len()).filter(is_stuck).map(|row| name(&history.rows[row])).collect();
    if !stuck.is_empty() {
        notes.push(format!("No commit moved on {}, despite lag. The scenario has them read like the rest; look for a stuck consumer.", listed(&stuck)));
    }
    if let Some((rate, growth)) = rate_in.zip(growth).filter(|(rate, growth)| *growth > rate * 1.01)
    {
        notes.push(format!(
            "Lag grows by {}, which is more than the {} said to come in. Check both.",
            show::rate(growth),
            show::rate(rate)
        ));
    }
    let has_only_traffic =
        observed.lag.is_none() && history.rows.is_empty() && given.rate.is_none();
    let trace = if has_only_traffic { observed.rate_in } else { None };
    if topics.iter().all(|topic| topic.rates.is_assumed()) {
        let is_untimed = history.snapshots.len() > 1 && history.snapshots[0].time.is_none();
        let more = if is_untimed {
            "The snapshots have no times: give the time between them with --interval TIME, or"
        } else {
            "Add a later snapshot, or"
        };
        notes.push(format!(
            "The rate in is unknown, so {} is assumed. {more} give it with --rate RATE.",
            show::rate(topics.iter().flat_map(|topic| &topic.rates.value).sum())
        ));
    }
    Ok(Model {
        group: history.group.unwrap_or_else(|| "consumers".to_owned()),
        topics,
        members,
        service,
        settings: observed.settings,
        trace,
        notes,
    })
}

fn topics(
    history: &History,
    observed: &Observed,
    given: &Given,
    notes: &mut Vec<String>,
) -> Result<Vec<Topic>, Problem> {
    let unseen = |notes: &mut Vec<String>| {
        given.partitions.map_or_else(
            || {
                let count = given.consumers.unwrap_or(ASSUMED_PARTITIONS).max(1);
                notes.push(format!("The number of partitions is unknown, so {count} are assumed. Give it with --partitions N."));
                Known::assumed(count, "nothing shows it; --partitions gives it")
            },
            |count| Known::read(count, "--partitions"),
        )
    };
    let no_rate = || Known::assumed(vec![0.0], "nothing new comes in; --rate gives it");
    let mut topics = Vec::new();
    let mut first = 0;
    for rows in history.rows.chunk_by(|a, b| a.topic == b.topic) {
        let indices = first..first + rows.len();
        first = indices.end;
        // Kafka leaves out partitions that have neither a commit nor an owner.
        let is_numbered = rows.iter().all(|row| {
            row.partition
                .as_ref()
                .is_some_and(|(broker, number)| broker.is_empty() && *number < 100_000)
        });
        let place = |nth: usize| match &rows[nth].partition {
            Some(partition) if is_numbered => partition.1 as usize,
            _ => nth,
        };
        let by_partition = |value: &dyn Fn(usize) -> Option<f64>| {
            let mut values = vec![0.0; place(rows.len() - 1) + 1];
            (0..rows.len()).for_each(|nth| values[place(nth)] = value(nth).unwrap_or(0.0));
            values
        };
        let backlog = by_partition(&|nth| rows[nth].backlog());
        let unknown = backlog.len() - rows.iter().filter(|row| row.backlog().is_some()).count();
        let reason = if unknown > 0 {
            format!(
                "the last lag; unknown for {}, taken as 0",
                show::counted(unknown as f64, "partition")
            )
        } else {
            "the last lag".to_owned()
        };
        if unknown > 0 {
            notes.push(format!(
                "The lag of {} of `{}` is unknown: there is no commit.",
                show::counted(unknown as f64, "partition"),
                rows[0].topic
            ));
        }
        let expired: f64 = rows.iter().map(Row::expired).sum();
        if expired > 0.0 {
            notes.push(format!(
                "{} of `{}` are already deleted unread, and are left out.",
                show::counted(expired, "message"),
                rows[0].topic
            ));
        }
        let slopes: Vec<_> = indices.map(|row| history.slope(row, |row| row.end)).collect();
        if slopes.iter().flatten().any(|slope| *slope < 0.0) {
            return Err(Problem::new(
                format!("the log end of `{}` goes back in time", rows[0].topic),
                "check the snapshots' times, and that they are of one cluster",
            ));
        }
        let rates = if slopes.iter().any(Option::is_some) {
            Known::inferred(by_partition(&|nth| slopes[nth]), "how fast the log ends rise")
        } else {
            no_rate()
        };
        let partitions = if rows[0].partition.is_some() {
            let is_overruled = given.partitions.is_some_and(|count| count != backlog.len() as u64);
            if is_overruled {
                notes.push(format!(
                    "--partitions is not used: `{}` shows {}.",
                    rows[0].topic,
                    backlog.len()
                ));
            }
            Known::read(backlog.len() as u64, "")
        } else {
            unseen(notes)
        };
        topics.push(Topic {
            name: rows[0].topic.clone(),
            partitions,
            backlog: Known::read(backlog, reason),
            rates,
        });
    }
    if topics.is_empty() {
        let last = observed.lag.as_ref().and_then(|lag| {
            Some(Known::read(
                vec![lag.points.last()?.1.max(0.0)],
                format!("the last `{}`", lag.name),
            ))
        });
        let backlog = last.unwrap_or_else(|| Known::assumed(vec![0.0], "no lag was given"));
        topics.push(Topic {
            name: observed.topic.clone().unwrap_or_else(|| "topic".to_owned()),
            partitions: unseen(notes),
            backlog,
            rates: no_rate(),
        });
    }
    if let Some((series, last)) =
        observed.rate_in.as_ref().and_then(|series| Some((series, series.points.last()?)))
    {
        spread(&mut topics, Known::read(last.1.max(0.0), format!("the last `{}`", series.name)));
    }
    Ok(topics)
}

/// Shares a total rate out as the observed rates are, or else by backlog.
fn spread(topics: &mut [Topic], total: Known<f64>) {
    let sum = |values: &[f64]| values.iter().sum::<f64>();
    if topics.iter().all(|topic| sum(&topic.rates.value) == 0.0) {
        topics.iter_mut().for_each(|topic| {
            topic.rates.value = vec![if topic.name.starts_with("%RETRY%") {
                1e-9
            } else {
                sum(&topic.backlog.value).max(1.0)
            }]
        });
    }
    let observed: f64 = topics.iter().map(|topic| sum(&topic.rates.value)).sum();
    for topic in topics {
        let value = topic.rates.value.iter().map(|rate| rate / observed * total.value).collect();
        topic.rates = Known { value, basis: total.basis, reason: total.reason.clone() };
    }
}

/// How fast lag changes, if the group was behind throughout.
fn growth(history: &History, observed: &Observed) -> Option<f64> {
    let of_series = |lag: &Series| {
        let recent = &lag.points[lag.points.len().saturating_sub(3)..];
        let first = recent.first()?;
        let last = recent.last()?;
        (last.0 > first.0 && recent.iter().all(|point| point.1 > BEHIND_MESSAGES))
            .then(|| (last.1 - first.1) / (last.0 - first.0))
    };
    let was_behind = history.snapshots.iter().all(|snapshot| {
        snapshot.rows.iter().filter_map(Row::backlog).sum::<f64>() > BEHIND_MESSAGES
    });
    let of_rows = (0..history.rows.len())
        .filter_map(|row| history.slope(row, Row::backlog))
        .reduce(|a, b| a + b);
    let of_rows = if was_behind { of_rows } else { None };
    of_rows.or(observed.lag.as_ref().and_then(of_series))
}

/// Only a consumer that was behind throughout shows its service time. Any other may have idled.
fn service(
    history: &History,
    observed: &Observed,
    (busy, threads): (u64, f64),
    rates: Option<(f64, f64)>,
) -> Option<Known<f64>> {
    let is_split = history.rows.iter().all(|row| row.partition.is_some());
    let owner = |(nth, row): (usize, &Row)| {
        row.owner.clone().unwrap_or_else(|| {
            if is_split { nth as u64 * busy / history.rows.len() as u64 } else { 0 }.to_string()
        })
    };
    let paces = history.paces(&history.rows.iter().enumerate().map(owner).collect::<Vec<_>>());
    let threads_each = if is_split { threads / busy as f64 } else { threads };
    let behind: Vec<_> =
        paces.iter().filter(|pace| pace.was_behind).map(|pace| pace.rate).collect();
    let (rate, was_behind) = if !behind.is_empty() {
        (behind.iter().sum::<f64>() / behind.len() as f64 / threads_each, true)
    } else if let Some(fastest) = paces.iter().map(|pace| pace.rate).reduce(f64::max) {
        (fastest / threads_each, false)
    } else if let Some(out) = &observed.rate_out {
        let lag_at = |time: f64| {
            observed.lag.as_ref().and_then(|lag| {
                Some(lag.points.get(lag.points.partition_point(|point| point.0 < time))?.1)
            })
        };
        let behind: Vec<_> = out
            .points
            .iter()
            .filter(|(time, rate)| {
                lag_at(*time).is_some_and(|lag| lag > BEHIND_MESSAGES.max(BEHIND_SECONDS * rate))
            })
            .map(|point| point.1)
            .collect();
        let highest = out.points.iter().map(|point| point.1).fold(0.0, f64::max);
        (
            if behind.is_empty() {
                highest
            } else {
                behind.iter().sum::<f64>() / behind.len() as f64
            } / threads,
            !behind.is_empty(),
        )
    } else if let Some(printed) = history.snapshots.last().and_then(|snapshot| snapshot.rate_out) {
        (
            printed / threads,
            history.rows.iter().filter_map(Row::backlog).sum::<f64>() > 60.0 * printed,
        )
    } else {
        (rates.map(|(rate_in, growth)| rate_in - growth)? / threads, true)
    };
    let (basis, reason) = if was_behind {
        (Basis::Inferred, "the pace of consumers that were behind throughout")
    } else {
        (Basis::UpperBound, "since no consumer was behind throughout; --service gives it")
    };
    (rate > 0.0).then(|| Known { value: 1.0 / rate, basis, reason: reason.to_owned() })
}
