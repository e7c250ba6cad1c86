//! How well an alert warns of an objective's breaches.

use super::standing::Breach;
use crate::engine::episodes::Episode;
use crate::units::Time;

/// From a firing for as long as its condition held.
#[derive(Clone, Copy)]
pub struct Spell {
    pub fired_at: Time,
    pub held_until: Time,
}

pub struct Score {
    /// The shortest warning of any breach. Negative if the alert came after the first late message.
    pub lead: Option<Time>,
    pub false_alarms: usize,
    pub misses: usize,
}

impl Score {
    /// `spells` are in order. `episodes` are those of the groups that the objective's messages pass through.
    pub fn of(spells: &[Spell], breaches: &[Breach], episodes: &[Episode]) -> Score {
        let mut is_true = vec![false; spells.len()];
        let mut leads = Vec::new();
        for breach in breaches {
            let (from, to) = trouble_of(breach, episodes);
            let first = spells.partition_point(|spell| spell.held_until < from);
            let end = spells.partition_point(|spell| spell.fired_at <= to);
            if first < end {
                is_true[first..end].fill(true);
                leads.push(breach.first_late_at - spells[first].fired_at);
            }
        }
        Score {
            misses: breaches.len() - leads.len(),
            lead: leads.into_iter().min(),
            false_alarms: is_true.iter().filter(|is_true| !**is_true).count(),
        }
    }
}

/// When an alert is right to be on: while the late messages wait, and in any episode that they wait in.
fn trouble_of(breach: &Breach, episodes: &[Episode]) -> (Time, Time) {
    let mut from = breach.first_sent_at;
    let mut to = breach.last_late_at;
    for episode in episodes {
        let ended_at = episode.drained_at.unwrap_or(Time::NEVER);
        if episode.began_at <= breach.last_late_at && ended_at >= breach.first_sent_at {
            from = from.min(episode.began_at);
            to = to.max(ended_at);
        }
    }
    (from, to)
}
