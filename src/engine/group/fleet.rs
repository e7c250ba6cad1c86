//! A group's pods, as a state machine: scaling, start-up, rolling deploys and restarts. The fleet is told the
//! time, and answers with the pods to launch and to stop.

use typed_index_collections::TiVec;

use super::rollout::RollingUpdate;
use crate::engine::ids::{MemberId, PodId};
use crate::units::Time;

/// Kubernetes restarts a dead container at once the first time. After that it waits 10 s, doubling to 5
/// minutes. The back-off is reset once the container has run for 10 minutes.
const FIRST_BACKOFF: Time = Time::secs(10);
const LONGEST_BACKOFF: Time = Time::secs(300);
const LONG_LIFE: Time = Time::secs(600);

#[derive(Clone, Default)]
pub struct Fleet {
    pods: TiVec<PodId, Pod>,
    /// The newest pod of each ordinal, running or not. An old pod drops out of this list when a rolling
    /// update starts its replacement.
    current: Vec<PodId>,
    /// The limits of the last deploy. `None` if that deploy replaces one pod at a time.
    update: Option<RollingUpdate>,
    wanted: u64,
    is_shut_down: bool,
    /// When [`Fleet::reconcile`] must next run.
    due: Option<Time>,
    running: u64,
    /// Whether any pod has been asked to stop, and has not stopped yet.
    has_stopping: bool,
    /// Whether a deploy waits only for a rebalance to end.
    awaits_settling: bool,
    /// How many pods are paid for, since when that count holds, and the pod-seconds before then.
    paid: u64,
    paid_since: Time,
    paid_before: f64,
}

pub enum PodOrder {
    Launch(PodId),
    Stop(PodId),
}

#[derive(Clone, Default)]
struct Pod {
    ordinal: usize,
    state: State,
    /// The pod's members, including those that have ended but still keep their ids.
    members: Vec<MemberId>,
    /// How many of the pod's members have not ended.
    live: usize,
    is_outdated: bool,
    /// The wait before the pod's next restart, and the end of its last such wait.
    backoff: Time,
    backs_off_until: Time,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    Absent,
    Starting {
        until: Time,
    },
    Running {
        since: Time,
    },
    Stopping {
        since: Time,
    },
}

impl Pod {
    fn is_running(&self) -> bool {
        matches!(self.state, State::Running { .. })
    }

    fn stopping_since(&self) -> Option<Time> {
        match self.state {
            State::Stopping { since } => Some(since),
            _ => None,
        }
    }

    fn ready_at(&self) -> Option<Time> {
        match self.state {
            State::Starting { until } => Some(until),
            _ => None,
        }
    }
}

impl Fleet {
    pub fn new(wanted: u64) -> Fleet {
        Fleet { wanted, ..Fleet::default() }
    }

    pub fn wanted(&self) -> u64 {
        self.wanted
    }

    /// How many pods are running or stopping.
    pub fn running(&self) -> u64 {
        self.running
    }

    pub fn is_shut_down(&self) -> bool {
        self.is_shut_down
    }

    /// Whether a pod may start or stop by `time`, if the group has no rebalance.
    pub fn may_change_by(&self, time: Time) -> bool {
        self.has_stopping || self.awaits_settling || self.due() <= time
    }

    #[inline]
    pub fn due(&self) -> Time {
        self.due.unwrap_or(Time::NEVER)
    }

    pub fn seconds_paid(&self, now: Time) -> f64 {
        self.paid_before + self.paid as f64 * (now - self.paid_since).seconds()
    }

    pub fn members(&self, pod: PodId) -> &[MemberId] {
        &self.pods[pod].members
    }

    pub fn ordinal(&self, pod: PodId) -> usize {
        self.pods[pod].ordinal
    }

    pub fn running_pods(&self) -> impl Iterator<Item = PodId> {
        self.pods.iter_enumerated().filter(|(_, pod)| pod.is_running()).map(|(id, _)| id)
    }

