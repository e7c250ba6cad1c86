//! Reading a group's lag, backlog and age, and finding when it drained.

use super::{Group, Slot};
use crate::engine::Shared;
use crate::units::Time;

/// As of the last step.
#[derive(Default)]
pub struct Gauges {
    pub lag: u64,
    pub backlog: u64,
    pub age: Time,
    pub lost: u64,
    pub handed_over: u64,
    /// Each partition that has any lag, with that lag.
    pub lags: Vec<(Slot, u64)>,
    /// The highest backlog so far, and when it was first seen.
    peak: (u64, Time),
}

impl Group {
    pub(super) fn mark_behind(&mut self, slot: Slot) {
        if !std::mem::replace(&mut self.core.cursors[slot].is_behind, true) {
            self.behind.push(slot);
        }
    }

    pub fn read_gauges(&mut self, now: Time, shared: &Shared) {
        let (mut lag, mut backlog, mut oldest) = (0, 0, now);
        self.gauges.lags.clear();
        self.behind.sort_unstable();
        self.behind.retain(|&slot| {
            let cursor = &mut self.core.cursors[slot];
            let log = shared.log_of(cursor);
            let (own_lag, own_backlog) = (cursor.lag(log), cursor.backlog(log));
            (lag, backlog) = (lag + own_lag, backlog + own_backlog);
            self.gauges.lags.push((slot, own_lag));
            match cursor.open.first().filter(|_| own_backlog > 0) {
                Some(first) => oldest = oldest.min(log.time_of(first)),
                None => cursor.note_clear(now),
            }
            cursor.is_behind = own_lag + own_backlog > 0;
            cursor.is_behind
        });
        (self.gauges.lag, self.gauges.backlog, self.gauges.age) = (lag, backlog, now - oldest);
        let is_peak = backlog > self.gauges.peak.0;
        if is_peak {
            self.gauges.peak = (backlog, now);
        }
        let may_have_waited =
            !self.core.tally.has_waited_long && self.gauges.age > self.core.rules.step;
        for &slot in self.behind.iter().filter(|_| is_peak || may_have_waited) {
            let cursor = &mut self.core.cursors[slot];
            let log = shared.log_of(cursor);
            let waiting = cursor.first_waiting(log);
            if is_peak {
                cursor.cleared_at = waiting.is_none().then_some(now);
            }
            if may_have_waited {
                self.core.tally.has_waited_long |=
                    waiting.is_some_and(|offset| now - log.time_of(offset) > self.core.rules.step);
            }
        }
        if self.core.tally.first_pass_at.is_some() && self.core.rules.shared_work.is_none() {
            self.gauges.lost = self.core.cursors.iter().map(|cursor| cursor.passed.count()).sum();
        }
    }

    pub fn drained_at(&self) -> Option<Time> {
        if !self.core.tally.has_waited_long {
            return Some(Time::ZERO);
        }
        self.core
            .cursors
            .iter()
            .try_fold(self.gauges.peak.1, |latest, cursor| Some(latest.max(cursor.cleared_at?)))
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
