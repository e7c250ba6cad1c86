//! Settings that change mid-run, and what must be done about work that began under the old ones.

use super::Group;
use super::rules::Rules;
use crate::engine::Shared;
use crate::scenario::settings::{Commit, Settings};
use crate::units::Time;

impl Group {
    pub fn apply(&mut self, index: usize, settings: &Settings, now: Time, shared: &mut Shared) {
        let old = std::mem::replace(&mut self.core.rules, Rules::new(index, settings));
        let is_unscaled = old.autoscale.is_some() && self.core.rules.autoscale.is_none();
        if old.consumers != self.core.rules.consumers || is_unscaled {
            self.scale_to(self.core.rules.consumers, now, shared);
        }
        if old.concurrency != self.core.rules.concurrency {
            self.deploy(now);
        }
        if old.queue != self.core.rules.queue {
            self.count_threads(now);
            for id in self.awake.clone() {
                self.members[id].clock = now;
                self.turn(id, shared).feed_pool();
            }
            self.act_on_news(now, shared);
        }
        if old.auto_offset_reset != self.core.rules.auto_offset_reset {
            for slot in 0..self.core.cursors.len() {
                self.core.cursors[slot].is_stalled = false;
                if self.core.cursors[slot].owner.is_some() {
                    self.open_if_new(slot, now, shared);
                }
                self.offer(slot, shared);
            }
        }
        let rules = &self.core.rules;
        if let Commit::Every(interval) = rules.commit
            && old.commit != rules.commit
        {
            self.members.iter_mut().for_each(|member| member.commit_due = now + interval);
        }
        if old.calls != rules.calls {
            let breakers = self.core.pods.all.iter_mut().flat_map(|pod| &mut pod.breakers);
            breakers.for_each(|breaker| breaker.restart_trials(now));
        }
        self.core.limits.apply(rules);
        self.prod_all(now);
    }
}
