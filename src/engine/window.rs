//! A stretch of time in which no event fires and no gauge is read.

use super::cluster::Cluster;
use super::ids::TopicId;
use crate::units::Time;

#[derive(Clone, Copy, Default)]
pub struct Window {
    pub end: Time,
    /// Whether `grain` may approximate this window, by bundling the messages of groups that keep up too.
    pub is_blurred: bool,
}

impl Window {
    /// Whether the topic's records are approximated in this window: a bundle may take records before they are
    /// written, and its records share one latency.
    #[inline(always)]
    pub fn blurs(&self, topic: TopicId, cluster: &Cluster) -> bool {
        self.is_blurred && cluster.topics[topic].is_counted
    }
}
