//! A KEDA ScaledObject.

use super::observed::Observed;
use super::yaml;
use crate::error::Problem;

/// KEDA's name, lagsim's, and the unit.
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

pub fn recognises(text: &str) -> bool {
    text.contains("ScaledObject") && text.contains("triggers")
}

pub fn read(text: &str, observed: &mut Observed) -> Result<(), Problem> {
    let is_kafka = |(key, value): &&(String, String)| {
        key.starts_with("spec.triggers.") && key.ends_with(".type") && value.ends_with("kafka")
    };
    let documents = yaml::documents(text)?;
    let found = documents
        .iter()
        .find_map(|pairs| Some((pairs, pairs.iter().find(is_kafka)?.0.trim_end_matches("type"))));
    let (pairs, trigger) = found.ok_or_else(|| {
        Problem::new(
            "no ScaledObject here has a Kafka trigger",
            "give the one that scales the consumers",
        )
    })?;
    let get =
        |key: &str| pairs.iter().find(|pair| pair.0 == key).map(|pair| pair.1.trim().to_owned());
    let value = |key: &str, unit: &str| {
        let Some(text) = get(key).map(|text| text.to_lowercase()) else { return Ok(None) };
        if text.parse::<u64>().is_err() && text.parse::<bool>().is_err() {
            return Err(Problem::new(
                format!("`{key}` is not a number or a flag"),
                "fill in its value",
            ));
        }
        Ok(Some(if unit.is_empty() { text } else { format!("\"{text}{unit}\"") }))
    };
    observed.set("autoscale.policy", "\"keda\"", "ScaledObject");
    let mut keys: Vec<_> = SPEC
        .iter()
        .map(|(from, to, unit)| (format!("spec.{from}"), (*to).to_owned(), *unit))
        .collect();
    keys.extend(
        TRIGGER
            .iter()
            .map(|(from, to)| (format!("{trigger}metadata.{from}"), (*to).to_owned(), "")),
    );
    for (from, to) in [("scaleUp", "scale_up"), ("scaleDown", "scale_down")] {
        let block = format!("spec.advanced.horizontalPodAutoscalerConfig.behavior.{from}");
        keys.push((
            format!("{block}.stabilizationWindowSeconds"),
            format!("{to}_stabilization"),
            "s",
        ));
        let mut policies = Vec::new();
        while let Some(kind) = get(&format!("{block}.policies.{}.type", policies.len())) {
            let (key, unit) = if kind == "Percent" { ("share", "%") } else { ("pods", "") };
            let part = |name: &str, unit| {
                value(&format!("{block}.policies.{}.{name}", policies.len()), unit)
                    .map(|value| value.unwrap_or("\"none\"".to_owned()))
            };
            policies.push(format!(
                "{{ {key} = {}, period = {} }}",
                part("value", unit)?,
                part("periodSeconds", "s")?
            ));
        }
        if !policies.is_empty() {
            observed.set(
                &format!("autoscale.{to}_policies"),
                format!("[{}]", policies.join(", ")),
                &format!("{from}.policies"),
            );
        }
        if let Some(choice) = get(&format!("{block}.selectPolicy")) {
            let choice = choice.to_lowercase();
            if !["max", "min", "disabled"].contains(&choice.as_str()) {
                let what = format!("`{block}.selectPolicy` is not one of the HPA's");
                return Err(Problem::new(what, "write Max, Min or Disabled"));
            }
            let key = format!("autoscale.{to}_select_policy");
            observed.set(&key, format!("\"{choice}\""), &format!("{from}.selectPolicy"));
        }
    }
    for (from, to, unit) in keys {
        if let Some(value) = value(&from, unit)? {
            observed.set(
                &format!("autoscale.{to}"),
                value,
                from.rsplit('.').next().unwrap_or_default(),
            );
        }
    }
    observed.group = get(&format!("{trigger}metadata.consumerGroup")).or(observed.group.take());
    observed.topic = get(&format!("{trigger}metadata.topic")).or(observed.topic.take());
    Ok(())
}
