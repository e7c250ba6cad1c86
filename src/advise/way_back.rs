//! Taking extra pods back once the backlog is gone, to the fewest that keep up.

use super::baseline::Baseline;
use super::baselines::Baselines;
use super::confirm::{Advised, confirmed_on};
use super::playbook::Playbook;
use super::remedies::SizeSearch;
use super::sizing::{Tried, first_of};
use crate::report::metric::Metric;

/// The seconds for which a run goes on after a drain, to show that the smaller group keeps up.
const AFTERMATH: f64 = 600.0;

/// The playbook with a last step for each of its parts that can be taken back. None if no part can.
///
/// `calm` has no backlog, and more traffic than the scenario.
pub fn added_to(advised: &Advised, calm: &Baseline<'_>) -> Option<Playbook> {
    let mut playbook = advised.playbook.clone();
    let mut lasting = advised.playbook.clone();
    for (nth, part) in advised.playbook.parts.iter().enumerate().rev() {
        let Some(way_back) = &part.remedy.way_back else { continue };
        let with = |size: usize| {
            size.checked_sub(1)
                .map_or_else(|| lasting.without(nth), |size| lasting.resized(nth, size))
        };
        let keeps_up = |size| {
            calm.try_out(&with(size)).is_ok_and(|trial| trial.drains() && trial.harm.is_none())
        };
        if let Some(size) = first_of(0..part.size + 1, SizeSearch::Growing, keeps_up) {
            playbook = playbook.and(way_back, size);
            lasting = with(size);
        }
    }
    (playbook.parts.len() > advised.playbook.parts.len()).then_some(playbook)
}

pub fn is_possible(advised: &Advised) -> bool {
    advised.trial.drains()
        && advised.playbook.parts.iter().any(|part| part.remedy.way_back.is_some())
}

/// The seconds that a run needs to show the way back.
pub fn time_needed(advised: &Advised) -> f64 {
    advised.trial.figure(Metric::Drain) + AFTERMATH
}

/// The advice with its way back, if that passes as the playbook alone does.
pub fn confirmed(
    advised: &Advised,
    playbook: &Playbook,
    baselines: &Baselines<'_>,
) -> Option<Advised> {
    let Tried { playbook, trial } = confirmed_on(baselines, playbook)?;
    let is_as_good = trial.unmet.len() <= advised.trial.unmet.len()
        && trial.harm.is_none()
        && trial.needs == advised.trial.needs;
    (is_as_good && trial.drains() && trial.taken_back_at.is_some()).then(|| Advised {
        playbook,
        trial,
        ..advised.clone()
    })
}
