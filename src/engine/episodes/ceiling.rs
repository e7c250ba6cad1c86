//! The most messages a second that a group can do, however many threads it has.

use super::traffic::Traffic;
use crate::engine::group::Group;
use crate::engine::ids::DownstreamId;
use crate::engine::pipeline::Pipeline;
use crate::scenario::settings::{Per, Settings};

/// The lowest of the group's limits, its quota, and the rate that its share of each downstream's connections
/// allows. None if the group has no such bound.
pub fn of(group: &Group, traffic: &Traffic, pipeline: &Pipeline) -> Option<f64> {
    let (rules, settings) = (group.spec(), &*pipeline.settings);
    let pods = group.fleet().running().max(1) as f64;
    let of_pods = rules.limit_per_consumer.map(|limit| limit * pods);
    let at_a_downstream = |&(index, _): &(DownstreamId, _)| {
        Some(connections_for(group, index, traffic, pipeline)? / call_time(group, index, settings)?)
    };
    let limits = [rules.limit, of_pods, settings.quota_in_messages(rules)].into_iter().flatten();
    limits.chain(rules.calls.iter().filter_map(at_a_downstream)).reduce(f64::min)
}

/// The least mean time for which a message holds a connection, in seconds. None if a timeout or a breaker can
/// cut the call short.
fn call_time(group: &Group, index: DownstreamId, settings: &Settings) -> Option<f64> {
    let (_, call) = group.spec().calls.iter().find(|call| call.0 == index)?;
    let downstream = &settings.downstream[index];
    let service = downstream.service.mean_seconds();
    let seconds = match call.per {
        Per::Message => service,
        Per::Batch => {
            service / group.spec().max_poll_records as f64
                + downstream.service_per_row.mean_seconds()
        }
    };
    (call.timeout.is_none() && call.breaker.is_none() && seconds > 0.0).then_some(seconds)
}

/// How many connections the group gets if all its threads ask. Callers wait in one queue, so groups share the
/// connections in proportion to their threads. A group leaves to the others any part that it does not need.
fn connections_for(
    group: &Group,
    index: DownstreamId,
    traffic: &Traffic,
    pipeline: &Pipeline,
) -> Option<f64> {
    let settings = &*pipeline.settings;
    let connections = Some(settings.downstream[index].connections).filter(|&all| all < u64::MAX)?;
    let threads = |group: &Group| (group.roster().live() * group.spec().threads()) as f64;
    let need = |other: &Group| {
        let rules = other.spec();
        let is_a_rival = rules.group_id != group.spec().group_id && rules.shared_work.is_none();
        let is_at_work = other.reads_new_messages() && !rules.paused && threads(other) > 0.0;
        let offered: f64 = rules.topic.iter().map(|&topic| traffic.of_topic(topic)).sum();
        let needed =
            offered.min(rules.limit.unwrap_or(f64::MAX)) * call_time(other, index, settings)?;
        (is_a_rival && is_at_work).then(|| (needed.min(threads(other)), threads(other)))
    };
    let mut rivals: Vec<_> = pipeline.groups.iter().filter_map(need).collect();
    rivals.sort_by(|a, b| (a.0 / a.1).total_cmp(&(b.0 / b.1)));
    let mut left = connections as f64;
    let mut asking = threads(group).max(1.0) + rivals.iter().map(|rival| rival.1).sum::<f64>();
    for (needed, threads) in rivals {
        left -= needed.min(left * threads / asking);
        asking -= threads;
    }
    Some(left)
}
