//! All that is simulated: producers, the cluster, groups and downstreams, and what passes between them.

use std::sync::Arc;

use typed_index_collections::TiVec;

use super::accounts::Accounts;
use super::agenda::Agenda;
use super::bill::Bill;
use super::broker::{Broker, Load};
use super::cluster::Cluster;
use super::detail::Detail;
use super::downstream::Downstream;
use super::excess::Excess;
use super::group::offsets::{self, Offsets};
use super::group::{Group, PodSettings, PodSpec};
use super::ids::{DownstreamId, GroupId, ProducerId, TopicId, TopicPartition};
use super::journal::Journal;
use super::log::Log;
use super::objectives::Objectives;
use super::producer::{Intake, Producer};
use super::replication::Replication;
use super::script::Control;
use super::shared::Shared;
use super::shortcut_log::ShortcutLog;
use super::topic::Topic;
use super::window::Window;
use super::wiring::Wiring;
use super::work::Work;
use crate::scenario::Scenario;
use crate::scenario::settings::{Fail, Reset, Settings};
use crate::scenario::values::{Position, Price};
use crate::units::Time;

#[derive(Clone)]
pub struct Pipeline {
    /// The settings in force.
    pub settings: Arc<Settings>,
    pub wiring: Wiring,
    pub intakes: TiVec<TopicId, Intake>,
    pub groups: TiVec<GroupId, Group>,
    pub shared: Shared,
    bill: Bill,
    /// Each log's end when the broker last started.
    boot_offsets: TiVec<TopicId, Vec<u64>>,
    /// The logs that may have grown enough to be worth shrinking.
    untidy: Vec<TopicPartition>,
}

impl Pipeline {
    /// Builds the pipeline, and starts the groups that run from the start.
    pub fn new(scenario: &Scenario, detail: Detail) -> Pipeline {
        let settings = &scenario.settings;
        let wiring = Wiring::new(scenario);
        let topics = settings.topic.keys();
        let groups = settings.group.keys();
        let work = |main: GroupId| {
            let helpers = groups.clone().filter(|&group| settings.group[group].helps == Some(main));
            let all: Vec<_> = [main].into_iter().chain(helpers).collect();
            (all.len() > 1).then(|| Work::new(all, settings.group[main].topic.clone()))
        };
        let cluster = Cluster {
            broker: Broker::new(&settings.broker),
            replication: Replication::new(settings),
            topics: topics
                .clone()
                .map(|index| {
                    Topic::new(index, settings, wiring.tagging[index], wiring.is_read_by_key[index])
                })
                .collect(),
        };
        let shared = Shared {
            cluster,
            downstreams: settings
                .downstream
                .keys()
                .map(|index| Downstream::new(index, settings))
                .collect(),
            works: groups.clone().map(work).collect(),
            objectives: Objectives::new(settings, detail),
            journal: Journal::default(),
            window: Window::default(),
            effort: 0,
            shortcuts: ShortcutLog::default(),
            turn_end: Time::NEVER,
            excess: None,
        };
        let group = |index: GroupId| {
            let has_transit =
                settings.group[index].topic.iter().any(|&topic| wiring.has_transit[topic]);
            Group::new(index, settings, has_transit)
        };
        let mut pipeline = Pipeline {
            settings: Arc::clone(settings),
            intakes: topics.map(|topic| Intake::new(topic, settings)).collect(),
            groups: groups.clone().map(group).collect(),
            bill: Bill::new(settings),
            boot_offsets: TiVec::new(),
            untidy: Vec::new(),
            shared,
            wiring,
        };
        pipeline.broker_changed(Time::ZERO);
        // A group that starts from another group's offsets must start after that group.
        let mut first: Vec<_> =
            groups.filter(|&group| settings.group[group].runs_from_the_start()).collect();
        first.sort_by_key(|&group| {
            settings.group[group].start_from.is_some_and(|position| position.is_relative())
        });
        for group in first {
            pipeline.start_group(group, Time::ZERO);
        }
        pipeline
    }

