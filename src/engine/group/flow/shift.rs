//! One member's work in one window of a flow.

use std::ops::Range;

use super::cost::MessageCost;
use crate::engine::group::pod_spec::PodSpec;
use crate::engine::group::state::Context;
use crate::engine::group::tally::{Count, Use};
use crate::engine::ids::{DownstreamId, MemberId};
use crate::engine::random::{self, Stream};
use crate::scenario::settings::Client;
use crate::units::Time;

pub struct Shift {
    pub member: MemberId,
    /// The member's partitions, as indices in the window's list of them.
    pub partitions: Range<usize>,
    pub speed: f64,
    /// How many messages the member has time for, and how many of those the shared limits allow.
    pub capacity: f64,
    pub allowed: f64,
    /// How many messages the member would work on if it had the time.
    pub wanted: f64,
    /// What holds the member back, if it is allowed less than its capacity.
    pub ceiling: Option<Ceiling>,
    /// The mean number of records in a poll, while the member has a backlog.
    pub poll_size: f64,
}

#[derive(Clone, Copy)]
pub enum Ceiling {
    PodLimit,
    GroupLimit,
    Connections(DownstreamId),
}

/// The mean number of records that a poll returns, if `lagging` of the member's partitions have a backlog. A
/// Java poll returns only what is left of the last fetch, so 1,048 fetched records take three polls of up to
/// 500.
pub fn poll_size(spec: &PodSpec, lagging: usize) -> f64 {
    let most = spec.max_poll_records as f64;
    let bytes = (lagging.max(1) as f64 * spec.max_partition_fetch_bytes).min(spec.fetch_max_bytes);
    let fetched = (bytes / spec.message_size).floor().max(1.0);
    if spec.client == Client::Kafka { fetched / (fetched / most).ceil() } else { most }
}

impl Shift {
    /// The messages that the member works on in this window.
    pub fn progress(&self) -> f64 {
        self.wanted.min(self.allowed)
    }

    pub fn cap(&mut self, most: f64, ceiling: Ceiling) {
        if most < self.progress() {
            self.allowed = most;
            self.ceiling = Some(ceiling);
        }
    }

    /// Records the member's busy time, retries and calls, for a window that lasts `seconds`.
    pub fn account(
        &self,
        cost: &MessageCost,
        seconds: f64,
        stream: &mut Stream,
        cx: &mut Context<'_>,
    ) {
        let messages = self.progress();
        if messages <= 0.0 {
            return;
        }
        // A member that keeps up polls as often as it has time to, but at most once for each record.
        let spare = seconds - messages * cost.for_a_message(self.speed);
        let polls =
            (spare / cost.for_a_poll(self.speed)).min(messages).max(messages / self.poll_size);
        let tally = &mut cx.group.tally;
        tally.spend(Time::from_seconds(messages * cost.service / self.speed));
        for (what, spent) in [
            (Use::Backoff, messages * cost.backoff),
            (Use::Commits, messages * cost.commit + polls * cost.poll.commit),
            (Use::Polls, polls * cost.poll.poll),
            (Use::Batches, polls * cost.poll.batch / self.speed),
        ] {
            tally.spend_on(what, Time::from_seconds(spent));
        }
        tally.add(Count::Retries, random::rounded(messages * (cost.attempts - 1.0), stream));
        for call in &cost.calls {
            let time = Time::from_seconds(call.seconds_for(messages, polls));
            let made = call.made_for(messages, polls);
            let [made, failed] =
                [made, made * call.failing].map(|count| random::rounded(count, stream));
            tally.spend_in_calls(call.downstream, time);
            cx.shared.downstreams[call.downstream].count_flow(made, failed, time);
        }
        let held = Time::from_seconds(
            cx.spec.threads() as f64 * seconds * (1.0 - messages / self.capacity),
        );
        match self.ceiling {
            Some(Ceiling::PodLimit) => cx.group.limits.count_waits(Time::ZERO, held),
            Some(Ceiling::GroupLimit) => cx.group.limits.count_waits(held, Time::ZERO),
            Some(Ceiling::Connections(downstream)) => {
                tally.spend_in_calls(downstream, held);
                cx.shared.downstreams[downstream].count_wait(cx.spec.group_id, held);
            }
            None => {}
        }
    }
}
