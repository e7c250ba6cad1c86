//! The logs, and the broker through which they are reached.

use typed_index_collections::TiVec;

use super::broker::Broker;
use super::ids::{TopicId, TopicPartition};
use super::log::Log;
use super::topic::Topic;

#[derive(Clone)]
pub struct Cluster {
    pub broker: Broker,
    pub topics: TiVec<TopicId, Topic>,
}

impl Cluster {
    #[inline(always)]
    pub fn is_up(&self) -> bool {
        self.broker.is_up
    }

    #[inline(always)]
    pub fn log(&self, at: TopicPartition) -> &Log {
        &self.topics[at.topic].logs[at.partition]
    }
}
