//! Finishes records: counts them in the ledger and in any shared work, and writes the group's `output`.

use super::forward::{forward, forward_each};
use crate::engine::group::ledger::End;
use crate::engine::group::records::OffsetRange;
use crate::engine::group::state::Context;
use crate::engine::group::work::bundle;
use crate::engine::objectives::Finish;
use crate::units::Time;

/// The most finish times that are gathered before they are recorded.
pub const MOST_AT_ONCE: u64 = 4_096;

/// Finishes one job at `now`: a record, or a bundle whose records were served one after another.
#[inline(always)]
pub fn finish(range: OffsetRange, end: End, now: Time, cx: &mut Context<'_>) {
    finish_as_one(range, end, job_latency(&range, now, cx), now, cx);
}

/// The latency that the records of one job share, if the job ends at `now`.
#[inline(always)]
pub fn job_latency(range: &OffsetRange, now: Time, cx: &Context<'_>) -> Time {
    let middle_at = match range.len() {
        1 => now,
        count => now - cx.spec.job_totals.mean_of(count / 2),
    };
    bundle::latency(range, middle_at, cx)
}

/// Finishes the processed records of a batch, all at `now`.
pub fn finish_together(mut range: OffsetRange, now: Time, cx: &mut Context<'_>) {
    while range.len() > 0 {
        let size = bundle::sharing_a_latency(&range, now, cx);
        let Some(part) = range.take(if size > 1 { size } else { MOST_AT_ONCE }) else { return };
        if size > 1 {
            finish_as_one(part, End::Processed, bundle::latency(&part, now, cx), now, cx);
        } else {
            cx.group.finish_times.clear();
            cx.group.finish_times.resize(part.len() as usize, now);
            finish_each(part, cx);
        }
    }
}

/// Finishes processed records, each at its own time in the group's `finish_times`.
#[inline(always)]
pub fn finish_each(range: OffsetRange, cx: &mut Context<'_>) {
    let cursor = cx.group.ledger.cursor(range.partition);
    let at = cursor.at();
    let work = cx.spec.shared_work.and_then(|main| cx.shared.works[main].as_ref());
    let are_all_fresh = cursor.open().holds(&range.offsets())
        && work.is_none_or(|work| work.first_finished(at, range.offsets()).is_none());
    if !are_all_fresh || cx.is_blurred(range.partition) {
        finish_one_by_one(range, cx);
        return;
    }
    cx.shared.effort += range.len();
    let group = &mut *cx.group;
    group.ledger.finish_each(&range, &group.finish_times, &cx.shared.cluster);
    if let Some(work) = cx.spec.shared_work.and_then(|main| cx.shared.works[main].as_mut()) {
        work.finish_each(at, range.offsets(), &group.finish_times, &cx.shared.cluster);
    }
    if !cx.shared.objectives.is_empty() {
        let log = (&cx.shared.cluster.topics[at.topic], at.partition);
        cx.shared.objectives.record_each(cx.spec.group_id, log, range.from, &group.finish_times);
    }
    for index in 0..cx.spec.output.0.len() {
        forward_each(range, cx.spec.output.0[index], cx);
    }
}

fn finish_one_by_one(mut range: OffsetRange, cx: &mut Context<'_>) {
    for index in 0..cx.group.finish_times.len() {
        if let Some(record) = range.take(1) {
            finish(record, End::Processed, cx.group.finish_times[index], cx);
        }
    }
}

/// Finishes the records at `now`, and gives them all the same `latency`.
#[inline(always)]
pub fn finish_as_one(range: OffsetRange, end: End, latency: Time, now: Time, cx: &mut Context<'_>) {
    cx.shared.effort += 1;
    let ledger = &mut cx.group.ledger;
    let spec = cx.spec;
    let mut fresh = ledger.finish(&range, end, latency, &cx.shared.cluster);
    let mut work = spec.shared_work.and_then(|main| cx.shared.works[main].as_mut());
    if let Some(work) = &mut work {
        fresh = work.finish(ledger.cursor(range.partition).at(), range.offsets(), end, latency);
    }
    if fresh > 0 && !cx.shared.objectives.is_empty() {
        let at = ledger.cursor(range.partition).at();
        let topic = &cx.shared.cluster.topics[at.topic];
        let transit = topic.tag_of(at.partition, range.middle()).transit;
        let sent_at = topic.logs[at.partition].time_of(range.middle()) - transit;
        let finish =
            Finish { group: spec.group_id, end, sent_at, took: latency + transit, count: fresh };
        cx.shared.objectives.record(&finish);
    }
    if end != End::Processed {
        return;
    }
    if fresh < range.len() && !spec.idempotent {
        ledger.count_double_effects(range.len() - fresh);
        if let Some(work) = work {
            work.count_double_effects(range.len() - fresh);
        }
    }
    if fresh > 0 || !spec.idempotent {
        for index in 0..spec.output.0.len() {
            forward(
                range,
                cx.spec.output.0[index],
                now,
                cx.group.is_flowing.then_some(latency),
                cx,
            );
        }
    }
}
