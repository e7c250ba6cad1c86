//! Each topic's partitions, backlog and traffic.

use super::history::History;
use crate::error::Problem;
use crate::import::caveats::Caveats;
use crate::import::given::Given;
use crate::import::known::Known;
use crate::import::model::{Model, Place, Topic};
use crate::import::observed::{Observed, Settings};
use crate::import::snapshot::Row;
use crate::units::{rounded, show, write};

const BACKLOG_AGE: &str = "backlog_age";
const ASSUMED_PARTITIONS: u64 = 6;
const MOST_PARTITIONS: u64 = 100_000;
/// The largest `backlog_age` that a scenario accepts: a year, in seconds.
const OLDEST: f64 = 365.0 * 86_400.0;

pub struct Topics {
    pub all: Vec<Topic>,
    /// The topic and partition in the model of each of the history's rows.
    pub places: Vec<Place>,
}

/// Builds the model's topics. Their rates are measured from the snapshot `since` to the last.
pub fn of(
    history: &History,
    since: usize,
    observed: &Observed,
    given: &Given,
    caveats: &mut Caveats,
) -> Result<Topics, Problem> {
    let mut topics = Topics { all: Vec::new(), places: Vec::new() };
    for rows in history.rows.chunk_by(|a, b| a.topic == b.topic) {
        let first = topics.places.len();
        let mut topic = bare(&rows[0].topic, observed, given);
        let places = places(rows);
        let mut size = places[places.len() - 1] + 1;
        if rows[0].partition.is_some() {
            // Kafka leaves out partitions that have neither a commit nor an owner.
            let described =
                described(&topic.name, observed).filter(|&count| count <= MOST_PARTITIONS);
            size = size.max(described.unwrap_or(0) as usize);
            topic.partitions = Known::read(size as u64, "");
        }
        if given.partitions.is_some_and(|count| count != topic.partitions.value) {
            caveats.add(format!(
                "--partitions is not used: the files show that `{}` has {}.",
                topic.name, topic.partitions.value
            ));
        }
        let by_place = |values: &[Option<f64>], usual: f64| {
            let mut all = vec![usual; size];
            places
                .iter()
                .zip(values)
                .for_each(|(&place, value)| all[place] = value.unwrap_or(usual));
            all
        };
        let backlogs: Vec<_> = rows.iter().map(Row::backlog).collect();
        topic.backlog = Known::read(by_place(&backlogs, 0.0), "the last lag");
        note_gaps(rows, size, caveats);
        if let Some(age) =
            rows.iter().filter_map(|row| row.age).reduce(f64::max).filter(|_| !given.replays)
        {
            topic.settings.set_text(
                BACKLOG_AGE,
                &write::time(rounded(age.min(OLDEST), 4).round()),
                "the oldest unread message's timestamp",
            );
        }
        let slopes: Vec<_> = (first..first + rows.len())
            .map(|row| history.slope(row, since, |row| row.end))
            .collect();
        if slopes.iter().flatten().any(|slope| *slope < 0.0) {
            let what = format!("the log end of `{}` goes back in time", topic.name);
            return Err(Problem::new(
                what,
                "check the snapshots' times, and that they are of one cluster",
            ));
        }
        if slopes.iter().any(Option::is_some) {
            note_unknown_traffic(&topic.name, &slopes, caveats);
            topic.rates = Known::inferred(by_place(&slopes, 0.0), "how fast the log ends rise");
        }
        topics.places.extend(places.into_iter().map(|place| (topics.all.len(), place)));
        topics.all.push(topic);
    }
    if topics.all.is_empty() {
        topics.all.push(unseen(observed, given, caveats));
    }
    if let Some((series, last)) =
        observed.rate_in.as_ref().and_then(|series| Some((series, series.points.last()?)))
    {
        spread(
            &mut topics.all,
            Known::read(last.1.max(0.0), format!("the last `{}`", series.name)),
        );
    }
    Ok(topics)
}

fn note_unknown_traffic(topic: &str, slopes: &[Option<f64>], caveats: &mut Caveats) {
    let unknown = slopes.iter().filter(|slope| slope.is_none()).count();
    if unknown > 0 {
        caveats.add(format!(
            "The traffic to {unknown} of the partitions of `{topic}` is unknown, and is taken as 0. A partition's traffic shows only if two recent snapshots list that partition."
        ));
    }
}

/// Each row's partition in the model: its own number,
/// or its index if each broker numbers its own, as in RocketMQ.
fn places(rows: &[Row]) -> Vec<usize> {
    let number = |row: &Row| match &row.partition {
        Some((broker, number)) if broker.is_empty() && *number < MOST_PARTITIONS => {
            Some(*number as usize)
        }
        _ => None,
    };
    rows.iter().map(number).collect::<Option<_>>().unwrap_or_else(|| (0..rows.len()).collect())
}

fn described(name: &str, observed: &Observed) -> Option<u64> {
    let measured =
        || observed.metrics.partitions().find(|count| count.0 == name).map(|count| count.1);
    observed
        .topics
        .get(name)
        .and_then(|facts| facts.partitions)
        .or_else(measured)
        .filter(|&count| count > 0)
}

