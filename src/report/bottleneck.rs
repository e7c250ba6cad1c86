//! How busy each stage of the pipeline is, and which of them holds the rest up.

use super::finished::FinishedRun;
use super::measured::Measured;
use crate::engine::{Spent, ThreadTime};
use crate::scenario::ids::DownstreamId;
use crate::scenario::measure::Owner;

/// The run is cut into this many equal parts. A stage's peak utilisation is that of its busiest part.
pub const PARTS: u32 = 50;
/// A downstream is the bottleneck if a group's threads spend this share of their busy time waiting for its
/// connections.
const WAITS_MUCH: f64 = 0.2;

/// The group that falls furthest behind, or the downstream that it waits for. None if all keep up.
pub fn bottleneck(run: &FinishedRun) -> Option<Owner> {
    let behind = run.main_groups().into_iter().filter(|&group| !run.keeps_up(group));
    // Compare the age of the oldest message and not the lag, since a later stage can get several messages for
    // each message of an earlier stage.
    let group =
        behind.rev().max_by_key(|&group| run.episodes(group).worst().map(|worst| worst.oldest))?;
    let waits_for = |(what, share): (Spent, f64)| match what {
        Spent::Connection(downstream) if share >= WAITS_MUCH => Some(downstream.into()),
        _ => None,
    };
    Some(Measured::of(run, group).work().into_iter().find_map(waits_for).unwrap_or(group.into()))
}

/// The utilisation of a group's threads or a downstream's connections, in its busiest part of the run.
pub fn peak_utilisation(run: &FinishedRun, stage: Owner) -> Option<f64> {
    let length = run.settings().duration.seconds() / f64::from(PARTS);
    let in_part = |part: u32| {
        let from = f64::from(part) * length;
        let groups = run.outcome.groups.iter();
        let mut threads = groups.map(|group| group.profile.between(from, from + length).1);
        match stage {
            Owner::Group(group) => of_threads(&threads.nth(group.into())?),
            Owner::Downstream(downstream) => of_connections(threads, downstream, run),
            _ => None,
        }
    };
    (0..PARTS).filter_map(in_part).reduce(f64::max).map(|share| share.min(1.0))
}

fn of_threads(threads: &ThreadTime) -> Option<f64> {
    let working =
        threads.spent.iter().filter(|part| !matches!(part.0, Spent::GroupLimit | Spent::PodLimit));
    (threads.available > 0.0).then(|| working.map(|part| part.1).sum::<f64>() / threads.available)
}

/// The share of a downstream's connections in use. None if they are unlimited, or an event changes their
/// number.
fn of_connections(
    callers: impl Iterator<Item = ThreadTime>,
    index: DownstreamId,
    run: &FinishedRun,
) -> Option<f64> {
    let connections = run.settings().downstream[index].connections;
    let is_fixed =
        run.scenario.phases.iter().all(|phase| phase.downstream[index].connections == connections);
    let busy = callers
        .map(|threads| threads.on(Spent::Call(index)) / threads.seconds.max(f64::MIN_POSITIVE));
    (is_fixed && connections < u64::MAX).then(|| busy.sum::<f64>() / connections as f64)
}
