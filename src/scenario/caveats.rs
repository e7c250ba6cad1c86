//! What a reader should know about a valid scenario before trusting its figures.

use super::assignor::Protocol;
use super::ids::GroupId;
use super::path::Path;
use super::settings::{Acks, Client, Failure, Group, OnOutage, Policy, Settings};
use super::tree::{Node, Origin};
use super::values::Moment;
use crate::error::listed;
use crate::secrets;
use crate::units::show;

/// A scenario, as the user wrote it and as it was read.
pub struct Written<'a> {
    pub assumed: Vec<Path>,
    pub tree: &'a Node,
    pub settings: &'a Settings,
    pub phases: &'a [Settings],
}

impl Written<'_> {
    pub fn caveats(&self) -> Vec<String> {
        let settings = self.settings;
        let mut caveats: Vec<_> =
            settings.caveats.iter().map(|text| secrets::hidden(text)).collect();
        if settings.grain == super::values::Grain::Flow {
            caveats.push("Messages move as a flow, because `grain` is `flow`. The run shows backlogs, but not the short waits and small lags of a group that keeps up.".to_owned());
        } else if settings.grain.blurs() {
            let grain = settings.grain.bundle();
            let bundle = |index: GroupId| {
                let group = &settings.group[index];
                grain.min(group.max_poll_records) as f64 * group.service.mean_seconds()
            };
            let blur = settings.group.keys().map(bundle).fold(settings.step.seconds(), f64::max);
            let grain = show::count(grain as f64);
            let blur = show::time(blur);
            caveats.push(format!("Messages move in bundles of up to {grain}, too coarse to show latencies below about {blur}, or the lag that goes with them."));
        }
        if settings.has_coarse_step() {
            caveats.push(format!(
                "Gauges are read only every {}, so the peaks of lag and other gauges can miss a whole backlog. Shorten `step`.",
                show::time(settings.step.seconds())
            ));
        }
        let is_late =
            |at: &[Moment]| !at.is_empty() && at.iter().all(|at| at.delay >= settings.duration);
        let late: Vec<_> = settings
            .event
            .iter()
            .filter(|event| is_late(&event.at))
            .map(|event| &event.name)
            .collect();
        if !late.is_empty() {
            caveats.push(format!(
                "These events never fire, because the run ends first: {}.",
                listed(&late)
            ));
        }
        let unsafe_writers: Vec<_> = settings
            .producer
            .iter()
            .filter(|producer| producer.acks == Acks::Leader && settings.fails_brokers())
            .map(|producer| &producer.name)
            .collect();
        if !unsafe_writers.is_empty() {
            caveats.push(format!(
                "Without `acks = \"all\"`, a broker that fails can lose the last writes of {}. lagsim does not count that loss.",
                listed(&unsafe_writers)
            ));
        }
        if settings
            .event
            .iter()
            .filter_map(|event| event.fail.as_ref())
            .any(|fail| fail.how == Failure::Hang)
        {
            caveats.push("A broker that hangs can cost more than is simulated. A real client may send its next request to the hung broker too, and wait for another request timeout.".to_owned());
        }
        let idle = self.idle_settings();
        if !idle.is_empty() {
            caveats.push(format!("These settings do nothing: {}.", idle.join(", ")));
        }
        let assumed: Vec<_> = self.assumed.iter().map(Path::to_string).collect();
        if !assumed.is_empty() {
            caveats.push(format!(
                "This verdict rests on assumed values: {}. Measure them, and run the scenario again.",
                listed(&assumed)
            ));
        }
        caveats
    }

    /// The settings that are given but have no effect, because a setting that they depend on is missing.
    fn idle_settings(&self) -> Vec<String> {
        // A scenario with mistakes can lack an event's phase, and that event might give a setting its effect.
        if self.phases.len()
            < self.settings.event.iter().filter(|event| event.changes_settings()).count()
        {
            return Vec::new();
        }
        let ever = |holds: &dyn Fn(&Settings) -> bool| {
            self.phases.iter().chain([self.settings]).any(holds)
        };
        let mut found = Vec::new();
        let mut needs = |path: &[&str], other: &str, is_there: bool| {
            let path = Path::of(path);
            let is_given = |node: &Node| node.origin != Origin::Default && !node.is_word("none");
            if !is_there && self.tree.at(&path.0).is_some_and(is_given) {
                found.push(format!("`{path}` without `{other}`"));
            }
        };
        needs(
            &["broker", "restart_after"],
            "memory_limit",
            ever(&|all| all.broker.memory_limit.is_some()),
        );
        needs(&["currency"], "price", self.settings.has_prices());
        let is_classic = |group: &Group| {
            group.client.is_consumer_group() && group.assignor.protocol() != Protocol::Incremental
        };
        let has_classic = self.settings.group.iter().any(|group| is_classic(group));
        needs(&["broker", "initial_rebalance_delay"], "assignor = \"range\"", has_classic);
        for (index, producer) in self.settings.producer.iter_enumerated() {
            needs(
                &["producer", &producer.name, "priority"],
                "limit",
                ever(&|all| all.topic[producer.topic].limit.is_some()),
            );
            let shows_keys = self.settings.is_read_by_key(producer.topic)
                && self.settings.topic[producer.topic].total_backlog() > 0;
            let order = "queue.order = \"key\"` and `backlog";
            needs(&["producer", &producer.name, "backlog_keys"], order, shows_keys);
            for key in ["buffer_memory", "delivery_timeout"] {
                needs(
                    &["producer", &producer.name, key],
                    "on_outage = \"buffer\"",
                    ever(&|all| {
                        all.producer[index].on_outage == OnOutage::Buffer || all.fails_brokers()
                    }),
                );
            }
        }
        for (index, group) in self.settings.group.iter_enumerated() {
            let pauses = ever(&|all| {
                all.group[index].queue.as_ref().is_some_and(|queue| queue.pause_above.is_some())
            });
            needs(&["group", &group.name, "queue", "resume_below"], "pause_above", pauses);
            needs(
                &["group", &group.name, "session_timeout"],
                "client = \"kafka\"",
                group.client != Client::RocketMq,
            );
            needs(
                &["group", &group.name, "cpu"],
                "cpu_limit",
                ever(&|all| all.group[index].cpu_limit.is_some()),
            );
            let has_keda = |all: &Settings| {
                all.group[index]
                    .autoscale
                    .as_ref()
                    .is_some_and(|rules| rules.policy == Policy::Keda)
            };
            needs(
                &["group", &group.name, "autoscale", "metric_type"],
                "policy = \"keda\"",
                ever(&has_keda),
            );
            let holds = |all: &Settings| all.group[index].fetch_min_bytes > 1.0;
            needs(&["group", &group.name, "fetch_max_wait"], "fetch_min_bytes", ever(&holds));
            let blocks = |all: &Settings| {
                let group = &all.group[index];
                group.blocking_commit() == group.commit_time
            };
            needs(&["group", &group.name, "commit_time"], "commit = \"batch\"", ever(&blocks));
            needs(
                &["group", &group.name, "duplicate_service"],
                "idempotent",
                ever(&|all| all.group[index].idempotent),
            );
            needs(
                &["group", &group.name, "errors", "slow_service"],
                "slow",
                ever(&|all| all.group[index].errors.slow > 0.0),
            );
        }
        found
    }
}
