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
        /// How many calls it serves at once, or `unlimited`. Further callers wait in order.
        connections: u64 = OrWord(CALLS, "unlimited", u64::MAX).or("unlimited"),
        /// What each connection costs: `"0.01/h"`.
        price: Option<Price> = of::<Price>().optional().fixed(Price::FIXED),
        /// The time to serve one call.
        service: Distribution = of::<Distribution>().required(),
        /// Added to a batch call for each of its messages.
        service_per_row: Distribution = of::<Distribution>().or("0s"),
        /// The share of calls that fail.
        failures: f64 = SHARE.or("0%"),
        /// How much each other call in progress lengthens a call.
        slowdown: f64 = Amount(Unit::Share, 0.0, 100.0).or("0%"),
        /// When load takes it down.
        collapse: Option<Collapse> = of::<Collapse>().optional(),
    }
}

table! {
    pub struct Collapse {
        /// The rate of calls that it cannot bear for long.
        above: f64 = RATE.required(),
        /// How long it bears that rate.
        after: Time = TIME.or("0s"),
        /// How long every call then fails, or `forever`.
        down_for: Time = OrWord(TIME, "forever", Time::NEVER).required(),
    }
}

table! {
    pub struct Call {
        /// One call for each `message`, or for each poll's `batch`.
        per: Per = of::<Per>().or("message"),
        /// The call fails after this long, the wait for a connection included.
        timeout: Option<Time> = Length(Time(1_000)).optional(),
        /// A circuit breaker in each pod.
        breaker: Option<Breaker> = of::<Breaker>().optional(),
        /// True: after a failed call the message goes on without the result.
        optional: bool = of::<bool>().or("false"),
        /// A topic that gets the messages that went on without the result. Implies `optional`.
        defer_to: Option<TopicId> = of::<TopicId>().optional(),
        /// False leaves the call out.
        enabled: bool = of::<bool>().or("true"),
    }
}

table! {
    pub struct Breaker {
        /// It opens when this share of the window's calls failed.
        failure_rate_threshold: f64 = THRESHOLD.or("50%"),
        /// It opens when this share of the window's calls were slow.
        slow_call_rate_threshold: f64 = THRESHOLD.or("100%"),
        /// A call that takes longer than this is slow.
        slow_call_duration_threshold: Time = TIME.or("60s"),
        /// How many of the latest calls are judged.
        sliding_window_size: u64 = CALLS.or("100"),
        /// No verdict is given on fewer calls than this, or than the window holds.
        minimum_number_of_calls: u64 = CALLS.or("100"),
        /// How long it rejects calls once open.
        wait_duration_in_open_state: Time = PERIOD.or("60s"),
        /// The trial calls that then close it, or open it again.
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
