//! To its end: into the ledger and any shared work, and on to the group's `output`.

use super::forward::forward;
use crate::engine::group::ledger::{End, Finish};
use crate::engine::group::records::OffsetRange;
use crate::engine::group::state::Context;
use crate::units::Time;

/// The most finish times that are gathered before they are recorded.
pub const MOST_AT_ONCE: u64 = 4_096;

/// The records end together, now.
#[inline(always)]
pub fn finish(range: OffsetRange, end: End, now: Time, cx: &mut Context<'_>) {
    if range.len() <= cx.group.rules.grain {
        finish_bundle(range, end, now, cx);
    } else {
        finish_many(range, end, now, cx);
    }
}

fn finish_many(mut range: OffsetRange, end: End, now: Time, cx: &mut Context<'_>) {
    let grain = cx.group.rules.grain;
    if grain > 1 || end != End::Processed {
        while let Some(bundle) = range.take(grain) {
            finish_bundle(bundle, end, now, cx);
        }
    }
    while let Some(part) = range.take(MOST_AT_ONCE) {
        cx.group.finish_times.clear();
        cx.group.finish_times.resize(part.len() as usize, now);
        finish_in_turn(part, cx);
    }
}

/// The records have been processed one job after another, at the group's `finish_times`.
#[inline(always)]
pub fn finish_in_turn(range: OffsetRange, cx: &mut Context<'_>) {
    let group = &mut *cx.group;
    let is_only_counted = group.rules.grain == 1
        && group.rules.shared_work.is_none()
        && group.ledger.cursor(range.slot).open().holds(&range.offsets());
    if !is_only_counted {
        return finish_one_by_one(range, cx);
    }
    group.ledger.finish_each(&range, &group.finish_times, &cx.shared.cluster);
    if let Some(output) = group.rules.output {
        let mut rest = range;
        for index in 0..group.finish_times.len() {
            if let Some(record) = rest.take(1) {
                forward(record, output, cx.group.finish_times[index], cx);
            }
        }
    }
}

fn finish_one_by_one(mut range: OffsetRange, cx: &mut Context<'_>) {
    for index in 0..cx.group.finish_times.len() {
        if let Some(bundle) = range.take(cx.group.rules.bundle) {
            finish_bundle(bundle, End::Processed, cx.group.finish_times[index], cx);
        }
    }
}

/// One record, or under `grain` several that share a latency.
#[inline(always)]
fn finish_bundle(range: OffsetRange, end: End, now: Time, cx: &mut Context<'_>) {
    let (ledger, rules) = (&mut cx.group.ledger, &cx.group.rules);
    let Finish { mut fresh, latency } = ledger.finish(&range, end, now, &cx.shared.cluster);
    let mut work = rules.shared_work.and_then(|main| cx.shared.works[main].as_mut());
    if let Some(work) = &mut work {
        fresh = work.finish(ledger.cursor(range.slot).at(), range.offsets(), end, latency);
    }
    if end != End::Processed {
        return;
    }
    if fresh < range.len() && !rules.idempotent {
        ledger.count_double_effects(range.len() - fresh);
        if let Some(work) = work {
            work.count_double_effects(range.len() - fresh);
        }
    }
    if let Some(output) = rules.output
        && (fresh > 0 || !rules.idempotent)
    {
        forward(range, output, now, cx);
    }
}
