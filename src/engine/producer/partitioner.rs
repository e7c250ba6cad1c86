//! Which partition a message goes to.

use crate::engine::key_hash::weights_and_hashes;
use std::cell::OnceCell;

use rand::Rng;

use super::alias::AliasTable;
use super::staging::Staging;
use crate::engine::log::Tag;
use crate::engine::random::{self, Stream};
use crate::engine::topic::{Tagging, Topic};
use crate::scenario::values::Keys;
use crate::units::Time;

/// The Java producer's default `batch.size`: how much a keyless producer writes before it changes partition.
const STICKY_BYTES: f64 = 16_384.0;

#[derive(Clone)]
pub struct Partitioner {
    /// How many partitions the producer knows of.
    pub partitions: usize,
    rule: Rule,
    /// Each partition's share of the messages. Worked out when first needed.
    shares: OnceCell<Vec<f64>>,
    /// Each partition's share of the messages that the partitions before it leave. Empty until first needed.
    conditional_shares: Vec<f64>,
    pub stream: Stream,
    pub staging: Staging,
    /// The partitions of the messages that are being dealt. Kept to save allocations.
    picked: Vec<u32>,
}

#[derive(Clone)]
enum Rule {
    Random,
    /// Stays on a partition for `length` messages, then takes the next partition or a random one.
    Runs {
        length: u64,
        left: u64,
        current: usize,
        is_random: bool,
    },
    /// Draws a partition by weight. If there are `hashes`, draws a key by weight, and then one of its `salt`
    /// hashes.
    Weighted {
        weights: Vec<f64>,
        table: AliasTable,
        hashes: Vec<u32>,
        salt: usize,
    },
}

impl Partitioner {
    pub fn new(
        keys: &Keys,
        salt: u64,
        message_size: f64,
        partitions: usize,
        stream: Stream,
    ) -> Partitioner {
        let weighted = |weights: Vec<f64>, hashes: Vec<u32>| Rule::Weighted {
            table: AliasTable::new(&weights),
            hashes,
            salt: salt as usize,
            weights,
        };
        let rule = match keys {
            Keys::Random => Rule::Random,
            Keys::RoundRobin => Rule::Runs { length: 1, left: 1, current: 0, is_random: false },
            Keys::Sticky => Rule::Runs {
                length: messages_in_a_row(keys, message_size),
                left: 0,
                current: 0,
                is_random: true,
            },
            Keys::Weights(weights) => weighted(weights.clone(), Vec::new()),
            Keys::Shares(_) | Keys::Zipf { .. } => {
                let (weights, hashes) = weights_and_hashes(keys, salt);
                weighted(weights, hashes)
            }
        };
        Partitioner {
            partitions,
            rule,
            shares: OnceCell::new(),
            conditional_shares: Vec::new(),
            stream,
            staging: Staging::default(),
            picked: Vec::new(),
        }
    }

    pub fn learn(&mut self, partitions: usize) {
        self.partitions = partitions;
        self.shares.take();
        self.conditional_shares.clear();
    }

    /// Draws the next message's partition and key hash.
    #[inline(always)]
    pub fn pick(&mut self) -> (usize, u32) {
        let stream = &mut self.stream;
        match &mut self.rule {
            Rule::Random => (random::below(stream.next_u64(), self.partitions), Tag::NO_KEY),
            Rule::Runs { length, left, current, is_random } => {
                if *left == 0 {
                    *left = *length;
                    let next = if *current + 1 == self.partitions { 0 } else { *current + 1 };
                    *current = if *is_random {
                        random::below(stream.next_u64(), self.partitions)
                    } else {
                        next
                    };
                }
                *left -= 1;
                (*current, Tag::NO_KEY)
            }
            Rule::Weighted { table, hashes, .. } if hashes.is_empty() => {
                (table.draw(stream.next_u64()), Tag::NO_KEY)
            }
            Rule::Weighted { table, hashes, salt, .. } => {
                let hash = hashes[table.draw(stream.next_u64()) * *salt
                    + random::below(stream.next_u64(), *salt)];
                ((hash % self.partitions as u32) as usize, hash)
            }
        }
    }

    /// Appends a message for each of the `times`. `dealt` is the number appended since `staging` was last
    /// flushed. The caller flushes `staging` after its last call.
    pub fn deal(&mut self, times: &[Time], dealt: u64, tag: Tag, topic: &mut Topic) {
        if let (Rule::Random, Tagging::Sole(_)) = (&self.rule, topic.tagging) {
            // The commonest case, with the stream in registers.
            let mut stream = self.stream.clone();
            let partitions = self.partitions;
            let mut pick = || random::below(stream.next_u64(), partitions);
            if self.staging.is_worthwhile(partitions, dealt) {
                self.staging.deal(times, pick, topic);
            } else if topic.touched.len() == topic.logs.len() {
                let logs = &mut topic.logs[..partitions];
                times.iter().for_each(|&time| logs[pick()].push(time, None));
            } else {
                for &time in times {
                    topic.touch(pick()).push(time, None);
                }
            }
            self.stream = stream;
            return;
        }
        if let (Rule::Weighted { table, hashes, salt, .. }, Tagging::Sole(_)) =
            (&self.rule, topic.tagging)
            && !hashes.is_empty()
        {
            // Keys are drawn first, so that the look-ups in their tables can overlap.
            let mut stream = self.stream.clone();
            let mut draw =
                || table.draw(stream.next_u64()) * salt + random::below(stream.next_u64(), *salt);
            self.picked.clear();
            self.picked.extend(times.iter().map(|_| hashes[draw()] % self.partitions as u32));
            self.stream = stream;
            for (&time, &partition) in times.iter().zip(&self.picked) {
                topic.touch(partition as usize).push(time, None);
            }
            return;
        }
        for &time in times {
            let (partition, key) = self.pick();
            let tag = topic.tagging.kept(Tag { key, ..tag });
            topic.touch(partition).push(time, tag);
        }
    }

