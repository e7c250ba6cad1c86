//! What can go wrong in a group: stuck records, fatal failures and a lack of CPU.

use super::partitions;
use super::table_check::TableCheck;
use crate::scenario::settings::{Group, Retry, Settings};
use crate::units::show;

pub fn check(group: &Group, settings: &Settings, rules: &mut TableCheck<'_, '_>) {
    let stuck: Vec<_> = group.stuck_on.iter().map(|record| record.partition).collect();
    partitions::check("stuck_on", &stuck, (group, None), settings, rules);
    rules.refuse(
        !group.stuck_on.is_empty() && group.helps.is_some(),
        &["stuck_on", "helps"],
        "a helper is stuck on the same records as the group that it helps",
        "move `stuck_on` to the group that this group helps",
    );
    if group.errors.retry == Retry::Crash {
        for key in ["errors.retries", "errors.backoff", "errors.dead_letter"] {
            rules.excludes(
                key,
                "errors.retry",
                "with `crash`, the first failure kills the process",
            );
        }
    }
    rules.refuse(
        rules.has("cpu_limit") && !rules.has("cpu"),
        &["cpu_limit", "cpu"],
        "`cpu_limit` does nothing without `cpu`, the CPU time of one message",
        "add `cpu`: the cores that a pod uses, divided by the messages that the pod processes a second",
    );
    let Some(cpu) = group.cpu else { return };
    let mut fits_in = |service: f64, whose: &str, key: &str| {
        let what = format!(
            "`cpu` is part of {whose} `service`, but {} is more than {}",
            show::time(cpu.seconds()),
            show::time(service)
        );
        rules.refuse(
            cpu.seconds() > service * (1.0 + 1e-9),
            &["cpu", key],
            &what,
            "lower `cpu`, or raise `service`",
        );
    };
    fits_in(group.service.mean_seconds(), "the group's", "service");
    for pod in &group.pod {
        if let Some(service) = &pod.service {
            fits_in(service.mean_seconds(), &format!("pod {}'s", pod.name), "pod");
        }
    }
}
