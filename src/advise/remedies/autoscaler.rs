//! Changes to a group's autoscaler: its minimum and maximum, its thresholds and its scale-down window.

use super::{Remedy, counts};
use crate::advise::commands::keda::Patch;
use crate::advise::proposal::{Effort, Proposal};
use crate::advise::situation::Situation;
use crate::engine::Hold;
use crate::scenario::settings::{Autoscale, Policy};
use crate::units::{Time, show, write};

/// The longest stabilization window that the HPA accepts, in seconds.
const LONGEST_WINDOW: f64 = 3_600.0;

pub fn higher_minimum(group: &Situation<'_>) -> Option<Remedy> {
    let old = group.rules.autoscale.as_ref()?;
    let sizes = || counts(old.min + 1, group.useful_pods());
    let raised =
        |pods: u64| changed(group, at_least(pods, old, group), old, with_minimum(pods, old));
    let remedy = Remedy::growing("higher-minimum", group, sizes().map(raised))?;
    let back = |pods: u64| {
        // The patch names both bounds, whichever size was in force.
        let in_force = Autoscale { min: u64::MAX, max: u64::MAX, ..old.clone() };
        let title = format!(
            "set the minimum of {} back to {}",
            group.name,
            show::counted(pods as f64, "pod")
        );
        changed(group, title, &in_force, with_minimum(pods, old))
    };
    Some(Remedy {
        is_obvious: true,
        ..remedy.taken_back_by(group, [old.min].into_iter().chain(sizes()).map(back))
    })
}

pub fn higher_maximum(group: &Situation<'_>) -> Option<Remedy> {
    let old = group.rules.autoscale.as_ref()?;
    let up_to = |max: u64| {
        changed(
            group,
            format!("let {} scale up to {max} pods", group.name),
            old,
            Autoscale { max, ..old.clone() },
        )
    };
    Remedy::growing("higher-maximum", group, counts(old.max + 1, group.useful_pods()).map(up_to))
}

pub fn lower_threshold(group: &Situation<'_>) -> Option<Remedy> {
    let old = group.rules.autoscale.as_ref()?;
    let lowered = |lag_threshold: u64| {
        changed(
            group,
            for_each(lag_threshold, group),
            old,
            Autoscale { lag_threshold, ..old.clone() },
        )
    };
    Remedy::alternatives("lower-threshold", group, lower_thresholds(old).map(lowered))
}

/// Either change alone may have to be far larger than the two together: a spike finds too few pods, and the
/// autoscaler then adds pods too slowly.
pub fn higher_minimum_and_lower_threshold(group: &Situation<'_>) -> Option<Remedy> {
    let old = group.rules.autoscale.as_ref()?;
    // The middle size, or the only one.
    let lag_threshold = lower_thresholds(old).take(2).last()?;
    let both = |pods: u64| {
        let title =
            format!("{}, and {}", at_least(pods, old, group), for_each(lag_threshold, group));
        changed(group, title, old, Autoscale { lag_threshold, ..with_minimum(pods, old) })
    };
    Remedy::growing(
        "higher-minimum-lower-threshold",
        group,
        counts(old.min + 1, group.useful_pods().min(old.max / 2)).map(both),
    )
}

pub fn slower_scale_down(group: &Situation<'_>) -> Option<Remedy> {
    let old = group.rules.autoscale.as_ref()?;
    let window = old.scale_down_stabilization.map_or(300.0, Time::seconds);
    let after = |seconds: f64| {
        let title = format!(
            "raise the scale-down stabilization window of {} to {}",
            group.name,
            show::time(seconds)
        );
        changed(
            group,
            title,
            old,
            Autoscale {
                scale_down_stabilization: Some(Time::from_seconds(seconds)),
                ..old.clone()
            },
        )
    };
    let sizes =
        [300.0, 900.0, 1_800.0, LONGEST_WINDOW].into_iter().filter(|&seconds| seconds > window);
    Remedy::growing("slower-scale-down", group, sizes.map(after))
}

pub fn lower_activation(group: &Situation<'_>) -> Option<Remedy> {
    let old = group
        .rules
        .autoscale
        .as_ref()
        .filter(|old| old.activation_lag_threshold > 0 && group.measured.shows(Hold::NoPods))?;
    let title = format!("lower the activation lag threshold of {} to 0", group.name);
    Remedy::alternatives(
        "lower-activation",
        group,
        [changed(group, title, old, Autoscale { activation_lag_threshold: 0, ..old.clone() })],
    )
}

fn with_minimum(min: u64, old: &Autoscale) -> Autoscale {
    Autoscale { min, max: old.max.max(min), ..old.clone() }
}

fn at_least(pods: u64, old: &Autoscale, group: &Situation<'_>) -> String {
    let ending =
        if pods >= old.max { ", which leaves the autoscaler no room to scale" } else { "" };
    format!("keep at least {} of {}{ending}", show::counted(pods as f64, "pod"), group.name)
}

fn lower_thresholds(old: &Autoscale) -> impl Iterator<Item = u64> {
    [2, 5, 20]
        .map(|divisor| old.lag_threshold / divisor)
        .into_iter()
        .filter(|&lag| lag > 0 && old.policy == Policy::Keda)
}

fn for_each(lag: u64, group: &Situation<'_>) -> String {
    format!(
        "lower the lag threshold of {} to {} messages per pod",
        group.name,
        show::count(lag as f64)
    )
}

/// The settings, the commands and their undo all follow from the difference between the two autoscalers.
fn changed(group: &Situation<'_>, title: String, old: &Autoscale, new: Autoscale) -> Proposal {
    let mut proposal = Proposal::new(Effort::Command, title);
    for (key, before, after) in [
        ("min", old.min, new.min),
        ("max", old.max, new.max),
        ("lag_threshold", old.lag_threshold, new.lag_threshold),
        ("activation_lag_threshold", old.activation_lag_threshold, new.activation_lag_threshold),
    ] {
        if before != after {
            proposal = proposal.set(group.key(&["autoscale", key]), after);
        }
    }
    if let Some(window) =
        new.scale_down_stabilization.filter(|&window| Some(window) != old.scale_down_stabilization)
    {
        proposal = proposal.set(
            group.key(&["autoscale", "scale_down_stabilization"]),
            write::time(window.seconds()),
        );
    }
    // The pods that the run starts with are there before the autoscaler first looks.
    if group.at.is_none() && new.min > old.min.max(group.rules.consumers) {
        proposal = proposal.set(group.key(&["consumers"]), new.min);
    }
    let [patch, undo] =
        [(old, &new), (&new, old)].map(|(from, to)| Patch::between(from, to, group.rules));
    proposal = proposal.lines(patch.commands(group.rules)).undone_by(undo.commands(group.rules));
    proposal.patch = Some(patch);
    proposal
}
