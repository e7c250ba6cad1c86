//! The scenario's events: when they fire, and what they do.

use std::collections::VecDeque;

use super::group::Group;
use super::journal::Happening;
use super::{Control, World};
use crate::error::Error;
use crate::scenario::expr::Values;
use crate::scenario::measure::{Probe, Reading};
use crate::scenario::settings::{Event, Settings};
use crate::scenario::values::Moment;
use crate::units::{Time, show};

pub struct Script {
    pub states: Vec<EventState>,
    /// The events whose `set` is in force, in the order in which they fired.
    in_force: Vec<usize>,
    trends: Vec<Trend>,
}

#[derive(Clone, Default)]
pub struct EventState {
    pub first_at: Option<Time>,
    pub count: u64,
    holds_since: Option<Time>,
    /// Whether it has fired since its condition last failed.
    is_spent: bool,
    undo_at: Time,
}

/// The recent values of something that a condition takes the `rate` of.
struct Trend {
    probe: Probe,
    window: Time,
    values: VecDeque<(Time, Option<f64>)>,
}

impl Script {
    pub fn new(settings: &Settings) -> Script {
        let inputs =
            settings.event.iter().flat_map(|event| &event.when).flat_map(|when| when.expr.inputs());
        let trends = inputs.filter_map(|(reading, window)| {
            Some(Trend { probe: reading.probe, window: window?, values: VecDeque::new() })
        });
        Script {
            states: vec![EventState::default(); settings.event.len()],
            in_force: Vec::new(),
            trends: trends.collect(),
        }
    }
}

impl Values for World<'_> {
    fn value(&self, reading: &Reading) -> Option<f64> {
        self.read(reading.probe)
    }

    /// Unknown until a whole window has passed.
    fn trend(&self, reading: &Reading, window: Time) -> Option<f64> {
        let trend = self
            .script
            .trends
            .iter()
            .find(|trend| (trend.probe, trend.window) == (reading.probe, window))?;
        let (&(then, old), &(now, new)) = (trend.values.front()?, trend.values.back()?);
        (now - then >= window).then_some((new? - old?) / (now - then).seconds())
    }
}

impl World<'_> {
    /// Puts on the agenda all that is timed from the event `after`, or from the start of the run.
    pub(super) fn schedule_followers(&mut self, after: Option<usize>) {
        let settings = &self.scenario.settings;
        let mut schedule = |moment: &Moment, control| {
            if moment.after == after {
                self.agenda.add(self.now + moment.delay, control);
            }
        };
        for (index, group) in settings.group.iter().enumerate() {
            schedule(&group.start, Control::StartGroup(index));
        }
        for (index, event) in settings.event.iter().enumerate() {
            event.at.iter().for_each(|at| schedule(at, Control::Fire(index)));
        }
        // After the events, so that a producer draws its first arrival under what they set.
        for (index, producer) in settings.producer.iter().enumerate() {
            schedule(&producer.start, Control::StartProducer(index));
            producer.stop.iter().for_each(|stop| schedule(stop, Control::StopProducer(index)));
        }
    }

    /// Looks at every `when`, and puts the events that are due on the agenda.
    pub(super) fn watch_conditions(&mut self) {
        let now = self.now;
        for index in 0..self.script.trends.len() {
            let value = self.read(self.script.trends[index].probe);
            let trend = &mut self.script.trends[index];
            trend.values.push_back((now, value));
            while trend.values.get(1).is_some_and(|(at, _)| now - *at >= trend.window) {
                trend.values.pop_front();
            }
        }
        for (index, event) in self.scenario.settings.event.iter().enumerate() {
            let Some(when) = event
                .when
                .as_ref()
                .filter(|_| event.repeat || self.script.states[index].count == 0)
            else {
                continue;
            };
            let holds = when.holds(self);
            let state = &mut self.script.states[index];
            if !holds {
                (state.holds_since, state.is_spent) = (None, false);
            } else if now - *state.holds_since.get_or_insert(now) >= event.r#for
                && !std::mem::replace(&mut state.is_spent, true)
            {
                self.agenda.add(now, Control::Fire(index));
            }
        }
    }

    pub(super) fn fire(&mut self, index: usize) -> Result<(), Error> {
        let (now, event) = (self.now, &self.scenario.settings.event[index]);
        self.shared.journal.note(
            now,
            Happening::Event,
            &event.name,
            describe(event, &self.settings),
        );
        let state = &mut self.script.states[index];
        state.count += 1;
        if let Some(lasts) = event.lasts {
            state.undo_at = now + lasts;
            self.agenda.add(now + lasts, Control::Undo(index));
        }
        if state.first_at.is_none() {
            state.first_at = Some(now);
            self.schedule_followers(Some(index));
        }
        if event.set.is_some() {
            self.script.in_force.retain(|&other| other != index);
            self.script.in_force.push(index);
            self.apply(self.scenario.settings_under(&self.script.in_force, &self.settings)?);
        }
        // A helper that this event starts takes its place before the event moves anyone's offsets.
        for group in 0..self.groups.len() {
            if self.groups[group].core.rules.start
                == (Moment { after: Some(index), delay: Time::ZERO })
            {
                self.start_group(group);
            }
        }
        if let Some(reset) = &event.reset {
            let offsets = Group::locate(&self.groups, reset.group, reset.to, now, &self.shared);
            self.groups[reset.group].reset(&offsets, now, &mut self.shared);
            // A backlog that the reset skips is gone now, and not at the next reading.
            self.read_backlogs();
            self.watches.read(&self.groups, &self.shared.works, now);
        }
        if let Some(crash) = &event.crash {
            self.groups[crash.group].crash(crash.consumers, now, &mut self.shared);
        }
        if let Some(deploy) = &event.deploy {
            self.groups[deploy.group].deploy(now);
        }
        Ok(())
    }

    pub(super) fn undo(&mut self, index: usize) -> Result<(), Error> {
        // An event that fired again in the meantime lasts from then.
        if self.script.states[index].undo_at == self.now && self.script.in_force.contains(&index) {
            self.shared.journal.note(
                self.now,
                Happening::Undo,
                &self.scenario.settings.event[index].name,
                "its settings are undone",
            );
            self.script.in_force.retain(|&other| other != index);
            self.apply(self.scenario.settings_under(&self.script.in_force, &self.settings)?);
        }
        Ok(())
    }
}

fn describe(event: &Event, settings: &Settings) -> String {
    let name = |group: usize| &settings.group[group].name;
    let leaves = event.set.iter().flat_map(|patch| patch.0.leaves());
    let mut parts: Vec<_> = event.when.iter().map(|when| when.text.clone()).collect();
    parts.extend(leaves.map(|(path, value)| format!("{path} = {}", value.plain())));
    parts.extend(event.lasts.map(|lasts| format!("for {}", show::time(lasts.seconds()))));
    parts.extend(event.reset.iter().map(|reset| format!("resets {}", name(reset.group))));
    parts.extend(event.crash.iter().map(|crash| {
        format!("crashes {} of {}", show::counted(crash.consumers as f64, "pod"), name(crash.group))
    }));
    parts.extend(event.deploy.iter().map(|deploy| format!("deploys {}", name(deploy.group))));
    parts.join("; ")
}
