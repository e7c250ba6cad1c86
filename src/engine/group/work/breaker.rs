//! Resilience4j's count-based circuit breaker.

use std::collections::VecDeque;

use typed_index_collections::TiVec;

use crate::engine::ids::{DownstreamId, PodId};
use crate::scenario::settings;
use crate::units::Time;

/// A group's breakers: one for each pod and downstream.
#[derive(Clone, Default)]
pub struct Breakers(TiVec<PodId, TiVec<DownstreamId, Breaker>>);

#[derive(Clone, Debug, Default)]
pub struct Breaker {
    state: State,
    /// Whether each of the latest calls failed, and whether it was slow.
    window: VecDeque<(bool, bool)>,
    failed: u64,
    slow: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum State {
    #[default]
    Closed,
    Open {
        until: Time,
    },
    HalfOpen {
        trials_left: u64,
    },
}

impl Breakers {
    pub fn of(&mut self, pod: PodId, downstream: DownstreamId) -> &mut Breaker {
        self.0.resize_with(self.0.len().max(usize::from(pod) + 1), TiVec::new);
        let own = &mut self.0[pod];
        own.resize_with(own.len().max(usize::from(downstream) + 1), Breaker::default);
        &mut own[downstream]
    }

    /// Closes the pod's breakers and clears their history, because the pod has a new process.
    pub fn reset(&mut self, pod: PodId) {
        if let Some(own) = self.0.get_mut(pod) {
            own.clear();
        }
    }

    /// Restarts the trial calls of half-open breakers after their settings change. Trials that began under
    /// the old settings might never complete.
    pub fn restart_trials(&mut self, now: Time) {
        for breaker in self.0.iter_mut().flatten() {
            if matches!(breaker.state, State::HalfOpen { .. }) {
                breaker.enter(State::Open { until: now });
            }
        }
    }
}

impl Breaker {
    pub fn permits(&mut self, rules: &settings::Breaker, now: Time) -> bool {
        if matches!(self.state, State::Open { until } if now >= until) {
            self.enter(State::HalfOpen {
                trials_left: rules.permitted_number_of_calls_in_half_open_state,
            });
        }
        match &mut self.state {
            State::Closed => true,
            State::Open { .. } | State::HalfOpen { trials_left: 0 } => false,
            State::HalfOpen { trials_left } => {
                *trials_left -= 1;
                true
            }
        }
    }

    /// Records a finished call, and returns whether that opened the breaker.
    pub fn record(
        &mut self,
        rules: &settings::Breaker,
        has_failed: bool,
        took: Time,
        now: Time,
    ) -> bool {
        let size = match self.state {
            State::Open { .. } => return false,
            State::Closed => rules.sliding_window_size,
            State::HalfOpen { .. } => rules.permitted_number_of_calls_in_half_open_state,
        };
        let is_slow = took > rules.slow_call_duration_threshold;
        self.window.push_back((has_failed, is_slow));
        self.failed += u64::from(has_failed);
        self.slow += u64::from(is_slow);
        while self.window.len() as u64 > size {
            let (had_failed, was_slow) = self.window.pop_front().unwrap_or_default();
            self.failed -= u64::from(had_failed);
            self.slow -= u64::from(was_slow);
        }
        let calls = self.window.len() as f64;
        if calls < size.min(rules.minimum_number_of_calls) as f64 {
            return false;
        }
        let opens = self.failed as f64 / calls >= rules.failure_rate_threshold
            || self.slow as f64 / calls >= rules.slow_call_rate_threshold;
        if opens {
            self.enter(State::Open { until: now + rules.wait_duration_in_open_state });
        } else if self.state != State::Closed {
            self.enter(State::Closed);
        }
        opens
    }

    fn enter(&mut self, state: State) {
        *self = Breaker { state, ..Breaker::default() };
    }
}
