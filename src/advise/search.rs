//! Tries each remedy alone, and then in pairs and threes.

use std::cmp::Ordering;
use std::sync::Arc;

use rayon::prelude::*;

use super::assessment::Assessment;
use super::baseline::{Baseline, Untried};
use super::load::NOTICEABLE;
use super::playbook::Playbook;
use super::progress::Progress;
use super::proposal::Effort;
use super::remedies::{self, Offer, Remedy};
use super::sizing::{Loads, Sizing, Tried};
use super::terms::Timing;
use crate::report::metric::Metric;
use crate::scenario::change::Trigger;
use crate::units::{Time, show};

const MOST_PARTS: usize = 3;
const ENOUGH_CHOICE: usize = 2;
/// A playbook that is no nearer to the goals than doing nothing by this much does not help.
const LEAST_HELP: f64 = 0.005;
/// A command does good now if it cuts the mean backlog under a slower playbook to this share.
const GOOD_NOW: f64 = 0.8;
/// The runs are lengthened for a playbook of less effort if it would drain within this many seconds.
const PATIENCE: f64 = 86_400.0;

pub struct Found<'a> {
    /// The best first.
    pub passing: Vec<Tried>,
    pub nearest: Option<Playbook>,
    /// When a playbook would drain that is better than all that pass, and only needs a longer run.
    pub drains_later: Option<f64>,
    pub rejected: Vec<Rejected>,
    /// The search's scenario under more load.
    pub loaded: Option<Baseline<'a>>,
}

pub struct Rejected {
    pub name: String,
    pub title: String,
    pub why: String,
    /// Whether people are likely to try the remedy, so that the first screen should warn of it.
    pub is_warning: bool,
    pub is_harmful: bool,
}

struct Search<'a> {
    loads: Loads<'a>,
    progress: &'a Progress<'a>,
    passing: Vec<Tried>,
    /// The nearest size of each playbook that is not enough, and does no lasting harm.
    short: Vec<Tried>,
    /// Each safe playbook whose backlog still falls at the end.
    slow: Vec<Tried>,
    rejected: Vec<Rejected>,
}

pub fn run<'a>(baseline: &Baseline<'a>, progress: &Progress<'_>) -> Found<'a> {
    let loaded = baseline.under_more_load();
    let loads = Loads { usual: baseline, loaded: loaded.as_ref() };
    let mut search = Search {
        loads,
        progress,
        passing: Vec::new(),
        short: Vec::new(),
        slow: Vec::new(),
        rejected: Vec::new(),
    };
    search.extend(&[Playbook::default()], remedies::CATALOGUE);
    search.extend(&[Playbook::default()], remedies::REWRITES);
    let quick = search
        .passing
        .iter()
        .filter(|tried| tried.playbook.weight() < Effort::Code && tried.trial.is_an_answer());
    if quick.count() < ENOUGH_CHOICE {
        search.extend(&[Playbook::default()], remedies::FALLBACKS);
    }
    let all = [remedies::CATALOGUE, remedies::REWRITES, remedies::FALLBACKS].concat();
    for parts in 1..MOST_PARTS {
        search.extend(&search.promising(parts), &all);
    }
    if search.passing.is_empty() {
        let nearest = search
            .nearest()
            .map(|tried| tried.playbook)
            .filter(|playbook| playbook.parts.len() < MOST_PARTS);
        search.extend(&[Playbook::default()], remedies::LAST_RESORTS);
        if search.passing.is_empty() {
            search.extend(nearest.as_slice(), remedies::LAST_RESORTS);
        }
    }
    search.passing = search
        .passing
        .par_iter()
        .map(|tried| search.without_early_commands(tried.clone()))
        .collect();
    search.passing.sort_by(by_merit(baseline.timing()));
    search.passing.splice(..0, search.with_a_command_first());
    let nearest = search.nearest().map(|tried| loads.least_that_helps(tried).playbook);
    let drains_later = search.drains_later();
    let Search { passing, rejected, .. } = search;
    Found { passing: without_needless_parts(passing), nearest, drains_later, rejected, loaded }
}

