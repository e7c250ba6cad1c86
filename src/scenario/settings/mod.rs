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
use super::values::{BundleSize, Grain, OrWord, PERIOD, Whole};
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
        /// How often gauges are read, and `when`, autoscalers and broker memory act. It can be longer under a numeric `grain`.
        step: Time = PERIOD.or("1s").fixed(WHOLE_RUN),
        /// For large runs: `auto` bundles messages where no result shows it. A number bundles about so many, and blurs short latencies.
        grain: Grain = OrWord(BundleSize, "auto", Grain::Auto).or("1").fixed(WHOLE_RUN),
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
    /// How often backlogs are read for `episodes` and `drained_at`, whatever the `step`: each
    /// second, or in a very long or wide run, as many seconds apart as keeps the readings cheap.
    pub fn backlog_period(&self) -> Time {
        const MOST_READINGS: u64 = 100_000;
        const MOST_PARTITION_READINGS: u64 = 10_000_000;
        let topics = self.group.iter().flat_map(|group| &group.topic);
        let partitions: u64 = topics.map(|&topic| self.topic[topic].partitions).sum();
        let readings = (MOST_PARTITION_READINGS / partitions.max(1)).clamp(1_000, MOST_READINGS);
        Time::secs((self.duration.seconds() / readings as f64).ceil() as i64)
    }

    /// The `step` of a scenario that states none. A blurred run that is too long and wide to read
    /// each second is read with its backlogs, unless something acts on the gauges in any of its `phases`.
    pub fn default_step(&self, phases: &[Settings]) -> Time {
        let is_only_watched = !phases.iter().chain([self]).any(Settings::acts_at_steps);
        if self.grain.blurs() && is_only_watched { self.backlog_period() } else { self.step }
    }

    fn acts_at_steps(&self) -> bool {
        self.broker.memory_limit.is_some()
            || self.event.iter().any(|event| event.when.is_some())
            || self.downstream.iter().any(|downstream| downstream.collapse.is_some())
            || self
                .group
                .iter()
                .any(|group| group.autoscale.is_some() || group.stop_at != StopAt::Never)
    }

    /// The time between two readings of either kind.
    pub fn usual_window(&self) -> Time {
        self.step.min(self.backlog_period())
    }

    /// Whether a whole backlog can come and go between two readings of the gauges.
    pub fn has_coarse_step(&self) -> bool {
        self.step > Time::secs(1) && self.step > self.duration.times(0.1)
    }

    /// How many topics, producers, groups and downstreams there are.
    pub fn tables(&self) -> usize {
        self.topic.len() + self.producer.len() + self.group.len() + self.downstream.len()
    }
}
