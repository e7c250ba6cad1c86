//! What one run of a playbook showed.

use std::collections::{BTreeMap, BTreeSet};

use super::harm::{Comparison, Harm};
use super::horizon;
use super::load::Load;
use super::playbook::Playbook;
use super::proposal::{Effort, Risk};
use super::terms::{GRAVE, Terms, Timing};
use crate::engine::EntryKind;
use crate::report::metric::Metric;
use crate::report::record::Run;
use crate::report::{self, FinishedRun, Judgement};
use crate::scenario::change::Trigger;
use crate::scenario::measure::Measure;
use crate::trial::goals::{self, Miss};
use crate::units::{Time, show};

/// A playbook that parks more than this share of the messages has put work off, and not done it.
const FEW_PARKED: f64 = 0.01;
/// The seconds after a playbook's last step during which old pods may still fail.
const SETTLING: f64 = 120.0;

#[derive(Clone)]
pub struct Assessment {
    pub record: Run,
    pub headline: String,
    pub checks: Vec<Judgement>,
    pub unmet: Vec<Miss>,
    pub harm: Option<Harm>,
    /// The playbook's risks, each with its evidence if the run shows any.
    pub risks: BTreeMap<Risk, Option<String>>,
    /// How many more messages than in the baseline go to a dead-letter topic, or go without a call.
    pub parked: f64,
    /// In how many of the cases the playbook passes, if it has been run on them.
    pub cases: Option<Cases>,
    /// How far the playbook is from passing, to tell which of the playbooks that fail is nearest.
    pub distance: f64,
    /// The grave risks that the user has not allowed.
    pub needs: BTreeSet<Risk>,
    pub load: Option<Load>,
    pub mean_backlog: f64,
    /// The largest lag of any group, over time.
    pub lag: Vec<(f64, f64)>,
    /// When a backlog that is still falling at the end would be gone.
    pub drains_later: Option<f64>,
    /// When the extra pods are scaled back down, in seconds into the run.
    pub taken_back_at: Option<f64>,
    parks_many: bool,
    pub is_still_evicted: bool,
}

#[derive(Clone, Copy)]
pub struct Cases {
    pub passed: usize,
    /// How many cases were run. That is fewer than all, once the verdict is clear.
    pub run: usize,
    /// The earliest and the latest drain among the cases that pass.
    pub drains: Option<(f64, f64)>,
}

/// What orders the playbooks that pass. The least is the best.
#[derive(PartialEq, PartialOrd)]
pub struct Merit {
    needs: usize,
    loses: bool,
    refuses: bool,
    parks_many: bool,
    stays_behind: bool,
    is_still_evicted: bool,
    weight: Effort,
    leaves_the_fault: bool,
    has_no_command: bool,
    weights: Vec<Effort>,
    gives_up_order: bool,
    has_a_caution: bool,
    is_over_double: bool,
    risks: usize,
    drained_at: f64,
    /// Money, or without prices, consumer-hours.
    cost: f64,
}

impl Assessment {
    pub fn of(
        playbook: &Playbook,
        run: &FinishedRun,
        baseline: &FinishedRun,
        terms: &Terms,
    ) -> Assessment {
        let record = Run::of(0, run);
        let load = Load::of(playbook, run, baseline);
        let comparison = Comparison { playbook, run, baseline, load, max_load: terms.max_load };
        let mut risks: BTreeMap<_, _> =
            playbook.risks().into_iter().map(|risk| (risk, None)).collect();
        risks.extend(comparison.risks().into_iter().map(|(risk, evidence)| (risk, Some(evidence))));
        let settled_at = playbook.last_moment(terms.timing) + SETTLING;
        let late = |kinds: &[EntryKind]| {
            let entries = run.outcome.journal.iter().filter(|entry| kinds.contains(&entry.kind));
            entries
                .filter(|entry| entry.at.seconds() > settled_at && playbook.is_for(&entry.subject))
                .count() as f64
        };
        let mut unmet = goals::misses(run, &record, baseline);
        let kills = late(&[EntryKind::FullQueue, EntryKind::FullPod]);
        unmet.extend((kills > 0.0).then(|| Miss {
            what: format!("pods still run out of memory {}", show::counted(kills, "time")),
            gap: 1.0,
        }));
        let afterwards =
            playbook.proposals().find_map(|proposal| match proposal.trigger(terms.timing) {
                Trigger::When(condition) => run.last_event(Time::NEVER, |event| {
                    event.when.as_ref().is_some_and(|when| when.text == condition)
                }),
                _ => None,
            });
        let harm = comparison.harm();
        let parked = (parked(run) - parked(baseline)).max(0.0);
        // Parking a message that would have been lost puts no work off.
        let saved =
            (baseline.total(Measure::WorkSkipped) - run.total(Measure::WorkSkipped)).max(0.0);
        let misses: f64 = unmet.iter().map(|miss| 1.0 + miss.gap).sum();
        let backlog = mean_backlog(run) / (mean_backlog(run) + mean_backlog(baseline) + 1.0);
        Assessment {
            headline: report::headline(run),
            checks: run.checks.clone(),
            distance: misses + f64::from(u8::from(harm.is_some())) + backlog / 2.0,
            parks_many: parked - saved > FEW_PARKED * run.total(Measure::WorkProcessed),
            needs: GRAVE
                .into_iter()
                .filter(|risk| risks.contains_key(risk) && !terms.allowed.contains(risk))
                .collect(),
            mean_backlog: mean_backlog(run),
            lag: largest_lag(run),
            drains_later: horizon::drains_later(&record),
            taken_back_at: afterwards.map(|entry| entry.at.seconds()),
            is_still_evicted: late(&[EntryKind::Eviction]) > 1.0,
            load,
            record,
            unmet,
            harm,
            risks,
            parked,
            cases: None,
        }
    }

