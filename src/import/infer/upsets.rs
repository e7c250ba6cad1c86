//! What the snapshots show besides rates: a rebalance loop, a pace that changed with scaling, commits past
//! the log's end, and an open transaction.

use super::defaults::{DEADLINE, POLL};
use super::history::History;
use super::pace::Paces;
use super::standstill::RebalanceLoop;
use crate::error::listed;
use crate::import::caveats::Caveats;
use crate::import::known::Known;
use crate::import::model::{Evidence, Model, Topic};
use crate::import::snapshot::Row;
use crate::units::show;

/// If the service time is unknown,
/// a poll in a rebalance loop is assumed to last this multiple of its deadline.
const OVERRUN: f64 = 1.5;
/// A member has slowed if its pace falls below this share of its earlier or expected pace.
pub const SLOWED: f64 = 0.85;

/// Makes the model's polls miss their deadline, if slow polls can be the loop's cause. Otherwise the model is
/// marked as unexplained, and gives no forecast.
pub fn write_loop(found: &RebalanceLoop, model: &mut Model) {
    let seen = format!("The group is in a rebalance loop: {}.", found.describe());
    let deadline = model.settings.amount("max_poll_interval").unwrap_or(DEADLINE);
    let backlog: f64 = model.topics.iter().map(Topic::total_backlog).sum();
    let waiting = (backlog / model.members.value.max(1) as f64).max(1.0);
    let records = model.settings.amount("max_poll_records").unwrap_or(POLL).min(waiting);
    let works_between_polls =
        model.settings.get("client").is_none() && model.settings.get("queue.pause_above").is_none();
    // If even one member for each partition could not keep up at the guessed service time, the group could
    // never have worked, so the guess is unlikely.
    let could_keep_up = model.rate_in() * OVERRUN * deadline / records < model.partitions() as f64;
    let is_guessed = works_between_polls && !found.has_commits && model.service.is_assumed();
    let mut caveat = seen.clone();
    if is_guessed {
        model.service = Known::assumed(
            OVERRUN * deadline / records,
            "long enough for a poll to miss its deadline; --service gives it",
        );
        caveat += &format!(
            " The usual cause is a poll that outlasts max.poll.interval.ms, so the scenario assumes that a message takes {}. \
             Check the consumer's log for `poll timeout has expired`. Pods that crash look the same in snapshots.",
            show::time(model.service.value)
        );
    }
    model.caveats.add(caveat);
    let misses_deadlines = works_between_polls && records * model.service.value > deadline;
    if misses_deadlines {
        model.shortest_run = 6.0 * records * model.service.value;
    } else if !found.has_commits {
        model.settings.put(
            "paused",
            Known::inferred(
                "true".to_owned(),
                "it stands for a rebalance loop in which no commit lands",
            ),
        );
    }
    if !misses_deadlines || is_guessed && !could_keep_up {
        model.unexplained = Some(format!(
            "{seen} The files do not show why members leave. Look in the consumer's log for `poll timeout has expired`, and at the pods' \
             restarts. If polls are too slow, import again with the consumer's settings and --service."
        ));
    }
    model.evidence = Evidence::Nothing;
}

/// A member's pace before the group was last scaled. A caveat says so if the members have slowed since.
pub fn pace_before_scaling(history: &History, now: &Paces, model: &mut Model) -> Option<f64> {
    let (before, after) = history.last_scaling()?;
    let earlier = history.up_to(before);
    let then =
        Paces::of(&earlier, Vec::new(), &model.settings, &mut Caveats::default()).while_behind()?;
    let [from, to] = [before, after].map(|nth| history.snapshots[nth].members.unwrap_or(0));
    match now.while_behind() {
        Some(pace) if to > from && pace < SLOWED * then => model.caveats.add(format!(
            "When the group grew from {from} to {to} members, each member's pace fell from {} to {}. That is a sign of a full database \
             or another shared limit, so more pods may add nothing. The forecast keeps {1} for any number of pods.",
            show::rate(then),
            show::rate(pace)
        )),
        None if after + 1 == history.times.len() => model.caveats.add(format!(
            "The group has just gone from {from} to {to} members, and the snapshots show only its pace before that. Add a snapshot from a minute later."
        )),
        _ => {}
    }
    Some(then)
}

/// Describes commits past the log's end, as in
/// ``the commits on `refunds/0` lie up to 27,000 past the log's end``.
pub fn describe_overshoot(rows: &[Row]) -> Option<String> {
    let past: Vec<_> = rows.iter().filter(|row| row.overshoot().is_some()).collect();
    let most = past.iter().filter_map(|row| row.overshoot()).reduce(f64::max)?;
    let names: Vec<_> = past.iter().map(|row| row.name()).collect();
    Some(format!(
        "the commits on {} lie up to {} past the log's end",
        listed(&names),
        show::count(most)
    ))
}

pub fn note_overshoot(history: &History, model: &mut Model) {
    if let Some(overshoot) = describe_overshoot(&history.rows) {
        model.caveats.add(format!("Lag is negative: {overshoot}. The scenario shows no lag on those partitions, but that does not mean that they are healthy."));
        model.unexplained = Some(format!(
            "Lag is negative: {overshoot}, as happens after a topic is mirrored or recreated. A consumer that starts there falls back on \
             auto.offset.reset, and may skip messages. Reset the group's offsets to the place that it should read from."
        ));
    }
}

/// Describes an open transaction, as in `an open transaction holds orders/7 at offset 4000`,
/// with the command that shows its producer.
pub fn describe_open_transaction(rows: &[Row]) -> Option<String> {
    let (row, offset) = rows.iter().find_map(|row| Some((row, row.open_transaction?)))?;
    Some(format!(
        "an open transaction holds {} at offset {offset}; `kafka-transactions.sh describe-producers` shows its producer",
        row.name()
    ))
}

/// Marks the model as unexplained if an open transaction blocks the group. No remedy on the consumer's side
/// ends a transaction, and skipping a record would lose it.
pub fn note_open_transaction(history: &History, model: &mut Model) {
    if let Some(reason) = describe_open_transaction(&history.rows) {
        model.unexplained = Some(format!(
            "The group cannot read on, because {reason}. End that transaction, or restart its producer."
        ));
    }
}
