//! Spreading a producer's hot keys over the partitions. That gives up each key's order, unless the messages have no keys.

use super::Remedy;
use crate::advise::commands::Line;
use crate::advise::proposal::{Effort, Proposal, Risk};
use crate::advise::situation::Situation;
use crate::scenario::path::Path;
use crate::scenario::settings::Client;
use crate::scenario::values::Keys;

pub fn offer(group: &Situation<'_>) -> Option<Remedy> {
    // If every thread is busy, an even spread would be no faster.
    if group.measured.occupied() > 0.95 || group.rules.client == Client::Share {
        return None;
    }
    let skewed = group.producers().filter(|producer| {
        producer.keys.named().is_some() || matches!(producer.keys, Keys::Weights(_))
    });
    let producer = skewed.max_by(|a, b| a.peak_rate().total_cmp(&b.peak_rate()))?;
    let name = &producer.name;
    if producer.keys.named().is_none() {
        let proposal =
            Proposal::new(Effort::Code, format!("have {name} spread its messages evenly"))
                .set(Path::of(&["producer", name, "keys"]), "random")
                .risk(Risk::Order)
                .note(format!("Have {name} send with a key that has many values, or with none."));
        return Remedy::alternatives("spread-keys", group, [proposal]);
    }
    let salted = |factor: u64| {
        let salt = factor * producer.salt;
        Proposal::new(Effort::Code, format!("salt each key of {name} with {salt} suffixes"))
            .set(Path::of(&["producer", name, "salt"]), salt)
            .risk(Risk::Order)
            .note(format!("Have {name} add a random suffix to each key, from -0 to -{}.", salt - 1))
    };
    // Which partitions the new keys fall on is a matter of their hashes, so more is not always better.
    Remedy::alternatives("salting", group, [4, 16, 64].map(salted))
}

/// The default partitioner fills a batch for one partition before it goes on, so a small burst lands on few partitions.
pub fn even_spread(group: &Situation<'_>) -> Option<Remedy> {
    let name = &group
        .producers()
        .find(|producer| producer.keys == Keys::Sticky)
        .filter(|_| group.measured.occupied() <= 0.95)?
        .name;
    let proposal = Proposal::new(Effort::Deploy, format!("have {name} send to the partitions round-robin"))
        .set(Path::of(&["producer", name, "keys"]), "round-robin")
        .note("In a Java producer:")
        .line(Line::plain_property("partitioner.class", "org.apache.kafka.clients.producer.RoundRobinPartitioner"))
        .note("That class spreads messages evenly only in clients of Kafka 4.0 or later. In librdkafka, set sticky.partitioning.linger.ms to 0.");
    Remedy::alternatives("even-spread", group, [proposal])
}
