//! What the files show of one group: its snapshots, its settings and how many members it has.

use std::collections::{BTreeMap, BTreeSet};

use super::history::History;
use crate::error::Problem;
use crate::import::caveats::Caveats;
use crate::import::given::Given;
use crate::import::known::Known;
use crate::import::observed::{Observed, Settings};
use crate::import::snapshot::{Member, Row, Snapshot};
use crate::units::show;

/// The default client ids of clients that lagsim has no model of.
const OTHER_CLIENTS: [&str; 6] =
    ["sarama", "kafkajs", "kafka-python", "aiokafka", "kgo", "ruby-kafka"];

pub struct ObservedGroup {
    pub name: Option<String>,
    pub history: History,
    pub settings: Settings,
    pub members: Option<Known<u64>>,
    pub caveats: Caveats,
    /// The caveat for a manifest that asks for another number of members than the snapshots show.
    pub manifest_mismatch: Option<String>,
}

impl ObservedGroup {
    pub fn of(
        name: Option<String>,
        observed: &Observed,
        given: &Given,
    ) -> Result<ObservedGroup, Problem> {
        let mut caveats = Caveats::default();
        let mut settings = settings_for(name.as_ref(), observed, &mut caveats);
        let history = History::of(snapshots(&name, observed, &mut caveats)?, given);
        // Settings that the running group shows outrank those in its configuration files.
        let facts = [&None, &name].map(|name| observed.groups.get(name));
        facts.iter().flatten().for_each(|facts| settings.extend(facts.settings.clone()));
        let owning = history
            .snapshots
            .iter()
            .rev()
            .filter(|one| !one.is_rebalancing)
            .find_map(|one| one.members);
        let listed = facts
            .iter()
            .flatten()
            .filter_map(|facts| facts.members)
            .chain(observed.metrics.members(&name));
        let members = owning
            .into_iter()
            .chain(listed)
            .max()
            .map(|count| Known::read(count, "the group's members"));
        let mut group =
            ObservedGroup { name, history, settings, members, caveats, manifest_mismatch: None };
        group.recognise_the_client();
        group.count_pods(observed.pods.as_ref());
        if let Some(count) = given.consumers {
            group.members = Some(Known::read(count, "--consumers"));
        }
        Ok(group)
    }

    /// As [`ObservedGroup::of`], but if there are no snapshots,
    /// each row of a CSV lag column becomes a snapshot.
    pub fn with_columns(
        name: Option<String>,
        observed: &Observed,
        given: &Given,
    ) -> Result<ObservedGroup, Problem> {
        let mut group = ObservedGroup::of(name, observed, given)?;
        if let (true, Some(lag)) = (group.history.rows.is_empty(), &observed.lag) {
            let topic = observed.main_topic();
            let mut written = 0.0;
            let mut before = lag.points.first().copied().unwrap_or_default();
            let snapshot = |&(time, lag): &(f64, f64)| {
                let [rate_in, rate_out] = [&observed.rate_in, &observed.rate_out]
                    .map(|rate| rate.as_ref()?.value_at(before.0));
                let seconds = time - before.0;
                let sent = rate_in
                    .map(|rate| rate * seconds)
                    .or(rate_out.map(|rate| rate * seconds + lag - before.1));
                written += sent.unwrap_or(0.0).max(0.0);
                before = (time, lag);
                let row = Row {
                    topic: topic.to_owned(),
                    end: sent.map(|_| written),
                    printed_lag: Some(lag),
                    ..Row::default()
                };
                Snapshot { time: Some(time), rows: vec![row], ..Snapshot::default() }
            };
            group.history = History::of(lag.points.iter().map(snapshot).collect(), given);
        }
        Ok(group)
    }

    /// The members that own a partition in the last snapshot that shows any.
    fn owners(&self) -> BTreeSet<&Member> {
        self.history
            .snapshots
            .iter()
            .rev()
            .map(Snapshot::owners)
            .find(|owners| !owners.is_empty())
            .unwrap_or_default()
    }

    /// Infers the client or framework from default client ids, such as `rdkafka` or
    /// `billing-StreamThread-1-consumer`.
    fn recognise_the_client(&mut self) {
        let ids: Vec<_> = self
            .owners()
            .iter()
            .map(|owner| owner.client.as_ref().unwrap_or(&owner.id).clone())
            .collect();
        let all_have = |word: &str| !ids.is_empty() && ids.iter().all(|id| id.contains(word));
        let defaults: &[(&str, &str)] = if all_have("rdkafka") {
            &[("client", "\"librdkafka\"")]
        } else if all_have("-StreamThread-") {
            &[
                ("framework", "\"streams\""),
                ("commit", "\"30s\""),
                ("assignor", "\"cooperative-sticky\""),
                ("auto_offset_reset", "\"earliest\""),
                ("queue.pause_above", "1000"),
            ]
        } else if all_have("connector-consumer-") {
            &[
                ("framework", "\"connect\""),
                ("commit", "\"60s\""),
                ("auto_offset_reset", "\"earliest\""),
            ]
        } else {
            &[]
        };
        for (key, value) in defaults
            .iter()
            .filter(|_| self.settings.get("client") != Some("share"))
            .collect::<Vec<_>>()
        {
            if self.settings.get(key).is_none() {
                self.settings
                    .put(key, Known::inferred((*value).to_owned(), "from the members' client ids"));
            }
        }
        if let Some(client) = OTHER_CLIENTS
            .iter()
            .find(|client| !ids.is_empty() && ids.iter().all(|id| id.starts_with(*client)))
        {
            self.caveats.add(format!(
                "Judging by their client ids, the members use {client}. lagsim simulates the Java client in its place, and {client} has other names for its settings."
            ));
        }
    }

