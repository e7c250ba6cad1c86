//! The best playbooks of a search, run again at the grain of printed figures on every seed, and in every case.

use rayon::prelude::*;

use super::assessment::Assessment;
use super::baseline::Baseline;
use super::baselines::Baselines;
use super::playbook::Playbook;
use super::proposal::Effort;
use super::schedule::Step;
use super::search::{Found, Rejected, by_merit};
use super::sizing::{Loads, Tried};
use crate::scenario::load::Headroom;

const MOST_REMEDIES: usize = 5;
/// The most playbooks in an answer that need `--allow`. One place in the answer is kept for such a playbook.
const MOST_WITH_LEAVE: usize = 2;
/// How often a playbook that fails here is tried again one size up.
const MOST_RAISES: usize = 2;

pub enum Conclusion {
    NothingToDo(Headroom),
    /// The scenario gives no forecast, so no remedy can be tried on it.
    Undecided,
    /// The safe playbooks that pass, best first, or else the one that comes closest. Playbooks that need
    /// `--allow` come last.
    Playbooks(Vec<Advised>),
}

impl Conclusion {
    pub fn remedies(&self) -> &[Advised] {
        match self {
            Conclusion::Playbooks(remedies) => remedies,
            Conclusion::NothingToDo(_) | Conclusion::Undecided => &[],
        }
    }

    /// The playbook to show in full.
    pub fn first(&self) -> Option<&Advised> {
        self.remedies().first().filter(|first| first.trial.needs.is_empty())
    }

    pub fn meets_the_goals(&self) -> bool {
        matches!(self, Conclusion::NothingToDo(_))
            || self.first().is_some_and(|first| first.trial.passes())
    }
}

#[derive(Clone)]
pub struct Advised {
    pub playbook: Playbook,
    /// On the scenario's own seed, with the risks and the misses of every seed.
    pub trial: Assessment,
    pub has_headroom: bool,
    /// Empty until the playbook is final.
    pub steps: Vec<Step>,
}

/// `quick` is the baseline of the search.
pub fn best(
    found: Found<'_>,
    baselines: &Baselines<'_>,
    quick: &Baseline<'_>,
) -> (Conclusion, Vec<Rejected>) {
    let Found { passing, nearest, mut rejected, loaded, .. } = found;
    let (safe, others): (Vec<_>, Vec<_>) =
        passing.into_iter().partition(|tried| tried.trial.is_an_answer());
    let (mut confirmed, mut failed) =
        that_pass(&safe, MOST_REMEDIES - others.len().min(1), baselines);
    if !confirmed.iter().any(|tried| tried.trial.is_an_answer()) {
        let passed_somewhere = failed.iter().find(|tried| tried.trial.is_safe()).cloned();
        let nearest = passed_somewhere.or_else(|| confirmed_on(baselines, &nearest?));
        confirmed.extend(nearest.filter(|tried| tried.trial.is_safe()));
    }
    let with_leave = that_pass(
        &others,
        MOST_REMEDIES.saturating_sub(confirmed.len()).min(MOST_WITH_LEAVE),
        baselines,
    );
    confirmed.extend(with_leave.0);
    confirmed.sort_by(by_merit(quick.timing()));
    failed.extend(with_leave.1);
    rejected.extend(failed.iter().map(|Tried { playbook, trial }| Rejected {
        name: playbook.name(),
        title: playbook.title(),
        why: format!(
            "this met the goals in the quick search, but in the confirming runs {}",
            trial.why_not().unwrap_or_default()
        ),
        is_warning: trial.harm.is_some() && playbook.weight() == Effort::Command,
        is_harmful: trial.harm.is_some(),
    }));
    rejected.retain(|one| {
        one.is_harmful || confirmed.iter().all(|tried| tried.playbook.name() != one.name)
    });
    let is_a_part = |name: &str| {
        confirmed
            .iter()
            .flat_map(|tried| &tried.playbook.parts)
            .any(|part| part.remedy.name == name)
    };
    rejected.iter_mut().for_each(|one| one.is_warning &= one.is_harmful || !is_a_part(&one.name));
    let loads = Loads { usual: quick, loaded: loaded.as_ref() };
    let advised = |Tried { playbook, trial }| {
        let has_headroom = trial.passes() && loads.has_headroom(&playbook, trial.drains());
        Advised { playbook, trial, has_headroom, steps: Vec::new() }
    };
    (Conclusion::Playbooks(confirmed.into_par_iter().map(advised).collect()), rejected)
}

/// The first of the `found` that pass here too, up to `most`, and those that were tried on the way and fail.
fn that_pass(
    mut found: &[Tried],
    most: usize,
    baselines: &Baselines<'_>,
) -> (Vec<Tried>, Vec<Tried>) {
    let mut both: (Vec<_>, Vec<_>) = Default::default();
    while both.0.len() < most && !found.is_empty() {
        let (batch, rest) = found.split_at(found.len().min(most - both.0.len()));
        found = rest;
        let all: Vec<_> = batch
            .par_iter()
            .filter_map(|tried| raised_until_it_passes(&tried.playbook, baselines))
            .collect();
        all.into_iter().for_each(|tried| {
            if tried.trial.passes() { both.0.push(tried) } else { both.1.push(tried) }
        });
    }
    both
}

fn raised_until_it_passes(playbook: &Playbook, baselines: &Baselines<'_>) -> Option<Tried> {
    let mut tried = confirmed_on(baselines, playbook)?;
    for _ in 0..MOST_RAISES {
        let falls_short = !tried.trial.unmet.is_empty() && tried.trial.harm.is_none();
        if !falls_short {
            break;
        }
        let Some(stronger) = tried.playbook.stronger() else { break };
        tried = confirmed_on(baselines, &stronger)?;
    }
    Some(tried)
}

pub fn confirmed_on(baselines: &Baselines<'_>, playbook: &Playbook) -> Option<Tried> {
    Some(Tried { playbook: playbook.clone(), trial: baselines.try_out(playbook)? })
}

/// One conclusion for a scenario, from those for its independent parts. The nth playbook has each part's nth
/// remedy, or that part's best if it has fewer.
pub fn combined(parts: &[Conclusion], baselines: &Baselines<'_>) -> Conclusion {
    let most = parts.iter().map(|part| part.remedies().len()).max().unwrap_or(0);
    let of_each = |choose: &(dyn Fn(&Conclusion) -> Option<&Advised> + Sync)| {
        let chosen = || parts.iter().filter_map(choose);
        chosen().next()?;
        let playbook = chosen().fold(Playbook::default(), |all, one| all.beside(&one.playbook));
        let Tried { playbook, trial } = confirmed_on(baselines, &playbook)?;
        Some(Advised {
            playbook,
            has_headroom: trial.passes() && chosen().all(|one| one.has_headroom),
            trial,
            steps: Vec::new(),
        })
    };
    let nth_of_each =
        |nth: usize| of_each(&|part| part.remedies().get(nth).or(part.remedies().first()));
    let mut all: Vec<_> = (0..most)
        .into_par_iter()
        .filter_map(nth_of_each)
        .filter(|one| one.trial.passes())
        .collect();
    all.sort_by_key(|one| !one.trial.needs.is_empty());
    if !all.iter().any(|one| one.trial.is_an_answer()) {
        all.splice(..0, of_each(&Conclusion::first).filter(|nearest| nearest.trial.is_safe()));
    }
    all.truncate(MOST_REMEDIES);
    Conclusion::Playbooks(all)
}
