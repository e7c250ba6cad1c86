//! `grain = "flow"`: a group's work in a whole window, by arithmetic on its members' mean pace.
//!
//! A member that takes 4 ms for a message does 15,000 messages in a window of a minute, and shares them evenly
//! among those of its partitions that have a backlog, as its fetches would. So a window costs the same
//! however long it is. Rebalances are left to the poll loop, and the flow begins again after them.

mod cost;
pub mod queueing;
mod share;
mod shift;

use typed_index_collections::TiVec;

use self::cost::{Costs, MessageCost};
use self::shift::{Ceiling, Shift};
use super::client::fetcher::reset_out_of_range;
use super::ledger::End;
use super::records::OffsetRange;
use super::roster::Roster;
use super::route::finish::{finish_as_one, job_latency};
use super::route::forward::forward;
use super::state::{Context, GroupState};
use crate::engine::ids::{MemberId, PartitionId};
use crate::engine::random::{self, Stream};
use crate::engine::shared::Shared;
use crate::scenario::settings::Commit;
use crate::scenario::values::Output;
use crate::units::Time;

#[derive(Clone)]
pub struct Flow {
    paces: TiVec<MemberId, Pace>,
    /// The owned partitions in the current window, as (owner, waiting records, partition), sorted.
    partitions: Vec<(MemberId, u64, PartitionId)>,
    stream: Stream,
}

/// What a member carries from one window to the next.
#[derive(Clone, Copy, Default)]
struct Pace {
    /// The part of a message that the member has worked on and not finished. It is negative while the member
    /// owes the time for the records that it had in hand when the flow began.
    credit: f64,
    /// How many records of its current poll the member has finished.
    into_poll: f64,
    /// When the member next commits, if its commits are timed.
    commit_timer: Time,
}

impl Flow {
    /// Begins a flow. The members finish the records that they have in hand, and stop polling.
    pub fn begin(
        mut stream: Stream,
        now: Time,
        roster: &mut Roster,
        group: &mut GroupState,
        shared: &mut Shared,
    ) -> Flow {
        let ids = roster.ids();
        let take_over = |id| {
            let member = roster.member_mut(id);
            let ranges = member.stop_polling(now, group, shared);
            let cost = MessageCost::of(member.spec(), &shared.downstreams, now);
            let cx = &mut Context { spec: member.spec(), group, shared };
            for &range in &ranges {
                finish(range, &cost, job_latency(&range, now, cx), now, &mut stream, cx);
            }
            let in_hand = ranges.iter().map(OffsetRange::len).sum::<u64>() as f64;
            let into_poll = (-in_hand).rem_euclid(member.spec().max_poll_records as f64);
            Pace { credit: -in_hand, into_poll, commit_timer: member.commit_timer() }
        };
        let paces = ids.map(take_over).collect();
        group.positions.iter_mut().for_each(|position| position.drop_fetched());
        Flow { paces, partitions: Vec::new(), stream }
    }

    /// Ends the flow, so that the members poll again, and returns the random stream. A member with a backlog
    /// resumes in the middle of a poll, which a rebalance must wait for.
    pub fn end(
        self,
        now: Time,
        roster: &mut Roster,
        group: &mut GroupState,
        shared: &mut Shared,
    ) -> Stream {
        for partition in (0..group.positions.len()).map(PartitionId::from) {
            if let Some(owner) = group.positions[partition].owner() {
                roster.wake(owner).commit_again(partition, group, shared);
                roster.offer(partition, group, shared);
            }
        }
        for (id, pace) in self.paces.iter_enumerated() {
            roster.wake(id).poll_again(pace.into_poll as u64, now, group, shared);
        }
        self.stream
    }