    /// Reconciles the members in the snapshots with the `concurrency` setting, and with the number of pods
    /// that a manifest `asks_for`.
    fn count_pods(&mut self, asks_for: Option<&Known<u64>>) {
        let threads = self.settings.amount("concurrency").map(|count| (count as u64).max(1));
        let by_files =
            asks_for.map(|pods| pods.clone().map(|pods| pods.saturating_mul(threads.unwrap_or(1))));
        let Some(shown) = self.members.as_ref().map(|members| members.value) else {
            self.members = by_files;
            return;
        };
        let mut hosts: BTreeMap<&String, u64> = BTreeMap::new();
        self.owners()
            .iter()
            .filter_map(|owner| owner.host.as_ref())
            .for_each(|host| *hosts.entry(host).or_default() += 1);
        let (count, most) = (hosts.len() as u64, hosts.values().copied().max().unwrap_or(0));
        // Kafka's table leaves out the members that have no partition.
        let may_hide_members = shown > 0 && shown >= self.history.most_partitions();
        match (threads, by_files) {
            (_, Some(members)) if members.value == shown => {}
            (_, Some(members)) if may_hide_members && members.value > shown => {
                self.members = Some(members)
            }
            (Some(threads), _) if count > 1 && may_hide_members && most <= threads => {
                let members = shown.max(count * threads);
                self.members = Some(Known::read(members, "the members' hosts"));
            }
            (Some(threads), _) if count > 1 && most * count == shown && most != threads => {
                self.settings.put(
                    "concurrency",
                    Known::inferred(most.to_string(), "the number of members on each host"),
                );
                self.caveats.add(format!(
                    "Are these settings the ones that run? The settings give a pod a concurrency of {threads}, but the snapshots show {} on each of {count} hosts. \
                     The scenario follows the snapshots. If pods share a host's address, set `consumers` and `concurrency` yourself.",
                    show::counted(most as f64, "member")
                ));
            }
            // With no `concurrency` setting,
            // a manifest agrees with the snapshots if it has one pod for each host.
            (None, Some(pods)) if pods.value == count => {}
            (_, Some(members)) => {
                self.manifest_mismatch = Some(format!(
                    "Are all pods up, and is the manifest the one that runs? The manifest asks for {}, but the snapshots show {shown}. The scenario follows the snapshots.",
                    show::counted(members.value as f64, "member")
                ))
            }
            _ => {}
        }
    }
}

/// The settings in the configuration files, without what another group's ScaledObject gives.
/// With that ScaledObject's names, the advice would patch and scale the other group's pods.
fn settings_for(name: Option<&String>, observed: &Observed, caveats: &mut Caveats) -> Settings {
    let mut settings = observed.settings.clone();
    let Some(own) = name else { return settings };
    if let Some(other) = observed.scaled_group.as_ref().filter(|&other| other != own) {
        settings
            .0
            .retain(|(key, _)| !key.starts_with("autoscale.") && !key.starts_with("kubernetes."));
        caveats.add(format!(
            "The ScaledObject scales the group `{other}`, so its autoscaler and the manifests' Kubernetes names are not used for `{own}`."
        ));
        if settings.0.is_empty() {
            return settings;
        }
    }
    if let Some(other) = observed.group.as_ref().filter(|&other| other != own) {
        caveats.add(format!(
            "The settings are those of the group `{other}`, and are used for `{own}`."
        ));
    }
    settings
}

fn snapshots(
    group: &Option<String>,
    observed: &Observed,
    caveats: &mut Caveats,
) -> Result<Vec<Snapshot>, Problem> {
    let mut snapshots = observed.metrics.snapshots(group, caveats)?;
    let is_its = |name: &Option<String>| name.is_none() || name == group;
    snapshots.extend(observed.snapshots.iter().filter(|snapshot| is_its(&snapshot.group)).cloned());
    // A snapshot without a time cannot be ordered among snapshots that have times.
    let timed = snapshots.iter().filter(|snapshot| snapshot.time.is_some()).count();
    if timed >= 2 && timed < snapshots.len() {
        let untimed = show::counted((snapshots.len() - timed) as f64, "snapshot");
        caveats.add(format!("{untimed} without a time cannot be put in order, so only the snapshots with a time are used. Run `date` before each snapshot."));
        snapshots.retain(|snapshot| snapshot.time.is_some());
    }
    Ok(snapshots)
}
