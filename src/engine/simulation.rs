//! One run. It can be paused, cloned to try two futures, or cancelled by dropping it.

use std::sync::Arc;

use typed_index_collections::{TiVec, ti_vec};

use super::agenda::Agenda;
use super::audit::audit;
use super::autoscale::Autoscaler;
use super::conditions::Conditions;
use super::detail::Detail;
use super::grain;
use super::group::Group;
use super::ids::{EventId, GroupId, RevisionId, TopicId};
use super::journal::EntryKind;
use super::meters::Meters;
use super::pipeline::Pipeline;
use super::readings::Readings;
use super::recorder::{Outcome, Recorder};
use super::schedule::Schedule;
use super::script::{self, Control, Script};
use super::stride::Stride;
use super::watches::Watches;
use crate::error::Error;
use crate::scenario::Scenario;
use crate::scenario::settings::Settings;
use crate::scenario::values::{Grain, Moment};
use crate::units::Time;

/// Kafka's first deletion pass comes this long after the broker starts.
const FIRST_RETENTION_PASS: Time = Time::secs(30);

#[derive(Clone)]
pub struct Simulation {
    scenario: Scenario,
    now: Time,
    last_step: Time,
    next_step: Time,
    agenda: Agenda<Control>,
    schedule: Schedule,
    stride: Stride,
    pipeline: Pipeline,
    script: Script,
    conditions: Conditions,
    autoscalers: TiVec<GroupId, Autoscaler>,
    meters: Meters,
    watches: Watches,
    recorder: Recorder,
}

impl Simulation {
    pub fn new(scenario: &Scenario, detail: Detail) -> Simulation {
        let settings = &scenario.settings;
        let mut agenda = Agenda::new();
        script::schedule_followers(None, settings, Time::ZERO, &mut agenda);
        for topic in settings.topic.keys() {
            agenda.add(first_retention_pass(topic, scenario), Control::RetentionPass(topic));
        }
        let pipeline = Pipeline::new(scenario, detail);
        Simulation {
            scenario: scenario.clone(),
            now: Time::ZERO,
            last_step: Time::ZERO,
            next_step: Time::ZERO,
            agenda,
            schedule: Schedule::new(settings),
            stride: Stride::default(),
            script: Script::new(settings),
            conditions: Conditions::new(settings),
            autoscalers: ti_vec![Autoscaler::default(); settings.group.len()],
            meters: Meters::new(settings),
            watches: Watches::new(&pipeline),
            pipeline,
            recorder: Recorder::new(settings, detail),
        }
    }

    /// Runs whole windows until the clock is at `time` or past it, so a pause changes no result.
    ///
    /// Fails only if events that are each valid turn out to contradict one another, or on an
    /// [`Excess`](super::excess::Excess).
    pub fn run_until(&mut self, time: Time) -> Result<(), Error> {
        while self.now < time.min(self.scenario.settings.duration) {
            self.take_readings();
            while let Some(control) = self.agenda.pop_due(self.now) {
                self.control(control)?;
            }
            self.run_window()?;
        }
        Ok(())
    }

    /// A measure of the computing that the run has cost so far, in which a single message counts as 1. The
    /// measure is the same on any machine.
    pub fn effort(&self) -> u64 {
        self.pipeline.shared.effort
    }

    #[cfg(test)]
    pub fn shortcuts(&mut self) -> &mut super::shortcut_log::ShortcutLog {
        &mut self.pipeline.shared.shortcuts
    }

    /// Whether a check is sure to fail, whatever happens from now on.
    pub fn has_failed(&mut self) -> bool {
        self.pipeline.judge_objectives(self.now);
        let settings = &self.scenario.settings;
        self.pipeline.shared.objectives.has_failed(&self.scenario)
            || settings.checks.iter().any(|check| check.expr.has_peaked_too_high(&self.recorder))
    }

    /// Runs what is left, and checks the invariants.
    pub fn finish(mut self) -> Result<Outcome, Error> {
        self.run_until(Time::NEVER)?;
        self.take_readings();
        self.pipeline.judge_objectives(self.now);
        audit(&self.pipeline);
        let Simulation { now, ref pipeline, ref watches, ref meters, ref script, .. } = self;
        let readings = Readings { now, pipeline, watches, meters, script };
        Ok(self.recorder.finish(&self.scenario.settings, &readings))
    }

    fn run_window(&mut self) -> Result<(), Error> {
        let horizon = self.pipeline.begin_window(self.now);
        let may_stride = self.pipeline.settings.grain == Grain::Flow
            && self.now == self.last_step
            && !self.conditions.are_watched();
        if may_stride {
            self.lengthen_step();
        }
        let horizon =
            horizon.min(self.next_step).min(self.watches.due()).min(self.agenda.next_time());
        let window = grain::window(&self.pipeline, self.now, horizon, self.next_look());
        self.schedule.run_window(&mut self.pipeline, self.now, window);
        self.now = window.end;
        if let Some(excess) = self.pipeline.shared.excess {
            let (path, problem) = excess.problem(&self.pipeline.settings);
            return Err(self.scenario.error_at(&path, problem));
        }
        self.pipeline.tidy_logs(self.now);
        Ok(())
    }

