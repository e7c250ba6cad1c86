//! Runs one window, between two control events. Parts that cannot affect each other run ahead to the window's
//! end, upstream first. The other parts take turns in time order, through the same code.

use typed_index_collections::TiVec;

use super::grain;
use super::group::Group;
use super::ids::{GroupId, MemberId, TopicId};
use super::pipeline::Pipeline;
use super::turns::{Actor, Turns};
use super::window::Window;
use crate::scenario::settings::Settings;
use crate::units::Time;

#[derive(Clone)]
pub struct Schedule {
    turns: Turns,
    /// The topics whose intakes take turns in this window, and the groups that do.
    topics: Vec<TopicId>,
    groups: Vec<GroupId>,
    /// Whether a group's members run ahead between their calls and permits.
    runs_ahead: TiVec<GroupId, bool>,
    /// Whether a group's records can move as a flow in this window.
    can_flow: TiVec<GroupId, bool>,
}

impl Schedule {
    pub fn new(settings: &Settings) -> Schedule {
        Schedule {
            turns: Turns::new(settings),
            topics: Vec::new(),
            groups: Vec::new(),
            runs_ahead: TiVec::new(),
            can_flow: TiVec::new(),
        }
    }

    pub fn run_window(&mut self, pipeline: &mut Pipeline, now: Time, window: Window) {
        let horizon = window.end;
        let can_flow = |group| window.is_blurred && pipeline.can_flow(group, now, horizon);
        self.can_flow.clear();
        self.can_flow.extend(pipeline.groups.keys().map(can_flow));
        let turn_depth = self.choose_turns(pipeline, horizon);
        pipeline.shared.window = window;
        for (index, group) in pipeline.groups.iter_mut_enumerated() {
            group.set_flowing(
                self.can_flow[index] && !self.groups.contains(&index),
                now,
                &mut pipeline.shared,
            );
        }
        grain::begin(&self.topics, pipeline, now);
        for depth in 0..=pipeline.wiring.deepest {
            for topic in pipeline.intakes.keys() {
                if pipeline.wiring.topic_depth[topic] == depth && !self.topics.contains(&topic) {
                    pipeline.run_intake(topic, horizon);
                }
            }
            for (index, group) in pipeline.groups.iter_mut_enumerated() {
                if pipeline.wiring.group_depth[index] == depth && !self.groups.contains(&index) {
                    group.run_ahead(now, horizon, &mut pipeline.shared);
                }
            }
            if turn_depth == Some(depth) {
                self.take_turns(pipeline, now, horizon);
            }
        }
    }

    /// Lists who takes turns: the groups and intakes that can affect each other, and every stage of the
    /// pipeline between them. Returns the depth of the earliest such stage, or none if nobody takes turns.
    fn choose_turns(&mut self, pipeline: &Pipeline, horizon: Time) -> Option<usize> {
        let Pipeline { wiring, intakes, groups, .. } = pipeline;
        self.topics.clear();
        self.groups.clear();
        self.topics.extend(intakes.keys().filter(|&topic| intakes[topic].watches_backlog()));
        let reads_any = |group: GroupId, topics: &[TopicId]| {
            topics.iter().any(|&topic| wiring.readers[topic].contains(&group))
        };
        let takes_turns =
            |group: GroupId| !self.can_flow[group] && groups[group].takes_turns(horizon);
        let coupled =
            groups.keys().filter(|&group| takes_turns(group) || reads_any(group, &self.topics));
        let depths = coupled
            .map(|group| wiring.group_depth[group])
            .chain(self.topics.iter().map(|&topic| wiring.topic_depth[topic]));
        let first = depths.clone().min()?;
        let last = depths.max()?;
        let is_between = |&topic: &TopicId| {
            (first + 1..=last).contains(&wiring.topic_depth[topic])
                && !intakes[topic].watches_backlog()
        };
        self.topics.extend(intakes.keys().filter(is_between));
        let joins = |&group: &GroupId| {
            takes_turns(group)
                || wiring.group_depth[group] <= last && reads_any(group, &self.topics)
        };
        self.groups.extend(groups.keys().filter(joins));
        Some(first)
    }

