//! One series of a monitoring system.

use std::collections::BTreeMap;

use super::names::{self, Reading};
use crate::import::snapshot::Member;

/// Instant queries made within this many seconds of each other belong to one snapshot.
const ONE_MOMENT: f64 = 60.0;

pub type Labels = BTreeMap<String, String>;

pub struct Track {
    pub reading: Reading,
    pub is_named: bool,
    /// None in a total over topics. Likewise, `partition` is None in a total over partitions.
    pub topic: Option<String>,
    pub partition: Option<u64>,
    pub owner: Option<Box<Member>>,
    /// The remaining labels, such as the cluster's or the scraper's.
    pub others: Vec<(String, String)>,
    /// Times in seconds, in rising order, and values. NaN means that the partition has no commit.
    pub points: Vec<(f64, f64)>,
}

impl Track {
    /// Returns the group that the labels name, and the track.
    pub fn new(mut labels: Labels, mut points: Vec<(f64, f64)>) -> (Option<String>, Track) {
        let mut take = |names: &[&str]| names.iter().find_map(|&name| labels.remove(name));
        let metric = take(&["__name__"]);
        let name = take(&["name"]);
        let group = take(names::GROUP);
        let (host, client) = (take(names::HOST), take(names::CLIENT));
        let id = take(names::MEMBER).filter(|id| !["", "unknown"].contains(&id.as_str()));
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        points.shrink_to_fit();
        let track = Track {
            // `sum by (...)` drops the name, and is nearly always taken over lag.
            reading: metric
                .as_ref()
                .map_or(Reading::Lag, |metric| names::reading(metric, name.as_deref())),
            is_named: metric.is_some(),
            topic: take(names::TOPIC),
            partition: take(names::PARTITION).and_then(|number| number.parse().ok()),
            owner: id.map(|id| Box::new(Member::new(&id, host.as_deref(), client.as_deref()))),
            others: labels.into_iter().collect(),
            points,
        };
        (group, track)
    }

    pub fn label(&self, name: &str) -> Option<&str> {
        self.others.iter().find(|label| label.0 == name).map(|label| label.1.as_str())
    }

    pub fn ends_at(&self) -> f64 {
        self.points.last().map_or(f64::NEG_INFINITY, |point| point.0)
    }

    /// The seconds between the track's last two points.
    pub fn step(&self) -> Option<f64> {
        let [.., before, last] = self.points[..] else { return None };
        Some(last.0 - before.0)
    }

    /// The track's point nearest to `time`, unless it is too far away to belong to the same snapshot.
    pub fn near(&self, time: f64) -> Option<(f64, f64)> {
        let next = self.points.partition_point(|point| point.0 < time);
        let around = &self.points[next.saturating_sub(1)..self.points.len().min(next + 1)];
        let nearest =
            around.iter().min_by(|a, b| (a.0 - time).abs().total_cmp(&(b.0 - time).abs()))?;
        let reach = self.step().map_or(ONE_MOMENT, |step| (step / 2.0).min(ONE_MOMENT));
        Some(*nearest).filter(|point| (point.0 - time).abs() <= reach)
    }

    /// For two tracks of the same reading and place: a label that shows that they measure different things at
    /// the same time. None if the tracks are duplicates, or one follows the other.
    pub fn clash_with<'a>(&'a self, other: &'a Track) -> Option<&'a str> {
        let time = self.ends_at().min(other.ends_at());
        let (own, theirs) = (self.near(time)?.1, other.near(time)?.1);
        // Two scrapers of one cluster differ only by what changes between their scrapes.
        let agree = (own - theirs).abs() <= 0.25 * own.max(theirs) + 1_000.0;
        let names = self.others.iter().chain(&other.others).map(|label| label.0.as_str());
        let mut differing = names.filter(|name| self.label(name) != other.label(name));
        differing.find(|name| !(agree && self.is_named && names::SCRAPER.contains(name)))
    }
}
