//! The polls of [`super::polls`], for a thread that makes one call for each record.
//!
//! A call must wait for the member's turn, so this shortcut lasts from one turn to the next, though never
//! past its window. The poll loop then repeats the unfinished poll, and reuses the results of the calls that
//! were made.

use typed_index_collections::TiVec;

use super::merged::{Line, Merged, Served};
use super::polls::Polls;
use crate::engine::downstream::{Call, CallEnd, Caller, MadeCalls, Reply};
use crate::engine::group::pod_spec::PodSpec;
use crate::engine::group::work::draws::Draws;
use crate::engine::ids::{DownstreamId, MemberId};
use crate::engine::random::{self, Stream};
use crate::engine::shared::Shared;
use crate::scenario::values::Distribution;
use crate::units::Time;

/// How many records are listed for one shortcut, which bounds the work that an early end wastes.
const MOST_RECORDS: usize = 2_048;

/// The shortcuts that wait for their members' next turns. One vector holds them all, to be quick to reach.
#[derive(Clone, Default)]
pub struct CallShortcuts(TiVec<MemberId, Option<Calling>>);

impl CallShortcuts {
    pub fn put(&mut self, member: MemberId, calling: Calling) {
        if member >= self.0.next_key() {
            self.0.resize(usize::from(member) + 1, None);
        }
        self.0[member] = Some(calling);
    }

    pub fn take(&mut self, member: MemberId) -> Option<Calling> {
        self.0.get_mut(member)?.take()
    }

    /// Runs the member's shortcut through its turn, and returns the time of its next turn. `None` if the
    /// member has no shortcut, or the shortcut can go no further.
    #[inline(always)]
    pub fn run(&mut self, member: MemberId, shared: &mut Shared) -> Option<Time> {
        self.0.get_mut(member)?.as_mut()?.run(shared)
    }
}

/// One member's shortcut, between its turns.
#[derive(Clone)]
pub struct Calling {
    caller: Caller,
    /// Copies of the pod's settings, which are quicker to reach here.
    downstream: DownstreamId,
    timeout: Time,
    service: Distribution,
    poll_time: Distribution,
    /// `polls`, `served` and `draws` hold the state after the last whole poll.
    polls: Polls,
    served: Vec<Served>,
    draws: Draws,
    /// The time that the whole polls took, and the part of that in calls.
    busy: Time,
    in_calls: Time,
    /// The records in serving order up to the end of the poll under way, and after that in order of arrival.
    records: Vec<Listed>,
    poll: Poll,
    /// `Time::NEVER` once the shortcut can go no further.
    next_call_at: Time,
    /// The result of the call that ended the shortcut, because it failed, had to queue or ended past the
    /// horizon.
    last_call: Option<Option<CallEnd>>,
}

/// A record that the shortcut may serve.
#[derive(Clone, Copy)]
struct Listed {
    /// When the record arrives. Once its call is answered, the time of that answer.
    at: Time,
    line: usize,
}

/// The poll under way.
#[derive(Clone)]
struct Poll {
    began_at: Time,
    /// Indices in `records`: this poll's first record, the record that makes the next call, and the next
    /// poll's first record.
    first: usize,
    next: usize,
    end: usize,
    in_calls: Time,
    /// The member's random stream after the draw of this poll's `poll_time`.
    stream: Stream,
}

/// What the shortcut has done.
pub struct Done {
    pub polls: Polls,
    pub served: Vec<Served>,
    pub draws: Draws,
    pub busy: Time,
    pub in_calls: Time,
    pub made_calls: MadeCalls,
}

impl Calling {
    pub fn new(
        caller: Caller,
        mut polls: Polls,
        lines: Vec<Line<'_>>,
        draws: Draws,
        spec: &PodSpec,
    ) -> Calling {
        let count: usize = lines.iter().map(|line| line.arrivals.len()).sum();
        let mut arrivals = Merged::of(&lines);
        let next_arrival = |_| {
            let at = arrivals.first_at();
            Listed { at, line: arrivals.take(&lines).0 }
        };
        let records = (0..count.min(MOST_RECORDS)).map(next_arrival).collect();
        // A later poll could return a record that is not listed.
        polls.last_poll = polls.last_poll.min(arrivals.first_at() - Time::TICK);
        let poll = Poll {
            began_at: polls.clock,
            first: 0,
            next: 0,
            end: 0,
            in_calls: Time::ZERO,
            stream: draws.stream.clone(),
        };
        let mut calling = Calling {
            caller,
            downstream: spec.calls[0].0,
            timeout: spec.calls[0].1.timeout.unwrap_or(Time::NEVER),
            service: spec.service.clone(),
            poll_time: spec.poll_time.clone(),
            polls,
            served: lines.into_iter().map(|line| line.served).collect(),
            draws,
            busy: Time::ZERO,
            in_calls: Time::ZERO,
            records,
            poll,
            next_call_at: Time::NEVER,
            last_call: None,
        };
        calling.next_call_at = calling.begin_poll();
        calling
    }

