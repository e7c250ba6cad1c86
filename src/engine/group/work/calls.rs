//! An attempt's calls to downstreams, and what it does when one fails.

use crate::engine::downstream::{self, CallEnd, Caller, MadeCalls, Reply};
use crate::engine::excess::Excess;
use crate::engine::group::records::{OffsetRange, RecordQueue};
use crate::engine::group::route::forward::forward;
use crate::engine::group::state::Context;
use crate::engine::group::tally::Count;
use crate::engine::ids::{DownstreamId, PodId};
use crate::engine::journal::EntryKind;
use crate::scenario::settings::{Call, Per};
use crate::scenario::values::Output;
use crate::units::Time;

/// What the calls are made for.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Records(OffsetRange),
    Batch(&'a RecordQueue),
}

/// One attempt, as it goes through the group's calls in the order in which they are written.
pub struct Calls<'a> {
    pub caller: Caller,
    pub pod: PodId,
    pub subject: Subject<'a>,
    pub made: &'a mut MadeCalls,
}

pub enum Progress {
    /// A call is under way. `answer` is `None` while the call waits for a connection.
    Calling {
        downstream: DownstreamId,
        answer: Option<CallEnd>,
    },
    /// A required call has failed, or its breaker is open.
    Failed,
    Done,
}

impl Calls<'_> {
    #[inline(always)]
    pub fn start(&mut self, now: Time, cx: &mut Context<'_>) -> Progress {
        self.call_from(0, now, cx)
    }

    /// Records the reply to the call made at `since`, and goes on to the next call.
    #[inline(always)]
    pub fn resume(
        &mut self,
        downstream: DownstreamId,
        reply: Reply,
        since: Time,
        now: Time,
        cx: &mut Context<'_>,
    ) -> Progress {
        let group = &mut *cx.group;
        cx.shared.downstreams[downstream].returned(reply);
        group.tally.spend_in_calls(downstream, now - since);
        // An event may have disabled the call while it was under way.
        let Some(index) = cx.spec.calls.iter().position(|call| call.0 == downstream) else {
            let name = &cx.shared.downstreams[downstream].name;
            let earlier = cx.spec.call.iter().take_while(|call| call.name != *name);
            let next = earlier.filter(|call| call.enabled).count();
            return self.call_from(next, now, cx);
        };
        if let Some(rules) = &cx.spec.calls[index].1.breaker {
            let breaker = group.breakers.of(self.pod, downstream);
            if breaker.record(rules, reply != Reply::Ok, now - since, now) {
                let detail = format!(
                    "one pod's breaker for {} opens",
                    cx.shared.downstreams[downstream].name
                );
                cx.shared.journal.note(now, EntryKind::Breaker, &group.rules.name, detail);
            }
        }
        if reply != Reply::Ok && !self.go_without(index, now, cx) {
            return Progress::Failed;
        }
        self.call_from(index + 1, now, cx)
    }

    #[inline(always)]
    fn call_from(&mut self, first: usize, now: Time, cx: &mut Context<'_>) -> Progress {
        let (per, count, rows) = match self.subject {
            Subject::Records(range) => (Per::Message, range.len(), 0),
            Subject::Batch(records) => (Per::Batch, 1, records.len()),
        };
        for index in first..cx.spec.calls.len() {
            let (downstream, ref call) = cx.spec.calls[index];
            if call.per != per {
                continue;
            }
            let is_permitted = call
                .breaker
                .as_ref()
                .is_none_or(|rules| cx.group.breakers.of(self.pod, downstream).permits(rules, now));
            if is_permitted {
                let deadline = now + call.timeout.unwrap_or(Time::NEVER);
                let foreseen = if cx.spec.may_die { now } else { cx.shared.window.end };
                let server = &mut cx.shared.downstreams[downstream];
                let call = downstream::Call { caller: self.caller, count, rows, deadline };
                let answer =
                    self.made.pop_front().unwrap_or_else(|| server.call(call, now, foreseen));
                if server.is_full() {
                    cx.shared.excess = Some(Excess::Abandoned(downstream));
                }
                return Progress::Calling { downstream, answer };
            }
            if !self.go_without(index, now, cx) {
                return Progress::Failed;
            }
        }
        Progress::Done
    }

    /// Returns whether the attempt can go on without this call's result.
    #[cold]
    fn go_without(&self, index: usize, now: Time, cx: &mut Context<'_>) -> bool {
        let Call { defer_to, optional, .. } = cx.spec.calls[index].1;
        let Some(topic) = defer_to else { return optional };
        let ranges = match self.subject {
            Subject::Records(range) => vec![range],
            Subject::Batch(records) => records.iter().copied().collect(),
        };
        for range in ranges {
            cx.group.tally.add(Count::Deferred, range.len());
            forward(range, Output::one_for_one(topic), now, None, cx);
        }
        true
    }
}