    pub fn producer(&self, index: ProducerId) -> &Producer {
        let intake = &self.intakes[self.settings.producer[index].topic];
        &intake.producers[intake.place_of(index)]
    }

    pub fn start_producer(&mut self, index: ProducerId, now: Time) {
        producer_of(&mut self.intakes, &self.settings, index).start(&self.settings, now);
    }

    pub fn stop_producer(&mut self, index: ProducerId, now: Time) {
        producer_of(&mut self.intakes, &self.settings, index).stop(now);
    }

    /// Brings each producer's [`Producer::expected`] up to `now`.
    pub fn count_expected_messages(&mut self, now: Time) {
        let producers = self.intakes.iter_mut().flat_map(|intake| &mut intake.producers);
        producers.for_each(|producer| producer.count_expected(now));
    }

    /// Refreshes the producer's metadata, so that it writes to partitions that were added.
    pub fn refresh_producer(&mut self, index: ProducerId) {
        let topic = &self.shared.cluster.topics[self.settings.producer[index].topic];
        producer_of(&mut self.intakes, &self.settings, index).learn_partitions(topic);
    }

    pub fn start_group(&mut self, index: GroupId, now: Time) {
        let group = &self.groups[index];
        if !group.has_started() {
            let position =
                group.rules().start_from.unwrap_or(offsets::default_start(group.rules()));
            let offsets = self.locate(index, position, now);
            self.groups[index].start(&offsets, now, &mut self.shared);
            self.groups[index].follow_brokers(now, &mut self.shared);
            self.follow_stuck_records(self.settings.main_of(index), now);
        }
    }

    pub fn reset_group(&mut self, reset: &Reset, now: Time) {
        let rules = self.groups[reset.group].rules();
        let is_named = |at: TopicPartition| {
            reset
                .partitions
                .iter()
                .any(|&name| name.number == at.partition && rules.topic_of(name) == at.topic)
        };
        let mut offsets = self.locate(reset.group, reset.to, now);
        offsets.retain(|&(at, _)| reset.partitions.is_empty() || is_named(at));
        self.groups[reset.group].reset(&offsets, now, &mut self.shared);
    }

    fn locate(&self, group: GroupId, position: Position, now: Time) -> Offsets {
        let ledger_of = |other: GroupId| self.groups[other].ledger();
        offsets::locate(position, self.groups[group].rules(), ledger_of, now, &self.shared.cluster)
    }

    /// Makes the `main` group and all its helpers stuck on the same records.
    fn follow_stuck_records(&mut self, main: GroupId, now: Time) {
        let records = self.groups[main].stuck_records();
        for index in self.groups.keys().filter(|&index| self.settings.main_of(index) == main) {
            self.groups[index].stick_on(&records, now, &mut self.shared);
        }
    }

    pub fn fail_brokers(&mut self, fail: &Fail, now: Time, agenda: &mut Agenda<Control>) {
        if let Some(replication) = &mut self.shared.cluster.replication {
            replication.fail(fail, now, &mut self.shared.journal);
        }
        self.follow_brokers(now, agenda);
    }

    /// Brings the brokers up to `now`, and tells logs, producers and groups which partitions and coordinators
    /// can be used. Puts the brokers' next change on the agenda.
    pub fn follow_brokers(&mut self, now: Time, agenda: &mut Agenda<Control>) {
        let Cluster { replication: Some(replication), topics, .. } = &mut self.shared.cluster
        else {
            return;
        };
        replication.update(&self.settings, now, &mut self.shared.journal);
        if replication.due() < agenda.next_time_of(|control| matches!(control, Control::Brokers)) {
            agenda.add(replication.due(), Control::Brokers);
        }
        for ((index, topic), intake) in topics.iter_mut_enumerated().zip(&mut self.intakes) {
            let of_partition =
                |partition| replication.of_partition(TopicPartition { topic: index, partition });
            let access: Vec<_> = (0..topic.logs.len()).map(of_partition).collect();
            topic
                .logs
                .iter_mut()
                .zip(&access)
                .for_each(|(log, access)| log.set_stalled(access.trouble.is_some()));
            for producer in &mut intake.producers {
                producer.follow_brokers(&access, topic.rules.message_size, now);
            }
        }
        self.settle_broker(now);
        self.groups.iter_mut().for_each(|group| group.follow_brokers(now, &mut self.shared));
    }