    /// Makes calls up to the end of the member's turn. Returns the time of the next call, or `None` if the
    /// shortcut can go no further.
    #[inline(always)]
    pub fn run(&mut self, shared: &mut Shared) -> Option<Time> {
        while self.next_call_at <= self.polls.horizon {
            if self.next_call_at > shared.turn_end {
                return Some(self.next_call_at);
            }
            self.next_call_at = self.call(shared);
        }
        None
    }

    pub fn done(mut self) -> Done {
        for record in &self.records[..self.poll.first] {
            self.served[record.line].finishes.push(record.at);
        }
        let answered = &self.records[self.poll.first..self.poll.next];
        let answers =
            answered.iter().map(|record| Some(CallEnd { at: record.at, reply: Reply::Ok }));
        Done {
            made_calls: answers.chain(self.last_call).collect(),
            polls: self.polls,
            served: self.served,
            draws: self.draws,
            busy: self.busy,
            in_calls: self.in_calls,
        }
    }

    /// Makes the call that is due, and returns the time of the next.
    #[inline(always)]
    fn call(&mut self, shared: &mut Shared) -> Time {
        let now = self.next_call_at;
        let deadline = now + self.timeout;
        let call = Call { caller: self.caller, count: 1, rows: 0, deadline };
        let answered_at =
            match shared.downstreams[self.downstream].call(call, now, shared.window.end) {
                Some(CallEnd { at, reply: Reply::Ok }) if at <= self.polls.horizon => at,
                other => {
                    self.last_call = Some(other);
                    return Time::NEVER;
                }
            };
        let poll = &mut self.poll;
        poll.in_calls += answered_at - now;
        self.records[poll.next].at = answered_at;
        poll.next += 1;
        if poll.next < poll.end {
            return answered_at + self.draws.service.peek(poll.next - poll.first, &self.service);
        }
        self.end_poll(answered_at);
        self.begin_poll()
    }

    /// Begins a poll, and returns the time of its first call. Returns `Time::NEVER` if the poll is too late
    /// or too large.
    #[inline(always)]
    fn begin_poll(&mut self) -> Time {
        let unpolled = &mut self.records[self.poll.first..];
        let first_at = unpolled.first().map_or(Time::NEVER, |record| record.at);
        let now = first_at.max(self.polls.clock);
        if now > self.polls.last_poll {
            return Time::NEVER;
        }
        let answered_at = self.polls.answered_at(first_at);
        let count = unpolled.iter().take_while(|record| record.at <= answered_at).count();
        if count > self.polls.most_records {
            return Time::NEVER;
        }
        unpolled[..count].sort_by_key(|record| (self.served[record.line].fetch_turn, record.line));
        self.poll.began_at = now;
        self.poll.end += count;
        let cost = random::draw(&self.poll_time, &mut self.poll.stream);
        now + cost + self.draws.service.peek(0, &self.service)
    }

    #[inline(always)]
    fn end_poll(&mut self, now: Time) {
        let poll = &mut self.poll;
        let mut previous = usize::MAX;
        for &Listed { line, .. } in &self.records[poll.first..poll.end] {
            self.polls.fetch_turns += u64::from(line != previous);
            self.served[line].fetch_turn = self.polls.fetch_turns;
            previous = line;
        }
        self.draws.service.use_up(poll.end - poll.first);
        self.draws.stream = poll.stream.clone();
        self.busy += now - poll.began_at;
        self.in_calls += std::mem::take(&mut poll.in_calls);
        self.polls.clock = now;
        self.polls.sent_at = Some(poll.began_at);
        poll.first = poll.end;
    }
}
