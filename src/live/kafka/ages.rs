//! The age of each partition's oldest unread message, found with no fetch.
//!
//! A leader can give the first offset whose timestamp is at or after a given time. A bisection over times
//! therefore finds the timestamp of the message at the committed offset.

use std::collections::BTreeMap;

use super::cluster::Cluster;
use super::logs::{Found, Logs, Partition};
use super::omissions::Omissions;
use crate::import::recording::{ByPartition, Sample};

/// The ages that are searched, in seconds.
const RANGE: (f64, f64) = (0.1, 10.0 * 365.0 * 86_400.0);
/// A search ends once its bounds are within this ratio, which takes 12 rounds.
const CLOSE_ENOUGH: f64 = 1.01;
/// The most rounds in all. Groups that read the same partition take turns,
/// since a request can name a partition only once.
const MOST_ROUNDS: usize = 36;
/// A partition whose lag is at most this many messages is not searched.
const LITTLE_LAG: i64 = 10;

struct Search<'a> {
    group: &'a str,
    /// The oldest unread message's offset.
    offset: i64,
    /// The bounds on that message's age, in seconds.
    youngest: f64,
    oldest: f64,
}

/// The ages in seconds, by group, for those of the sample's groups that are `behind`.
pub fn measure(
    sample: &Sample,
    behind: impl Fn(&str) -> bool,
    logs: &Logs,
    cluster: &mut Cluster,
) -> BTreeMap<String, ByPartition<f64>> {
    let mut searches = searches(sample, behind);
    for _ in 0..MOST_ROUNDS {
        let next_age = |searches: &[Search<'_>]| {
            searches.iter().find(|search| !search.is_done()).map(Search::middle)
        };
        let ages: BTreeMap<_, _> = searches
            .iter()
            .filter_map(|(&partition, searches)| Some((partition, next_age(searches)?)))
            .collect();
        if ages.is_empty() {
            break;
        }
        let times = ages
            .iter()
            .map(|(&partition, age)| (partition, ((sample.time - age) * 1e3) as i64))
            .collect();
        let found = logs.at_times(&times, cluster, &mut Omissions::default());
        // A partition whose leader gives no answer keeps the age that its lag and rate suggest.
        searches
            .retain(|partition, _| found.contains_key(partition) || !ages.contains_key(partition));
        for (partition, found) in found {
            searches
                .get_mut(&partition)
                .into_iter()
                .flatten()
                .for_each(|search| search.narrow(ages[&partition], found, sample.time));
        }
    }
    let mut ages: BTreeMap<String, ByPartition<f64>> = BTreeMap::new();
    for ((topic, number), searches) in searches {
        for search in searches.iter().filter(|search| search.is_done() && search.oldest < RANGE.1) {
            let age = (search.middle() * 10.0).round() / 10.0;
            ages.entry(search.group.to_owned())
                .or_default()
                .entry(topic.to_owned())
                .or_default()
                .insert(number, age);
        }
    }
    ages
}

fn searches(
    sample: &Sample,
    behind: impl Fn(&str) -> bool,
) -> BTreeMap<Partition<'_>, Vec<Search<'_>>> {
    let mut searches: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (name, group) in sample.groups.iter().filter(|(name, _)| behind(name)) {
        for (topic, number, position) in group.positions() {
            let Some((log, committed)) = sample.log(topic, number).zip(position.committed) else {
                continue;
            };
            let by_lag = position.lag.map(|lag| log.end.saturating_sub(lag));
            let offset = by_lag.unwrap_or(committed).max(log.start.unwrap_or(0));
            if log.end.saturating_sub(offset) > LITTLE_LAG {
                searches.entry((topic, number)).or_default().push(Search {
                    group: name,
                    offset,
                    youngest: RANGE.0,
                    oldest: RANGE.1,
                });
            }
        }
    }
    searches
}

impl Search<'_> {
    fn is_done(&self) -> bool {
        self.oldest <= CLOSE_ENOUGH * self.youngest
    }

    fn middle(&self) -> f64 {
        (self.youngest * self.oldest).sqrt()
    }

    /// Narrows the bounds. `found` is the first record that was at most `age` seconds old at the time `now`.
    fn narrow(&mut self, age: f64, found: Found, now: f64) {
        if found.offset == self.offset {
            let exact = (now - found.millis as f64 / 1e3).max(RANGE.0);
            (self.youngest, self.oldest) = (exact, exact);
        } else if (0..self.offset).contains(&found.offset) {
            self.oldest = age.clamp(self.youngest, self.oldest);
        } else {
            self.youngest = age.clamp(self.youngest, self.oldest);
        }
    }
}
