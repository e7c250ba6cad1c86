//! The bounds and the temper of a group's autoscaler.

use serde_json::json;

use super::{Remedy, counts};
use crate::advise::commands;
use crate::advise::proposal::{Effort, Proposal};
use crate::advise::situation::Situation;
use crate::scenario::settings::Policy;
use crate::units::{Time, show, write};

/// The HPA takes no longer a window, in seconds.
const LONGEST_WINDOW: f64 = 3_600.0;

pub fn higher_minimum(group: &Situation<'_>) -> Option<Remedy> {
    let autoscale = group.rules.autoscale.as_ref()?;
    let at_least = |pods: u64| {
        let ending = if pods >= autoscale.max { ", which ends its autoscaling" } else { "" };
        let title = format!(
            "keep at least {} of {}{ending}",
            show::counted(pods as f64, "pod"),
            group.name
        );
        let mut proposal =
            Proposal::new(Effort::Command, title).set(group.key(&["autoscale", "min"]), pods);
        let mut spec = json!({ "minReplicaCount": pods });
        if pods > autoscale.max {
            proposal = proposal.set(group.key(&["autoscale", "max"]), pods);
            spec["maxReplicaCount"] = json!(pods);
        }
        // The pods that the run starts with are there before the autoscaler first looks.
        if group.at.is_none() && pods > group.rules.consumers {
            proposal = proposal.set(group.key(&["consumers"]), pods);
        }
        proposal.line(commands::patch_scaled_object(group.rules, &spec))
    };
    let sizes = counts(autoscale.min + 1, group.useful_pods()).map(at_least);
    Some(Remedy { is_obvious: true, ..Remedy::growing("higher-minimum", group, sizes)? })
}

pub fn higher_maximum(group: &Situation<'_>) -> Option<Remedy> {
    let autoscale = group.rules.autoscale.as_ref()?;
    let up_to = |pods: u64| {
        Proposal::new(Effort::Command, format!("let {} scale up to {pods} pods", group.name))
            .set(group.key(&["autoscale", "max"]), pods)
            .line(commands::patch_scaled_object(group.rules, &json!({ "maxReplicaCount": pods })))
    };
    Remedy::growing(
        "higher-maximum",
        group,
        counts(autoscale.max + 1, group.useful_pods()).map(up_to),
    )
}

pub fn lower_threshold(group: &Situation<'_>) -> Option<Remedy> {
    let autoscale = group.rules.autoscale.as_ref().filter(|rules| rules.policy == Policy::Keda)?;
    let for_each = |lag: u64| {
        let title =
            format!("give {} a pod for each {} of lag", group.name, show::count(lag as f64));
        Proposal::new(Effort::Command, title)
            .set(group.key(&["autoscale", "lag_threshold"]), lag)
            .line(commands::edit_scaled_object(group.rules))
            .note(format!(r#"In the Kafka trigger's metadata, write lagThreshold: "{lag}"."#))
    };
    let sizes = [2, 5, 20].map(|divisor| autoscale.lag_threshold / divisor);
    Remedy::alternatives(
        "lower-threshold",
        group,
        sizes.into_iter().filter(|&lag| lag > 0).map(for_each),
    )
}

/// Each alone may need far more than both together: a spike finds too few pods, and then adds them too slowly.
pub fn higher_minimum_and_lower_threshold(group: &Situation<'_>) -> Option<Remedy> {
    let autoscale = group.rules.autoscale.as_ref()?;
    // The middle size, or the only one.
    let threshold = lower_threshold(group)?.sizes.into_iter().take(2).next_back()?;
    let raises = (autoscale.max / 2).saturating_sub(autoscale.min);
    let minimums = higher_minimum(group)?.sizes.into_iter().take(raises as usize);
    let sizes = minimums.map(|minimum| minimum.and(&threshold));
    Remedy::growing("higher-minimum-lower-threshold", group, sizes)
}

pub fn slower_scale_down(group: &Situation<'_>) -> Option<Remedy> {
    let autoscale = group.rules.autoscale.as_ref()?;
    let window = autoscale.scale_down_stabilization.map_or(300.0, Time::seconds);
    let after = |seconds: f64| {
        let title = format!("have {} scale down only after {}", group.name, show::time(seconds));
        Proposal::new(Effort::Command, title)
            .set(group.key(&["autoscale", "scale_down_stabilization"]), write::time(seconds))
            .line(commands::edit_scaled_object(group.rules))
            .note("Under advanced.horizontalPodAutoscalerConfig.behavior.scaleDown:")
            .note(format!("stabilizationWindowSeconds: {seconds}"))
    };
    let sizes =
        [300.0, 900.0, 1_800.0, LONGEST_WINDOW].into_iter().filter(|&seconds| seconds > window);
    Remedy::growing("slower-scale-down", group, sizes.map(after))
}
