//! The groups that a message passes through on its way to an objective's group.

use typed_index_collections::{TiVec, ti_vec};

use crate::engine::group::ledger::End;
use crate::engine::ids::{GroupId, TopicId};
use crate::scenario::Scenario;
use crate::scenario::settings::Settings;

#[derive(Clone)]
pub struct Stages {
    groups: TiVec<GroupId, Stage>,
    /// For each topic: how many of the objective's messages result from one message in that topic.
    topics: TiVec<TopicId, f64>,
}

#[derive(Clone, Copy, Default)]
struct Stage {
    /// Whether the group does the objective's work, as the main group or as a helper.
    is_last: bool,
    /// How many of the objective's messages result from each message that the group processes.
    fan_out: f64,
    dead_letter: Option<TopicId>,
}

/// The groups that do the `last` group's work, and every group whose messages reach them.
pub fn stages_up_to(last: GroupId, settings: &Settings) -> Vec<GroupId> {
    let stages = Stages::up_to(last, settings);
    settings.group.keys().filter(|&group| stages.fan_out_of(group) > 0.0).collect()
}

impl Stages {
    pub fn up_to(last: GroupId, settings: &Settings) -> Stages {
        let stage = |index: GroupId| Stage {
            is_last: settings.main_of(index) == settings.main_of(last),
            fan_out: 0.0,
            dead_letter: settings.group[index].errors.dead_letter,
        };
        let mut stages = Stages {
            groups: settings.group.keys().map(stage).collect(),
            topics: ti_vec![0.0; settings.topic.len()],
        };
        // Each pass reaches one stage further upstream. Pipelines have no loops, so the fan-outs settle.
        for _ in 0..=settings.group.len() {
            let before = stages.topics.clone();
            stages.spread(settings);
            if stages.topics == before {
                break;
            }
        }
        stages
    }

    fn spread(&mut self, settings: &Settings) {
        let mut topics = ti_vec![0.0; settings.topic.len()];
        for (stage, group) in self.groups.iter_mut().zip(&settings.group) {
            let outputs =
                group.output.0.iter().map(|output| output.each * self.topics[output.topic]);
            stage.fan_out = if stage.is_last { 1.0 } else { outputs.sum() };
            if group.helps.is_none() {
                group.topic.iter().for_each(|&topic| topics[topic] += stage.fan_out);
            }
        }
        self.topics = topics;
    }

    #[inline(always)]
    pub fn is_last(&self, group: GroupId) -> bool {
        self.groups[group].is_last
    }

    pub fn fan_out_of(&self, group: GroupId) -> f64 {
        self.groups[group].fan_out
    }

    pub fn fan_out_from(&self, topic: TopicId) -> f64 {
        self.topics[topic]
    }

    /// About the most messages that the objective can judge in a whole run. `f64::MAX` if events change the
    /// traffic or where groups write it.
    pub fn most_messages(&self, scenario: &Scenario) -> f64 {
        let settings = &scenario.settings;
        let has_same_traffic = |phase: &Settings| {
            let mut groups = phase.group.iter().zip(&settings.group);
            phase.producer == settings.producer
                && groups.all(|(then, now)| then.writes() == now.writes())
        };
        if !scenario.phases.iter().all(has_same_traffic) {
            return f64::MAX;
        }
        let sent = settings.producer.iter().map(|producer| {
            producer.expected_messages(settings.duration) * self.topics[producer.topic]
        });
        let waiting = settings
            .topic
            .iter()
            .zip(&self.topics)
            .map(|(topic, fan_out)| topic.total_backlog() as f64 * fan_out);
        sent.chain(waiting).sum()
    }

    /// How many of the objective's messages will never be processed, for each message that `group` brings to
    /// this `end`.
    pub fn dropped_by(&self, group: GroupId, end: End) -> f64 {
        let stage = self.groups[group];
        let letters_go_on = stage.dead_letter.is_some_and(|topic| self.topics[topic] > 0.0);
        match end {
            End::Processed => 0.0,
            End::DeadLettered if letters_go_on => 0.0,
            End::DeadLettered | End::Skipped => stage.fan_out,
        }
    }
}
