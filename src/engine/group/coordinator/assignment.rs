//! Which partitions each member of a group is to own, given its pod's subscription and what it owns at the
//! start.

use crate::engine::group::ledger::Ledger;
use crate::engine::group::rules::Rules;
use crate::engine::ids::{PartitionId, Rank};
use crate::scenario::assignor;
use crate::scenario::settings::{Assignor, Client};

#[derive(Clone)]
pub struct Assignment {
    /// None in a share group.
    pub assignor: Option<Assignor>,
    /// The partitions that the group knows of, by topic.
    topics: Vec<Vec<PartitionId>>,
    /// Whether each named pod subscribes to each topic, indexed by pod and then by topic.
    subscriptions: Vec<Vec<bool>>,
}

impl Assignment {
    pub fn new(rules: &Rules) -> Assignment {
        let topics = || rules.topics_by_name.iter();
        let subscriptions =
            rules.pod.iter().map(|pod| topics().map(|&topic| pod.reads(topic)).collect());
        Assignment {
            assignor: (rules.client != Client::Share).then_some(rules.assignor),
            topics: Vec::new(),
            subscriptions: subscriptions.collect(),
        }
    }

    /// Returns whether the known partitions have changed.
    pub fn set_topics(&mut self, topics: Vec<Vec<PartitionId>>) -> bool {
        std::mem::replace(&mut self.topics, topics) != self.topics
    }

    pub fn partitions(&self) -> usize {
        self.topics.iter().map(Vec::len).sum()
    }

    /// The partitions that each of the `members` is to own, given its `previous` target. `members` must be
    /// sorted.
    pub fn next(&self, members: &[Rank], previous: &[Vec<PartitionId>]) -> Vec<Vec<PartitionId>> {
        self.deal(&self.topics, members, previous)
    }

    /// The targets at the start of the run. A pod that lists its `partitions` gets those, and the other pods
    /// share the rest.
    pub fn first(&self, members: &[Rank], rules: &Rules, ledger: &Ledger) -> Vec<Vec<PartitionId>> {
        let listed =
            |rank: &Rank| rules.pod.get(rank.ordinal).map_or(&[][..], |pod| &pod.partitions);
        let mut targets = vec![Vec::new(); members.len()];
        for (target, rank) in targets.iter_mut().zip(members) {
            let own = listed(rank).iter().skip(rank.thread).step_by(rules.concurrency as usize);
            target.extend(own.map(|name| ledger.partitions_of(rules.topic_of(*name))[name.number]));
        }
        // The second pass deals out the partitions that only the pods with a list subscribe to.
        let all = || 0..members.len();
        let others = all().filter(|&member| listed(&members[member]).is_empty()).collect();
        for chosen in [others, all().collect::<Vec<_>>()] {
            let mut taken = targets.concat();
            taken.sort_unstable();
            let mut rest = self.topics.clone();
            rest.iter_mut().for_each(|partitions| {
                partitions.retain(|partition| taken.binary_search(partition).is_err())
            });
            let ranks: Vec<_> = chosen.iter().map(|&member| members[member]).collect();
            let dealt = self.deal(&rest, &ranks, &vec![Vec::new(); ranks.len()]);
            for (member, partitions) in chosen.into_iter().zip(dealt) {
                targets[member].extend(partitions);
            }
        }
        give_stalled_partitions(&mut targets, members, rules, ledger);
        targets
    }

    fn deal(
        &self,
        topics: &[Vec<PartitionId>],
        members: &[Rank],
        previous: &[Vec<PartitionId>],
    ) -> Vec<Vec<PartitionId>> {
        let subscribes = |member: usize, topic: usize| {
            self.subscriptions.get(members[member].ordinal).is_none_or(|topics| topics[topic])
        };
        match self.assignor {
            None => assignor::share(topics, members.len(), &subscribes),
            Some(assignor) => assignor::assign(assignor, topics, previous, &subscribes),
        }
    }
}

/// Makes each pod the owner of the partitions in its `stalled`. If the assignor gave such a partition to
/// another pod, that pod gets a partition of the same topic in exchange, where there is one to spare.
fn give_stalled_partitions(
    targets: &mut [Vec<PartitionId>],
    members: &[Rank],
    rules: &Rules,
    ledger: &Ledger,
) {
    for (member, rank) in members.iter().enumerate().filter(|(_, rank)| rank.thread == 0) {
        let Some(pod) = rules.pod.get(rank.ordinal) else { continue };
        let stalled: Vec<_> = pod
            .stalled
            .iter()
            .map(|&name| ledger.partitions_of(rules.topic_of(name))[name.number])
            .collect();
        for &partition in &stalled {
            let holder = targets.iter().position(|target| target.contains(&partition));
            let Some(holder) = holder.filter(|&holder| members[holder].pod != rank.pod) else {
                continue;
            };
            let topic_of = |partition: PartitionId| ledger.cursor(partition).at().topic;
            let is_spare =
                |own: &PartitionId| !stalled.contains(own) && topic_of(*own) == topic_of(partition);
            let spare = targets[member]
                .iter()
                .rposition(is_spare)
                .map(|place| targets[member].remove(place));
            targets[holder].retain(|&other| other != partition);
            targets[holder].extend(spare);
            targets[member].push(partition);
        }
    }
}
