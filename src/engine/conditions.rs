//! The `when` condition of each event: whether it holds, and for how long it has held.

use std::collections::VecDeque;

use super::ids::EventId;
use super::readings::Readings;
use crate::scenario::expr::Values;
use crate::scenario::measure::{Probe, Reading, Scope};
use crate::scenario::settings::Settings;
use crate::units::Time;

#[derive(Clone)]
pub struct Conditions {
    /// The state of each event's condition, in the order of the events.
    states: Vec<State>,
    trends: Vec<History>,
    reads_objectives: bool,
    are_watched: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unmet,
    Holding {
        since: Time,
    },
    /// The condition has fired its event, and must become false before it can fire the event again.
    Spent,
}

/// The recent values of something that a condition takes the `rate` of.
#[derive(Clone)]
struct History {
    probe: Probe,
    window: Time,
    values: VecDeque<(Time, Option<f64>)>,
}

struct Live<'a> {
    readings: &'a Readings<'a>,
    trends: &'a [History],
}

impl Conditions {
    pub fn new(settings: &Settings) -> Conditions {
        let inputs =
            settings.event.iter().flat_map(|event| &event.when).flat_map(|when| when.expr.inputs());
        let reads_objectives =
            inputs.clone().any(|(reading, _)| reading.probe.measure.scope() == Scope::Objective);
        let trends = inputs.filter_map(|(reading, window)| {
            Some(History { probe: reading.probe, window: window?, values: VecDeque::new() })
        });
        Conditions {
            states: vec![State::Unmet; settings.event.len()],
            trends: trends.collect(),
            reads_objectives,
            are_watched: settings.event.iter().any(|event| event.when.is_some()),
        }
    }

    /// Whether any event has a `when`, which must be looked at in every step.
    pub fn are_watched(&self) -> bool {
        self.are_watched
    }

    pub fn reads_objectives(&self) -> bool {
        self.reads_objectives
    }

    /// Whether the event's condition has held without a break since it fired.
    pub fn still_holds(&self, event: EventId) -> bool {
        self.states[usize::from(event)] == State::Spent
    }

    /// Looks at every `when`, and returns the events that are to fire.
    pub fn newly_met(&mut self, settings: &Settings, readings: &Readings<'_>) -> Vec<EventId> {
        let now = readings.now;
        for trend in &mut self.trends {
            trend.values.push_back((now, readings.read(trend.probe)));
            while trend.values.get(1).is_some_and(|(at, _)| now - *at >= trend.window) {
                trend.values.pop_front();
            }
        }
        let live = Live { readings, trends: &self.trends };
        let mut due = Vec::new();
        for ((index, event), state) in settings.event.iter_enumerated().zip(&mut self.states) {
            let may_fire = event.repeat || readings.script.times_fired(index) == 0;
            let is_watched = may_fire || *state == State::Spent;
            let (Some(when), true) = (&event.when, is_watched) else { continue };
            *state = match *state {
                _ if !when.holds(&live) => State::Unmet,
                State::Unmet => State::Holding { since: now },
                same => same,
            };
            if matches!(*state, State::Holding { since } if now - since >= event.r#for) {
                *state = State::Spent;
                due.push(index);
            }
        }
        due
    }
}

impl Values for Live<'_> {
    fn value(&self, reading: &Reading) -> Option<f64> {
        self.readings.read(reading.probe)
    }

    /// The reading's change per second over `window`. None until a whole window has passed.
    fn trend(&self, reading: &Reading, window: Time) -> Option<f64> {
        let trend = self
            .trends
            .iter()
            .find(|trend| (trend.probe, trend.window) == (reading.probe, window))?;
        let &(then, old) = trend.values.front()?;
        let &(now, new) = trend.values.back()?;
        (now - then >= window).then_some((new? - old?) / (now - then).seconds())
    }
}
