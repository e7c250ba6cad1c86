//! What happens at each step: gauges are read, and whatever acts on them acts.

use super::World;
use super::autoscale::{self, Observation};
use super::broker::Load;
use super::recorder::Recorder;

impl World<'_> {
    pub(super) fn read_backlogs(&mut self) {
        for group in &mut self.groups {
            group.read_gauges(&self.shared);
        }
        for work in self.shared.works.iter_mut().filter(|work| !work.groups.is_empty()) {
            work.read_gauges(&mut self.groups, &self.shared.topics);
        }
    }

    /// The backlogs must have been read at this moment.
    pub(super) fn step(&mut self, recorder: &mut Recorder) {
        let (since, now) = (std::mem::replace(&mut self.last_step, self.now), self.now);
        let elapsed = now - since;
        for (group, meter) in self.groups.iter().zip(&mut self.throughputs) {
            meter.update(group.core.tally.finishes.distinct(), elapsed);
        }
        for (topic, meter) in self.shared.topics.iter().zip(&mut self.write_rates) {
            meter.update(topic.written, elapsed);
        }
        for (downstream, meter) in self.shared.downstreams.iter_mut().zip(&mut self.call_rates) {
            downstream.settle(now);
            meter.update(downstream.served, elapsed);
            downstream.judge(meter.rate, since, now, &mut self.shared.journal);
        }
        self.broker.measure(&self.settings.broker, &self.load(), elapsed);
        recorder.record(self, elapsed);

        self.broker.judge(&self.settings.broker, now, &mut self.shared.journal);
        for index in 0..self.groups.len() {
            let group = &mut self.groups[index];
            if group.gauges.lost == 0 {
                group.core.tally.first_pass_at = None;
            }
            group.stop_if_done(self.watches.is_caught_up(index), now, &mut self.shared);
            self.autoscale(index);
        }
        self.watch_conditions();
    }

    fn load(&self) -> Load {
        let rules = &self.settings.broker;
        let mut load = Load {
            written: self.shared.topics.iter().map(|topic| topic.written).sum(),
            unread: 0,
            clients: 0,
        };
        for (index, topic) in
            self.shared.topics.iter().enumerate().filter(|_| rules.memory_per_unread > 0.0)
        {
            for (partition, log) in topic.logs.iter().enumerate() {
                let since_boot =
                    self.boot_offsets[index].get(partition).copied().unwrap_or(0)..log.end();
                let cursors = self.wiring.readers[index]
                    .iter()
                    .filter_map(|&group| self.groups[group].cursor(index, partition));
                load.unread += cursors
                    .map(|cursor| cursor.open.count_in(since_boot.clone()))
                    .max()
                    .unwrap_or(0);
            }
        }
        if rules.memory_per_client > 0.0 {
            let producers = self
                .intakes
                .iter()
                .flat_map(|intake| &intake.producers)
                .map(|producer| producer.clients(self.now));
            load.clients =
                producers.chain(self.groups.iter().map(|group| group.live_members)).sum();
        }
        load
    }

    fn autoscale(&mut self, index: usize) {
        let (group, scaler) = (&mut self.groups[index], &mut self.autoscalers[index]);
        let Some(rules) =
            group.core.rules.autoscale.as_ref().filter(|_| group.has_started && !group.has_stopped)
        else {
            return *scaler = None;
        };
        scaler.take_if(|(policy, _)| *policy != rules.policy);
        let (_, policy) =
            scaler.get_or_insert_with(|| (rules.policy, autoscale::policy(rules.policy)));
        // With the broker down there is no lag to read.
        if self.now < policy.due() || !self.broker.is_up {
            return;
        }
        let offsets: Vec<_> = group
            .core
            .cursors
            .iter()
            .map(|cursor| {
                (cursor.committed, cursor.committed + cursor.lag(self.shared.log_of(cursor)))
            })
            .collect();
        let seen = Observation {
            now: self.now,
            pods: group.core.pods.wanted,
            concurrency: group.core.rules.concurrency,
            offsets: &offsets,
        };
        let wanted = policy.decide(rules, &seen);
        group.scale_to(wanted, self.now, &mut self.shared);
    }
}
