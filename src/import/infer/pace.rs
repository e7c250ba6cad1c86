//! How many messages each member of a group processed between the snapshots.

use std::collections::{BTreeMap, BTreeSet};

use super::history::History;
use super::stretch::{self, Stretch, is_behind};
use crate::import::caveats::Caveats;
use crate::import::observed::Settings;
use crate::import::snapshot::{Member, Row};
use crate::units::show;

/// Kafka's defaults for `max.poll.records`, and for `auto.commit.interval.ms` in seconds.
const POLL: f64 = 500.0;
const AUTO_COMMIT: f64 = 5.0;
/// After this many seconds without a commit, a member may be stuck, or a whole group frozen.
pub const LONG_SILENCE: f64 = 12.0;
/// Commits that move more than this many times as fast as usual were moved by an offset reset.
const LEAP: f64 = 8.0;
/// The longest common commit interval, in seconds: Kafka Connect's minute, plus a margin.
pub const LONGEST_COMMIT_INTERVAL: f64 = 65.0;

pub struct Owner {
    /// None where the files do not say who has which partition.
    pub member: Option<Member>,
    pub rows: Vec<usize>,
    pub pace: Pace,
}

#[derive(Clone, Copy)]
pub enum Pace {
    Unknown,
    /// The member commits, but the snapshots have no times, so its rate is unknown.
    Moves,
    /// The member kept up with this rate, and may have idled.
    AtLeast(f64),
    /// The member had a backlog throughout, so this stretch shows its full pace.
    Behind(Stretch),
    /// The member had a backlog, and committed nothing in this stretch.
    Stuck(Stretch),
}

pub struct Paces {
    pub owners: Vec<Owner>,
    /// The snapshot since which there has been no rebalance, scaling, reset or change of pace.
    pub steady_since: usize,
    /// The fewest messages by which any member's commits moved.
    pub least_move: Option<f64>,
    /// The most messages that a poll is taken to return.
    poll: f64,
    /// The seconds between timed commits, or 0 if the group commits each batch or record.
    pub commit_interval: f64,
}

impl Paces {
    /// `guess` has each member's rows, and is used only if the snapshots name no owners.
    pub fn of(
        history: &History,
        guess: Vec<Vec<usize>>,
        settings: &Settings,
        caveats: &mut Caveats,
    ) -> Paces {
        let owners = owners(history, guess);
        let moves = owners.iter().flat_map(|owner| {
            history.intervals().filter_map(|nth| commits(history, &owner.rows, nth))
        });
        let least_move =
            moves.map(|moved| moved.count).filter(|&count| count > 0.0).reduce(f64::min);
        let commit_interval = match settings.get("commit") {
            Some("batch" | "record") => 0.0,
            _ => settings.amount("commit").unwrap_or(AUTO_COMMIT),
        };
        let poll =
            settings.amount("max_poll_records").unwrap_or(POLL).min(least_move.unwrap_or(POLL));
        let mut paces = Paces { owners, steady_since: 0, least_move, poll, commit_interval };
        let (rebalances, calm): (Vec<_>, Vec<_>) =
            history.intervals().partition(|&nth| history.has_rebalance(nth));
        if let Some(last) = rebalances.last() {
            paces.steady_since = last + 1;
            caveats.add(match calm.is_empty() {
                true => "The group rebalanced between every two snapshots, so its true pace may be higher than the measured pace.",
                false => "The group rebalanced between some snapshots. Its pace is measured between the other snapshots.",
            });
        }
        let mut usable = if calm.is_empty() { rebalances } else { calm.clone() };
        // Before the group was scaled, a member had other partitions, and perhaps another pace.
        if let Some((_, after)) = history.last_scaling().filter(|_| !calm.is_empty()) {
            usable.retain(|&nth| nth >= after);
            paces.steady_since = paces.steady_since.max(after);
        }
        for index in 0..paces.owners.len() {
            paces.owners[index].pace = paces.measure(index, history, &usable, caveats);
        }
        paces
    }

