//! One member's lag and rates, and the times that follow from them.

use super::Loss;
use crate::import::infer::defaults::{POLL, USUAL_RETENTION};
use crate::import::infer::history::{Figure, History};
use crate::import::infer::pace::{
    LONGEST_COMMIT_INTERVAL, Pace, Paces, is_a_saw_tooth, silence_of,
};
use crate::import::infer::stretch::is_behind;
use crate::import::observed::Observed;
use crate::import::snapshot::Row;

/// A member, or a partition that has no owner. Rates are in messages a second.
pub struct Member {
    /// The member's host or id. If the snapshots name no owner, the name of the member's first partition.
    pub name: String,
    pub is_named: bool,
    pub rows: Vec<usize>,
    pub lag: f64,
    pub trend: Option<f64>,
    pub rate_in: Option<f64>,
    pub rate_out: Option<f64>,
    pub pace: Pace,
    /// Whether the member keeps up: its lag is no more than polls and timed commits explain.
    pub is_calm: bool,
    /// The snapshot since which the rates are measured.
    since: usize,
}

impl Member {
    pub fn all(history: &History, paces: &Paces, since: usize, is_timed: bool) -> Vec<Member> {
        let mut is_owned = vec![false; history.rows.len()];
        paces.owners.iter().flat_map(|owner| &owner.rows).for_each(|&row| is_owned[row] = true);
        let owned = paces.owners.iter().zip(paces.names()).map(|(owner, name)| {
            (owner.member.as_ref().map(|_| name), owner.rows.clone(), owner.pace)
        });
        let unowned = history
            .all_rows()
            .into_iter()
            .filter(|&row| !is_owned[row])
            .map(|row| (None, vec![row], Pace::Unknown));
        let member = |(name, rows, pace): (Option<String>, Vec<usize>, Pace)| {
            let slope = |figure: Figure| {
                rows.iter()
                    .filter_map(|&row| history.slope(row, since, figure))
                    .reduce(|a, b| a + b)
            };
            let mut member = Member {
                is_named: name.is_some(),
                name: name.unwrap_or_else(|| history.rows[rows[0]].name()),
                lag: rows.iter().filter_map(|&row| history.rows[row].backlog()).sum(),
                trend: slope(Row::backlog),
                rate_in: slope(|row| row.end),
                rate_out: slope(|row| row.committed),
                rows,
                pace,
                is_calm: false,
                since,
            };
            member.is_calm = member.has_little_lag() || member.keeps_up(history, paces, is_timed);
            member
        };
        owned.chain(unowned).map(member).collect()
    }

    /// Allows one message for each partition,
    /// since a transaction's marker leaves a lag of 1 that never clears.
    pub fn has_little_lag(&self) -> bool {
        self.lag <= 10.0 + self.rows.len() as f64
    }

    fn keeps_up(&self, history: &History, paces: &Paces, is_timed: bool) -> bool {
        let (Some(trend), false) = (self.trend, matches!(self.pace, Pace::Stuck(_))) else {
            return false;
        };
        let Some(rate) = self.rate_in.filter(|_| is_timed) else {
            let lags: Vec<_> = (self.since..history.times.len())
                .filter_map(|nth| history.total(&self.rows, nth, Row::backlog))
                .collect();
            return self.lag <= POLL && !lags.is_sorted_by(|before, after| before < after);
        };
        let seconds = history.seconds_since(self.since);
        let chance = paces.step(rate) + 3.0 * (rate * seconds).sqrt();
        let is_level = (trend * seconds).abs() <= chance.min(0.5 * rate * seconds);
        !is_behind(self.lag, rate)
            || self.lag <= 1.1 * paces.commit_interval * rate
            || is_level && self.lag <= LONGEST_COMMIT_INTERVAL * rate
            || is_a_saw_tooth(history, &self.rows)
    }

    pub fn drains_in(&self) -> Option<f64> {
        self.trend.filter(|&trend| trend < 0.0).map(|trend| self.lag / -trend)
    }

    /// The rate at which messages come into one of the member's partitions.
    pub fn rate_of(&self, row: usize, history: &History) -> Option<f64> {
        history.slope(row, self.since, |row| row.end)
    }

    pub fn age(&self, history: &History) -> Option<f64> {
        self.rows.iter().filter_map(|&row| self.age_of(row, history)).reduce(f64::max)
    }

    /// The age in seconds of a partition's oldest unread message. Unless the age was measured, it is the time
    /// that the backlog took to write at the current rate.
    fn age_of(&self, row: usize, history: &History) -> Option<f64> {
        let rate = || self.rate_of(row, history).filter(|&rate| rate > 0.0);
        history.rows[row].age.or_else(|| Some(history.rows[row].backlog()? / rate()?))
    }

    /// When retention first deletes a message that the member has not read. For example, if a member reads 40
    /// of each 100 new messages, its oldest unread message ages by 0.6 s in each second.
    pub fn loss(&self, history: &History, observed: &Observed) -> Option<Loss> {
        let usual_ageing = match (self.rate_out?, self.rate_in?) {
            (0.0, _) => 1.0,
            (_, 0.0) => return None,
            (rate_out, rate_in) => 1.0 - rate_out / rate_in,
        };
        let of_row = |&row: &usize| {
            if history.rows[row].expired() > 0.0 {
                return Some(Loss { in_seconds: 0.0, is_retention_known: true });
            }
            let settings =
                observed.topics.get(&history.rows[row].topic).map(|topic| &topic.settings);
            let stated = settings.filter(|settings| settings.get("retention").is_some());
            let retention =
                stated.map_or(Some(USUAL_RETENTION), |settings| settings.amount("retention"))?;
            let stands =
                silence_of(history, &[row]).is_some_and(|silence| silence.from <= self.since);
            let ageing = if stands { 1.0 } else { usual_ageing };
            let in_seconds = match retention - self.age_of(row, history)? {
                ..0.0 => stated.map(|_| 0.0)?,
                left => (ageing > 0.0).then(|| left / ageing)?,
            };
            Some(Loss { in_seconds, is_retention_known: stated.is_some() })
        };
        self.rows.iter().filter_map(of_row).min_by(|a, b| a.in_seconds.total_cmp(&b.in_seconds))
    }
}
