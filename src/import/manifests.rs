//! Kubernetes manifests, as YAML or JSON: KEDA's ScaledObjects and Strimzi's topics.

use serde_json::Value as Json;

use super::given::Given;
use super::keda;
use super::observed::Observed;
use super::tables::topics;
use super::yaml::{self, scalar};
use crate::error::{Problem, listed};

pub fn recognises(text: &str) -> bool {
    text.contains("ScaledObject") && text.contains("triggers")
        || text.contains("KafkaTopic") && text.contains("spec")
}

pub fn read(text: &str, given: &Given, observed: &mut Observed) -> Result<(), Problem> {
    let documents = yaml::documents(text)?;
    let objects: Vec<_> = documents
        .iter()
        .flat_map(|one| one["items"].as_array().map_or(std::slice::from_ref(one), Vec::as_slice))
        .collect();
    let topics: Vec<_> = objects.iter().filter(|object| object["kind"] == "KafkaTopic").collect();
    topics.iter().for_each(|topic| read_topic(topic, observed));

    let scalers: Vec<_> =
        objects.iter().filter_map(|&object| Some((object, keda::lag_trigger(object)?))).collect();
    let is_chosen =
        |scaler: &&(&Json, &Json)| given.group.is_some() && keda::group_of(scaler.1) == given.group;
    let Some(&(object, trigger)) = scalers.iter().find(is_chosen).or(scalers.first()) else {
        let problem = Problem::new(
            "no ScaledObject here scales by a group's lag",
            "give the one that scales the consumers",
        );
        return if topics.is_empty() { Err(problem) } else { Ok(()) };
    };
    if scalers.len() > 1 && !scalers.iter().any(|scaler| is_chosen(&scaler)) {
        let groups: Vec<_> = scalers.iter().filter_map(|scaler| keda::group_of(scaler.1)).collect();
        observed.caveats.add(format!(
            "Of the autoscalers of {}, the first is used; --group chooses another.",
            listed(&groups)
        ));
    }
    keda::read(object, trigger, observed)
}

fn read_topic(object: &Json, observed: &mut Observed) {
    let spec = &object["spec"];
    let name = scalar(&spec["topicName"])
        .or(scalar(&object["metadata"]["name"]))
        .unwrap_or("topic".to_owned());
    let facts = observed.topics.entry(name.clone()).or_default();
    facts.partitions =
        scalar(&spec["partitions"]).and_then(|count| count.parse().ok()).or(facts.partitions);
    for (key, value) in spec["config"].as_object().into_iter().flatten() {
        topics::configure(&name, key, &scalar(value).unwrap_or_default(), observed);
    }
}
