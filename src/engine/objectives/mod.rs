//! Objectives (SLOs): which messages were on time, by the window in which they were sent. In this module a
//! window is the objective's own `window`.
//!
//! A message is counted when it is finished. Unfinished messages, in the objective's group or in any stage
//! before it, are counted when the objective is judged. So memory grows with the windows, and not with the
//! messages.

mod ages;
mod alerts;
mod stages;
mod standing;
mod unfinished;
mod waits;

use typed_index_collections::TiVec;

pub use self::ages::UnfinishedAges;
pub use self::alerts::{Score, Spell};
pub use self::stages::stages_up_to;
pub use self::standing::Standing;

use self::stages::Stages;
use self::unfinished::{Census, Passed, Precision, sent_at};
use self::waits::Waits;
use super::accounts::Accounts;
use super::detail::Detail;
use super::group::ledger::End;
use super::ids::{GroupId, ObjectiveId, TopicId, TopicPartition};
use super::producer::Sends;
use super::topic::Topic;
use crate::scenario::Scenario;
use crate::scenario::settings::Settings;
use crate::scenario::values::Grain;
use crate::units::Time;

#[derive(Clone, Default)]
pub struct Objectives(TiVec<ObjectiveId, Objective>);

#[derive(Clone)]
struct Objective {
    stages: Stages,
    /// The standing of the messages that have been processed or dropped.
    finished: Standing,
    /// The standing of all messages, unfinished ones included, when the objective was last judged.
    judged: Standing,
    passed: Passed,
    waits: Option<Waits>,
}

/// An objective at the end of a run.
#[derive(Clone, Debug)]
pub struct ObjectiveOutcome {
    pub standing: Standing,
    /// The groups that the objective's messages pass through.
    pub stages: Vec<GroupId>,
    /// For each stretch of the run: its start, and the seconds within which the objective's share of the
    /// messages sent in it were finished. NaN where no message was sent. Empty under `Detail::Outline`.
    pub waits: Vec<(f64, f64)>,
}

/// Messages that a group has processed, dead-lettered or skipped for the first time.
pub struct Finish {
    pub group: GroupId,
    pub end: End,
    /// When the producer offered the messages, and how long they have taken since.
    pub sent_at: Time,
    pub took: Time,
    pub count: u64,
}

impl Objectives {
    pub fn new(settings: &Settings, detail: Detail) -> Objectives {
        let objectives = settings.slo.iter_enumerated().map(|(index, rules)| {
            let scores_an_alert = settings.event.iter().any(|event| event.warns_of == Some(index));
            let standing = Standing::new(rules, settings.duration, scores_an_alert);
            Objective {
                stages: Stages::up_to(rules.group, settings),
                finished: standing.clone(),
                judged: standing,
                passed: Passed::default(),
                waits: (detail == Detail::Full).then(|| Waits::new(settings)),
            }
        });
        Objectives(objectives.collect())
    }

