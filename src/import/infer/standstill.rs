//! What keeps a group, or some of its partitions, from moving. `status` and `import` both go by these rules.

use super::history::History;
use super::pace::{LONG_SILENCE, Pace, Paces, silence_of};
use super::stretch::{Stretch, is_behind};
use crate::import::snapshot::Row;
use crate::units::show;

/// The number of latest intervals that are searched for a rebalance loop in which commits still succeed.
const LAST_INTERVALS: usize = 6;
/// Any rebalance can leave this much lag in each partition, so less lag is no sign of a loop.
const ONE_POLL: f64 = 500.0;
/// The messages that a member reads from one partition before it turns to the next:
/// about one fetch of small messages.
const ONE_TURN: f64 = 10_000.0;
/// A partition that has stood still for fewer seconds than this may only be waiting for its turn, unless
/// three snapshots show its owner with time to spare.
const LEAST_WAIT: f64 = 30.0;

/// The group rebalances again and again, and gets little or nothing done.
pub struct RebalanceLoop {
    /// How many times the snapshots catch the group in a rebalance, or just after one.
    pub rebalances: usize,
    pub has_commits: bool,
    /// The most members that the group was seen to have, since some are evicted at any moment.
    pub members: Option<u64>,
}

/// A partition that stands at one offset while its owner commits on others.
pub struct StuckRecord {
    pub row: usize,
    /// The owner's index in [`Paces::owners`].
    pub owner: usize,
    pub offset: u64,
    pub silence: Stretch,
}

impl RebalanceLoop {
    pub fn in_history(history: &History) -> Option<RebalanceLoop> {
        let rows = history.all_rows();
        let last = history.times.len().checked_sub(1)?;
        let members = most_members(history);
        if let Some(silence) = silence_of(history, &rows) {
            let (rebalances, returns) = signs(history, silence.from);
            if rebalances + returns >= 2 {
                return Some(RebalanceLoop {
                    rebalances: rebalances.max(2),
                    has_commits: false,
                    members,
                });
            }
        }
        let from = last.saturating_sub(LAST_INTERVALS);
        let (rebalances, _) = signs(history, from);
        let lag = |nth| history.total(&rows, nth, Row::backlog).unwrap_or(0.0);
        let is_scaled = history.last_scaling().is_some_and(|(before, _)| before >= from);
        let goes_on = (last.saturating_sub(2)..last).any(|nth| history.has_rebalance(nth));
        let is_a_loop = rebalances >= 2.max((last - from).div_ceil(2)) && goes_on && !is_scaled;
        (is_a_loop && lag(last) > lag(from) && lag(last) > ONE_POLL * rows.len() as f64)
            .then_some(RebalanceLoop { rebalances, has_commits: true, members })
    }

    /// Finds a rebalance loop in a group that looks stopped, because all its members were evicted in the
    /// middle of a poll. An empty group is in such a loop if a poll is known to miss its deadline and pods
    /// are known to run: the `manifest` asks for some, or an earlier snapshot shows some.
    pub fn behind_an_empty_group(
        history: &History,
        poll_misses: bool,
        manifest: Option<u64>,
    ) -> Option<RebalanceLoop> {
        let is_empty = history.snapshots.last()?.members == Some(0);
        let members = manifest.filter(|&count| count > 0).max(most_members(history))?;
        silence_of(history, &history.all_rows())
            .filter(|silence| silence.from == 0 && is_empty && poll_misses)?;
        Some(RebalanceLoop { rebalances: 0, has_commits: false, members: Some(members) })
    }

    /// Describes the evidence, as in `the snapshots catch 2 rebalances, and no commit lands`.
    pub fn describe(&self) -> String {
        if self.rebalances == 0 {
            return "its members are evicted in the middle of each poll, and no commit lands"
                .to_owned();
        }
        let commits = if self.has_commits { "lag grows" } else { "no commit lands" };
        format!(
            "the snapshots catch {}, and {commits}",
            show::counted(self.rebalances as f64, "rebalance")
        )
    }
}

