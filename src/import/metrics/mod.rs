//! Series from monitoring systems, and the snapshots of one group that they add up to.

pub mod burrow;
pub mod exposition;
mod names;
pub mod prometheus;
mod track;

use std::collections::{BTreeMap, BTreeSet};

use self::names::Reading;
use self::track::{Labels, Track};
use super::caveats::Caveats;
use super::given::Given;
use super::snapshot::{Row, Snapshot};
use super::thinning;
use crate::error::{Problem, listed};
use crate::text::shell_word;
use crate::units::show;

/// Prometheus treats a series as ended once it has had no sample for this many seconds.
const STALE: f64 = 300.0;
/// A long history is thinned to about `MOST_ROWS` rows and `MOST_MOMENTS` snapshots. The last `LAST_MOMENTS`
/// snapshots are all kept, or fewer if there are very many partitions.
const MOST_ROWS: usize = 60_000;
const MOST_MOMENTS: usize = 1_500;
const LAST_MOMENTS: usize = 60;

/// A topic and a partition, each `None` in a total.
type Place<'a> = (Option<&'a str>, Option<u64>);

#[derive(Default)]
pub struct Metrics {
    /// The series by group, apart from those in `logs`. A series that names no group is under `None`.
    tracks: BTreeMap<Option<String>, Vec<Track>>,
    /// The series of log start and log end offsets that name no group, by topic.
    logs: BTreeMap<Option<String>, Vec<Track>>,
    has_lag_in_time: bool,
    /// Whether the whole history is to be replayed, so that thinning must keep its spikes.
    is_replayed: bool,
}

/// The tracks that concern one group, by place and by what they measure.
struct Selection<'a>(BTreeMap<(Place<'a>, Reading), Vec<&'a Track>>);

impl Metrics {
    /// Returns what the series measures.
    fn add(&mut self, labels: Labels, points: Vec<(f64, f64)>, given: &Given) -> Reading {
        let is_left_out = given
            .labels
            .iter()
            .any(|(name, value)| labels.get(name).is_some_and(|own| own != value));
        let (group, track) = Track::new(labels, points);
        let reading = track.reading;
        self.is_replayed = given.replays;
        match reading {
            _ if is_left_out || track.points.is_empty() => return Reading::Other,
            Reading::LagInTime => self.has_lag_in_time = true,
            Reading::Other => {}
            Reading::LogStart | Reading::LogEnd if group.is_none() => {
                self.logs.entry(track.topic.clone()).or_default().push(track)
            }
            _ => self.tracks.entry(group).or_default().push(track),
        }
        reading
    }

    pub fn groups(&self) -> impl Iterator<Item = &String> {
        self.tracks.keys().flatten()
    }

    /// How many partitions each topic has, where a series says.
    pub fn partitions(&self) -> impl Iterator<Item = (&String, u64)> {
        let counts = self.of(&None).filter(|track| track.reading == Reading::Partitions);
        counts.filter_map(|track| Some((track.topic.as_ref()?, track.points.last()?.1 as u64)))
    }

    pub fn members(&self, group: &Option<String>) -> Option<u64> {
        let counts = self.of(group).filter(|track| track.reading == Reading::Members);
        let latest = counts.max_by(|a, b| a.ends_at().total_cmp(&b.ends_at()))?;
        Some(latest.points.last()?.1 as u64)
    }

    pub fn snapshots(
        &self,
        group: &Option<String>,
        caveats: &mut Caveats,
    ) -> Result<Vec<Snapshot>, Problem> {
        let own = current(finest(in_one_spelling(self.of_lag(group, caveats))), caveats);
        let logs = self.logs_beside(&own, group);
        let selection = Selection::of(own.iter().chain(&logs).copied())?;
        // If there is no series of lag or commits,
        // the logs' series give the partitions and the snapshots' times.
        let leading = if own.is_empty() { finest(logs) } else { own };
        let places: BTreeSet<_> = leading.iter().map(|track| place_of(track)).collect();
        let rows_at = |time: f64| {
            Vec::from_iter(places.iter().filter_map(|&place| selection.row(place, time)))
        };
        let most = (MOST_ROWS / places.len().max(1)).clamp(4, MOST_MOMENTS);
        let mut times = moments(&leading);
        let mut kept = evenly_thinned(&times, most);
        if self.is_replayed && kept.len() < times.len() {
            let total =
                |time: f64| rows_at(time).iter().filter_map(|row| row.backlog().or(row.end)).sum();
            let curve: Vec<_> = times.iter().map(|&time| (time, total(time))).collect();
            kept.extend(thinning::corners(&curve, most).kept);
        }
        times = kept.into_iter().map(|nth| times[nth]).collect();
        let counts =
            Vec::from_iter(self.of(group).filter(|track| track.reading == Reading::Members));
        let snapshot = |time: f64| {
            let rows = rows_at(time);
            let owners: BTreeSet<_> = rows.iter().filter_map(|row| row.owner.as_ref()).collect();
            let counted = counts.iter().filter_map(|track| Some(track.near(time)?.1 as u64));
            let members = counted.chain([owners.len() as u64]).max().filter(|&count| count > 0);
            Snapshot {
                group: group.clone(),
                time: Some(time),
                members,
                rows,
                ..Snapshot::default()
            }
        };
        Ok(times.into_iter().map(snapshot).collect())
    }

