//! The catalogue of remedies. Each is a function that says whether it applies to a group, and if so, in
//! which sizes. None says whether it works: only a run does.

mod autoscaler;
mod back_pressure;
mod batches;
mod broker_memory;
mod commits;
mod connections;
mod faster_code;
mod fetches;
mod limits;
mod membership;
mod offsets;
mod partitions;
mod pods;
mod polls;
mod replace_pod;
mod resources;
mod resume;
mod retention;
mod retries;
mod salting;
mod shadow_group;
mod share_group;
mod skip_to_end;
mod stuck_record;
mod threads;
mod throttle;
mod timeouts;
mod workers;

use std::sync::Arc;

use super::proposal::Proposal;
use super::situation::Situation;
use crate::report::FinishedRun;
use crate::scenario::Scenario;
use crate::scenario::path::Path;
use crate::units::Time;

pub type Offer = fn(&Situation<'_>) -> Option<Remedy>;

pub const CATALOGUE: &[Offer] = &[
    replace_pod::offer,
    stuck_record::pass,
    stuck_record::handle,
    resume::unpause,
    resume::restart,
    offsets::leave_out_reset,
    offsets::reset_to_earliest,
    pods::more,
    pods::fewer,
    autoscaler::higher_minimum,
    autoscaler::higher_maximum,
    autoscaler::lower_threshold,
    autoscaler::higher_minimum_and_lower_threshold,
    autoscaler::slower_scale_down,
    autoscaler::lower_activation,
    retention::offer,
    resources::more_cpu,
    resources::smaller_prefetch,
    threads::offer,
    partitions::offer,
    polls::smaller,
    polls::larger,
    polls::longer_deadline,
    polls::shorter_linger,
    fetches::larger,
    fetches::sooner,
    fetches::shorter_queue_backoff,
    fetches::larger_queue,
    fetches::higher_quota,
    fetches::more_locks,
    membership::assignor,
    membership::static_members,
    membership::shorter_session,
    connections::offer,
    timeouts::shorter,
    timeouts::longer,
    timeouts::breaker,
    limits::drain_limit,
    limits::higher_for_the_group,
    limits::higher_for_each_pod,
    retries::dead_letters,
    retries::shorter_backoff,
    retries::longer_backoff,
    retries::requeue,
    commits::less_often,
    commits::each_record,
    commits::idempotent,
    commits::after_the_work,
    workers::keyed,
    workers::unordered,
    workers::looser_order,
    back_pressure::offer,
    batches::offer,
    faster_code::offer,
    salting::offer,
    salting::even_spread,
    shadow_group::offer,
    broker_memory::more,
];

/// Remedies that are slow to simulate and to carry out. They are tried only if they could rank first.
pub const REWRITES: &[Offer] = &[share_group::offer];

/// Remedies that turn messages away. They are tried only if few other remedies work without new code.
pub const FALLBACKS: &[Offer] = &[broker_memory::shed, throttle::offer];

/// Tried only if nothing else is enough.
pub const LAST_RESORTS: &[Offer] = &[skip_to_end::offer];

pub struct Remedy {
    pub name: String,
    /// The group that the remedy is meant to help.
    pub group: String,
    /// The remedy's sizes, from the smallest change to the largest. Never empty.
    pub sizes: Vec<Proposal>,
    pub search: SizeSearch,
    /// Whether people try this remedy first, and so should be told if it does not help.
    pub is_obvious: bool,
    /// Whether the remedy stays in a playbook even if a later part, by restarting the pods, happens to do the same.
    pub comes_first: bool,
    pub role: Role,
    /// A harmless cure for another cause that looks the same, to be tried before this remedy.
    pub probe: Option<Arc<Remedy>>,
    /// For a remedy that adds pods: the steps that scale back down, starting with today's number of pods. The
    /// way back's nth size is one size below this remedy's nth.
    pub way_back: Option<Arc<Remedy>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Cure,
    Probe,
    WayBack,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SizeSearch {
    /// A larger size does at least as much, good and bad, so the sizes can be bisected.
    Growing,
    /// The sizes have no such order, so each must be tried.
    Alternatives,
}

impl Remedy {
    pub fn main_setting(&self) -> Option<Path> {
        self.sizes[0].settings().into_iter().next().map(|(path, _)| path)
    }

    /// The same remedy with other sizes, and no name.
    pub fn with_only(&self, sizes: Vec<Proposal>) -> Remedy {
        Remedy {
            sizes,
            name: String::new(),
            group: self.group.clone(),
            probe: None,
            way_back: None,
            ..*self
        }
    }

    /// Adds a way back. `fewer` scales the group down to each smaller size, smallest first, once its backlog
    /// is gone.
    fn taken_back_by(self, group: &Situation<'_>, fewer: impl Iterator<Item = Proposal>) -> Remedy {
        let way_back = group.backlog_is_gone().map(|condition| {
            let sizes = fewer.map(|proposal| proposal.once(condition.clone())).collect();
            Arc::new(Remedy { role: Role::WayBack, ..self.with_only(sizes) })
        });
        Remedy { way_back, ..self }
    }

    fn growing(
        name: &str,
        group: &Situation<'_>,
        sizes: impl IntoIterator<Item = Proposal>,
    ) -> Option<Remedy> {
        Some(Remedy { search: SizeSearch::Growing, ..Remedy::alternatives(name, group, sizes)? })
    }

    fn alternatives(
        name: &str,
        group: &Situation<'_>,
        sizes: impl IntoIterator<Item = Proposal>,
    ) -> Option<Remedy> {
        let sizes = Vec::from_iter(sizes);
        let name = match group.scenario.settings.group.len() {
            1 => name.to_owned(),
            _ => format!("{name}-{}", group.name),
        };
        let search = SizeSearch::Alternatives;
        let remedy = Remedy {
            name,
            group: group.name.to_owned(),
            sizes,
            search,
            is_obvious: false,
            comes_first: false,
            role: Role::Cure,
            probe: None,
            way_back: None,
        };
        (!remedy.sizes.is_empty()).then_some(remedy)
    }
}

/// What the catalogue offers for a run of this scenario, if remedies act `at` this time.
pub fn offers(
    catalogue: &[Offer],
    run: &FinishedRun,
    scenario: &Scenario,
    at: Option<Time>,
) -> Vec<Arc<Remedy>> {
    let mut offers: Vec<Arc<Remedy>> = Vec::new();
    for group in Situation::all(run, scenario, at) {
        // Any deploy replaces a slow pod, and would get the credit for that.
        let has_slow_pod = group.at.is_some() && !group.slow_pods().is_empty();
        for remedy in catalogue.iter().filter_map(|offer| offer(&group)) {
            let first = &remedy.sizes[0];
            let is_repeated = offers.iter().any(|known| known.sizes[0].changes == first.changes);
            if !(is_repeated || has_slow_pod && first.restarts()) {
                offers.push(Arc::new(remedy));
            }
        }
    }
    offers
}

/// Each number from `least` to `most`, or past 40, in steps of about 5%.
fn counts(least: u64, most: u64) -> impl Iterator<Item = u64> {
    let next = move |&count: &u64| {
        (count < most).then(|| count.saturating_add((count / 20).max(1)).min(most))
    };
    std::iter::successors((least <= most).then_some(least), next)
}
