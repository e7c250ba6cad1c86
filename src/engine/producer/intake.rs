//! All that writes to one topic, merged in time order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Bucket, Gate, Producer};
use crate::engine::excess;
use crate::engine::log::Tag;
use crate::engine::topic::{Tagging, Topic};
use crate::scenario::settings::Settings;
use crate::units::Time;

#[derive(Clone)]
pub struct Intake {
    topic: usize,
    /// Highest priority first, which settles ties.
    pub producers: Vec<Producer>,
    pub gate: Gate,
    /// Nothing is appended before this moment any more.
    pub clock: Time,
    bundling: Option<Bundling>,
}

/// Under `grain`, a tick's messages become one chunk in each partition.
#[derive(Clone)]
struct Bundling {
    tick: Time,
    last_tick: Time,
    counts: Vec<u64>,
    tags: Vec<Vec<(Tag, u64)>>,
    filled: Vec<usize>,
}

impl Intake {
    pub fn new(topic: usize, settings: &Settings) -> Intake {
        let own =
            (0..settings.producer.len()).filter(|&index| settings.producer[index].topic == topic);
        let bundling = Bundling {
            tick: Time::NEVER,
            last_tick: Time::ZERO,
            counts: Vec::new(),
            tags: Vec::new(),
            filled: Vec::new(),
        };
        let mut intake = Intake {
            topic,
            producers: own.map(|index| Producer::new(index, settings)).collect(),
            gate: Gate { is_up: true, is_shedding: false, backlog: 0, bucket: None },
            clock: Time::ZERO,
            bundling: (settings.grain > 1).then_some(bundling),
        };
        intake.apply(settings, Time::ZERO);
        intake
    }

    pub fn apply(&mut self, settings: &Settings, now: Time) {
        let topic = &settings.topic[self.topic];
        self.gate.bucket = Bucket::for_limit(self.gate.bucket.take(), topic.limit, now);
        self.producers.iter_mut().for_each(|producer| producer.apply(settings, now));
        self.producers.sort_by_key(|producer| (u64::MAX - producer.rules.priority, producer.index));
        let ranks = self.producers.chunk_by(|a, b| a.rules.priority == b.rules.priority).count();
        for (rank, equals) in
            self.producers.chunk_by_mut(|a, b| a.rules.priority == b.rules.priority).enumerate()
        {
            equals.iter_mut().for_each(|producer| producer.reserve = rank as f64 / ranks as f64);
        }
        let is_limited = self.gate.bucket.is_some()
            || self.producers.iter().any(|producer| producer.bucket.is_some());
        if let Some(bundling) = &mut self.bundling {
            let rate: f64 = self.producers.iter().map(|producer| producer.rules.peak_rate()).sum();
            let one_bundle_each = (settings.grain * topic.partitions) as f64 / rate;
            // A bucket must be visited well within its depth, or it would overflow between ticks.
            let window = settings.step.min(settings.backlog_period());
            let longest = if is_limited { 0.1 } else { window.seconds() };
            // Each window cuts a tick short, so a whole number of ticks to it makes the fewest chunks.
            let ticks = (window.seconds() / one_bundle_each.max(1e-3)).round();
            let ticks = ticks.max((window.seconds() / longest).ceil()) as u64;
            bundling.tick = Time((window.0 as u64).div_ceil(ticks) as i64);
            bundling.counts.resize(bundling.counts.len().max(topic.partitions as usize), 0);
            bundling.tags.resize(bundling.counts.len(), Vec::new());
        }
    }

    pub fn place_of(&self, producer: usize) -> usize {
        let place = self.producers.iter().position(|own| own.index == producer);
        place.expect("each producer is in its topic's intake")
    }

    pub fn watches_backlog(&self) -> bool {
        self.producers.iter().any(|producer| producer.rules.max_backlog.is_some())
    }

    pub fn next_time(&self, topic: &Topic) -> Time {
        match &self.bundling {
            Some(bundling) => bundling.last_tick + bundling.tick,
            None => self.next_writer(topic).0,
        }
    }

