//! What runs a group's pods: a Deployment, a StatefulSet, a Helm chart's values or a Compose service.

use serde_json::Value as Json;

use super::given::Given;
use super::known::Known;
use super::observed::Observed;
use super::settings::frameworks::is_a_consumer_key;
use super::settings::properties::Pairs;
use super::yaml::scalar;
use crate::error::listed;
use crate::units::{self, Unit, write};

/// The keys under which manifests and charts keep environment variables.
pub const ENV: [&str; 6] =
    ["env", "environment", "extraEnv", "extraEnvs", "extraEnvVars", "envVars"];

#[derive(Default)]
pub struct Workload {
    name: String,
    /// `deployment` or `statefulset`. None for a chart or a Compose service, whose objects have other names.
    kind: Option<String>,
    namespace: Option<String>,
    replicas: Option<u64>,
    grace: Option<f64>,
    /// The container's `resources.limits`.
    limits: Json,
    env: Pairs,
}

impl Workload {
    /// Of several containers, the one with the most consumer settings is taken for the consumer.
    pub fn of_manifest(object: &Json) -> Workload {
        let pod = &object["spec"]["template"]["spec"];
        let containers = pod["containers"].as_array().into_iter().flatten();
        let container = containers.rev().max_by_key(|container| consumer_keys(&env_of(container)));
        Workload {
            name: scalar(&object["metadata"]["name"]).unwrap_or_default(),
            kind: scalar(&object["kind"]).map(|kind| kind.to_lowercase()),
            namespace: scalar(&object["metadata"]["namespace"]),
            replicas: object["spec"]["replicas"].as_u64(),
            grace: pod["terminationGracePeriodSeconds"].as_f64(),
            limits: container
                .map_or(Json::Null, |container| container["resources"]["limits"].clone()),
            env: container.map(env_of).unwrap_or_default(),
        }
    }

    /// Each table that has environment variables, at any depth of a values file or a Compose file.
    pub fn all_in(document: &Json) -> Vec<Workload> {
        let mut found = Vec::new();
        search("values", document, &Workload::default(), &mut found);
        found
    }
}

/// Collects the workloads in `table` and below it. A table inherits the replicas and the limits of the table
/// `around` it, unless it has its own.
fn search(name: &str, table: &Json, around: &Workload, found: &mut Vec<Workload>) {
    let counts = [&table["replicas"], &table["replicaCount"], &table["deploy"]["replicas"]];
    let limits =
        [&table["resources"]["limits"], &table["deploy"]["resources"]["limits"], &around.limits];
    let own = Workload {
        name: name.to_owned(),
        replicas: counts
            .into_iter()
            .find_map(|count| scalar(count)?.parse().ok())
            .or(around.replicas),
        limits: limits.into_iter().find(|limits| limits.is_object()).cloned().unwrap_or_default(),
        env: env_of(table),
        ..Workload::default()
    };
    for (key, inner) in
        table.as_object().into_iter().flatten().filter(|entry| !ENV.contains(&entry.0.as_str()))
    {
        let tables = inner.as_array().map_or(std::slice::from_ref(inner), Vec::as_slice);
        tables
            .iter()
            .filter(|inner| inner.is_object())
            .for_each(|inner| search(key, inner, &own, found));
    }
    if !own.env.is_empty() {
        found.push(own);
    }
}

/// Variables are a table, or a list of `NAME=VALUE` or of tables with a `name` and a `value`.
fn env_of(table: &Json) -> Pairs {
    let value_of = |value: &Json| scalar(value).or(scalar(&value["value"]));
    let of_item = |item: &Json| match item.as_str() {
        Some(text) => text.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())),
        None => scalar(&item["name"]).zip(value_of(item)),
    };
    let variables = |env: &Json| -> Pairs {
        match env {
            Json::Array(items) => items.iter().filter_map(of_item).collect(),
            Json::Object(entries) => entries
                .iter()
                .filter_map(|(name, value)| Some((name.clone(), value_of(value)?)))
                .collect(),
            _ => Vec::new(),
        }
    };
    ENV.iter().flat_map(|&key| variables(&table[key])).collect()
}

fn consumer_keys(env: &Pairs) -> usize {
    env.iter().filter(|pair| is_a_consumer_key(&pair.0)).count()
}

/// Reads the workload that most likely runs the consumers, and returns its environment variables. `target` is
/// the name of the workload that KEDA scales.
pub fn read(
    mut workloads: Vec<Workload>,
    target: Option<&str>,
    given: &Given,
    observed: &mut Observed,
) -> Option<Pairs> {
    let likelihood = |workload: &Workload| {
        let is_the_group = |name: &String| given.group.as_ref() == Some(name);
        let names_the_group =
            is_the_group(&workload.name) || workload.env.iter().any(|pair| is_the_group(&pair.1));
        (target == Some(&workload.name), names_the_group, consumer_keys(&workload.env) > 0)
    };
    workloads.sort_by_key(|workload| std::cmp::Reverse(likelihood(workload)));
    let rivals = workloads.chunk_by(|a, b| likelihood(a) == likelihood(b)).next()?;
    if rivals.len() > 1 {
        let names: Vec<_> = rivals.iter().map(|workload| &workload.name).collect();
        observed.caveats.add(format!(
            "The files have several workloads: {}. The first is assumed to run the consumers. If another workload runs them, give only that workload.",
            listed(&names)
        ));
    }
    let workload = workloads.swap_remove(0);
    workload.add_to(observed);
    Some(workload.env)
}

impl Workload {
    fn add_to(&self, observed: &mut Observed) {
        let settings = &mut observed.settings;
        if let Some(kind) = self.kind.as_ref().filter(|_| !self.name.is_empty()) {
            settings.set_text("kubernetes.workload", &format!("{kind}/{}", self.name), "");
        }
        if let Some(namespace) = &self.namespace {
            settings.set_text("kubernetes.namespace", namespace, "");
        }
        if let Some(seconds) = self.grace {
            settings.set_text(
                "termination_grace",
                &write::time(seconds.max(1.0)),
                "terminationGracePeriodSeconds",
            );
        }
        if let Some(bytes) = scalar(&self.limits["memory"]).as_deref().and_then(bytes_in) {
            settings.set_text("memory_limit", &write::size(bytes), "all of the pod's memory");
        }
        let cores = scalar(&self.limits["cpu"]).or(scalar(&self.limits["cpus"]));
        observed.cpu_limit =
            cores.and_then(|cores| units::parse(&cores, Unit::Cores).ok()).or(observed.cpu_limit);
        observed.pods =
            self.replicas.map(|count| Known::read(count, "replicas")).or(observed.pods.take());
    }
}

/// Kubernetes writes `512Mi` or `1G`, and Compose `512m`.
fn bytes_in(text: &str) -> Option<f64> {
    let text = text.to_uppercase().replace('I', "i");
    let unit = if text.ends_with('B') { "" } else { "B" };
    units::parse(&format!("{text}{unit}"), Unit::Size).ok().filter(|&bytes| bytes >= 1.0)
}
