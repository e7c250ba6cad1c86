//! Traffic under `grain`: a count for each stretch of time, in place of single arrivals.

use crate::engine::random::{self, Stream};
use crate::scenario::settings::{self, Arrivals};
use crate::scenario::values::Curve;
use crate::units::Time;

#[derive(Clone)]
pub struct Flow {
    counted_to: Time,
    /// The fraction of a message that even traffic is owed.
    carry: f64,
    stream: Stream,
}

impl Flow {
    pub fn new(now: Time, stream: Stream) -> Flow {
        Flow { counted_to: now, carry: 0.5, stream }
    }

    /// The messages offered since the last call, while `blocked` users could not send.
    pub fn count(&mut self, rules: &settings::Producer, blocked: u64, now: Time) -> u64 {
        let from = std::mem::replace(&mut self.counted_to, now);
        let expected = match (&rules.rate, &rules.users, &rules.request_time) {
            (Some(rate), ..) => area(&rate.0, from, now) * rules.scale,
            (_, Some(users), Some(time)) => {
                let busy = area(&users.0, from, now) * rules.scale
                    - blocked as f64 * (now - from).seconds();
                busy.max(0.0) / time.mean_seconds()
            }
            _ => 0.0,
        };
        if rules.rate.is_some() && rules.arrivals == Arrivals::Poisson {
            return random::poisson(expected, &mut self.stream);
        }
        let owed = self.carry + expected;
        self.carry = owed - owed as u64 as f64;
        owed as u64
    }
}

fn area(curve: &Curve, mut from: Time, to: Time) -> f64 {
    let mut total = 0.0;
    while from < to {
        let (end, level) = curve.slice(from);
        total += level * (end.min(to) - from).seconds();
        from = end;
    }
    total
}
