//! Which groups read and write which topics, over every setting that events can bring.

use typed_index_collections::{TiVec, ti_vec};

use super::ids::{GroupId, TopicId};
use super::log::Source;
use super::topic::Tagging;
use crate::scenario::Scenario;
use crate::scenario::settings::{OffsetReset, Settings};
use crate::scenario::values::{Grain, Position};

#[derive(Clone)]
pub struct Wiring {
    pub readers: TiVec<TopicId, Vec<GroupId>>,
    pub tagging: TiVec<TopicId, Tagging>,
    /// Whether a message can spend time before it reaches the topic: in earlier stages, or held by its producer.
    pub has_transit: TiVec<TopicId, bool>,
    /// Whether a group ever keeps the order of the topic's keys.
    pub is_read_by_key: TiVec<TopicId, bool>,
    /// Whether a group may come back for messages that all groups have finished.
    pub is_replayed: TiVec<TopicId, bool>,
    /// How many stages of a pipeline come before each topic, and each group.
    pub topic_depth: TiVec<TopicId, usize>,
    pub group_depth: TiVec<GroupId, usize>,
    pub deepest: usize,
}

impl Wiring {
    pub fn new(scenario: &Scenario) -> Wiring {
        let settings: &Settings = &scenario.settings;
        let topics = settings.topic.keys();
        let groups = settings.group.keys();
        let phases = || scenario.phases.iter().chain([&*scenario.settings]);
        let written_by = |group: GroupId| {
            phases()
                .flat_map(|phase| phase.group[group].writes())
                .map(|write| write.0.topic)
                .collect()
        };
        let writes: TiVec<GroupId, Vec<TopicId>> = groups.clone().map(written_by).collect();
        let reads = |group: GroupId| &settings.group[group].topic;
        let readers: TiVec<TopicId, Vec<_>> = topics
            .clone()
            .map(|topic| groups.clone().filter(|&group| reads(group).contains(&topic)).collect())
            .collect();

        let mut topic_depth = ti_vec![0; settings.topic.len()];
        let mut group_depth = ti_vec![0; settings.group.len()];
        let mut is_moving = true;
        while std::mem::take(&mut is_moving) {
            for group in groups.clone() {
                group_depth[group] =
                    reads(group).iter().map(|&topic| topic_depth[topic]).max().unwrap_or(0);
                for &topic in &writes[group] {
                    is_moving |= topic_depth[topic] <= group_depth[group];
                    topic_depth[topic] = topic_depth[topic].max(group_depth[group] + 1);
                }
            }
        }

        let has_keys = phases()
            .any(|phase| phase.producer.iter().any(|producer| producer.keys.named().is_some()));
        let has_transit: TiVec<TopicId, bool> = topics
            .clone()
            .map(|topic| {
                topic_depth[topic] > 0 || phases().any(|phase| phase.may_hold_sends(topic))
            })
            .collect();
        let is_read_by_key: TiVec<TopicId, bool> =
            topics.clone().map(|topic| phases().any(|phase| phase.is_read_by_key(topic))).collect();
        let tagging = |topic: TopicId| {
            let mut sources =
                settings.producer.keys().filter(|&index| settings.producer[index].topic == topic);
            match (sources.next(), sources.next()) {
                _ if readers[topic].is_empty() => Tagging::Sole(Source::BACKLOG),
                _ if has_keys && readers[topic].iter().any(|&group| !writes[group].is_empty()) => {
                    Tagging::SourceAndKey
                }
                _ if has_keys && is_read_by_key[topic] && settings.grain != Grain::Flow => {
                    Tagging::SourceAndKey
                }
                (sole, None) if !has_transit[topic] => {
                    Tagging::Sole(sole.map_or(Source::BACKLOG, Source::producer))
                }
                _ => Tagging::Source,
            }
        };
        let goes_back = |&group: &GroupId| {
            let rules = &settings.group[group];
            let starts_at_the_end = rules.start_from.map_or_else(
                || {
                    phases()
                        .all(|phase| phase.group[group].auto_offset_reset == OffsetReset::Latest)
                },
                |position| position == Position::Latest,
            );
            let is_reset =
                settings.event.iter().filter_map(|event| event.reset.as_ref()).any(|reset| {
                    reset.group == group
                        && !matches!(reset.to, Position::Latest | Position::Shift(0..))
                });
            is_reset || !rules.runs_from_the_start() && !starts_at_the_end
        };
        Wiring {
            tagging: topics.map(tagging).collect(),
            is_replayed: readers.iter().map(|readers| readers.iter().any(goes_back)).collect(),
            deepest: topic_depth.iter().copied().max().unwrap_or(0),
            has_transit,
            is_read_by_key,
            readers,
            topic_depth,
            group_depth,
        }
    }
}
