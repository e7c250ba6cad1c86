//! One thread that serves records in order of arrival, up to the last time that it falls idle.
//!
//! With one partition and a `poll_time` of 0, the way that polls divide the records changes no finish time,
//! and everything is committed whenever the thread is idle. So up to an idle moment, Lindley's recursion
//! gives every finish time: finish = max(previous finish, arrival) + service.

use std::hint::select_unpredictable;

use crate::engine::group::work::draws::ServiceTimes;
use crate::scenario::values::Distribution;
use crate::units::Time;

/// How many records are worked out at a time, which bounds the service times that are held.
const BLOCK: usize = 32;
/// With more records waiting, a thread is unlikely to fall idle, so the work would be wasted.
const MOST_WAITING: usize = 64;
/// For fewer records than this, the poll loop is just as quick.
const FEWEST: usize = 4;
/// Longer than the longest run, yet short enough that a block of such times cannot overflow.
const PAST_ANY_RUN: i64 = i64::MAX / (BLOCK as i64 + 4);

/// A thread that is free at `now`, and may look as far ahead as `horizon`.
pub struct Thread<'a> {
    pub now: Time,
    pub horizon: Time,
    pub times: &'a mut ServiceTimes,
}

impl Thread<'_> {
    /// Serves the `arrivals` before the last one that finds the thread idle, which may be none. Leaves their
    /// finish times in `finishes`, and returns their total service time.
    #[inline(never)]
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
        let mut clock = self.now;
        let mut busy = 0;
        let mut kept_busy = 0;
        let mut kept = 0;
        let blocks = arrivals.chunks(BLOCK).zip(finishes.chunks_mut(BLOCK));
        for (block, (arrivals, finishes)) in blocks.enumerate() {
            let start = block * BLOCK;
            let used = kept;
            let lengths = &self.times.ahead(start + arrivals.len() - used, service)[start - used..];
            let records = arrivals.iter().zip(lengths).zip(finishes);
            for (index, ((&arrival, length), finish)) in records.enumerate() {
                kept = select_unpredictable(arrival > clock, start + index, kept);
                kept_busy = select_unpredictable(arrival > clock, busy, kept_busy);
                let length = length.0.min(PAST_ANY_RUN);
                busy += length;
                clock = Time(clock.max(arrival).0 + length);
                *finish = clock;
            }
            self.times.use_up(kept - used);
            if clock > self.horizon {
                break;
            }
        }
        finishes.truncate(kept);
        Time(kept_busy)
    }
}