    /// Postpones the next step and the next reading of backlogs, for as long as a flow needs neither.
    fn lengthen_step(&mut self) {
        let Simulation { now, ref pipeline, ref autoscalers, .. } = *self;
        let Settings { step, duration, .. } = *pipeline.settings;
        let latest =
            self.recorder.row_ends_at(now, step).min(self.agenda.next_time()).min(duration);
        let end = self.stride.next(pipeline, autoscalers, now, latest);
        if end > self.next_step {
            self.next_step = end.min(duration);
            self.watches.postpone(self.next_step);
        }
    }

    /// When an autoscaler or an event next acts on a small lag, which a blurred window would hide.
    fn next_look(&self) -> Time {
        let Pipeline { settings, groups, .. } = &self.pipeline;
        // A flow knows how far each member is into its poll, and draws the small lag that an autoscaler sees.
        let flows = |group: &Group| !group.has_started() || group.spec().shortcuts.flow;
        if !settings.grain.blurs() || settings.grain == Grain::Flow && groups.iter().all(flows) {
            return Time::NEVER;
        }
        let scaling = self.autoscalers.iter().map(Autoscaler::due).fold(Time::NEVER, Time::min);
        let scaling = scaling.next_beat(self.next_step, settings.step);
        scaling.min(self.agenda.next_time_of(|control| matches!(control, Control::Fire(_))))
    }

    fn take_readings(&mut self) {
        if self.now == self.next_step.min(self.watches.due()) {
            self.pipeline.read_backlogs(self.now);
        }
        if self.now == self.watches.due() {
            self.read_watches();
        }
        if self.now == self.next_step {
            self.step();
        }
    }

    fn read_watches(&mut self) {
        self.pipeline.count_expected_messages(self.now);
        self.watches.read(&self.pipeline, self.now);
    }

    /// Reads the gauges, and then runs whatever acts on them: collapses, the broker's memory limit,
    /// `stop_at`, autoscalers and `when` conditions.
    fn step(&mut self) {
        let Simulation { now, pipeline, watches, meters, script, .. } = self;
        let now = *now;
        let since = std::mem::replace(&mut self.last_step, now);
        self.next_step = (now + pipeline.settings.step).min(pipeline.settings.duration);

        pipeline.measure(since, now);
        meters.update(pipeline, now - since);
        let shared = &mut pipeline.shared;
        for (index, downstream) in shared.downstreams.iter_mut_enumerated() {
            downstream.judge(meters.call_rate(index), since, now, &mut shared.journal);
        }
        self.recorder.record(&Readings { now, pipeline, watches, meters, script }, now - since);

        let shared = &mut pipeline.shared;
        shared.cluster.broker.judge(&pipeline.settings.broker, now, &mut shared.journal);
        for (index, group) in pipeline.groups.iter_mut_enumerated() {
            group.stop_if_done(watches.is_caught_up(index), now, shared);
            if let Some(wanted) = self.autoscalers[index].decide(group, &shared.cluster, now) {
                group.scale_to(wanted, now, shared);
            }
        }
        self.look_at_conditions();
    }

    fn look_at_conditions(&mut self) {
        let Simulation { now, pipeline, watches, meters, script, conditions, .. } = self;
        let now = *now;
        if conditions.reads_objectives() {
            pipeline.judge_objectives(now);
        }
        let readings = Readings { now, pipeline, watches, meters, script };
        let met = conditions.newly_met(&self.scenario.settings, &readings);
        for event in self.scenario.settings.event.keys() {
            if met.contains(&event) {
                self.agenda.add(now, Control::Fire(event));
            } else if conditions.still_holds(event) {
                script.prolong(event, now);
            }
        }
    }

    fn control(&mut self, control: Control) -> Result<(), Error> {
        let pipeline = &mut self.pipeline;
        let now = self.now;
        if !matches!(control, Control::RetentionPass(_)) {
            self.stride.start_again();
        }
        match control {
            Control::Fire(event) => self.fire(event)?,
            Control::Undo(event) => self.undo(event)?,
            Control::StartProducer(producer) => pipeline.start_producer(producer, now),
            Control::StopProducer(producer) => pipeline.stop_producer(producer, now),
            Control::StartGroup(group) => pipeline.start_group(group, now),
            Control::GroupMetadata(group) => pipeline.groups[group].learn_partitions(now),
            Control::ProducerMetadata(producer) => pipeline.refresh_producer(producer),
            Control::Brokers => pipeline.follow_brokers(now, &mut self.agenda),
            Control::RetentionPass(topic) => {
                self.agenda.add(now + pipeline.settings.topic[topic].retention_check, control);
                pipeline.delete_expired(topic, now);
            }
        }
        Ok(())
    }

