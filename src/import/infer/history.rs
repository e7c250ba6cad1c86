//! One group's snapshots, in order, and what changes between them.

use std::collections::{BTreeMap, BTreeSet};

use super::stretch::{self, Stretch};
use crate::import::given::Given;
use crate::import::snapshot::{Row, Snapshot};

/// Reads one figure from a row, such as its lag or its committed offset.
pub type Figure = fn(&Row) -> Option<f64>;

/// The seconds assumed between snapshots that have no times, where only their order matters.
const NOMINAL_INTERVAL: f64 = 60.0;

pub struct History {
    /// The snapshots, oldest first. Each snapshot's rows are sorted by topic and partition.
    pub snapshots: Vec<Snapshot>,
    /// The snapshots' times, in seconds. Empty if the times are unknown.
    pub times: Vec<f64>,
    /// The latest reading of each partition, by topic and number.
    pub rows: Vec<Row>,
}

impl History {
    pub fn of(snapshots: Vec<Snapshot>, given: &Given) -> History {
        let mut snapshots = joined(snapshots);
        if snapshots.iter().any(|snapshot| snapshot.time.is_none()) {
            // Offsets only rise, which gives the order where the times do not.
            let progress = |snapshot: &Snapshot| {
                snapshot.rows.iter().flat_map(|row| [row.end, row.committed]).flatten().sum::<f64>()
            };
            snapshots.sort_by(|a, b| progress(a).total_cmp(&progress(b)));
            for (snapshot, nth) in snapshots.iter_mut().zip(0..) {
                snapshot.time = given.interval.map(|interval| interval * f64::from(nth));
            }
        }
        History::in_order(snapshots)
    }

    fn in_order(snapshots: Vec<Snapshot>) -> History {
        let all = snapshots.iter().flat_map(|snapshot| &snapshot.rows);
        let mut latest = BTreeMap::new();
        for row in all {
            latest.insert(row.key(), row);
        }
        let rows = latest.into_values().cloned().collect();
        History {
            times: snapshots.iter().filter_map(|snapshot| snapshot.time).collect(),
            snapshots,
            rows,
        }
    }

    /// The history up to the nth snapshot.
    pub fn up_to(&self, nth: usize) -> History {
        History::in_order(self.snapshots[..=nth].to_vec())
    }

    /// If the snapshots have no times, a copy with made-up times.
    /// The copy shows what stands still, but no true rate.
    pub fn with_nominal_times(&self) -> Option<History> {
        let timed = |(snapshot, nth): (&Snapshot, i32)| Snapshot {
            time: Some(NOMINAL_INTERVAL * f64::from(nth)),
            ..snapshot.clone()
        };
        let is_undated = self.times.is_empty() && self.snapshots.len() > 1;
        is_undated.then(|| History::in_order(self.snapshots.iter().zip(0..).map(timed).collect()))
    }

    /// The number of partitions of each topic.
    pub fn sizes(&self) -> Vec<usize> {
        self.rows.chunk_by(|a, b| a.topic == b.topic).map(<[Row]>::len).collect()
    }

    pub fn most_partitions(&self) -> u64 {
        self.sizes().into_iter().max().unwrap_or(0) as u64
    }

    /// The seconds from the nth snapshot to the last.
    pub fn seconds_since(&self, nth: usize) -> f64 {
        self.times[self.times.len() - 1] - self.times[nth]
    }

    /// The indices of the snapshots on either side of the latest change in the number of members.
    pub fn last_scaling(&self) -> Option<(usize, usize)> {
        let mut counts = (0..self.times.len())
            .rev()
            .filter_map(|nth| Some((nth, self.snapshots[nth].settled_members()?)));
        let (mut after, now) = counts.next()?;
        for (nth, count) in counts {
            if count != now {
                return Some((nth, after));
            }
            after = nth;
        }
        None
    }

    /// The nth interval lies between the nth snapshot and the next.
    pub fn intervals(&self) -> std::ops::Range<usize> {
        0..self.times.len().saturating_sub(1)
    }

    pub fn all_rows(&self) -> Vec<usize> {
        (0..self.rows.len()).collect()
    }

    pub fn at(&self, row: usize, nth: usize) -> Option<&Row> {
        let rows = &self.snapshots[nth].rows;
        rows.binary_search_by(|other| other.key().cmp(&self.rows[row].key()))
            .ok()
            .map(|place| &rows[place])
    }

