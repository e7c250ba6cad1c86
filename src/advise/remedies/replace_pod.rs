//! Replacing the pods that are slow, stuck or stalled.

use super::Remedy;
use crate::advise::commands::kubectl;
use crate::advise::proposal::{Effort, Proposal};
use crate::advise::situation::Situation;
use crate::scenario::change::Change;
use crate::units::show;

pub fn offer(group: &Situation<'_>) -> Option<Remedy> {
    let pods: Vec<_> = group.slow_pods().into_iter().map(|pod| group.rules.pod_name(pod)).collect();
    let faults = pods
        .iter()
        .flat_map(|pod| ["speed", "service", "stalled"].map(|key| group.key(&["pod", pod, key])));
    let at = faults.map(|path| group.time_to_mend(&path)).max()?;
    let remedy =
        Remedy::alternatives("replace-pod", group, [replacing(&pods, group).not_before(at)])?;
    Some(Remedy { comes_first: true, ..remedy })
}

pub fn replacing(pods: &[String], group: &Situation<'_>) -> Proposal {
    let title = format!("replace {}", show::numbered("pod", pods));
    let mut proposal = Proposal::new(Effort::Command, title)
        .for_good("the old process is gone, so save its log or a thread dump first");
    for pod in pods {
        // A deploy that names a pod takes the place of one that is under way, and a crash does not.
        let replace = Change::ReplacePod {
            group: group.name.to_owned(),
            pod: pod.clone(),
            is_killed: pods.len() > 1,
        };
        proposal = proposal.with(replace).line(kubectl::delete_pod(group.rules, pod));
    }
    proposal
}