    /// For paces measured on made-up times: drops the rates,
    /// and keeps only which members commit and which do not.
    pub fn without_rates(mut self) -> Paces {
        let moves = |pace: Pace| matches!(pace, Pace::Behind(_) | Pace::AtLeast(_));
        // If no member moves, the snapshots may be only a moment apart.
        let has_time_passed = self.owners.iter().any(|owner| moves(owner.pace));
        for owner in &mut self.owners {
            owner.pace = match owner.pace {
                pace if moves(pace) => Pace::Moves,
                Pace::Stuck(silence) if has_time_passed => Pace::Stuck(silence),
                _ => Pace::Unknown,
            };
        }
        Paces { steady_since: 0, ..self }
    }

    /// The median pace of the members that were behind throughout.
    pub fn while_behind(&self) -> Option<f64> {
        stretch::median(self.owners.iter().filter_map(|owner| match owner.pace {
            Pace::Behind(pace) => Some(pace.rate()),
            _ => None,
        }))
    }

    /// A name for each member: its host if all hosts differ, or else its client id, or else its member id.
    pub fn names(&self) -> Vec<String> {
        let kinds: [fn(&Member) -> Option<&String>; 3] =
            [|one| one.host.as_ref(), |one| one.client.as_ref(), |one| Some(&one.id)];
        let names_by = |kind: fn(&Member) -> Option<&String>| {
            let names: Vec<_> = self
                .owners
                .iter()
                .map(|owner| kind(owner.member.as_ref()?).cloned())
                .collect::<Option<_>>()?;
            (names.iter().collect::<BTreeSet<_>>().len() == names.len()).then_some(names)
        };
        let numbered = || (0..self.owners.len()).map(|nth| format!("member-{nth}")).collect();
        kinds.into_iter().find_map(names_by).unwrap_or_else(numbered)
    }

    /// The messages by which a member's committed offsets move at a time, if the member works at `rate`.
    pub fn step(&self, rate: f64) -> f64 {
        self.poll.max(self.commit_interval * rate)
    }

    fn measure(
        &mut self,
        index: usize,
        history: &History,
        usable: &[usize],
        caveats: &mut Caveats,
    ) -> Pace {
        if let Some(silence) = self.silence(index, history) {
            self.steady_since = self.steady_since.max(silence.from);
            return Pace::Stuck(silence);
        }
        let rows = &self.owners[index].rows;
        let mut stretches: Vec<_> =
            usable.iter().filter_map(|&nth| commits(history, rows, nth)).collect();
        // A partition that never moves has lag whether or not its owner has time to spare.
        let moves = |row: &usize| {
            silence_of(history, &[*row])
                .is_none_or(|silence| silence.from > 0 || silence.seconds < LONG_SILENCE)
        };
        let moving: Vec<_> = rows.iter().copied().filter(moves).collect();
        let lag = |nth| history.total(&moving, nth, Row::backlog).unwrap_or(0.0);
        let usual =
            -stretch::median(stretches.iter().map(|one| -one.rate()).filter(|&rate| rate < 0.0))
                .unwrap_or(0.0);
        // A leap counts as a reset only if the usual pace was the member's full pace,
        // and not just its traffic.
        let was_full =
            stretches.iter().any(|one| one.rate() == usual && is_behind(lag(one.from + 1), usual));
        let step = self.step(usual);
        let is_reset = |one: &mut Stretch| {
            one.count < 0.0 || was_full && one.count > LEAP * (usual * one.seconds + step)
        };
        if let Some(reset) = stretches.extract_if(.., is_reset).last() {
            self.steady_since = self.steady_since.max(reset.from + 1);
            caveats.add("The group's offsets were reset between some snapshots, so those snapshots are not used to measure its pace.");
        }
        let was_behind =
            |one: &&Stretch| is_behind(lag(one.from).min(lag(one.from + 1)), one.rate());
        let behind: Vec<_> = stretches.iter().filter(was_behind).copied().collect();
        if stretches.is_empty() {
            return Pace::Unknown;
        }
        let kept_up = stretch::present(&stretches, step).rate();
        let pace = (!behind.is_empty()).then(|| stretch::present(&behind, step));
        // A pace from an earlier incident is out of date if the member has since kept up with a higher rate.
        match pace.filter(|pace| {
            pace.count > 0.0
                && (pace.rate() >= kept_up
                    || stretches.last().is_some_and(|last| was_behind(&last)))
        }) {
            Some(pace) => {
                self.steady_since = self.steady_since.max(pace.from);
                Pace::Behind(pace)
            }
            None if kept_up > 0.0 => Pace::AtLeast(kept_up),
            None => Pace::Unknown,
        }
    }

