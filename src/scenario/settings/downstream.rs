//! Databases and APIs, and the calls that groups make to them.

use crate::scenario::form::{Form, choice, of, table};
use crate::scenario::ids::TopicId;
use crate::scenario::values::{
    Amount, Distribution, Length, OrWord, PERIOD, Price, RATE, SHARE, TIME, Whole,
};
use crate::units::{Time, Unit};

const CALLS: Whole = Whole(1, 1_000_000);
const THRESHOLD: Amount = Amount(Unit::Share, 0.01, 1.0);

table! {
    pub struct Downstream {
        /// How many calls the downstream serves at once, or `unlimited`. Further calls wait in order.
        connections: u64 = OrWord(CALLS, "unlimited", u64::MAX).or("unlimited"),
        /// What each connection costs, such as `"0.01/h"`.
        price: Option<Price> = of::<Price>().optional().fixed(Price::FIXED),
        /// The time to serve one call.
        service: Distribution = of::<Distribution>().required(),
        /// The time that each message adds to a call with `per = "batch"`.
        service_per_row: Distribution = of::<Distribution>().or("0s"),
        /// The percentage of calls that fail.
        failures: f64 = SHARE.or("0%"),
        /// How much longer a call takes for each other call in progress. At `2%`, ten other calls make a call
        /// 20% longer.
        slowdown: f64 = Amount(Unit::Share, 0.0, 100.0).or("0%"),
        /// Takes the downstream down when it gets too many calls a second.
        collapse: Option<Collapse> = of::<Collapse>().optional(),
    }
}

table! {
    pub struct Collapse {
        /// The downstream collapses when the rate of calls stays above this for the time in `after`.
        above: f64 = RATE.required(),
        /// How long the rate of calls must stay over `above` before the downstream collapses.
        after: Time = TIME.or("0s"),
        /// How long a collapse lasts, or `forever`. Every call fails during a collapse.
        down_for: Time = OrWord(TIME, "forever", Time::NEVER).required(),
    }
}

table! {
    pub struct Call {
        /// Whether the group makes one call for each `message`, or one for each poll's `batch`.
        per: Per = of::<Per>().or("message"),
        /// The call fails after this long, the wait for a connection included.
        timeout: Option<Time> = Length(Time(1_000)).optional(),
        /// A circuit breaker for this call. Each pod has a breaker of its own.
        breaker: Option<Breaker> = of::<Breaker>().optional(),
        /// If true, a failed call does not fail the message, which goes on without the call's result.
        optional: bool = of::<bool>().or("false"),
        /// A topic that gets each message that went on without the call's result. Implies `optional`.
        defer_to: Option<TopicId> = of::<TopicId>().optional(),
        /// If false, the call is not made.
        enabled: bool = of::<bool>().or("true"),
    }
}

table! {
    pub struct Breaker {
        /// The breaker opens when this percentage of the calls in its sliding window failed.
        failure_rate_threshold: f64 = THRESHOLD.or("50%"),
        /// The breaker opens when this percentage of the calls in its sliding window were slow.
        slow_call_rate_threshold: f64 = THRESHOLD.or("100%"),
        /// A call that takes longer than this counts as slow.
        slow_call_duration_threshold: Time = TIME.or("60s"),
        /// How many of the latest calls the breaker judges.
        sliding_window_size: u64 = CALLS.or("100"),
        /// The breaker stays closed until it has seen this many calls, or a full sliding window if that is
        /// smaller.
        minimum_number_of_calls: u64 = CALLS.or("100"),
        /// How long an open breaker rejects calls.
        wait_duration_in_open_state: Time = PERIOD.or("60s"),
        /// How many trial calls a half-open breaker lets through. Their results close the breaker, or open it
        /// again.
        permitted_number_of_calls_in_half_open_state: u64 = CALLS.or("10"),
    }
}

choice! { pub enum Per { Message = "message", Batch = "batch", } }

impl Downstream {
    /// Whether every call succeeds, and no call affects another call.
    pub fn only_takes_time(&self) -> bool {
        self.connections == u64::MAX
            && self.slowdown == 0.0
            && self.failures == 0.0
            && self.collapse.is_none()
    }
}
