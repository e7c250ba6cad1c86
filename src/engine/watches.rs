//! Watches the backlog of each group, and of each work with helpers, for episodes. Backlogs are read on a
//! clock of their own, so `step` does not change the episodes that are found.

use typed_index_collections::{TiVec, ti_vec};

use super::episodes::{Dropped, Episodes, Strain, Tolerance, Traffic, Watch};
use super::group::ledger::End;
use super::ids::GroupId;
use super::pipeline::Pipeline;
use crate::scenario::settings::Settings;
use crate::units::Time;

#[derive(Clone)]
pub struct Watches {
    period: Time,
    duration: Time,
    due: Time,
    traffic: Traffic,
    strains: TiVec<GroupId, Strain>,
    /// Each group's tolerance at the last reading. None for a group that has not started, or has shut down.
    tolerances: TiVec<GroupId, Option<Tolerance>>,
    groups: TiVec<GroupId, Watch>,
    /// Each work's watch, indexed by its main group. None for a group with no helpers.
    works: TiVec<GroupId, Option<Watch>>,
}

impl Watches {
    pub fn new(pipeline: &Pipeline) -> Watches {
        let settings = &*pipeline.settings;
        let (period, groups) = (settings.backlog_period(), settings.group.len());
        let watch = Watch::new(period, settings.duration);
        let mut watches = Watches {
            period,
            duration: settings.duration,
            due: Time::ZERO,
            traffic: Traffic::new(settings),
            strains: ti_vec![Strain::default(); groups],
            tolerances: ti_vec![None; groups],
            works: pipeline
                .shared
                .works
                .iter()
                .map(|work| work.as_ref().map(|_| watch.clone()))
                .collect(),
            groups: ti_vec![watch; groups],
        };
        watches.apply(None, pipeline);
        watches
    }

    /// Takes up the pipeline's settings. `before` has the settings that they replace.
    pub fn apply(&mut self, before: Option<&Settings>, pipeline: &Pipeline) {
        for (index, strain) in self.strains.iter_mut_enumerated() {
            strain.apply(index, before, pipeline);
        }
    }

    pub fn due(&self) -> Time {
        self.due
    }

    /// Puts the next reading off to `until`, for a flow's stride.
    pub fn postpone(&mut self, until: Time) {
        self.due = self.due.max(until);
    }

    /// Takes a reading. The backlogs and the producers' expected messages must be up to date at `now`.
    pub fn read(&mut self, pipeline: &Pipeline, now: Time) {
        self.traffic.read(pipeline, |group| self.groups[group].is_caught_up(), now);
        for index in pipeline.groups.keys().filter(|&index| pipeline.groups[index].has_started()) {
            self.read_group(index, pipeline, now);
        }
        let grace = self.grace();
        for (work, watch) in pipeline.shared.works.iter().zip(&mut self.works) {
            let (Some(work), Some(watch)) = (work, watch) else { continue };
            if work.groups().iter().any(|&group| pipeline.groups[group].has_started()) {
                let tolerance = tolerance_of(work.groups(), &self.tolerances, &self.groups, grace);
                let dropped =
                    Dropped { lost: work.lost(), skipped: work.finishes().of(End::Skipped) };
                watch.read(work.backlog(), dropped, &tolerance, now);
            }
        }
        if now == self.due {
            // The gap between readings starts small and doubles up to `period`, so a short drain is timed
            // too.
            let first = Time(self.period.0 / 512);
            self.due = (now + now.clamp(first, self.period)).min(self.duration);
        }
    }

    /// The seconds that any message may wait without its group being behind: the time of two readings.
    fn grace(&self) -> f64 {
        2.0 * self.period.seconds()
    }

    fn read_group(&mut self, index: GroupId, pipeline: &Pipeline, now: Time) {
        let grace = self.grace();
        let (group, watch) = (&pipeline.groups[index], &mut self.groups[index]);
        let was_behind = !watch.is_caught_up();
        let is_in_doubt = was_behind || now == self.duration;
        let tolerance =
            self.strains[index].read(group, (&self.traffic, pipeline), is_in_doubt, grace, now);
        let ledger = group.ledger();
        let dropped = Dropped {
            lost: ledger.gauges().losses.lost,
            skipped: ledger.finishes().of(End::Skipped),
        };
        watch.read(&ledger.gauges().backlog, dropped, &tolerance, now);
        if was_behind && watch.is_caught_up() {
            self.strains[index].measure_anew(group);
        }
        self.tolerances[index] = (!group.fleet().is_shut_down()).then_some(tolerance);
    }

    pub fn is_caught_up(&self, group: GroupId) -> bool {
        self.groups[group].is_caught_up()
    }

    pub fn of_group(&self, group: GroupId) -> &Episodes {
        self.groups[group].episodes()
    }

    pub fn of_work(&self, main: GroupId) -> &Episodes {
        self.works[main].as_ref().unwrap_or(&self.groups[main]).episodes()
    }
}

/// The combined tolerance of a main group and its helpers. Once all of these groups are behind, chance
/// excuses no wait, and only `grace` is left.
fn tolerance_of(
    groups: &[GroupId],
    tolerances: &TiVec<GroupId, Option<Tolerance>>,
    watches: &TiVec<GroupId, Watch>,
    grace: f64,
) -> Tolerance {
    let at_work = || groups.iter().filter_map(|&group| Some((tolerances[group]?, &watches[group])));
    let tolerance = at_work().map(|group| group.0).reduce(Tolerance::beside).unwrap_or_default();
    if at_work().next().is_some() && at_work().all(|group| !group.1.is_caught_up()) {
        Tolerance { wait: grace, calm_wait: grace, ..tolerance }
    } else {
        tolerance.with_messages_in_hand()
    }
}