    /// Puts changed settings in force. For each group, `of_pods` has the settings of the pods that differ
    /// from the group's template. Metadata refreshes that the change calls for go on the agenda.
    pub fn apply(
        &mut self,
        settings: Arc<Settings>,
        of_pods: &TiVec<GroupId, PodSettings>,
        now: Time,
        agenda: &mut Agenda<Control>,
    ) {
        let old = std::mem::replace(&mut self.settings, settings);
        let settings = &*self.settings;
        for index in settings.topic.keys() {
            self.shared.cluster.topics[index].apply(index, settings, now);
            self.intakes[index].apply(settings, now);
        }
        for (index, producer) in settings.producer.iter_enumerated() {
            if settings.topic[producer.topic].partitions > old.topic[producer.topic].partitions {
                let refresh = now.next_beat(Time::ZERO, producer.metadata_max_age);
                agenda.add(refresh, Control::ProducerMetadata(index));
            }
        }
        self.shared.objectives.apply(settings);
        self.bill.apply(settings, now);
        for (downstream, rules) in self.shared.downstreams.iter_mut().zip(&settings.downstream) {
            downstream.apply(rules, now);
        }
        for (index, group) in self.groups.iter_mut_enumerated() {
            let has_changed =
                settings.group[index] != old.group[index] || !of_pods[index].is_empty();
            group.apply(settings, &of_pods[index], has_changed, now, &mut self.shared);
            if let Some(refresh) = group.open_added_partitions(now, &self.shared.cluster) {
                agenda.add(refresh, Control::GroupMetadata(index));
            }
        }
        for index in self.groups.keys() {
            if self.settings.group[index].stuck_on != old.group[index].stuck_on {
                self.follow_stuck_records(index, now);
            }
        }
        self.settle_broker(now);
        self.follow_brokers(now, agenda);
    }

    /// Prepares for the next window, and returns the latest moment at which that window may end.
    pub fn begin_window(&mut self, now: Time) -> Time {
        self.settle_broker(now);
        let deadlines = self.groups.iter_mut().map(|group| group.end_window(now, &mut self.shared));
        let deadline = deadlines.fold(Time::NEVER, Time::min);
        let restart =
            self.shared.cluster.broker.restart_at(&self.settings.broker).max(now + Time::TICK);
        deadline.min(restart)
    }

    pub fn producers(&self) -> impl Iterator<Item = &Producer> {
        self.intakes.iter().flat_map(|intake| &intake.producers)
    }

    fn settle_broker(&mut self, now: Time) {
        let cluster = &mut self.shared.cluster;
        let has_failed =
            cluster.replication.as_ref().is_some_and(|replication| !replication.has_a_broker_up());
        if cluster.broker.settle(&self.settings.broker, has_failed, now, &mut self.shared.journal) {
            self.broker_changed(now);
        }
        for intake in &mut self.intakes {
            intake.gate.is_shedding = self.shared.cluster.broker.is_shedding;
        }
    }

    fn broker_changed(&mut self, now: Time) {
        let cluster = &self.shared.cluster;
        let ends = |topic: &Topic| topic.logs.iter().map(Log::end).collect();
        self.boot_offsets = cluster.topics.iter().map(ends).collect();
        self.intakes.iter_mut().for_each(|intake| intake.gate.is_up = cluster.is_up());
        for group in &mut self.groups {
            group.follow_brokers(now, &mut self.shared);
            group.interrupt_all(now);
        }
    }

