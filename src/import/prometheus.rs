//! The JSON of Prometheus's query API, over kafka_exporter, kafka-lag-exporter, KMinion or Redpanda.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::observed::{Observed, Row, Snapshot};
use crate::error::Problem;

/// A topic, and a partition of it.
type Place = (String, Option<u64>);

#[derive(Clone, Copy, PartialEq)]
enum Reading {
    Lag,
    Committed,
    End,
}

pub fn recognises(text: &str) -> bool {
    text.trim_start().starts_with('{')
        && (text.contains("\"result\"") || text.contains("\"errorType\""))
}

/// Several answers may follow one another in a file.
pub fn read(text: &str, observed: &mut Observed) -> Result<(), Problem> {
    // By time in milliseconds, then by group. Log ends belong to no group.
    let mut moments: BTreeMap<i64, BTreeMap<Option<String>, BTreeMap<Place, Row>>> =
        BTreeMap::new();
    for answer in serde_json::Deserializer::from_str(text).into_iter::<Json>() {
        let answer = answer.map_err(|error| {
            Problem::new(format!("the JSON is broken: {error}"), "save the whole answer again")
        })?;
        for series in answer["data"]["result"]
            .as_array()
            .or(answer["result"].as_array())
            .into_iter()
            .flatten()
        {
            let label =
                |names: &[&str]| names.iter().find_map(|name| series["metric"][name].as_str());
            let group =
                label(&["consumergroup", "group", "group_id", "consumer_group", "redpanda_group"])
                    .map(str::to_owned);
            let Some(reading) = reading(label(&["__name__"])) else { continue };
            let topic =
                label(&["topic", "topic_name", "redpanda_topic"]).unwrap_or("topic").to_owned();
            let partition = label(&["partition", "partition_id", "redpanda_partition"])
                .and_then(|number| number.parse().ok());
            for point in series["values"]
                .as_array()
                .map_or(std::slice::from_ref(&series["value"]), Vec::as_slice)
            {
                let number = |json: &Json| {
                    json.as_f64()
                        .or_else(|| json.as_str()?.parse().ok())
                        .filter(|number: &f64| number.is_finite())
                };
                let Some(time) = number(&point[0]) else { continue };
                let rows = moments
                    .entry((time * 1e3) as i64)
                    .or_default()
                    .entry(group.clone())
                    .or_default();
                let blank = || Row {
                    topic: topic.clone(),
                    partition: partition.map(|number| (String::new(), number)),
                    ..Row::default()
                };
                let row = rows.entry((topic.clone(), partition)).or_insert_with(blank);
                // Exporters write -1 where there is no commit.
                *match reading {
                    Reading::Lag => &mut row.printed_lag,
                    Reading::Committed => &mut row.committed,
                    Reading::End => &mut row.end,
                } = number(&point[1]).filter(|value| *value >= 0.0);
            }
        }
    }
    if moments.is_empty() {
        return Err(Problem::new(
            "the answer holds no series of lag or offsets",
            "query kafka_consumergroup_lag, or the group's and the topic's offsets",
        ));
    }
    for (time, groups) in moments {
        let snapshot = |(group, rows): (Option<String>, BTreeMap<Place, Row>)| Snapshot {
            group,
            time: Some(time as f64 / 1e3),
            rows: rows.into_values().collect(),
            ..Snapshot::default()
        };
        observed.snapshots.extend(groups.into_iter().map(snapshot));
    }
    Ok(())
}

fn reading(name: Option<&str>) -> Option<Reading> {
    // `sum by (...)` drops the name, and is nearly always taken over lag.
    let Some(name) = name else { return Some(Reading::Lag) };
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    match () {
        () if has(&[
            "seconds",
            "max_lag",
            "lag_max",
            "oldest",
            "earliest",
            "low_water",
            "commits",
        ]) =>
        {
            None
        }
        () if has(&["lag"]) => Some(Reading::Lag),
        () if has(&["group"]) && has(&["offset"]) => Some(Reading::Committed),
        () if has(&["offset", "high_water"]) => Some(Reading::End),
        () => None,
    }
}
