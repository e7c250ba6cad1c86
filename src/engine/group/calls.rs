//! A job's calls to downstreams, and what it does when one fails.

use super::job::{Job, Stage};
use super::member::Turn;
use crate::engine::downstream::{self, Caller, Reply};
use crate::engine::excess::Excess;
use crate::engine::journal::Happening;
use crate::scenario::settings::{Call, Per};
use crate::units::Time;

impl Turn<'_> {
    /// Makes the call that follows the one to `previous`. Returns whether there was one.
    #[inline(always)]
    pub fn call_after(&mut self, job: &mut Job, previous: Option<usize>, now: Time) -> bool {
        let calls = &self.core.rules.calls;
        let from = previous.map_or(0, |previous| {
            calls.iter().position(|call| call.0 == previous).map_or(calls.len(), |at| at + 1)
        });
        for index in from..calls.len() {
            let (downstream, ref call) = self.core.rules.calls[index];
            if call.per != job.per {
                continue;
            }
            let pod = &mut self.core.pods.all[self.member.rank.0];
            if call.breaker.as_ref().is_none_or(|rules| pod.breaker(downstream).permits(rules, now))
            {
                let rows = if job.per == Per::Batch { self.member.held.len() } else { 0 };
                let caller = Caller {
                    group: self.core.rules.index,
                    member: self.id,
                    job: self.member.jobs.next_key(),
                };
                let deadline = now + call.timeout.unwrap_or(Time::NEVER);
                let server = &mut self.shared.downstreams[downstream];
                job.call = (downstream, now);
                job.stage = Stage::Connecting;
                if let Some(answer) = server.call(downstream::Call { caller, rows, deadline }, now)
                {
                    job.at = answer.at;
                    job.stage = Stage::Calling(answer.reply);
                }
                if server.is_full() {
                    self.shared.excess = Some(Excess::Abandoned(downstream));
                }
                return true;
            }
            if !self.go_without(*job, downstream) {
                self.give_up(job, now);
                return true;
            }
        }
        false
    }

    #[inline(always)]
    pub fn hear_reply(&mut self, (downstream, since): (usize, Time), reply: Reply, now: Time) {
        self.shared.downstreams[downstream].returned(reply);
        self.core.tally.call_time[downstream] += i128::from((now - since).0);
        self.core.tally.spend(now - since);
        let call = call_to(&self.core.rules.calls, downstream);
        if let Some(rules) = call.and_then(|call| call.breaker.as_ref()) {
            let pod = self.member.rank.0;
            let breaker = self.core.pods.all[pod].breaker(downstream);
            if breaker.record(rules, reply != Reply::Ok, now - since, now) {
                let detail = format!("opens in pod {pod}");
                self.shared.journal.note(now, Happening::Breaker, &self.core.name, detail);
            }
        }
    }

    /// A call has failed, or its breaker is open. Returns whether the job can go on.
    #[cold]
    pub fn go_without(&mut self, job: Job, downstream: usize) -> bool {
        let Some(call) = call_to(&self.core.rules.calls, downstream) else { return true };
        let Some(topic) = call.defer_to else { return call.optional };
        let pieces: Vec<_> = match job.per {
            Per::Batch => self.member.held.iter().copied().collect(),
            Per::Message => vec![job.piece],
        };
        for piece in pieces {
            self.core.tally.deferred += piece.len();
            self.forward(piece, topic);
        }
        true
    }
}

/// An event may have disabled a call that is under way.
#[inline(always)]
fn call_to(calls: &[(usize, Call)], downstream: usize) -> Option<&Call> {
    calls.iter().find(|call| call.0 == downstream).map(|(_, call)| call)
}
