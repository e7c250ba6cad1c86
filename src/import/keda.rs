//! A KEDA ScaledObject.

use serde_json::Value as Json;

use super::known::Known;
use super::observed::Observed;
use super::yaml::scalar;
use crate::error::Problem;

/// KEDA's name for a setting, lagsim's name, and the unit.
const SPEC: [(&str, &str, &str); 5] = [
    ("idleReplicaCount", "idle_replica_count", ""),
    ("minReplicaCount", "min", ""),
    ("maxReplicaCount", "max", ""),
    ("pollingInterval", "polling_interval", "s"),
    ("cooldownPeriod", "cooldown_period", "s"),
];
const TRIGGER: [(&str, &str); 6] = [
    ("lagThreshold", "lag_threshold"),
    ("activationLagThreshold", "activation_lag_threshold"),
    ("allowIdleConsumers", "allow_idle_consumers"),
    ("excludePersistentLag", "exclude_persistent_lag"),
    ("limitToPartitionsWithLag", "limit_to_partitions_with_lag"),
    ("ensureEvenDistributionOfPartitions", "ensure_even_distribution_of_partitions"),
];

/// The trigger that scales by a group's lag: Kafka's own, or a Prometheus query of lag.
pub fn lag_trigger(object: &Json) -> Option<&Json> {
    let triggers = object["spec"]["triggers"].as_array()?;
    let is_kafka =
        |trigger: &&Json| trigger["type"].as_str().is_some_and(|kind| kind.ends_with("kafka"));
    let is_of_lag = |trigger: &&Json| {
        let query = trigger["metadata"]["query"].as_str().unwrap_or("").to_lowercase();
        trigger["type"] == "prometheus" && query.contains("lag") && !query.contains("seconds")
    };
    triggers.iter().find(is_kafka).or(triggers.iter().find(is_of_lag))
}

pub fn group_of(trigger: &Json) -> Option<String> {
    let metadata = &trigger["metadata"];
    let in_query = || {
        let query = metadata["query"].as_str()?;
        let (_, rest) =
            ["group=\"", "group_id=\""].iter().find_map(|label| query.split_once(label))?;
        Some(rest.split('"').next()?.to_owned())
    };
    scalar(&metadata["consumerGroup"]).or_else(in_query)
}

pub fn read(object: &Json, trigger: &Json, observed: &mut Observed) -> Result<(), Problem> {
    let spec = &object["spec"];
    let metadata = &trigger["metadata"];
    observed.scaled_group = group_of(trigger);
    observed.group = group_of(trigger).or(observed.group.take());
    observed.topic = scalar(&metadata["topic"]).or(observed.topic.take());
    read_names(object, observed);
    let mut triggers = spec["triggers"].as_array().into_iter().flatten();
    if let Some(nth @ 1..) = triggers.position(|other| std::ptr::eq(other, trigger)) {
        observed.settings.set("kubernetes.trigger", nth, "");
    }
    if let Some(kind) = scalar(&trigger["type"]).filter(|kind| kind != "kafka") {
        observed.settings.set_text("kubernetes.trigger_type", &kind, "");
    }
    if read_pause(object, observed) {
        return Ok(());
    }
    observed.settings.set("autoscale.policy", "\"keda\"", "ScaledObject");
    for (name, key, unit) in SPEC {
        copy(spec, name, (key, unit), observed)?;
    }
    for (name, key) in TRIGGER {
        copy(metadata, name, (key, ""), observed)?;
    }
    if trigger["type"] == "prometheus" {
        copy(metadata, "threshold", ("lag_threshold", ""), observed)?;
        copy(metadata, "activationThreshold", ("activation_lag_threshold", ""), observed)?;
        observed.settings.set(
            "autoscale.allow_idle_consumers",
            true,
            "a Prometheus trigger does not cap pods at the number of partitions",
        );
        observed.caveats.add(
            "The autoscaler's Prometheus query is assumed to give the group's total lag, with no delay.",
        );
    }
    let behavior = &spec["advanced"]["horizontalPodAutoscalerConfig"]["behavior"];
    for (name, key) in [("scaleUp", "scale_up"), ("scaleDown", "scale_down")] {
        read_behavior(&behavior[name], key, observed)?;
    }
    if trigger["metricType"] == "Value" {
        observed.settings.set_text("autoscale.metric_type", "value", "metricType");
    }
    for (name, key) in [("paused-scale-out", "scale_up"), ("paused-scale-in", "scale_down")] {
        if annotation(object, name).is_some() {
            observed.settings.set_text(&format!("autoscale.{key}_select_policy"), "disabled", name);
        }
    }
    note_what_is_left_out(object, trigger, observed);
    Ok(())
}

