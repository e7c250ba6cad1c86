//! More partitions, and the pods to read them. The new partitions get only new messages.

use super::Remedy;
use crate::advise::commands::keda::Patch;
use crate::advise::commands::{Line, kafka, kubectl};
use crate::advise::proposal::{Effort, Proposal, Risk};
use crate::advise::situation::Situation;
use crate::scenario::path::Path;
use crate::scenario::settings::{Autoscale, Client, Framework, OffsetReset};
use crate::scenario::values::Keys;

/// Partition weights that are within this factor of each other count as an even spread.
const EVEN: f64 = 1.5;

pub fn offer(group: &Situation<'_>) -> Option<Remedy> {
    let is_capped = group.most_pods() >= group.useful_pods() && group.rules.client != Client::Share;
    // Where the keys go in a larger topic cannot be told from each partition's share today.
    let is_known = group.producers().all(|producer| match &producer.keys {
        Keys::Weights(weights) => weights.iter().all(|a| weights.iter().all(|b| *a <= EVEN * b)),
        _ => true,
    });
    // The internal topics of a Streams application must have as many partitions as its input.
    if group.rules.framework == Some(Framework::Streams)
        || !is_capped
        || !is_known
        || !group.lacks_threads()
    {
        return None;
    }
    Remedy::growing(
        "more-partitions",
        group,
        [1.5, 2.0, 3.0, 4.0].map(|factor| grown(group, factor)),
    )
}

fn grown(group: &Situation<'_>, factor: f64) -> Proposal {
    let more = |partitions: u64| (partitions as f64 * factor).ceil() as u64;
    let partitions: u64 = group.topics().map(|topic| more(topic.partitions)).sum();
    let pods = partitions.div_ceil(group.rules.concurrency);
    let title = format!("give {} {partitions} partitions and {pods} pods", group.name);
    let mut proposal = group
        .deploy(Effort::Deploy, title)
        .stopping_all_pods()
        .risk(Risk::Order)
        .for_good("Kafka cannot reduce a topic's partition count");
    // Otherwise what is written to a new partition before the group reads it is skipped.
    if group.rules.auto_offset_reset != OffsetReset::Earliest {
        proposal = super::offsets::to_earliest(proposal, group);
    }
    let add = |topic, partitions| match group.rules.client {
        Client::RocketMq => Line::note(format!(
            "With mqadmin updateTopic, give the topic {partitions} queues in all. That command takes the number of queues for each master broker."
        )),
        _ => kafka::add_partitions(topic, partitions),
    };
    for topic in group.topics() {
        let path = Path::of(&["topic", &topic.name, "partitions"]);
        proposal =
            proposal.set(path, more(topic.partitions)).line(add(topic, more(topic.partitions)));
    }
    for producer in group.producers().filter(|producer| matches!(producer.keys, Keys::Weights(_))) {
        proposal = proposal.set(Path::of(&["producer", &producer.name, "keys"]), "random");
    }
    match &group.rules.autoscale {
        Some(old) => {
            let patch = Patch::between(old, &Autoscale { max: pods, ..old.clone() }, group.rules);
            proposal.set(group.key(&["autoscale", "max"]), pods).lines(patch.commands(group.rules))
        }
        None => {
            proposal.set(group.key(&["consumers"]), pods).line(kubectl::scale(group.rules, pods))
        }
    }
}
