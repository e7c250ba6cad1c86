//! Reading a group's lag, backlog and utilisation.

use super::{Cursor, Group, Slot};
use crate::engine::Shared;
use crate::engine::episodes::{Allowance, Backlog, Oldest};
use crate::units::Time;

/// As of the last reading.
#[derive(Default)]
pub struct Gauges {
    pub lag: u64,
    pub backlog: Backlog,
    pub lost: u64,
    pub handed_over: u64,
    /// Each partition that has any lag, with that lag.
    pub lags: Vec<(Slot, u64)>,
}

impl Group {
    pub(super) fn mark_behind(&mut self, slot: Slot) {
        if !std::mem::replace(&mut self.core.cursors[slot].is_behind, true) {
            self.behind.push(slot);
        }
    }

    pub fn read_gauges(&mut self, shared: &Shared) {
        let (mut lag, mut backlog) = (0, Backlog::default());
        self.gauges.lags.clear();
        self.behind.sort_unstable();
        let mut behind = std::mem::take(&mut self.behind);
        behind.retain(|&slot| {
            let cursor = &self.core.cursors[slot];
            let log = shared.log_of(cursor);
            let (own_lag, unfinished) = (cursor.lag(log), cursor.backlog(log));
            lag += own_lag;
            self.gauges.lags.push((slot, own_lag));
            if unfinished > 0
                && let Some(first) = cursor.open.first()
            {
                let place = (cursor.topic, cursor.partition, first);
                let oldest = Oldest { written_at: log.time_of(first), place };
                backlog.unfinished.add(unfinished, oldest);
                match self.waiting_from(cursor) {
                    from if from <= first => backlog.waiting.add(unfinished, oldest),
                    from => backlog.waiting.add_from(&cursor.open, from, (place.0, place.1), log),
                }
            }
            let is_behind = own_lag + unfinished > 0;
            self.core.cursors[slot].is_behind = is_behind;
            is_behind
        });
        self.behind = behind;
        self.gauges.lag = lag;
        self.gauges.backlog = backlog;
        if self.core.tally.first_pass_at.is_some() && self.core.rules.shared_work.is_none() {
            self.gauges.lost = self.core.cursors.iter().map(|cursor| cursor.passed.count()).sum();
        }
    }

    /// The offset from which unfinished messages count as waiting. A bundle is begun whole, though
    /// most of its messages still wait, so there all do.
    pub fn waiting_from(&self, cursor: &Cursor) -> u64 {
        if self.core.rules.bundle > 1 { 0 } else { cursor.begun }
    }

    /// `each` is that of one member.
    pub fn allowance(&self, each: Allowance) -> Allowance {
        each.for_members(self.owners)
    }

    /// The nanoseconds for which threads have been in use.
    pub fn busy_time(&self, now: Time) -> i128 {
        let members = self.awake.iter().map(|&id| &self.members[id]);
        let unsettled: i128 = members.map(|member| member.unsettled_time(&self.core, now)).sum();
        self.core.tally.busy_time + unsettled
    }

    pub fn utilisation(&self, now: Time) -> Option<f64> {
        self.threads.utilisation(self.busy_time(now), now)
    }

    pub fn backlog_on(&self, topic: usize, shared: &Shared) -> u64 {
        let cursors = self
            .behind
            .iter()
            .map(|&slot| &self.core.cursors[slot])
            .filter(|cursor| cursor.topic == topic);
        cursors.map(|cursor| cursor.backlog(shared.log_of(cursor))).sum()
    }

    pub fn given(&self, shared: &Shared) -> u64 {
        self.core.cursors.iter().map(|cursor| cursor.given(shared.log_of(cursor))).sum()
    }

    pub fn idle_members(&self) -> u64 {
        self.live_members.saturating_sub(self.owners)
    }

    pub fn queued(&self) -> u64 {
        if self.core.rules.queue.is_none() {
            return 0;
        }
        self.awake.iter().map(|&id| self.members[id].queue.len()).sum()
    }
}
