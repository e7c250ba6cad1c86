//! A pod that differs from the rest of its group.

use crate::scenario::form::{Form, List, Setting, of, table};
use crate::scenario::ids::TopicId;
use crate::scenario::reader::Reader;
use crate::scenario::tree::Node;
use crate::scenario::values::{Amount, Distribution};
use crate::units::Unit;

const AT_START: &str = "set it outside the event: this setting describes the pod as it starts";

table! {
    pub struct Pod {
        /// The pod's speed at its own work: at `50%`, `service` takes twice as long. At `0%` the pod polls
        /// and keeps its partitions, but takes no messages.
        speed: f64 = Amount(Unit::Share, 0.0, 100.0).or("100%"),
        /// The pod's own time for one message, in place of the group's `service`, until its process is replaced.
        service: Option<Distribution> = of::<Distribution>().optional(),
        /// Partitions that the pod owns but does not read, until its process is replaced, such as
        /// `["orders/7"]`.
        stalled: Vec<PartitionName> = List(of::<PartitionName>()).or_empty(),
        /// The partitions that the pod owns at the start, such as `["orders/4", "orders/5"]`.
        partitions: Vec<PartitionName> = List(of::<PartitionName>()).or_empty().fixed(AT_START),
        /// The topics that the pod subscribes to. By default, all of its group's topics.
        topic: Vec<TopicId> = List(of::<TopicId>()).or_empty().fixed(AT_START),
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PartitionName {
    /// The topic may be left out in a group that reads one topic.
    pub topic: Option<TopicId>,
    pub number: usize,
}

/// The next record of a partition, as in `"orders/7"` or `"orders/7@40000"`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct StuckRecord {
    pub partition: PartitionName,
    /// The record's offset in the real cluster. A run counts its own offsets from 0.
    pub offset: Option<u64>,
}

impl Pod {
    pub fn reads(&self, topic: TopicId) -> bool {
        self.topic.is_empty() || self.topic.contains(&topic)
    }
}

impl Setting for PartitionName {
    fn read(node: &Node, reader: &mut Reader<'_>) -> Option<PartitionName> {
        PartitionName::in_text(&node.plain(), node, reader)
    }
}

impl PartitionName {
    fn in_text(text: &str, node: &Node, reader: &mut Reader<'_>) -> Option<PartitionName> {
        let (name, number) = match text.rsplit_once('/') {
            Some((name, number)) => (Some(name), number),
            None => (None, text),
        };
        let Ok(number) = number.trim().parse() else {
            let fix = r#"write a topic and a number, such as "orders/4""#;
            return reader.fail(node, format!("`{text}` is not a partition"), fix);
        };
        let topic = name.map(|name| reader.id_of(name.trim())).transpose();
        Some(PartitionName { topic: reader.check(node, topic)?, number })
    }
}

impl Setting for StuckRecord {
    fn read(node: &Node, reader: &mut Reader<'_>) -> Option<StuckRecord> {
        let text = node.plain();
        let Some((partition, offset)) =
            text.rsplit_once('@').filter(|parts| !parts.1.contains('/'))
        else {
            return Some(StuckRecord {
                partition: PartitionName::read(node, reader)?,
                offset: None,
            });
        };
        let Some(offset) = offset.trim().parse().ok().filter(|&offset| offset < u64::MAX) else {
            let fix = r#"write the partition and the offset like "orders/4@40000""#;
            return reader.fail(node, format!("`{offset}` is not an offset"), fix);
        };
        let partition = PartitionName::in_text(partition, node, reader)?;
        Some(StuckRecord { partition, offset: Some(offset) })
    }
}
