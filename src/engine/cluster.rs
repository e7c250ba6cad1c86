//! The logs, and the brokers through which they are reached.

use typed_index_collections::TiVec;

use super::broker::Broker;
use super::ids::{TopicId, TopicPartition};
use super::log::Log;
use super::replication::Replication;
use super::topic::Topic;

#[derive(Clone)]
pub struct Cluster {
    pub broker: Broker,
    /// Which brokers and replicas are up. None if no event fails a broker.
    pub replication: Option<Replication>,
    pub topics: TiVec<TopicId, Topic>,
}

impl Cluster {
    /// Whether any broker serves.
    #[inline(always)]
    pub fn is_up(&self) -> bool {
        self.broker.is_up
    }

    #[inline(always)]
    pub fn log(&self, at: TopicPartition) -> &Log {
        &self.topics[at.topic].logs[at.partition]
    }
}
