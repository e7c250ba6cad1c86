//! What happened during a run, for `events.csv`, the timeline and the charts' labels.

use std::collections::BTreeMap;

use crate::units::Time;

/// A storm can log without end; past this many entries of one kind, the rest are dropped.
const MOST_OF_A_KIND: usize = 20_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum EntryKind {
    Event,
    Undo,
    Start,
    Stop,
    Scale,
    Rebalance,
    Eviction,
    Crash,
    PodKill,
    Reset,
    /// Messages are passed over in a shared work, where another group may yet finish them.
    Pass,
    Loss,
    OomKill,
    BrokerDown,
    BrokerUp,
    Shedding,
    Collapse,
    Recovery,
    Breaker,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub at: Time,
    pub kind: EntryKind,
    /// The name of the event, group or downstream.
    pub subject: String,
    pub detail: String,
}

#[derive(Clone, Default)]
pub struct Journal {
    entries: Vec<Entry>,
    counts: BTreeMap<EntryKind, usize>,
}

impl EntryKind {
    /// Whether nothing that is done afterwards can take it back.
    pub fn is_damage(self) -> bool {
        matches!(
            self,
            EntryKind::Loss
                | EntryKind::Collapse
                | EntryKind::OomKill
                | EntryKind::Eviction
                | EntryKind::PodKill
        )
    }

    pub fn name(self) -> &'static str {
        match self {
            EntryKind::Event => "event",
            EntryKind::Undo => "undo",
            EntryKind::Start => "start",
            EntryKind::Stop => "stop",
            EntryKind::Scale => "scale",
            EntryKind::Rebalance => "rebalance",
            EntryKind::Eviction => "eviction",
            EntryKind::Crash => "crash",
            EntryKind::PodKill => "pod-oom-kill",
            EntryKind::Reset => "reset",
            EntryKind::Pass => "pass-over",
            EntryKind::Loss => "loss",
            EntryKind::OomKill => "oom-kill",
            EntryKind::BrokerDown => "broker-down",
            EntryKind::BrokerUp => "broker-up",
            EntryKind::Shedding => "shedding",
            EntryKind::Collapse => "collapse",
            EntryKind::Recovery => "recovery",
            EntryKind::Breaker => "breaker",
        }
    }
}

impl Journal {
    pub fn note(&mut self, at: Time, kind: EntryKind, subject: &str, detail: impl Into<String>) {
        let count = self.counts.entry(kind).or_default();
        *count += 1;
        if *count <= MOST_OF_A_KIND {
            let last = if *count == MOST_OF_A_KIND {
                " (later ones of this kind are not listed)"
            } else {
                ""
            };
            self.entries.push(Entry {
                at,
                kind,
                subject: subject.to_owned(),
                detail: detail.into() + last,
            });
        }
    }

    /// Parts that run ahead make their entries out of order.
    pub fn in_time_order(&self) -> Vec<Entry> {
        let mut entries = self.entries.clone();
        entries.sort_by_key(|entry| entry.at);
        entries
    }
}
