//! Several brokers, for availability alone: which partitions and coordinators can be used while some are down.
//!
//! A follower has no log here. It is in sync whenever it and its leader are up.

mod node;
mod outages;
mod replica_set;

use typed_index_collections::TiVec;

use self::node::{Down, Phase};
use self::outages::Outages;
pub use self::outages::{Outage, Place};
use self::replica_set::ReplicaSet;
pub use self::replica_set::{Access, Trouble};
use super::ids::{GroupId, TopicId, TopicPartition};
use super::journal::{EntryKind, Journal};
use super::timers::TimerPhases;
use crate::scenario::settings::{Fail, Group, Named, Settings, Topic};
use crate::units::Time;

/// How often the controller elects preferred leaders (`leader.imbalance.check.interval.seconds`).
const PREFERRED_ELECTION: Time = Time::secs(300);
/// The partitions and the replicas of `__consumer_offsets`.
const OFFSETS_PARTITIONS: usize = 50;
const OFFSETS_REPLICAS: usize = 3;

#[derive(Clone)]
pub struct Replication {
    /// Each broker's failure, or none for a broker that is up.
    brokers: Vec<Option<Down>>,
    /// Each topic's replica sets, one for each broker. With three brokers, the partitions 1, 4 and 7 have the
    /// same replicas, and share one set.
    topics: TiVec<TopicId, Vec<ReplicaSet>>,
    coordinators: TiVec<GroupId, ReplicaSet>,
    phases: TimerPhases,
    outages: Outages,
    now: Time,
}

impl Replication {
    /// The brokers as a run starts, or none if no event fails a broker.
    pub fn new(settings: &Settings) -> Option<Replication> {
        let brokers = settings.broker.count as usize;
        let of_topic = |topic: &Named<Topic>| {
            (0..brokers)
                .map(|partition| ReplicaSet::new(partition, topic.replicas as usize, brokers))
                .collect()
        };
        let of_group = |group: &Named<Group>| {
            ReplicaSet::new(offsets_partition(&group.name), OFFSETS_REPLICAS.min(brokers), brokers)
        };
        settings.fails_brokers().then(|| Replication {
            brokers: vec![None; brokers],
            topics: settings.topic.iter().map(of_topic).collect(),
            coordinators: settings.group.iter().map(of_group).collect(),
            phases: TimerPhases::new("brokers", settings),
            outages: Outages::default(),
            now: Time::ZERO,
        })
    }

    pub fn of_partition(&self, at: TopicPartition) -> Access {
        self.topics[at.topic][at.partition % self.brokers.len()].access(&self.brokers, self.now)
    }

    pub fn of_coordinator(&self, group: GroupId) -> Access {
        self.coordinators[group].access(&self.brokers, self.now)
    }

    pub fn has_a_broker_up(&self) -> bool {
        self.brokers.iter().any(Option::is_none)
    }

    pub fn outages(&self) -> &[Outage] {
        self.outages.all()
    }

    /// When [`Replication::update`] next has something to do.
    pub fn due(&self) -> Time {
        let of_broker = |down: &Down| {
            if down.is_fenced { down.back_at } else { down.fenced_at.min(down.back_at) }
        };
        let sets = self.topics.iter().flatten().chain(&self.coordinators);
        self.brokers
            .iter()
            .flatten()
            .map(of_broker)
            .chain(sets.map(|set| set.due(self.now)))
            .fold(Time::NEVER, Time::min)
    }

    /// Takes down the brokers that `fail` names. The caller then calls [`Replication::update`].
    pub fn fail(&mut self, fail: &Fail, now: Time, journal: &mut Journal) {
        self.advance(now);
        for broker in fail.brokers.iter().map(|&broker| broker as usize) {
            // With aligned phases both timers are half-way through, which gives the mean time until fencing.
            let share = |timer: &str, nth: usize| {
                self.phases.of(timer, nth, Time::secs(1)).map_or(0.5, Time::seconds)
            };
            let phase =
                Phase { heartbeat: share("heartbeat", broker), check: share("session check", 0) };
            let already = self.brokers[broker];
            self.brokers[broker] = Some(Down::new(fail.how, fail.down_for, already, phase, now));
            if already.is_none() {
                self.note(broker, EntryKind::BrokerDown, journal);
            }
        }
    }