    /// Does the group's work from `now` to the end of the window.
    pub fn run(&mut self, now: Time, roster: &Roster, group: &mut GroupState, shared: &mut Shared) {
        let seconds = (shared.window.end - now).seconds();
        self.list_partitions(now, roster, group, shared);
        let costs = Costs::of(roster, &shared.downstreams, now);
        let mut shifts = self.shifts(roster, &costs, seconds);
        share_out_pod_limits(&mut shifts, roster, &costs, seconds);
        // The shared limits use the message cost of the first member. A canary's cost differs too little to
        // matter.
        if let Some(member) = shifts.first().map(|shift| roster.member(shift.member)) {
            let cost = costs.for_member(member);
            if let Some(limit) = member.spec().limit {
                share_out(&mut shifts, limit * seconds / cost.attempts, Ceiling::GroupLimit);
            }
            for call in
                cost.calls.iter().filter(|call| !shared.downstreams[call.downstream].is_down(now))
            {
                let connections = shared.downstreams[call.downstream].rules().connections as f64;
                let each = call.seconds_for(1.0, 1.0 / shifts[0].poll_size);
                share_out(
                    &mut shifts,
                    connections * seconds / each,
                    Ceiling::Connections(call.downstream),
                );
            }
        }
        for shift in &shifts {
            let member = roster.member(shift.member);
            let cx = &mut Context { spec: member.spec(), group, shared };
            shift.account(costs.for_member(member), seconds, &mut self.stream, cx);
            self.serve(shift, costs.for_member(member), now, cx);
        }
    }

    fn list_partitions(
        &mut self,
        now: Time,
        roster: &Roster,
        group: &mut GroupState,
        shared: &mut Shared,
    ) {
        self.partitions.clear();
        for partition in (0..group.positions.len()).map(PartitionId::from) {
            let Some(owner) = group.positions[partition].owner() else { continue };
            let member = roster.member(owner);
            let reads = !member.spec().paused
                && member.speed() > 0.0
                && group.positions[partition].obstacle().is_none();
            let at = group.ledger.cursor(partition).at();
            if reads && group.positions[partition].fetched() < shared.cluster.log(at).start {
                reset_out_of_range(
                    partition,
                    now,
                    &mut Context { spec: member.spec(), group, shared }.link(),
                );
            }
            let position = &group.positions[partition];
            let end = group.ledger.cursor(partition).end(shared.cluster.log(at));
            let waiting = if reads {
                position.readable_until(end).saturating_sub(position.fetched())
            } else {
                0
            };
            self.partitions.push((owner, waiting, partition));
        }
        self.partitions.sort_unstable();
    }

    fn shifts(&self, roster: &Roster, costs: &Costs, seconds: f64) -> Vec<Shift> {
        let mut first = 0;
        let shift = |own: &[(MemberId, u64, PartitionId)]| {
            let member = roster.member(own[0].0);
            let (spec, cost) = (member.spec(), costs.for_member(member));
            // A stuck member has no records to read, but pays for those that it had in hand.
            let speed = if member.speed() > 0.0 { member.speed() } else { 1.0 };
            let is_lagging =
                |waiting: u64| waiting as f64 * spec.message_size > spec.max_partition_fetch_bytes;
            let poll_size =
                shift::poll_size(spec, own.iter().filter(|own| is_lagging(own.1)).count());
            let each = cost.for_a_message(speed) + cost.for_a_poll(speed) / poll_size;
            let capacity = spec.threads() as f64 * seconds / each;
            let waiting: u64 = own.iter().map(|own| own.1).sum();
            let wanted = (waiting as f64 - self.paces[own[0].0].credit).max(0.0);
            first += own.len();
            let partitions = first - own.len()..first;
            Shift {
                member: own[0].0,
                partitions,
                speed,
                capacity,
                allowed: capacity,
                wanted,
                ceiling: None,
                poll_size,
            }
        };
        self.partitions.chunk_by(|a, b| a.0 == b.0).map(shift).collect()
    }

