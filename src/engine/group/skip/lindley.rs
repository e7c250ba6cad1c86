//! One thread that serves records in order of arrival, up to the last time that it falls idle.
//!
//! With one partition and free polls, how polls divide the records changes no finish time, and all
//! is committed whenever the thread is idle. So up to then, Lindley's recursion is the whole answer.

use std::hint::select_unpredictable;

use crate::engine::random::{self, Stream};
use crate::scenario::values::Distribution;
use crate::units::Time;

/// How many records are worked out between copies of the random stream. Up to so many draws are made
/// twice, so there are fewer where a draw costs more than an exponential one.
const LONG_BLOCK: usize = 32;
const SHORT_BLOCK: usize = 4;
/// With more records waiting, a thread is unlikely to fall idle, so the work would be wasted.
const MOST_WAITING: usize = 64;
/// Fewer records are as quick to poll for.
const FEWEST: usize = 4;
/// Longer than the longest run, yet short enough that a block of such times cannot overflow.
const PAST_ANY_RUN: Time = Time(i64::MAX / (LONG_BLOCK as i64 + 4));

/// A thread that is free at `now`, and may look as far ahead as `horizon`.
pub struct Thread<'a> {
    pub now: Time,
    pub horizon: Time,
    pub stream: &'a mut Stream,
}

impl Thread<'_> {
    /// Leaves the times at which the first of the `arrivals` are finished in `finishes`, which may
    /// be none of them. Returns the time that serving them took.
    #[inline]
    pub fn serve(
        self,
        service: &Distribution,
        mut arrivals: &[Time],
        finishes: &mut Vec<Time>,
    ) -> Time {
        if arrivals.last().is_some_and(|&last| last > self.horizon) {
            arrivals = &arrivals[..arrivals.partition_point(|&at| at <= self.horizon)];
        }
        if arrivals.len() < FEWEST
            || arrivals.get(MOST_WAITING - 1).is_some_and(|&at| at < self.now)
        {
            finishes.clear();
            return Time::ZERO;
        }
        finishes.resize(arrivals.len(), Time::ZERO);
        match *service {
            Distribution::Exponential { mean } if mean < random::SHORT_MEAN => self
                .recurse::<LONG_BLOCK>(
                    arrivals,
                    finishes,
                    #[inline(always)]
                    |stream| Time(random::whole(mean * random::exponential(stream))),
                ),
            _ => self.recurse::<SHORT_BLOCK>(arrivals, finishes, |stream| {
                random::draw(service, stream).min(PAST_ANY_RUN)
            }),
        }
    }

    /// Keeps the records before the last one that finds the thread idle, and leaves the stream as it
    /// was after just those.
    #[inline(never)]
    fn recurse<const BLOCK: usize>(
        self,
        arrivals: &[Time],
        finishes: &mut Vec<Time>,
        draw: impl Fn(&mut Stream) -> Time,
    ) -> Time {
        let mut ahead = self.stream.clone();
        let mut clock = self.now;
        let (mut busy, mut kept_busy) = (0, 0);
        let (mut kept, mut stream_at) = (0, 0);
        let blocks = arrivals.chunks(BLOCK).zip(finishes.chunks_mut(BLOCK));
        for (block, (arrivals, finishes)) in blocks.enumerate() {
            let start = block * BLOCK;
            let before = ahead.clone();
            for (index, (&arrival, finish)) in arrivals.iter().zip(finishes).enumerate() {
                kept = select_unpredictable(arrival > clock, start + index, kept);
                kept_busy = select_unpredictable(arrival > clock, busy, kept_busy);
                let service = draw(&mut ahead).0;
                busy += service;
                clock = Time(clock.max(arrival).0 + service);
                *finish = clock;
            }
            if kept >= start {
                *self.stream = before;
                stream_at = start;
            }
            if clock > self.horizon {
                break;
            }
        }
        for _ in stream_at..kept {
            draw(self.stream);
        }
        finishes.truncate(kept);
        Time(kept_busy)
    }
}
