//! What happens to a group in a run: it starts, is scaled, deployed or reset, crashes, and loses messages.

use super::client::barrier::Obstacle;
use super::ledger::PassCause;
use super::offsets::Offsets;
use super::revisions::PodSettings;
use super::rollout::RollingUpdate;
use super::rules::Rules;
use super::{Group, offsets};
use crate::engine::cluster::Cluster;
use crate::engine::ids::{EventId, PartitionId, TopicId};
use crate::engine::journal::EntryKind;
use crate::engine::shared::Shared;
use crate::scenario::settings::{Crash, Deploy, Settings, StopAt};
use crate::units::{Time, show};

impl Group {
    pub fn start(&mut self, offsets: &Offsets, now: Time, shared: &mut Shared) {
        self.has_started = true;
        offsets::open(offsets, &mut self.state, &shared.cluster);
        self.learn_partitions(now);
        if self.rules().runs_from_the_start() {
            self.membership.reconcile(Time::ZERO, now, &mut self.state);
            self.state.coordinator.settle(&self.state.rules, &self.state.ledger);
        } else {
            shared.journal.note(now, EntryKind::Start, &self.rules().name, "");
            self.membership.reconcile(self.rules().startup, now, &mut self.state);
        }
        self.act_on_news(now, shared);
    }

    /// Gives a `stop_at = "caught-up"` group its stop offsets once it has caught up. Shuts down any group
    /// that has finished all messages before its stop offsets.
    pub fn stop_if_done(&mut self, is_caught_up: bool, now: Time, shared: &mut Shared) {
        if self.rules().stop_at == StopAt::Never || !self.has_started || self.fleet().is_shut_down()
        {
            return;
        }
        let ledger = &mut self.state.ledger;
        if !ledger.has_fixed_stop() && self.membership.fleet().running() > 0 && is_caught_up {
            ledger.stop_at_the_end(&shared.cluster);
        }
        if ledger.has_fixed_stop() && ledger.gauges().backlog.unfinished.count == 0 {
            self.membership.fleet_mut().shut_down(now);
            shared.journal.note(
                now,
                EntryKind::Stop,
                &self.rules().name,
                "the group has reached its `stop_at`",
            );
        }
    }

    /// Puts changed settings in force, also for work that is under way. A pod's spec depends on topics and
    /// downstreams too, so this is called whether or not the group's own table `has_changed`.
    pub fn apply(
        &mut self,
        settings: &Settings,
        of_pods: &PodSettings,
        has_changed: bool,
        now: Time,
        shared: &mut Shared,
    ) {
        // A member takes up changed settings in its poll loop.
        if has_changed {
            self.set_flowing(false, now, shared);
        }
        let rules = Rules::new(self.rules().index, settings);
        let old = std::mem::replace(&mut self.state.rules, rules);
        self.membership.roster_mut().revisions_mut().apply(settings, of_pods);
        let is_unscaled = old.autoscale.is_some() && self.rules().autoscale.is_none();
        if old.consumers != self.rules().consumers || is_unscaled {
            self.scale_to(self.rules().consumers, now, shared);
        }
        if old.concurrency != self.rules().concurrency {
            self.deploy(&Deploy::default(), now);
        }
        if old.call != self.rules().call {
            self.state.breakers.restart_trials(now);
        }
        let limit = self.revisions().in_use().find_map(|spec| spec.limit);
        self.state.limits.set_for_group(limit);
        self.membership.roster_mut().apply(now, &mut self.state, shared);
        if !has_changed {
            return;
        }
        self.act_on_news(now, shared);
        self.follow_stalls(&old, settings, now, shared);
        if old.auto_offset_reset != self.rules().auto_offset_reset {
            for partition in self.partitions() {
                self.state.positions[partition].set_barrier(Obstacle::NoOffset, None);
                self.membership.start_reading(partition, now, &mut self.state, shared);
            }
        }
        self.interrupt_all(now);
    }

    /// Makes each member that waits in a poll poll again, because something has changed at `now`.
    pub fn interrupt_all(&mut self, now: Time) {
        self.membership.roster_mut().interrupt_all(now);
    }

    /// Adds newly created partitions to the group's ledger. If the coordinator does not know them all yet,
    /// returns when the caller must call [`Group::learn_partitions`].
    pub fn open_added_partitions(&mut self, now: Time, cluster: &Cluster) -> Option<Time> {
        if !self.has_started {
            return None;
        }
        offsets::open_added(&mut self.state, cluster);
        let coordinator = &self.state.coordinator;
        let refresh = now.next_beat(Time::ZERO, self.rules().metadata_max_age);
        let has_unknown = coordinator.partitions() < self.state.positions.len();
        has_unknown.then_some(if coordinator.is_classic() { refresh } else { now })
    }

    /// Refreshes the group's metadata. New partitions start a rebalance.
    pub fn learn_partitions(&mut self, now: Time) {
        let partitions = self
            .rules()
            .topics_by_name
            .iter()
            .map(|&topic| self.state.ledger.partitions_of(topic).to_vec());
        let partitions = partitions.collect();
        self.state.coordinator.set_topics(partitions, now);
    }

    pub fn reset(&mut self, offsets: &Offsets, now: Time, shared: &mut Shared) {
        let passed = offsets::seek(offsets, now, &mut self.state, shared);
        for id in self.membership.roster().ids() {
            self.membership.roster_mut().wake(id).forget_stale(now, &mut self.state, shared);
        }
        self.state.ledger.note_passed(passed, PassCause::Reset, now, &mut shared.journal);
        for partition in self.partitions() {
            self.membership.roster_mut().offer(partition, &mut self.state, shared);
        }
        self.interrupt_all(now);
    }

    /// Counts the unfetched messages that retention has deleted from these partitions as passed over.
    pub fn lose_deleted(
        &mut self,
        topic: TopicId,
        numbers: &[usize],
        now: Time,
        shared: &mut Shared,
    ) {
        offsets::lose_deleted(topic, numbers, now, &mut self.state, shared);
    }

    pub fn scale_to(&mut self, wanted: u64, now: Time, shared: &mut Shared) {
        let before = self.fleet().wanted();
        self.membership.fleet_mut().want(wanted);
        if before != wanted && self.has_started {
            let detail = format!("from {before} to {}", show::counted(wanted as f64, "consumer"));
            shared.journal.note(now, EntryKind::Scale, &self.rules().name, detail);
            self.membership.fleet_mut().look_again(now);
        }
    }

    /// Makes what this `event` deploys the template for new pods.
    pub fn add_revision(&mut self, event: EventId, deploy: &Deploy) {
        let only = deploy.pod.as_ref().and_then(|pod| self.rules().ordinal_of(pod));
        self.membership
            .roster_mut()
            .revisions_mut()
            .deploy(only, deploy.set.as_ref().map(|_| event));
    }

    /// Begins to replace the pods.
    pub fn deploy(&mut self, deploy: &Deploy, now: Time) {
        if self.has_started {
            let only = deploy.pod.as_ref().and_then(|pod| self.rules().ordinal_of(pod));
            self.membership.fleet_mut().deploy(only, RollingUpdate::of(deploy), now);
        }
    }

    pub fn crash(&mut self, crash: &Crash, now: Time, shared: &mut Shared) {
        self.membership.crash(crash, now, &mut self.state, shared);
    }

    pub(super) fn partitions(&self) -> impl Iterator<Item = PartitionId> + use<> {
        (0..self.state.positions.len()).map(PartitionId::from)
    }
}