    /// Appends what is written to a topic up to `horizon`, and tells its readers.
    pub fn run_intake(&mut self, index: TopicId, horizon: Time) {
        let topic = &mut self.shared.cluster.topics[index];
        if !self.intakes[index].run(topic, horizon) {
            self.shared.excess = Some(Excess::Released(index));
        }
        for producer in &mut self.intakes[index].producers {
            self.shared.objectives.record_refused(index, producer.take_refused());
        }
        let mut touched = std::mem::take(&mut topic.touched);
        for &partition in &touched {
            let log = &mut topic.logs[partition];
            log.is_touched = false;
            if log.is_untidy() {
                self.untidy.push(TopicPartition { topic: index, partition });
            }
        }
        for &group in &self.wiring.readers[index] {
            self.groups[group].hear_of(index, &touched, &mut self.shared);
        }
        touched.clear();
        self.shared.cluster.topics[index].touched = touched;
    }

    /// Whether the group's records can move as a flow, from `now` to `horizon`. A flow does not model several
    /// groups queueing for a downstream, so a shared downstream must have a connection for each of their
    /// threads.
    pub fn can_flow(&self, index: GroupId, now: Time, horizon: Time) -> bool {
        let has_no_rival = |&(downstream, _): &(DownstreamId, _)| {
            let calls_it = |spec: &PodSpec| spec.calls.iter().any(|call| call.0 == downstream);
            let callers = || {
                self.groups
                    .iter()
                    .filter(|group| group.has_started() && group.revisions().in_use().any(calls_it))
            };
            let threads: u64 = callers().map(|group| group.revisions().threads()).sum();
            callers().count() == 1 || threads <= self.settings.downstream[downstream].connections
        };
        let group = &self.groups[index];
        group.can_flow(now, horizon, &self.shared) && group.spec().calls.iter().all(has_no_rival)
    }

    /// Runs the rest of the window as a flow, if the group can flow. Called after the group's coordinator has
    /// acted.
    pub fn flow_if_quiet(&mut self, index: GroupId, now: Time) {
        let Window { end, is_blurred } = self.shared.window;
        let group = &mut self.groups[index];
        if !(is_blurred && now < end && group.spec().shortcuts.flow) || group.is_flowing() {
            return;
        }
        group.look_for_overlap();
        if self.can_flow(index, now, end) {
            self.groups[index].set_flowing(true, now, &mut self.shared);
            self.groups[index].run_ahead(now, end, &mut self.shared);
        }
    }

    /// The largest backlog that any group has on a topic.
    pub fn largest_backlog(&self, topic: TopicId) -> u64 {
        let readers = self.wiring.readers[topic].iter().map(|&group| self.groups[group].ledger());
        readers.map(|ledger| ledger.backlog_on(topic, &self.shared.cluster)).max().unwrap_or(0)
    }

    pub fn read_backlogs(&mut self, now: Time) {
        let cluster = &self.shared.cluster;
        self.groups.iter_mut().for_each(|group| group.read_gauges(now, cluster));
        for work in self.shared.works.iter_mut().flatten() {
            let ledgers: Vec<_> =
                work.groups().iter().map(|&group| self.groups[group].ledger()).collect();
            let losses = work.read_gauges(&ledgers, cluster);
            for (&group, losses) in work.groups().iter().zip(losses) {
                self.groups[group].set_losses(losses, now);
            }
        }
    }

    /// Brings the counts of calls and the broker's memory up to date.
    pub fn measure(&mut self, since: Time, now: Time) {
        self.shared.downstreams.iter_mut().for_each(|downstream| downstream.settle(now));
        let rules = &self.settings.broker;
        let load = Load {
            written: self.shared.cluster.topics.iter().map(|topic| topic.written).sum(),
            unread: if rules.memory_per_unread > 0.0 { self.unread_since_boot() } else { 0 },
            clients: if rules.memory_per_client > 0.0 { self.clients(now) } else { 0 },
        };
        self.shared.cluster.broker.measure(rules, &load, now - since);
    }

