//! A change of an autoscaler's settings, as patches for its ScaledObject.

use serde_json::{Value as Json, json};

use super::Line;
use super::kubectl::{kubectl, namespace, scaled_object};
use crate::scenario::settings::{Autoscale, Group, Named, Policy};
use crate::text::shell_word;
use crate::units::Time;

pub const FILES: [&str; 2] = ["scaledobject-patch.json", "scaledobject-trigger-patch.json"];

/// A merge patch would replace the whole list of triggers, so a trigger takes a JSON patch of its own.
#[derive(Clone, Default)]
pub struct Patch {
    spec: Option<Json>,
    trigger: Option<Json>,
}

impl Patch {
    pub fn between(old: &Autoscale, new: &Autoscale, group: &Group) -> Patch {
        let mut spec = json!({});
        for ((path, old), (_, new)) in in_spec(old).into_iter().zip(in_spec(new)) {
            if old != new {
                *path.split('.').fold(&mut spec, |table, key| &mut table[key]) = new;
            }
        }
        let names = group.kubernetes.clone().unwrap_or_default();
        let kind = names.trigger_type.unwrap_or("kafka".to_owned());
        let trigger = format!("/spec/triggers/{}", names.trigger);
        // KEDA passes over a key that it does not know. So the patch fails unless the trigger is of the type that it is written for.
        let mut operations =
            vec![json!({ "op": "test", "path": format!("{trigger}/type"), "value": kind })];
        let keys = if kind == "prometheus" {
            ["threshold", "activationThreshold"]
        } else {
            ["lagThreshold", "activationLagThreshold"]
        };
        let [old, new] = [old, new].map(|rules| {
            [rules.lag_threshold, rules.activation_lag_threshold]
                .map(|lag| (rules.policy == Policy::Keda).then_some(lag))
        });
        for (key, lag) in keys
            .into_iter()
            .zip(old.into_iter().zip(new))
            .filter_map(|(key, (old, new))| Some((key, new.filter(|_| new != old)?)))
        {
            operations.push(json!({ "op": "add", "path": format!("{trigger}/metadata/{key}"), "value": lag.to_string() }));
        }
        Patch {
            spec: (spec != json!({})).then(|| json!({ "spec": spec })),
            trigger: (operations.len() > 1).then(|| operations.into()),
        }
    }

    pub fn commands(&self, group: &Named<Group>) -> Vec<Line> {
        let command = |(kind, patch): (&str, &Option<Json>)| {
            let patch = shell_word(&patch.as_ref()?.to_string());
            Some(kubectl(
                "patch",
                &scaled_object(group),
                namespace(group),
                &[&format!("--type={kind} -p"), &patch],
            ))
        };
        [("merge", &self.spec), ("json", &self.trigger)].into_iter().filter_map(command).collect()
    }

    /// Names and texts, for `kubectl patch --patch-file`.
    pub fn files(&self) -> Vec<(&'static str, String)> {
        FILES
            .into_iter()
            .zip([&self.spec, &self.trigger])
            .filter_map(|(name, patch)| Some((name, format!("{:#}\n", patch.as_ref()?))))
            .collect()
    }
}

/// Each setting by its path in a ScaledObject's `spec`. In a merge patch, a null takes the key out.
fn in_spec(rules: &Autoscale) -> [(String, Json); 6] {
    let seconds = |time: Time| time.seconds().round() as u64;
    let window = |direction: &str| {
        format!(
            "advanced.horizontalPodAutoscalerConfig.behavior.{direction}.stabilizationWindowSeconds"
        )
    };
    [
        ("minReplicaCount".to_owned(), json!(rules.min)),
        ("maxReplicaCount".to_owned(), json!(rules.max)),
        ("pollingInterval".to_owned(), json!(seconds(rules.polling_interval))),
        ("cooldownPeriod".to_owned(), json!(seconds(rules.cooldown_period))),
        (window("scaleUp"), json!(rules.scale_up_stabilization.map(seconds))),
        (window("scaleDown"), json!(rules.scale_down_stabilization.map(seconds))),
    ]
}
