//! Pausing a member whose queue fills, so that it neither runs out of memory nor stops polling.

use super::Remedy;
use crate::advise::proposal::Effort;
use crate::advise::situation::Situation;
use crate::scenario::measure::Measure;
use crate::units::show;

pub fn offer(group: &Situation<'_>) -> Option<Remedy> {
    let queue = group.rules.queue.as_ref()?;
    let is_overrun = queue.memory_limit.or(group.rules.memory_limit).is_some()
        && group.count(Measure::Crashes) > 0.0
        || group.count(Measure::Evictions) > 0.0;
    if !is_overrun {
        return None;
    }
    let pause = |mark: u64| {
        let title = format!(
            "have {} pause its partitions when over {} messages are queued",
            group.name,
            show::count(mark as f64)
        );
        let proposal = group
            .deploy(Effort::Code, title)
            .set(group.key(&["queue", "pause_above"]), mark)
            .set(group.key(&["queue", "resume_below"]), mark / 2)
            .note(format!(
                "Call pause() when more than {mark} messages wait, go on polling, and call resume() below {}.",
                mark / 2
            ));
        // The poll that takes the queue past `mark` must still fit in the queue, or the poll thread blocks.
        let room = mark + group.rules.max_poll_records;
        if queue.capacity >= room {
            return proposal;
        }
        proposal
            .set(group.key(&["queue", "capacity"]), room)
            .note(format!("Raise the queue's capacity to {room} messages."))
    };
    Remedy::alternatives("back-pressure", group, [1_000, 100, 10].map(pause))
}
