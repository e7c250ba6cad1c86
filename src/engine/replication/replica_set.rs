//! The replicas of one partition: which leads, which are in sync, and what clients can do meanwhile.

use super::node::Down;
use crate::scenario::settings::Failure;
use crate::units::Time;

#[derive(Clone)]
pub struct ReplicaSet {
    /// The brokers that hold a replica, with the preferred leader first.
    replicas: Vec<usize>,
    in_sync: Vec<usize>,
    /// The replicas that may lead when the ISR is empty: the last leader, and Kafka's eligible leader
    /// replicas.
    eligible: Vec<usize>,
    leader: Option<usize>,
    /// The moment from which clients know the leader.
    found_at: Time,
    /// The value of `min.insync.replicas`.
    pub minimum: usize,
}

/// What clients can do with a partition.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Access {
    /// Why the high watermark stands still, if it does.
    pub trouble: Option<Trouble>,
    /// Whether the partition's leader is up.
    pub has_leader: bool,
    /// Whether clients can reach that leader too, and so can read up to the high watermark.
    pub can_fetch: bool,
    /// Whether the cluster's metadata shows that the partition has no leader.
    pub is_known_offline: bool,
    /// When a [`Trouble::Failover`] is over.
    pub ends_at: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trouble {
    /// A replica that is in sync has failed, and the controller or the clients have yet to notice.
    Failover,
    /// Fewer replicas than `min_insync_replicas` are left.
    BelowMinimum,
    /// No replica that is in sync is left.
    Offline,
}

impl ReplicaSet {
    /// Partition 4 on three brokers has its replicas on the brokers 1, 2 and 0.
    pub fn new(partition: usize, replicas: usize, brokers: usize) -> ReplicaSet {
        let replicas: Vec<_> = (0..replicas).map(|nth| (partition + nth) % brokers).collect();
        ReplicaSet {
            in_sync: replicas.clone(),
            eligible: Vec::new(),
            leader: replicas.first().copied(),
            found_at: Time::ZERO,
            minimum: 1,
            replicas,
        }
    }

    /// The controller takes the broker out of the ISR, and elects another leader if it led.
    pub fn fence(&mut self, broker: usize, down: &Down) {
        if !self.in_sync.contains(&broker) {
            return;
        }
        self.in_sync.retain(|&other| other != broker);
        let has_all_writes = self.in_sync.len() < self.minimum && down.how != Failure::Kill;
        if has_all_writes || self.in_sync.is_empty() {
            self.eligible.push(broker);
        }
        if self.leader == Some(broker) {
            self.leader =
                self.replicas.iter().copied().find(|replica| self.in_sync.contains(replica));
            self.found_at = self.found_at.max(down.noticed_at);
        }
    }

    /// Elects an eligible replica that is back, if there is no leader. Replicas that are back then join the
    /// ISR, if the leader is up.
    pub fn recover(&mut self, brokers: &[Option<Down>]) {
        let is_up = |broker: &usize| brokers[*broker].is_none();
        if self.leader.is_none() {
            self.leader = self.eligible.iter().copied().find(is_up);
        }
        if self.leader.as_ref().is_some_and(is_up) {
            let is_in_sync = |replica: &usize| is_up(replica) || self.in_sync.contains(replica);
            self.in_sync = self.replicas.iter().copied().filter(is_in_sync).collect();
        }
        if self.in_sync.len() >= self.minimum {
            self.eligible.clear();
        }
    }

    /// The controller gives leadership back to the preferred replica, if that replica is in sync.
    pub fn prefer_the_first(&mut self, brokers: &[Option<Down>]) {
        let first = self.replicas[0];
        if self.in_sync.contains(&first)
            && brokers[first].is_none()
            && self.leader.is_some_and(|leader| brokers[leader].is_none())
        {
            self.leader = Some(first);
        }
    }

    pub fn access(&self, brokers: &[Option<Down>], now: Time) -> Access {
        let failed = || self.in_sync.iter().filter_map(|&broker| brokers[broker]);
        let left = self.in_sync.len() - failed().filter(|down| !down.stays_in_sync()).count();
        let has_leader = self.leader.is_some_and(|leader| brokers[leader].is_none());
        let can_fetch = has_leader && self.found_at <= now;
        let trouble = match left {
            0 => Some(Trouble::Offline),
            _ if left < self.minimum => Some(Trouble::BelowMinimum),
            _ => (!can_fetch || failed().next().is_some()).then_some(Trouble::Failover),
        };
        let noticed_at = self
            .leader
            .and_then(|leader| brokers[leader])
            .map_or(self.found_at, |down| down.noticed_at);
        Access {
            trouble,
            has_leader,
            can_fetch,
            is_known_offline: self.leader.is_none(),
            ends_at: failed()
                .map(|down| down.fenced_at.min(down.back_at))
                .fold(noticed_at, Time::max),
        }
    }

    pub fn replicas(&self) -> &[usize] {
        &self.replicas
    }

    /// The next moment after `now` at which clients find a new leader.
    pub fn due(&self, now: Time) -> Time {
        if self.found_at > now { self.found_at } else { Time::NEVER }
    }
}
