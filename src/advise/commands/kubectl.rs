//! Commands for a group's pods.

use super::{Line, command, joined};
use crate::scenario::settings::{Framework, Group, Named};
use crate::text::shell_word;

const PAUSED_REPLICAS: &str = "autoscaling.keda.sh/paused-replicas";

/// `kubectl VERB TARGET` in a namespace, with the `rest` after it.
pub(super) fn kubectl(verb: &str, target: &str, namespace: Option<&String>, rest: &[&str]) -> Line {
    let namespace = namespace.map(|name| joined("--namespace=", name));
    let verb = format!("kubectl {verb}");
    let start = [verb.as_str(), target].into_iter().chain(namespace.as_deref());
    command(&start.chain(rest.iter().copied()).collect::<Vec<_>>())
}

pub(super) fn namespace(group: &Group) -> Option<&String> {
    group.kubernetes.as_ref()?.namespace.as_ref()
}

fn workload(group: &Named<Group>) -> String {
    match group.kubernetes.as_ref().and_then(|names| names.workload.as_deref()) {
        Some(workload) if workload.contains('/') && !workload.starts_with('-') => {
            shell_word(workload)
        }
        name => joined("deployment/", name.unwrap_or(&group.name)),
    }
}

pub(super) fn scaled_object(group: &Named<Group>) -> String {
    let name = group.kubernetes.as_ref().and_then(|names| names.scaled_object.as_ref());
    joined("scaledobject/", name.unwrap_or(&group.name))
}

/// Holds the group at `pods` pods. KEDA would undo `kubectl scale`, so an autoscaled group gets an
/// annotation. Kafka Connect is scaled by its number of tasks.
pub fn scale(group: &Named<Group>, pods: u64) -> Line {
    let is_held = group.kubernetes.as_ref().is_some_and(|names| names.paused_replicas);
    match (group.framework, pods) {
        (Some(Framework::Connect), 0) => {
            Line::note("Stop the connector, with PUT /connectors/NAME/stop.")
        }
        (Some(Framework::Connect), _) => {
            Line::note(format!("Run the connector with tasks.max={}.", pods * group.concurrency))
        }
        _ if is_held || group.autoscale.is_some() => kubectl(
            "annotate",
            &scaled_object(group),
            namespace(group),
            &[&format!("{PAUSED_REPLICAS}={pods}"), "--overwrite"],
        ),
        _ => kubectl("scale", &workload(group), namespace(group), &[&format!("--replicas={pods}")]),
    }
}

/// Starts a group that [`scale`] has stopped.
pub fn start_again(group: &Named<Group>) -> Line {
    match group.autoscale {
        Some(_) => kubectl(
            "annotate",
            &scaled_object(group),
            namespace(group),
            &[&format!("{PAUSED_REPLICAS}-")],
        ),
        None => scale(group, group.consumers),
    }
}

pub fn delete_pod(group: &Group, pod: &str) -> Line {
    // Kafka knows a pod only by its address, so an imported pod has that address for its name.
    if pod.parse::<std::net::IpAddr>().is_ok() {
        return kubectl(
            "delete pod",
            &joined("--field-selector=status.podIP=", pod),
            namespace(group),
            &[],
        );
    }
    kubectl("delete", &joined("pod/", pod), namespace(group), &[])
}

pub fn set_cpu_limit(group: &Named<Group>, cores: f64) -> Line {
    let limit = format!("--limits=cpu={}m", (cores * 1e3).round());
    kubectl("set resources", &workload(group), namespace(group), &[&limit])
}