fn read_names(object: &Json, observed: &mut Observed) {
    let target = &object["spec"]["scaleTargetRef"];
    let kind = scalar(&target["kind"]).unwrap_or("Deployment".to_owned()).to_lowercase();
    for (key, name) in [
        ("workload", scalar(&target["name"]).map(|name| format!("{kind}/{name}"))),
        ("scaled_object", scalar(&object["metadata"]["name"])),
        ("namespace", scalar(&object["metadata"]["namespace"])),
    ] {
        name.iter()
            .for_each(|name| observed.settings.set_text(&format!("kubernetes.{key}"), name, ""));
    }
}

/// One of KEDA's annotations, unless it is absent or false.
fn annotation(object: &Json, name: &str) -> Option<String> {
    let value = scalar(&object["metadata"]["annotations"][format!("autoscaling.keda.sh/{name}")]);
    value.filter(|value| !value.eq_ignore_ascii_case("false"))
}

/// Returns whether the autoscaler is paused.
/// A paused autoscaler leaves the pods as they are, or fixes their number.
fn read_pause(object: &Json, observed: &mut Observed) -> bool {
    let held = annotation(object, "paused-replicas").and_then(|count| count.parse().ok());
    if let Some(pods) = held {
        observed.pods = Some(Known::read(pods, "paused-replicas"));
        observed.settings.set("kubernetes.paused_replicas", true, "");
        observed.caveats.add(format!(
            "The annotation autoscaling.keda.sh/paused-replicas holds the group at {pods}, so no autoscaler is simulated."
        ));
    } else if annotation(object, "paused").is_some() {
        observed.caveats.add(
            "The annotation autoscaling.keda.sh/paused stops the autoscaler, so none is simulated.",
        );
    } else {
        return false;
    }
    true
}

fn read_behavior(rules: &Json, direction: &str, observed: &mut Observed) -> Result<(), Problem> {
    copy(
        rules,
        "stabilizationWindowSeconds",
        (&format!("{direction}_stabilization"), "s"),
        observed,
    )?;
    let mut policies = Vec::new();
    for policy in rules["policies"].as_array().into_iter().flatten() {
        let (key, unit) = if policy["type"] == "Percent" { ("share", "%") } else { ("pods", "") };
        let part = |name, unit| Ok(value(policy, name, unit)?.unwrap_or("\"none\"".to_owned()));
        policies.push(format!(
            "{{ {key} = {}, period = {} }}",
            part("value", unit)?,
            part("periodSeconds", "s")?
        ));
    }
    if !policies.is_empty() {
        let key = format!("autoscale.{direction}_policies");
        observed.settings.set(&key, format!("[{}]", policies.join(", ")), "policies");
    }
    if let Some(choice) = scalar(&rules["selectPolicy"]).map(|choice| choice.to_lowercase()) {
        if !["max", "min", "disabled"].contains(&choice.as_str()) {
            return Err(Problem::new(
                "`selectPolicy` has a value that the HPA does not accept",
                "write Max, Min or Disabled",
            ));
        }
        let key = format!("autoscale.{direction}_select_policy");
        observed.settings.set(&key, format!("\"{choice}\""), "selectPolicy");
    }
    Ok(())
}

fn note_what_is_left_out(object: &Json, used: &Json, observed: &mut Observed) {
    let spec = &object["spec"];
    let others = spec["triggers"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|other| !std::ptr::eq(*other, used));
    for kind in others.filter_map(|trigger| scalar(&trigger["type"])) {
        observed.caveats.add(format!(
            "The autoscaler's {kind} trigger is left out, so there may be more pods than simulated."
        ));
    }
    for (is_there, caveat) in [
        (
            !spec["fallback"].is_null(),
            "The autoscaler's fallback is left out, since a simulated trigger never fails.",
        ),
        (
            !spec["advanced"]["scalingModifiers"].is_null(),
            "The autoscaler's scalingModifiers are left out.",
        ),
        (
            !used["metadata"]["partitionLimitation"].is_null(),
            "The trigger's partitionLimitation is left out, so the simulated autoscaler sees the lag of all partitions.",
        ),
    ] {
        if is_there {
            observed.caveats.add(caveat);
        }
    }
}

fn copy(
    table: &Json,
    name: &str,
    (key, unit): (&str, &str),
    observed: &mut Observed,
) -> Result<(), Problem> {
    if let Some(value) = value(table, name, unit)? {
        observed.settings.set(&format!("autoscale.{key}"), value, name);
    }
    Ok(())
}

/// The value of the key `name` as TOML text, with its `unit`.
fn value(table: &Json, name: &str, unit: &str) -> Result<Option<String>, Problem> {
    let Some(text) = scalar(&table[name]).map(|text| text.to_lowercase()) else { return Ok(None) };
    if text.parse::<u64>().is_err() && text.parse::<bool>().is_err() {
        return Err(Problem::new(
            format!("`{name}` is not a whole number, or true or false"),
            "fill in its value",
        ));
    }
    Ok(Some(if unit.is_empty() { text } else { format!("\"{text}{unit}\"") }))
}
