//! Every setting: its type, bounds, default and meaning.

mod autoscale;
mod client;
mod downstream;
mod event;
mod group;
mod kubernetes;
mod objective;
mod pod;
mod producer;
mod topic;

use std::sync::LazyLock;

pub use autoscale::*;
pub use client::{CLIENT_DEFAULTS, Client, Framework};
pub use downstream::{Breaker, Call, Downstream, Per};
pub use event::{Crash, Deploy, Event, Fail, Failure, Patch, Pods, Reset};
pub use group::*;
pub use objective::Objective;
pub use pod::{PartitionName, Pod};
pub use producer::{Acks, Arrivals, OnOutage, OverLimit, Producer};
pub use topic::{Backlog, Broker, Topic};

pub use super::assignor::Assignor;
use super::expr::Condition;
pub use super::form::Named;
use super::form::{Form, List, Setting, Tables, choice, of, table};
use super::ids::{DownstreamId, EventId, GroupId, ObjectiveId, ProducerId, TopicId};
use super::measure::{Measure, Owner, Probe, Scope};
use super::path::Path;
use super::shape::Shape;
use super::values::{BundleSize, Grain, OrWord, PERIOD, Price, Whole};
use crate::units::{Time, WallClock, show};

const WHOLE_RUN: &str = "set it outside the event: this setting describes the whole run";

table! {
    pub struct Settings {
        /// The heading of the verdict, the charts and the report.
        title: Option<String> = of::<String>().optional().fixed(WHOLE_RUN),
        /// What the scenario is about. The report and the what-if page show this text.
        description: Option<String> = of::<String>().optional().fixed(WHOLE_RUN),
        /// How much time to simulate.
        duration: Time = PERIOD.required().fixed(WHOLE_RUN),
        /// The wall-clock time at which the run starts, such as `"2026-11-27 09:00 UTC"` or `"09:00"`.
        /// Reports and charts then show clock times, and the scenario may use them, as in `at = "09:30"`.
        starts_at: Option<WallClock> = of::<WallClock>().optional().fixed(WHOLE_RUN),
        /// The seed of the random numbers. The same scenario and seed give exactly the same results.
        seed: u64 = Whole(0, u64::MAX).or("1").fixed(WHOLE_RUN),
        /// How often gauges such as lag are read. Conditions in `when`, autoscalers and the broker's memory
        /// limit act only at these readings. If `step` is not set, a very large run with a `grain` of `flow`
        /// or above 1 can get a longer step.
        step: Time = PERIOD.or("1s").fixed(WHOLE_RUN),
        /// Speeds up a large run by moving messages in bundles. `1` simulates each message. `auto` bundles
        /// only deep in a backlog, so latencies stay true. A larger number bundles about that many messages,
        /// which hides short latencies. `flow` computes with rates: it is the quickest, and hides short
        /// latencies too.
        grain: Grain = OrWord(OrWord(BundleSize, "auto", Grain::Auto), "flow", Grain::Flow).or("1").fixed(WHOLE_RUN),
        /// Where heartbeats, timed commits and KEDA's checks are in their cycles when the run starts.
        /// `aligned` starts the cycles at fixed points, and `random` draws those points from the seed.
        phases: Phases = of::<Phases>().or("aligned").fixed(WHOLE_RUN),
        /// The currency that prices are in, as a name or a sign, such as `"EUR"` or `"$"`.
        currency: Option<String> = of::<String>().optional().fixed(WHOLE_RUN),
        /// Notes that are printed with every verdict, such as what the scenario leaves out.
        caveats: Vec<String> = List(of::<String>()).or_empty().fixed(WHOLE_RUN),
        /// The paths of the settings whose values are guesses. Every verdict names each guess, until a
        /// variant or `--set` replaces its value.
        assumed: Vec<String> = List(of::<String>()).or_empty().fixed(WHOLE_RUN),
        /// The paths of the settings whose values are guesses that decide the answer. Until a variant or
        /// `--set` replaces those values, the verdict asks for them, and no goal counts as met.
        unknown: Vec<String> = List(of::<String>()).or_empty().fixed(WHOLE_RUN),
        /// A note on something that was measured and that the scenario does not reproduce. While this is set,
        /// lagsim gives no forecast, and no goal counts as met.
        unexplained: Option<String> = of::<String>().optional().fixed(WHOLE_RUN),
        /// Your goals, as conditions on results, such as `"group.billing.lost == 0"`. `lagsim run` exits with
        /// status 1 if a check fails. `lagsim plan` and the ranking of variants also use the checks.
        checks: Vec<Condition> = List(Condition::ON_RESULTS).or_empty().fixed(WHOLE_RUN),
        /// Service level objectives, by name. Each objective is a goal, like a line of `checks`.
        slo: Tables<ObjectiveId, Objective> = of::<Tables<ObjectiveId, Objective>>().or_empty().fixed(WHOLE_RUN),
        /// Settings that are known only as a range, by path, as in `group.billing.service = "±30%"` or
        /// `"5ms..9ms"`.
        uncertain: Option<Patch> = of::<Patch>().optional().fixed(WHOLE_RUN),
        /// Conditions on results that the scenario is known to meet as it is written, like the assertions of
        /// a test. Variants do not inherit these conditions.
        expect: Vec<Condition> = List(Condition::ON_RESULTS).or_empty().fixed(WHOLE_RUN),
        /// The brokers: their number, availability and memory.
        broker: Broker = of::<Broker>().or("{}"),
        /// Topics, by name.
        topic: Tables<TopicId, Topic> = of::<Tables<TopicId, Topic>>().or_empty(),
        /// Sources of traffic, by name.
        producer: Tables<ProducerId, Producer> = of::<Tables<ProducerId, Producer>>().or_empty(),
        /// Consumer groups, by name.
        group: Tables<GroupId, Group> = of::<Tables<GroupId, Group>>().or_empty(),
        /// Databases and APIs that the groups call, by name.
        downstream: Tables<DownstreamId, Downstream> = of::<Tables<DownstreamId, Downstream>>().or_empty(),
        /// Changes, faults and alerts during the run.
        event: Tables<EventId, Event> = of::<Tables<EventId, Event>>().or_empty().fixed(WHOLE_RUN),
    }
}