    fn unread_since_boot(&self) -> u64 {
        let mut unread = 0;
        for (topic, readers) in self.wiring.readers.iter_enumerated() {
            for (partition, log) in self.shared.cluster.topics[topic].logs.iter().enumerate() {
                let at = TopicPartition { topic, partition };
                let booted_at = self.boot_offsets[topic].get(partition).copied().unwrap_or(0);
                let cursors =
                    readers.iter().filter_map(|&group| self.groups[group].ledger().cursor_at(at));
                unread += cursors
                    .map(|cursor| cursor.open().count_in(booted_at..log.end()))
                    .max()
                    .unwrap_or(0);
            }
        }
        unread
    }

    fn clients(&self, now: Time) -> u64 {
        let members = self.groups.iter().map(|group| group.roster().live());
        self.producers().map(|producer| producer.clients(now)).chain(members).sum()
    }

    /// One retention pass.
    pub fn delete_expired(&mut self, topic: TopicId, now: Time) {
        if self.shared.cluster.is_up() {
            let shortened = self.shared.cluster.topics[topic].delete_expired(now);
            for &group in &self.wiring.readers[topic] {
                self.groups[group].lose_deleted(topic, &shortened, now, &mut self.shared);
            }
            for group in self.groups.keys() {
                if !shortened.is_empty() && !self.settings.group[group].stuck_on.is_empty() {
                    self.follow_stuck_records(group, now);
                }
            }
        }
    }

    /// The cost of the run so far: pods, partitions and connections.
    pub fn cost(&self, now: Time) -> f64 {
        let groups = self.groups.iter().zip(&self.settings.group);
        let pods =
            groups.map(|(group, rules)| Price::of(rules.price, group.fleet().seconds_paid(now)));
        self.bill.until(now) + pods.sum::<f64>()
    }

    pub fn accounts(&self) -> Accounts<'_> {
        let Shared { cluster, works, .. } = &self.shared;
        let ledgers = self.groups.iter().map(Group::ledger).collect();
        Accounts {
            settings: &self.settings,
            wiring: &self.wiring,
            intakes: &self.intakes,
            cluster,
            ledgers,
            works,
        }
    }

    pub fn judge_objectives(&mut self, now: Time) {
        let mut objectives = std::mem::take(&mut self.shared.objectives);
        objectives.judge(&self.accounts(), now);
        self.shared.objectives = objectives;
    }

    /// Drops the parts of logs that nobody will read again, and shrinks the parts that need no exact times.
    pub fn tidy_logs(&mut self, now: Time) {
        if !self.untidy.is_empty() && !self.shared.objectives.is_empty() {
            let mut objectives = std::mem::take(&mut self.shared.objectives);
            let accounts = self.accounts();
            self.untidy.iter().for_each(|&at| objectives.remember_passed(at, &accounts));
            self.shared.objectives = objectives;
        }
        for at in self.untidy.drain(..) {
            let topic = &mut self.shared.cluster.topics[at.topic];
            let exact = topic.exact_messages();
            let log = &mut topic.logs[at.partition];
            if !log.is_untidy() {
                continue;
            }
            let readers = self.wiring.readers[at.topic].iter();
            let cursors = readers.filter_map(|&group| self.groups[group].ledger().cursor_at(at));
            // A member may still hold a message that was passed over, and a check on latency needs its age.
            let passed = cursors.clone().filter_map(|cursor| cursor.passed().first());
            let unread = cursors.map(|cursor| cursor.oldest_needed(log)).chain(passed);
            let unread = unread.fold(log.end(), u64::min);
            let needed =
                if self.wiring.is_replayed[at.topic] { unread.min(log.start) } else { unread };
            log.tidy(needed, unread, exact, &topic.rules, now);
        }
    }
}

fn producer_of<'a>(
    intakes: &'a mut TiVec<TopicId, Intake>,
    settings: &Settings,
    index: ProducerId,
) -> &'a mut Producer {
    let intake = &mut intakes[settings.producer[index].topic];
    let place = intake.place_of(index);
    &mut intake.producers[place]
}