    /// Deals `count` messages out to partitions at once.
    pub fn split(&mut self, mut count: u64, mut give: impl FnMut(usize, u64)) {
        let partitions = self.partitions as u64;
        if count < partitions {
            return (0..count).for_each(|_| give(self.pick().0, 1));
        }
        if let Rule::Runs { is_random: false, .. } = self.rule {
            (0..self.partitions).for_each(|partition| give(partition, count / partitions));
            return (0..count % partitions).for_each(|_| give(self.pick().0, 1));
        }
        if self.conditional_shares.is_empty() {
            self.conditional_shares = conditional(self.weights());
        }
        for (partition, &share) in self.conditional_shares.iter().enumerate() {
            let part =
                if share >= 1.0 { count } else { random::binomial(count, share, &mut self.stream) };
            count -= part;
            give(partition, part);
        }
    }

    /// Like [`Partitioner::split`], but shares each partition's messages among a sample of the keys that go
    /// there.
    pub fn split_by_key(&mut self, count: u64, mut give: impl FnMut(usize, u32, u64)) {
        let is_keyed = matches!(&self.rule, Rule::Weighted { hashes, .. } if !hashes.is_empty());
        let size = if is_keyed { 8 * self.partitions as u64 + 32 } else { 0 };
        let mut sample: Vec<_> = (0..size.min(count)).map(|_| self.pick()).collect();
        if count <= size {
            return sample.into_iter().for_each(|(partition, key)| give(partition, key, 1));
        }
        sample.sort_by_key(|picked| picked.0);
        self.split(count, |partition, mut left| {
            let own = &sample[sample.partition_point(|picked| picked.0 < partition)..];
            let own = &own[..own.partition_point(|picked| picked.0 == partition)];
            for (nth, &(_, key)) in own.iter().enumerate() {
                let part = left / (own.len() - nth) as u64;
                left -= part;
                give(partition, key, part);
            }
            give(partition, Tag::NO_KEY, left);
        });
    }

    /// Deals `count` messages out to the `allowed` partitions, or to all partitions if hardly any key goes to
    /// the allowed ones.
    pub fn split_among(
        &mut self,
        mut count: u64,
        allowed: &[bool],
        mut give: impl FnMut(usize, u32, u64),
    ) {
        const HARDLY_ANY: f64 = 1e-6;
        let has_keys = self
            .shares()
            .iter()
            .zip(allowed)
            .any(|(&share, &allowed)| allowed && share > HARDLY_ANY);
        while count > 0 {
            self.split_by_key(count, |partition, key, part| {
                if part > 0 && (allowed[partition] || !has_keys) {
                    count -= part;
                    give(partition, key, part);
                }
            });
        }
    }

    /// Each partition's share of the messages.
    pub fn shares(&self) -> &[f64] {
        self.shares.get_or_init(|| {
            let weights = self.weights();
            let total: f64 = weights.iter().sum();
            weights.iter().map(|weight| weight / total).collect()
        })
    }

    /// Each partition's weight. The weights need not add up to 1.
    fn weights(&self) -> Vec<f64> {
        let mut shares = vec![0.0; self.partitions];
        match &self.rule {
            Rule::Weighted { weights, hashes, .. } if hashes.is_empty() => {
                shares[..weights.len()].copy_from_slice(weights)
            }
            Rule::Weighted { weights, hashes, salt, .. } => {
                for (index, &hash) in hashes.iter().enumerate() {
                    shares[hash as usize % self.partitions] += weights[index / salt];
                }
            }
            _ => shares.fill(1.0),
        }
        shares
    }
}

/// Divides each weight by the sum of itself and all later weights. `[1, 1, 2]` gives `[1/4, 1/3, 1]`.
fn conditional(mut weights: Vec<f64>) -> Vec<f64> {
    let mut rest = 0.0;
    for weight in weights.iter_mut().rev() {
        rest += *weight;
        *weight = if rest > 0.0 { *weight / rest } else { 0.0 };
    }
    weights
}

/// How many messages a producer sends to one partition before it chooses again.
pub fn messages_in_a_row(keys: &Keys, message_size: f64) -> u64 {
    if *keys == Keys::Sticky { (STICKY_BYTES / message_size).ceil() as u64 } else { 1 }
}
