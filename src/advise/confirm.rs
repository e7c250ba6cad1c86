//! The best plans of a search, run again at the scenario's own grain on every seed, and in every case.

use rayon::prelude::*;

use super::Answer;
use super::panel::Panel;
use super::plan::Plan;
use super::search::{Found, Rejected, by_merit};
use super::sizing::{Testbeds, Tried};
use super::testbed::Testbed;
use super::trial::Trial;

const MOST_REMEDIES: usize = 5;
/// How often a plan that fails here is tried again one size up.
const MOST_RAISES: usize = 2;

pub struct Advised {
    pub plan: Plan,
    /// On the scenario's own seed, with the risks and the misses of every seed.
    pub trial: Trial,
    pub has_headroom: bool,
}

/// `quick` is the testbed of the search.
pub fn best(found: Found<'_>, panel: &Panel<'_>, quick: &Testbed<'_>) -> (Answer, Vec<Rejected>) {
    let Found { passing, nearest, mut rejected, loaded } = found;
    let mut confirmed = Vec::new();
    let mut passed_somewhere = None;
    let mut waiting = &passing[..];
    while confirmed.len() < MOST_REMEDIES && !waiting.is_empty() {
        let (batch, rest) = waiting.split_at(waiting.len().min(MOST_REMEDIES - confirmed.len()));
        waiting = rest;
        let confirm = |found: &Tried| raised_until_it_passes(&found.plan, panel);
        for tried in batch.par_iter().filter_map(confirm).collect::<Vec<_>>() {
            let Some(why) = tried.trial.why_not() else {
                confirmed.push(tried);
                continue;
            };
            let why = format!("it passed in the search, but on a closer look {why}");
            let is_warning = tried.trial.harm.is_some();
            rejected.push(Rejected {
                name: tried.plan.name(),
                title: tried.plan.title(),
                why,
                is_warning,
            });
            if !is_warning {
                passed_somewhere.get_or_insert(tried.plan);
            }
        }
    }
    if confirmed.is_empty() {
        let tried = passed_somewhere.or(nearest).and_then(|plan| confirmed_on(panel, &plan));
        confirmed.extend(tried.filter(|tried| tried.trial.harm.is_none()));
    }
    confirmed.sort_by(by_merit);
    let search_beds = Testbeds { usual: quick, loaded: loaded.as_ref() };
    let advised = |Tried { plan, trial }| {
        let has_headroom = trial.passes() && search_beds.has_headroom(&plan, trial.drains());
        Advised { plan, trial, has_headroom }
    };
    let mut advised: Vec<_> = confirmed.into_par_iter().map(advised).collect();
    if advised.first().is_some_and(|first| first.trial.passes()) {
        return (Answer::Remedies(advised), rejected);
    }
    let nearest = advised.pop().map(Box::new);
    rejected.retain(|one| nearest.as_ref().is_none_or(|nearest| nearest.plan.title() != one.title));
    (Answer::NothingIsEnough { nearest }, rejected)
}

fn raised_until_it_passes(plan: &Plan, panel: &Panel<'_>) -> Option<Tried> {
    let mut tried = confirmed_on(panel, plan)?;
    for _ in 0..MOST_RAISES {
        let falls_short = !tried.trial.unmet.is_empty() && tried.trial.harm.is_none();
        if !falls_short {
            break;
        }
        let Some(stronger) = tried.plan.stronger() else { break };
        tried = confirmed_on(panel, &stronger)?;
    }
    Some(tried)
}

fn confirmed_on(panel: &Panel<'_>, plan: &Plan) -> Option<Tried> {
    Some(Tried { plan: plan.clone(), trial: panel.try_out(plan)? })
}
