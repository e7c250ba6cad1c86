//! A database or API that callers share. Calls must be made in time order.

use std::collections::VecDeque;

use rand::RngExt;
use typed_index_collections::TiVec;

use super::capacity::Capacity;
use super::excess;
use super::ids::{DownstreamId, GroupId, JobId, MemberId};
use super::journal::{EntryKind, Journal};
use super::random::{self, Stream, Totals};
use super::resource::{Resource, Wait};
use crate::scenario::settings::{self, Settings};
use crate::units::{Time, show};

const FEW_TROUBLES: u64 = 16;

#[derive(Clone)]
pub struct Downstream {
    pub name: String,
    rules: settings::Downstream,
    stream: Stream,
    service_totals: Totals,
    /// Each waiting call, with the time at which it was made.
    connections: Resource<(Call, Time)>,
    /// The nanoseconds for which each group's calls have waited for a connection.
    waited: TiVec<GroupId, i128>,
    /// The number of calls that have been given a connection. Each runs to its end, even if its caller times
    /// out or dies.
    started: u64,
    /// The total length of the `started` calls, in nanoseconds.
    busy_time: i128,
    capacity: Capacity,
    /// The number of calls that had ended by the last step.
    pub served: u64,
    pub failed: u64,
    /// How many calls have failed or had to queue, since the last step.
    troubles: u64,
    overloaded_since: Option<Time>,
    down_until: Option<Time>,
    pub collapsed_at: Option<Time>,
}

#[derive(Clone, Copy)]
pub struct Call {
    pub caller: Caller,
    /// The number of calls. More than one for a bundle, whose calls are made one after another.
    pub count: u64,
    /// How many messages a batch call carries.
    pub rows: u64,
    /// When the caller gives up.
    pub deadline: Time,
}

/// The job that makes a call, and the member and group that the job belongs to.
#[derive(Clone, Copy)]
pub struct Caller {
    pub group: GroupId,
    pub member: MemberId,
    pub job: JobId,
}

/// What the caller hears, and when.
#[derive(Clone, Copy)]
pub struct CallEnd {
    pub at: Time,
    pub reply: Reply,
}

/// The results of calls that a shortcut made before it handed the poll back to the poll loop, which must not
/// make them again. `None` is a call that is still waiting for a connection.
pub type MadeCalls = VecDeque<Option<CallEnd>>;

/// How a call ends for its caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reply {
    Ok,
    Error,
    /// No answer: the call timed out, or the downstream is down.
    Silence,
}

impl Downstream {
    pub fn new(index: DownstreamId, settings: &Settings) -> Downstream {
        let rules = &settings.downstream[index];
        Downstream {
            name: rules.name.clone(),
            rules: rules.value.clone(),
            stream: random::stream(settings.seed, &["downstream", &rules.name]),
            service_totals: Totals::of(&rules.service),
            connections: Resource::new(rules.connections),
            waited: TiVec::new(),
            started: 0,
            busy_time: 0,
            capacity: Capacity::of(rules.connections),
            served: 0,
            failed: 0,
            troubles: 0,
            overloaded_since: None,
            down_until: None,
            collapsed_at: None,
        }
    }

    pub fn apply(&mut self, rules: &settings::Downstream, now: Time) {
        self.capacity.set(rules.connections, now);
        self.connections.resize(rules.connections);
        self.service_totals = Totals::of(&rules.service);
        self.rules = rules.clone();
    }

    /// Makes a call, and returns how it ends. Returns none if the call must wait for a connection, and then
    /// its end comes from [`Downstream::next`]. Either way, the caller reports back to
    /// [`Downstream::returned`].
    ///
    /// Up to `foreseen`, no setting changes and the caller cannot die, so a call that gets its connection by
    /// then needs no place in the queue.
    #[inline(always)]
    pub fn call(&mut self, call: Call, now: Time, foreseen: Time) -> Option<CallEnd> {
        let begins_at = if self.is_down(now) { now } else { self.connections.free_at(now) };
        let is_foreseen =
            begins_at <= foreseen && begins_at < call.deadline && self.rules.slowdown == 0.0;
        if is_foreseen || begins_at == now {
            self.count_wait(call.caller.group, begins_at - now);
            return Some(self.serve(&call, begins_at));
        }
        self.troubles += 1;
        self.connections.join((call, now), call.deadline);
        None
    }

    /// When a waiting call may next be served, or time out.
    #[inline]
    pub fn due(&self) -> Time {
        self.connections.due()
    }

    /// The next waiting call whose wait is over by `now`.
    pub fn next(&mut self, now: Time) -> Option<(Caller, CallEnd)> {
        let wait = self.connections.next(now)?;
        let (Wait::Served((call, since)) | Wait::TimedOut((call, since))) = wait;
        self.count_wait(call.caller.group, now - since);
        let answer = match wait {
            Wait::Served(_) => self.serve(&call, now),
            Wait::TimedOut(_) => CallEnd { at: now, reply: Reply::Silence },
        };
        Some((call.caller, answer))
    }

