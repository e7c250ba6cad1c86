//! Finds the smallest size of one remedy that is enough, on top of a playbook.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::assessment::Assessment;
use super::baseline::{Baseline, Untried};
use super::horizon;
use super::playbook::Playbook;
use super::remedies::{Remedy, SizeSearch};
use crate::report::metric::Metric;

/// A smaller size will do if its drain time is within this factor of a larger size's, or within this many
/// seconds of it.
const NEARLY_AS_SOON: (f64, f64) = (1.25, 300.0);
/// A smaller size will do if it brings this share of a larger one's relief.
const NEARLY_AS_GOOD: f64 = 0.95;

/// A playbook, and what its run showed.
#[derive(Clone)]
pub struct Tried {
    pub playbook: Playbook,
    pub trial: Assessment,
}

#[derive(Default)]
pub struct Sizing {
    /// The size to recommend, if any passes.
    pub enough: Option<Tried>,
    /// Every size that was run, the least first.
    pub tried: Vec<Tried>,
    /// Why a size was not run.
    pub untried: Option<Untried>,
}

/// A search's baselines: under the scenario's load, and under more.
#[derive(Clone, Copy)]
pub struct Loads<'a> {
    pub usual: &'a Baseline<'a>,
    pub loaded: Option<&'a Baseline<'a>>,
}

/// The trials of one remedy's sizes. Each is run once.
struct Sizes<'a> {
    loads: Loads<'a>,
    base: &'a Playbook,
    remedy: &'a Arc<Remedy>,
    trials: BTreeMap<usize, Result<Assessment, Untried>>,
    headroom: BTreeMap<(usize, bool), bool>,
}

impl Loads<'_> {
    /// Whether the playbook passes under more load too, and drains if it `must_drain`.
    pub fn has_headroom(&self, playbook: &Playbook, must_drain: bool) -> bool {
        let trial = self.loaded.and_then(|baseline| baseline.try_out(playbook).ok());
        let only_takes_longer = |trial: &Assessment| {
            trial.drains_later.is_some() && trial.unmet.len() == 1 && trial.harm.is_none()
        };
        trial.is_some_and(|trial| {
            is_enough(&trial, must_drain) || self.has_time() && only_takes_longer(&trial)
        })
    }

    /// Whether the goal is just to drain, with no deadline.
    pub fn has_time(&self) -> bool {
        let settings = &self.usual.scenario().settings;
        horizon::may_grow(settings) && horizon::deadline(settings).is_none()
    }

    /// For a playbook that is not enough: the least size of its last part that brings nearly all the relief. With no
    /// deadline, that size at most doubles throughput.
    pub fn least_that_helps(self, tried: Tried) -> Tried {
        let last = tried.playbook.parts.len() - 1;
        let part = &tried.playbook.parts[last];
        if part.remedy.search != SizeSearch::Growing {
            return tried;
        }
        let at = |size: usize| {
            let playbook = tried.playbook.resized(last, size);
            Some(Tried { trial: self.usual.try_out(&playbook).ok()?, playbook })
        };
        let is_too_much =
            |size| self.has_time() && at(size).is_some_and(|tried| tried.trial.is_over_double());
        let top = first_of(1..part.size + 1, SizeSearch::Growing, is_too_much)
            .map_or(part.size, |size| size - 1);
        let Some(best) = at(top).filter(|best| self.relief(best) > 0.0) else { return tried };
        let is_as_good = |size| {
            at(size).is_some_and(|smaller| {
                smaller.trial.is_safe()
                    && smaller.trial.unmet.len() <= best.trial.unmet.len()
                    && self.relief(&smaller) >= NEARLY_AS_GOOD * self.relief(&best)
            })
        };
        first_of(0..top, SizeSearch::Growing, is_as_good).and_then(at).unwrap_or(best)
    }

    /// By how much the playbook lowers the mean backlog.
    pub fn relief(&self, tried: &Tried) -> f64 {
        self.usual.nothing.mean_backlog - tried.trial.mean_backlog
    }

    pub fn size(self, base: &Playbook, remedy: &Arc<Remedy>) -> Sizing {
        let mut sizes =
            Sizes { loads: self, base, remedy, trials: BTreeMap::new(), headroom: BTreeMap::new() };
        let chosen = sizes.choose();
        let mut sizing = Sizing::default();
        for (size, trial) in sizes.trials {
            match trial {
                Ok(trial) => sizing.tried.push(Tried { playbook: base.and(remedy, size), trial }),
                Err(untried) => sizing.untried = Some(untried),
            }
            if Some(size) == chosen {
                sizing.enough = sizing.tried.last().cloned();
            }
        }
        sizing
    }

    /// Drops or shrinks what is not needed among these `parts`, which were taken at their strongest.
    pub fn trim(self, mut best: Tried, parts: Range<usize>) -> Tried {
        let must_drain = best.trial.drains();
        let had_headroom = self.has_headroom(&best.playbook, must_drain);
        let needs = best.trial.needs.clone();
        let if_as_good = |playbook: Playbook| {
            let trial = self.usual.try_out(&playbook).ok();
            let trial = trial
                .filter(|trial| is_enough(trial, must_drain) && trial.needs.is_subset(&needs))?;
            (!had_headroom || self.has_headroom(&playbook, must_drain))
                .then_some(Tried { playbook, trial })
        };
        for part in parts.rev() {
            let remedy = Arc::clone(&best.playbook.parts[part].remedy);
            if !remedy.comes_first
                && let Some(simpler) = if_as_good(best.playbook.without(part))
            {
                best = simpler;
                continue;
            }
            first_of(0..best.playbook.parts[part].size, remedy.search, |size| {
                if_as_good(best.playbook.resized(part, size))
                    .map(|smaller| best = smaller)
                    .is_some()
            });
        }
        best
    }
}

