//! What happened during a run, for `events.csv`, the timeline and the charts' labels.

use std::collections::BTreeMap;

use crate::units::Time;

/// A rebalance storm can add entries without end. Past this many entries of one kind, the rest are dropped.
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
    /// A pod is killed because a member's queue is over `queue.memory_limit`.
    FullQueue,
    /// A pod is killed because the messages that it holds are over the group's `memory_limit`.
    FullPod,
    /// A failure has killed a process, under `errors.retry = "crash"`.
    FatalFailure,
    Reset,
    /// A group passes over messages that another group of the same work may still finish.
    Pass,
    Loss,
    OomKill,
    BrokerDown,
    BrokerUp,
    Fenced,
    /// Partitions or a coordinator have become unavailable, or available again.
    Unavailable,
    Available,
    Shedding,
    Collapse,
    Recovery,
    Breaker,
    /// An event has changed a setting that turns out to have no effect.
    NoEffect,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub at: Time,
    pub kind: EntryKind,
    /// The name of the event, group, topic, downstream or broker.
    pub subject: String,
    pub detail: String,
}

#[derive(Clone, Default)]
pub struct Journal {
    entries: Vec<Entry>,
    counts: BTreeMap<EntryKind, usize>,
}

impl EntryKind {
    /// Whether the entry records harm that no later action can undo.
    pub fn is_damage(self) -> bool {
        matches!(
            self,
            EntryKind::Loss
                | EntryKind::Collapse
                | EntryKind::OomKill
                | EntryKind::Eviction
                | EntryKind::FullQueue
                | EntryKind::FullPod
                | EntryKind::FatalFailure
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
            EntryKind::FullQueue | EntryKind::FullPod => "pod-oom-kill",
            EntryKind::FatalFailure => "fatal-failure",
            EntryKind::Fenced => "fenced",
            EntryKind::Unavailable => "unavailable",
            EntryKind::Available => "available",
            EntryKind::NoEffect => "no-effect",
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
                " (later entries of this kind are not listed)"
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

    /// The entries, sorted by time. Parts that run ahead add their entries out of order.
    pub fn in_time_order(&self) -> Vec<Entry> {
        let mut entries = self.entries.clone();
        entries.sort_by_key(|entry| entry.at);
        entries
    }
}