/// A topic as far as it is known without its offsets.
fn bare(name: &str, observed: &Observed, given: &Given) -> Topic {
    let partitions = match (described(name, observed), given.partitions) {
        (Some(count), _) => Known::read(count, ""),
        (None, Some(count)) => Known::read(count, "--partitions"),
        (None, None) => {
            let count = given.consumers.unwrap_or(ASSUMED_PARTITIONS).max(1);
            Known::assumed(count, "the files do not show it; --partitions gives it")
        }
    };
    Topic {
        name: name.to_owned(),
        partitions,
        backlog: Known::assumed(vec![0.0], "no lag was given"),
        rates: Known::assumed(vec![0.0], "nothing new comes in; --rate gives it"),
        settings: observed
            .topics
            .get(name)
            .map_or(Settings::default(), |facts| facts.settings.clone()),
    }
}

/// The topic of a group for which there are no offsets.
fn unseen(observed: &Observed, given: &Given, caveats: &mut Caveats) -> Topic {
    let name = observed.main_topic();
    if observed.topic.as_ref().is_some_and(|topics| topics.contains(',')) {
        caveats.add(format!("The group reads several topics, and only the first is simulated: `{name}`. To include them all, add the output of `kafka-consumer-groups.sh --describe`."));
    }
    if observed.topic.is_none() && observed.topics.len() > 1 {
        caveats.add(format!(
            "No file says which topic the group reads, so the first is used: `{name}`."
        ));
    }
    let mut topic = bare(name, observed, given);
    if let Some((lag, last)) = observed.lag.as_ref().and_then(|lag| Some((lag, lag.points.last()?)))
    {
        topic.backlog = Known::read(vec![last.1.max(0.0)], format!("the last `{}`", lag.name));
    }
    topic
}

fn note_gaps(rows: &[Row], size: usize, caveats: &mut Caveats) {
    let name = &rows[0].topic;
    let unknown = size - rows.iter().filter(|row| row.backlog().is_some()).count();
    if unknown > 0 {
        let partitions = show::counted(unknown as f64, "partition");
        caveats.add(format!("The lag of {partitions} of `{name}` is unknown, and is taken as 0."));
    }
    let expired: f64 = rows.iter().map(Row::expired).sum();
    if expired > 0.0 {
        let messages = show::counted(expired, "message");
        caveats
            .add(format!("{messages} of `{name}` are already deleted unread, and are left out."));
    }
}

/// Divides a `total` rate among the topics in proportion to their observed rates, or else to their backlogs.
pub fn spread(topics: &mut [Topic], total: Known<f64>) {
    if topics.iter().all(|topic| topic.rate() == 0.0) {
        for topic in topics.iter_mut() {
            let is_of_retries = topic.name.starts_with("%RETRY%");
            topic.rates.value =
                vec![if is_of_retries { 1e-9 } else { topic.total_backlog().max(1.0) }];
        }
    }
    let observed: f64 = topics.iter().map(Topic::rate).sum();
    for topic in topics {
        let value = topic.rates.value.iter().map(|rate| rate / observed * total.value).collect();
        topic.rates = Known { value, basis: total.basis, reason: total.reason.clone() };
    }
}

/// Adds a caveat if the last day had a much higher rate,
/// since a forecast assumes that the current rate lasts.
pub fn note_busier_hours(observed: &Observed, model: &mut Model) {
    for topic in model.topics.iter().filter(|topic| !topic.rates.is_assumed()) {
        let highest = observed.topics.get(&topic.name).and_then(|facts| facts.highest_hourly_rate);
        if let Some(highest) = highest.filter(|&highest| highest > 1.2 * topic.rate() + 1.0) {
            let [highest, now] = [highest, topic.rate()].map(show::rate);
            model.caveats.add(format!("In its busiest hour of the last day, `{}` got {highest}. The forecast assumes that the current {now} lasts.", topic.name));
        }
    }
}

/// Returns the age in seconds of the topic's oldest unread message. Unless the age was measured, it is the
/// longest time that a partition's backlog took to write, and is set as `backlog_age`.
pub fn date_the_backlog(topic: &mut Topic) -> f64 {
    if let Some(measured) = topic.settings.amount(BACKLOG_AGE) {
        return measured;
    }
    let ages: Vec<_> = match &topic.rates.value[..] {
        [rate] => vec![topic.total_backlog() / rate],
        rates => {
            topic.backlog.value.iter().zip(rates).map(|(backlog, rate)| backlog / rate).collect()
        }
    };
    let age = ages.into_iter().filter(|age| age.is_finite()).fold(0.0, f64::max);
    let age = age.min(OLDEST);
    if age >= 1.0 && !topic.rates.is_assumed() {
        let text = format!("\"{}\"", write::time(rounded(age, 4).round()));
        topic.settings.put(
            BACKLOG_AGE,
            Known::inferred(text, "how long the backlog took to write, at this rate"),
        );
    }
    age
}
