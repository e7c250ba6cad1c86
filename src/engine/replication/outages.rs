//! A record of what failed brokers have made unavailable, for the diagnosis and the journal.

use super::replica_set::Trouble;
use crate::engine::ids::{GroupId, TopicId};
use crate::engine::journal::{EntryKind, Journal};
use crate::scenario::settings::Settings;
use crate::units::{Time, show};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Topic(TopicId),
    Coordinator(GroupId),
}

/// A stretch of time in which the same partitions of a topic, or a group's coordinator, have the same
/// trouble.
#[derive(Clone, Debug, PartialEq)]
pub struct Outage {
    pub place: Place,
    pub trouble: Trouble,
    /// The partitions' numbers. Empty for a coordinator.
    pub partitions: Vec<usize>,
    /// The brokers that are down as the outage begins, and that hold a replica of these partitions.
    pub brokers: Vec<usize>,
    pub from: Time,
    /// When the outage ends, or the end of the run if it never does.
    pub until: Time,
}

#[derive(Clone, Default)]
pub struct Outages {
    all: Vec<Outage>,
    /// The indexes in `all` of the outages that have not ended.
    open: Vec<usize>,
}

impl Outages {
    pub fn all(&self) -> &[Outage] {
        &self.all
    }

    /// Records the outages in `present` as under way, and ends each earlier outage that is not among them.
    pub fn update(
        &mut self,
        mut present: Vec<Outage>,
        settings: &Settings,
        now: Time,
        journal: &mut Journal,
    ) {
        self.open.retain(|&index| {
            let outage = &mut self.all[index];
            let is_the_same = |other: &Outage| {
                (other.place, other.trouble, &other.partitions)
                    == (outage.place, outage.trouble, &outage.partitions)
            };
            if let Some(same) = present.iter().position(is_the_same) {
                present.remove(same);
                return true;
            }
            outage.until = now;
            if !present.iter().any(|other| other.place == outage.place) {
                journal.note(now, EntryKind::Available, outage.name(settings), outage.subject());
            }
            false
        });
        for outage in present {
            let cause = match outage.trouble {
                Trouble::Failover => "an in-sync replica has failed, and failover is not complete",
                Trouble::BelowMinimum => {
                    "fewer in-sync replicas than `min_insync_replicas` are left"
                }
                Trouble::Offline => "no in-sync replica is left",
            };
            journal.note(
                now,
                EntryKind::Unavailable,
                outage.name(settings),
                format!("{}: {cause}", outage.subject()),
            );
            self.open.push(self.all.len());
            self.all.push(outage);
        }
    }
}

impl Outage {
    fn name<'a>(&self, settings: &'a Settings) -> &'a str {
        match self.place {
            Place::Topic(topic) => &settings.topic[topic].name,
            Place::Coordinator(group) => &settings.group[group].name,
        }
    }

    fn subject(&self) -> String {
        match self.place {
            Place::Topic(_) => show::counted(self.partitions.len() as f64, "partition"),
            Place::Coordinator(_) => "the group's coordinator".to_owned(),
        }
    }
}
