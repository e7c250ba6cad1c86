//! Writes Kafka's defaults where they would decide the verdict,
//! and drops settings that the client does not have.

use crate::error::listed;
use crate::import::known::Known;
use crate::import::model::Model;
use crate::import::observed::Settings;
use crate::scenario::settings::Client;
use crate::units::show;

pub const POLL: f64 = 500.0;
pub const DEADLINE: f64 = 300.0;
/// Kafka's default retention, in seconds.
pub const USUAL_RETENTION: f64 = 7.0 * 86_400.0;
/// A backlog older than this many seconds is at risk if the topic's retention is shorter than
/// Kafka's default.
const OLD: f64 = 3_600.0;

/// Sets `max_poll_records` and `max_poll_interval` if a poll comes near its deadline and the files omit them.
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
    let polls_while_working = settings.get("queue.pause_above").is_some();
    if !is_java || polls_while_working || records.unwrap_or(POLL) * slowest < 0.8 * deadline {
        return;
    }
    if let (Some(records), Some(least)) = (records, least_move)
        && least < records
        && records * slowest > deadline
        && settings.get("commit") != Some("record")
    {
        model.caveats.add(format!(
            "Are these settings the ones that run? By the settings, a poll takes {records} messages and outlasts max.poll.interval.ms. \
             But in the snapshots, commits move by as few as {least} messages. The scenario follows the settings."
        ));
    }
    if let (None, Some(least)) = (records, least_move) {
        let fitting = (deadline / 4.0 / slowest).min(least).floor().max(1.0);
        settings.put(
            "max_poll_records",
            Known::assumed(
                fitting.to_string(),
                "small enough to explain the commits in the snapshots",
            ),
        );
        model.caveats.add(format!(
            "At {} a message, a poll of Kafka's default 500 records would outlast max.poll.interval.ms, yet the group makes progress. \
             lagsim therefore assumes max.poll.records={fitting}. Give the consumer's settings too.",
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

/// Whether a Java consumer with these settings takes longer than `max.poll.interval.ms` over a full poll.
pub fn poll_misses_its_deadline(service: f64, settings: &Settings) -> bool {
    let works_in_its_poll_loop =
        settings.get("client").is_none() && settings.get("queue.pause_above").is_none();
    works_in_its_poll_loop
        && settings.amount("max_poll_records").unwrap_or(POLL) * service
            > settings.amount("max_poll_interval").unwrap_or(DEADLINE)
}

/// Writes the retention assumed for each topic whose backlog may expire.
/// `ages` has each backlog's age in seconds.
pub fn mark_retention(ages: &[f64], model: &mut Model) {
    let falls_behind = model.falls_behind();
    for (topic, &age) in model.topics.iter_mut().zip(ages) {
        let is_at_risk =
            !topic.rates.is_assumed() && topic.total_backlog() > 0.0 && (age > OLD || falls_behind);
        let retention = topic.settings.amount("retention");
        if let Some(retention) =
            retention.filter(|_| is_at_risk && topic.settings.get("segment_time").is_none())
        {
            let seconds = format!("\"{}s\"", (retention / 100.0).ceil().max(1.0));
            let reason =
                "the earliest loss: Kafka deletes whole segments, and nothing shows where they end";
            topic.settings.put("segment_time", Known::assumed(seconds, reason));
        }
        if let Some(retention) = retention.filter(|&retention| age > retention) {
            model.caveats.add(format!(
                "At the current rate, the backlog of `{}` took {} to write, which is longer than its retention of {}. The scenario loses \
                 the oldest messages at once. If traffic was higher before, those messages are younger: set the topic's `backlog_age`.",
                topic.name,
                show::time(age),
                show::time(retention)
            ));
        } else if is_at_risk && topic.settings.get("retention").is_none() && age > USUAL_RETENTION {
            let reason = "the backlog is older than Kafka's default of a week; kafka-topics --describe gives it";
            topic.settings.put("retention", Known::assumed("\"forever\"".to_owned(), reason));
        } else if is_at_risk && topic.settings.get("retention").is_none() {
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
        Some("librdkafka") if model.settings.get("assignor") == Some("sticky") => {
            vec!["assignor", "max_poll_records", "framework"]
        }
        Some("librdkafka") => vec!["max_poll_records", "framework"],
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
