//! Random queueing, which a flow leaves out. A group may therefore flow only if its threads hardly ever queue
//! for a connection or a permit, or always do.

use super::cost::MessageCost;
use super::shift::poll_size;
use crate::engine::group::pod_spec::PodSpec;
use crate::engine::group::revisions::Revisions;
use crate::engine::group::work::limits::{self, CREDIT};
use crate::engine::random::{self, Stream};
use crate::engine::shared::Shared;
use crate::units::Time;

/// Random queueing is ignored while it takes less than this share of a thread's time.
const UNNOTICED: f64 = 0.005;
/// A server counts as always busy if demand exceeds its capacity by this many standard deviations.
const SATURATED: f64 = 1.5;

pub fn is_steady(revisions: &Revisions, shared: &Shared, now: Time) -> bool {
    let threads = revisions.threads() as f64;
    let by_chance = revisions
        .in_use()
        .filter(|spec| !spec.job_totals.is_constant() || spec.errors.has_faults());
    by_chance.filter(|spec| !spec.calls.is_empty() || spec.lowest_limit().is_some()).all(|spec| {
        let cost = MessageCost::of(spec, &shared.downstreams, now);
        let polls = 1.0 / poll_size(spec, 1);
        let each = cost.for_a_message(1.0) + polls * cost.for_a_poll(1.0);
        let at_a_downstream = cost.calls.iter().all(|call| {
            let connections = shared.downstreams[call.downstream].rules().connections as f64;
            threads <= connections
                || is_steady_at(
                    threads * call.seconds_for(1.0, polls) / each / connections,
                    threads,
                )
        });
        let at_a_limit = |limit: Option<f64>, credit: Time, threads: f64| {
            // A limit's unused credit lets a burst of threads through.
            limit.is_none_or(|limit| {
                limit * credit.seconds() >= 2.0 * threads.sqrt()
                    || is_steady_at(threads * cost.attempts / each / limit, threads)
            })
        };
        at_a_downstream
            && at_a_limit(spec.limit, CREDIT, threads)
            && at_a_limit(
                spec.limit_per_consumer,
                limits::credit(spec.is_bound_by_cpu),
                (spec.threads() as f64) * spec.concurrency as f64,
            )
    })
}

/// Whether `threads` threads hardly ever queue at a server, or always do. `load` is their demand divided by
/// the server's capacity. Below a load of 1, the wait is that of an M/D/1 queue, as a share of a thread's
/// time.
fn is_steady_at(load: f64, threads: f64) -> bool {
    if load < 1.0 {
        load * load / (2.0 * threads * (1.0 - load)) < UNNOTICED
    } else {
        (load - 1.0) * threads.sqrt() > SATURATED
    }
}

/// A draw of the small lag of a member that keeps up at this `load`, for its autoscaler to see. The mean is
/// that of an M/G/1 queue (Pollaczek and Khinchine).
pub fn chance_lag(spec: &PodSpec, load: f64, stream: &mut Stream) -> u64 {
    let load = if load > 0.0 { load.min(0.99) } else { 0.0 };
    let waiting = load * load * (1.0 + spec.job_totals.relative_variance()) / (2.0 * (1.0 - load));
    let lag = load * spec.threads() as f64 + waiting * random::exponential(stream);
    random::rounded(lag, stream)
}
