//! What becomes of a message whose attempt has failed.

use crate::engine::ids::TopicId;
use crate::scenario::settings::{Errors, Retry};
use crate::units::Time;

/// From this attempt on, a failure holds its thread for at least [`LEAST_COST`], about a round trip to the
/// broker. Without that, retries that take no time would stop the clock.
const FREE_ATTEMPTS: u64 = 20;
const LEAST_COST: Time = Time::millis(1);

#[derive(Debug, PartialEq)]
pub enum Verdict {
    RetryAfter(Time),
    RequeueFor(Time),
    DeadLetter(TopicId),
    Skip,
}

/// `attempt` counts from 0. Under `retry = "crash"` the process is dead before anything asks for a verdict.
pub fn verdict(rules: &Errors, attempt: u64) -> Verdict {
    if attempt >= rules.retries {
        return rules.dead_letter.map_or(Verdict::Skip, Verdict::DeadLetter);
    }
    let backoff = rules.backoff_after(attempt);
    match rules.retry {
        Retry::InPlace | Retry::Crash => Verdict::RetryAfter(backoff),
        Retry::Requeue => Verdict::RequeueFor(backoff),
    }
}

pub fn least_cost(attempt: u64) -> Time {
    if attempt >= FREE_ATTEMPTS { LEAST_COST } else { Time::ZERO }
}