    /// How many rows the last snapshot lacks, as when a paste is cut short.
    pub fn missing_at_the_end(&self) -> usize {
        self.snapshots.last().map_or(0, |last| self.rows.len().saturating_sub(last.rows.len()))
    }

    /// The sum of a figure in the nth snapshot, over those of the `rows` that have the figure.
    pub fn total(&self, rows: &[usize], nth: usize, figure: Figure) -> Option<f64> {
        rows.iter().filter_map(|&row| figure(self.at(row, nth)?)).reduce(|a, b| a + b)
    }

    /// How much a figure changes in the nth interval,
    /// summed over those of the `rows` that have it at both ends.
    pub fn change(&self, rows: &[usize], nth: usize, figure: Figure) -> Option<Stretch> {
        let change =
            |&row: &usize| Some(figure(self.at(row, nth + 1)?)? - figure(self.at(row, nth)?)?);
        let count = rows.iter().filter_map(change).reduce(|a, b| a + b)?;
        Some(Stretch { from: nth, seconds: self.times[nth + 1] - self.times[nth], count })
    }

    /// The change a second in one row's figure,
    /// from its first known value since the snapshot `since` to its last.
    pub fn slope(&self, row: usize, since: usize, figure: Figure) -> Option<f64> {
        let mut known = (since..self.times.len())
            .filter_map(|nth| Some((self.times[nth], figure(self.at(row, nth)?)?)));
        let (from, first) = known.next()?;
        let (to, last) = known.next_back()?;
        (to > from).then(|| (last - first) / (to - from))
    }

    /// The snapshot since which traffic has been as it is now.
    pub fn present(&self) -> usize {
        let rows = self.all_rows();
        let traffic: Vec<_> =
            self.intervals().filter_map(|nth| self.change(&rows, nth, |row| row.end)).collect();
        if traffic.is_empty() {
            let now = self.times.last().copied().unwrap_or(0.0);
            let recent = self.times.partition_point(|&time| time < now - stretch::LONGEST_PRESENT);
            return recent.min(self.times.len().saturating_sub(2));
        }
        stretch::present(&traffic, 0.0).from
    }

    /// Whether a snapshot at either end of the nth interval shows a rebalance, or a partition changes owner.
    pub fn has_rebalance(&self, nth: usize) -> bool {
        self.snapshots[nth..=nth + 1].iter().any(|snapshot| snapshot.is_rebalancing)
            || self.changes_hands(nth, nth + 1)
    }

    /// Whether some partition has different owners in the two snapshots.
    pub fn changes_hands(&self, first: usize, second: usize) -> bool {
        let owner = |row, nth| Some(self.at(row, nth)?.owner.as_ref().map(|owner| &owner.id));
        let has_moved = |row| {
            owner(row, first).zip(owner(row, second)).is_some_and(|(before, after)| before != after)
        };
        let has_owners = |nth: usize| {
            self.snapshots[nth].members.is_some()
                || self.snapshots[nth].rows.iter().any(|row| row.owner.is_some())
        };
        has_owners(first) && has_owners(second) && (0..self.rows.len()).any(has_moved)
    }
}

/// Joins snapshots of one moment, as when lag and offsets come from separate files.
fn joined(mut snapshots: Vec<Snapshot>) -> Vec<Snapshot> {
    let all = snapshots.iter().flat_map(|snapshot| &snapshot.rows);
    let split: BTreeSet<_> =
        all.filter(|row| row.partition.is_some()).map(|row| row.topic.clone()).collect();
    // A topic's total is dropped if its partitions have rows too.
    // A row that names no topic is the total of all.
    let is_a_total = |row: &Row| {
        row.partition.is_none()
            && (split.contains(&row.topic) || row.topic == "topic" && !split.is_empty())
    };
    snapshots.iter_mut().for_each(|snapshot| snapshot.rows.retain(|row| !is_a_total(row)));
    snapshots.retain(|snapshot| !snapshot.rows.is_empty());
    snapshots.sort_by(|a, b| a.time.partial_cmp(&b.time).unwrap_or(std::cmp::Ordering::Equal));
    let join = |same: &[Snapshot]| {
        let mut rows: BTreeMap<_, Row> = BTreeMap::new();
        for new in same.iter().flat_map(|snapshot| &snapshot.rows) {
            let row = rows.entry(new.key()).or_insert_with(|| new.clone());
            row.committed = row.committed.or(new.committed);
            row.end = row.end.or(new.end);
            row.printed_lag = row.printed_lag.or(new.printed_lag);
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
