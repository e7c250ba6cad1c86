//! A member with one partition goes straight to the last time in a window that it falls idle.
//!
//! How polls divide its messages changes no finish time, and whenever it is idle all that it has
//! done is committed. So up to that moment, Lindley's recursion gives the whole answer.

use super::member::{Thread, Turn};
use super::tally::End;
use crate::engine::log::Times;
use crate::engine::random::{self, Stream};
use crate::scenario::settings::Commit;
use crate::scenario::values::Distribution;
use crate::units::Time;

/// How many messages are worked out between copies of the random stream, and at most.
const BLOCK: usize = 32;
const MOST: usize = 4_096;
/// With more messages waiting, a member is unlikely to fall idle, so the work would be wasted.
const MOST_WAITING: usize = 64;
/// Longer than the longest run, yet short enough that a block of such times cannot overflow.
const PAST_ANY_RUN: Time = Time(i64::MAX / (BLOCK as i64 + 4));

impl Turn<'_> {
    /// For a member that is idle or about to poll.
    pub fn skip_ahead(&mut self, horizon: Time) {
        let Some((slot, source)) = self.sole_partition() else { return };
        let (member, rules, cursor) = (&*self.member, &self.core.rules, &self.core.cursors[slot]);
        let (from, horizon) = (cursor.delivered, self.before_timed_commit(horizon));
        let Times::Exact(times @ [_, _, _, _, ..]) = self.shared.log_of(cursor).times_from(from)
        else {
            return;
        };
        let (now, mut times) = (member.clock, &times[..times.len().min(MOST)]);
        let waiting = times.iter().take(MOST_WAITING).take_while(|&&at| at < now).count();
        if waiting == MOST_WAITING {
            return;
        }
        if times[times.len() - 1] > horizon {
            times = &times[..times.partition_point(|&at| at <= horizon)];
        }
        let latencies = &mut self.core.scratch;
        latencies.resize(latencies.len().max(times.len()), Time::ZERO);
        let (span, mut stream) = ((now, horizon), member.stream.clone());
        let (count, busy) = match rules.service {
            Distribution::Exponential { mean } if mean < random::SHORT_MEAN => lindley(
                times,
                latencies,
                span,
                &mut stream,
                #[inline(always)]
                |stream| Time(random::whole(mean * random::exponential(stream))),
            ),
            _ => lindley(times, latencies, span, &mut stream, |stream| {
                random::draw(&rules.service, stream).min(PAST_ANY_RUN)
            }),
        };
        if count == 0 {
            return;
        }
        self.core.tally.spend(busy);
        let idle_since = times[count - 1] + latencies[count - 1];
        self.core.tally.latency_of(source).record_all(latencies[..count].iter().copied());
        self.core.tally.finishes.add(End::Processed, count as u64, count as u64);
        let (cursor, to) = (&mut self.core.cursors[slot], from + count as u64);
        cursor.finish(from..to);
        (cursor.fetched, cursor.delivered, cursor.begun, cursor.is_listed) = (to, to, to, false);
        let member = &mut *self.member;
        (member.stream, member.clock, member.thread) = (stream, idle_since, Thread::Idle);
        member.fetcher.forget_sole_partition();
        self.list(slot);
        self.mark_uncommitted(slot);
        if !matches!(self.core.rules.commit, Commit::Every(_)) {
            self.commit();
        }
    }
}

/// Works out each message's latency from `now` on, and returns how many come before the last one
/// that finds the server idle by `horizon`, and their service time. `stream` is left as it was
/// after just those.
#[inline(never)]
fn lindley(
    arrivals: &[Time],
    latencies: &mut [Time],
    (now, horizon): (Time, Time),
    stream: &mut Stream,
    draw: impl Fn(&mut Stream) -> Time,
) -> (usize, Time) {
    let (mut ahead, mut clock, mut settled, mut saved_at) = (stream.clone(), now, 0, 0);
    let (mut busy, mut settled_busy) = (0i64, 0);
    for (block, (arrivals, latencies)) in
        arrivals.chunks(BLOCK).zip(latencies.chunks_mut(BLOCK)).enumerate()
    {
        let (start, before) = (block * BLOCK, ahead.clone());
        for (index, (&arrival, latency)) in arrivals.iter().zip(latencies).enumerate() {
            settled = std::hint::select_unpredictable(arrival > clock, start + index, settled);
            settled_busy = std::hint::select_unpredictable(arrival > clock, busy, settled_busy);
            let service = draw(&mut ahead);
            busy += service.0;
            clock = Time(clock.max(arrival).0 + service.0);
            *latency = Time(clock.0.wrapping_sub(arrival.0));
        }
        if settled >= start {
            (*stream, saved_at) = (before, start);
        }
        if clock > horizon {
            break;
        }
    }
    for _ in saved_at..settled {
        draw(stream);
    }
    (settled, Time(settled_busy))
}
