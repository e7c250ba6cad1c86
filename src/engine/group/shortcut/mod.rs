//! Shortcuts for a Java client that keeps up, and needs nothing but its own threads or one call.
//!
//! A member that keeps up polls for every record or two, and nothing reads the member's state between polls.
//! So a shortcut works out the finish times first, and updates the ledger and the fetcher once. Each shortcut gives exactly
//! what the poll loop would, and stops where it cannot. The exception is `long_poll`, which runs only in
//! windows that `grain` approximates.

pub mod allowed;
pub mod calling;
mod lindley;
mod long_poll;
mod merged;
mod polls;
mod steady;
mod workers;

use std::cmp::Reverse;

use self::calling::Calling;
use self::merged::{Line, MOST_PARTITIONS, Served};
use self::polls::Polls;
use self::workers::Workers;
use super::client::committer::Committer;
use super::client::fetcher::{BytesOnly, Fetcher};
use super::pod_spec::PodSpec;
use super::records::OffsetRange;
use super::route::finish::{MOST_AT_ONCE, finish_each};
use super::state::{Context, GroupState};
use super::work::handler::Handler;
use super::work::service;
use crate::engine::cluster::Cluster;
use crate::engine::ids::PartitionId;
use crate::engine::log::Times;
use crate::engine::shortcut_log::ShortcutKind;
use crate::scenario::settings::Commit;
use crate::units::Time;

/// With fewer records than this to serve, starting a shortcut costs more than the shortcut saves.
const WORTHWHILE: u64 = 4;
const WORTHWHILE_IN_A_POOL: usize = 16;

/// A poll thread that is about to poll, or waits in a poll.
pub struct Shortcut<'a> {
    pub now: Time,
    pub horizon: Time,
    /// Whether this is the first poll of the member's turn, or the thread has been idle since its last poll.
    pub is_fresh: bool,
    /// How many partitions the member owns.
    pub partitions: usize,
    pub handler: &'a mut Handler,
    pub committer: &'a mut Committer,
}

/// How far a shortcut has got.
pub enum Reached {
    /// The thread polls next at this time.
    To(Time),
    /// The shortcut goes on in the member's turn at this time.
    UntilTurn(Time),
}

