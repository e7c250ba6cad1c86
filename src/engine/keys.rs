//! The keys of a topic's messages, for workers that keep the order of each key.

use super::ids::TopicId;
use super::key_hash::named_keys;
use super::log::{Source, Tag};
use crate::scenario::settings::Settings;
use crate::scenario::values::{Grain, Keys};
use crate::units::Time;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    /// A key that no other message has.
    Unique,
    Null,
    Hash(u32),
}

#[derive(Clone, Default)]
pub struct TopicKeys {
    /// Each time that a producer began or ceased to send messages with no key, in order.
    keyless: Vec<(Source, Time, bool)>,
    /// The keys of the initial backlog, each with the running total of the keys' shares. `by_partition` has a
    /// list for each partition, and `in_all` has the named keys of the whole topic.
    by_partition: Vec<Vec<(f64, Key)>>,
    in_all: Vec<(f64, Key)>,
    /// Whether new messages also draw their keys from those lists, because a flow keeps no keys in its logs.
    pub are_all_drawn: bool,
}

impl TopicKeys {
    pub fn new(topic: TopicId, settings: &Settings) -> TopicKeys {
        let partitions = settings.topic[topic].partitions as usize;
        let mut keys = TopicKeys {
            by_partition: vec![Vec::new(); partitions],
            are_all_drawn: settings.grain == Grain::Flow,
            ..TopicKeys::default()
        };
        let add = |totals: &mut Vec<(f64, Key)>, share: f64, key: Key| {
            totals.push((totals.last().map_or(0.0, |last| last.0) + share, key));
        };
        keys.apply(settings, Time::ZERO);
        for producer in &settings.producer {
            if producer.topic != topic
                || settings.topic[topic].total_backlog() == 0 && !keys.are_all_drawn
            {
                continue;
            }
            let written = producer.backlog_keys.as_ref().unwrap_or(&producer.keys);
            // A producer with a rate of zero gets a tiny weight, so that its keys count if it is the only
            // one.
            let rate = producer.backlog_weight().max(1e-9);
            if written.named().is_none() {
                let key = if is_keyless(written) { Key::Null } else { Key::Unique };
                keys.by_partition
                    .iter_mut()
                    .for_each(|totals| add(totals, rate / partitions as f64, key));
            }
            for (hash, share) in named_keys(written, 1) {
                add(
                    &mut keys.by_partition[hash as usize % partitions],
                    rate * share,
                    Key::Hash(hash),
                );
                add(&mut keys.in_all, rate * share, Key::Hash(hash));
            }
        }
        keys
    }

    /// Records which producers send messages with no key from `now` on.
    pub fn apply(&mut self, settings: &Settings, now: Time) {
        for (index, producer) in settings.producer.iter_enumerated() {
            let (source, is_keyless) = (Source::producer(index), is_keyless(&producer.keys));
            if self.was_keyless(source, now) != is_keyless {
                self.keyless.push((source, now, is_keyless));
            }
        }
    }

    fn was_keyless(&self, source: Source, time: Time) -> bool {
        let last = self.keyless.iter().rfind(|change| change.0 == source && change.1 <= time);
        last.is_some_and(|change| change.2)
    }

    pub fn of(&self, tag: Tag, written_at: Time) -> Key {
        match tag.key {
            Tag::NO_KEY if self.was_keyless(tag.source, written_at) => Key::Null,
            Tag::NO_KEY => Key::Unique,
            hash => Key::Hash(hash),
        }
    }

    /// Draws the key of a message in the initial backlog. `chance` is a random number from 0 to 1.
    pub fn in_backlog(&self, partition: usize, chance: f64) -> Key {
        // A partition can have a backlog though no key hashes to it. It then draws from all the topic's keys.
        let own = self.by_partition.get(partition).filter(|totals| !totals.is_empty());
        let totals = own.unwrap_or(&self.in_all);
        let point = chance * totals.last().map_or(0.0, |last| last.0);
        totals
            .get(totals.partition_point(|total| total.0 <= point))
            .map_or(Key::Unique, |total| total.1)
    }
}

fn is_keyless(keys: &Keys) -> bool {
    matches!(keys, Keys::RoundRobin | Keys::Sticky)
}
