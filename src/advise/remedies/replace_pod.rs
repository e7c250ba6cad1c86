//! Replacing the pods that are slow, stuck or stalled.

use super::Remedy;
use crate::advise::commands;
use crate::advise::proposal::{Effort, Proposal};
use crate::advise::situation::Situation;
use crate::scenario::change::Change;

pub fn offer(group: &Situation<'_>) -> Option<Remedy> {
    let pods: Vec<_> = group.slow_pods().into_iter().map(|pod| group.rules.pod_name(pod)).collect();
    let title = match &pods[..] {
        [] => return None,
        [pod] => format!("replace pod {pod}"),
        _ => format!("replace pods {}", pods.join(", ")),
    };
    let mut proposal = Proposal::new(Effort::Command, title);
    let faults = pods
        .iter()
        .flat_map(|pod| ["speed", "service", "stalled"].map(|key| group.key(&["pod", pod, key])));
    let times = faults.map(|path| group.time_to_mend(&path));
    let at = times.max()?;
    for pod in &pods {
        // A deploy that names a pod takes the place of one that is under way, and a crash does not.
        let replace = Change::ReplacePod {
            group: group.name.to_owned(),
            pod: pod.clone(),
            is_killed: pods.len() > 1,
        };
        proposal = proposal
            .with(Change::At(at, replace.into()))
            .line(commands::delete_pod(group.rules, pod));
    }
    let remedy = Remedy::alternatives("replace-pod", group, [proposal])?;
    Some(Remedy { comes_first: true, ..remedy })
}
