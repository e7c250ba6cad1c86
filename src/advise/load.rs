//! How much a playbook raises a group's throughput, and so the load on whatever its pods call.

use super::playbook::Playbook;
use crate::report::FinishedRun;
use crate::scenario::ids::GroupId;
use crate::scenario::measure::Measure;

/// Throughput is taken over so many seconds at least, since the messages of a poll can finish together.
const WINDOW: f64 = 60.0;
/// A rate that is less than so many times another may be chance.
pub const NOTICEABLE: f64 = 1.05;

/// Messages a second, at their highest.
#[derive(Clone, Copy)]
pub struct Load {
    pub rate: f64,
    /// The group's throughput if nothing is done. For a group that then stands still, the rate at which messages come in stands in.
    pub today: f64,
}

impl Load {
    /// The load of the playbook's group whose throughput rises most.
    pub fn of(playbook: &Playbook, run: &FinishedRun, baseline: &FinishedRun) -> Option<Load> {
        let groups = &baseline.settings().group;
        let of_group = |group: GroupId| {
            let written: f64 = groups[group]
                .topic
                .iter()
                .filter_map(|&topic| baseline.gauge(Measure::WriteRate.of(topic)).mean())
                .sum();
            let today = Some(highest(baseline, group))
                .filter(|&rate| rate > 0.1 * written)
                .unwrap_or(written);
            (today > 0.0).then(|| Load { rate: highest(run, group), today })
        };
        let own = baseline
            .main_groups()
            .into_iter()
            .filter(|&group| playbook.is_for(&groups[group].name));
        own.filter_map(of_group).max_by(|a, b| a.multiple().total_cmp(&b.multiple()))
    }

    pub fn multiple(self) -> f64 {
        self.rate / self.today
    }

    pub fn rises(self) -> bool {
        self.multiple() > NOTICEABLE
    }

    pub fn is_over_double(self) -> bool {
        self.multiple() > 2.0 * NOTICEABLE
    }
}

/// The highest throughput of a group and its helpers together.
fn highest(run: &FinishedRun, main: GroupId) -> f64 {
    let (settings, times) = (run.settings(), &run.outcome.times);
    let mut rates = vec![0.0; times.len()];
    for group in settings.group.keys().filter(|&group| settings.main_of(group) == main) {
        let own = run.gauge(Measure::Throughput.of(group)).means.iter();
        rates.iter_mut().zip(own).for_each(|(sum, rate)| *sum += rate.max(0.0));
    }
    let rows = ((WINDOW / times[1]).ceil() as usize).clamp(1, times.len());
    rates.windows(rows).map(|window| window.iter().sum::<f64>() / rows as f64).fold(0.0, f64::max)
}
