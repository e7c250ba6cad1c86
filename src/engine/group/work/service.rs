//! A group's own work on a record, and the faults that it meets.

use rand::RngExt;

use super::draws::{Draws, Speed};
use super::retry;
use super::task::Task;
use crate::engine::group::records::OffsetRange;
use crate::engine::group::state::Context;
use crate::engine::group::tally::{Count, Use};
use crate::engine::random::{self, Stream};
use crate::scenario::settings::Retry;
use crate::scenario::values::Grain;
use crate::units::Time;

#[derive(Clone, Copy)]
pub struct Service {
    pub ends_at: Time,
    pub has_failed: bool,
}

/// The drawn length and outcome of an attempt.
pub struct Draw {
    pub length: Time,
    pub has_failed: bool,
}

/// Begins an attempt on one record, or on a bundle.
#[inline(always)]
pub fn serve(range: &OffsetRange, now: Time, draws: &mut Draws, cx: &mut Context<'_>) -> Service {
    let spec = cx.spec;
    let usual = match range.len() {
        1 => draws.service.take(&spec.service),
        count => draws.service.speed().takes(spec.service_totals.draw(
            &spec.service,
            count,
            &mut draws.stream,
        )),
    };
    let Draw { length, has_failed } =
        draw(range, usual, draws.service.speed(), &mut draws.stream, cx);
    let mut ends_at = now + length;
    cx.group.tally.spend(ends_at - now);
    if has_failed {
        let failed_at = ends_at.max(now + retry::least_cost(range.attempt));
        cx.group.tally.spend(failed_at - ends_at);
        ends_at = failed_at;
    }
    Service { ends_at, has_failed }
}

/// Draws an attempt's outcome. The attempt takes its `usual` time unless the record is a slow one.
#[inline(always)]
pub fn draw(
    range: &OffsetRange,
    usual: Time,
    speed: Speed,
    stream: &mut Stream,
    cx: &Context<'_>,
) -> Draw {
    let errors = &cx.spec.errors;
    // Each record has a fixed number from 0 to 1. The lowest numbers are poison, and the highest are slow.
    let fault = (errors.poison + errors.slow > 0.0).then(|| {
        let at = cx.group.ledger.cursor(range.partition).at();
        cx.shared.cluster.topics[at.topic].fault_of(at.partition, range.from)
    });
    let is_poison = fault.is_some_and(|fault| fault < errors.poison);
    let is_slow = fault.is_some_and(|fault| fault >= 1.0 - errors.slow);
    let length = match &errors.slow_service {
        Some(slow) if is_slow => speed.takes(random::draw(slow, stream)),
        _ => usual,
    };
    let has_failed =
        is_poison || errors.transient > 0.0 && stream.random::<f64>() < errors.transient;
    Draw { length, has_failed }
}

/// How many consecutive records at the start of `range` no group of the same work has finished.
#[inline]
pub fn fresh(range: &OffsetRange, cx: &Context<'_>) -> u64 {
    let cursor = cx.group.ledger.cursor(range.partition);
    let own = cursor.unfinished_at_start_of(range.offsets());
    let work = cx.spec.shared_work.and_then(|main| cx.shared.works[main].as_ref());
    let taken =
        work.and_then(|work| work.first_finished(cursor.at(), range.from..range.from + own));
    taken.map_or(own, |offset| offset - range.from)
}

/// Under `grain = "flow"`, counts all the endless retries of a poison message up to the window's end in one
/// step. Returns the time that those attempts take.
#[cold]
pub fn spin(task: Task, now: Time, cx: &mut Context<'_>) -> Time {
    let errors = &cx.spec.errors;
    let Task::Records(range) = task else { return Time::ZERO };
    let at = cx.group.ledger.cursor(range.partition).at();
    let is_endless = errors.retries == u64::MAX && errors.retry == Retry::InPlace;
    let is_poison =
        || cx.shared.cluster.topics[at.topic].fault_of(at.partition, range.from) < errors.poison;
    if cx.spec.grain != Grain::Flow
        || !is_endless
        || range.attempt < errors.backoff.len() as u64
        || !is_poison()
    {
        return Time::ZERO;
    }
    let attempt = cx.spec.service_totals.mean_of(1).max(retry::least_cost(u64::MAX));
    let backoff = errors.backoff_after(u64::MAX);
    let spins = (cx.shared.window.end - now).0.max(0) / (attempt + backoff).0;
    cx.group.tally.add(Count::Retries, spins as u64);
    cx.group.tally.spend(Time(spins * attempt.0));
    cx.group.tally.spend_on(Use::Backoff, Time(spins * backoff.0));
    Time(spins * (attempt + backoff).0)
}