fn most_members(history: &History) -> Option<u64> {
    history
        .snapshots
        .iter()
        .rev()
        .take(3 * LAST_INTERVALS)
        .filter_map(|snapshot| snapshot.settled_members())
        .max()
}

/// Counts from the snapshot `from` on: the rebalances that show, and the times that the group comes back from
/// a rebalance with other owners.
fn signs(history: &History, from: usize) -> (usize, usize) {
    let snapshots = from..history.times.len();
    let settled: Vec<_> = snapshots
        .clone()
        .filter(|&nth| {
            !history.snapshots[nth].is_rebalancing && !history.snapshots[nth].owners().is_empty()
        })
        .collect();
    // A group whose members are all evicted is empty for a while. A group that stays empty has stopped.
    let comes_back = |nth: usize| {
        history.snapshots[nth].members == Some(0) && settled.last().is_some_and(|&last| last > nth)
    };
    let caught =
        snapshots.filter(|&nth| history.snapshots[nth].is_rebalancing || comes_back(nth)).count();
    let changes =
        settled.array_windows().filter(|&&[before, after]| history.changes_hands(before, after));
    let (at_once, after_a_gap): (Vec<&[usize; 2]>, Vec<_>) =
        changes.partition(|[before, after]| before + 1 == *after);
    (caught + at_once.len(), after_a_gap.len())
}

/// How long the whole group has committed nothing, if some member is stuck and none moves.
pub fn frozen(history: &History, paces: &Paces) -> Option<Stretch> {
    let has = |is_it: fn(&Pace) -> bool| paces.owners.iter().any(|owner| is_it(&owner.pace));
    let is_frozen = has(|pace| matches!(pace, Pace::Stuck(_)))
        && !has(|pace| matches!(pace, Pace::Behind(_) | Pace::AtLeast(_) | Pace::Moves));
    let silences = paces.owners.iter().filter_map(|owner| silence_of(history, &owner.rows));
    silences.min_by(|a, b| a.seconds.total_cmp(&b.seconds)).filter(|_| is_frozen)
}

/// Finds the partitions that stand still while their owners commit on others. Such a partition counts as
/// stuck once its owner has had time to spare, or has given each other partition two turns.
pub fn stuck_records(history: &History, paces: &Paces) -> Vec<StuckRecord> {
    let mut stuck = Vec::new();
    for (owner, rows) in paces.owners.iter().map(|owner| &owner.rows).enumerate() {
        let silences: Vec<_> = rows.iter().map(|&row| (row, silence_of(history, &[row]))).collect();
        let others: Vec<_> =
            silences.iter().filter(|one| one.1.is_none()).map(|one| one.0).collect();
        for (row, silence) in silences {
            let Some(silence) = silence.filter(|silence| silence.seconds >= LONG_SILENCE) else {
                continue;
            };
            let moved = (silence.from..history.intervals().end)
                .filter_map(|nth| history.change(&others, nth, |row| row.committed));
            let Some(moved) = moved.reduce(Stretch::plus).filter(|moved| moved.count > 0.0) else {
                continue;
            };
            let lag = |nth| history.total(&others, nth, Row::backlog).unwrap_or(0.0);
            let has_idled =
                (silence.from..history.times.len()).all(|nth| !is_behind(lag(nth), moved.rate()));
            let is_long = silence.seconds >= LEAST_WAIT;
            let is_seen_twice = silence.from + 2 < history.times.len();
            if has_idled && (is_long || is_seen_twice)
                || is_long && moved.count > 2.0 * ONE_TURN * others.len() as f64
            {
                let offset = history.rows[row].committed.unwrap_or(0.0) as u64;
                stuck.push(StuckRecord { row, owner, offset, silence });
            }
        }
    }
    stuck
}
