//! How many members a group had over the period of a replay.

use super::busy_members;
use super::history::History;
use crate::import::known::Known;
use crate::import::model::{Model, Scaling};
use crate::import::snapshot::Row;

/// The group's size between two snapshots. Each figure is a multiple of the members in the model.
#[derive(Clone, Copy)]
pub struct Size {
    /// The fewest and the most members that the group had.
    pub fewest: f64,
    pub most: f64,
    /// The work that the fewest members do once the busiest of them falls behind. For example, 7 members on
    /// 24 partitions then do the work of 6, since the busiest has 4 partitions.
    pub at_the_limit: f64,
}

/// The fewest and the most members that the group can have had at each snapshot.
pub struct Sizes(Vec<[u64; 2]>);

impl Sizes {
    /// Returns `None` if the group has the same size throughout.
    pub fn of(history: &History, model: &Model) -> Option<Sizes> {
        let counts = || history.snapshots.iter().map(|snapshot| snapshot.settled_members());
        let sizes = match counts().flatten().next() {
            Some(mut latest) => Vec::from_iter(counts().map(|count| {
                latest = count.unwrap_or(latest);
                [latest; 2]
            })),
            None => by_the_autoscaler(history, model)?,
        };
        let first = sizes.first()?[0];
        sizes.iter().any(|size| *size != [first; 2]).then_some(Sizes(sizes))
    }

    /// The group's size in each interval between two snapshots.
    pub fn by_interval(&self, model: &Model) -> impl Iterator<Item = Size> {
        let partitions = model.partitions();
        let busy = move |count: u64| if model.is_shared() { count } else { count.min(partitions) };
        let share = |members: f64| members / busy_members(model);
        self.0.array_windows().map(move |[start, end]| {
            let (fewest, most) = (busy(start[0].min(end[0])), busy(start[1].max(end[1])));
            let at_the_limit = match model.is_shared() {
                true => fewest as f64,
                false => partitions as f64 / partitions.div_ceil(fewest) as f64,
            };
            let [fewest, most, at_the_limit] =
                [fewest as f64, most as f64, at_the_limit].map(share);
            Size { fewest, most, at_the_limit }
        })
    }

    /// Starts the replay at the group's first size. With no autoscaler to change that size, each later size
    /// becomes an event, halfway between the two snapshots that show the change.
    pub fn replay(&self, history: &History, model: &mut Model) {
        model.members = match self.0[0] {
            [fewest, most] if fewest == most => Known::read(fewest, "the group's members at first"),
            [fewest, _] => Known::inferred(fewest, "the autoscaler's minimum"),
        };
        if has_autoscaler(model) {
            return;
        }
        let start = model.trace.as_ref().map_or(0.0, |trace| trace.start);
        let changes = self.0.array_windows().zip(history.times.array_windows());
        model.scalings =
            Vec::from_iter(changes.filter(|([before, after], _)| before != after).map(
                |([_, after], [from, to])| Scaling {
                    at: ((from + to) / 2.0 - start).max(0.0),
                    members: after[0],
                },
            ));
    }
}

fn has_autoscaler(model: &Model) -> bool {
    model.settings.get("autoscale.policy").is_some()
}

/// For files that do not count the members: the group is somewhere between KEDA's bounds,
/// and at the upper bound while its lag asks for that many pods. The fallbacks are KEDA's defaults.
fn by_the_autoscaler(history: &History, model: &Model) -> Option<Vec<[u64; 2]>> {
    let setting = |key: &str, default: f64| model.settings.amount(key).unwrap_or(default);
    let (min, max) = (setting("autoscale.min", 0.0), setting("autoscale.max", 100.0));
    let max = max.min(model.partitions() as f64);
    let lag_for_max = max * setting("autoscale.lag_threshold", 10.0);
    let rows = history.all_rows();
    let size = |nth: usize| {
        let is_at_max =
            history.total(&rows, nth, Row::backlog).is_some_and(|lag| lag >= lag_for_max);
        [if is_at_max { max } else { min.min(max) }, max]
            .map(|pods| (pods as u64).max(1) * model.concurrency())
    };
    has_autoscaler(model).then(|| (0..history.times.len()).map(size).collect())
}