impl Shortcut<'_> {
    /// Takes the shortcut that fits the member. Returns `None` if no shortcut applies.
    pub fn run(
        mut self,
        fetcher: &mut Fetcher<BytesOnly>,
        cx: &mut Context<'_>,
    ) -> Option<Reached> {
        if cx.spec.calls.is_empty() {
            return self.without_calls(fetcher, cx).map(Reached::To);
        }
        let caller = self.handler.caller(cx.spec);
        let under_way = cx.group.call_shortcuts.take(caller.member);
        let mut calling = under_way.or_else(|| self.begin_calling(fetcher, cx))?;
        let Some(next_call) = calling.run(cx.shared) else {
            return self.end_calling(calling, fetcher, cx).map(Reached::To);
        };
        cx.group.call_shortcuts.put(caller.member, calling);
        Some(Reached::UntilTurn(next_call))
    }

    fn without_calls(self, fetcher: &mut Fetcher<BytesOnly>, cx: &mut Context<'_>) -> Option<Time> {
        if cx.shared.window.is_blurred
            && fetcher.next_partition().is_some_and(|partition| cx.is_blurred(partition))
        {
            let may_poll_long = cx.spec.shortcuts.long_poll && self.horizon == cx.shared.window.end;
            let stream = &mut self.handler.draws().stream;
            return may_poll_long
                .then(|| long_poll::serve(self.now, fetcher, self.committer, stream, cx));
        }
        let last_poll = self.last_poll(cx.spec);
        let is_whole = self.has_whole_fetches(fetcher);
        if cx.spec.queue.is_some() {
            is_whole.then(|| self.by_free_worker(last_poll, fetcher, cx))?
        } else if self.partitions == 1 && cx.spec.has_plain_polls {
            // This shortcut runs to the last idle moment that it can see, so a second try would gain nothing.
            self.is_fresh.then(|| self.in_arrival_order(last_poll, fetcher, cx))?
        } else if is_whole {
            self.poll_by_poll(fetcher, cx)
        } else {
            None
        }
    }

    /// The latest time at which a shortcut may poll. A timed commit needs the poll loop, so shortcuts stop
    /// before it.
    fn last_poll(&self, spec: &PodSpec) -> Time {
        match spec.commit {
            Commit::Every(_) => self.horizon.min(self.committer.timer() - Time::TICK),
            Commit::Batch | Commit::Record => self.horizon,
        }
    }

    fn has_whole_fetches(&self, fetcher: &Fetcher<BytesOnly>) -> bool {
        self.partitions <= MOST_PARTITIONS && !fetcher.has_buffered()
    }

    /// The poll thread's state, or `None` if too little time is left for a shortcut to be worthwhile.
    fn polls(&self, fetcher: &Fetcher<BytesOnly>, cx: &Context<'_>) -> Option<Polls> {
        let last_poll = self.last_poll(cx.spec);
        let least = cx.spec.job_totals.mean_of(WORTHWHILE);
        (fetcher.due().max(self.now) + least < last_poll).then(|| Polls {
            clock: self.now,
            sent_at: fetcher.sent_at(),
            fetch_turns: fetcher.turns(),
            last_poll,
            horizon: self.horizon,
            most_records: records_in_one_poll(cx.spec),
        })
    }

    fn in_arrival_order(
        mut self,
        last_poll: Time,
        fetcher: &mut Fetcher<BytesOnly>,
        cx: &mut Context<'_>,
    ) -> Option<Time> {
        let group = &mut *cx.group;
        let partition = fetcher.listed().next()?;
        let arrivals = undelivered(partition, group, &cx.shared.cluster)?;
        let arrivals = &arrivals[..arrivals.len().min(MOST_AT_ONCE as usize)];
        let thread = lindley::Thread {
            now: self.now,
            horizon: last_poll,
            times: &mut self.handler.draws().service,
        };
        let busy = thread.serve(&cx.spec.service, arrivals, &mut group.finish_times);
        let idle_since = *group.finish_times.last()?;
        group.tally.spend(busy);
        cx.shared.shortcuts.count(ShortcutKind::OnePartition);
        let fetch_turns = fetcher.turns();
        fetcher.restart(None, fetch_turns);
        let range =
            self.poll_through(partition, group.finish_times.len(), fetch_turns, fetcher, cx);
        finish_each(range, cx);
        Some(idle_since)
    }

    fn poll_by_poll(
        mut self,
        fetcher: &mut Fetcher<BytesOnly>,
        cx: &mut Context<'_>,
    ) -> Option<Time> {
        let mut polls = self.polls(fetcher, cx)?;
        let group = &*cx.group;
        let cluster = &cx.shared.cluster;
        let mut partitions: Vec<_> = fetcher.listed().collect();
        partitions.sort_unstable();
        let mut lines = lines(&partitions, group, cluster)?;
        let spec = cx.spec;
        let draws = self.handler.draws();
        let speed = draws.service.speed();
        let busy = if spec.is_plain {
            polls.run(&mut lines, spec, draws, |_, _, usual, _| usual)
        } else {
            polls.run(&mut lines, spec, draws, |line, index, usual, stream| {
                let partition = partitions[line];
                let from = group.positions[partition].delivered() + index as u64;
                let record =
                    OffsetRange { partition, from, to: from + 1, ..OffsetRange::default() };
                let attempt = service::draw(&record, usual, speed, stream, cx);
                if attempt.has_failed { Time::NEVER } else { attempt.length }
            })
        };
        let all = lines.into_iter().map(|line| line.served).collect();
        cx.group.tally.spend(busy);
        self.settle(ShortcutKind::WholePolls, &polls, all, fetcher, cx)
    }

    fn begin_calling(&mut self, fetcher: &Fetcher<BytesOnly>, cx: &Context<'_>) -> Option<Calling> {
        let group = &*cx.group;
        let cluster = &cx.shared.cluster;
        // Where calls fail or have to queue, a shortcut ends too soon to be of use.
        let is_troubled = cx.shared.downstreams[cx.spec.calls[0].0].is_troubled();
        if is_troubled || self.handler.has_made_calls() || !self.has_whole_fetches(fetcher) {
            return None;
        }
        let polls = self.polls(fetcher, cx)?;
        let mut partitions: Vec<_> = fetcher.listed().collect();
        partitions.sort_unstable();
        let lines = lines(&partitions, group, cluster)?;
        let waiting = |line: &Line<'_>| line.arrivals.partition_point(|&at| at <= self.now);
        if lines.iter().map(waiting).sum::<usize>() > polls.most_records {
            return None;
        }
        let caller = self.handler.caller(cx.spec);
        Some(Calling::new(caller, polls, lines, self.handler.draws().clone(), cx.spec))
    }

    fn end_calling(
        mut self,
        calling: Calling,
        fetcher: &mut Fetcher<BytesOnly>,
        cx: &mut Context<'_>,
    ) -> Option<Time> {
        let done = calling.done();
        cx.group.tally.spend(done.busy - done.in_calls);
        cx.group.tally.spend_in_calls(cx.spec.calls[0].0, done.in_calls);
        *self.handler.draws() = done.draws;
        self.handler.take_as_made(done.made_calls);
        self.settle(ShortcutKind::Calls, &done.polls, done.served, fetcher, cx)
    }

    /// Records a shortcut's whole polls in the fetcher and the ledger. Returns when the thread polls next, or
    /// `None` if the shortcut made no poll.
    fn settle(
        &mut self,
        kind: ShortcutKind,
        polls: &Polls,
        all: Vec<Served>,
        fetcher: &mut Fetcher<BytesOnly>,
        cx: &mut Context<'_>,
    ) -> Option<Time> {
        if polls.fetch_turns == fetcher.turns() {
            return None;
        }
        cx.shared.shortcuts.count(kind);
        fetcher.restart(polls.sent_at, polls.fetch_turns);
        for Served { partition, fetch_turn, finishes } in all {
            let range = self.poll_through(partition, finishes.len(), fetch_turn, fetcher, cx);
            if !finishes.is_empty() {
                cx.group.finish_times = finishes;
                finish_each(range, cx);
            }
        }
        Some(polls.clock)
    }

    fn by_free_worker(
        mut self,
        last_poll: Time,
        fetcher: &mut Fetcher<BytesOnly>,
        cx: &mut Context<'_>,
    ) -> Option<Time> {
        let group = &*cx.group;
        let cluster = &cx.shared.cluster;
        let pool = cx.spec.queue.as_ref()?;
        let waiting = |partition| undelivered(partition, group, cluster).map_or(0, <[Time]>::len);
        let is_worthwhile = (self.now..last_poll).contains(&fetcher.due())
            && fetcher.listed().map(waiting).sum::<usize>() >= WORTHWHILE_IN_A_POOL;
        if !is_worthwhile || self.handler.busy() as u64 > pool.workers {
            return None;
        }
        let mut workers = Workers {
            count: pool.workers as usize,
            free_at: self.handler.ends_of_service()?.map(Reverse).collect(),
            most_waiting: pool.capacity.min(pool.pause_above.unwrap_or(u64::MAX)),
            last_poll,
            fetch_turns: fetcher.turns(),
        };
        let partitions: Vec<_> = fetcher.listed().collect();
        let mut lines = lines(&partitions, group, cluster)?;
        let lull = workers.run(&mut lines, &cx.spec.service, &mut self.handler.draws().service);
        if lull.served == 0 {
            return None;
        }
        let all: Vec<_> = lines.into_iter().map(|line| line.served).collect();
        cx.shared.shortcuts.count(ShortcutKind::FreeWorkers);
        cx.group.tally.spend(lull.busy);
        fetcher.restart(None, workers.fetch_turns);
        for Served { partition, fetch_turn, finishes } in all {
            let range = self.poll_through(partition, finishes.len(), fetch_turn, fetcher, cx);
            self.finish_by(lull.at, range, &finishes, cx);
        }
        Some(lull.at)
    }

    /// Finishes the records that end by `time`. The others become the workers' jobs.
    fn finish_by(
        &mut self,
        time: Time,
        mut range: OffsetRange,
        ends: &[Time],
        cx: &mut Context<'_>,
    ) {
        for run in ends.chunk_by(|&a, &b| a <= time && b <= time) {
            let Some(records) = range.take(run.len() as u64) else { return };
            if run[0] <= time {
                cx.group.finish_times.clear();
                cx.group.finish_times.extend_from_slice(run);
                finish_each(records, cx);
            } else {
                cx.group.positions[records.partition].hold(&records);
                self.handler.adopt(records, time, run[0]);
            }
        }
    }

    /// Marks the partition's next `count` records as polled and begun, and returns them.
    fn poll_through(
        &mut self,
        partition: PartitionId,
        count: usize,
        fetch_turn: u64,
        fetcher: &mut Fetcher<BytesOnly>,
        cx: &mut Context<'_>,
    ) -> OffsetRange {
        let link = &mut cx.link();
        let range = fetcher.pass(partition, count as u64, fetch_turn, link);
        if count > 0 {
            link.ledger.begin(partition, range.to);
            self.committer.mark(partition, link);
        }
        range
    }
}

