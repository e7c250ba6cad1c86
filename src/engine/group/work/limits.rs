//! A group's `limit`, and each pod's `limit_per_consumer`. An attempt queues for its pod's permit,
//! and then for the group's.
//!
//! A pod's CPU is such a limit too. Half a core, at 10 ms of CPU for a message, allows 50 attempts a second.

use std::collections::BTreeSet;

use typed_index_collections::TiVec;

use crate::engine::group::pod_spec::PodSpec;
use crate::engine::ids::{JobId, MemberId, PodId};
use crate::engine::resource::{Resource, Wait};
use crate::units::Time;

/// A limit saves up this much unused time, like a real limiter that sleeps in whole milliseconds. So attempts
/// that begin together do not wait at a limit that is far above their rate.
pub const CREDIT: Time = Time::millis(1);
/// The period for which Linux grants a container its CPU quota at once (`cpu.cfs_period_us`).
const CPU_PERIOD: Time = Time::millis(100);

/// How much unused time a limit keeps.
pub fn credit(is_cpu: bool) -> Time {
    if is_cpu { CPU_PERIOD } else { CREDIT }
}

#[derive(Clone, Default)]
pub struct Limits {
    group: Limit,
    pods: TiVec<PodId, Limit>,
    /// Each pod that has waiting attempts, with the time at which its permit is next free.
    pods_due: BTreeSet<(Time, PodId)>,
}

/// The nanoseconds for which attempts have waited at each kind of limit.
#[derive(Clone, Copy, Default)]
pub struct LimitWaits {
    pub group: i128,
    pub pods: i128,
    pub cpu: i128,
}

#[derive(Clone, Copy)]
pub struct Attempt {
    pub member: MemberId,
    pub job: JobId,
    pub pod: PodId,
    pub messages: u64,
}

/// A rate limit, as a single permit that an attempt holds for `gap` for each of its messages.
#[derive(Clone)]
struct Limit {
    /// The time between attempts. None if there is no limit.
    gap: Option<Time>,
    /// The permit and its queue. Each waiting attempt has the time at which it joined.
    permit: Resource<(Attempt, Time)>,
    used_until: Time,
    is_cpu: bool,
    /// The total nanoseconds of finished waits: while the limit was a rate setting, and while it stood for
    /// CPU.
    waited: i128,
    waited_for_cpu: i128,
}

impl Limits {
    /// Sets the attempts a second that the whole group may make.
    pub fn set_for_group(&mut self, limit: Option<f64>) {
        self.group.set(limit, false);
    }

    pub fn set_for_pod(&mut self, pod: PodId, spec: &PodSpec) {
        let limit = spec.limit_per_consumer;
        if limit.is_some() && pod >= self.pods.next_key() {
            self.pods.resize_with(usize::from(pod) + 1, Limit::default);
        }
        if self.pods.get_mut(pod).is_some_and(|own| own.set(limit, spec.is_bound_by_cpu)) {
            self.schedule(pod);
        }
    }

    /// Returns whether the attempt may begin now. If not, the attempt queues until [`Limits::next`] returns
    /// it.
    pub fn admit(&mut self, attempt: Attempt, now: Time) -> bool {
        if let Some(own) = self.pods.get_mut(attempt.pod).filter(|own| own.gap.is_some())
            && !own.admit(attempt, now)
        {
            self.schedule(attempt.pod);
            return false;
        }
        self.group.admit(attempt, now)
    }

    #[inline]
    pub fn due(&self) -> Time {
        let pod = self.pods_due.first().map_or(Time::NEVER, |first| first.0);
        pod.min(self.group.permit.due())
    }

    /// The next waiting attempt that may begin `now`.
    pub fn next(&mut self, now: Time) -> Option<Attempt> {
        while let Some(&(at, pod)) = self.pods_due.first()
            && at <= now
        {
            self.pods_due.pop_first();
            let served = self.pods[pod].serve(now);
            self.schedule(pod);
            if served.is_some_and(|attempt| self.group.admit(attempt, now)) {
                return served;
            }
        }
        self.group.serve(now)
    }

    pub fn waited(&self) -> LimitWaits {
        LimitWaits {
            group: self.group.waited,
            pods: self.pods.iter().map(|pod| pod.waited).sum(),
            cpu: self.pods.iter().map(|pod| pod.waited_for_cpu).sum(),
        }
    }

    /// Adds the time for which a flow's threads have waited at the group's limit, and at their pods' limits.
    pub fn count_waits(&mut self, for_the_group: Time, for_pods: Time) {
        self.group.count_wait(for_the_group);
        if let Some(pod) = self.pods.iter_mut().rfind(|pod| pod.gap.is_some()) {
            pod.count_wait(for_pods);
        }
    }

    pub fn forget(&mut self, member: MemberId, pod: PodId) {
        for limit in self.pods.get_mut(pod).into_iter().chain([&mut self.group]) {
            limit.permit.forget(|(attempt, _)| attempt.member == member);
        }
    }

    fn schedule(&mut self, pod: PodId) {
        let due = self.pods[pod].permit.due();
        if due < Time::NEVER {
            self.pods_due.insert((due, pod));
        }
    }
}

impl Default for Limit {
    fn default() -> Limit {
        Limit {
            gap: None,
            permit: Resource::new(1),
            used_until: Time::ZERO - CREDIT,
            is_cpu: false,
            waited: 0,
            waited_for_cpu: 0,
        }
    }
}

impl Limit {
    /// Sets the rate, and returns whether it has changed. A change forgets the time used at the old rate.
    fn set(&mut self, limit: Option<f64>, is_cpu: bool) -> bool {
        self.is_cpu = is_cpu;
        let gap = limit.map(|rate| Time::from_seconds(1.0 / rate));
        let has_changed = std::mem::replace(&mut self.gap, gap) != gap;
        if has_changed {
            self.permit.release_all();
            self.used_until = Time::ZERO - credit(self.is_cpu);
        }
        has_changed
    }

    fn admit(&mut self, attempt: Attempt, now: Time) -> bool {
        let is_free = self.permit.free_at(now) == now;
        if is_free {
            self.take(attempt, now);
        } else {
            self.permit.join((attempt, now), Time::NEVER);
        }
        is_free
    }

    fn serve(&mut self, now: Time) -> Option<Attempt> {
        let (Wait::Served(waiter) | Wait::TimedOut(waiter)) = self.permit.next(now)?;
        let (attempt, since) = waiter;
        self.count_wait(now - since);
        self.take(attempt, now);
        Some(attempt)
    }

    fn count_wait(&mut self, time: Time) {
        *(if self.is_cpu { &mut self.waited_for_cpu } else { &mut self.waited }) +=
            i128::from(time.0);
    }

    fn take(&mut self, attempt: Attempt, now: Time) {
        if let Some(gap) = self.gap {
            let length = Time(gap.0.saturating_mul(attempt.messages as i64));
            self.used_until = self.used_until.max(now - credit(self.is_cpu)) + length;
            self.permit.hold(now, self.used_until);
        }
    }
}
