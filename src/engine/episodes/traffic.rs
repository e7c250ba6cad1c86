//! The expected traffic to each topic between two readings, without random noise.

use typed_index_collections::{TiVec, ti_vec};

use crate::engine::ids::{GroupId, ProducerId, TopicId, TopicPartition};
use crate::engine::pipeline::Pipeline;
use crate::scenario::settings::Settings;
use crate::units::Time;

/// All rates are messages a second, since the reading before.
#[derive(Clone)]
pub struct Traffic {
    read_at: Time,
    /// How many messages each producer was expected to offer by `read_at`.
    expected: TiVec<ProducerId, f64>,
    /// How many sends each producer was holding for the broker at `read_at`.
    held: TiVec<ProducerId, u64>,
    /// By topic: its producers, each with the rate that its limits let through.
    sent: TiVec<TopicId, Vec<(ProducerId, f64)>>,
    /// By topic: what earlier stages pass on. A stage that is behind passes on an unknown rate, taken as 0.
    forwarded: TiVec<TopicId, f64>,
}

impl Traffic {
    pub fn new(settings: &Settings) -> Traffic {
        Traffic {
            read_at: Time::ZERO,
            expected: ti_vec![0.0; settings.producer.len()],
            held: ti_vec![0; settings.producer.len()],
            sent: ti_vec![Vec::new(); settings.topic.len()],
            forwarded: ti_vec![0.0; settings.topic.len()],
        }
    }

    pub fn read(&mut self, pipeline: &Pipeline, keeps_up: impl Fn(GroupId) -> bool, now: Time) {
        let seconds = (now - std::mem::replace(&mut self.read_at, now)).seconds();
        if seconds > 0.0 {
            self.read_producers(pipeline, seconds);
            self.read_earlier_stages(pipeline, keeps_up);
        }
    }

    fn read_producers(&mut self, pipeline: &Pipeline, seconds: f64) {
        for (topic, intake) in pipeline.intakes.iter_enumerated() {
            let sent = &mut self.sent[topic];
            sent.clear();
            for producer in &intake.producers {
                let before =
                    std::mem::replace(&mut self.expected[producer.index], producer.expected());
                // Sends that were held through an outage arrive all at once. They count as traffic, not as
                // noise.
                let held = producer.sender().waiting_for_the_broker();
                let released =
                    std::mem::replace(&mut self.held[producer.index], held).saturating_sub(held);
                let offered = (producer.expected() - before + released as f64) / seconds;
                sent.push((producer.index, producer.let_through(offered, &intake.gate)));
            }
            let total: f64 = sent.iter().map(|producer| producer.1).sum();
            if let Some(limit) = pipeline.settings.topic[topic].limit.filter(|&limit| total > limit)
            {
                sent.iter_mut().for_each(|producer| producer.1 *= limit / total);
            }
        }
    }

    fn read_earlier_stages(&mut self, pipeline: &Pipeline, keeps_up: impl Fn(GroupId) -> bool) {
        self.forwarded.iter_mut().for_each(|rate| *rate = 0.0);
        for depth in 0..pipeline.wiring.deepest {
            for (index, group) in pipeline.groups.iter_enumerated() {
                let rules = group.spec();
                let works_alone = rules.shared_work.is_none() && group.reads_new_messages();
                if pipeline.wiring.group_depth[index] != depth || !works_alone || !keeps_up(index) {
                    continue;
                }
                let offered: f64 = rules.topic.iter().map(|&topic| self.of_topic(topic)).sum();
                let processed = offered * group.ledger().finishes().share_processed();
                for output in &rules.output.0 {
                    self.forwarded[output.topic] += processed * output.each;
                }
            }
        }
    }

    pub fn of_topic(&self, topic: TopicId) -> f64 {
        self.forwarded[topic] + self.sent[topic].iter().map(|producer| producer.1).sum::<f64>()
    }

    /// The rate that each producer sends to each of a topic's partitions. Messages that groups forward are
    /// left out, since their spread is not known.
    pub fn by_partition<'a>(
        &'a self,
        topic: TopicId,
        pipeline: &'a Pipeline,
    ) -> impl Iterator<Item = (TopicPartition, f64)> {
        self.sent[topic].iter().flat_map(move |&(producer, rate)| {
            let shares = pipeline.producer(producer).shares().iter().enumerate();
            shares
                .map(move |(partition, share)| (TopicPartition { topic, partition }, rate * share))
        })
    }
}
