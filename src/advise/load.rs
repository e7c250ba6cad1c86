//! How much a playbook raises a group's throughput, and so the load on whatever its pods call.

use super::playbook::Playbook;
use super::terms::MaxLoad;
use crate::report::{Course, FinishedRun};
use crate::scenario::ids::GroupId;
use crate::scenario::measure::Measure;

/// The shortest window for measuring throughput, in seconds. The messages of a poll can finish together.
const WINDOW: f64 = 60.0;
/// The smallest ratio between two rates that is not put down to chance.
pub const NOTICEABLE: f64 = 1.05;

/// A group's peak throughput, in messages a second.
#[derive(Clone, Copy)]
pub struct Load {
    pub rate: f64,
    /// The group's load if nothing is done.
    pub today: f64,
}

impl Load {
    /// The load of the playbook's group whose throughput rises most.
    pub fn of(playbook: &Playbook, run: &FinishedRun, baseline: &FinishedRun) -> Option<Load> {
        let groups = &baseline.settings().group;
        let of_group = |group: GroupId| {
            let today = today(baseline, group);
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

/// A `--max-load` that is below a group's traffic, so that no playbook can clear the group's backlog.
pub struct LowCeiling {
    pub group: GroupId,
    /// Both in messages a second.
    pub allowed: f64,
    pub traffic: f64,
}

impl LowCeiling {
    pub fn of(baseline: &FinishedRun, max_load: Option<MaxLoad>) -> Option<LowCeiling> {
        baseline.main_groups().into_iter().find_map(|group| {
            let allowed = max_load?.rate(today(baseline, group));
            let course = Course::of(baseline, group);
            let traffic = course.rate_in;
            (course.is_growing() && allowed <= traffic).then_some(LowCeiling {
                group,
                allowed,
                traffic,
            })
        })
    }
}

/// The group's load if nothing is done. For a group that stands still, the load is taken to be its traffic.
fn today(baseline: &FinishedRun, group: GroupId) -> f64 {
    let topics = baseline.settings().group[group].topic.iter();
    let written: f64 =
        topics.filter_map(|&topic| baseline.gauge(Measure::WriteRate.of(topic)).mean()).sum();
    Some(highest(baseline, group)).filter(|&rate| rate > 0.1 * written).unwrap_or(written)
}

/// The highest rate at which a group and its helpers finish messages.
///
/// A group in a rebalance storm may finish 50 messages a second, and no new ones. Whatever its pods call gets all 50,
/// so messages that are done twice count too. The run keeps only their total, so they count by their mean rate.
fn highest(run: &FinishedRun, main: GroupId) -> f64 {
    let finished = [Measure::WorkProcessed, Measure::WorkDuplicates]
        .map(|measure| run.count(measure.of(main)));
    highest_throughput(run, main)
        .max(finished.iter().sum::<f64>() / run.settings().duration.seconds())
}

fn highest_throughput(run: &FinishedRun, main: GroupId) -> f64 {
    let (settings, times) = (run.settings(), &run.outcome.times);
    let mut rates = vec![0.0; times.len()];
    for group in settings.group.keys().filter(|&group| settings.main_of(group) == main) {
        let own = run.gauge(Measure::Throughput.of(group)).means.iter();
        rates.iter_mut().zip(own).for_each(|(sum, rate)| *sum += rate.max(0.0));
    }
    let rows = ((WINDOW / times[1]).ceil() as usize).clamp(1, times.len());
    rates.windows(rows).map(|window| window.iter().sum::<f64>() / rows as f64).fold(0.0, f64::max)
}
