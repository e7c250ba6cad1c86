//! A watch on the backlog of each group and each shared work. They are read on a clock of their
//! own, so `step` has no bearing on what they find.

use typed_index_collections::{TiVec, ti_vec};

use super::episodes::{Allowance, Episodes, Watch};
use super::ids::GroupId;
use super::pipeline::Pipeline;
use crate::scenario::settings::Settings;
use crate::units::Time;

#[derive(Clone)]
pub struct Watches {
    period: Time,
    duration: Time,
    due: Time,
    allowances: TiVec<GroupId, Allowance>,
    groups: TiVec<GroupId, Watch>,
    /// A work goes by its main group, and has no watch unless it is shared.
    works: TiVec<GroupId, Option<Watch>>,
}

impl Watches {
    pub fn new(settings: &Settings) -> Watches {
        let groups = &settings.group;
        let is_helped = |main: GroupId| groups.iter().any(|group| group.helps == Some(main));
        let mut watches = Watches {
            period: settings.backlog_period(),
            duration: settings.duration,
            due: Time::ZERO,
            allowances: TiVec::new(),
            groups: ti_vec![Watch::default(); groups.len()],
            works: groups.keys().map(|main| is_helped(main).then(Watch::default)).collect(),
        };
        watches.apply(settings);
        watches
    }

    pub fn apply(&mut self, settings: &Settings) {
        let groups = settings.group.iter();
        self.allowances = groups.map(|group| Allowance::of(group, settings, self.period)).collect();
    }

    pub fn due(&self) -> Time {
        self.due
    }

    /// The gauges must have been read at this moment.
    pub fn read(&mut self, pipeline: &Pipeline, now: Time) {
        let groups = &pipeline.groups;
        let allowance = |index: GroupId| {
            let group = &groups[index];
            group.has_started().then(|| self.allowances[index].for_members(group.roster().owners()))
        };
        for (index, watch) in self.groups.iter_mut_enumerated() {
            if let Some(allowance) = allowance(index) {
                watch.read(&groups[index].ledger().gauges().backlog, &allowance, self.period, now);
            }
        }
        for (work, watch) in pipeline.shared.works.iter().zip(&mut self.works) {
            let (Some(work), Some(watch)) = (work, watch) else { continue };
            let started = work.groups().iter().filter_map(|&group| allowance(group));
            if let Some(allowance) = started.reduce(Allowance::beside) {
                watch.read(work.backlog(), &allowance, self.period, now);
            }
        }
        if now == self.due {
            // The first readings double in distance, so that they can time a short drain too.
            let first = Time(self.period.0 / 512);
            self.due = (now + now.clamp(first, self.period)).min(self.duration);
        }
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
