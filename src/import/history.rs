//! One group's snapshots, in order, and the rates that they show.

use std::collections::{BTreeMap, BTreeSet};

use super::given::Given;
use super::observed::{Observed, Row, Snapshot};
use crate::error::{Problem, listed};

/// A consumer with less lag than a full poll, or than the auto-commit interval explains, may be idle.
pub const BEHIND_MESSAGES: f64 = 500.0;
pub const BEHIND_SECONDS: f64 = 6.0;

pub struct History {
    pub group: Option<String>,
    pub snapshots: Vec<Snapshot>,
    /// The latest reading of each partition, by topic and number.
    pub rows: Vec<Row>,
    /// For each of `rows`: its time and reading in every snapshot that has both.
    tracks: Vec<Vec<(f64, Row)>>,
}

/// What one consumer got through.
pub struct Pace {
    pub rate: f64,
    pub was_behind: bool,
}

impl History {
    pub fn of(observed: &mut Observed, given: &Given) -> Result<History, Problem> {
        let all = std::mem::take(&mut observed.snapshots);
        let names: Vec<_> = all
            .iter()
            .filter_map(|snapshot| snapshot.group.clone())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect();
        let group = match (given.group.clone(), &names[..]) {
            (Some(name), [_, ..]) if !names.contains(&name) => {
                return Err(Problem::unknown("group", &name, &names));
            }
            (Some(name), _) => Some(name),
            (None, []) => observed.group.clone(),
            (None, [only]) => Some(only.clone()),
            (None, [first, ..]) => Some(
                observed.group.clone().filter(|name| names.contains(name)).ok_or_else(|| {
                    Problem::new(
                        format!("there are several groups: {}", listed(&names)),
                        format!("choose one with --group {first}"),
                    )
                })?,
            ),
        };
        if let Some((own, other)) =
            group.as_ref().zip(observed.group.as_ref()).filter(|(own, other)| own != other)
        {
            observed.notes.push(format!(
                "The settings are those of the group `{other}`, and are used for `{own}`."
            ));
        }
        let mut snapshots = joined(
            all.into_iter()
                .filter(|snapshot| snapshot.group.is_none() || snapshot.group == group)
                .collect(),
        );
        if snapshots.iter().any(|snapshot| snapshot.time.is_none()) {
            // Offsets only rise, which gives the order where the times do not.
            let progress = |snapshot: &Snapshot| {
                snapshot.rows.iter().flat_map(|row| [row.end, row.committed]).flatten().sum::<f64>()
            };
            snapshots.sort_by(|a, b| progress(a).total_cmp(&progress(b)));
            snapshots.iter_mut().zip(0..).for_each(|(snapshot, nth)| {
                snapshot.time = given.interval.map(|interval| interval * f64::from(nth))
            });
        }
        let mut tracks: BTreeMap<_, (Row, Vec<(f64, Row)>)> = BTreeMap::new();
        for (snapshot, row) in snapshots
            .iter()
            .flat_map(|snapshot| snapshot.rows.iter().map(move |row| (snapshot, row)))
        {
            let (latest, track) = tracks.entry(row.key()).or_default();
            *latest = row.clone();
            track.extend(snapshot.time.map(|time| (time, row.clone())));
        }
        let (rows, tracks) = tracks.into_values().unzip();
        Ok(History { group, snapshots, rows, tracks })
    }

    /// How fast a reading of one partition changes, from its first known value to its last.
    pub fn slope(&self, row: usize, of: fn(&Row) -> Option<f64>) -> Option<f64> {
        let mut known = self.tracks[row].iter().filter_map(|(time, row)| Some((*time, of(row)?)));
        let (from, first) = known.next()?;
        let (to, last) = known.next_back()?;
        (to > from).then(|| (last - first) / (to - from))
    }

    /// Each consumer's pace, given who owns each row.
    pub fn paces(&self, owners: &[String]) -> Vec<Pace> {
        let mut owned: BTreeMap<&String, Vec<usize>> = BTreeMap::new();
        owners
            .iter()
            .enumerate()
            .for_each(|(row, owner)| owned.entry(owner).or_default().push(row));
        let pace = |rows: Vec<usize>| {
            let rate = rows
                .iter()
                .filter_map(|&row| self.slope(row, |row| row.committed))
                .reduce(|a, b| a + b)?;
            let mut lags: BTreeMap<i64, f64> = BTreeMap::new();
            for (time, row) in rows.iter().flat_map(|&row| &self.tracks[row]) {
                *lags.entry((time * 1e3) as i64).or_default() += row.backlog().unwrap_or(0.0);
            }
            let is_steady = rows.iter().all(|&row| {
                self.tracks[row].iter().all(|(_, seen)| seen.owner == self.rows[row].owner)
            });
            let was_behind = is_steady
                && lags.values().all(|&lag| lag > BEHIND_MESSAGES.max(BEHIND_SECONDS * rate));
            (rate > 0.0).then_some(Pace { rate, was_behind })
        };
        owned.into_values().filter_map(pace).collect()
    }
}

/// Joins snapshots of one moment, as when lag and offsets come from separate series or files.
fn joined(mut snapshots: Vec<Snapshot>) -> Vec<Snapshot> {
    let is_read = |row: &Row| row.committed.or(row.printed_lag).is_some();
    let read: BTreeSet<_> = snapshots
        .iter()
        .flat_map(|snapshot| &snapshot.rows)
        .filter(|row| is_read(row))
        .map(|row| row.topic.clone())
        .collect();
    let split: BTreeSet<_> = snapshots
        .iter()
        .flat_map(|snapshot| &snapshot.rows)
        .filter(|row| is_read(row) && row.partition.is_some())
        .map(|row| row.topic.clone())
        .collect();
    snapshots.sort_by(|a, b| a.time.partial_cmp(&b.time).unwrap_or(std::cmp::Ordering::Equal));
    let join = |same: &[Snapshot]| {
        let mut rows: BTreeMap<_, Row> = BTreeMap::new();
        for (snapshot, new) in
            same.iter().flat_map(|snapshot| snapshot.rows.iter().map(move |row| (snapshot, row)))
        {
            // Log ends may be there for topics that the group does not read, and totals beside their parts.
            let is_relevant =
                snapshot.group.is_some() || read.is_empty() || read.contains(&new.topic);
            if is_relevant && (new.partition.is_some() || !split.contains(&new.topic)) {
                let row = rows.entry(new.key()).or_insert_with(|| new.clone());
                row.committed = row.committed.or(new.committed);
                row.end = row.end.or(new.end);
                row.printed_lag = row.printed_lag.or(new.printed_lag);
            }
        }
        for row in rows.values_mut().filter(|row| row.start.is_none()) {
            row.end = row
                .end
                .or(row.committed.zip(row.printed_lag).map(|(committed, lag)| committed + lag));
            row.committed =
                row.committed.or(row.end.zip(row.printed_lag).map(|(end, lag)| end - lag));
        }
        Snapshot {
            rows: rows.into_values().collect(),
            members: same.iter().find_map(|snapshot| snapshot.members),
            ..same[0].clone()
        }
    };
    snapshots.chunk_by(|a, b| a.time.is_some() && a.time == b.time).map(join).collect()
}
