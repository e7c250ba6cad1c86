//! More connections to a downstream that callers queue for.

use super::{Remedy, counts};
use crate::advise::proposal::{Effort, Proposal, Risk};
use crate::advise::situation::Situation;
use crate::engine::Spent;
use crate::scenario::path::Path;

pub fn offer(group: &Situation<'_>) -> Option<Remedy> {
    let queues = |call: &(_, _, _)| group.measured.share_of_work(Spent::Connection(call.1)) > 0.02;
    let (call, index, _) = group.calls().into_iter().find(queues)?;
    let now = group.settings.downstream[index].connections;
    let more = |connections: u64| {
        Proposal::new(Effort::Deploy, format!("give {} {connections} connections", call.name))
            .set(Path::of(&["downstream", &call.name, "connections"]), connections)
            .risk(Risk::Downstream)
            .note(format!(
                "Let {} serve {connections} calls at once. Check that its calls do not get slower as a result.",
                call.name
            ))
    };
    Remedy::growing(
        "more-connections",
        group,
        counts(now.saturating_add(1), now.saturating_mul(10)).map(more),
    )
}
