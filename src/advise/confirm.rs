//! The best playbooks of a search, run again at the grain of printed figures on every seed, and in every case.

use rayon::prelude::*;

use super::assessment::Assessment;
use super::baseline::Baseline;
use super::baselines::Baselines;
use super::playbook::Playbook;
use super::search::{Found, Rejected, by_merit};
use super::sizing::{Loads, Tried};
use crate::scenario::load::Headroom;

const MOST_REMEDIES: usize = 5;
/// How often a playbook that fails here is tried again one size up.
const MOST_RAISES: usize = 2;

pub enum Conclusion {
    NothingToDo(Headroom),
    /// The scenario gives no forecast, so no remedy can be tried on it.
    Undecided,
    /// The best first.
    Remedies(Vec<Advised>),
    NothingIsEnough {
        nearest: Option<Box<Advised>>,
    },
}

impl Conclusion {
    /// The remedies to show: those that pass, or else the nearest.
    pub fn remedies(&self) -> &[Advised] {
        match self {
            Conclusion::Remedies(remedies) => remedies,
            Conclusion::NothingIsEnough { nearest: Some(nearest) } => std::slice::from_ref(nearest),
            Conclusion::NothingIsEnough { nearest: None }
            | Conclusion::NothingToDo(_)
            | Conclusion::Undecided => &[],
        }
    }
}

pub struct Advised {
    pub playbook: Playbook,
    /// On the scenario's own seed, with the risks and the misses of every seed.
    pub trial: Assessment,
    pub has_headroom: bool,
}

/// `quick` is the baseline of the search.
pub fn best(
    found: Found<'_>,
    baselines: &Baselines<'_>,
    quick: &Baseline<'_>,
) -> (Conclusion, Vec<Rejected>) {
    let Found { passing, nearest, mut rejected, loaded } = found;
    let mut confirmed = Vec::new();
    let mut passed_somewhere = None;
    let mut waiting = &passing[..];
    while confirmed.len() < MOST_REMEDIES && !waiting.is_empty() {
        let (batch, rest) = waiting.split_at(waiting.len().min(MOST_REMEDIES - confirmed.len()));
        waiting = rest;
        let confirm = |found: &Tried| raised_until_it_passes(&found.playbook, baselines);
        for tried in batch.par_iter().filter_map(confirm).collect::<Vec<_>>() {
            let Some(why) = tried.trial.why_not() else {
                confirmed.push(tried);
                continue;
            };
            let why = format!("it passed in the search, but on a closer look {why}");
            let is_warning = tried.trial.harm.is_some();
            rejected.push(Rejected {
                name: tried.playbook.name(),
                title: tried.playbook.title(),
                why,
                is_warning,
            });
            if !is_warning {
                passed_somewhere.get_or_insert(tried.playbook);
            }
        }
    }
    if confirmed.is_empty() {
        let tried =
            passed_somewhere.or(nearest).and_then(|playbook| confirmed_on(baselines, &playbook));
        confirmed.extend(tried.filter(|tried| tried.trial.harm.is_none()));
    }
    confirmed.sort_by(by_merit);
    let loads = Loads { usual: quick, loaded: loaded.as_ref() };
    let advised = |Tried { playbook, trial }| {
        let has_headroom = trial.passes() && loads.has_headroom(&playbook, trial.drains());
        Advised { playbook, trial, has_headroom }
    };
    let mut advised: Vec<_> = confirmed.into_par_iter().map(advised).collect();
    if advised.first().is_some_and(|first| first.trial.passes()) {
        return (Conclusion::Remedies(advised), rejected);
    }
    let nearest = advised.pop().map(Box::new);
    rejected.retain(|one| {
        nearest.as_ref().is_none_or(|nearest| nearest.playbook.name() != one.name || one.is_warning)
    });
    (Conclusion::NothingIsEnough { nearest }, rejected)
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

fn confirmed_on(baselines: &Baselines<'_>, playbook: &Playbook) -> Option<Tried> {
    Some(Tried { playbook: playbook.clone(), trial: baselines.try_out(playbook)? })
}

/// One conclusion for a scenario, from those for its independent parts. The nth playbook has each part's nth
/// remedy, or that part's best if it has fewer.
pub fn combined(parts: &[Conclusion], baselines: &Baselines<'_>) -> Conclusion {
    let most = parts.iter().map(|part| part.remedies().len()).max().unwrap_or(0);
    let nth_of_each = |nth: usize| {
        let chosen =
            || parts.iter().filter_map(|part| part.remedies().get(nth).or(part.remedies().first()));
        let playbook = chosen().fold(Playbook::default(), |all, one| all.beside(&one.playbook));
        let Tried { playbook, trial } = confirmed_on(baselines, &playbook)?;
        Some(Advised {
            playbook,
            has_headroom: trial.passes() && chosen().all(|one| one.has_headroom),
            trial,
        })
    };
    let all: Vec<_> = (0..most).into_par_iter().filter_map(nth_of_each).collect();
    let (passing, failing): (Vec<_>, Vec<_>) = all.into_iter().partition(|one| one.trial.passes());
    if passing.is_empty() {
        return Conclusion::NothingIsEnough {
            nearest: failing.into_iter().find(|one| one.trial.harm.is_none()).map(Box::new),
        };
    }
    Conclusion::Remedies(passing)
}