choice! { pub enum Phases { Aligned = "aligned", Random = "random", } }

/// The catalogue of all settings.
pub fn shape() -> &'static Shape {
    static SHAPE: LazyLock<Shape> = LazyLock::new(<Settings as Setting>::shape);
    &SHAPE
}

impl Settings {
    /// How often backlogs are read for `episodes` and `drained_at`, whatever the `step`. The period is one
    /// second, or more in a run that is so long or has so many partitions that the readings would be costly.
    pub fn backlog_period(&self) -> Time {
        const MOST_READINGS: u64 = 100_000;
        const MOST_PARTITION_READINGS: u64 = 10_000_000;
        let topics = self.group.iter().flat_map(|group| &group.topic);
        let partitions: u64 = topics.map(|&topic| self.topic[topic].partitions).sum();
        let readings = (MOST_PARTITION_READINGS / partitions.max(1)).clamp(1_000, MOST_READINGS);
        Time::secs((self.duration.seconds() / readings as f64).ceil() as i64)
    }

    /// The `step` of a scenario that states none. Under a numeric or `flow` grain the step is the
    /// `backlog_period`, unless something acts on the gauges, at the start or in any of the `phases`.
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

    /// Whether a group keeps the order of the topic's keys.
    pub fn is_read_by_key(&self, topic: TopicId) -> bool {
        self.group.iter().any(|group| group.order() == Order::Key && group.topic.contains(&topic))
    }

    /// Whether a producer of the topic may have to hold a send, for the broker or at a limit.
    pub fn may_hold_sends(&self, topic: TopicId) -> bool {
        let may_be_down =
            !self.broker.up || self.broker.memory_limit.is_some() || self.fails_brokers();
        let mut producers = self.producer.iter().filter(|producer| producer.topic == topic);
        producers.any(|producer| may_be_down || producer.over_limit == OverLimit::Wait)
    }

    /// Whether any event has a `fail`.
    pub fn fails_brokers(&self) -> bool {
        self.event.iter().any(|event| event.fail.is_some())
    }

    /// A partition as scenarios name it: `orders/7`.
    pub fn partition_name(&self, topic: TopicId, number: usize) -> String {
        format!("{}/{number}", self.topic[topic].name)
    }

    /// The most messages a second that a group's quota lets through.
    pub fn quota_in_messages(&self, group: &Group) -> Option<f64> {
        let sizes = group.topic.iter().map(|&topic| self.topic[topic].message_size);
        Some(group.quota? / sizes.reduce(f64::min)?)
    }

    /// Whether a group's fetches can take any time.
    pub fn fetches_take_time(&self, group: &Group) -> bool {
        group.fetch_time > Time::ZERO
            || group.fetch_min_bytes > 1.0
            || group.quota.is_some()
            || group.topic.iter().any(|&topic| self.topic[topic].cold_after.is_some())
    }

    /// The usual length of an engine window: the time between readings of the gauges or of the backlogs,
    /// whichever is shorter.
    pub fn usual_window(&self) -> Time {
        self.step.min(self.backlog_period())
    }

    /// Whether a whole backlog can come and go between two readings of the gauges.
    pub fn has_coarse_step(&self) -> bool {
        self.step > Time::secs(1) && self.step > self.duration.times(0.1)
    }

    /// Every result that a run of these settings has, except latency by producer.
    pub fn probes(&self) -> Vec<Probe> {
        let mut probes = Vec::new();
        for scope in Scope::ALL {
            for owner in self.owners(scope) {
                let own = scope.measures().map(|measure| measure.of(owner));
                probes.extend(own.filter(|&probe| self.has(probe)));
            }
        }
        probes
    }

    fn has(&self, probe: Probe) -> bool {
        !probe.measure.scores_an_alert() || self.event[probe.owner.event()].warns_of.is_some()
    }

