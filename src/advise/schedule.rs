//! A playbook as steps in time, each with what to expect after it.

use super::assessment::Assessment;
use super::baseline::Baseline;
use super::playbook::{Part, Playbook};
use super::remedies::Role;
use crate::report::metric::Metric;
use crate::scenario::change::Trigger;

/// The longest and the shortest wait between a step and its check, in seconds. Within those limits, the check
/// comes halfway to the drain.
const CHECK_AFTER: (f64, f64) = (300.0, 60.0);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum When {
    Now,
    Then,
    Afterwards,
}

#[derive(Clone)]
pub struct Step {
    pub when: When,
    /// Seconds into the run. None if the step holds from the start.
    pub at: Option<f64>,
    pub part: Part,
    /// A run of the playbook up to this step. Set only on the last step of a stage, and only if more cures
    /// follow.
    pub so_far: Option<Assessment>,
    pub check: Option<Check>,
}

/// The lag that a step's group should have at a moment.
#[derive(Clone, Copy)]
pub struct Check {
    pub at: f64,
    pub lag: f64,
}

/// What another size of a playbook's only cure would give.
pub struct Size {
    pub pods: u64,
    pub is_chosen: bool,
    pub trial: Assessment,
}

impl When {
    pub fn word(self) -> &'static str {
        match self {
            When::Now => "now",
            When::Then => "then",
            When::Afterwards => "afterwards",
        }
    }
}

/// `trial` is the whole playbook's.
pub fn steps(playbook: &Playbook, trial: &Assessment, baseline: &Baseline<'_>) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut so_far = Playbook::default();
    for (nth, (trigger, parts)) in playbook.stages(baseline.timing()).into_iter().enumerate() {
        let (when, at) = match trigger {
            Trigger::When(_) => (When::Afterwards, trial.taken_back_at),
            Trigger::At(at) => (if nth == 0 { When::Now } else { When::Then }, Some(at.seconds())),
            Trigger::Start => (When::Now, None),
        };
        so_far.parts.extend(parts.iter().map(|&part| part.clone()));
        let is_partial = so_far.cures().count() < playbook.cures().count();
        for (place, &part) in parts.iter().enumerate() {
            let drain = if part.remedy.role == Role::Cure {
                trial.figure(Metric::Drain)
            } else {
                f64::INFINITY
            };
            steps.push(Step {
                when,
                at,
                part: part.clone(),
                so_far: (is_partial && place + 1 == parts.len())
                    .then(|| baseline.try_out(&so_far).ok())
                    .flatten(),
                check: at.and_then(|at| check(playbook, &part.remedy.group, at, drain, baseline)),
            });
        }
    }
    steps
}

fn check(
    playbook: &Playbook,
    group: &str,
    acts_at: f64,
    drained_at: f64,
    baseline: &Baseline<'_>,
) -> Option<Check> {
    let wait = if drained_at > acts_at {
        ((drained_at - acts_at) / 2.0).clamp(CHECK_AFTER.1, CHECK_AFTER.0)
    } else {
        CHECK_AFTER.0
    };
    let at = baseline.scenario().settings.to_the_minute(acts_at + wait + 29.0);
    Some(Check { at, lag: baseline.lag_at(playbook, group, at)? })
}

/// For a playbook that only adds pods: that size, two smaller and two larger ones at most. A size that does harm, or is no quicker than the one before, is left out.
pub fn other_sizes(playbook: &Playbook, baseline: &Baseline<'_>) -> Vec<Size> {
    let [part] = Vec::from_iter(playbook.cures())[..] else { return Vec::new() };
    let (chosen, last) = (part.size, part.remedy.sizes.len() - 1);
    let mut sizes =
        vec![chosen / 2, chosen.saturating_sub(1), chosen, (2 * chosen + 2).min(last), last];
    sizes.dedup();
    let tried = |size: usize| {
        let alone = Playbook::default().and(&part.remedy, size);
        let pods = part.remedy.sizes[size].settings().first()?.1.plain().parse().ok()?;
        Some(Size { pods, is_chosen: size == chosen, trial: baseline.try_out(&alone).ok()? })
    };
    let mut sizes: Vec<_> =
        sizes.into_iter().filter(|_| part.remedy.way_back.is_some()).filter_map(tried).collect();
    sizes.retain(|size| size.trial.harm.is_none());
    sizes.dedup_by(|larger, smaller| {
        !larger.is_chosen
            && larger.trial.figure(Metric::Drain) >= 0.9 * smaller.trial.figure(Metric::Drain)
    });
    sizes
}
