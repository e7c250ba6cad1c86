//! Rates over the last step.

use typed_index_collections::{TiVec, ti_vec};

use super::ids::{DownstreamId, GroupId, TopicId};
use super::pipeline::Pipeline;
use crate::scenario::settings::Settings;
use crate::units::Time;

#[derive(Clone)]
pub struct Meters {
    writes: TiVec<TopicId, Meter>,
    finishes: TiVec<GroupId, Meter>,
    calls: TiVec<DownstreamId, Meter>,
}

/// A counter, and its rate.
#[derive(Clone, Copy, Default)]
struct Meter {
    count: u64,
    rate: f64,
}

impl Meters {
    pub fn new(settings: &Settings) -> Meters {
        Meters {
            writes: ti_vec![Meter::default(); settings.topic.len()],
            finishes: ti_vec![Meter::default(); settings.group.len()],
            calls: ti_vec![Meter::default(); settings.downstream.len()],
        }
    }

    pub fn update(&mut self, pipeline: &Pipeline, elapsed: Time) {
        for (meter, topic) in self.writes.iter_mut().zip(&pipeline.shared.cluster.topics) {
            meter.update(topic.written, elapsed);
        }
        for (meter, group) in self.finishes.iter_mut().zip(&pipeline.groups) {
            meter.update(group.ledger().finishes().distinct(), elapsed);
        }
        for (meter, downstream) in self.calls.iter_mut().zip(&pipeline.shared.downstreams) {
            meter.update(downstream.served, elapsed);
        }
    }

    pub fn write_rate(&self, topic: TopicId) -> f64 {
        self.writes[topic].rate
    }

    pub fn throughput(&self, group: GroupId) -> f64 {
        self.finishes[group].rate
    }

    pub fn call_rate(&self, downstream: DownstreamId) -> f64 {
        self.calls[downstream].rate
    }
}

impl Meter {
    fn update(&mut self, count: u64, elapsed: Time) {
        let added = count - std::mem::replace(&mut self.count, count);
        self.rate = if elapsed > Time::ZERO { added as f64 / elapsed.seconds() } else { 0.0 };
    }
}