    /// Sets the wanted number of pods, which takes effect at the next [`Fleet::reconcile`].
    pub fn want(&mut self, wanted: u64) {
        self.wanted = wanted;
    }

    pub fn look_again(&mut self, now: Time) {
        self.due = Some(now);
    }

    pub fn shut_down(&mut self, now: Time) {
        self.is_shut_down = true;
        self.look_again(now);
    }

    /// Marks every running pod for replacement, or `only` the pod of one ordinal.
    pub fn deploy(&mut self, only: Option<usize>, update: Option<RollingUpdate>, now: Time) {
        self.update = update;
        for pod in &mut self.pods {
            if only.is_some_and(|ordinal| ordinal != pod.ordinal) {
                continue;
            }
            pod.is_outdated |= pod.is_running();
            // A new pod does not wait for the back-off of the crash-looping pod that it replaces.
            if pod.ready_at().is_some() && pod.backs_off_until > now {
                pod.state = State::Absent;
            }
        }
        self.look_again(now);
    }

    /// Notes that no rebalance is under way, so a deploy that waited for one to end can go on.
    pub fn note_settled(&mut self, now: Time) {
        if self.awaits_settling {
            self.look_again(now);
        }
    }

    /// Brings the pods one step nearer to what is wanted. The caller carries out the orders, and then
    /// calls [`Fleet::roll_on`].
    pub fn reconcile(&mut self, startup: Time, now: Time) -> Vec<PodOrder> {
        let wanted = self.in_force() as usize;
        for ordinal in self.current.len()..wanted {
            let pod = self.pods.push_and_get_key(Pod { ordinal, ..Pod::default() });
            self.current.push(pod);
        }
        let mut orders = Vec::new();
        for (id, pod) in self.pods.iter_mut_enumerated() {
            let is_wanted = pod.ordinal < wanted;
            let may_start = is_wanted && self.current[pod.ordinal] == id;
            loop {
                pod.state = match pod.state {
                    State::Absent if may_start => {
                        // A new pod has no history of restarts.
                        pod.backoff = Time::ZERO;
                        pod.backs_off_until = now;
                        State::Starting { until: now + startup }
                    }
                    State::Starting { .. } if !may_start => State::Absent,
                    State::Starting { until } if until <= now => {
                        pod.is_outdated = false;
                        orders.push(PodOrder::Launch(id));
                        State::Running { since: now }
                    }
                    State::Running { .. } if !is_wanted => {
                        orders.push(PodOrder::Stop(id));
                        State::Stopping { since: now }
                    }
                    State::Stopping { .. } if pod.live == 0 => State::Absent,
                    _ => break,
                };
            }
        }
        orders
    }

    /// Returns the pods that a deploy stops now. A deploy of one pod at a time waits until the previous pod
    /// is back and the group `is_settled`. A rolling update does not wait for rebalances.
    pub fn roll_on(&mut self, is_settled: bool, startup: Time, now: Time) -> Vec<PodId> {
        let outdated = self.pods.rposition(|pod| pod.is_outdated && pod.is_running());
        let next = match (outdated, self.update) {
            (Some(_), Some(update)) => self.update_pods(update, startup, now),
            (Some(pod), None) if is_settled && self.is_steady() => vec![pod],
            _ => Vec::new(),
        };
        for &pod in &next {
            self.pods[pod].state = State::Stopping { since: now };
        }
        self.paid_before = self.seconds_paid(now);
        self.paid_since = now;
        // A pod that is down is paid for too, so that a fault never makes a design look cheaper.
        let is_paid = |pod: &&Pod| pod.state != State::Absent;
        self.paid = self.pods.iter().filter(is_paid).count() as u64;
        self.running = self.count(|pod| pod.is_running() || pod.stopping_since().is_some());
        self.has_stopping = self.pods.iter().any(|pod| pod.stopping_since().is_some());
        self.awaits_settling = outdated.is_some() && self.update.is_none() && self.is_steady();
        self.due = self.pods.iter().filter_map(Pod::ready_at).min();
        next
    }