    /// The log offset series of the topics in `own`, or of all topics if `own` is empty.
    fn logs_beside(&self, own: &[&Track], group: &Option<String>) -> Vec<&Track> {
        let mut topics: BTreeSet<_> = own.iter().map(|track| &track.topic).collect();
        let of_group = self
            .of(group)
            .filter(|track| matches!(track.reading, Reading::LogStart | Reading::LogEnd));
        if own.is_empty() {
            topics.extend(self.logs.keys().chain(of_group.clone().map(|track| &track.topic)));
        }
        let shared = topics.iter().filter_map(|&topic| self.logs.get(topic)).flatten();
        shared.chain(of_group.filter(|track| topics.contains(&track.topic))).collect()
    }

    fn of<'a>(
        &'a self,
        group: &Option<String>,
    ) -> impl Iterator<Item = &'a Track> + Clone + use<'a> {
        self.tracks.get(group).into_iter().flatten()
    }

    /// The group's series of lag and commits, together with those that name no group.
    fn of_lag(&self, group: &Option<String>, caveats: &mut Caveats) -> Vec<&Track> {
        let lags = |group| {
            self.of(group)
                .filter(|track| matches!(track.reading, Reading::Lag | Reading::Committed))
        };
        let mut tracks: Vec<_> = lags(group).collect();
        if group.is_some() {
            tracks.extend(lags(&None));
        }
        let unnamed = tracks.iter().filter(|track| !track.is_named).count();
        if unnamed == tracks.len() && unnamed > 0 {
            let has_fractions =
                tracks.iter().flat_map(|track| &track.points).any(|point| point.1.fract() > 0.0);
            let doubt = if has_fractions {
                " Their values are not whole, so they may well be rates."
            } else {
                ""
            };
            caveats.add(format!(
                "The series have no name, and are assumed to be lag in messages.{doubt}"
            ));
        } else if unnamed > 0 {
            caveats
                .add("Series that have no name are left out, since they could measure anything.");
            tracks.retain(|track| track.is_named);
        }
        if self.has_lag_in_time && tracks.is_empty() {
            caveats.add("Lag in seconds is no count of messages, and is left out.");
        }
        tracks
    }
}

fn place_of(track: &Track) -> Place<'_> {
    (track.topic.as_deref(), track.partition)
}

/// Drops duplicates: a Java client reports the topic `depot.parcels` a second time as `depot_parcels`. Kafka
/// forbids two topics whose names differ only in dots and underscores.
fn in_one_spelling(mut tracks: Vec<&Track>) -> Vec<&Track> {
    let topics = tracks.iter().filter_map(|track| track.topic.as_ref());
    let copies: BTreeSet<_> =
        topics.filter(|topic| topic.contains('.')).map(|topic| topic.replace('.', "_")).collect();
    tracks.retain(|track| track.topic.as_ref().is_none_or(|topic| !copies.contains(topic)));
    tracks
}

/// Keeps only the most detailed series, so that a total is never added to its parts.
fn finest(mut tracks: Vec<&Track>) -> Vec<&Track> {
    let has_topics = tracks.iter().any(|track| track.topic.is_some());
    let split: BTreeSet<_> =
        tracks.iter().filter(|track| track.partition.is_some()).map(|track| &track.topic).collect();
    tracks.retain(|track| {
        (track.topic.is_some() || !has_topics)
            && (track.partition.is_some() || !split.contains(&track.topic))
    });
    tracks
}

/// Leaves out each partition or topic whose series have all ended.
fn current<'a>(mut tracks: Vec<&'a Track>, caveats: &mut Caveats) -> Vec<&'a Track> {
    let now = tracks.iter().map(|track| track.ends_at()).fold(f64::NEG_INFINITY, f64::max);
    let is_live = |track: &&&Track| now - track.ends_at() <= STALE;
    let live: BTreeSet<_> = tracks.iter().filter(is_live).map(|track| place_of(track)).collect();
    let ended: Vec<_> = tracks.extract_if(.., |track| !live.contains(&place_of(track))).collect();
    if !ended.is_empty() {
        let topics: BTreeSet<_> = ended.iter().filter_map(|track| track.topic.as_ref()).collect();
        caveats.add(format!(
            "Some series of {} end more than {} before the rest, and are left out.",
            listed(&Vec::from_iter(topics)),
            show::time(STALE)
        ));
    }
    tracks
}

