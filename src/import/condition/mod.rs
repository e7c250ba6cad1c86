//! How a real group is doing, by arithmetic on its snapshots and with no run.

mod member;
mod reasons;

use serde::Serialize;

use self::member::Member;
use super::caveats::Caveats;
use super::infer::ObservedGroup;
use super::infer::pace::Paces;
use super::model::by_range;
use super::observed::Observed;
use super::snapshot::Row;
use crate::error::Problem;
use crate::report::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Ok,
    Draining,
    Growing,
    Stuck,
    Stopped,
    Rebalancing,
    Unknown,
}

/// One group's state and figures. Rates are in messages a second. Times are in seconds from the last
/// snapshot, and are those of the worst member.
pub struct Condition {
    /// None if no file names the group.
    pub group: Option<String>,
    pub state: State,
    pub cause: Option<Kind>,
    /// A few words with no full stop, as in `orders/7 stands at offset 40000`.
    pub reason: String,
    pub lag: f64,
    pub trend: Option<f64>,
    /// The age of the oldest unread message, if traffic has always been as it is now.
    pub age: Option<f64>,
    pub drains_in: Option<f64>,
    pub loss: Option<Loss>,
    /// Whether one of the group's topics sets `retention.bytes`, which `loss` does not count.
    pub has_size_limit: bool,
    pub members: Option<u64>,
    /// The partitions of the group's largest topic. This is taken as the most members that Kafka's table can
    /// show, since the table omits members that have no partition.
    pub partitions: u64,
    /// The median pace of the members that are behind.
    pub pace: Option<f64>,
    /// The group's total lag at each snapshot's time. Empty if the snapshots have no times.
    pub lag_over_time: Vec<(f64, f64)>,
    /// The time of the snapshot since which `trend` is measured.
    pub since: Option<f64>,
}

/// When retention reaches an unread message.
#[derive(Clone, Copy)]
pub struct Loss {
    pub in_seconds: f64,
    /// False if no file gives the topic's retention, so that Kafka's default is assumed.
    pub is_retention_known: bool,
}

impl State {
    pub fn is_trouble(self) -> bool {
        matches!(self, State::Growing | State::Stuck | State::Stopped | State::Rebalancing)
    }

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

impl Condition {
    pub(super) fn of(group: ObservedGroup, observed: &Observed) -> Result<Condition, Problem> {
        if group.history.rows.is_empty() {
            return Err(Problem::new(
                "the files show no lag",
                "add the output of `kafka-consumer-groups.sh --describe`, or an export of the group's lag",
            ));
        }
        let nominal = group.history.with_nominal_times();
        let history = nominal.as_ref().unwrap_or(&group.history);
        let is_timed = group.history.times.len() > 1;
        let paces =
            Paces::of(history, guessed_owners(&group), &group.settings, &mut Caveats::default());
        let paces = if is_timed { paces } else { paces.without_rates() };
        let since =
            history.present().max(paces.steady_since).min(history.times.len().saturating_sub(2));
        let members = Member::all(history, &paces, since, is_timed);
        let count = group.members.as_ref().map(|members| members.value);
        let (state, cause, reason) =
            reasons::Evidence { history, is_timed, paces: &paces, members: &members, count }
                .verdict();
        let timed = |figure: Option<f64>| figure.filter(|_| is_timed);
        let behind = || members.iter().filter(|member| !member.is_calm);
        let lag = members.iter().fold(0.0, |lag, member| lag + member.lag);
        let rate_in: f64 = members.iter().filter_map(|member| member.rate_in).sum();
        let oldest = behind().filter_map(|member| member.age(history)).reduce(f64::max);
        let slowest =
            behind().try_fold(0.0, |slowest: f64, member| Some(slowest.max(member.drains_in()?)));
        let losses = behind().filter_map(|member| member.loss(history, observed));
        let rows = history.all_rows();
        let is_by_member = count.is_some()
            && history.rows[0].partition.is_some()
            && group.settings.get("client") != Some("share");
        let times = group.history.times.iter().enumerate();
        Ok(Condition {
            state,
            cause,
            reason,
            lag,
            trend: timed(members.iter().filter_map(|member| member.trend).reduce(|a, b| a + b)),
            age: timed(oldest.or((rate_in > 0.0).then(|| lag / rate_in))),
            drains_in: match state {
                State::Ok => Some(0.0),
                State::Draining => timed(slowest),
                _ => None,
            },
            loss: losses
                .min_by(|a, b| a.in_seconds.total_cmp(&b.in_seconds))
                .filter(|_| is_timed && state != State::Ok),
            has_size_limit: history
                .rows
                .iter()
                .filter_map(|row| observed.topics.get(&row.topic))
                .any(|topic| topic.settings.get("retention_bytes").is_some()),
            members: count,
            partitions: history.most_partitions(),
            pace: paces.while_behind().filter(|_| is_by_member),
            lag_over_time: times
                .filter_map(|(nth, &time)| Some((time, history.total(&rows, nth, Row::backlog)?)))
                .collect(),
            since: timed(history.times.get(since).copied()),
            group: group.name,
        })
    }
}

/// Guesses each member's rows, for snapshots that name no owners. The rows are assigned as `range` would, or
/// one to a member if the number of members is unknown or 0. A share group counts as one member.
fn guessed_owners(group: &ObservedGroup) -> Vec<Vec<usize>> {
    let history = &group.history;
    if group.settings.get("client") == Some("share") {
        return vec![history.all_rows()];
    }
    let Some(members) = group.members.as_ref().filter(|members| members.value > 0) else {
        return history.all_rows().into_iter().map(|row| vec![row]).collect();
    };
    let sizes = history.sizes();
    let row_of = |(topic, nth): (usize, usize)| sizes[..topic].iter().sum::<usize>() + nth;
    by_range(&sizes, members.value as usize)
        .into_iter()
        .map(|places| places.into_iter().map(row_of).collect())
        .collect()
}