impl Sizes<'_> {
    fn choose(&mut self) -> Option<usize> {
        let search = self.remedy.search;
        let all = 0..self.remedy.sizes.len();
        let usable = match search {
            SizeSearch::Growing => 0..self.modest_sizes().unwrap_or_else(|| self.harmless_sizes()),
            SizeSearch::Alternatives => all,
        };
        if let Some(size) = self.at_most_double(usable.clone()) {
            return Some(size);
        }
        // Checks can pass while a backlog only grows, so where the remedy can also drain it, it must.
        let mut can = |must_drain| match search {
            SizeSearch::Growing => {
                usable.clone().next_back().is_some_and(|top| self.is_enough(top, must_drain))
            }
            SizeSearch::Alternatives => usable.clone().any(|size| self.is_enough(size, must_drain)),
        };
        let must_drain = [true, false].into_iter().find(|&must_drain| can(must_drain))?;
        let least = first_of(usable.clone(), search, |size| self.is_enough(size, must_drain))?;
        let mut has_headroom =
            |size| self.has_headroom(size, must_drain) && self.is_enough(size, must_drain);
        if has_headroom(least) {
            return Some(least);
        }
        first_of(least + 1..usable.end, search, has_headroom).or(Some(least))
    }

    /// For extra pods in an incident with no deadline: the fewest that drain nearly as soon as twice today's throughput would.
    fn at_most_double(&mut self, usable: Range<usize>) -> Option<usize> {
        if self.remedy.way_back.is_none() || !self.loads.has_time() {
            return None;
        }
        let is_too_much = |size| self.trial(size).as_ref().is_ok_and(Assessment::is_over_double);
        let top = first_of(usable.clone(), SizeSearch::Growing, is_too_much)
            .unwrap_or(usable.end)
            .checked_sub(1)?;
        let drain = |trial: &Result<Assessment, Untried>| {
            Some(trial.as_ref().ok().filter(|trial| is_enough(trial, true))?.figure(Metric::Drain))
        };
        let soonest = drain(self.trial(top))?;
        let latest = (NEARLY_AS_SOON.0 * soonest).max(soonest + NEARLY_AS_SOON.1);
        let needs_headroom = self.has_headroom(top, true);
        let will_do = |size| {
            drain(self.trial(size)).is_some_and(|at| at <= latest)
                && (!needs_headroom || self.has_headroom(size, true))
        };
        first_of(0..top, SizeSearch::Growing, will_do).or(Some(top))
    }

    /// How many of the sizes, from the least, it takes to pass with headroom, if a third of them do.
    /// That spares the largest, which are slow to run. An obvious remedy is run in full, to warn of its harm.
    fn modest_sizes(&mut self) -> Option<usize> {
        let size = self.remedy.sizes.len() / 3;
        let is_modest =
            !self.remedy.is_obvious && self.is_enough(size, true) && self.has_headroom(size, true);
        is_modest.then_some(size + 1)
    }

    fn has_headroom(&mut self, size: usize, must_drain: bool) -> bool {
        let run = || self.loads.has_headroom(&self.base.and(self.remedy, size), must_drain);
        *self.headroom.entry((size, must_drain)).or_insert_with(run)
    }

    /// How many of the sizes, from the least, can be simulated and do no harm.
    fn harmless_sizes(&mut self) -> usize {
        let is_ruled_out = |tried: &Result<Assessment, Untried>| match tried {
            Ok(tried) => tried.harm.is_some(),
            Err(untried) => matches!(untried, Untried::TooLarge | Untried::TooLate),
        };
        // The largest sizes are the slowest to run, so they are spared if a smaller one is known to be ruled out.
        let known =
            self.trials.iter().find(|(_, tried)| is_ruled_out(tried)).map(|(&size, _)| size);
        let top = known.unwrap_or(self.remedy.sizes.len() - 1);
        let mut harms = |size| is_ruled_out(self.trial(size));
        if !harms(top) {
            return top + 1;
        }
        first_of(0..top, SizeSearch::Growing, harms).unwrap_or(top)
    }

    fn is_enough(&mut self, size: usize, must_drain: bool) -> bool {
        self.trial(size).as_ref().is_ok_and(|trial| is_enough(trial, must_drain))
    }

    fn trial(&mut self, size: usize) -> &Result<Assessment, Untried> {
        let run = || self.loads.usual.try_out(&self.base.and(self.remedy, size));
        self.trials.entry(size).or_insert_with(run)
    }
}

fn is_enough(trial: &Assessment, must_drain: bool) -> bool {
    trial.passes() && (trial.drains() || !must_drain)
}

/// The first size that `holds`. Growing sizes are bisected, so it is one that was tried and held.
pub fn first_of(
    mut sizes: Range<usize>,
    search: SizeSearch,
    mut holds: impl FnMut(usize) -> bool,
) -> Option<usize> {
    if search == SizeSearch::Alternatives {
        return sizes.find(|&size| holds(size));
    }
    let mut found = None;
    while !sizes.is_empty() {
        let middle = sizes.start.midpoint(sizes.end - 1);
        if holds(middle) {
            found = Some(middle);
            sizes.end = middle;
        } else {
            sizes.start = middle + 1;
        }
    }
    found
}
