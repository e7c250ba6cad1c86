//! How well an alert warns of an objective's breaches.

use super::standing::Breach;
use crate::engine::episodes::episode::Episode;
use crate::units::Time;

/// One period in which an alert was on: from its firing, for as long as its condition held.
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
        // For each spell that warns of a breach: how much of the spell overlaps the time from `trouble_of`.
        let mut in_trouble: Vec<Option<Time>> = vec![None; spells.len()];
        let mut counted_until = Time(i64::MIN);
        let mut leads = Vec::new();
        for breach in breaches {
            let (from, to) = trouble_of(breach, episodes);
            let first = spells.partition_point(|spell| spell.held_until < from);
            let end = spells.partition_point(|spell| spell.fired_at <= to);
            for (spell, time) in spells.iter().zip(&mut in_trouble).take(end).skip(first) {
                let overlap =
                    spell.held_until.min(to) - spell.fired_at.max(from).max(counted_until);
                *time = Some(time.unwrap_or_default() + overlap.max(Time::ZERO));
            }
            counted_until = counted_until.max(to);
            if first < end {
                leads.push(breach.first_late_at - spells[first].fired_at);
            }
        }
        // A spell is a false alarm unless at least half of it is in trouble. Otherwise an alert that is
        // always on would score well.
        let is_false = |(spell, in_trouble): &(&Spell, Option<Time>)| {
            in_trouble.is_none_or(|time| time < (spell.held_until - spell.fired_at).times(0.5))
        };
        Score {
            misses: breaches.len() - leads.len(),
            lead: leads.into_iter().min(),
            false_alarms: spells.iter().zip(in_trouble).filter(is_false).count(),
        }
    }
}

/// The period in which an alert is right to be on: while the breach's late messages wait, and throughout any
/// episode that overlaps that wait.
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