fn lines<'a>(
    partitions: &[PartitionId],
    group: &GroupState,
    cluster: &'a Cluster,
) -> Option<Vec<Line<'a>>> {
    let line = |&partition: &PartitionId| {
        let arrivals = undelivered(partition, group, cluster)?;
        let finishes = Vec::with_capacity(arrivals.len().min(MOST_AT_ONCE as usize));
        let fetch_turn = group.positions[partition].fetch_turn();
        Some(Line { arrivals, served: Served { partition, fetch_turn, finishes } })
    };
    partitions.iter().map(line).collect()
}

/// The arrival times of the partition's records that no poll has returned. `None` if those records are
/// deleted, are so deep in a backlog that their exact times are gone, or lie in more than one segment.
fn undelivered<'a>(
    partition: PartitionId,
    group: &GroupState,
    cluster: &'a Cluster,
) -> Option<&'a [Time]> {
    let cursor = group.ledger.cursor(partition);
    let log = cluster.log(cursor.at());
    let from = group.positions[partition].delivered();
    let rules = &cluster.topics[cursor.at().topic].rules;
    match log.times_from(from) {
        Times::Exact(times) if log.is_in_the_active_segment(from, rules) => {
            let end = group.positions[partition].readable_until(cursor.end(log));
            times.get(..end.checked_sub(from)? as usize)
        }
        _ => None,
    }
}

/// The largest number of records that is sure to fit in one fetch and one poll.
fn records_in_one_poll(spec: &PodSpec) -> usize {
    let bytes = spec.max_partition_fetch_bytes.min(spec.fetch_max_bytes);
    ((bytes / spec.message_size) as u64).min(spec.max_poll_records) as usize
}