    /// Starts new pods as far as `max_surge` allows. Returns the old pods that `max_unavailable` lets stop.
    fn update_pods(&mut self, update: RollingUpdate, startup: Time, now: Time) -> Vec<PodId> {
        let mut old: Vec<_> =
            self.running_pods().filter(|&pod| self.pods[pod].is_outdated).collect();
        // Pods are stopped from the end of the list: first those that have a replacement, then the highest
        // ordinals.
        old.sort_by_key(|&pod| (!self.is_current(pod), self.pods[pod].ordinal));
        let running = self.count(Pod::is_running);
        let starting = self.count(|pod| pod.ready_at().is_some());
        let spared = running.saturating_sub(update.fewest_running(self.in_force()));
        let stopped = old.split_off(old.len().saturating_sub(spared as usize));
        let mut room = (update.most_pods(self.in_force()) + stopped.len() as u64)
            .saturating_sub(running + starting);
        let is_spare =
            |&pod: &PodId| self.pods[pod].state == State::Absent && !self.is_current(pod);
        let mut spare: Vec<_> = self.pods.keys().rev().filter(is_spare).collect();
        for (nth, &pod) in stopped.iter().chain(old.iter().rev()).enumerate() {
            if self.is_current(pod) && (room > 0 || nth < stopped.len()) {
                room = room.saturating_sub(1);
                let ordinal = self.pods[pod].ordinal;
                let id = spare.pop().unwrap_or_else(|| self.pods.push_and_get_key(Pod::default()));
                self.pods[id] = Pod {
                    ordinal,
                    state: State::Starting { until: now + startup },
                    ..Pod::default()
                };
                self.current[ordinal] = id;
            }
        }
        stopped
    }

    fn is_current(&self, pod: PodId) -> bool {
        self.current[self.pods[pod].ordinal] == pod
    }

    /// How many pods the group is to have now.
    fn in_force(&self) -> u64 {
        if self.is_shut_down { 0 } else { self.wanted }
    }

    /// The pods that are stopping, each with the time at which it was asked to stop.
    pub fn stopping(&self) -> impl Iterator<Item = (PodId, Time)> {
        let pods = if self.has_stopping { self.pods.len() } else { 0 };
        let pods = self.pods.iter_enumerated().take(pods);
        pods.filter_map(|(id, pod)| Some((id, pod.stopping_since()?)))
    }

    /// Takes the ids of the members that the pod had before its launch.
    pub fn take_members(&mut self, pod: PodId) -> Vec<MemberId> {
        std::mem::take(&mut self.pods[pod].members)
    }

    pub fn add_member(&mut self, pod: PodId, member: MemberId) {
        self.pods[pod].members.push(member);
        self.pods[pod].live += 1;
    }

    pub fn member_ended(&mut self, pod: PodId, now: Time) {
        self.pods[pod].live -= 1;
        self.look_again(now);
    }

    pub fn forget_member(&mut self, pod: PodId, member: MemberId) {
        self.pods[pod].members.retain(|&other| other != member);
    }

    /// Returns how long the pod waits before it is restarted, and lengthens its next wait.
    pub fn back_off(&mut self, pod: PodId, now: Time) -> Time {
        let pod = &mut self.pods[pod];
        let has_lived_long =
            matches!(pod.state, State::Running { since } if now - since >= LONG_LIFE);
        let backoff = if has_lived_long { Time::ZERO } else { pod.backoff };
        pod.backs_off_until = now + backoff;
        pod.backoff = (backoff + backoff).clamp(FIRST_BACKOFF, LONGEST_BACKOFF);
        backoff
    }

    /// Makes a killed pod start again at `ready_at`.
    pub fn restart(&mut self, pod: PodId, ready_at: Time) {
        self.pods[pod].state = State::Starting { until: ready_at };
    }

    fn is_steady(&self) -> bool {
        self.pods.iter().all(|pod| pod.is_running() || pod.state == State::Absent)
    }

    fn count(&self, test: fn(&Pod) -> bool) -> u64 {
        self.pods.iter().filter(|pod| test(pod)).count() as u64
    }
}
