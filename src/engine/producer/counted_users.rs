//! Closed-loop traffic under a numeric `grain` or a flow. Messages are counted for each stretch of time, and
//! single users are not simulated.

use crate::scenario::settings;
use crate::units::Time;

#[derive(Clone)]
pub struct CountedUsers {
    counted_to: Time,
    /// The fraction of a message that is carried over to the next count.
    carry: f64,
}

impl CountedUsers {
    pub fn new(now: Time) -> CountedUsers {
        CountedUsers { counted_to: now, carry: 0.5 }
    }

    /// The number of messages offered since the last call, given that `blocked` users could not send
    /// meanwhile.
    pub fn count(&mut self, rules: &settings::Producer, blocked: u64, now: Time) -> u64 {
        let from = std::mem::replace(&mut self.counted_to, now);
        let (Some(users), Some(request_time)) = (&rules.users, &rules.request_time) else {
            return 0;
        };
        let present = users.0.area_between(from, now) * rules.scale;
        let busy = (present - blocked as f64 * (now - from).seconds()).max(0.0);
        let owed = self.carry + busy / request_time.mean_seconds();
        self.carry = owed - owed as u64 as f64;
        owed as u64
    }
}