    /// Works out the stages again, since an event may have changed where the groups write.
    pub fn apply(&mut self, settings: &Settings) {
        for (objective, rules) in self.0.iter_mut().zip(&settings.slo) {
            objective.stages = Stages::up_to(rules.group, settings);
        }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn record(&mut self, finish: &Finish) {
        self.0.iter_mut().for_each(|objective| objective.record(finish));
    }

    /// Records that the messages from `offset` on were processed for the first time, each at its time in
    /// `times`.
    pub fn record_each(
        &mut self,
        group: GroupId,
        (topic, partition): (&Topic, usize),
        offset: u64,
        times: &[Time],
    ) {
        for objective in self.0.iter_mut().filter(|objective| objective.stages.is_last(group)) {
            for (offset, &time) in (offset..).zip(times) {
                let sent_at = sent_at(topic, partition, offset);
                objective.record_processed(sent_at, time - sent_at, 1.0);
            }
        }
    }

    /// Counts a topic's rejected and failed sends as late, in each objective that the topic feeds.
    pub fn record_refused(&mut self, topic: TopicId, refused: impl Iterator<Item = Sends>) {
        for Sends { offered_at, count } in refused {
            for objective in &mut self.0 {
                objective.record_dropped(
                    offered_at,
                    count as f64 * objective.stages.fan_out_from(topic),
                );
            }
        }
    }

    /// Notes when the messages that groups have passed over were sent, before the log forgets their times.
    pub fn remember_passed(&mut self, at: TopicPartition, accounts: &Accounts<'_>) {
        for objective in &mut self.0 {
            let census =
                Census { accounts, standing: &objective.finished, precision: Precision::Fine };
            objective.passed.remember(at, &objective.stages, &census);
        }
    }

    /// Brings each standing up to date. A message that is unfinished `now`, and older than `within`, is late.
    pub fn judge(&mut self, accounts: &Accounts<'_>, now: Time) {
        let is_over = now == accounts.settings.duration;
        let precision = if is_over && accounts.settings.grain != Grain::Flow {
            Precision::Fine
        } else {
            Precision::Rough
        };
        for objective in &mut self.0 {
            let mut judged = objective.finished.as_of(now);
            let census = Census { accounts, standing: &judged, precision };
            for (sent, count) in census.unfinished(&objective.stages, &objective.passed) {
                judged.add_late(sent, count);
            }
            objective.judged = judged;
        }
    }

    /// Whether any objective was sure to be missed when it was last judged.
    pub fn has_failed(&self, scenario: &Scenario) -> bool {
        self.0.iter().any(|objective| {
            objective.judged.is_beyond_saving(objective.stages.most_messages(scenario))
        })
    }

    /// The objective's standing when it was last judged.
    pub fn standing(&self, index: ObjectiveId) -> &Standing {
        &self.0[index].judged
    }

    /// Whether the objective's messages pass through this group.
    pub fn depends_on(&self, index: ObjectiveId, group: GroupId) -> bool {
        self.0[index].stages.fan_out_of(group) > 0.0
    }

    pub fn outcomes(&self, accounts: &Accounts<'_>) -> TiVec<ObjectiveId, ObjectiveOutcome> {
        self.0.iter().map(|objective| objective.outcome(accounts)).collect()
    }
}

impl Objective {
    fn record(&mut self, finish: &Finish) {
        let &Finish { group, end, sent_at, took, count } = finish;
        if end == End::Processed && self.stages.is_last(group) {
            self.record_processed(sent_at, took, count as f64);
        }
        self.record_dropped(sent_at, count as f64 * self.stages.dropped_by(group, end));
    }

    /// Counts as late the objective's messages that will never be processed.
    fn record_dropped(&mut self, sent_at: Time, count: f64) {
        if count > 0.0 {
            self.finished.add_late((sent_at, sent_at), count);
            self.waits.iter_mut().for_each(|waits| waits.add_unfinished(sent_at, count));
        }
    }

    #[inline(always)]
    fn record_processed(&mut self, sent_at: Time, took: Time, count: f64) {
        self.finished.add_finished(sent_at, took, count);
        if let Some(waits) = &mut self.waits {
            waits.add(sent_at, took, count);
        }
    }

    fn outcome(&self, accounts: &Accounts<'_>) -> ObjectiveOutcome {
        let standing = self.judged.clone();
        let groups = accounts.ledgers.keys();
        let stages = groups.filter(|&group| self.stages.fan_out_of(group) > 0.0).collect();
        let Some(mut waits) = self.waits.clone() else {
            return ObjectiveOutcome { standing, stages, waits: Vec::new() };
        };
        let census = Census { accounts, standing: &standing, precision: Precision::Fine };
        for ((first, _), count) in census.unfinished(&self.stages, &self.passed) {
            waits.add_unfinished(first, count);
        }
        ObjectiveOutcome { waits: waits.quantiles(standing.target()), standing, stages }
    }
}
