//! A group's pods, as a state machine: scaling, start-up, rolling deploys and restarts. It is told
//! the time, and answers with the pods to launch and to stop.

use typed_index_collections::TiVec;

use crate::engine::ids::{MemberId, PodId};
use crate::units::Time;

/// Kubernetes restarts a container at once. If it dies again the wait is 10 s, doubling to 5 minutes,
/// and it is forgotten after 10 minutes of life.
const FIRST_BACKOFF: Time = Time::secs(10);
const LONGEST_BACKOFF: Time = Time::secs(300);
const LONG_LIFE: Time = Time::secs(600);

#[derive(Clone, Default)]
pub struct Fleet {
    pods: TiVec<PodId, Pod>,
    wanted: u64,
    is_shut_down: bool,
    /// When the pods next need looking at.
    due: Option<Time>,
    running: u64,
    /// Whether any has been asked to stop, and has yet to.
    has_stopping: bool,
    /// Whether a deploy waits only for a rebalance to end.
    awaits_settling: bool,
    /// How many are paid for, since when, and the pod-seconds before that.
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
    state: State,
    /// With those that have gone, for as long as they keep their ids.
    members: Vec<MemberId>,
    /// How many of them have not gone.
    live: usize,
    is_outdated: bool,
    /// The wait before its next restart.
    backoff: Time,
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
    Stopping,
}

impl Pod {
    fn is_running(&self) -> bool {
        matches!(self.state, State::Running { .. })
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

    /// Those that are stopping count too.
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
        pod.into()
    }

    pub fn running_pods(&self) -> impl Iterator<Item = PodId> {
        self.pods.iter_enumerated().filter(|(_, pod)| pod.is_running()).map(|(id, _)| id)
    }

    /// It takes effect when the pods are next looked at.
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

    /// Every running pod is to be replaced, or `only` that of one ordinal.
    pub fn deploy(&mut self, only: Option<usize>, now: Time) {
        for (id, pod) in self.pods.iter_mut_enumerated() {
            pod.is_outdated |=
                pod.is_running() && only.is_none_or(|ordinal| ordinal == usize::from(id));
        }
        self.look_again(now);
    }

    /// The group has no rebalance under way, which a deploy may have been waiting for.
    pub fn note_settled(&mut self, now: Time) {
        if self.awaits_settling {
            self.look_again(now);
        }
    }

    /// Brings the pods one step nearer to what is wanted. The caller carries out the orders, and then
    /// calls [`Fleet::roll_on`].
    pub fn reconcile(&mut self, startup: Time, now: Time) -> Vec<PodOrder> {
        let wanted = if self.is_shut_down { 0 } else { self.wanted as usize };
        self.pods.resize_with(self.pods.len().max(wanted), Pod::default);
        let mut orders = Vec::new();
        for (id, pod) in self.pods.iter_mut_enumerated() {
            let is_wanted = usize::from(id) < wanted;
            loop {
                pod.state = match pod.state {
                    State::Absent if is_wanted => {
                        // A new pod has no history of restarts.
                        pod.backoff = Time::ZERO;
                        State::Starting { until: now + startup }
                    }
                    State::Starting { .. } if !is_wanted => State::Absent,
                    State::Starting { until } if until <= now => {
                        pod.is_outdated = false;
                        orders.push(PodOrder::Launch(id));
                        State::Running { since: now }
                    }
                    State::Running { .. } if !is_wanted => {
                        orders.push(PodOrder::Stop(id));
                        State::Stopping
                    }
                    State::Stopping if pod.live == 0 => State::Absent,
                    _ => break,
                };
            }
        }
        orders
    }

    /// Returns the pod that a deploy stops next, once the last is back and the group `is_settled`.
    pub fn roll_on(&mut self, is_settled: bool, now: Time) -> Option<PodId> {
        let outdated = self.pods.rposition(|pod| pod.is_outdated && pod.is_running());
        let next = if is_settled && self.is_steady() { outdated } else { None };
        if let Some(pod) = next {
            self.pods[pod].state = State::Stopping;
        }
        self.paid_before = self.seconds_paid(now);
        self.paid_since = now;
        self.paid = self.count(|pod| pod.state != State::Absent);
        self.running = self.count(|pod| pod.is_running() || pod.state == State::Stopping);
        self.has_stopping = self.pods.iter().any(|pod| pod.state == State::Stopping);
        self.awaits_settling = outdated.is_some() && self.is_steady();
        self.due = self.pods.iter().filter_map(Pod::ready_at).min();
        next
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
        pod.backoff = (backoff + backoff).clamp(FIRST_BACKOFF, LONGEST_BACKOFF);
        backoff
    }

    /// The pod has been killed, and is back at `ready_at`.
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