    /// When the next write may come, and from which producer, if not from the inbox.
    fn next_writer(&self, topic: &Topic) -> (Time, Option<usize>) {
        let record = if self.gate.is_up { topic.inbox.due() } else { Time::NEVER };
        let producers = self.producers.iter().enumerate();
        let next = producers
            .map(|(index, producer)| (producer.next_time(&self.gate, self.clock), Some(index)));
        let (time, writer) = next.fold((record, None), Ord::min);
        (time.max(self.clock), writer)
    }

    /// Returns false if it has dropped messages, too many to append at once.
    pub fn run(&mut self, topic: &mut Topic, horizon: Time) -> bool {
        while let Some(bundling) =
            self.bundling.as_ref().filter(|bundling| bundling.last_tick < horizon)
        {
            self.tick(topic, (bundling.last_tick + bundling.tick).min(horizon));
        }
        if topic.inbox.len() == 0
            && self.producers.iter().all(|producer| producer.is_free(&self.gate))
        {
            self.run_freely(topic, horizon);
        }
        while self.bundling.is_none() {
            let (now, writer) = self.next_writer(topic);
            if now > horizon {
                break;
            }
            self.clock = now;
            if let Some(producer) = writer.map(|index| &mut self.producers[index]) {
                let count = producer.act(&mut self.gate, topic.rules.message_size, now);
                if excess::is_full::<Time>(count as usize) {
                    return false;
                }
                for _ in 0..count {
                    let (partition, key) = producer.partitioner.pick();
                    topic.append(partition, now, producer.tag(key));
                }
            } else if let Some(record) = topic.inbox.pop_by(now) {
                let transit = record.tag.transit + (now - record.at);
                topic.append(record.partition, now, Tag { transit, ..record.tag });
            }
        }
        self.clock = horizon;
        true
    }

    fn run_freely(&mut self, topic: &mut Topic, horizon: Time) {
        if let [producer] = &mut self.producers[..] {
            return producer.run_freely::<256>(topic, horizon);
        }
        let offers = self.producers.iter().map(Producer::next_offer).zip(0usize..);
        let mut line: BinaryHeap<_> =
            offers.filter(|offer| offer.0 <= horizon).map(Reverse).collect();
        while let Some(mut first) = line.peek_mut().filter(|first| first.0.0 <= horizon) {
            let Reverse((now, place)) = *first;
            self.producers[place].run_freely::<1>(topic, now);
            *first = Reverse((self.producers[place].next_offer(), place));
        }
    }

    fn tick(&mut self, topic: &mut Topic, now: Time) {
        let Some(Bundling { last_tick, counts, tags, filled, .. }) = &mut self.bundling else {
            return;
        };
        let is_tagged = !matches!(topic.tagging, Tagging::Sole(_));
        let mut add = |partition: usize, tag: Tag, count: u64| {
            if count > 0 {
                filled.extend((counts[partition] == 0).then_some(partition));
                counts[partition] += count;
                tags[partition].extend(is_tagged.then_some((tag, count)));
            }
        };
        for producer in &mut self.producers {
            let (accepted, tag) = (
                producer.act(&mut self.gate, topic.rules.message_size, now),
                producer.tag(Tag::NO_KEY),
            );
            if topic.tagging == Tagging::SourceAndKey {
                producer.partitioner.split_by_key(accepted, |partition, key, count| {
                    add(partition, Tag { key, ..tag }, count)
                });
            } else {
                producer.partitioner.split(accepted, |partition, count| add(partition, tag, count));
            }
        }
        while self.gate.is_up
            && let Some(record) = topic.inbox.pop_by(now)
        {
            // It takes its place in this tick, so only a wait for the broker adds to its time.
            let held_for = (*last_tick - record.at).max(Time::ZERO);
            add(
                record.partition,
                Tag { transit: record.tag.transit + held_for, ..record.tag },
                record.count,
            );
        }
        let from = std::mem::replace(last_tick, now);
        for partition in filled.drain(..) {
            let count = std::mem::take(&mut counts[partition]);
            let margin = (now - from).times(0.5 / count as f64);
            topic.touch(partition).push_chunk(
                count,
                from + margin,
                now - margin,
                &mut tags[partition],
            );
            topic.count(count);
            tags[partition].clear();
        }
    }
}