    fn take_turns(&mut self, pipeline: &mut Pipeline, start: Time, horizon: Time) {
        self.turns.open_until(horizon);
        // An intake that takes turns may bring any member more records.
        let undisturbed_until = if self.topics.is_empty() { horizon } else { start };
        self.groups.iter().for_each(|&group| pipeline.groups[group].begin_turns(undisturbed_until));
        let runs_ahead =
            |group: &Group| self.topics.is_empty() && group.meets_only_in_queues(horizon);
        self.runs_ahead.clear();
        self.runs_ahead.extend(pipeline.groups.iter().map(runs_ahead));
        self.book_all(pipeline, start);
        while let Some((now, actor)) = self.turns.next() {
            match actor {
                Actor::Intake(topic) => pipeline.run_intake(topic, now),
                Actor::Downstream(index) => {
                    while let Some((caller, answer)) = pipeline.shared.downstreams[index].next(now)
                    {
                        pipeline.groups[caller.group].answer(caller, answer);
                    }
                }
                Actor::Limits(group) => pipeline.groups[group].grant_permits(now),
                Actor::Member(group, id) => {
                    if !self.run_member(pipeline, group, id, now) {
                        continue;
                    }
                }
                Actor::Control(group) => {
                    pipeline.groups[group].control(now, &mut pipeline.shared);
                    if self.topics.is_empty() {
                        pipeline.flow_if_quiet(group, now);
                    }
                }
            }
            self.book_all(pipeline, now);
        }
        self.topics.iter().for_each(|&topic| pipeline.run_intake(topic, horizon));
    }

    /// Runs one member's turn, and returns whether the turn may have given other actors something to do.
    #[inline(always)]
    fn run_member(
        &mut self,
        pipeline: &mut Pipeline,
        group: GroupId,
        id: MemberId,
        now: Time,
    ) -> bool {
        // With no intake to wake, nothing can affect the member before the next turn.
        let until = if self.topics.is_empty() { self.turns.free_until().max(now) } else { now };
        let shared = &mut pipeline.shared;
        let horizon = if self.runs_ahead[group] { shared.window.end } else { until };
        shared.turn_end = until;
        let shortcut = pipeline.groups[group].run_shortcut(id, shared);
        let due =
            shortcut.unwrap_or_else(|| pipeline.groups[group].run_member(id, horizon, shared));
        shared.turn_end = Time::NEVER;
        self.turns.book(Actor::Member(group, id), pipeline.wiring.group_depth[group], due);
        shortcut.is_none()
    }

    /// Books a turn for whoever the last turn may have given something to do.
    #[inline(always)]
    fn book_all(&mut self, pipeline: &mut Pipeline, now: Time) {
        for &topic in &self.topics {
            if pipeline.intakes[topic].watches_backlog() {
                pipeline.intakes[topic].gate.backlog = pipeline.largest_backlog(topic);
            }
            let intake = &mut pipeline.intakes[topic];
            intake.clock = now;
            let due = intake.next_time(&pipeline.shared.cluster.topics[topic]);
            self.turns.book(Actor::Intake(topic), pipeline.wiring.topic_depth[topic], due.max(now));
        }
        for (index, downstream) in pipeline.shared.downstreams.iter_enumerated() {
            self.turns.book(Actor::Downstream(index), 0, downstream.due().max(now));
        }
        for &index in &self.groups {
            let group = &mut pipeline.groups[index];
            let depth = pipeline.wiring.group_depth[index];
            self.turns.book(Actor::Limits(index), depth, group.permits_due().max(now));
            self.turns.book(Actor::Control(index), depth, group.control_due().max(now));
            while let Some((id, due)) = group.next_woken(now, &pipeline.shared.cluster) {
                self.turns.book(Actor::Member(index, id), depth, due);
            }
        }
    }
}