    #[inline(always)]
    pub fn count_wait(&mut self, group: GroupId, time: Time) {
        if time > Time::ZERO {
            self.waited.resize(self.waited.len().max(usize::from(group) + 1), 0);
            self.waited[group] += i128::from(time.0);
        }
    }

    pub fn rules(&self) -> &settings::Downstream {
        &self.rules
    }

    /// Counts a flow's calls in this window: how many were `made`, how many `failed`, and their total `time`.
    pub fn count_flow(&mut self, made: u64, failed: u64, time: Time) {
        self.failed += failed;
        if self.down_until.is_none() {
            self.started += made;
            self.busy_time += i128::from(time.0);
        }
    }

    /// When the downstream will collapse if its overload lasts, or will serve again.
    pub fn next_change(&self) -> Time {
        let collapse = self.overloaded_since.zip(self.rules.collapse.as_ref());
        self.down_until
            .or(collapse.map(|(since, collapse)| since + collapse.after))
            .unwrap_or(Time::NEVER)
    }

    pub fn waited(&self, group: GroupId) -> i128 {
        self.waited.get(group).copied().unwrap_or(0)
    }

    /// Drops the waiting calls of a member that has died, so that they never reach the downstream.
    pub fn forget(&mut self, group: GroupId, member: MemberId) {
        self.connections
            .forget(|(call, _)| (call.caller.group, call.caller.member) == (group, member));
    }

    #[inline(always)]
    fn serve(&mut self, call: &Call, now: Time) -> CallEnd {
        let mut length = match call.count {
            1 => random::draw(&self.rules.service, &mut self.stream),
            count => self.service_totals.draw(&self.rules.service, count, &mut self.stream),
        };
        if self.is_down(now) {
            let at = if call.deadline < Time::NEVER { call.deadline } else { now + length };
            return CallEnd { at, reply: Reply::Silence };
        }
        if call.rows > 0 {
            length += random::sum(&self.rules.service_per_row, call.rows, &mut self.stream);
        }
        if self.rules.slowdown > 0.0 {
            let others = self.connections.in_use(now);
            length = length.times(1.0 + self.rules.slowdown * others as f64);
        }
        let end = now + length;
        self.connections.hold(now, end);
        self.started += call.count;
        self.busy_time += i128::from((end - now).0);
        if end > call.deadline {
            return CallEnd { at: call.deadline, reply: Reply::Silence };
        }
        let fails = self.rules.failures > 0.0 && self.stream.random::<f64>() < self.rules.failures;
        CallEnd { at: end, reply: if fails { Reply::Error } else { Reply::Ok } }
    }

    #[inline]
    pub fn is_down(&self, now: Time) -> bool {
        self.down_until.is_some_and(|until| now < until)
    }

    /// Whether the running calls have reached the memory cap. Each counts twice, since a heap grows by
    /// doubling.
    pub fn is_full(&self) -> bool {
        excess::is_full::<[Time; 2]>(self.connections.releases().len())
    }

    pub fn returned(&mut self, reply: Reply) {
        self.failed += u64::from(reply != Reply::Ok);
        self.troubles += u64::from(reply != Reply::Ok);
    }

    /// Whether more than a few calls have failed or had to queue, since the last step.
    pub fn is_troubled(&self) -> bool {
        self.troubles > FEW_TROUBLES
    }

    /// Brings `served` up to date at a step, and restarts the count of `troubles`.
    pub fn settle(&mut self, now: Time) {
        self.troubles = 0;
        self.served = self.started - self.connections.in_use(now);
    }

    pub fn utilisation(&self, now: Time) -> Option<f64> {
        let to_come = self.connections.releases().map(|end| i128::from((end - now).0.max(0)));
        self.capacity.utilisation(self.busy_time - to_come.sum::<i128>(), now)
    }

    /// Collapses or recovers the downstream. `rate` is the calls a second that it served from `since` to
    /// `now`.
    pub fn judge(&mut self, rate: f64, since: Time, now: Time, journal: &mut Journal) {
        if let Some(until) = self.down_until.take_if(|until| *until <= now) {
            journal.note(until, EntryKind::Recovery, &self.name, "serves calls again");
        }
        let strained = self
            .rules
            .collapse
            .as_ref()
            .filter(|collapse| rate > collapse.above && self.down_until.is_none());
        let Some(collapse) = strained else {
            self.overloaded_since = None;
            return;
        };
        if now - *self.overloaded_since.get_or_insert(since) >= collapse.after {
            self.down_until = Some(now + collapse.down_for);
            self.overloaded_since = None;
            self.collapsed_at = self.collapsed_at.or(Some(now));
            let detail = format!(
                "calls reach {}, and it can take only {}",
                show::rate(rate),
                show::rate(collapse.above)
            );
            journal.note(now, EntryKind::Collapse, &self.name, detail);
        }
    }
}
