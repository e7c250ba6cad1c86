//! Kubernetes manifests, as YAML or JSON: workloads, ConfigMaps, KEDA's ScaledObjects,
//! and Strimzi's topics and connectors.

use serde_json::Value as Json;

use super::given::Given;
use super::observed::Observed;
use super::settings::files::in_config_map;
use super::tables::topics;
use super::workload::{self, Workload};
use super::yaml::{self, scalar};
use super::{connect, keda};
use crate::error::{Problem, listed};

pub fn recognises(text: &str) -> bool {
    text.contains("ScaledObject") && text.contains("triggers")
        || (text.contains("KafkaTopic") || text.contains("KafkaConnector")) && text.contains("spec")
        || (text.contains("Deployment") || text.contains("StatefulSet"))
            && text.contains("containers")
}

/// Whether a line is the first of a manifest.
pub fn begins_at(line: &str) -> bool {
    line.starts_with("apiVersion:") || line.starts_with("kind:")
}

pub fn read(text: &str, given: &Given, observed: &mut Observed) -> Result<(), Problem> {
    let documents = yaml::documents(text)?;
    let objects = documents
        .iter()
        .flat_map(|one| one["items"].as_array().map_or(std::slice::from_ref(one), Vec::as_slice));
    let (mut scalers, mut workloads, mut connectors) = (Vec::new(), Vec::new(), Vec::new());
    let (mut settings, mut unused) = (Vec::new(), Vec::new());
    let mut has_topics = false;
    for object in objects.filter(|object| object.is_object()) {
        match (object["kind"].as_str(), keda::lag_trigger(object)) {
            (_, Some(trigger)) => scalers.push((object, trigger)),
            (Some("KafkaTopic"), _) => {
                read_topic(object, observed);
                has_topics = true;
            }
            (Some("ConfigMap"), _) => settings.extend(in_config_map(&object["data"])?),
            (Some("Deployment" | "StatefulSet"), _) => {
                workloads.push(Workload::of_manifest(object))
            }
            _ if connect::is_a_connector(object) => connectors.push(object),
            (kind, _) => unused.push(kind.unwrap_or("no kind")),
        }
    }
    if scalers.is_empty()
        && workloads.is_empty()
        && connectors.is_empty()
        && settings.is_empty()
        && !has_topics
    {
        let fix = "give the manifest that runs or scales the consumers";
        return Err(Problem::new(
            "no ScaledObject here scales by a group's lag, and no object runs consumers",
            fix,
        ));
    }
    note_unused(unused, observed);
    let scaler = chosen_scaler(&scalers, given, observed);
    let target = scaler.and_then(|(object, _)| scalar(&object["spec"]["scaleTargetRef"]["name"]));
    settings.extend(workload::read(workloads, target.as_deref(), given, observed));
    settings.extend(connect::settings(&connectors, given, &mut observed.caveats));
    observed.properties.add_file(settings, given, &mut observed.caveats)?;
    scaler.map_or(Ok(()), |(object, trigger)| keda::read(object, trigger, observed))
}

fn note_unused(mut kinds: Vec<&str>, observed: &mut Observed) {
    const SCALERS: [&str; 2] = ["HorizontalPodAutoscaler", "ScaledObject"];
    kinds.sort_unstable();
    kinds.dedup();
    for kind in kinds.extract_if(.., |kind| SCALERS.contains(kind)) {
        observed.caveats.add(format!(
            "A {kind} that does not scale by lag is left out. That autoscaler may undo `kubectl scale`."
        ));
    }
    if !kinds.is_empty() {
        observed.notes.push(format!("lagsim does not use the objects of kind {}.", listed(&kinds)));
    }
}

/// The chosen group's scaler, or else the first. A scaler is a ScaledObject and its lag trigger.
fn chosen_scaler<'a>(
    scalers: &[(&'a Json, &'a Json)],
    given: &Given,
    observed: &mut Observed,
) -> Option<(&'a Json, &'a Json)> {
    let is_chosen =
        |scaler: &&(&Json, &Json)| given.group.is_some() && keda::group_of(scaler.1) == given.group;
    let chosen = scalers.iter().find(is_chosen);
    if scalers.len() > 1 && chosen.is_none() {
        let groups: Vec<_> = scalers.iter().filter_map(|scaler| keda::group_of(scaler.1)).collect();
        observed.caveats.add(format!(
            "The files have autoscalers for several groups: {}. The first is used; --group chooses another.",
            listed(&groups)
        ));
    }
    chosen.or(scalers.first()).copied()
}

fn read_topic(object: &Json, observed: &mut Observed) {
    let spec = &object["spec"];
    let name = scalar(&spec["topicName"])
        .or(scalar(&object["metadata"]["name"]))
        .unwrap_or("topic".to_owned());
    let facts = observed.topics.entry(name.clone()).or_default();
    for key in ["name", "namespace"] {
        scalar(&object["metadata"][key]).iter().for_each(|text| {
            facts.settings.set_text(&format!("strimzi.{key}"), text, "KafkaTopic")
        });
    }
    facts.partitions =
        scalar(&spec["partitions"]).and_then(|count| count.parse().ok()).or(facts.partitions);
    for (key, value) in spec["config"].as_object().into_iter().flatten() {
        topics::configure(&name, key, &scalar(value).unwrap_or_default(), observed);
    }
}