/// The snapshots' times, taken from the reading that has the most points, so that two queries made at nearly
/// the same time give one snapshot.
fn moments(tracks: &[&Track]) -> Vec<f64> {
    let points = |reading| {
        tracks.iter().filter(move |track| track.reading == reading).flat_map(|track| &track.points)
    };
    let readings = [Reading::LogEnd, Reading::Lag, Reading::Committed];
    let leading =
        readings.into_iter().max_by_key(|&reading| points(reading).count()).unwrap_or(Reading::Lag);
    let millis: BTreeSet<_> = points(leading).map(|point| (point.0 * 1e3).round() as i64).collect();
    let mut times: Vec<_> = millis.into_iter().map(|millis| millis as f64 / 1e3).collect();
    times.dedup_by(|later, earlier| *later - *earlier < 0.5);
    times
}

/// The indices of about `most` evenly spaced times, and of all the latest times.
fn evenly_thinned(times: &[f64], most: usize) -> BTreeSet<usize> {
    let early = times.len().saturating_sub(LAST_MOMENTS.min(most / 2));
    (0..early).step_by(early.div_ceil(most).max(1)).chain(early..times.len()).collect()
}

impl<'a> Selection<'a> {
    fn of(tracks: impl Iterator<Item = &'a Track> + Clone) -> Result<Selection<'a>, Problem> {
        let values_of =
            |name: &str| BTreeSet::from_iter(tracks.clone().filter_map(|track| track.label(name)));
        let differ = |name: &str| {
            let values = Vec::from_iter(values_of(name));
            let choice = shell_word(&format!("{name}={}", values.first().unwrap_or(&"")));
            let what = format!("the series differ in the label `{name}`: {}", listed(&values));
            Problem::new(
                what,
                format!("choose one with --label {choice}, or sum them in the query"),
            )
        };
        if let Some(name) = names::CLUSTER.iter().find(|name| values_of(name).len() > 1) {
            return Err(differ(name));
        }
        let mut selection = Selection(BTreeMap::new());
        for track in tracks.clone() {
            let alike = selection.0.entry((place_of(track), track.reading)).or_default();
            if let Some(name) = alike.first().and_then(|first| first.clash_with(track)) {
                return Err(differ(name));
            }
            alike.push(track);
        }
        Ok(selection)
    }

    fn row(&self, place: Place<'a>, time: f64) -> Option<Row> {
        let readings = [Reading::Lag, Reading::Committed, Reading::LogStart, Reading::LogEnd];
        let [lag, committed, start, end] =
            readings.map(|reading| self.nearest(place, reading, time));
        let (track, _) = lag.or(committed).or(end)?;
        // Exporters write -1 or NaN where there is no commit.
        let value =
            |found: Option<(&Track, f64)>| found.map(|found| found.1).filter(|value| *value >= 0.0);
        let committed = value(committed);
        Some(Row {
            topic: place.0.unwrap_or("topic").to_owned(),
            partition: place.1.map(|number| (String::new(), number)),
            committed,
            start: committed.and(value(start)),
            end: value(end).or_else(|| self.sum_of_ends(place, time)),
            printed_lag: value(lag),
            owner: track.owner.as_deref().cloned(),
            ..Row::default()
        })
    }

    fn nearest(&self, place: Place<'a>, reading: Reading, time: f64) -> Option<(&'a Track, f64)> {
        let points = self
            .0
            .get(&(place, reading))?
            .iter()
            .filter_map(|&track| Some((track, track.near(time)?)));
        let nearest = points.min_by(|a, b| (a.1.0 - time).abs().total_cmp(&(b.1.0 - time).abs()));
        nearest.map(|(track, point)| (track, point.1))
    }

    /// A topic's total log end, for a topic whose commits are a total while its log ends are by partition.
    fn sum_of_ends(&self, place: Place<'a>, time: f64) -> Option<f64> {
        let (topic, None) = place else { return None };
        let parts = self
            .0
            .range(((topic, Some(0)), Reading::Lag)..)
            .take_while(|entry| entry.0.0.0 == topic);
        let ends = parts.filter(|entry| entry.0.1 == Reading::LogEnd);
        let ends: Option<Vec<_>> =
            ends.map(|entry| Some(self.nearest(entry.0.0, Reading::LogEnd, time)?.1)).collect();
        ends?.into_iter().reduce(|a, b| a + b)
    }
}

/// The error for a file that has no usable series. `readings` are what the file's series measure.
fn nothing_usable(readings: &BTreeSet<Reading>) -> Option<Problem> {
    if readings.iter().any(|reading| !matches!(reading, Reading::LagInTime | Reading::Other)) {
        return None;
    }
    let what = match readings.contains(&Reading::LagInTime) {
        true => "the series give lag as a time, which is no count of messages",
        false => "there is no series of lag or offsets",
    };
    Some(Problem::new(
        what,
        "query kafka_consumergroup_lag, or the group's and the topic's offsets",
    ))
}
