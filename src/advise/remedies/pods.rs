//! Scaling a group that has no autoscaler.

use super::{Remedy, counts};
use crate::advise::commands::kubectl;
use crate::advise::proposal::{Effort, Proposal};
use crate::advise::situation::Situation;
use crate::scenario::settings::Client;
use crate::units::show;

/// Kafka's default for `group.share.max.size`.
const MOST_SHARE_MEMBERS: u64 = 200;
/// The largest factor by which a share group is scaled up. Partitions do not limit its size, and idle members
/// are slow to simulate.
const MOST_GROWTH: u64 = 10;

/// Everyone tries this first, so it is run even where it cannot help, to be able to say so.
pub fn more(group: &Situation<'_>) -> Option<Remedy> {
    if group.rules.autoscale.is_some() {
        return None;
    }
    let pods = group.rules.consumers.min(group.scenario.settings.group[group.index].consumers);
    let most = match group.rules.client {
        Client::Share => {
            (MOST_GROWTH * pods.max(1)).min(MOST_SHARE_MEMBERS / group.rules.concurrency)
        }
        _ => group.useful_pods(),
    };
    let sizes = if pods < most { counts(pods + 1, most) } else { counts(2 * pods, 2 * pods) };
    let sizes: Vec<_> = sizes.collect();
    let remedy = Remedy::growing("more-pods", group, sizes.iter().map(|&pods| scale(group, pods)))?;
    let back = |pods: u64| {
        let mut back = scale(group, pods);
        back.title = format!("scale {} back to {}", group.name, show::counted(pods as f64, "pod"));
        back
    };
    Some(Remedy {
        is_obvious: true,
        ..remedy.taken_back_by(group, [pods].into_iter().chain(sizes).map(back))
    })
}

/// For a group that takes a downstream down, or leaves too little of it to another group.
pub fn fewer(group: &Situation<'_>) -> Option<Remedy> {
    if group.rules.autoscale.is_some()
        || group.collapsed_downstream().or(group.shared_downstream()).is_none()
    {
        return None;
    }
    let pods = group.rules.consumers;
    let mut sizes = [3 * pods / 4, pods / 2, pods / 3, pods / 4, pods / 6, pods / 10].to_vec();
    sizes.retain(|&pods| pods > 0);
    sizes.dedup();
    Remedy::alternatives("fewer-pods", group, sizes.into_iter().map(|pods| scale(group, pods)))
}

fn scale(group: &Situation<'_>, pods: u64) -> Proposal {
    let title = format!("scale {} to {}", group.name, show::counted(pods as f64, "pod"));
    Proposal::new(Effort::Command, title)
        .set(group.key(&["consumers"]), pods)
        .line(kubectl::scale(group.rules, pods))
        .undone_by([kubectl::scale(group.rules, group.rules.consumers)])
}
