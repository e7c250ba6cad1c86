//! The model: a pure function from a scenario to what happened. It does no I/O.
//!
//! The agenda holds only what changes the rules. Between two such moments, a window, producers
//! append their arrivals and each consumer works through its own partitions.

mod agenda;
mod audit;
mod autoscale;
mod broker;
mod capacity;
mod downstream;
mod episodes;
mod excess;
mod group;
mod histogram;
mod journal;
mod log;
mod min_heap;
#[cfg(test)]
mod oracle;
mod producer;
mod random;
mod ranges;
mod readings;
mod recorder;
mod resource;
mod script;
mod step;
mod topic;
mod upkeep;
mod watches;
mod window;
mod wiring;
mod work;

use std::sync::Arc;

pub use episodes::{Episode, Episodes};
pub use histogram::Histogram;
pub use journal::{Entry, Happening};
pub use recorder::{Detail, Gauge, Outcome, PartitionOutcome};

use self::agenda::Agenda;
use self::broker::Broker;
use self::downstream::Downstream;
use self::excess::Excess;
use self::group::{Cursor, Group};
use self::journal::Journal;
use self::log::Log;
use self::producer::{Intake, Producer};
use self::readings::Meter;
use self::recorder::Recorder;
use self::script::Script;
use self::topic::Topic;
use self::watches::Watches;
use self::window::Turns;
use self::wiring::Wiring;
use self::work::Work;
use crate::error::Error;
use crate::scenario::Scenario;
use crate::scenario::settings::{Policy, Settings};
use crate::units::Time;

/// Kafka's first deletion pass comes this long after the broker starts.
const FIRST_RETENTION_PASS: Time = Time::secs(30);
/// A window is cut short rather than hold more messages than this.
const WINDOW_MESSAGES: f64 = 2_000_000.0;

struct World<'a> {
    scenario: &'a Scenario,
    /// The settings in force.
    settings: Arc<Settings>,
    wiring: Wiring,
    now: Time,
    agenda: Agenda<Control>,
    script: Script,
    broker: Broker,
    /// Each log's end when the broker last started.
    boot_offsets: Vec<Vec<u64>>,
    /// By topic.
    intakes: Vec<Intake>,
    groups: Vec<Group>,
    autoscalers: Vec<Option<(Policy, Box<dyn autoscale::Policy>)>>,
    watches: Watches,
    shared: Shared,
    turns: Turns,
    untidy: Vec<(usize, usize)>,

    last_step: Time,
    /// By topic, group and downstream.
    write_rates: Vec<Meter>,
    throughputs: Vec<Meter>,
    call_rates: Vec<Meter>,
}

/// What the members of any group can touch.
pub struct Shared {
    topics: Vec<Topic>,
    downstreams: Vec<Downstream>,
    /// By main group.
    works: Vec<Work>,
    is_broker_up: bool,
    journal: Journal,
    /// By topic: the seed of its messages' faults.
    fault_seeds: Vec<u64>,
    /// Once set, no member does any more.
    excess: Option<Excess>,
}

#[derive(Clone, Copy)]
enum Control {
    Fire(usize),
    Undo(usize),
    StartProducer(usize),
    StopProducer(usize),
    StartGroup(usize),
    RetentionPass(usize),
    ProducerMetadata(usize),
    GroupMetadata(usize),
}

/// Simulates a scenario. `progress` hears the share that is done after each step.
///
/// It fails only if events that are each valid turn out to contradict one another, or on an
/// [`Excess`].
pub fn run(
    scenario: &Scenario,
    detail: Detail,
    progress: &mut dyn FnMut(f64),
) -> Result<Outcome, Error> {
    let Settings { duration, step, .. } = *scenario.settings;
    let (mut world, mut recorder) =
        (World::new(scenario), Recorder::new(&scenario.settings, detail));
    let mut next_step = Time::ZERO;
    loop {
        if world.now == next_step.min(world.watches.due()) {
            world.read_backlogs();
        }
        if world.now == world.watches.due() {
            world.watches.read(&world.groups, &world.shared.works, world.now);
        }
        if world.now == next_step {
            world.step(&mut recorder);
            progress(world.now.0 as f64 / duration.0 as f64);
            next_step = (next_step + step).min(duration);
        }
        while let Some(control) = world.agenda.pop_due(world.now).filter(|_| world.now < duration) {
            world.control(control)?;
        }
        if world.now == duration {
            world.audit();
            return Ok(recorder.finish(world));
        }
        world.settle_broker();
        let deadlines =
            world.groups.iter_mut().map(|group| group.end_window(world.now, &mut world.shared));
        let horizon = deadlines.fold(next_step, Time::min);
        let horizon = horizon.min(world.agenda.next_time()).min(world.watches.due());
        let restart = world.broker.restart_at(&world.settings.broker).max(world.now + Time::TICK);
        world.run_window(horizon.min(restart).min(world.now + world.longest_window()));
        if let Some(excess) = world.shared.excess {
            let (path, problem) = excess.problem(&world.settings);
            return Err(scenario.error_at(&path, problem));
        }
        world.tidy_logs();
    }
}

