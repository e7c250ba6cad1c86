//! One call for each poll, in place of one for each message.

use super::Remedy;
use crate::advise::proposal::Effort;
use crate::advise::situation::Situation;
use crate::scenario::path::Path;
use crate::scenario::settings::Per;
use crate::units::{rounded, show, write};

/// What a row of a batch may cost, as a share of a whole call, where the scenario does not say.
const ROW_COSTS: [f64; 4] = [0.3, 0.1, 0.03, 0.01];
const LEAST_BATCH: u64 = 100;

pub fn offer(group: &Situation<'_>) -> Option<Remedy> {
    let (call, index, share) = *group.calls().iter().find(|call| call.0.per == Per::Message)?;
    let downstream = &group.settings.downstream[index];
    let has_collapsed = group.collapsed_downstream() == Some(index);
    if group.rules.queue.is_some() || share < 0.2 && !has_collapsed {
        return None;
    }
    let batched = |condition: String| {
        let title = format!("have {} call {} once for each poll{condition}", group.name, call.name);
        let proposal = group
            .deploy(Effort::Code, title)
            .set(group.key(&["call", &call.name, "per"]), "batch")
            .note(format!("Send each poll's messages to {} in one call.", call.name));
        let proposal = super::commits::stored_after_the_work(proposal, group);
        if group.rules.max_poll_records >= LEAST_BATCH {
            return proposal;
        }
        super::polls::of_size(proposal, group, LEAST_BATCH)
    };
    if downstream.service_per_row.mean_seconds() > 0.0 {
        return Remedy::growing("batches", group, [batched(String::new())]);
    }
    let at_cost = |share: f64| {
        let row = rounded(share * downstream.service.mean_seconds(), 2);
        batched(format!(", if each message adds at most {} to the call", show::time(row)))
            .set(Path::of(&["downstream", &call.name, "service_per_row"]), write::time(row))
            .note("Measure how much time each message adds to a batched call: the scenario gives no `service_per_row`.")
    };
    Remedy::growing("batches", group, ROW_COSTS.map(at_cost))
}
