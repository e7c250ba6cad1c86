//! The broker's memory and availability.

use super::journal::{EntryKind, Journal};
use crate::scenario::settings;
use crate::units::{Time, show};

#[derive(Clone, Default)]
pub struct Broker {
    pub is_up: bool,
    pub is_shedding: bool,
    /// Bytes, as of the last step.
    pub memory: f64,
    pub oom_at: Option<Time>,
    pub restarts: u64,
    /// The part of `memory` that grows with `memory_per_write` and shrinks with `memory_release`.
    cache: f64,
    /// The messages written in all, as of the last step.
    written: u64,
    killed_at: Option<Time>,
}

/// The counts that the broker's memory is worked out from.
pub struct Load {
    pub written: u64,
    pub unread: u64,
    pub clients: u64,
}

impl Broker {
    pub fn new(rules: &settings::Broker) -> Broker {
        Broker { is_up: rules.up, ..Broker::default() }
    }

    pub fn measure(&mut self, rules: &settings::Broker, load: &Load, elapsed: Time) {
        let writes = load.written - std::mem::replace(&mut self.written, load.written);
        self.cache = (self.cache + writes as f64 * rules.memory_per_write
            - rules.memory_release * elapsed.seconds())
        .max(0.0);
        let held = load.unread as f64 * rules.memory_per_unread
            + load.clients as f64 * rules.memory_per_client;
        self.memory = if self.is_up { rules.memory_base + self.cache + held } else { 0.0 };
    }

    /// Kills the broker, or starts or stops load shedding, according to the memory last measured.
    pub fn judge(&mut self, rules: &settings::Broker, now: Time, journal: &mut Journal) {
        let limit = rules.memory_limit.unwrap_or(f64::INFINITY);
        if self.memory > limit {
            self.killed_at = Some(now);
            self.oom_at = self.oom_at.or(Some(now));
            let detail = format!(
                "memory of {} is over the limit of {}",
                show::size(self.memory),
                show::size(limit)
            );
            journal.note(now, EntryKind::OomKill, "broker", detail);
        }
        let is_shedding = rules.shed_above.is_some_and(|share| self.memory > share * limit);
        if is_shedding && !self.is_shedding {
            journal.note(
                now,
                EntryKind::Shedding,
                "broker",
                format!(
                    "starts to reject writes, with {} of memory in use",
                    show::size(self.memory)
                ),
            );
        }
        self.is_shedding = is_shedding;
    }

    /// When a killed broker serves again.
    pub fn restart_at(&self, rules: &settings::Broker) -> Time {
        self.killed_at.map_or(Time::NEVER, |at| at + rules.restart_after)
    }

    /// Takes the broker down or brings it up as `rules` say, and returns whether its state changed.
    /// `has_failed` says that events have failed every broker.
    pub fn settle(
        &mut self,
        rules: &settings::Broker,
        has_failed: bool,
        now: Time,
        journal: &mut Journal,
    ) -> bool {
        // Setting `up = false` also clears an out-of-memory kill, so that `up = true` restarts the broker.
        if self.restart_at(rules) <= now && !self.is_up || !rules.up {
            self.killed_at = None;
        }
        let is_up = rules.up && self.killed_at.is_none() && !has_failed;
        if is_up == self.is_up {
            return false;
        }
        self.is_up = is_up;
        self.is_shedding = false;
        self.cache = 0.0;
        self.restarts += u64::from(is_up);
        journal.note(
            now,
            if is_up { EntryKind::BrokerUp } else { EntryKind::BrokerDown },
            "broker",
            "",
        );
        true
    }
}
