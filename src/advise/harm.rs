//! What a playbook does that doing nothing does not, on the same seed.

use std::collections::BTreeMap;

use super::load::{Load, NOTICEABLE};
use super::playbook::Playbook;
use super::proposal::Risk;
use super::terms::MaxLoad;
use crate::report::FinishedRun;
use crate::scenario::ids::GroupId;
use crate::scenario::measure::{Measure, Owner};
use crate::units::show;

/// A final backlog of up to this many messages counts as messages in flight.
const IN_FLIGHT: f64 = 20.0;

/// A reason to reject a playbook.
#[derive(Clone)]
pub struct Harm {
    pub what: String,
    /// Whether a second remedy, for the group that suffers, may undo it.
    pub is_curable: bool,
}

pub struct Comparison<'a> {
    pub playbook: &'a Playbook,
    pub run: &'a FinishedRun,
    pub baseline: &'a FinishedRun,
    pub load: Option<Load>,
    pub max_load: Option<MaxLoad>,
}

impl Comparison<'_> {
    pub fn harm(&self) -> Option<Harm> {
        let lasting = self
            .collapse()
            .or_else(|| self.broker_kill())
            .or_else(|| self.new_loss())
            .or_else(|| self.overload());
        let lasting = lasting.map(|what| Harm { what, is_curable: false });
        lasting.or_else(|| Some(Harm { what: self.group_left_behind()?, is_curable: true }))
    }

    /// The risks that the run shows, each with its evidence. Unlike harm, a risk does not reject a playbook.
    pub fn risks(&self) -> BTreeMap<Risk, String> {
        let mut risks = BTreeMap::new();
        let mut compare = |risk, count: fn(&FinishedRun) -> f64, noun: &str, fate: &str| {
            if count(self.run) > count(self.baseline) {
                risks.insert(risk, format!("{} {fate}", show::counted(count(self.run), noun)));
            }
        };
        compare(Risk::Loss, lost, "message", "lost");
        compare(Risk::Refusals, refused, "send", "refused or held back");
        compare(
            Risk::Duplicates,
            |run| run.total(Measure::WorkDuplicates),
            "message",
            "processed twice",
        );
        risks.extend(
            self.strain()
                .or_else(|| self.wave())
                .or_else(|| self.unknown_load())
                .map(|what| (Risk::Downstream, what)),
        );
        risks
    }

    /// A downstream that collapses. A call rate above its collapse threshold counts too, even if the backlog
    /// is gone before the collapse.
    fn collapse(&self) -> Option<String> {
        let both = [self.run, self.baseline];
        self.baseline.settings().downstream.iter_enumerated().find_map(|(index, downstream)| {
            let name = &downstream.name;
            let [at, before] = both.map(|run| run.moment(Measure::CollapsedAt.of(index)));
            if let Some(at) = at.filter(|&at| before.is_none_or(|before| at < before)) {
                return Some(format!("{name} collapses at {}", self.run.settings().moment(at)));
            }
            let bears = downstream.collapse.as_ref()?.above;
            let [peak, peak_before] = both.map(|run| run.peak(Measure::CallRate.of(index)));
            (peak > NOTICEABLE * bears.max(peak_before)).then(|| {
                format!(
                    "calls to {name} reach {}, and it collapses above {}",
                    show::rate(peak),
                    show::rate(bears)
                )
            })
        })
    }

    fn overload(&self) -> Option<String> {
        let (load, most) = self.load.zip(self.max_load)?;
        let most = most.rate(load.today);
        (load.rate > 1.02 * most.max(load.today)).then(|| {
            format!(
                "throughput reaches {}, and --max-load allows {}",
                show::rate(load.rate),
                show::rate(most)
            )
        })
    }

    /// Where the scenario does not say what the pods call, any rise in throughput may be too much for that.
    fn unknown_load(&self) -> Option<String> {
        let mut groups = self.baseline.settings().group.iter();
        let is_modelled =
            groups.any(|group| self.playbook.is_for(&group.name) && group.calls().next().is_some());
        let load = self.load.filter(|load| load.rises() && !is_modelled)?;
        let [today, rate] = [load.today, load.rate].map(show::rate);
        Some(format!(
            "the load on the services that the pods call rises {:.1}-fold, from {today} to {rate}",
            load.multiple()
        ))
    }

    fn broker_kill(&self) -> Option<String> {
        let probe = Measure::OomAt.of(Owner::Broker);
        if self.baseline.moment(probe).is_some() {
            return None;
        }
        let at = self.run.moment(probe)?;
        Some(format!("the broker runs out of memory at {}", self.run.settings().moment(at)))
    }

    /// A group that gets further meets more of the messages that always fail, so shares are compared.
    fn new_loss(&self) -> Option<String> {
        let share = |run: &FinishedRun| {
            lost(run) / (lost(run) + run.total(Measure::WorkProcessed)).max(1.0)
        };
        let is_worse =
            lost(self.run) > lost(self.baseline) && share(self.run) > 1.5 * share(self.baseline);
        (is_worse && !self.playbook.risks().contains(&Risk::Loss))
            .then(|| format!("the group loses {}", show::counted(lost(self.run), "message")))
    }

    fn group_left_behind(&self) -> Option<String> {
        let left = |run: &FinishedRun, group: GroupId| {
            run.gauge(Measure::WorkBacklog.of(group)).end.unwrap_or(0.0)
        };
        let suffers = |&group: &GroupId| {
            let processed = |run: &FinishedRun| run.count(Measure::WorkProcessed.of(group));
            let was_behind = self.baseline.episodes(group).ongoing().is_some();
            // A backlog that keeps coming and going can be at any of its heights when the run ends.
            let usual = match self.baseline.episodes(group).all.len() {
                3.. => self.baseline.peak(Measure::WorkBacklog.of(group)),
                _ => left(self.baseline, group),
            };
            self.run.episodes(group).ongoing().is_some()
                && left(self.run, group) > NOTICEABLE * usual + IN_FLIGHT
                && (!was_behind || processed(self.run) < 0.9 * processed(self.baseline))
        };
        let group = self.baseline.main_groups().into_iter().find(suffers)?;
        Some(format!(
            "{} ends {} messages behind, compared with {} if nothing is done",
            self.run.settings().group[group].name,
            show::count(left(self.run, group)),
            show::count(left(self.baseline, group))
        ))
    }

    /// A downstream that gets more calls than before, or fails more.
    fn strain(&self) -> Option<String> {
        self.baseline.settings().downstream.iter_enumerated().find_map(|(index, downstream)| {
            let name = &downstream.name;
            let [peak, peak_before] =
                [self.run, self.baseline].map(|run| run.peak(Measure::CallRate.of(index)));
            let [failed, failed_before] =
                [self.run, self.baseline].map(|run| run.count(Measure::FailedCalls.of(index)));
            if peak > NOTICEABLE * peak_before {
                let (peak, before) = (show::rate(peak), show::rate(peak_before));
                return Some(format!(
                    "calls to {name} reach {peak}, compared with {before} if nothing is done"
                ));
            }
            (failed > failed_before)
                .then(|| format!("{} to {name} fail", show::counted(failed, "call")))
        })
    }

    /// Another group that falls behind for a while.
    fn wave(&self) -> Option<String> {
        let suffers = |&group: &GroupId| {
            !self.playbook.is_for(&self.run.settings().group[group].name)
                && self.baseline.keeps_up(group)
                && !self.run.keeps_up(group)
        };
        let group = self.baseline.main_groups().into_iter().find(suffers)?;
        let peak = show::count(self.run.peak(Measure::WorkBacklog.of(group)));
        Some(format!(
            "{} falls up to {peak} messages behind",
            self.run.settings().group[group].name
        ))
    }
}

fn lost(run: &FinishedRun) -> f64 {
    run.figures().lost.total()
}

fn refused(run: &FinishedRun) -> f64 {
    run.figures().refused.total()
}