    /// Fences the brokers that are due, takes back the brokers that have returned, and applies `settings`.
    pub fn update(&mut self, settings: &Settings, now: Time, journal: &mut Journal) {
        self.advance(now);
        self.set_minimums(settings);
        for broker in 0..self.brokers.len() {
            let Some(down) = self.brokers[broker] else { continue };
            if !down.is_fenced && down.fenced_at <= now {
                self.brokers[broker] = Some(Down { is_fenced: true, ..down });
                self.topics
                    .iter_mut()
                    .flatten()
                    .chain(&mut self.coordinators)
                    .for_each(|set| set.fence(broker, &down));
                self.note(broker, EntryKind::Fenced, journal);
            }
            if down.back_at <= now {
                self.brokers[broker] = None;
                self.note(broker, EntryKind::BrokerUp, journal);
            }
        }
        self.topics
            .iter_mut()
            .flatten()
            .chain(&mut self.coordinators)
            .for_each(|set| set.recover(&self.brokers));
        let present = self.present_outages(settings);
        self.outages.update(present, settings, now, journal);
    }

    /// Moves the clock to `now`, and holds any election of preferred leaders that fell due meanwhile. Such an
    /// election stalls nothing, so it can wait until the next change needs its result.
    fn advance(&mut self, now: Time) {
        let before = std::mem::replace(&mut self.now, now);
        if (before + Time::TICK).next_beat(Time::ZERO, PREFERRED_ELECTION) <= now {
            self.topics
                .iter_mut()
                .flatten()
                .chain(&mut self.coordinators)
                .for_each(|set| set.prefer_the_first(&self.brokers));
        }
    }

    /// Sets `min.insync.replicas` on each replica set. `__consumer_offsets` has the brokers' default, which
    /// is taken to be the highest value among the group's topics.
    fn set_minimums(&mut self, settings: &Settings) {
        let minimum = |topic: TopicId| settings.topic[topic].min_insync_replicas as usize;
        for (topic, sets) in self.topics.iter_mut_enumerated() {
            sets.iter_mut().for_each(|set| set.minimum = minimum(topic));
        }
        for (set, group) in self.coordinators.iter_mut().zip(&settings.group) {
            set.minimum = group
                .topic
                .iter()
                .map(|&topic| minimum(topic))
                .fold(1, usize::max)
                .min(set.replicas().len());
        }
    }

    fn present_outages(&self, settings: &Settings) -> Vec<Outage> {
        let outage = |place: Place,
                      trouble: Trouble,
                      partitions: Vec<usize>,
                      sets: &[&ReplicaSet]| {
            let is_to_blame = |broker: &usize| {
                self.brokers[*broker].is_some()
                    && sets.iter().any(|set| set.replicas().contains(broker))
            };
            let brokers = (0..self.brokers.len()).filter(is_to_blame).collect();
            Outage { place, trouble, partitions, brokers, from: self.now, until: settings.duration }
        };
        let trouble_of = |set: &ReplicaSet| set.access(&self.brokers, self.now).trouble;
        let mut outages = Vec::new();
        for (topic, sets) in self.topics.iter_enumerated() {
            let troubles: Vec<_> = sets.iter().map(trouble_of).collect();
            for trouble in [Trouble::Failover, Trouble::BelowMinimum, Trouble::Offline] {
                let has_it = |partition: &usize| troubles[partition % sets.len()] == Some(trouble);
                let partitions: Vec<_> =
                    (0..settings.topic[topic].partitions as usize).filter(has_it).collect();
                let own: Vec<_> =
                    partitions.iter().map_while(|&partition| sets.get(partition)).collect();
                if !partitions.is_empty() {
                    outages.push(outage(Place::Topic(topic), trouble, partitions, &own));
                }
            }
        }
        for (group, set) in self.coordinators.iter_enumerated() {
            outages.extend(
                trouble_of(set)
                    .map(|trouble| outage(Place::Coordinator(group), trouble, Vec::new(), &[set])),
            );
        }
        outages
    }

    /// Notes one broker's change in the journal. With only one broker, the journal already has the change as
    /// the whole cluster's.
    fn note(&self, broker: usize, kind: EntryKind, journal: &mut Journal) {
        if self.brokers.len() > 1 {
            journal.note(self.now, kind, &format!("broker {broker}"), "");
        }
    }
}

/// The partition of `__consumer_offsets` whose leader coordinates a group, by Java's hash of the group's name.
fn offsets_partition(group: &str) -> usize {
    let hash = group
        .encode_utf16()
        .fold(0i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(i32::from(unit)));
    hash.checked_abs().unwrap_or(0) as usize % OFFSETS_PARTITIONS
}