    pub fn has_prices(&self) -> bool {
        self.group.iter().any(|group| group.price.is_some())
            || self.topic.iter().any(|topic| topic.price.is_some())
            || self.downstream.iter().any(|downstream| downstream.price.is_some())
    }

    /// The cost per second of all partitions and connections.
    pub fn standing_charge(&self) -> f64 {
        let partitions =
            self.topic.iter().map(|topic| Price::of(topic.price, topic.partitions as f64));
        let connections =
            self.downstream.iter().map(|one| Price::of(one.price, one.connections as f64));
        partitions.chain(connections).sum()
    }

    /// Formats the moment `seconds` into the run, as a clock time if the scenario has `starts_at`.
    pub fn moment(&self, seconds: f64) -> String {
        match &self.starts_at {
            Some(clock) => clock.at(seconds),
            // Hours to three significant figures would not tell the two ends of a short outage apart.
            None if (7_200.0..=self.duration.seconds()).contains(&seconds) => {
                show::time_in_full((seconds / 60.0).round() * 60.0)
            }
            None => show::time(seconds),
        }
    }

    /// The nearest moment at which the run's clock shows a whole minute.
    pub fn to_the_minute(&self, seconds: f64) -> f64 {
        let into_the_minute =
            self.starts_at.as_ref().map_or(0.0, |clock| clock.seconds_into_the_day() % 60.0);
        ((seconds + into_the_minute) / 60.0).round() * 60.0 - into_the_minute
    }

    /// Formats a moment for a forecast, rounded so that it claims no false precision.
    pub fn rough_moment(&self, seconds: f64) -> String {
        match self.starts_at {
            Some(_) => self.moment(self.to_the_minute(seconds).max(0.0)),
            None if seconds >= 7_200.0 => show::time_in_full(self.to_the_minute(seconds)),
            None => show::rough_time(seconds),
        }
    }

    /// An amount of money, for people to read.
    pub fn money(&self, amount: f64) -> String {
        show::money(amount, self.currency.as_deref())
    }

    /// The main group that `group` helps, or else `group` itself.
    pub fn main_of(&self, group: GroupId) -> GroupId {
        self.group[group].helps.unwrap_or(group)
    }

    /// The main group of this group's work, if several groups share that work.
    pub fn shared_work_of(&self, group: GroupId) -> Option<GroupId> {
        let is_helped = self.group.iter().any(|other| other.helps == Some(group));
        self.group[group].helps.or(is_helped.then_some(group))
    }

    /// The bytes of the largest message that the group reads.
    pub fn largest_message(&self, group: &Group) -> f64 {
        group.topic.iter().map(|&topic| self.topic[topic].message_size).fold(0.0, f64::max)
    }

    /// Each objective as a check: its worst window must reach its target.
    pub fn objectives_as_checks(&self) -> Vec<Condition> {
        let check = |(index, objective): (ObjectiveId, &Named<Objective>)| {
            let worst = Measure::WorstWindow.of(index);
            Condition::at_least(
                worst,
                self.path_of(worst),
                objective.target(),
                &objective.percent(),
            )
        };
        self.slo.iter_enumerated().map(check).collect()
    }

    pub fn owners(&self, scope: Scope) -> Vec<Owner> {
        let is_main = |&group: &GroupId| self.group[group].helps.is_none();
        match scope {
            Scope::Group => self.group.keys().map(Owner::from).collect(),
            Scope::Work => self.group.keys().filter(is_main).map(Owner::from).collect(),
            Scope::Producer => self.producer.keys().map(Owner::from).collect(),
            Scope::Topic => self.topic.keys().map(Owner::from).collect(),
            Scope::Broker => vec![Owner::Broker],
            Scope::Cost => Vec::from_iter(self.has_prices().then_some(Owner::Bill)),
            Scope::Downstream => self.downstream.keys().map(Owner::from).collect(),
            Scope::Event => self.event.keys().map(Owner::from).collect(),
            Scope::Objective => self.slo.keys().map(Owner::from).collect(),
        }
    }

    pub fn name_of(&self, owner: Owner) -> &str {
        match owner {
            Owner::Broker => "broker",
            Owner::Bill => "cost",
            Owner::Group(group) => &self.group[group].name,
            Owner::Producer(producer) => &self.producer[producer].name,
            Owner::Topic(topic) => &self.topic[topic].name,
            Owner::Downstream(downstream) => &self.downstream[downstream].name,
            Owner::Event(event) => &self.event[event].name,
            Owner::Objective(objective) => &self.slo[objective].name,
        }
    }

    pub fn path_of(&self, probe: Probe) -> Path {
        probe.measure.path(self.name_of(probe.owner))
    }

    pub fn downstream_named(&self, name: &str) -> Option<DownstreamId> {
        self.downstream.position(|downstream| downstream.name == name)
    }

    /// How many topics, producers, groups and downstreams there are.
    pub fn tables(&self) -> usize {
        self.topic.len() + self.producer.len() + self.group.len() + self.downstream.len()
    }
}
