//! The flag that supplies each value that a model assumes.

use super::history::History;
use crate::import::model::Model;
use crate::units::show;

pub fn of(model: &Model, history: &History) -> Vec<String> {
    let mut hints = Vec::new();
    let mut hint = |is_assumed: bool, what: &str, value: String, how: &str| {
        hints.extend(
            is_assumed.then(|| format!("The {what} is unknown, so {value} is assumed. {how}.")),
        );
    };
    let has_no_partitions = model.topics.iter().any(|topic| topic.partitions.is_assumed());
    hint(
        has_no_partitions,
        "number of partitions",
        model.partitions().to_string(),
        "Give it with --partitions N",
    );
    hint(
        model.members.is_assumed(),
        "number of consumers",
        model.members.value.to_string(),
        "Give it with --consumers N",
    );
    hint(
        model.service.is_assumed(),
        "service time",
        show::time(model.service.value),
        "Give it with --service TIME",
    );
    let how = match history.snapshots.len() > 1 && history.times.is_empty() {
        true => {
            "The snapshots have no times: give the time between them with --interval TIME, or the rate with --rate RATE"
        }
        false => "Add a later snapshot, or give it with --rate RATE",
    };
    let has_no_rate =
        model.trace.is_none() && model.topics.iter().all(|topic| topic.rates.is_assumed());
    hint(has_no_rate, "rate in", show::rate(model.rate_in()), how);
    hints
}