impl Shared {
    #[inline]
    fn log_of(&self, cursor: &Cursor) -> &Log {
        &self.topics[cursor.topic].logs[cursor.partition]
    }

    /// A number from 0 to 1 that belongs to one message for good.
    fn luck_of(&self, cursor: &Cursor, offset: u64) -> f64 {
        let partition = random::scramble(self.fault_seeds[cursor.topic] ^ cursor.partition as u64);
        (random::scramble(partition ^ offset) >> 11) as f64 / (1u64 << 53) as f64
    }
}

impl<'a> World<'a> {
    fn new(scenario: &'a Scenario) -> World<'a> {
        let (settings, wiring) = (&scenario.settings, Wiring::new(scenario));
        let (topics, groups, downstreams) =
            (0..settings.topic.len(), 0..settings.group.len(), 0..settings.downstream.len());
        let work = |main: usize| {
            let helpers = groups.clone().filter(|&group| settings.group[group].helps == Some(main));
            let all: Vec<_> = [main].into_iter().chain(helpers).collect();
            if all.len() > 1 { Work::of(all) } else { Work::default() }
        };
        let shared = Shared {
            topics: topics
                .clone()
                .map(|index| Topic::new(&settings.topic[index], wiring.tagging[index]))
                .collect(),
            downstreams: downstreams
                .clone()
                .map(|index| Downstream::new(index, settings))
                .collect(),
            works: groups.clone().map(work).collect(),
            is_broker_up: settings.broker.up,
            journal: Journal::default(),
            excess: None,
            fault_seeds: settings
                .topic
                .iter()
                .map(|topic| random::label(settings.seed, &["topic", &topic.name]))
                .collect(),
        };
        let mut world = World {
            scenario,
            settings: Arc::clone(settings),
            now: Time::ZERO,
            agenda: Agenda::new(),
            script: Script::new(settings),
            broker: Broker::new(&settings.broker),
            boot_offsets: Vec::new(),
            intakes: topics.clone().map(|topic| Intake::new(topic, settings)).collect(),
            groups: groups
                .clone()
                .map(|index| Group::new(index, settings, wiring.group_depth[index] > 0))
                .collect(),
            autoscalers: groups.clone().map(|_| None).collect(),
            watches: Watches::new(settings),
            turns: Turns::default(),
            untidy: Vec::new(),

            last_step: Time::ZERO,
            write_rates: vec![Meter::default(); topics.len()],
            throughputs: vec![Meter::default(); groups.len()],
            call_rates: vec![Meter::default(); downstreams.len()],
            shared,
            wiring,
        };
        world.broker_changed();
        world.schedule_followers(None);
        topics.for_each(|topic| {
            world.agenda.add(FIRST_RETENTION_PASS, Control::RetentionPass(topic))
        });
        // Groups that start from another's offsets come after those that do not.
        let mut first: Vec<_> =
            groups.filter(|&group| world.groups[group].runs_from_the_start()).collect();
        first.sort_by_key(|&group| {
            settings.group[group].start_from.is_some_and(|position| position.is_relative())
        });
        first.into_iter().for_each(|group| world.start_group(group));
        world
    }

    fn control(&mut self, control: Control) -> Result<(), Error> {
        let now = self.now;
        match control {
            Control::Fire(event) => self.fire(event)?,
            Control::Undo(event) => self.undo(event)?,
            Control::StartProducer(index) => {
                find_producer(&mut self.intakes, &self.settings, index).start(&self.settings, now)
            }
            Control::StopProducer(index) => {
                find_producer(&mut self.intakes, &self.settings, index).stop()
            }
            Control::StartGroup(group) => self.start_group(group),
            Control::RetentionPass(topic) => self.delete_expired(topic),
            Control::GroupMetadata(group) => self.groups[group].learn_partitions(now),
            Control::ProducerMetadata(index) => {
                let topic = &self.shared.topics[self.settings.producer[index].topic];
                find_producer(&mut self.intakes, &self.settings, index).learn_partitions(topic);
            }
        }
        Ok(())
    }

    fn producer(&self, index: usize) -> &Producer {
        let intake = &self.intakes[self.settings.producer[index].topic];
        &intake.producers[intake.place_of(index)]
    }

    fn longest_window(&self) -> Time {
        let most = WINDOW_MESSAGES * self.settings.grain as f64;
        let producers = self.intakes.iter().flat_map(|intake| &intake.producers);
        // A group with a backlog passes it on as fast as it can.
        let writers =
            self.groups.iter().filter(|group| group.gauges.backlog.unfinished.count as f64 > most);
        let rates = producers
            .map(Producer::peak_rate)
            .chain(writers.map(|group| group.core.rules.output_rate()));
        Time((most / rates.fold(0.0, |sum, rate| sum + rate) * 1e9) as i64).max(Time::millis(1))
    }

    fn start_group(&mut self, index: usize) {
        let group = &self.groups[index];
        if !group.has_started {
            let locate =
                |position| Group::locate(&self.groups, index, position, self.now, &self.shared);
            let fallback = locate(group.default_start());
            let offsets = group.core.rules.start_from.map_or_else(|| fallback.clone(), locate);
            self.groups[index].start(&offsets, &fallback, self.now, &mut self.shared);
        }
    }

    /// Puts changed settings in force.
    fn apply(&mut self, settings: Settings) {
        let (now, old) = (self.now, std::mem::replace(&mut self.settings, Arc::new(settings)));
        let settings = &*self.settings;
        for (index, topic) in settings.topic.iter().enumerate() {
            self.shared.topics[index].apply(topic);
            self.intakes[index].apply(settings, now);
        }
        for (index, producer) in settings.producer.iter().enumerate() {
            if settings.topic[producer.topic].partitions > old.topic[producer.topic].partitions {
                self.agenda.add(
                    now.next_beat(Time::ZERO, producer.metadata_max_age),
                    Control::ProducerMetadata(index),
                );
            }
        }
        for (index, group) in self.groups.iter_mut().enumerate() {
            if settings.group[index] != old.group[index] {
                group.apply(index, settings, now, &mut self.shared);
            }
            if group.count_new_partitions(&self.shared) {
                let refresh = now.next_beat(Time::ZERO, group.core.rules.metadata_max_age);
                self.agenda.add(
                    if group.core.coordinator.is_classic() { refresh } else { now },
                    Control::GroupMetadata(index),
                );
            }
        }
        for (downstream, rules) in self.shared.downstreams.iter_mut().zip(&settings.downstream) {
            downstream.apply(rules, now);
        }
        self.watches.apply(settings);
        self.settle_broker();
    }

    fn settle_broker(&mut self) {
        if self.broker.settle(&self.settings.broker, self.now, &mut self.shared.journal) {
            self.broker_changed();
        }
        self.intakes
            .iter_mut()
            .for_each(|intake| intake.gate.is_shedding = self.broker.is_shedding);
    }

    fn broker_changed(&mut self) {
        self.shared.is_broker_up = self.broker.is_up;
        self.boot_offsets = self
            .shared
            .topics
            .iter()
            .map(|topic| topic.logs.iter().map(Log::end).collect())
            .collect();
        self.intakes.iter_mut().for_each(|intake| intake.gate.is_up = self.broker.is_up);
        self.groups.iter_mut().for_each(|group| group.prod_all(self.now));
    }
}

fn find_producer<'a>(
    intakes: &'a mut [Intake],
    settings: &Settings,
    index: usize,
) -> &'a mut Producer {
    let intake = &mut intakes[settings.producer[index].topic];
    let place = intake.place_of(index);
    &mut intake.producers[place]
}
