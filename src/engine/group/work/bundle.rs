//! How many records a thread takes as one job, and what latency they share.
//!
//! In a window that `grain` approximates, a bundle holds up to `grain` records. In any other window a bundle
//! is too small to affect a result. Either way a bundle is sized to end within its window, so that no gauge
//! or event finds one half done.

use super::service;
use crate::engine::group::records::OffsetRange;
use crate::engine::group::state::Context;
use crate::scenario::values::{Grain, Output};
use crate::units::Time;

/// Outside approximated windows, a bundle is at most this share of its partition's backlog, by count and by
/// time.
const SHARE_OF_BACKLOG: f64 = 0.01;
/// If a later stage or another member waits for a bundle to end, the bundle takes at most this share of a
/// step.
const SHARE_OF_STEP: f64 = 0.05;

/// How many records from the front of `range` a thread takes as one job, if it begins `now`.
#[inline(always)]
pub fn size(range: &OffsetRange, now: Time, cx: &Context<'_>) -> u64 {
    let spec = cx.spec;
    if spec.may_bundle && range.len() > 1 { largest(range, now, cx).max(1) } else { 1 }
}

fn largest(range: &OffsetRange, now: Time, cx: &Context<'_>) -> u64 {
    let mut most = range.len().min(in_time(now, cx));
    if most > 1 {
        most = most.min(unnoticed(range, now, cx));
    }
    if most > 1 && cx.spec.idempotent {
        most = most.min(service::fresh(range, cx));
    }
    most
}

/// The most records that end within the window, and do not keep a later stage or another member waiting long.
fn in_time(now: Time, cx: &Context<'_>) -> u64 {
    let spec = cx.spec;
    let totals = &spec.job_totals;
    let time_left = (cx.shared.window.end - now).times(spec.slowest_speed);
    let mut most = totals.sure_to_fit_in(time_left).min(spec.most_at_a_limit);
    if spec.queue.is_some() {
        // A pool commits only up to its slowest bundle, so bundles shrink towards the window's end.
        most = most.min(totals.fitting_in(time_left) / 2);
    }
    let is_read_at_once = |output: &Output| !cx.shared.cluster.topics[output.topic].is_counted;
    let is_awaited = !spec.in_batches && spec.output.0.iter().any(is_read_at_once);
    if is_awaited || spec.lowest_limit().is_some() {
        most = most.min(totals.fitting_in(spec.step.times(SHARE_OF_STEP * spec.slowest_speed)));
    }
    most
}

/// The largest bundle that `grain` allows.
fn unnoticed(range: &OffsetRange, now: Time, cx: &Context<'_>) -> u64 {
    let spec = cx.spec;
    let sharing = || sharing_a_latency(range, now, cx);
    if cx.is_blurred(range.partition) {
        sharing()
    } else if spec.lowest_limit().is_some() {
        // Members take turns at a limit, so all must bundle alike, or some would get more than their share.
        if cx.group.is_deep && sharing() > 1 { u64::MAX } else { 1 }
    } else if spec.in_batches && spec.is_self_contained && spec.job_totals.is_constant() {
        // The records of a batch finish together, so only the sum of their times can show.
        u64::MAX
    } else {
        sharing()
    }
}

/// How many records from the front of `range` may be given the same latency. At least 1.
pub fn sharing_a_latency(range: &OffsetRange, now: Time, cx: &Context<'_>) -> u64 {
    let spec = cx.spec;
    let most = match spec.grain {
        grain if grain.blurs() && cx.is_blurred(range.partition) => return grain.bundle(),
        Grain::Bundles(_) | Grain::Flow => spec.grain.bundle(),
        // With an `output`, the next stage would get a bundle's records in one lump.
        Grain::Auto if spec.output.0.is_empty() => u64::MAX,
        Grain::Auto | Grain::One => return 1,
    };
    let log = cx.shared.cluster.log(cx.group.ledger.cursor(range.partition).at());
    let age = now - log.time_of(range.from);
    let by_time = spec.job_totals.fitting_in(age.times(SHARE_OF_BACKLOG * spec.slowest_speed));
    let backlog = log.end() - range.from;
    let by_count = (SHARE_OF_BACKLOG * backlog as f64 / spec.threads() as f64) as u64;
    most.min(by_time).min(by_count).max(1)
}

/// The latency of these records, if the middle one is finished at time `at`.
#[inline(always)]
pub fn latency(range: &OffsetRange, at: Time, cx: &Context<'_>) -> Time {
    let log = cx.shared.cluster.log(cx.group.ledger.cursor(range.partition).at());
    let latency = at - log.time_of(range.middle());
    // In an approximated window, a record can be served before it is written.
    if cx.is_blurred(range.partition) { latency.max(cx.spec.least_latency) } else { latency }
}
