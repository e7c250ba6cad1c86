//! Replays the model over the period that the files show, and compares its lag with theirs.

use super::known::Known;
use super::model::{Evidence, Model, Place};
use super::write;
use crate::engine::Detail;
use crate::error::listed;
use crate::report::{FinishedRun, ObservedLag};
use crate::scenario::Scenario;
use crate::trial::grain::{self, Purpose};
use crate::trial::runner::{self, unwatched};
use crate::units::{self, show};

/// A member's simulated lag may be off by the sum of one fetch (in messages), the member's work between two
/// timed commits (in seconds), and a share of the member's traffic during the replay.
const FETCH: f64 = 1_100.0;
const LEAST_COMMIT_INTERVAL: f64 = 5.0;
const SHARE_OF_TRAFFIC: f64 = 0.05;
/// A replay that is off by more than this share of the peak, while the group is behind, gets a caveat.
const POOR_FIT: f64 = 0.1;
/// The check must be quick, so it is skipped if the run would move this many messages or bundles.
const MOST_MOVES: f64 = 5e7;

pub fn against_the_files(model: &mut Model) {
    match model.evidence.clone() {
        Evidence::Nothing => {}
        Evidence::Earlier { seconds, backlogs, members } => {
            check_forecast(seconds, backlogs, &members, model)
        }
        Evidence::Totals(points) => check_replay(points, model),
    }
}

fn run(model: &Model, seconds: f64, detail: Detail) -> Option<FinishedRun> {
    let scenario =
        Scenario::parse(&write::replay(model)).ok()?.set("duration", &units::write::time(seconds));
    let scenario = grain::suited_to(Purpose::Replay, &scenario.ok()?).ok()?;
    let is_quick = scenario.size_at_grain(scenario.settings.grain).moves < MOST_MOVES;
    runner::run(is_quick.then_some(&scenario)?, detail, &mut unwatched).ok()
}

fn check_forecast(
    seconds: f64,
    backlogs: Vec<Vec<f64>>,
    members: &[Vec<Place>],
    model: &mut Model,
) {
    let mut earlier = model.clone();
    // The members were the same throughout, whatever an autoscaler would have done.
    earlier.settings.0.retain(|setting| !setting.0.starts_with("autoscale."));
    for (topic, backlog) in earlier.topics.iter_mut().zip(backlogs) {
        topic.backlog = Known::read(backlog, "");
    }
    let Some(run) = run(&earlier, seconds, Detail::Outline) else {
        return model
            .caveats
            .add("The scenario could not be replayed against the files, so it is unchecked.");
    };
    let mut simulated: Vec<_> =
        model.topics.iter().map(|topic| vec![0.0; topic.backlog.value.len()]).collect();
    for partition in run.outcome.groups.iter().flat_map(|group| &group.partitions) {
        let own = &mut simulated[usize::from(partition.topic)];
        let place = partition.partition.min(own.len() - 1);
        own[place] += partition.backlog as f64;
    }
    let gap = |&(topic, place): &Place| {
        simulated[topic][place] - model.topics[topic].backlog.value[place]
    };
    let name = |&(topic, place): &Place| match &model.topics[topic] {
        topic if topic.backlog.value.len() > 1 => format!("{}/{place}", topic.name),
        topic => topic.name.clone(),
    };
    // Chance decides which of its partitions a member is reading,
    // so a member's partitions are judged together.
    let rate_of_a_member = model.rate_in() / members.len().max(1) as f64;
    let pace_of_a_member =
        (model.members.value as f64 / members.len().max(1) as f64).max(1.0) / model.service.value;
    let commit_interval = model.settings.amount("commit").unwrap_or(0.0).max(LEAST_COMMIT_INTERVAL);
    let allowed = FETCH
        + commit_interval * pace_of_a_member.min(4.0 * rate_of_a_member)
        + SHARE_OF_TRAFFIC * rate_of_a_member * seconds;
    let is_off = |places: &&Vec<Place>| places.iter().map(gap).sum::<f64>().abs() > allowed;
    let off: Vec<_> = members.iter().filter(is_off).flatten().map(name).collect();
    let total = show::count(simulated.iter().flatten().sum());
    let seen = show::count(model.topics.iter().map(|topic| topic.total_backlog()).sum());
    let worst = members.iter().flatten().max_by(|a, b| gap(a).abs().total_cmp(&gap(b).abs()));
    let worst = if members.iter().flatten().count() > 1 { worst } else { None };
    let worst = worst.map_or(String::new(), |place| {
        format!(
            " The partition that is furthest off is {}, by {}.",
            name(place),
            show::count(gap(place).abs())
        )
    });
    let span = show::time(seconds);
    model.agreement = Some(format!(
        "Replayed over the last {span}, lag ends at {total} in the simulation, and at {seen} in the files.{worst}"
    ));
    if !off.is_empty() {
        let text = format!(
            "The scenario does not explain the lag of {}: replayed over the last {span}, the group's lag ends at {total} in the simulation, and at {seen} in the files.",
            listed(&off)
        );
        fail(text, model);
    }
}

fn check_replay(points: Vec<(f64, f64)>, model: &mut Model) {
    if !points.iter().any(|point| point.1 > FETCH) {
        return;
    }
    let Some(run) = run(model, model.duration(), Detail::Full) else {
        return model
            .caveats
            .add("The scenario could not be replayed against the files, so it is unchecked.");
    };
    let fit = ObservedLag::whole(0.into(), points).fit(&run);
    let error = show::percent(fit.error_while_behind);
    model.agreement = Some(format!(
        "While the group is behind, simulated lag is off by {error} of the peak. {}",
        fit.details()
    ));
    if fit.error_while_behind > POOR_FIT {
        let text = format!(
            "The scenario does not explain the recorded lag: simulated lag is off by {error} of the peak. `lagsim fit` may find better values."
        );
        fail(text, model);
    }
}

/// Records that the replay disagrees with the files. The caveat is for a user who asks for a forecast anyway.
fn fail(text: String, model: &mut Model) {
    model.caveats.add(&text);
    // If a guess decides the answer, the user is asked for that value instead. A group that stands still is
    // in trouble whatever the replay shows.
    if !model.needs_the_service && !model.needs_the_rate && !model.stands_still() {
        model.unexplained.get_or_insert(text);
    }
}