    fn fire(&mut self, index: EventId) -> Result<(), Error> {
        let now = self.now;
        let settings = self.scenario.settings.clone();
        let event = &settings.event[index];
        let detail = script::describe(event, &settings);
        self.pipeline.shared.journal.note(now, EntryKind::Event, &event.name, detail);
        self.script.fire(index, &settings, now, &mut self.agenda);
        if let Some(deploy) = &event.deploy {
            self.pipeline.groups[deploy.group].add_revision(index, deploy);
        }
        if event.changes_settings() {
            self.apply_events()?;
        }
        // A helper that this event starts takes its position before the event resets any group's offsets.
        for (group, rules) in settings.group.iter_enumerated() {
            if rules.start == (Moment { after: Some(index), delay: Time::ZERO }) {
                self.pipeline.start_group(group, now);
            }
        }
        if let Some(reset) = &event.reset {
            self.pipeline.reset_group(reset, now);
            // A backlog that the reset skips is gone now, and not at the next reading.
            self.pipeline.read_backlogs(self.now);
            self.read_watches();
        }
        if let Some(fail) = &event.fail {
            self.pipeline.fail_brokers(fail, now, &mut self.agenda);
        }
        if let Some(crash) = &event.crash {
            self.pipeline.groups[crash.group].crash(crash, now, &mut self.pipeline.shared);
        }
        if let Some(deploy) = &event.deploy {
            self.pipeline.groups[deploy.group].deploy(deploy, now);
        }
        Ok(())
    }

    fn undo(&mut self, index: EventId) -> Result<(), Error> {
        if self.script.undo(index, self.now) {
            let name = &self.scenario.settings.event[index].name;
            self.pipeline.shared.journal.note(
                self.now,
                EntryKind::Undo,
                name,
                "the settings that this event changed are undone",
            );
            self.apply_events()?;
        }
        Ok(())
    }

    /// Puts in force what the events that have fired, and are not undone, have set.
    fn apply_events(&mut self) -> Result<(), Error> {
        let before = self.pipeline.settings.clone();
        let under = |has_deploy: &dyn Fn(EventId) -> bool| {
            self.scenario.settings_under(&self.script.layers(has_deploy), &before).map(Arc::new)
        };
        let groups = &self.pipeline.groups;
        let settings =
            under(&|event| groups.iter().any(|group| group.revisions().is_in_template(event)))?;
        let mut of_pods = TiVec::new();
        for group in groups {
            let read = |(revision, deploys): (RevisionId, &[EventId])| {
                Ok((revision, under(&|event| deploys.contains(&event))?))
            };
            of_pods.push(
                group.revisions().beside_the_template().map(read).collect::<Result<_, Error>>()?,
            );
        }
        self.pipeline.apply(settings, &of_pods, self.now, &mut self.agenda);
        self.watches.apply(Some(&before), &self.pipeline);
        Ok(())
    }
}

/// The time of the topic's first retention pass. A flow leaves out the passes that come before any message
/// can have expired, since each pass would end a stride.
fn first_retention_pass(topic: TopicId, scenario: &Scenario) -> Time {
    let start = &scenario.settings.topic[topic];
    let first_expiry = |settings: &Settings| match &settings.topic[topic] {
        rules if settings.grain == Grain::Flow && rules.retention_bytes.is_none() => {
            rules.retention - start.backlog_age
        }
        _ => Time::ZERO,
    };
    let expiry =
        scenario.phases.iter().map(first_expiry).fold(first_expiry(&scenario.settings), Time::min);
    expiry
        .clamp(FIRST_RETENTION_PASS, scenario.settings.duration.max(FIRST_RETENTION_PASS))
        .next_beat(FIRST_RETENTION_PASS, start.retention_check)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_that_is_paused_or_cloned_ends_as_it_would_have() {
        for name in ["pause-resume", "rebalance-storm", "drop-block-store"] {
            let scenario = Scenario::open(name).unwrap().set("duration", "20m").unwrap();
            let ended = |simulation: Simulation| format!("{:?}", simulation.finish().unwrap());
            let mut paused = Simulation::new(&scenario, Detail::Outline);
            let whole = ended(paused.clone());
            for millis in [1, 12_345, 400_000] {
                paused.run_until(Time::millis(millis)).unwrap();
                assert!(
                    (Time::millis(millis)..=Time::millis(millis + 1_000)).contains(&paused.now)
                );
            }
            assert!(ended(paused.clone()) == whole && ended(paused) == whole, "{name}");
        }
    }
}
