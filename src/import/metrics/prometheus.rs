//! The JSON of Prometheus's query API. An answer can be very large, so it is parsed one series at a time.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::nothing_usable;
use super::track::Labels;
use crate::error::Problem;
use crate::import::given::Given;
use crate::import::observed::Observed;

/// The whole answer, or only its `data`, as `jq .data` prints it.
#[derive(Deserialize)]
struct QueryResponse<'a> {
    #[serde(borrow)]
    data: Option<Box<QueryResponse<'a>>>,
    #[serde(borrow, default)]
    result: Vec<&'a RawValue>,
    error: Option<String>,
    #[serde(default)]
    warnings: Vec<String>,
}

#[derive(Deserialize)]
struct Series {
    #[serde(default)]
    metric: Labels,
    #[serde(default)]
    values: Vec<(Number, Number)>,
    value: Option<(Number, Number)>,
}

/// A number, quoted or not: Prometheus writes values as strings, and times as numbers.
#[derive(Deserialize)]
#[serde(from = "serde_json::Value")]
struct Number(f64);

impl From<serde_json::Value> for Number {
    fn from(json: serde_json::Value) -> Number {
        let number = json.as_f64().or_else(|| json.as_str()?.parse().ok());
        Number(number.filter(|number| number.is_finite()).unwrap_or(f64::NAN))
    }
}

pub fn recognises(text: &str) -> bool {
    text.contains("\"result\"") || text.contains("\"errorType\"")
}

/// Several answers may follow one another in a file.
pub fn read(text: &str, given: &Given, observed: &mut Observed) -> Result<(), Problem> {
    let broken =
        |error| Problem::new(format!("the JSON is broken: {error}"), "save the whole answer again");
    let mut readings = BTreeSet::new();
    for answer in serde_json::Deserializer::from_str(text).into_iter::<QueryResponse<'_>>() {
        let answer = answer.map_err(broken)?;
        if let Some(error) = answer.error {
            return Err(Problem::new(
                format!("Prometheus refused the query: {error}"),
                "fix the query, and save its answer",
            ));
        }
        for warning in &answer.warnings {
            observed.caveats.add(format!("Prometheus warned: {warning}"));
        }
        for series in answer.data.map_or(answer.result, |data| data.result) {
            let Series { metric, values, value } =
                serde_json::from_str(series.get()).map_err(broken)?;
            let points = values.into_iter().chain(value).map(|(time, value)| (time.0, value.0));
            let points = points.filter(|point| !point.0.is_nan()).collect();
            readings.insert(observed.metrics.add(metric, points, given));
        }
    }
    nothing_usable(&readings).map_or(Ok(()), Err)
}
