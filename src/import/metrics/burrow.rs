//! Burrow's status of a group, which has each partition's first and last commit in Burrow's window.

use serde::Deserialize;

use crate::error::Problem;
use crate::import::observed::Observed;
use crate::import::snapshot::{Member, Row, Snapshot};
use crate::units::show;

#[derive(Deserialize)]
struct BurrowResponse {
    #[serde(default)]
    message: String,
    status: Option<Status>,
}

#[derive(Deserialize)]
struct Status {
    group: Option<String>,
    partitions: Option<Vec<Partition>>,
    partition_count: Option<usize>,
}

#[derive(Deserialize)]
struct Partition {
    topic: String,
    partition: u64,
    #[serde(default)]
    owner: String,
    #[serde(default)]
    client_id: String,
    #[serde(default)]
    status: String,
    start: Option<Commit>,
    end: Option<Commit>,
    current_lag: Option<f64>,
}

#[derive(Clone, Copy, Deserialize)]
struct Commit {
    offset: f64,
    /// Milliseconds since 1970.
    timestamp: f64,
    lag: Option<f64>,
}

pub fn recognises(text: &str) -> bool {
    text.contains("\"totallag\"")
        || text.contains("\"current_lag\"")
        || text.contains("\"request\"") && text.contains("\"error\"")
}

pub fn read(text: &str, observed: &mut Observed) -> Result<(), Problem> {
    let fix = "save the answer of /v3/kafka/CLUSTER/consumer/GROUP/lag";
    for answer in serde_json::Deserializer::from_str(text).into_iter::<BurrowResponse>() {
        let answer = answer.map_err(|error| {
            Problem::new(format!("the JSON is not Burrow's status: {error}"), fix)
        })?;
        let status = answer
            .status
            .filter(|status| status.partitions.as_ref().is_some_and(|all| !all.is_empty()));
        let Some(Status { group, partitions: Some(partitions), partition_count }) = status else {
            return Err(Problem::new(
                format!("Burrow lists no partition: {}", answer.message),
                fix,
            ));
        };
        if let Some(all) = partition_count.filter(|&all| all > partitions.len()) {
            observed.caveats.add(format!(
                "Burrow lists only {} of the group's {all}. Ask it for /lag, and not /status, to get all.",
                show::counted(partitions.len() as f64, "partition")
            ));
        }
        // Each partition commits at its own times,
        // so its offsets are interpolated at two times common to all.
        let now = partitions.iter().filter_map(|one| Some(one.end?.timestamp)).fold(0.0, f64::max);
        let mut starts: Vec<_> =
            partitions.iter().filter_map(|one| Some(one.start?.timestamp)).collect();
        starts.sort_by(f64::total_cmp);
        let before = starts.get(starts.len() / 2).copied().filter(|&start| start < now);
        let has_stopped = partitions.iter().all(|one| one.status == "STOP");
        let later = if has_stopped { time_of_the_answer(&partitions, now) } else { None };
        if let Some(later) = later {
            observed.caveats.add(format!(
                "Burrow does not say when it answered. Judging by the lag that has built up, it answered {} after the last commit.",
                show::time((later - now) / 1e3)
            ));
        }
        let last = later.unwrap_or(now);
        let has_no_members = has_stopped && partitions.iter().all(|one| one.owner.is_empty());
        for time in before.into_iter().chain([now]).chain(later) {
            observed.snapshots.push(Snapshot {
                group: group.clone(),
                time: Some(time / 1e3),
                rows: partitions.iter().map(|one| one.row(time, last)).collect(),
                members: (has_no_members && time == last).then_some(0),
                ..Snapshot::default()
            });
        }
    }
    Ok(())
}

/// Estimates when Burrow answered, in milliseconds. A stopped group's `current_lag` has built up since its
/// last commit, at the rate that Burrow's window shows.
fn time_of_the_answer(partitions: &[Partition], last_commit: f64) -> Option<f64> {
    let (mut written, mut rate) = (0.0, 0.0);
    for one in partitions {
        let Some((first, last)) = one.start.zip(one.end).filter(|(a, b)| b.timestamp > a.timestamp)
        else {
            continue;
        };
        let own = (last.offset + last.lag? - first.offset - first.lag?)
            / (last.timestamp - first.timestamp);
        written += one.current_lag? - last.lag? - own * (last_commit - last.timestamp);
        rate += own;
    }
    (written > 0.0 && rate > 0.0).then(|| last_commit + written / rate)
}

impl Partition {
    fn row(&self, time: f64, now: f64) -> Row {
        let commits = || self.start.iter().chain(&self.end);
        let committed: Vec<_> = commits().map(|commit| (commit.timestamp, commit.offset)).collect();
        let mut ends: Vec<_> = commits()
            .filter_map(|commit| Some((commit.timestamp, commit.offset + commit.lag?)))
            .collect();
        // After a reset, Burrow can give a `current_lag` of 0. A log's end does not go back.
        let at_present =
            |(last, lag): (Commit, f64)| (now, last.offset + lag.max(last.lag.unwrap_or(0.0)));
        ends.extend(self.end.zip(self.current_lag).map(at_present));
        let id = format!("{} {}", self.owner, self.client_id);
        let client = Some(self.client_id.as_str()).filter(|client| !client.is_empty());
        Row {
            topic: self.topic.clone(),
            partition: Some((String::new(), self.partition)),
            committed: value_at(time, &committed),
            end: value_at(time, &ends),
            printed_lag: if time == now { self.current_lag } else { None },
            owner: (!self.owner.is_empty()).then(|| Member::new(&id, Some(&self.owner), client)),
            ..Row::default()
        }
    }
}

/// Interpolates between the points around `time`. The last value holds after the last point.
/// None before the first.
fn value_at(time: f64, points: &[(f64, f64)]) -> Option<f64> {
    let place = points.iter().rposition(|point| point.0 <= time)?;
    let (from, first) = points[place];
    let Some(&(to, last)) = points.get(place + 1) else { return Some(first) };
    Some(first + (last - first) * (time - from) / (to - from))
}
