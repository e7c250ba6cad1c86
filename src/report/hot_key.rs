//! The busiest of a topic's named keys.

use crate::engine::named_keys;
use crate::scenario::ids::{ProducerId, TopicId};
use crate::scenario::settings::Settings;
use crate::scenario::values::Keys;

pub struct HotKey {
    pub producer: ProducerId,
    pub name: String,
    /// The key's share of its producer's messages.
    pub share: f64,
}

impl HotKey {
    /// Finds the busiest key of one `partition`, or of the whole topic.
    pub fn find(topic: TopicId, partition: Option<usize>, settings: &Settings) -> Option<HotKey> {
        let partitions = settings.topic[topic].partitions as usize;
        let writers = settings.producer.iter_enumerated().filter(|(_, one)| one.topic == topic);
        let busiest_of_each = writers.filter_map(|(index, producer)| {
            let is_wanted =
                |hash: u32| partition.is_none_or(|one| hash as usize % partitions == one);
            let (place, (_, share)) = named_keys(&producer.keys, producer.salt)
                .enumerate()
                .filter(|(_, (hash, _))| is_wanted(*hash))
                .max_by(|a, b| a.1.1.total_cmp(&b.1.1))?;
            let nth = place / producer.salt as usize;
            let name = match &producer.keys {
                Keys::Shares(shares) => shares[nth].0.clone(),
                _ => format!("key-{}", nth + 1),
            };
            Some((share * producer.peak_rate(), HotKey { producer: index, name, share }))
        });
        busiest_of_each.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, key)| key)
    }
}
