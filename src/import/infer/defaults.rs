//! Kafka's defaults, where they would decide the verdict, and the settings that a client does not have.

use crate::error::listed;
use crate::import::known::Known;
use crate::import::model::Model;
use crate::scenario::settings::Client;
use crate::units::show;

const POLL: f64 = 500.0;
const DEADLINE: f64 = 300.0;
/// A backlog older than this, in seconds, could meet a retention that is shorter than Kafka's week.
const OLD: f64 = 3_600.0;

/// `least_move` is the fewest messages by which a member's commits were seen to move.
pub fn size_polls(least_move: Option<f64>, model: &mut Model) {
    let speeds = model
        .pods
        .iter()
        .map(|pod| pod.speed.value)
        .chain(model.slowdowns.iter().map(|one| one.speed));
    let slowest = model.service.value / speeds.filter(|&speed| speed > 0.0).fold(1.0, f64::min);
    let settings = &mut model.settings;
    let deadline = settings.amount("max_poll_interval").unwrap_or(DEADLINE);
    let records = settings.amount("max_poll_records");
    let is_java = matches!(settings.get("client"), None | Some("share"));
    if !is_java || records.unwrap_or(POLL) * slowest < 0.8 * deadline {
        return;
    }
    if let (None, Some(least)) = (records, least_move) {
        let fitting = (deadline / 4.0 / slowest).min(least).floor().max(1.0);
        settings.put(
            "max_poll_records",
            Known::assumed(fitting.to_string(), "few enough for the commits that were seen"),
        );
        model.caveats.add(format!(
            "At {} a message, a poll of Kafka's default 500 would miss its deadline, and yet commits move. So \
             max.poll.records is taken as {fitting}. Give the consumer's settings too.",
            show::time(slowest)
        ));
        if slowest < 0.8 * deadline {
            return;
        }
    }
    let longer =
        if least_move.is_some() && records.is_none() { (4.0 * slowest).ceil() } else { DEADLINE };
    for (key, value) in
        [("max_poll_records", POLL.to_string()), ("max_poll_interval", format!("\"{longer}s\""))]
    {
        if settings.get(key).is_none() {
            settings
                .put(key, Known::assumed(value, "it decides whether polls miss their deadline"));
        }
    }
}

/// `ages` are those of each topic's backlog.
pub fn mark_retention(ages: &[f64], model: &mut Model) {
    let falls_behind = model.falls_behind();
    for (topic, &age) in model.topics.iter_mut().zip(ages) {
        let is_at_risk =
            !topic.rates.is_assumed() && topic.total_backlog() > 0.0 && (age > OLD || falls_behind);
        if is_at_risk && topic.settings.get("retention").is_none() {
            let reason = "Kafka's default; kafka-topics --describe gives it";
            topic.settings.put("retention", Known::assumed("\"7d\"".to_owned(), reason));
        }
    }
}

pub fn drop_foreign_settings(model: &mut Model) {
    let lacks = |client: Client| client.lacks().map(|(key, _)| key).collect();
    let foreign: Vec<_> = match model.settings.get("client") {
        Some("share") => lacks(Client::Share),
        Some("rocketmq") => lacks(Client::RocketMq),
        Some("librdkafka") if model.settings.get("assignor") == Some("sticky") => vec!["assignor"],
        _ => Vec::new(),
    };
    let dropped: Vec<_> = foreign.iter().filter(|key| model.settings.remove(key)).collect();
    if !dropped.is_empty() {
        model.caveats.add(format!(
            "The group's client has no {}, so those settings are left out.",
            listed(&dropped)
        ));
    }
}