/// Leaves out each playbook that only adds to a better one.
fn without_needless_parts(ranked: Vec<Tried>) -> Vec<Tried> {
    let mut kept: Vec<Tried> = Vec::new();
    for tried in ranked {
        if !kept.iter().any(|better| tried.playbook.includes(&better.playbook)) {
            kept.push(tried);
        }
    }
    kept
}

pub fn by_merit(timing: Timing) -> impl Fn(&Tried, &Tried) -> Ordering {
    let merit = move |tried: &Tried| tried.trial.merit(&tried.playbook, timing);
    move |a, b| merit(a).partial_cmp(&merit(b)).unwrap_or(Ordering::Equal)
}

/// The least is the best: the lightest, and among those, one that removes the fault.
fn class(playbook: &Playbook) -> (Effort, bool) {
    (playbook.weight(), !playbook.removes_the_fault())
}

fn by_distance(a: &&Tried, b: &&Tried) -> Ordering {
    a.trial.distance.total_cmp(&b.trial.distance)
}

impl Search<'_> {
    /// Sizes each remedy that the catalogue offers on top of each playbook.
    fn extend(&mut self, playbooks: &[Playbook], catalogue: &[Offer]) {
        let offers = |playbook| {
            self.offers(playbook, catalogue).into_iter().map(move |remedy| (playbook, remedy))
        };
        let offers: Vec<_> = playbooks.par_iter().flat_map_iter(offers).collect();
        self.progress.expect(offers.len());
        let size = |(playbook, remedy): &(&Playbook, Arc<Remedy>)| {
            let mut sizing = self.loads.size(playbook, remedy);
            if !playbook.parts.is_empty() {
                sizing.enough =
                    sizing.enough.map(|enough| self.loads.trim(enough, 0..playbook.parts.len()));
            }
            sizing.enough =
                sizing.enough.filter(|enough| !self.loads.usual.is_luck(&enough.playbook));
            sizing
        };
        let sizings: Vec<_> = offers
            .par_iter()
            .with_max_len(1)
            .map(|offer| self.progress.during(|| size(offer)))
            .collect();
        for ((playbook, remedy), sizing) in offers.iter().zip(sizings) {
            if playbook.parts.is_empty() {
                self.rejected.extend(rejection(remedy, &sizing, &self.loads));
            }
            self.keep(sizing);
        }
    }

    /// A playbook moves the bottleneck, so the next remedies are chosen from a run with the playbook applied.
    fn offers(&self, playbook: &Playbook, catalogue: &[Offer]) -> Vec<Arc<Remedy>> {
        let baseline = self.loads.usual;
        let mut offers = if playbook.parts.is_empty() {
            remedies::offers(
                catalogue,
                baseline.run(),
                baseline.scenario(),
                baseline.timing().first(),
            )
        } else {
            let run = baseline.run_in_full(playbook);
            run.map_or(Vec::new(), |run| {
                remedies::offers(catalogue, &run, baseline.scenario(), baseline.timing().first())
            })
        };
        let is_worth_trying = |remedy: &Arc<Remedy>| {
            let whole = playbook.and(remedy, 0);
            let is_in_time = whole.last_moment(baseline.timing())
                < baseline.scenario().settings.duration.seconds();
            let is_a_fallback = playbook.parts.is_empty() && remedy.sizes[0].drops_messages();
            is_in_time && (is_a_fallback || self.could_win(&whole))
        };
        offers.retain(|remedy| !playbook.overlaps(remedy) && is_worth_trying(remedy));
        offers
    }

    /// Once a safe playbook passes, only one of a better class can rank above it.
    fn could_win(&self, playbook: &Playbook) -> bool {
        let working = self.passing.iter().filter(|tried| tried.trial.is_safe());
        match working.map(|tried| class(&tried.playbook)).min() {
            Some(best) => class(playbook) < best && !playbook.drops_messages(),
            None => true,
        }
    }

    /// The playbook with each command put off until its last step, where that makes nearly no difference.
    fn without_early_commands(&self, mut tried: Tried) -> Tried {
        let timing = self.loads.usual.timing();
        let last = Time::from_seconds(tried.playbook.last_moment(timing));
        for nth in 0..tried.playbook.parts.len() {
            let mut playbook = tried.playbook.clone();
            let part = &mut playbook.parts[nth];
            if part.remedy.way_back.is_none() || part.trigger(timing) >= Trigger::At(last) {
                continue;
            }
            part.waits_until = Some(last);
            let trial = self.loads.usual.try_out(&playbook).ok();
            let is_as_good = |trial: &Assessment| {
                trial.passes()
                    && trial.needs == tried.trial.needs
                    && trial.mean_backlog < NOTICEABLE * tried.trial.mean_backlog
            };
            tried =
                trial.filter(is_as_good).map_or(tried.clone(), |trial| Tried { playbook, trial });
        }
        tried
    }

    /// The best playbook with a command before it, if that playbook has none and a command does good meanwhile.
    fn with_a_command_first(&self) -> Option<Tried> {
        let best = self
            .passing
            .first()
            .filter(|best| best.trial.is_an_answer() && !best.playbook.has_a_command())?;
        let timing = self.loads.usual.timing();
        let is_a_command = |tried: &&Tried| {
            tried.playbook.weight() == Effort::Command
                && tried.playbook.last_moment(timing) < best.playbook.last_moment(timing)
        };
        let commands =
            self.short.iter().filter(is_a_command).filter(|tried| {
                tried.trial.is_safe() && self.cuts_lag_before(&best.playbook, tried)
            });
        let before_the_best = |command: &Tried| {
            let mut playbook = self.loads.least_that_helps(command.clone()).playbook;
            let first = playbook.parts.len();
            let rest: Vec<_> = best
                .playbook
                .parts
                .iter()
                .filter(|part| !playbook.overlaps(&part.remedy))
                .cloned()
                .collect();
            playbook.parts.extend(rest);
            let trial = self.loads.usual.try_out(&playbook).ok()?;
            let parts = first..playbook.parts.len();
            (trial.is_an_answer() && trial.mean_backlog < GOOD_NOW * best.trial.mean_backlog)
                .then(|| self.loads.trim(Tried { playbook, trial }, parts))
        };
        commands
            .filter_map(before_the_best)
            .min_by(|a, b| a.trial.mean_backlog.total_cmp(&b.trial.mean_backlog))
    }

    /// Whether lag is lower under the command than under nothing, when the slower playbook's last step acts.
    fn cuts_lag_before(&self, slower: &Playbook, command: &Tried) -> bool {
        let at = slower.last_moment(self.loads.usual.timing());
        NOTICEABLE * command.trial.lag_at(at) < self.loads.usual.nothing.lag_at(at)
    }

    fn drains_later(&self) -> Option<f64> {
        let rank = |tried: &Tried| (class(&tried.playbook), tried.trial.is_over_double());
        let best = self.passing.first().filter(|best| best.trial.is_an_answer());
        let is_better = |tried: &&Tried| {
            best.is_none_or(|best| {
                rank(tried) < rank(best) && tried.trial.drains_later < Some(PATIENCE)
            })
        };
        self.slow
            .iter()
            .filter(is_better)
            .filter_map(|tried| tried.trial.drains_later)
            .reduce(f64::min)
            .filter(|_| self.loads.has_time())
    }

    fn keep(&mut self, sizing: Sizing) {
        self.slow.extend(
            sizing
                .tried
                .iter()
                .filter(|tried| tried.trial.is_safe() && tried.trial.drains_later.is_some())
                .cloned(),
        );
        if let Some(enough) = sizing.enough {
            if self.passing.iter().all(|known| known.playbook.name() != enough.playbook.name()) {
                self.passing.push(enough);
            }
            return;
        }
        let is_curable =
            |tried: &&Tried| tried.trial.harm.as_ref().is_none_or(|harm| harm.is_curable);
        let short = sizing.tried.iter().filter(|tried| !tried.trial.passes());
        self.short.extend(short.filter(is_curable).min_by(by_distance).cloned());
    }

    /// The playbooks of `parts` parts to build on: the closest to the goals of each weight, and the obvious
    /// ones. Two equally tight bottlenecks must be lifted together, and the obvious remedy exposes the
    /// second.
    fn promising(&self, parts: usize) -> Vec<Playbook> {
        let is_open = |tried: &&Tried| {
            tried.playbook.parts.len() == parts
                && tried.trial.does_the_work()
                && tried.trial.needs.is_empty()
                && self.could_win(&tried.playbook)
        };
        let open = || self.short.iter().filter(is_open);
        let nearest_of =
            |weight| open().filter(|tried| tried.playbook.weight() == weight).min_by(by_distance);
        let nearest = [Effort::Command, Effort::Deploy, Effort::Code, Effort::Tuning]
            .into_iter()
            .filter_map(nearest_of);
        let is_obvious = |tried: &&Tried| {
            tried
                .playbook
                .parts
                .iter()
                .all(|part| part.remedy.is_obvious || part.remedy.comes_first)
        };
        let mut playbooks: Vec<Playbook> = Vec::new();
        for tried in nearest.chain(open().filter(is_obvious)) {
            if playbooks.iter().all(|playbook| playbook.name() != tried.playbook.name()) {
                playbooks.push(tried.playbook.clone());
            }
        }
        playbooks
    }

    /// The safe playbook that comes nearest. Each part must have brought it nearer.
    fn nearest(&self) -> Option<Tried> {
        let cost =
            |tried: &Tried| tried.trial.distance + LEAST_HELP * tried.playbook.parts.len() as f64;
        let nothing = self.loads.usual.nothing.distance;
        let helps = |tried: &&Tried| tried.trial.is_safe() && cost(tried) < nothing;
        let nearest = self.short.iter().filter(helps).min_by(|a, b| cost(a).total_cmp(&cost(b)));
        nearest.cloned()
    }
}

