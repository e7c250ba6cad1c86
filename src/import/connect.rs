//! A Kafka Connect sink, from Strimzi's KafkaConnector or from the JSON of Connect's REST API.

use serde_json::Value as Json;

use super::caveats::Caveats;
use super::given::Given;
use super::settings::files::flat;
use super::settings::properties::Pairs;
use super::yaml::scalar;
use crate::error::listed;

const CLASS: &str = "connector.class";

pub fn recognises(text: &str) -> bool {
    text.contains(CLASS)
}

pub fn is_a_connector(object: &Json) -> bool {
    object["kind"] == "KafkaConnector"
        || [object, &object["config"]].iter().any(|table| table[CLASS].is_string())
}

/// The keys of the chosen group's connector, or else of the first sink, flattened as in a `.properties` file.
pub fn settings(connectors: &[&Json], given: &Given, caveats: &mut Caveats) -> Option<Pairs> {
    let mut all: Vec<_> = connectors.iter().map(|object| keys_of(object)).collect();
    let name_of =
        |pairs: &Pairs| pairs.iter().find(|pair| pair.0 == "name").map(|pair| pair.1.clone());
    let is_chosen = |pairs: &Pairs| {
        given.group.is_some() && name_of(pairs).map(|name| format!("connect-{name}")) == given.group
    };
    all.sort_by_key(|pairs| {
        (!is_chosen(pairs), !pairs.iter().any(|pair| pair.0.starts_with("topics")))
    });
    if all.len() > 1 && !is_chosen(&all[0]) {
        let names: Vec<_> = all.iter().filter_map(name_of).collect();
        caveats.add(format!(
            "The files have several connectors: {}. The first is used; --group connect-NAME chooses another.",
            listed(&names)
        ));
    }
    all.into_iter().next()
}

fn keys_of(object: &Json) -> Pairs {
    let spec = &object["spec"];
    let config =
        [&spec["config"], &object["config"], object].into_iter().find(|table| table.is_object());
    let beside = [
        ("name", &object["name"]),
        ("name", &object["metadata"]["name"]),
        (CLASS, &spec["class"]),
        ("tasks.max", &spec["tasksMax"]),
    ];
    let beside =
        beside.into_iter().filter_map(|(key, value)| Some((key.to_owned(), scalar(value)?)));
    beside.chain(config.into_iter().flat_map(flat)).collect()
}