    /// Finishes and commits the records of one shift, which begins `now`.
    fn serve(&mut self, shift: &Shift, cost: &MessageCost, now: Time, cx: &mut Context<'_>) {
        let (pace, own) =
            (&mut self.paces[shift.member], &self.partitions[shift.partitions.clone()]);
        let length = cx.shared.window.end - now;
        let is_behind = shift.wanted > shift.allowed;
        let available = pace.credit + shift.progress();
        let served =
            if is_behind { available.max(0.0) as u64 } else { own.iter().map(|own| own.1).sum() };
        pace.credit = if is_behind { available - served as f64 } else { 0.0 };
        pace.into_poll = if is_behind {
            (pace.into_poll + shift.progress()) % cx.spec.max_poll_records as f64
        } else {
            0.0
        };
        let committed = pace.commit(now, cx);
        let busy = length.times((shift.progress() / shift.allowed).min(1.0));
        let least_latency =
            Time::from_seconds(cost.for_a_message(shift.speed) + cost.for_a_poll(shift.speed));
        let largest = share::level(own.iter().map(|own| own.1 as f64), served as f64)
            .min(own[own.len() - 1].1 as f64);
        let uncommitted = match cx.spec.commit {
            Commit::Batch | Commit::Record if !is_behind && cx.spec.autoscale.is_some() => {
                queueing::chance_lag(cx.spec, shift.progress() / shift.allowed, &mut self.stream)
            }
            // The records of the poll under way are committed by the next poll.
            Commit::Batch | Commit::Every(_) if cx.spec.queue.is_none() => pace.into_poll as u64,
            _ => 0,
        };
        let mut left = served;
        for (index, &(_, waiting, partition)) in own.iter().enumerate() {
            let count = waiting.min(left.div_ceil((own.len() - index) as u64));
            left -= count;
            let range = cx.group.positions[partition].pass(partition, count);
            if count > 0 {
                cx.group.ledger.begin(partition, range.to);
                // All partitions are read side by side, so one with fewer records is done sooner.
                let middle_at = now + busy.times(0.5 * count as f64 / largest.max(count as f64));
                let log = cx.shared.cluster.log(cx.group.ledger.cursor(partition).at());
                let latency = (middle_at - log.time_of(range.middle())).max(least_latency);
                finish(range, cost, latency, middle_at, &mut self.stream, cx);
            }
            let in_hand = if index + 1 == own.len() { uncommitted } else { 0 };
            if let Some(share) = committed {
                let offset = (range.from + (count as f64 * share) as u64).saturating_sub(in_hand);
                cx.group
                    .ledger
                    .commit(partition, offset.max(cx.group.ledger.cursor(partition).committed()));
            }
        }
    }
}

impl Pace {
    /// Advances the commit timer, and returns the share of the window's work that comes before the member's
    /// last commit. `None` if the member does not commit in this window.
    fn commit(&mut self, now: Time, cx: &Context<'_>) -> Option<f64> {
        let Commit::Every(interval) = cx.spec.commit else { return Some(1.0) };
        let end = cx.shared.window.end;
        if self.commit_timer > end {
            return None;
        }
        self.commit_timer = (end + Time::TICK).next_beat(self.commit_timer, interval);
        Some(((self.commit_timer - interval - now).seconds() / (end - now).seconds()).max(0.0))
    }
}

/// The members of one pod share its `limit_per_consumer`, which may stand for its CPU.
fn share_out_pod_limits(shifts: &mut [Shift], roster: &Roster, costs: &Costs, seconds: f64) {
    let member = |shift: &Shift| roster.member(shift.member);
    if shifts.iter().all(|shift| member(shift).spec().limit_per_consumer.is_none()) {
        return;
    }
    shifts.sort_by_key(|shift| member(shift).rank().pod);
    for of_pod in shifts.chunk_by_mut(|a, b| member(a).rank().pod == member(b).rank().pod) {
        let first = member(&of_pod[0]);
        if let Some(limit) = first.spec().limit_per_consumer {
            share_out(
                of_pod,
                limit * seconds / costs.for_member(first).attempts,
                Ceiling::PodLimit,
            );
        }
    }
}

/// Caps the members' shifts evenly, so that together they do no more than `total` messages.
fn share_out(shifts: &mut [Shift], total: f64, ceiling: Ceiling) {
    if shifts.iter().map(Shift::progress).sum::<f64>() > total {
        let mut wants: Vec<_> = shifts.iter().map(Shift::progress).collect();
        wants.sort_by(f64::total_cmp);
        let level = share::level(wants.into_iter(), total);
        shifts.iter_mut().for_each(|shift| shift.cap(level, ceiling));
    }
}

fn finish(
    mut range: OffsetRange,
    cost: &MessageCost,
    latency: Time,
    at: Time,
    stream: &mut Stream,
    cx: &mut Context<'_>,
) {
    let given_up =
        if cost.given_up > 0.0 { random::binomial(range.len(), cost.given_up, stream) } else { 0 };
    if let Some(failed) = range.take(given_up) {
        cx.group.tally.note_failures(cx.spec.errors.retries.saturating_add(1));
        let dead_letter = cx.spec.errors.dead_letter;
        if let Some(topic) = dead_letter {
            forward(failed, Output::one_for_one(topic), at, Some(latency), cx);
        }
        finish_as_one(
            failed,
            dead_letter.map_or(End::Skipped, |_| End::DeadLettered),
            latency,
            at,
            cx,
        );
    }
    if range.len() > 0 {
        finish_as_one(range, End::Processed, latency, at, cx);
    }
}