/// What to say of a remedy alone: the least size that does harm, or else that its nearest is not enough. A remedy
/// that removes most of the backlog is not rejected.
fn rejection(remedy: &Remedy, sizing: &Sizing, loads: &Loads<'_>) -> Option<Rejected> {
    let name = remedy.name.clone();
    if let Some(untried) = &sizing.untried
        && sizing.tried.is_empty()
    {
        let why = match untried {
            Untried::TooLarge => {
                "not tried, since lagsim would have to simulate this remedy message by message, and the scenario has too many messages for that"
                    .to_owned()
            }
            Untried::TooLate => return None,
            Untried::Invalid(why) => {
                format!("not tried, since the scenario does not allow it: {why}")
            }
        };
        return Some(Rejected {
            name,
            title: remedy.sizes[0].title.clone(),
            why,
            is_warning: false,
            is_harmful: false,
        });
    }
    let harmful = sizing.tried.iter().find(|tried| tried.trial.harm.is_some());
    let removes_most = |tried: &Tried| loads.relief(tried) > tried.trial.mean_backlog;
    if harmful.is_none() && (sizing.enough.is_some() || sizing.tried.iter().any(removes_most)) {
        return None;
    }
    let tried = harmful.or(sizing.tried.iter().rev().min_by(by_distance))?;
    let mut why = tried
        .trial
        .why_not()
        .unwrap_or("it meets the goals only by the lucky timing of its restart")
        .to_owned();
    let left = show::count(tried.trial.figure(Metric::Left));
    if harmful.is_none() && !tried.trial.drains() && !why.contains(&left) {
        why += &format!(", and the backlog at the end is {left}");
    }
    Some(Rejected {
        name,
        title: tried.playbook.title(),
        why,
        is_warning: remedy.is_obvious
            || harmful.is_some() && remedy.sizes[0].effort == Effort::Command,
        is_harmful: harmful.is_some(),
    })
}