    /// `place` says where the other trial was made, as in "on seed 2".
    pub fn add_risks_of(&mut self, other: &Assessment, place: &str) {
        self.needs.extend(&other.needs);
        for (risk, evidence) in &other.risks {
            self.risks
                .entry(*risk)
                .or_insert_with(|| evidence.as_ref().map(|what| format!("{what} {place}")));
        }
    }

    pub fn add_faults_of(&mut self, other: Assessment, place: &str) {
        if self.passes() {
            self.unmet = other.unmet;
            self.unmet.iter_mut().for_each(|miss| miss.what = format!("{} {place}", miss.what));
        }
        self.harm = self.harm.take().or(other.harm);
    }

    pub fn passes(&self) -> bool {
        self.unmet.is_empty() && self.harm.is_none()
    }

    /// Whether the playbook passes, and gives up nothing that the user has not allowed.
    pub fn is_an_answer(&self) -> bool {
        self.passes() && self.needs.is_empty()
    }

    /// Whether the playbook does no harm, gives up nothing, and gets the work done.
    pub fn is_safe(&self) -> bool {
        self.harm.is_none() && self.needs.is_empty() && self.does_the_work()
    }

    pub fn is_over_double(&self) -> bool {
        self.load.is_some_and(Load::is_over_double)
    }

    pub fn drains(&self) -> bool {
        self.figure(Metric::Drain).is_finite()
    }

    /// Whether the playbook gets the work done, and does not drop, refuse or put off any.
    pub fn does_the_work(&self) -> bool {
        !self.has(Risk::Loss) && !self.has(Risk::Refusals) && !self.parks_many
    }

    pub fn lag_at(&self, seconds: f64) -> f64 {
        self.lag[self.lag.partition_point(|point| point.0 <= seconds).saturating_sub(1)].1
    }

    pub fn figure(&self, metric: Metric) -> f64 {
        metric.of(&self.record)
    }

    /// The harm, or else the first goal that the playbook misses.
    pub fn why_not(&self) -> Option<&str> {
        let harm = self.harm.as_ref().map(|harm| harm.what.as_str());
        harm.or(self.unmet.first().map(|miss| miss.what.as_str()))
    }

    pub fn merit(&self, playbook: &Playbook, timing: Timing) -> Merit {
        Merit {
            needs: self.needs.len(),
            is_still_evicted: self.is_still_evicted,
            weight: playbook.weight(),
            leaves_the_fault: !playbook.removes_the_fault(),
            has_no_command: timing.of(Effort::Command) < timing.of(playbook.weight())
                && !playbook.has_a_command(),
            has_a_caution: playbook.proposals().any(|proposal| proposal.caution.is_some()),
            is_over_double: self.is_over_double(),
            loses: self.has(Risk::Loss),
            refuses: self.has(Risk::Refusals),
            parks_many: self.parks_many,
            stays_behind: !self.drains(),
            weights: playbook.weights(),
            gives_up_order: self.has(Risk::Order),
            risks: self.risks.len(),
            drained_at: self.figure(Metric::Drain),
            cost: Some(self.figure(Metric::Cost))
                .filter(|cost| !cost.is_nan())
                .unwrap_or(self.figure(Metric::ConsumerHours)),
        }
    }

    fn has(&self, risk: Risk) -> bool {
        self.risks.contains_key(&risk)
    }
}

fn parked(run: &FinishedRun) -> f64 {
    run.total(Measure::WorkDeadLettered) + run.total(Measure::Deferred)
}

fn largest_lag(run: &FinishedRun) -> Vec<(f64, f64)> {
    let lags: Vec<_> =
        run.settings().group.keys().map(|group| &run.gauge(Measure::Lag.of(group)).rows).collect();
    let largest =
        |(row, &time): (usize, &f64)| (time, lags.iter().map(|lag| lag[row]).fold(0.0, f64::max));
    run.outcome.times.iter().enumerate().map(largest).collect()
}

fn mean_backlog(run: &FinishedRun) -> f64 {
    let mean = |group| run.gauge(Measure::WorkBacklog.of(group)).mean();
    run.main_groups().into_iter().filter_map(mean).sum()
}
