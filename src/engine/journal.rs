//! What happened during a run, for `events.csv`, the timeline and the charts' labels.

use std::collections::BTreeMap;

use crate::units::Time;

/// A storm can log without end; past this many entries of one kind, the rest are dropped.
const MOST_OF_A_KIND: usize = 20_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Happening {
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
    pub kind: Happening,
    /// The name of the event, group or downstream.
    pub subject: String,
    pub detail: String,
}

#[derive(Clone, Default)]
pub struct Journal {
    entries: Vec<Entry>,
    counts: BTreeMap<Happening, usize>,
}

impl Happening {
    /// Whether nothing that is done afterwards can take it back.
    pub fn is_damage(self) -> bool {
        matches!(
            self,
            Happening::Loss
                | Happening::Collapse
                | Happening::OomKill
                | Happening::Eviction
                | Happening::PodKill
        )
    }

    pub fn name(self) -> &'static str {
        match self {
            Happening::Event => "event",
            Happening::Undo => "undo",
            Happening::Start => "start",
            Happening::Stop => "stop",
            Happening::Scale => "scale",
            Happening::Rebalance => "rebalance",
            Happening::Eviction => "eviction",
            Happening::Crash => "crash",
            Happening::PodKill => "pod-oom-kill",
            Happening::Reset => "reset",
            Happening::Pass => "pass-over",
            Happening::Loss => "loss",
            Happening::OomKill => "oom-kill",
            Happening::BrokerDown => "broker-down",
            Happening::BrokerUp => "broker-up",
            Happening::Shedding => "shedding",
            Happening::Collapse => "collapse",
            Happening::Recovery => "recovery",
            Happening::Breaker => "breaker",
        }
    }
}

impl Journal {
    pub fn note(&mut self, at: Time, kind: Happening, subject: &str, detail: impl Into<String>) {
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