    /// The stretch up to the last snapshot in which a member committed nothing,
    /// if one slow poll cannot explain it.
    fn silence(&self, index: usize, history: &History) -> Option<Stretch> {
        let rows = &self.owners[index].rows;
        let silence = silence_of(history, rows)?;
        let moved_since = |rows: &[usize], since: usize| {
            (since..history.intervals().end)
                .filter_map(|nth| commits(history, rows, nth))
                .reduce(Stretch::plus)
        };
        let others = self.owners.iter().filter_map(|other| moved_since(&other.rows, silence.from));
        let most_by_another = others.map(|moved| moved.count).fold(0.0, f64::max);
        let earlier = moved_since(rows, 0)
            .filter(|all| all.count > 0.0)
            .map(|all| all.count / (all.seconds - silence.seconds));
        let is_long = silence.seconds >= LONG_SILENCE.max(2.0 * self.commit_interval)
            && earlier.is_none_or(|rate| rate * silence.seconds >= 2.0 * self.poll)
            && (most_by_another == 0.0 || most_by_another >= self.poll);
        (is_long && !is_a_saw_tooth(history, rows)).then_some(silence)
    }
}

fn commits(history: &History, rows: &[usize], nth: usize) -> Option<Stretch> {
    history.change(rows, nth, |row| row.committed)
}

/// The stretch up to the last snapshot in which these rows had lag and no commit.
pub fn silence_of(history: &History, rows: &[usize]) -> Option<Stretch> {
    let is_silent = |moved: &Stretch| {
        let lag = |nth| history.total(rows, nth, Row::backlog).unwrap_or(0.0);
        // A transaction's marker leaves a lag of 1 in a partition, which never clears.
        moved.count == 0.0
            && lag(moved.from) > 0.0
            && lag(moved.from + 1) > 10.0 + rows.len() as f64
    };
    history
        .intervals()
        .rev()
        .map_while(|nth| commits(history, rows, nth).filter(is_silent))
        .reduce(Stretch::plus)
}

/// Whether lag only rises and falls with timed commits, as in 200, 2,900, 1,400 at 100 messages a second.
pub fn is_a_saw_tooth(history: &History, rows: &[usize]) -> bool {
    const LAST_SNAPSHOTS: usize = 12;
    let from = history.times.len().saturating_sub(LAST_SNAPSHOTS);
    let lags: Vec<_> = (from..history.times.len())
        .filter_map(|nth| history.total(rows, nth, Row::backlog))
        .collect();
    let rate: f64 = rows.iter().filter_map(|&row| history.slope(row, from, |row| row.end)).sum();
    let Some((&last, earlier)) = lags.split_last() else { return false };
    let most = earlier.iter().copied().fold(0.0, f64::max);
    let falls = lags.array_windows().any(|[before, after]| *after < 0.9 * before);
    let rises = lags.array_windows().any(|[before, after]| after > before);
    falls && rises && most >= last / 4.0 && most.max(last) <= LONGEST_COMMIT_INTERVAL * rate
}

/// Groups the rows by their latest owner. Rows that have no owner are left out.
fn owners(history: &History, guess: Vec<Vec<usize>>) -> Vec<Owner> {
    let owner = |member, rows| Owner { member, rows, pace: Pace::Unknown };
    if history.rows.iter().all(|row| row.owner.is_none()) {
        return guess.into_iter().map(|rows| owner(None, rows)).collect();
    }
    let mut owned: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, row) in history.rows.iter().enumerate() {
        owned.entry(&row.owner).or_default().push(index);
    }
    let mut owners: Vec<_> = owned
        .into_iter()
        .filter(|entry| entry.0.is_some())
        .map(|(member, rows)| owner(member.clone(), rows))
        .collect();
    owners.sort_by_key(|owner| owner.rows[0]);
    owners
}

/// Describes a silence, as in `no commit in 2 min`.
pub fn describe_silence(silence: &Stretch, is_timed: bool) -> String {
    match is_timed {
        true => format!("no commit in {}", show::time(silence.seconds)),
        false => "no commit between the snapshots".to_owned(),
    }
}
