//! Every setting: its type, bounds, default and meaning.

mod downstream;
mod event;
mod group;
mod producer;
mod topic;

use std::sync::LazyLock;

pub use downstream::{Breaker, Call, Downstream, Per};
pub use event::Event;
pub use group::*;
pub use producer::{Arrivals, OnOutage, OverLimit, Producer};
pub use topic::{Backlog, Broker, Topic};

use super::expr::Condition;
pub use super::form::Named;
use super::form::{Form, List, Setting, of, table};
use super::shape::Shape;
use super::values::{PERIOD, Whole};
use crate::units::Time;

const WHOLE_RUN: &str = "it describes the whole run";

table! {
    pub struct Settings {
        /// The heading of the verdict, the charts and the report.
        title: Option<String> = of::<String>().optional().fixed(WHOLE_RUN),
        /// What the scenario is about, for the report and `lagsim list`.
        description: Option<String> = of::<String>().optional().fixed(WHOLE_RUN),
        /// How much time to simulate.
        duration: Time = PERIOD.required().fixed(WHOLE_RUN),
        /// Chooses the random draws. The same seed gives the same bytes.
        seed: u64 = Whole(0, u64::MAX).or("1").fixed(WHOLE_RUN),
        /// How often gauges are read, and `when`, autoscalers and broker memory act.
        step: Time = PERIOD.or("1s").fixed(WHOLE_RUN),
        /// Moves messages in bundles of up to this many, for very large runs.
        grain: u64 = Whole(1, 1_000_000).or("1").fixed(WHOLE_RUN),
        /// Your goals. `run` exits 1 if one fails; ranking and `plan` use them.
        checks: Vec<Condition> = List(Condition::ON_RESULTS).or_empty().fixed(WHOLE_RUN),
        /// What the scenario, as written, is known to show. Not inherited by variants.
        expect: Vec<Condition> = List(Condition::ON_RESULTS).or_empty().fixed(WHOLE_RUN),
        /// The broker's availability and memory.
        broker: Broker = of::<Broker>().or("{}"),
        /// Topics, by name.
        topic: Vec<Named<Topic>> = of::<Vec<Named<Topic>>>().or_empty(),
        /// Sources of traffic, by name.
        producer: Vec<Named<Producer>> = of::<Vec<Named<Producer>>>().or_empty(),
        /// Consumer groups, by name.
        group: Vec<Named<Group>> = of::<Vec<Named<Group>>>().or_empty(),
        /// Databases and APIs that consumers share, by name.
        downstream: Vec<Named<Downstream>> = of::<Vec<Named<Downstream>>>().or_empty(),
        /// Changes, faults and alerts.
        event: Vec<Named<Event>> = of::<Vec<Named<Event>>>().or_empty().fixed(WHOLE_RUN),
    }
}

/// The catalogue of all settings.
pub fn shape() -> &'static Shape {
    static SHAPE: LazyLock<Shape> = LazyLock::new(<Settings as Setting>::shape);
    &SHAPE
}

impl Settings {
    /// Whether a whole backlog can build up within one step, and so never count as waiting.
    pub fn has_coarse_step(&self) -> bool {
        self.step > Time::secs(1) && self.step > self.duration.times(0.1)
    }

    /// How many topics, producers, groups and downstreams there are.
    pub fn tables(&self) -> usize {
        self.topic.len() + self.producer.len() + self.group.len() + self.downstream.len()
    }
}
