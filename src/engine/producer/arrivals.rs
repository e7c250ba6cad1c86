//! Open-loop traffic. Arrivals are drawn at a rate of 1 and then stretched in time by the rate curve, so the
//! same draws serve every shape of curve and every `step`.

use crate::engine::random::{self, Stream};
use crate::scenario::values::Curve;
use crate::units::Time;

/// 26 days. Within a slice of this length, a float holds any time in nanoseconds exactly.
const LONGEST_SLICE: Time = Time(1 << 51);

#[derive(Clone)]
pub struct Arrivals {
    curve: Curve,
    scale: f64,
    is_even: bool,
    /// The end of the run. No arrival is looked for past it.
    horizon: Time,
    pace: Pace,
}

/// The next arrival, within a slice of constant rate.
#[derive(Clone)]
struct Pace {
    next: Time,
    stream: Stream,
    slice_start: Time,
    /// The mean nanoseconds between messages in this slice.
    gap: f64,
    /// The expected number of messages in the whole slice. `work` is the expected number from the slice's
    /// start to the next arrival.
    slice_work: f64,
    work: f64,
    slice_end: Time,
}

impl Arrivals {
    pub fn new(
        curve: &Curve,
        scale: f64,
        is_even: bool,
        now: Time,
        horizon: Time,
        mut stream: Stream,
    ) -> Arrivals {
        // Even arrivals start half a gap in, so their count is the area under the curve, rounded.
        let work = if is_even { 0.5 } else { random::exponential(&mut stream) };
        let pace = Pace {
            next: now,
            stream,
            slice_start: now,
            gap: 0.0,
            slice_work: 0.0,
            work,
            slice_end: now,
        };
        let mut arrivals = Arrivals { curve: curve.clone(), scale, is_even, horizon, pace };
        arrivals.pace = arrivals.in_later_slice(arrivals.pace.clone());
        arrivals
    }

    /// Follows another curve from `now` on.
    pub fn change(&mut self, curve: &Curve, scale: f64, is_even: bool, now: Time) {
        if (curve, scale, is_even) != (&self.curve, self.scale, self.is_even) {
            *self =
                Arrivals::new(curve, scale, is_even, now, self.horizon, self.pace.stream.clone());
        }
    }

    pub fn next(&self) -> Time {
        self.pace.next
    }

    /// Fills `times` with the next arrivals up to `horizon`, and returns how many there were.
    pub fn take(&mut self, times: &mut [Time], horizon: Time) -> usize {
        let mut count = 0;
        while count < times.len() && self.pace.next <= horizon {
            // Local copies, so that the loop runs in registers.
            let Pace { mut next, mut stream, mut work, slice_start, slice_work, gap, .. } =
                self.pace.clone();
            let is_even = self.is_even;
            for time in &mut times[count..] {
                *time = next;
                count += 1;
                work += if is_even { 1.0 } else { random::exponential(&mut stream) };
                next = Time(slice_start.0.wrapping_add(random::whole(work * gap)));
                if work >= slice_work || next > horizon {
                    break;
                }
            }
            self.pace.next = next;
            self.pace.stream = stream;
            self.pace.work = work;
            if work >= slice_work {
                self.pace = self.in_later_slice(self.pace.clone());
            }
        }
        count
    }

    /// Counts the arrivals up to `horizon`, without drawing a time for each.
    pub fn count(&mut self, horizon: Time) -> u64 {
        let mut count = 0;
        while self.pace.next <= horizon {
            let pace = &mut self.pace;
            let work_by_horizon = (horizon - pace.slice_start).0 as f64 / pace.gap;
            let until = work_by_horizon.min(pace.slice_work).max(pace.work);
            if self.is_even {
                let more = (until - pace.work) as u64;
                count += 1 + more;
                pace.work += (1 + more) as f64;
            } else {
                count += 1 + random::poisson(until - pace.work, &mut pace.stream);
                pace.work = until + random::exponential(&mut pace.stream);
            }
            self.pace = self.in_later_slice(self.pace.clone());
        }
        count
    }

    #[cold]
    fn in_later_slice(&self, mut pace: Pace) -> Pace {
        while pace.work >= pace.slice_work {
            pace.work -= pace.slice_work;
            pace.slice_start = pace.slice_end;
            if pace.slice_start > self.horizon {
                return Pace { next: Time::NEVER, slice_work: 0.0, ..pace };
            }
            let (end, level) = self.curve.slice(pace.slice_start);
            pace.slice_end =
                end.min(self.horizon + Time::TICK).min(pace.slice_start + LONGEST_SLICE);
            let rate = level * self.scale / 1e9;
            pace.gap = 1.0 / rate;
            pace.slice_work = rate * (pace.slice_end - pace.slice_start).0 as f64;
        }
        Pace { next: pace.slice_start + Time(random::whole(pace.work * pace.gap)), ..pace }
    }
}
