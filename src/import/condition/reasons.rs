//! A group's state and the reason for it. Signs are checked from the most serious to the mildest.

use super::State;
use super::member::Member;
use crate::import::infer::history::History;
use crate::import::infer::pace::{Pace, Paces, describe_silence};
use crate::import::infer::standstill::{self, RebalanceLoop};
use crate::import::infer::stretch::median;
use crate::import::infer::upsets::{describe_open_transaction, describe_overshoot};
use crate::report::Kind;
use crate::units::show;

/// A member is slow if its pace is below this share of the other members' median pace.
const SLOW: f64 = 0.75;
/// A partition is hot if it gets more than this multiple of the other partitions' median traffic.
const HOT: f64 = 2.0;

pub type Verdict = (State, Option<Kind>, String);

pub struct Evidence<'a> {
    pub history: &'a History,
    /// False if there is one snapshot, or the history's times are made up.
    pub is_timed: bool,
    pub paces: &'a Paces,
    pub members: &'a [Member],
    /// How many members the group has, if the files say.
    pub count: Option<u64>,
}

impl Evidence<'_> {
    pub fn verdict(&self) -> Verdict {
        let signs = [
            Evidence::rebalancing,
            Evidence::stopped,
            Evidence::held,
            Evidence::stuck,
            Evidence::unclear,
            Evidence::growing,
            Evidence::draining,
        ];
        let ok = || {
            (
                State::Ok,
                None,
                if self.count == Some(0) { "no members, and nothing waits" } else { "keeps up" }
                    .to_owned(),
            )
        };
        signs.iter().find_map(|sign| sign(self)).unwrap_or_else(ok)
    }

    fn behind(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| !member.is_calm)
    }

    fn rebalancing(&self) -> Option<Verdict> {
        if let Some(found) = RebalanceLoop::in_history(self.history) {
            return Some((
                State::Rebalancing,
                Some(Kind::RebalanceStorm),
                format!("a rebalance loop: {}", found.describe()),
            ));
        }
        let reason = "the last snapshot caught a rebalance; take another snapshot to see whether the rebalance ends";
        self.history
            .snapshots
            .last()?
            .is_rebalancing
            .then(|| (State::Rebalancing, None, reason.to_owned()))
    }

    fn stopped(&self) -> Option<Verdict> {
        let has_work = |member: &Member| {
            member.lag > member.rows.len() as f64 || member.trend.is_some_and(|trend| trend > 0.0)
        };
        (self.count == Some(0) && self.members.iter().any(has_work))
            .then(|| (State::Stopped, Some(Kind::Stopped), "the group has no members".to_owned()))
    }

    fn held(&self) -> Option<Verdict> {
        describe_open_transaction(&self.history.rows).map(|reason| (State::Stuck, None, reason))
    }

    fn stuck(&self) -> Option<Verdict> {
        let stuck = |kind, reason| Some((State::Stuck, Some(kind), reason));
        let more = |count: usize, noun: &str| match count {
            1 => String::new(),
            _ => format!(" (and {})", show::counted(count as f64 - 1.0, &format!("more {noun}"))),
        };
        let stands_at = |rows: &[usize]| match (rows, &self.history.rows[rows[0]]) {
            ([_], row) if row.partition.is_some() => {
                format!("; {} stands at offset {:.0}", row.name(), row.committed.unwrap_or(0.0))
            }
            _ => String::new(),
        };
        if let Some(silence) = standstill::frozen(self.history, self.paces) {
            let silence = describe_silence(&silence, self.is_timed);
            return stuck(
                Kind::Stopped,
                format!("the group made {silence}{}", stands_at(&self.history.all_rows())),
            );
        }
        let records = standstill::stuck_records(self.history, self.paces);
        if let Some(first) = records.first() {
            let name = self.history.rows[first.row].name();
            let reason = format!(
                "{name} stands at offset {}, while its pod commits on other partitions",
                first.offset
            );
            return stuck(Kind::PoisonMessage, reason + &more(records.len(), "partition"));
        }
        let silent: Vec<_> = self
            .members
            .iter()
            .filter_map(|member| match member.pace {
                Pace::Stuck(silence) => Some((member, describe_silence(&silence, self.is_timed))),
                _ => None,
            })
            .collect();
        let (member, silence) = silent.iter().max_by(|a, b| a.0.lag.total_cmp(&b.0.lag))?;
        let reason = format!("{} made {silence}{}", who(member), stands_at(&member.rows));
        stuck(Kind::SlowPod, reason + &more(silent.len(), "pod"))
    }

    fn unclear(&self) -> Option<Verdict> {
        let has_no_trend =
            self.behind().next().is_some() && self.behind().all(|member| member.trend.is_none());
        let has_no_lag = self.history.rows.iter().all(|row| row.backlog().is_none());
        let has_changed = self.behind().any(|member| member.trend != Some(0.0));
        let reason = match describe_overshoot(&self.history.rows) {
            Some(overshoot) => overshoot,
            None if has_no_lag => {
                "the group has committed no offset, so its lag is unknown".to_owned()
            }
            None if has_no_trend => {
                "one snapshot shows no trend; add another from a minute later".to_owned()
            }
            None if !self.is_timed && !has_changed && self.behind().next().is_some() => {
                "the snapshots have no times, and show no change".to_owned()
            }
            None => return None,
        };
        Some((State::Unknown, None, reason))
    }

    fn growing(&self) -> Option<Verdict> {
        let growing: Vec<_> =
            self.behind().filter(|member| member.trend.is_some_and(|trend| trend >= 0.0)).collect();
        let growth = |member: &Member| member.trend.unwrap_or(0.0);
        let worst = growing.iter().max_by(|a, b| growth(a).total_cmp(&growth(b)))?;
        let verdict = |kind, reason| Some((State::Growing, kind, reason));
        let (Some(load), Some(pace), true) = (worst.rate_in, worst.rate_out, self.is_timed) else {
            let reason = match self.is_timed {
                true => "lag does not fall, and the files have no offsets to show why",
                false => "lag rises, but the snapshots have no times; add --interval",
            };
            return verdict(None, reason.to_owned());
        };
        let has_owners = self.members.iter().any(|member| member.is_named);
        if has_owners && !worst.is_named {
            return verdict(None, format!("{} has no owner", worst.name));
        }
        let others = self.members.iter().filter(|member| member.name != worst.name);
        let usual_pace = median(others.filter_map(|member| member.rate_out));
        let [load_text, pace_text] = [load, pace].map(show::rate);
        let is_one_of_few = 2 * growing.len() <= self.members.len();
        // Pods that keep up do only what comes in, and may have time to spare, so a smaller gap also counts.
        let is_slow = |&usual: &f64| {
            has_owners && pace < SLOW * usual || is_one_of_few && pace < usual && load < 1.1 * usual
        };
        if let Some(usual) = usual_pace.filter(is_slow) {
            let reason = format!(
                "{} is slow: it does {pace_text}, and the other pods do {}",
                who(worst),
                show::rate(usual)
            );
            return verdict(Some(Kind::SlowPod), reason);
        }
        let rates = |member: &'_ Member| {
            Vec::from_iter(
                member
                    .rows
                    .iter()
                    .filter_map(|&row| Some((row, member.rate_of(row, self.history)?))),
            )
        };
        let (hottest, rate) = rates(worst).into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
        let usual_rate = median(
            self.members.iter().flat_map(rates).filter(|one| one.0 != hottest).map(|one| one.1),
        );
        if usual_rate.is_some_and(|usual| rate > HOT * usual) && rate > 0.5 * pace {
            let name = self.history.rows[hottest].name();
            let reason = format!(
                "{name} is hot: it gets {}, and its pod does {pace_text} in all",
                show::rate(rate)
            );
            return verdict(Some(Kind::HotPartition), reason);
        }
        let total = |rate: fn(&Member) -> Option<f64>| {
            show::rate(self.members.iter().filter_map(rate).sum())
        };
        if is_one_of_few {
            return verdict(
                Some(Kind::Assignor),
                format!(
                    "the load is uneven: {} gets {load_text}, and does {pace_text}",
                    who(worst)
                ),
            );
        }
        let reason = format!(
            "{} come in, and the group does {}",
            total(|member| member.rate_in),
            total(|member| member.rate_out)
        );
        verdict(Some(Kind::StructuralImbalance), reason)
    }

    fn draining(&self) -> Option<Verdict> {
        let time = |member: &Member| member.drains_in().unwrap_or(0.0);
        let last = self.behind().max_by(|a, b| time(a).total_cmp(&time(b)))?;
        let reason = match (self.is_timed, self.members.len()) {
            (false, _) => "lag falls, but the snapshots have no times; add --interval".to_owned(),
            (true, 1) => "the group is catching up".to_owned(),
            (true, _) => format!(
                "{} will be the last to catch up, with {} to go",
                who(last),
                show::count(last.lag)
            ),
        };
        Some((State::Draining, Some(Kind::StillDraining), reason))
    }
}

fn who(member: &Member) -> String {
    match member.is_named {
        true => format!("pod {}", member.name),
        false => format!("the owner of {}", member.name),
    }
}
